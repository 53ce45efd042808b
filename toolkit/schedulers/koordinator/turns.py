"""Schedule cycles, and the part in which the two older Koordinators differ: whose turn it is."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, cast

from toolkit.cluster.pods import Entry, Gang, PodState
from toolkit.kernels.order import fair_keys, legacy_keys
from toolkit.model.gangs import GangSpec
from toolkit.model.reasons import Reason
from toolkit.schedulers.koordinator.groups import Groups
from toolkit.schedulers.koordinator.messages import spoiled, tried_twice
from toolkit.schedulers.kube.sketch import Sketch

MANY = 1024  # pods, from which the kernel is quicker than its twin


@dataclass(slots=True)
class Cycle:
    number: int = 1
    spoiled: bool = False
    of_pods: dict[PodState, int] = field(default_factory=dict)  # the last that each was tried in
    tried: int = 0  # the members that have been in this one
    turn: int = -1  # the gang's, under the fair order. Until it is first spoiled, that is its age
    leapt: int = 0  # cycles that were skipped, and that the numbers here leave out
    quoted: int = 0  # the last number that a message has named

    def enter(self, pod: PodState, spec: GangSpec) -> Reason | None:
        """Move on if each member has been tried. Returns why the pod is refused, if it is."""
        if self.tried == spec.total:  # exactly: a wrong total jams the gang
            self.number, self.tried, self.spoiled = self.number + 1, 0, False
        elif self.of_pods.get(pod) == self.number:
            return self._refusal(pod) if spec.strict else None
        self.of_pods[pod] = self.number
        self.tried += 1
        return self._refusal(pod) if self.spoiled and spec.strict else None

    def _refusal(self, pod: PodState) -> Reason:
        assert pod.gang
        if self.spoiled:
            return spoiled(pod.gang.key)
        self.quoted = self.number + self.leapt
        return tried_twice(pod, pod.gang, self.quoted)

    def leave(self, pod: PodState) -> None:
        self.tried -= self.of_pods.pop(pod, 0) == self.number

    def likeness(self, gang: Gang) -> Hashable:
        """Numbers only rise, so what counts is their order, and who has the current one."""
        numbers = [self.number, *map(self.of_pods.get, gang.unstarted, repeat(0))]
        return self.spoiled, self.quoted, self.tried, *map(sorted(set(numbers)).index, numbers)


class Turns:
    may_batch = False  # as for `Queue.order_by`, where no pod has a sub-priority

    def __init__(self, groups: Groups) -> None:
        self.groups = groups
        self.cycles: defaultdict[Gang, Cycle] = defaultdict(Cycle)

    def keys(self, entries: Sequence[Entry]) -> list[tuple[Any, ...]]:
        raise NotImplementedError

    def spoil(self, gang: Gang, holds: bool, stamp: int) -> None:
        """For a rejection with that stamp. `holds` says whether its group waits on a node."""
        raise NotImplementedError

    def inform(self, pod: PodState, gang: Gang) -> None:
        """A pod learns its gang's place in the queue."""

    def resume(self, pod: PodState, gang: Gang) -> None:
        """A gang's only pod has been going by its own stamp."""

    def sketch(self, sketch: Sketch, pods: list[PodState], gangs: list[Gang]) -> None:
        for gang in gangs:
            cycle = self.cycles[gang]
            sketch.counts[gang] = cycle.number
            sketch.facts.append(cycle.likeness(gang))


class LegacyTurns(Turns):
    """Just before pull request 1996: only a gang that holds a node is favoured."""

    def keys(self, entries: Sequence[Entry]) -> list[tuple[Any, ...]]:
        pods = [entry.pods[0] for entry in entries]
        keys = legacy_keys(
            priority=[pod.priority for pod in pods],
            sub_priority=[pod.pod.sub_priority for pod in pods],
            group_waits=[pod.gang is not None and self.groups.holds_any(pod.gang) for pod in pods],
            group=[",".join(pod.gang.group) if pod.gang else "" for pod in pods],
            stamp=[pod.stamp for pod in pods],
        )
        return list(zip(*[key.tolist() for key in keys]))

    def spoil(self, gang: Gang, holds: bool, stamp: int) -> None:
        if holds:
            for other in self.groups.companions(gang):
                self.cycles[other].spoiled = True


class FairTurns(Turns):
    """Pull request 1996: a gang that fails goes to the back of the queue, whole."""

    may_batch = True

    def __init__(self, groups: Groups) -> None:
        super().__init__(groups)
        self._known_to_pods: dict[PodState, int] = {}

    def keys(self, entries: Sequence[Entry]) -> list[tuple[Any, ...]]:
        if len(entries) < MANY or any(entry.need for entry in entries):
            return list(map(self._key, entries))
        pods = cast("Sequence[PodState]", entries)
        gangs = [pod.gang for pod in pods]
        keys = fair_keys(
            priority=[pod.priority for pod in pods],
            sub_priority=[pod.pod.sub_priority for pod in pods],
            mark=[self._known_to_pods.get(pod, -1) for pod in pods],
            short=[bool(g and self.groups.shortfall(g, g.satisfied)) for g in gangs],
            gang=[gang.key if gang else "" for gang in gangs],
            cycle=[self.cycles[p.gang].of_pods.get(p, 0) if p.gang else 0 for p in pods],
            stamp=[pod.stamp for pod in pods],
        )
        return list(zip(*[key.tolist() for key in keys]))

    def _key(self, pod: Entry) -> tuple[Any, ...]:
        """The scalar twin of `fair_keys`."""
        stamp = pod.stamp
        if type(pod) is not PodState:  # a batch
            return -pod.priority, 0, stamp, True, "", 0, stamp
        if pod.need or (gang := pod.gang) is None:
            return -pod.priority, -pod.pod.sub_priority, stamp, True, "", 0, stamp
        turn = stamp if (mark := self._known_to_pods.get(pod, -1)) < 0 else mark
        has_quorum = not self.groups.shortfall(gang, gang.satisfied)
        cycle = self.cycles[gang].of_pods.get(pod, 0)
        return -pod.priority, -pod.pod.sub_priority, turn, has_quorum, gang.key, cycle, stamp

    def inform(self, pod: PodState, gang: Gang) -> None:
        turn = self.cycles[gang].turn
        self._known_to_pods[pod] = gang.age if turn < 0 else turn

    def resume(self, pod: PodState, gang: Gang) -> None:
        self._known_to_pods[pod] = self.cycles[gang].turn = pod.stamp

    def spoil(self, gang: Gang, holds: bool, stamp: int) -> None:
        if (own := self.cycles[gang]).spoiled:
            return
        if not (gang.spec and gang.spec.group):
            own.spoiled, own.turn = True, stamp
            return
        for other in self.groups.companions(gang):
            cycle = self.cycles[other]
            if cycle.spoiled:
                cycle.number, cycle.tried = cycle.number + 1, 0
            cycle.spoiled, cycle.turn = True, stamp

    def sketch(self, sketch: Sketch, pods: list[PodState], gangs: list[Gang]) -> None:
        super().sketch(sketch, pods, gangs)
        sketch.stamps += [self.cycles[gang].turn for gang in gangs]
        sketch.stamps += [self._known_to_pods.get(pod, -1) for pod in pods]
