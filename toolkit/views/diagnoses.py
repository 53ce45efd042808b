"""A diagnosis, and lint's findings, in words."""

from toolkit.analysis.diagnose import Diagnosis
from toolkit.analysis.lint import Lint
from toolkit.model.notes import counted
from toolkit.views.report import Code, Heading, Report, Table, short

YAML_LINES = 9


def diagnosis_report(found: Diagnosis, more: str = "`fixes[{index}].yaml()`") -> Report:
    """Long YAML is left out, and `more` says how to get it."""
    name = short(found.gang)
    if found.cause == "none":
        return Report(f"{name} started.", notes=found.notes)
    needs = "" if found.min_member is None else f", and it needs {found.min_member}"
    blocks: list[Table | str] = [
        f"{found.explanation} Of its {counted(found.members, 'pod')}, {found.fit} would fit{needs}."
    ]
    if found.first_misfit:
        blocks.append(
            f"The first that does not is {short(found.first_misfit[0])}: {found.first_misfit[1]}"
        )
    proved = "Each of these was run, and starts it:"
    blocks.append(
        Heading(proved if found.fixes else "No fix was found: nothing that was tried starts it.")
    )
    for index, fix in enumerate(found.fixes):
        blocks.append(f"{index + 1}. {fix.summary}")
        lines = fix.yaml().splitlines()[1:] if len(fix.apply) == 1 else []
        if 0 < len(lines) <= YAML_LINES and not fix.delete:
            blocks.append(Code("\n".join(f"   {line}" for line in lines)))
    if found.fixes:
        blocks.append(f"A fix as YAML for kubectl: {more.format(index=0, number=1)}")
    return Report(f"{name} is pending: {found.cause}", blocks, found.notes)


def lint_report(found: Lint) -> Report:
    count = len(found.findings)
    headline = f"{counted(count, 'finding')}" if count else "Every gang can form."
    return Report(
        headline, [Table(("gang", "what is wrong"), found.findings, limit=count)], found.notes
    )
