"""Why is my job pending, and what would start it?"""

from dataclasses import dataclass
from typing import Any

from toolkit.analysis.fixes.advice import advice
from toolkit.analysis.fixes.bounds import lacks_room
from toolkit.analysis.fixes.proof import Prover
from toolkit.analysis.fixes.remedy import Fix
from toolkit.analysis.fixes.search import fixes
from toolkit.analysis.questions.audit import Audit, audit_behind
from toolkit.analysis.questions.case import Case, Ends
from toolkit.analysis.questions.causes import cause_of
from toolkit.analysis.questions.remarks import by_chance, remarks
from toolkit.analysis.questions.subjects import Subject, subject_named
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
    advice: tuple[str, ...] = ()  # what to create or correct; no run has proved it
    audit: Audit | None = None  # of the dump that it is about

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
            "advice": list(self.advice),
            "audit": self.audit.to_dict() if self.audit else None,
            "notes": list(self.notes),
        }


def diagnose(
    scenario: Scenario, gang: str, policy: str | Policy = DEFAULT, assume: bool = False
) -> Diagnosis:
    """Why a gang, a workload or a pod has not started by the end of the run, with fixes.

    >>> import toolkit
    >>> found = diagnose(toolkit.example(), "default/train")
    >>> found.cause, found.explanation
    ('shortage', 'It needs 36 CPUs, and all nodes together have 20 free.')
    >>> found.fixes[0].summary
    'Lower minMember from 6 to 5'
    """
    with collector_paused():
        doctor = Doctor(scenario, policy, assume)
        return doctor.diagnose(subject_named(doctor.result, gang))


class Doctor:
    """One run, for any number of diagnoses."""

    def __init__(self, scenario: Scenario, policy: str | Policy, assume: bool) -> None:
        self.result, self._policy = simulate(scenario, policy, assume=assume), policy
        self.ends = Ends(self.result)
        self.audit = audit_behind(self.result, is_auto=policy == DEFAULT)

    def diagnose(self, subject: Subject, *, with_fixes: bool = True) -> Diagnosis:
        case = Case(self.result, subject, self.ends)
        cause, explanation = cause_of(case)
        if cause != "unknown" and (dissent := self._dissent(case)):
            cause, explanation = "unknown", dissent
        prover = Prover(case, self._policy)
        found = fixes(prover, cause) if with_fixes else []
        hints = advice(case, cause, explanation, has_fix=bool(found) or not with_fixes)
        is_open = with_fixes and cause != "unknown"
        is_open = is_open and not lacks_room(prover.contents, subject, self._policy)
        more = [*remarks(case), by_chance(case) if is_open else ""]
        doubts = [f"Changes that might start it are left out. {prover.doubt}"] * bool(prover.doubt)
        return Diagnosis(
            gang=subject.key,
            min_member=case.minimum,
            members=len(case.members),
            fit=case.fit,
            cause=cause,
            explanation=printable(" ".join(filter(None, [explanation, *more]))),
            first_misfit=(case.misfit.key, case.message) if case.misfit else None,
            fixes=tuple(found),
            notes=(*doubts, *self.result.notes),
            advice=tuple(f"{printable(hint)}." for hint in hints),
            audit=self.audit,
        )

    def _dissent(self, case: Case) -> str:
        """Where the cluster itself says something else of it."""
        if self.audit is None or self.result.policy.assume or self._policy != DEFAULT:
            return ""
        keys = [*case.titles, *[life.pod.key for life in case.subject.lives(self.result)]]
        for key in (key for key in keys if key in self.audit.differ):
            theirs, ours = self.audit.differ[key].values()
            return f'The cluster says of {key}: "{theirs}" The toolkit would say: "{ours}"'
        return ""
