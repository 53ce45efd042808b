"""kube-scheduler: one pod at a time, and a placed pod starts at once. The others build on it."""

from functools import partial

from toolkit.cluster.pods import PENDING, Entry, Gang, PodState
from toolkit.engine.world import World
from toolkit.schedulers.kube.queue import ANY, ROOM, Keys, Queue
from toolkit.schedulers.ordering import keys_from
from toolkit.schedulers.scheduler import Scheduler


class Kube(Scheduler):
    answers_to: tuple[str, ...] = ("default-scheduler",)
    early_take = True  # since Kubernetes 1.33, an idle scheduler does not wait out a backoff

    def __init__(self, world: World) -> None:
        super().__init__(world)
        order = world.policy.order
        keys = partial(keys_from, order) if order else self.own_keys()
        self.queue = Queue(world, keys, early_take=self.early_take)
        self._woken_at: dict[Gang, int] = {}

    def own_keys(self) -> Keys | None:
        """None is the plain order: by priority, then stamp."""
        return None

    def begin(self) -> None:
        self.queue.activate([pod for pod in self.world.pods.values() if pod.can_be_tried])

    def pod_added(self, pod: PodState) -> None:
        if pod.can_be_tried:
            self.queue.activate([pod])

    def pod_changed(self, pod: PodState, *, freed_room: bool) -> None:
        if not pod.can_be_tried:
            self.queue.remove(pod)
        elif pod.place is None:
            self.queue.activate([pod])
        else:
            self.queue.wake([pod])
        pod.need = None
        if freed_room:
            self.room_freed()

    def pod_left(self, pod: PodState, was: str) -> None:
        if was is PENDING:
            self.queue.remove(pod)
        else:
            self.room_freed()

    def node_changed(self) -> None:
        self.room_freed()

    def room_freed(self) -> None:
        self.queue.wake_all(ROOM, ANY)

    def wake_members(self, gang: Gang) -> None:
        if self._woken_at.get(gang, 0) != self.queue.parks:  # else none of them is parked
            self._woken_at[gang] = self.queue.parks
            self.queue.wake(gang.unstarted)

    def next_timer(self) -> int | None:
        return self.queue.next_timer()

    def run_timers(self) -> None:
        self.queue.run_timers()

    def is_stuck(self) -> bool:
        return self.queue.is_stuck()

    def decide(self) -> bool:
        entry = self.queue.take()
        if entry is None:
            return False
        self.attempt(entry)
        return True

    def attempt(self, entry: Entry) -> None:
        assert isinstance(entry, PodState)
        if not self.world.launch(entry):
            entry.need = self.world.placer.misfit(entry)
            self.queue.park(entry, ROOM)

    def lineup(self) -> list[tuple[PodState, str]]:
        queued = {pod: place for entry, place in self.queue.lineup() for pod in entry.pods}
        outside = [(pod, "outside") for pod, _ in super().lineup() if pod not in queued]
        return [*queued.items(), *outside]
