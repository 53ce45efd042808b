"""A diagnosis, and lint's findings, in words."""

from toolkit.analysis.fixes.remedy import Fix
from toolkit.analysis.questions.diagnose import Diagnosis
from toolkit.analysis.questions.lint import Lint
from toolkit.model.notes import counted, some_of
from toolkit.views.report import Heading, Report, Table, short


def fix_words(fix: Fix) -> str:
    """What it is, whom it displaces, and what else to know."""
    names = some_of([*map(short, fix.displaces)])
    displaces = f"displaces {counted(len(fix.displaces), 'pod')}: {names}" if names else ""
    sentences = [fix.summary, f"It {displaces or 'displaces nothing'}", *fix.cautions]
    return " ".join(f"{sentence}." for sentence in sentences)


def diagnosis_report(found: Diagnosis, how: str = "`print(fixes[{index}].script())`") -> Report:
    """`how` says how to get a fix's commands."""
    name = short(found.gang)
    if found.cause == "none":
        return Report(name + found.explanation.removeprefix("It"), notes=found.notes)
    if found.cause == "unknown":
        return Report(f"{name} is unknown", [found.explanation], found.notes)
    needs = "" if found.min_member is None else f", and it needs {found.min_member}"
    fit = f" Of its {counted(found.members, 'pod')}, {found.fit} would fit{needs}."
    blocks: list[Table | str] = [found.explanation + fit * bool(found.members)]
    if found.first_misfit:
        blocks.append(
            f"The first that does not is {short(found.first_misfit[0])}: {found.first_misfit[1]}"
        )
    proved = "Each of these was run, and starts it:"
    blocks.append(
        Heading(proved if found.fixes else "No fix was found: nothing that was tried starts it.")
    )
    blocks += [f"{number}. {fix_words(fix)}" for number, fix in enumerate(found.fixes, 1)]
    if scripted := [index for index, fix in enumerate(found.fixes) if fix.script()]:
        numbers = ", ".join(str(index + 1) for index in scripted)
        example = how.format(index=scripted[0], number=scripted[0] + 1)
        blocks.append(f"kubectl can carry out {numbers}. For the commands: {example}")
    return Report(f"{name} is pending: {found.cause}", blocks, found.notes)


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
