"""The kubelet: a pod finishes once it has run for its duration."""

from heapq import heappop, heappush

from toolkit.cluster import log
from toolkit.cluster.pods import RUNNING, PodState
from toolkit.cluster.roster import Roster
from toolkit.engine.actor import NEVER, Actor


class Kubelet(Actor):
    def __init__(self, roster: Roster) -> None:
        self._roster, self._clock = roster, roster.clock
        self._ending: dict[int, list[PodState]] = {}  # by time, in order of start
        self._times: list[int] = []  # its keys, as a heap

    def pod_started(self, pod: PodState) -> None:
        if (duration := pod.pod.duration) is None:
            pod.due = -1
            return
        pod.due = time = pod.start + duration - pod.worked
        if time < self._clock.now:  # its duration was cut
            pod.due = time = self._clock.now
        if not (pods := self._ending.setdefault(time, [])):
            heappush(self._times, time)
        pods.append(pod)

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        duration = pod.pod.duration
        if pod.state is RUNNING and (
            duration is None or pod.start + duration - pod.worked != pod.due
        ):
            self.pod_started(pod)

    def next_time(self) -> int:
        times = self._times
        while times:
            pods = self._ending[time := times[0]]
            if not pods:
                del self._ending[heappop(times)]
            elif (pod := pods[-1]).due == time and pod.state is RUNNING:
                return time
            else:
                pods.pop()  # a deletion or a new duration has outdated it
        return NEVER

    def act(self) -> tuple[()]:
        for pod in self._ending.pop(time := heappop(self._times)):
            if pod.due == time and pod.state is RUNNING:
                self._roster.end(pod, log.FINISHED, succeeded=True)
        return ()
