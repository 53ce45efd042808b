"""Schedule cycles, and the part in which the two older Koordinators differ: whose turn it is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from toolkit.cluster.clock import Clock
from toolkit.cluster.pods import Entry, Gang, PodState
from toolkit.kernels.order import fair_keys, legacy_keys
from toolkit.schedulers.koordinator.groups import Groups

MANY = 64  # pods, from which the kernel is quicker than its twin


@dataclass(slots=True)
class Cycle:
    number: int = 1
    spoiled: bool = False
    of_pods: dict[PodState, int] = field(default_factory=dict)  # the last that each was tried in
    tried: dict[int, int] = field(default_factory=lambda: defaultdict(int))  # members, by number

    def enter(self, pod: PodState) -> None:
        if (last := self.of_pods.get(pod, 0)) != self.number:
            self.of_pods[pod] = self.number
            self.tried[last] -= 1
            self.tried[self.number] += 1

    def leave(self, pod: PodState) -> None:
        self.tried[self.of_pods.pop(pod, 0)] -= 1


class Turns:
    def __init__(self, groups: Groups, clock: Clock) -> None:
        self.groups, self.clock = groups, clock
        self.cycles: defaultdict[Gang, Cycle] = defaultdict(Cycle)

    def keys(self, entries: Sequence[Entry]) -> list[tuple[Any, ...]]:
        raise NotImplementedError

    def key(self, pod: PodState) -> tuple[Any, ...]:
        raise NotImplementedError

    def spoil(self, gang: Gang) -> None:
        """What a rejection does to the cycles."""
        raise NotImplementedError

    def inform(self, pod: PodState, gang: Gang) -> None:
        """A pod learns its gang's place in the queue."""

    def reset(self, gang: Gang) -> None:
        """Its definition has changed."""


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

    def key(self, pod: PodState) -> tuple[Any, ...]:
        """The scalar twin of `legacy_keys`. Two pods of a group that waits are equal."""
        if (gang := pod.gang) and (
            gang.waiting or (gang.spec and gang.spec.group and self.groups.holds_any(gang))
        ):
            return -pod.priority, -pod.pod.sub_priority, False, ",".join(gang.group)
        return -pod.priority, -pod.pod.sub_priority, True, pod.stamp

    def spoil(self, gang: Gang) -> None:
        if self.groups.holds_any(gang):
            for other in self.groups.companions(gang):
                self.cycles[other].spoiled = True


class FairTurns(Turns):
    """Pull request 1996: a gang that fails goes to the back of the queue, whole."""

    def __init__(self, groups: Groups, clock: Clock) -> None:
        super().__init__(groups, clock)
        self._of_gangs: dict[Gang, int] = {}  # until a gang is first spoiled, its turn is its age
        self._known_to_pods: dict[PodState, int] = {}

    def keys(self, entries: Sequence[Entry]) -> list[tuple[Any, ...]]:
        pods = [entry.pods[0] for entry in entries]
        if len(pods) < MANY:
            return list(map(self.key, pods))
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

    def key(self, pod: PodState) -> tuple[Any, ...]:
        """The scalar twin of `fair_keys`."""
        mark, stamp, gang = self._known_to_pods.get(pod, -1), pod.stamp, pod.gang
        first = -pod.priority, -pod.pod.sub_priority, stamp if mark < 0 else mark
        if gang is None:
            return *first, True, "", 0, stamp
        has_quorum = not self.groups.shortfall(gang, gang.satisfied)
        return *first, has_quorum, gang.key, self.cycles[gang].of_pods.get(pod, 0), stamp

    def inform(self, pod: PodState, gang: Gang) -> None:
        self._known_to_pods[pod] = self._of_gangs.get(gang, gang.age)

    def spoil(self, gang: Gang) -> None:
        if not self.cycles[gang].spoiled:
            turn = self.clock.stamps()
            for other in self.groups.companions(gang):
                cycle = self.cycles[other]
                cycle.number += cycle.spoiled
                cycle.spoiled, self._of_gangs[other] = True, turn

    def reset(self, gang: Gang) -> None:
        self._of_gangs.pop(gang, None)
