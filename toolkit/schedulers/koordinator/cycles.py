"""Koordinator's older gang scheduling: pod by pod, with schedule cycles.

Once a member of a Strict gang fails, the gang's cycle is spoiled, and the others fail cheaply
until each has been tried once.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from toolkit.cluster.pods import Gang, PodState
from toolkit.engine.world import World
from toolkit.model.gangs import KOORDINATOR_READS
from toolkit.schedulers.koordinator import groups
from toolkit.schedulers.kube.permit import Holding
from toolkit.schedulers.kube.queue import ANY, GANG, ROOM


@dataclass
class Cycle:
    number: int = 1
    spoiled: bool = False
    of_pods: dict[PodState, int] = field(default_factory=dict)  # the last that each was tried in
    tried: Counter[int] = field(default_factory=Counter)  # how many members have each number

    def enter(self, pod: PodState) -> None:
        self.leave(pod)
        self.of_pods[pod] = self.number
        self.tried[self.number] += 1

    def leave(self, pod: PodState) -> None:
        self.tried[self.of_pods.pop(pod, 0)] -= 1


class Cycles(Holding):
    reads, answers_to = KOORDINATOR_READS, ("koord-scheduler",)
    early_take = False  # these ran on Kubernetes 1.24,
    release_cause = ANY  # which also forgets who refused a waiting pod

    def __init__(self, world: World) -> None:
        self.cycles: defaultdict[Gang, Cycle] = defaultdict(Cycle)
        super().__init__(world)

    def spoil(self, gang: Gang) -> None:
        """What a rejection does before it releases anything."""
        raise NotImplementedError

    def take_turn(self, pod: PodState, gang: Gang) -> None:
        """Called wherever a pod learns its gang's place in the queue."""

    def pod_released(self, pod: PodState, gang: Gang) -> None:
        """Called for each pod that a rejection has released."""

    def companions(self, gang: Gang) -> list[Gang]:
        return groups.gangs_of(self.world, gang.group) if len(gang.group) > 1 else [gang]

    def is_strict(self, gang: Gang) -> bool:
        """Whether one member's failure rejects the group."""
        exempt = groups.is_exempt(self.world, gang, gang.satisfied)
        return gang.spec is None or (gang.spec.strict and not exempt)

    def pod_left(self, pod: PodState, was: str) -> None:
        if pod.gang:
            self.cycles[pod.gang].leave(pod)
        super().pod_left(pod, was)
        if pod.gang and pod.gang.spec is None and not pod.gang.members:
            self.forget(pod.gang)

    def gang_changed(self, gang: Gang) -> None:
        if gang.spec is None:
            self.forget(gang)
        super().gang_changed(gang)

    def forget(self, gang: Gang) -> None:
        self.cycles.pop(gang, None)

    def precheck(self, pod: PodState) -> str | None:
        gang = pod.gang
        if gang is None or groups.is_exempt(self.world, gang, gang.satisfied):
            return None
        if gang.spec is None:
            return groups.undefined_message(gang, pod)
        if len(gang.members) < gang.spec.min_member:
            return f"gang child pod not collect enough, gangName: {gang.key}, podName: {pod.key}"
        return None

    def _cycle_refusal(self, pod: PodState, gang: Gang) -> str | None:
        assert gang.spec is not None
        skipped = self.world.settings.skip_cycle_check
        if skipped or groups.is_exempt(self.world, gang, gang.satisfied):
            return None
        cycle = self.cycles[gang]
        if cycle.tried[cycle.number] == gang.spec.total:  # exactly: a wrong total jams the gang
            cycle.number, cycle.spoiled = cycle.number + 1, False
        again = cycle.of_pods.get(pod) == cycle.number
        cycle.enter(pod)
        if not gang.spec.strict or not (cycle.spoiled or again):
            return None
        names = f"gangName: {gang.key}, podName: {pod.key}"
        if cycle.spoiled:
            return f"gang scheduleCycle not valid, {names}"
        numbers = f"podCycle: {cycle.number}, gangCycle: {cycle.number}"
        return f"pod's schedule cycle too large, {names}, {numbers}"

    def attempt_member(self, pod: PodState, gang: Gang) -> None:
        self.take_turn(pod, gang)
        if refusal := self.precheck(pod) or self._cycle_refusal(pod, gang):
            self.world.fail(pod, refusal)
        elif self.hold(pod, gang, self.world.settings.default_timeout):
            if self._has_quorum(gang):
                self.start_holders(gang)
            else:
                self.activate_siblings(gang)
            return
        self.queue.park(pod, GANG if refusal else ROOM)
        if self.is_strict(gang) and (released := self._reject(gang, None)):
            self.wake_after(released)
            self.guard_against_spinning(gang)
        self.take_turn(pod, gang)

    def _has_quorum(self, gang: Gang) -> bool:
        gangs = self.companions(gang)
        short = (groups.shortfall(self.world, other, other.satisfied) for other in gangs)
        return len(gangs) == len(gang.group) and not any(short)

    def _reject(self, gang: Gang, lost: PodState | None) -> list[PodState]:
        self.spoil(gang)
        if not any(other.waiting for other in self.companions(gang)):
            return []
        message = groups.unschedulable_message(gang)
        if lost:
            message = f'Gang "{gang.key}" gets rejected due to Pod "{lost.pod.name}" in Unreserve'
        self.world.reject(gang, message)
        released = self.release_holders(gang, message)
        for pod in released:
            assert pod.gang is not None
            self.pod_released(pod, pod.gang)
        return released

    def hold_lost(self, pod: PodState, gang: Gang) -> list[PodState]:
        self.take_turn(pod, gang)
        return self._reject(gang, pod) if self.is_strict(gang) else []

    def pods_started(self, pods: list[PodState]) -> None:
        if any(pod.gang and pod.gang.by_pod_group for pod in pods):  # its status is updated
            self.queue.wake_all(GANG, ANY)
