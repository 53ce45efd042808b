"""A diagnosis, and lint's findings, in words."""

from toolkit.analysis.fixes.remedy import Fix
from toolkit.analysis.questions.audit import Audit
from toolkit.analysis.questions.capacity import Capacity
from toolkit.analysis.questions.diagnose import Diagnosis
from toolkit.analysis.questions.lint import Lint
from toolkit.model.notes import counted, some_of
from toolkit.views.report import Block, Code, Fold, Heading, Report, Table, short


def fix_words(fix: Fix) -> str:
    """What it is, whom it displaces, and what else to know."""
    names = some_of([*map(short, fix.displaces)])
    displaces = f"displaces {counted(len(fix.displaces), 'pod')}: {names}" if names else ""
    sentences = [fix.summary, f"It {displaces or 'displaces nothing'}", *fix.cautions]
    return " ".join(f"{sentence}." for sentence in sentences)


def audit_words(found: Audit) -> str:
    if not found.total:
        return "The input has no verdict of a real scheduler."
    return (
        f"We give the cluster's own reason for {found.agree:,} of {found.total:,} pending pods and "
        "held workloads."
    )


def audit_report(found: Audit) -> Report:
    rows = [(short(key), *words.values()) for key, words in found.differ.items()]
    return Report(audit_words(found), [Table(("differs", "the cluster says", "we say"), rows)])


def capacity_report(found: Capacity) -> Report:
    if found.copies is None:
        return Report("How many more would start is unknown", [found.explanation])
    more = f"{found.copies:,} more {'copy starts' if found.copies == 1 else 'copies start'} now"
    return Report(f"{more}; the limit is {found.limit}", [f"Of the next: {found.explanation}"])


def diagnosis_report(
    found: Diagnosis, how: str | None = "`print(fixes[{index}].script())`"
) -> Report:
    """`how` says how to get a fix's commands. Without it each fix unfolds to them."""
    report = verdict_report(found)
    if how is None:
        report.blocks += _folded_fixes(found)
    elif found.fixes or found.cause not in ("none", "unknown"):
        report.blocks += _listed_fixes(found, how)
    report.blocks += _advice(found)
    if found.audit:
        return Report(
            audit_words(found.audit), [Heading(report.headline), *report.blocks], found.notes
        )
    return report


def verdict_report(found: Diagnosis) -> Report:
    """Without its fixes."""
    name = short(found.gang)
    if found.cause == "none":
        return Report(name + found.explanation.removeprefix("It"), notes=found.notes)
    if found.cause == "unknown":
        return Report(f"{name} is unknown", [found.explanation], found.notes)
    needs = "" if found.min_member is None else f", and it needs {found.min_member}"
    fit = f" Of its {counted(found.members, 'pod')}, {found.fit} would fit{needs}."
    blocks: list[Block] = [found.explanation + fit * bool(found.members)]
    if found.first_misfit:
        blocks.append(
            f"The first that does not is {short(found.first_misfit[0])}: {found.first_misfit[1]}"
        )
    return Report(f"{name} is pending: {found.cause}", blocks, found.notes)


def fix_blocks(found: Diagnosis) -> list[Block]:
    return [*_folded_fixes(found), *_advice(found)]


def _advice(found: Diagnosis) -> list[str]:
    return [f"Advice: {text}" for text in found.advice]


def _folded_fixes(found: Diagnosis) -> list[Fold]:
    """Each opens to its commands, or else to what it changes."""
    return [
        Fold(f"Fix {number}. {fix_words(fix)}", [Code(fix.script() or fix.yaml())])
        for number, fix in enumerate(found.fixes, 1)
    ]


def _listed_fixes(found: Diagnosis, how: str) -> list[Block]:
    proved = "Each of these was run, and starts it:"
    blocks: list[Block] = [
        Heading(proved if found.fixes else "No fix was found: nothing that was tried starts it.")
    ]
    blocks += [f"{number}. {fix_words(fix)}" for number, fix in enumerate(found.fixes, 1)]
    if scripted := [index for index, fix in enumerate(found.fixes) if fix.script()]:
        numbers = ", ".join(str(index + 1) for index in scripted)
        example = how.format(index=scripted[0], number=scripted[0] + 1)
        blocks.append(f"kubectl can carry out {numbers}. For the commands: {example}")
    return blocks


def lint_report(found: Lint) -> Report:
    count = len(found.findings)
    headline = f"{counted(count, 'finding')}" if count else "Every gang can form."
    if found.skipped and not count:
        headline = (
            f"No finding, but {counted(len(found.skipped), 'workload')} could not be checked."
        )
    return Report(
        headline, [Table(("gang", "what is wrong"), found.findings, limit=count)], found.notes
    )
