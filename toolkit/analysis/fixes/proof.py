"""No change is offered unless a run has shown it to work."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

from toolkit.analysis.fixes.bounds import lacks_room
from toolkit.analysis.fixes.remedy import Edit, Fix, Remedy
from toolkit.analysis.questions.case import Case
from toolkit.analysis.questions.diff import diff
from toolkit.formats.fields import Field
from toolkit.formats.kinds.objects import Parsed
from toolkit.formats.text.wrappers import unwrap
from toolkit.policies.policy import Policy
from toolkit.results.result import Result
from toolkit.run import simulate

T = TypeVar("T")
MAX_TRIES = 3  # kinds of node, sets of taints, or queues


class Prover:
    def __init__(self, case: Case, policy: str | Policy) -> None:
        self.policy = policy  # as it was asked for, since `auto` must follow a change
        self.case, self.result, self.lineage = case, case.result, case.lineage
        self.scenario, self.cluster = case.result.scenario, case.replay.cluster
        self.contents = self.scenario.contents
        self.minimum = max(case.minimum or 1, 1)
        self.doubt: str | None = None  # why a change that placed the gang was not offered
        self._last_proof: tuple[Remedy, Result] | None = None

    @cached_property
    def items(self) -> dict[tuple[str, str], Parsed]:
        """By kind and key. The settled pods are left out."""
        return {(i.value.kind, i.value.key): i for i in self.contents.others if i.value}

    def works(self, remedy: Remedy | None) -> bool:
        if remedy is None or not (remedy.apply or remedy.delete):
            return False
        added = [(raw, "") for raw in unwrap(Field([*remedy.apply.values()]))]
        changed = self.scenario.edited(added, Field([*remedy.delete.values()]))
        if lacks_room(changed.contents, self.case.subject, self.policy):
            return False
        after = simulate(changed, self.policy, assume=self.result.policy.assume)
        if not self.case.subject.has_started(after):
            return False
        if doubt := self.case.subject.doubt(after):
            self.doubt = doubt
            return False
        self._last_proof = remedy, after
        return True

    def as_fix(self, remedy: Remedy) -> Fix:
        """Of the last one that worked."""
        assert self._last_proof and self._last_proof[0] is remedy
        return remedy.as_fix(_displaced(self.result, self._last_proof[1]))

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
        below = [guess - 2**power + 1 for power in range(1, 4)]
        probes = [guess % len(sizes), *below, len(sizes) - 1] if sizes else []
        while low < high:
            probe = next((p for p in probes if low <= p < high), (low + high) // 2)
            if self.works(remedy := make(sizes[probe])):
                high, best = probe, remedy
            else:
                low = probe + 1
        return best


def _displaced(before: Result, after: Result) -> list[str]:
    change, ran = diff(before, after), after.history.eventful
    lost = [key for key in change.unknown if key not in ran or ran[key].start is None]
    return sorted(change.but_for_spared([*change.stopped, *lost]))
