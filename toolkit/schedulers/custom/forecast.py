"""The cluster as it is expected to be later, and a job's reservation in it."""

from bisect import bisect_left, insort
from math import inf

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.engine.world import World
from toolkit.framework.placer import Placer
from toolkit.kernels.arrays import Bools
from toolkit.model.events import Ref
from toolkit.model.nodes import Node, Topology
from toolkit.schedulers.jobs import Job
from toolkit.schedulers.ordering import expected_time

Ending = tuple[float, int, PodState]  # when it is expected, the pod's age, and its twin


class Forecast:
    """A second cluster, without the running pods that should have ended by `time`.

    It is kept from instant to instant, since `time` seldom moves far.
    """

    def __init__(self, world: World) -> None:
        self.world, now = world, world.cluster
        self.placer = Placer(Cluster(now.contents, now.settings), world.policy)
        for name, node, topology in zip(now.names, now.nodes, now.topologies):
            if node is not self.placer.cluster.nodes[now.index[name]]:
                self.placer.put(node or Ref(Node.kind, name))
            if topology is not self.placer.cluster.topologies[now.index[name]]:
                self.placer.put(topology or Ref(Topology.kind, name))
        self.placer.cluster.objects = now.objects
        self.time: float = -1
        self._ends: list[Ending] = []  # sorted; the first `_gone` are off their nodes
        self._gone = 0
        self._running: dict[PodState, Ending] = {}
        self._originals: dict[PodState, PodState] = {}
        self._job: Job | None = None
        self._reserved: list[PodState] = []

    def reserve(self, job: Job) -> None:
        """Book the job at the earliest time at which it should fit, which may be never."""
        placed, running = self.world.cluster.placed, self._running
        changes = [self.forget(pod) for pod in running.keys() - placed.keys()]
        changes += [
            self.add(pod) for pod in sorted(placed.keys() - running.keys(), key=lambda p: p.age)
        ]
        if job is not self._job or any(changes):
            self._job = job
            self._find_time(job)

    def outlasts(self, pods: list[PodState]) -> bool:
        """Whether each of them, started now, would still run when the reservation begins."""
        return bool(self._reserved) and self.world.now + min(map(expected_time, pods)) > self.time

    def allows(self, pod: PodState) -> Bools | None:
        """The nodes where a pod that starts now leaves the reservation alone. None is all."""
        if not self.outlasts([pod]):
            return None
        allowed: Bools = self.placer.row(pod).totals >= 0
        return allowed

    def add(self, pod: PodState) -> bool:
        """A pod that has a node now. True if it will still be there."""
        start = self.world.now if pod.start < 0 else pod.start
        twin = PodState(pod.pod, pod.priority, pod.age)
        ending = self._running[pod] = start + expected_time(pod), pod.age, twin
        self._originals[twin] = pod
        insort(self._ends, ending)
        if ending[0] <= self.time:
            self._gone += 1
            return False
        self.placer.book(twin, pod.node, pod.grant)
        return True

    def forget(self, pod: PodState) -> bool:
        """True if it was still expected to be there."""
        ending = self._running.pop(pod)
        del self._ends[bisect_left(self._ends, ending)], self._originals[ending[2]]
        if ending[0] <= self.time:
            self._gone -= 1
            return False
        self.placer.release(ending[2], ran=False)
        return True

    def _find_time(self, job: Job) -> None:
        ends = self._ends
        while self._gone and self._book(job):
            self._step_back()
        while not self._book(job) and self._gone < len(ends) and ends[self._gone][0] < inf:
            self.time = ends[self._gone][0]
            while self._gone < len(ends) and ends[self._gone][0] == self.time:
                self.placer.release(ends[self._gone][2], ran=False)
                self._gone += 1

    def _step_back(self) -> None:
        ends, last = self._ends, self._ends[self._gone - 1][0]
        self._unbook()
        while self._gone and ends[self._gone - 1][0] == last:
            self._gone -= 1
            original = self._originals[twin := ends[self._gone][2]]
            self.placer.book(twin, original.node, original.grant)
        self.time = ends[self._gone - 1][0] if self._gone else -1

    def _book(self, job: Job) -> bool:
        self._unbook()
        wanted = max(job.shortfall(), 1)
        if (need := self.placer.need_for(job.pods, wanted)) and self.placer.lacks(need):
            return False
        twins = (PodState(pod.pod, pod.priority, pod.age) for pod in job.pods)
        self._reserved = [twin for twin in twins if self.placer.place(twin)]
        if len(self._reserved) < wanted:
            self._unbook()
        return bool(self._reserved)

    def _unbook(self) -> None:
        while self._reserved:
            self.placer.release(self._reserved.pop(), ran=False)
