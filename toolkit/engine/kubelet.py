"""The kubelet: a pod finishes once it has run for its duration."""

from heapq import heappop, heappush

from toolkit.cluster import log
from toolkit.cluster.pods import RUNNING, PodState, State
from toolkit.cluster.roster import Roster
from toolkit.engine.actor import NEVER, Actor


class Kubelet(Actor):
    def __init__(self, roster: Roster) -> None:
        self._roster, self._clock = roster, roster.clock
        self._ending: dict[int, dict[PodState, None]] = {}  # by time, in order of start
        self._times: list[int] = []  # its keys, as a heap

    def pod_started(self, pod: PodState) -> None:
        if (duration := pod.pod.duration) is None:
            return
        left = duration - pod.worked
        pod.due = time = pod.start + (left if pod.rate == 1 else round(left / pod.rate))
        if time < self._clock.now:  # its duration was cut
            pod.due = time = self._clock.now
        if time in self._ending:
            self._ending[time][pod] = None
        else:
            self._ending[time] = {pod: None}
            heappush(self._times, time)
        if time < self.due:
            self.due = time

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        duration = pod.pod.duration
        end = -1 if duration is None else pod.start + duration - pod.worked
        if pod.state is RUNNING and end != pod.due:
            self.pod_paced(pod)

    def pod_paced(self, pod: PodState) -> None:
        self.pod_left(pod, RUNNING)
        self.pod_started(pod)

    def pod_left(self, pod: PodState, was: State) -> None:
        if pod.due >= 0:  # before its time
            del self._ending[pod.due][pod]
            pod.due = -1
            self._look_ahead()

    def act(self) -> tuple[()]:
        for pod in self._ending.pop(heappop(self._times)):
            pod.due = -1
            self._roster.end(pod, log.FINISHED, succeeded=True)
        self._look_ahead()
        return ()

    def _look_ahead(self) -> None:
        times = self._times
        while times and not self._ending[times[0]]:
            del self._ending[heappop(times)]
        self.due = times[0] if times else NEVER
