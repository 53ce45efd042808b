"""Koordinator's older gang scheduling: pod by pod, with schedule cycles.

Once a member of a Strict gang fails, the gang's cycle is spoiled, and the others fail cheaply
until each has been tried once.
"""

from itertools import chain
from operator import attrgetter

from toolkit.cluster.changes import ROOM_CHANGES, Change
from toolkit.cluster.pods import Entry, Gang, PodState, State
from toolkit.engine.actor import Actor
from toolkit.model.reasons import Reason
from toolkit.schedulers.koordinator.groups import Groups
from toolkit.schedulers.koordinator.heap import LiveQueue
from toolkit.schedulers.koordinator.loners import Loners
from toolkit.schedulers.koordinator.messages import in_unreserve, incomplete, unschedulable
from toolkit.schedulers.koordinator.quotas.keeper import keepers
from toolkit.schedulers.koordinator.turns import Turns
from toolkit.schedulers.kube.gangs import GangRules, gangs_of
from toolkit.schedulers.kube.misfits import Misfits
from toolkit.schedulers.kube.permit import GANG_CHANGES, Permit
from toolkit.schedulers.kube.preemptor import Preemptor
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.kube.sketch import Leap, Sketch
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
        self._turns = turns(self._groups)
        self._cycles, self._misfits = self._turns.cycles, Misfits(moves, queue, preemptor)
        samples = moves.placer.cluster.contents.samples
        may_batch = turns.may_batch and not any(map(attrgetter("sub_priority"), samples))
        queue.order_by(self._turns.keys, may_batch=may_batch)
        self._checks_cycles = not self.arguments.skip_check_schedule_cycle
        self._loners = Loners(moves, queue, self._turns, checks_cycles=self._checks_cycles)
        self._status_written = False  # the news has yet to come back to the scheduler
        self.permit = Permit(
            moves,
            queue,
            preemptor,
            companions=self._groups.companions,
            hold_lost=self._hold_lost,
            release_cures=ROOM_CHANGES | GANG_CHANGES,  # 1.24 forgets who refused a waiting pod
        )
        if isinstance(queue, LiveQueue):
            queue.holds_any, queue.holders = self._groups.holds_any, self.permit.holders

    def helpers(self) -> list[Actor]:
        return keepers(self.moves, self.queue)

    # Changes.

    def pod_added(self, pod: PodState) -> None:
        if (gang := pod.gang) and gang.spec:
            self._loners.recall(gang)
            self._status_written |= gang.by_pod_group and len(gang.members) == gang.spec.min_member

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        if pod.gang:
            self._loners.recall(pod.gang, pod)

    def when_idle(self) -> Entry | None:
        if not self._status_written:
            return None
        self._status_written = False
        self.queue.wake_on(_GANG)
        return self.queue.take()

    def pod_left(self, pod: PodState, was: State) -> None:
        if gang := pod.gang:
            self._loners.recall(gang, pod)
            self._cycles[gang].leave(pod)
            self.permit.pod_left(pod, was)
            if gang.spec is None and not gang.members:
                self.gang_changed(gang)

    def gang_changed(self, gang: Gang) -> None:
        self._loners.recall(gang)
        if gang.spec is None:
            self._cycles.pop(gang, None)
        else:
            self._cycles[gang].turn = -1
            self.queue.wake_on(_GANG)

    # Retries that repeat.

    def sketch(self, sketch: Sketch, pods: list[PodState]) -> None:
        self._turns.sketch(sketch, pods, self._with_companions(pods))

    def leap(self, leap: Leap, pods: list[PodState]) -> None:
        for gang in self._with_companions(pods):
            self._cycles[gang].leapt += leap.gain(gang)

    def _with_companions(self, pods: list[PodState]) -> list[Gang]:
        groups = ((gang, *self._groups.companions(gang)) for gang in gangs_of(pods))
        return list(dict.fromkeys(chain.from_iterable(groups)))

    # Attempts.

    def precheck(self, pod: PodState) -> Reason | None:
        gang = pod.gang
        if gang is None or self._groups.is_exempt(gang, gang.satisfied):
            return None
        if gang.spec is None or len(gang.members) < gang.spec.min_member:
            return incomplete(gang)
        return None

    def attempt(self, entry: Entry) -> bool:
        assert type(entry) is PodState and entry.gang
        pod, gang, spec = entry, entry.gang, entry.gang.spec
        if pod.need:
            self._loners.recall(gang)
        if is_exempt := gang.satisfied and self._groups.is_exempt(gang, True):
            refusal = None
        elif spec is None or len(gang.members) < spec.min_member:
            refusal = incomplete(gang)
        else:
            refusal = self._cycles[gang].enter(pod, spec) if self._checks_cycles else None
        if refusal:
            self.moves.fail(pod, refusal)
            self.queue.park(pod, GANG_CHANGES)
            self.preemptor.withdraw(pod)
        elif self._holds_or_preempts(pod, gang):
            return True
        if not is_exempt and (spec is None or spec.strict):
            holds = self._groups.holds_any(gang)
            self._turns.spoil(gang, holds, pod.stamp)
            if holds and (released := self._release(gang, unschedulable(gang.key))):
                self.permit.after_rejection(gang, released)
        self._turns.inform(pod, gang)
        return True

    def _holds_or_preempts(self, pod: PodState, gang: Gang) -> bool:
        is_alone = self._loners.include(gang)
        if not is_alone and self._misfits.fails_alike(pod):
            return False
        self._turns.inform(pod, gang)
        if not self.permit.hold(pod, gang, self.arguments.default_timeout):
            return self.preemptor.park_misfit(pod) if is_alone else self._misfits.park(pod)
        if not self._groups.has_quorum(gang):
            self.permit.activate_siblings(gang)
        elif any(p.gang and p.gang.by_pod_group for p in self.permit.start_holders(gang)):
            self.queue.wake_on(_GANG)  # its status is updated
            self._status_written = True
        return True

    def _is_strict(self, gang: Gang) -> bool:
        """Whether one member's failure rejects the group."""
        exempt = self._groups.is_exempt(gang, gang.satisfied)
        return gang.spec is None or (gang.spec.strict and not exempt)

    def _release(self, gang: Gang, reason: Reason) -> list[PodState]:
        self.moves.reject(gang, reason)
        released = self.permit.release_holders(gang, reason)
        for pod in released:
            assert pod.gang is not None
            if self._is_strict(pod.gang):
                self._turns.spoil(
                    pod.gang, self._groups.holds_any(pod.gang), self.moves.clock.stamps()
                )
            self._turns.inform(pod, pod.gang)
        return released

    def _hold_lost(self, pod: PodState, gang: Gang) -> list[PodState]:
        self._turns.inform(pod, gang)
        if not self._is_strict(gang):
            return []
        self._turns.spoil(gang, holds := self._groups.holds_any(gang), self.moves.clock.stamps())
        return self._release(gang, in_unreserve(pod, gang)) if holds else []
