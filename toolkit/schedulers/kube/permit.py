"""What schedulers share whose pods hold nodes while their gang gathers: timeouts, rejections."""

from collections import Counter
from heapq import heappop, heappush

from toolkit.cluster import log
from toolkit.cluster.pods import WAITING, Entry, Gang, PodState
from toolkit.engine.world import World
from toolkit.model.units import SECOND
from toolkit.schedulers.kube.queue import ACTIVE, ANY, BACKOFF, CAUSES, GANG, ROOM
from toolkit.schedulers.kube.scheduler import Kube
from toolkit.workloads.workload import SCHEDULER_PLUGINS

MAX_TIMEOUT = 900 * SECOND


class Holding(Kube):
    flavour = SCHEDULER_PLUGINS
    release_cause = GANG

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._holds: dict[PodState, int] = {}  # each waiting pod's number in the order of holds
        self._timeouts: list[tuple[int, int, PodState]] = []  # a heap
        self._rejections: Counter[tuple[str, ...]] = Counter()  # of each group, in this instant
        self._activated_at: dict[Gang, int] = {}
        self.queue.passes_over = self._is_spinning

    # What a subclass decides.

    def companions(self, gang: Gang) -> list[Gang]:
        """The gangs that start and are rejected with it, itself included."""
        return [gang]

    def attempt_member(self, pod: PodState, gang: Gang) -> None:
        raise NotImplementedError

    def hold_lost(self, pod: PodState, gang: Gang) -> list[PodState]:
        """A waiting pod timed out or was deleted. Returns the pods that this released."""
        raise NotImplementedError

    def pods_started(self, pods: list[PodState]) -> None:
        raise NotImplementedError

    # Changes.

    def pod_added(self, pod: PodState) -> None:
        if pod.gang:
            self.wake_members(pod.gang)
        super().pod_added(pod)

    def pod_left(self, pod: PodState, was: str) -> None:
        if was is WAITING and pod.gang:
            del self._holds[pod]
            self.hold_lost(pod, pod.gang)
        super().pod_left(pod, was)

    def gang_changed(self, gang: Gang) -> None:
        if gang.spec is not None:
            self.queue.wake_all(GANG, ANY)

    def is_stuck(self) -> bool:
        return False

    # Holds.

    def attempt(self, entry: Entry) -> None:
        assert isinstance(entry, PodState)
        if entry.gang:
            self.attempt_member(entry, entry.gang)
        elif self.world.launch(entry):
            self.pods_started([entry])
        else:
            entry.need = self.world.placer.need(entry)
            self.queue.park(entry, ROOM)

    def hold(self, pod: PodState, gang: Gang, default_timeout: int) -> bool:
        if not self.world.hold(pod):
            return False
        timeout = min((gang.spec and gang.spec.timeout) or default_timeout, MAX_TIMEOUT)
        number = self._holds[pod] = len(self.world.log)
        heappush(self._timeouts, (self.world.now + timeout, number, pod))
        return True

    def _holders(self, gang: Gang) -> list[PodState]:
        pods = [pod for other in self.companions(gang) for pod in other.waiting]
        return sorted(pods, key=self._holds.__getitem__)

    def start_holders(self, gang: Gang) -> None:
        pods = self._holders(gang)
        for pod in pods:
            del self._holds[pod]
            self.world.start(pod)
        self.pods_started(pods)

    def activate_siblings(self, gang: Gang) -> None:
        if self._activated_at.get(gang, 0) != self.queue.parks:  # else all are active already
            self._activated_at[gang] = self.queue.parks
            pods = [pod for other in self.companions(gang) for pod in other.unstarted]
            self.queue.activate([pod for pod in pods if pod.place in (BACKOFF, *CAUSES)])

    def release(self, pod: PodState, message: str, event: str = log.RELEASED) -> None:
        del self._holds[pod]
        self.world.undo(pod, message, event)
        self.queue.park(pod, self.release_cause)

    def release_holders(self, gang: Gang, message: str) -> list[PodState]:
        pods = self._holders(gang)
        for pod in pods:
            self.release(pod, message)
        return pods

    def wake_after(self, released: list[PodState]) -> None:
        """Once, after the last release. A pod is not woken by its own release alone."""
        if released:
            self.queue.wake_all(ROOM, ANY, but=released[0] if len(released) == 1 else None)

    def guard_against_spinning(self, gang: Gang) -> None:
        """Call after a rejection that released a pod. A gang could retry for ever in no time."""
        gangs = self.companions(gang)
        name = tuple(other.key for other in gangs)
        self._rejections[name] += 1
        if self._rejections[name] > 1:
            active = [pod for other in gangs for pod in other.unstarted if pod.place is ACTIVE]
            for pod in sorted(active, key=lambda pod: pod.heap_item or ()):
                self.queue.remove(pod)
                self.queue.park(pod, GANG)
                self.queue.back_off(pod)

    def _is_spinning(self, entry: Entry) -> bool:
        gang = entry.pods[0].gang
        return bool(gang and self._rejections[tuple(g.key for g in self.companions(gang))] > 1)

    # Time.

    def next_timer(self) -> int | None:
        timeouts = self._timeouts
        while timeouts and self._holds.get(timeouts[0][2]) != timeouts[0][1]:
            heappop(timeouts)
        due = super().next_timer()
        return timeouts[0][0] if timeouts and (due is None or timeouts[0][0] < due) else due

    def run_timers(self) -> None:
        overdue = []
        while self._timeouts and self._timeouts[0][0] <= self.world.now:
            overdue.append(heappop(self._timeouts)[1:])
        for number, pod in sorted(overdue):
            if self._holds.get(pod) == number and pod.gang:
                self.release(
                    pod,
                    "rejected due to timeout after waiting at plugin Coscheduling",
                    log.TIMED_OUT,
                )
                self.wake_after([pod, *self.hold_lost(pod, pod.gang)])
        super().run_timers()

    def instant_began(self) -> None:
        self._rejections.clear()
