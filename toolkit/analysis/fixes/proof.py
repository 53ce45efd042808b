"""No change is offered unless a run has shown it to work."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from toolkit.analysis.fixes.remedy import Edit, Fix, Remedy
from toolkit.analysis.questions.causes import Case
from toolkit.analysis.questions.diff import diff
from toolkit.policies.policy import Policy
from toolkit.results.result import Result
from toolkit.run import simulate

T = TypeVar("T")
MAX_TRIES = 3  # kinds of node, sets of taints, or queues


class Prover:
    def __init__(self, case: Case, policy: str | Policy) -> None:
        self._policy = policy  # as it was asked for, since `auto` must follow a change
        self.case, self.result, self.lineage = case, case.result, case.lineage
        self.scenario, self.cluster = case.result.scenario, case.replay.cluster
        self.contents = self.scenario.contents
        self.items = {(i.value.kind, i.value.key): i for i in self.contents.items if i.value}
        self.minimum = max(case.minimum or 1, 1)
        self.doubt: str | None = None  # why a change that placed the gang was not offered
        self._proofs: dict[int, tuple[Remedy, list[str]]] = {}

    def works(self, remedy: Remedy | None) -> bool:
        if remedy is None or not (remedy.apply or remedy.delete):
            return False
        changed = self.scenario.with_changes([*remedy.apply.values()], [*remedy.delete.values()])
        after = simulate(changed, self._policy, assume=self.result.policy.assume)
        if not self.case.subject.has_started(after):
            return False
        if doubt := self.case.subject.doubt(after):
            self.doubt = doubt
            return False
        self._proofs[id(remedy)] = remedy, _displaced(self.result, after)
        return True

    def as_fix(self, remedy: Remedy) -> Fix:
        return remedy.as_fix(self._proofs[id(remedy)][1])

    def edit_pods(self, remedy: Remedy, edit: Edit) -> Remedy:
        """Those that have not started."""
        remedy.edit_pods([pod.pod for pod in self.case.unstarted], edit, {})
        return remedy

    def proved(self, remedy: Remedy | None) -> Remedy | None:
        return remedy if self.works(remedy) else None

    def least(
        self, sizes: Sequence[T], make: Callable[[T], Remedy | None], guess: int = -1
    ) -> Remedy | None:
        """The first of `sizes` that works, by a bisection that starts at position `guess`."""
        low, high, best = 0, len(sizes), None
        probes = [guess % len(sizes), guess - 1, len(sizes) - 1] if sizes else []
        while low < high:
            probe = next((p for p in probes if low <= p < high), (low + high) // 2)
            if self.works(remedy := make(sizes[probe])):
                high, best = probe, remedy
            else:
                low = probe + 1
        return best


def _displaced(before: Result, after: Result) -> list[str]:
    change, ran = diff(before, after), after.history.pods
    lost = [key for key in change.unknown if key not in ran or ran[key].start is None]
    return sorted([*change.stopped, *lost])
