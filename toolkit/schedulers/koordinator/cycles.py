"""Koordinator's older gang scheduling: pod by pod, with schedule cycles.

Once a member of a Strict gang fails, the gang's cycle is spoiled, and the others fail cheaply
until each has been tried once.
"""

from toolkit.cluster.changes import ROOM_CHANGES, Change
from toolkit.cluster.pods import Entry, Gang, PodState, State
from toolkit.engine.actor import Actor
from toolkit.model.reasons import Code, Reason
from toolkit.model.settings import GANG_PLUGIN
from toolkit.schedulers.koordinator.groups import Groups, about_pod, undefined, unschedulable
from toolkit.schedulers.koordinator.heap import LiveQueue
from toolkit.schedulers.koordinator.quotas.keeper import keepers
from toolkit.schedulers.koordinator.turns import Turns
from toolkit.schedulers.kube.gangs import GangRules
from toolkit.schedulers.kube.permit import GANG_CHANGES, Permit
from toolkit.schedulers.kube.preemptor import Preemptor
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.moves import Moves

_GANG = Change.GANG


class Cycles(GangRules):
    early_take = False  # these ran on Kubernetes 1.24
    permit: Permit

    def __init__(
        self, moves: Moves, queue: Queue, preemptor: Preemptor, turns: type[Turns]
    ) -> None:
        super().__init__(moves, queue, preemptor)
        self._groups = Groups(moves.roster.gangs, self.arguments.default_match_policy)
        self._turns = turns(self._groups, moves.clock)
        self._cycles, self.keys = self._turns.cycles, self._turns.keys
        if isinstance(queue, LiveQueue):
            queue.live_key = self._turns.key
        self._status_written = False  # the news has yet to come back to the scheduler
        self.permit = Permit(
            moves,
            queue,
            preemptor,
            companions=self._groups.companions,
            hold_lost=self._hold_lost,
            release_cures=ROOM_CHANGES | GANG_CHANGES,  # 1.24 forgets who refused a waiting pod
        )

    def helpers(self) -> list[Actor]:
        return keepers(self.moves, self.queue)

    # Changes.

    def pod_added(self, pod: PodState) -> None:
        if (gang := pod.gang) and gang.spec and gang.by_pod_group:
            self._status_written |= len(gang.members) == gang.spec.min_member

    def when_idle(self) -> Entry | None:
        if not self._status_written:
            return None
        self._status_written = False
        self.queue.wake_on(_GANG)
        return self.queue.take()

    def pod_left(self, pod: PodState, was: State) -> None:
        if gang := pod.gang:
            self._cycles[gang].leave(pod)
            self.permit.pod_left(pod, was)
            if gang.spec is None and not gang.members:
                self.gang_changed(gang)

    def gang_changed(self, gang: Gang) -> None:
        self._turns.reset(gang)
        if gang.spec is None:
            self._cycles.pop(gang, None)
        else:
            self.queue.wake_on(_GANG)

    # Attempts.

    def precheck(self, pod: PodState) -> Reason | None:
        gang = pod.gang
        if gang is None or self._groups.is_exempt(gang, gang.satisfied):
            return None
        if gang.spec is None:
            return undefined(gang)
        if len(gang.members) < gang.spec.min_member:
            return about_pod(
                Code.MEMBERS, f"gang child pod not collect enough, gangName: {gang.key}"
            )
        return None

    def _cycle_refusal(self, pod: PodState, gang: Gang) -> Reason | None:
        assert gang.spec is not None
        if self.arguments.skip_check_schedule_cycle or self._groups.is_exempt(gang, gang.satisfied):
            return None
        cycle = self._cycles[gang]
        if cycle.tried[cycle.number] == gang.spec.total:  # exactly: a wrong total jams the gang
            cycle.number, cycle.spoiled = cycle.number + 1, False
        again = cycle.of_pods.get(pod) == cycle.number
        cycle.enter(pod)
        if not gang.spec.strict or not (cycle.spoiled or again):
            return None
        if cycle.spoiled:
            return about_pod(Code.QUEUE, f"gang scheduleCycle not valid, gangName: {gang.key}")
        names = f"gangName: {gang.key}, podName: {pod.key}"
        numbers = f"podCycle: {cycle.number}, gangCycle: {cycle.number}"
        return Reason(
            GANG_PLUGIN, Code.QUEUE, f"pod's schedule cycle too large, {names}, {numbers}"
        )

    def attempt(self, entry: Entry) -> bool:
        assert isinstance(entry, PodState) and entry.gang
        pod, gang = entry, entry.gang
        self._turns.inform(pod, gang)
        if refusal := self.precheck(pod) or self._cycle_refusal(pod, gang):
            self.moves.fail(pod, refusal)
            self.queue.park(pod, GANG_CHANGES)
            self.preemptor.withdraw(pod)
        elif self.permit.hold(pod, gang, self.arguments.default_timeout):
            self._after_hold(gang)
            return True
        elif self.preemptor.park_misfit(pod, is_alone=False):
            return True
        if self._is_strict(gang) and (released := self._reject(gang, None)):
            self.permit.after_rejection(gang, released)
        self._turns.inform(pod, gang)
        return True

    def _after_hold(self, gang: Gang) -> None:
        gangs = self._groups.companions(gang)
        short = (self._groups.shortfall(other, other.satisfied) for other in gangs)
        if len(gangs) < len(gang.group) or any(short):
            self.permit.activate_siblings(gang)
        elif any(p.gang and p.gang.by_pod_group for p in self.permit.start_holders(gang)):
            self.queue.wake_on(_GANG)  # its status is updated
            self._status_written = True

    def _is_strict(self, gang: Gang) -> bool:
        """Whether one member's failure rejects the group."""
        exempt = self._groups.is_exempt(gang, gang.satisfied)
        return gang.spec is None or (gang.spec.strict and not exempt)

    def _reject(self, gang: Gang, lost: PodState | None) -> list[PodState]:
        self._turns.spoil(gang)
        if not self._groups.holds_any(gang):
            return []
        reason = unschedulable(gang)
        if lost:
            text = f'Gang "{gang.key}" gets rejected due to Pod "{lost.pod.name}" in Unreserve'
            reason = Reason(GANG_PLUGIN, Code.REJECTED, text)
        self.moves.reject(gang, reason)
        released = self.permit.release_holders(gang, reason)
        for pod in released:
            assert pod.gang is not None
            if self._is_strict(pod.gang):
                self._turns.spoil(pod.gang)
            self._turns.inform(pod, pod.gang)
        return released

    def _hold_lost(self, pod: PodState, gang: Gang) -> list[PodState]:
        self._turns.inform(pod, gang)
        return self._reject(gang, pod) if self._is_strict(gang) else []
