"""kube-scheduler's loop: it takes one entry at a time from a queue, and tries it."""

from collections.abc import Callable, Iterator
from functools import partial

from toolkit.cluster.changes import Change, change_by
from toolkit.cluster.pods import PENDING, PodState, State
from toolkit.model.events import Object
from toolkit.model.reasons import Reason
from toolkit.schedulers.kube.gangs import GangRules
from toolkit.schedulers.kube.preemptor import Preemptor
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.kube.repeats import Repeats
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.ordering import Order, keys_from
from toolkit.schedulers.scheduler import Lineup, Scheduler

_ROOM, _POD_STARTED = Change.ROOM, Change.POD_STARTED


class PodScheduler(Scheduler):
    """Made of a queue, a preemptor and perhaps gang rules, which may bring a permit stage."""

    def __init__(
        self,
        moves: Moves,
        order: Order | None,
        gangs: Callable[[Moves, Queue, Preemptor], GangRules] | None = None,
        make_queue: type[Queue] = Queue,
    ) -> None:
        super().__init__(moves)
        self._queue = queue = Queue(moves) if order else make_queue(moves)
        self._preemptor = Preemptor(moves, queue)
        self._gangs = gangs(moves, queue, self._preemptor) if gangs else None
        self._permit = self._gangs.permit if self._gangs else None
        if self._gangs:
            queue.early_take = self._gangs.early_take
        if order:
            queue.order_by(partial(keys_from, order))
        self._repeats: Repeats | None = None
        # A user's order may answer differently each time, and a sample of the nodes moves on.
        if self._gangs and self._permit and not (order or moves.placer.samplers):
            self._repeats = Repeats(self._gangs, self._permit)

    def begin(self) -> None:
        roster = self.moves.roster
        joins = self._joins_queue if self._gangs else self.moves.can_try
        self._queue.fill([pod for pod in roster.pending() if joins(pod)])
        if self._gangs:
            self._gangs.begin()
            roster.watchers.gang_changed.append(self._gangs.gang_changed)
            roster.watchers.event_applied.append(self._gangs.event_applied)
        placers = self.moves.placer, *self.moves.placer.others.values()
        if any(placer.rules.heed(_POD_STARTED) for placer in placers):
            roster.watchers.pod_started.append(self._offer_company)
        roster.watchers.add(self)
        self._preemptor.begin()
        self.helpers = self._gangs.helpers() if self._gangs else []

    def _joins_queue(self, pod: PodState) -> bool:
        gangs = self._gangs
        return (not (gangs and pod.gang) or gangs.queues_alone(pod)) and self.moves.can_try(pod)

    # Attempts.

    def act(self) -> Iterator[None]:
        moves, queue, gangs, permit = self.moves, self._queue, self._gangs, self._permit
        if permit:
            permit.run_timers()
        queue.run_timers()
        while entry := queue.take() or (gangs and gangs.when_idle()):
            if gangs and (type(entry) is not PodState or entry.gang) and gangs.attempt(entry):
                yield
                continue
            assert type(entry) is PodState
            if not moves.launch(entry):
                self._preemptor.park_misfit(entry)
            elif permit and gangs:
                gangs.lone_pod_started(entry)
            yield
        if gangs:
            gangs.turn_ended()
        self.turn_ended()

    def precheck(self, pod: PodState) -> Reason | None:
        gate = self.moves.placer.of(pod).gate
        return (self._gangs.precheck(pod) if self._gangs else None) or (gate(pod) if gate else None)

    def next_retry(self, before: int) -> int:
        timer = self._queue.next_timer(before)
        return min(timer, self._permit.next_timer()) if self._permit else timer

    def skip_repeats(self, alone_since: int, before: int) -> bool:
        repeats = self._repeats if self.moves.summarises else None
        return repeats is not None and repeats.skip(alone_since, before)

    def is_stuck(self) -> bool:
        return self._permit is None and self._queue.is_stuck()

    def is_spinning(self) -> bool:
        return self._permit is not None and self._permit.is_futile()

    def lineup(self) -> Lineup:
        places = {pod: place for entry, place in self._queue.lineup() for pod in entry.pods}
        for pod in filter(self.moves.can_try, self.moves.roster.pods.values()):
            places.setdefault(pod, "outside")
        return list(places.items())

    def close(self) -> None:
        self._queue.close()
        if self._permit:
            vars(self._permit).clear()
        super().close()

    # Changes.

    def pod_added(self, pod: PodState) -> None:
        if self._joins_queue(pod):
            self._queue.activate([pod])
        if self._gangs and pod.gang and self.moves.owns(pod):
            self._gangs.pod_added(pod)

    def _offer_company(self, pod: PodState) -> None:
        if self.moves.awaits_company:
            self._queue.wake_on(_POD_STARTED)

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        if self.moves.owns(pod):
            if not pod.can_be_tried:
                self._queue.remove(pod)
            elif pod.place is not None:
                self._queue.update(pod)
            elif self._joins_queue(pod):
                self._queue.activate([pod])
            if self._gangs:
                self._gangs.pod_changed(pod, freed_room)
            pod.need = None
        if freed_room:
            self._queue.wake_on(_ROOM)
            self._offer_company(pod)  # under new labels, it may be the one that some wait for

    def pod_left(self, pod: PodState, was: State) -> None:
        if self._gangs and self.moves.owns(pod):
            self._gangs.pod_left(pod, was)
        if was is not PENDING:
            self._queue.wake_on(_ROOM)
        elif self.moves.owns(pod):
            self._queue.remove(pod)

    def object_changed(self, value: Object) -> None:
        self._queue.wake_on(change_by(value))
