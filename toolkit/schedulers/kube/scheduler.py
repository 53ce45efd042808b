"""kube-scheduler's loop: it takes one entry at a time from a queue, and tries it."""

from collections.abc import Callable, Iterator
from functools import partial

from toolkit.cluster.changes import Change, change_by
from toolkit.cluster.pods import PENDING, Gang, PodState, State
from toolkit.model.events import Object
from toolkit.model.reasons import Reason
from toolkit.schedulers.kube.gangs import GangRules
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.ordering import Order, keys_from
from toolkit.schedulers.scheduler import Lineup, Scheduler

_ROOM = Change.ROOM


class PodScheduler(Scheduler):
    """Made of a queue, gang rules and, if those have one, a permit stage."""

    def __init__(
        self,
        moves: Moves,
        order: Order | None,
        gangs: Callable[[Moves, Queue], GangRules] = GangRules,
    ) -> None:
        super().__init__(moves)
        self._queue = queue = Queue(moves)
        self._gangs = gangs(moves, queue)
        self._permit = self._gangs.permit
        queue.keys = partial(keys_from, order) if order else self._gangs.keys
        queue.early_take = self._gangs.early_take

    def begin(self) -> None:
        pods = filter(self.moves.can_try, self.moves.roster.pods.values())
        self._queue.fill([pod for pod in pods if pod.gang is None or self._gangs.queues_alone(pod)])
        self._gangs.begin()
        self.moves.roster.watchers.add(self)

    # Attempts.

    def turn(self) -> Iterator[None]:
        moves, queue, gangs, permit = self.moves, self._queue, self._gangs, self._permit
        if permit:
            permit.run_timers()
        queue.run_timers()
        while (entry := queue.take()) is not None:
            if (type(entry) is not PodState or entry.gang) and gangs.attempt(entry):
                yield
                continue
            assert isinstance(entry, PodState)
            if not moves.launch(entry):
                self._park_misfit(entry)
            elif permit:
                gangs.lone_pod_started(entry)
            yield
        gangs.turn_ended()

    def _park_misfit(self, pod: PodState) -> None:
        """With its need, the queue passes over the pod until there may be room for it."""
        cures, needs = self.moves.placer.cures, self.moves.needs
        pod.need = needs.of(pod)
        needs.lacks(pod.need)  # worked out now, while the pod's row is fresh
        self._queue.park(pod, cures)

    def precheck(self, pod: PodState) -> Reason | None:
        return self._gangs.precheck(pod)

    def next_retry(self) -> float:
        timer = self._queue.next_timer()
        return min(timer, self._permit.next_timer()) if self._permit else timer

    def is_stuck(self) -> bool:
        return self._permit is None and self._queue.is_stuck()

    def lineup(self) -> Lineup:
        places = {pod: place for entry, place in self._queue.lineup() for pod in entry.pods}
        for pod in filter(self.moves.can_try, self.moves.roster.pods.values()):
            places.setdefault(pod, "outside")
        return list(places.items())

    # Changes.

    def pod_added(self, pod: PodState) -> None:
        if self.moves.can_try(pod) and (pod.gang is None or self._gangs.queues_alone(pod)):
            self._queue.activate([pod])
        if pod.gang and self.moves.owns(pod):
            self._gangs.pod_added(pod)

    def pod_started(self, pod: PodState) -> None:
        if self.moves.awaits_company:
            self._queue.wake_on(Change.POD_STARTED)

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        if self.moves.owns(pod):
            if not pod.can_be_tried:
                self._queue.remove(pod)
            elif pod.place is not None:
                self._queue.wake([pod])
            elif pod.gang is None or self._gangs.queues_alone(pod):
                self._queue.activate([pod])
            pod.need = None
            self._gangs.pod_changed(pod, freed_room)
        if freed_room:
            self._queue.wake_on(_ROOM)
            self.pod_started(pod)  # under new labels, it may be the company that some wait for

    def pod_left(self, pod: PodState, was: State) -> None:
        if self.moves.owns(pod):
            self._gangs.pod_left(pod, was)
            if was is PENDING:
                self._queue.remove(pod)
        if was is not PENDING:
            self._queue.wake_on(_ROOM)

    def gang_changed(self, gang: Gang) -> None:
        self._gangs.gang_changed(gang)

    def object_changed(self, value: Object) -> None:
        self._queue.wake_on(change_by(value))

    def event_applied(self) -> None:
        self._gangs.event_applied()
