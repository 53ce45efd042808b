"""Why is my job pending, and what would start it?"""

from dataclasses import dataclass
from typing import Any

from toolkit.analysis.fixes.remedy import Fix
from toolkit.analysis.fixes.search import Search
from toolkit.analysis.questions.causes import Case, subject_named
from toolkit.formats.collector import collector_paused
from toolkit.model.notes import printable
from toolkit.model.shown import Shown
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.run import simulate
from toolkit.scenario import Scenario


@dataclass(frozen=True, repr=False)
class Diagnosis(Shown):
    """What `diagnose` returns. Each of its `fixes` has a `summary` and a `script()`.

    >>> import toolkit
    >>> scenario = toolkit.example()
    >>> fix = diagnose(scenario, "train").fixes[0]
    >>> diagnose(scenario.with_changes(fix.apply, fix.delete), "train").cause
    'none'
    """

    gang: str
    min_member: int | None
    members: int
    fit: int
    cause: str
    explanation: str
    first_misfit: tuple[str, str] | None  # the pod, and the scheduler's message for it
    fixes: tuple[Fix, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values."""
        misfit = self.first_misfit and dict(zip(("pod", "message"), self.first_misfit))
        return {
            "gang": self.gang,
            "minMember": self.min_member,
            "members": self.members,
            "fit": self.fit,
            "cause": self.cause,
            "explanation": self.explanation,
            "firstMisfit": misfit,
            "fixes": [fix.to_dict() for fix in self.fixes],
            "notes": list(self.notes),
        }


def diagnose(
    scenario: Scenario, gang: str, policy: str | Policy = DEFAULT, assume: bool = False
) -> Diagnosis:
    """Why a gang, or a pod that has none, has not started by the end of the run, with fixes.

    >>> import toolkit
    >>> found = diagnose(toolkit.example(), "default/train")
    >>> found.cause, found.explanation
    ('shortage', 'It needs 36 CPUs, and all nodes together have 20 free.')
    >>> found.fixes[0].summary
    'Lower minMember from 6 to 5'
    """
    with collector_paused():
        result = simulate(scenario, policy, assume=assume)
        case = Case(result, subject_named(result, gang))
        cause, explanation = case.cause()
        search = None if cause in ("none", "unknown") else Search(case)
        fixes = search.fixes() if search else []
    doubts = (
        [f"Changes that might start it are left out. {search.doubt}"]
        if search and search.doubt
        else []
    )
    return Diagnosis(
        gang=case.subject.key,
        min_member=case.minimum,
        members=len(case.members),
        fit=case.fit,
        cause=cause,
        explanation=printable(explanation),
        first_misfit=(case.misfit.key, case.message) if case.misfit else None,
        fixes=tuple(fixes),
        notes=(*doubts, *result.notes),
    )
