"""The cluster as it is expected to be later, and a job's reservation in it."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from math import inf

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.framework.needs import Need
from toolkit.framework.placer import Placer
from toolkit.framework.trial import Trial
from toolkit.kernels.arrays import Bools
from toolkit.model.events import Ref
from toolkit.model.nodes import Node, Topology
from toolkit.schedulers.custom.careers import Job
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.ordering import expected_time

Ending = tuple[float, int, PodState]  # when it is expected, the pod's age, and its twin


class Forecast:
    """A second cluster, without the running pods that should have ended by `time`.

    It is kept from instant to instant, since `time` seldom moves far.
    """

    def __init__(self, moves: Moves) -> None:
        self._clock, self._present = moves.clock, moves.placer.cluster
        self._cluster = _without_pods(self._present)
        self._placer = Placer(self._cluster, moves.placer.profile)
        self._reservation = Trial(self._placer)
        self.reserved: list[PodState] = []  # twins of the job's pods, each on its node
        self.time: float = -1
        self._ends: list[Ending] = []  # sorted; the first `_gone` are off their nodes
        self._gone = 0
        self._running: dict[PodState, Ending] = {}
        self._originals: dict[PodState, PodState] = {}
        self._job: Job | None = None
        self._touches_seen = -1
        self.refused: list[Need] = []  # for which the reservation, as it stands, leaves no room
        self._needs: dict[Need, Need] = {}  # for each of the present cluster's, its own

    def close(self) -> None:
        self._placer.close()
        self._cluster.close()

    def stands_for(self, job: Job) -> bool:
        """Whether nothing has been booked or released since that job's reservation was made."""
        return job is self._job and self._touches_seen == len(self._present.touched)

    def reserve(self, job: Job, earlier: Sequence[PodState]) -> None:
        """Book the job at the earliest time at which it should fit, which may be never.

        The pods of `earlier` reservations keep their room from now until they should end.
        """
        self._touches_seen, self.refused = len(self._present.touched), []
        placed, running = self._present.placed, self._running
        placed = placed | dict.fromkeys(earlier) if earlier else placed
        changes = [self.forget(pod) for pod in running.keys() - placed.keys()]
        changes += [
            self.add(pod) for pod in sorted(placed.keys() - running.keys(), key=lambda p: p.age)
        ]
        if job is not self._job or any(changes):
            self._job = job
            self._find_time(job)

    @property
    def gap(self) -> float:
        """What starts now and runs longer than this still runs when the reservation begins."""
        return self.time - self._clock.now if self.reserved else inf

    def lacks(self, need: Need) -> bool:
        if need not in self._needs:
            self._needs[need] = self._placer.needs.of(need.pod, need.count)
        return self._placer.needs.lacks(self._needs[need])

    def allows(self, pod: PodState) -> Bools | None:
        """The nodes where a pod that starts now leaves the reservation alone. None is all."""
        if expected_time(pod) <= self.gap:
            return None
        allowed: Bools = self._placer.of(pod).cache.row(pod).totals >= 0
        return allowed

    def add(self, pod: PodState) -> bool:
        """A pod that has a node now. True if it will still be there."""
        start = self._clock.now if pod.start < 0 else pod.start
        twin = PodState(pod.pod, pod.priority, pod.age)
        ending = self._running[pod] = start + expected_time(pod), pod.age, twin
        self._originals[twin] = pod
        insort(self._ends, ending)
        if ending[0] <= self.time:
            self._gone += 1
            return False
        self._cluster.book(twin, pod.node, pod.grant)
        return True

    def forget(self, pod: PodState) -> bool:
        """True if it was still expected to be there."""
        ending = self._running.pop(pod)
        del self._ends[bisect_left(self._ends, ending)], self._originals[ending[2]]
        if ending[0] <= self.time:
            self._gone -= 1
            return False
        self._cluster.release(ending[2])
        return True

    def _find_time(self, job: Job) -> None:
        ends = self._ends
        while self._gone and self._book(job):
            self._step_back()
        while not self._book(job) and self._gone < len(ends) and ends[self._gone][0] < inf:
            self.time = ends[self._gone][0]
            while self._gone < len(ends) and ends[self._gone][0] == self.time:
                self._cluster.release(ends[self._gone][2])
                self._gone += 1

    def _step_back(self) -> None:
        ends, last = self._ends, self._ends[self._gone - 1][0]
        self._unbook()
        while self._gone and ends[self._gone - 1][0] == last:
            self._gone -= 1
            original = self._originals[twin := ends[self._gone][2]]
            self._cluster.book(twin, original.node, original.grant)
        self.time = ends[self._gone - 1][0] if self._gone else -1

    def _book(self, job: Job) -> bool:
        self._unbook()
        wanted, needs = max(job.shortfall(), 1), self._placer.needs
        if (need := needs.of_some(job.pods, wanted)) and needs.lacks(need):
            return False
        twins = (PodState(pod.pod, pod.priority, pod.age) for pod in job.pods)
        self.reserved = [twin for twin in twins if self._reservation.place(twin)]
        if len(self.reserved) < wanted:
            self._unbook()
        for twin in self.reserved:
            twin.start = int(max(self.time, self._clock.now))
        return bool(self.reserved)

    def _unbook(self) -> None:
        self._reservation.roll_back()
        self.reserved = []


def _without_pods(cluster: Cluster) -> Cluster:
    empty, nodes = Cluster(cluster.contents, cluster.settings), cluster.nodes
    for number, (name, node, topology) in enumerate(zip(nodes.names, nodes, nodes.topologies)):
        if node is not empty.nodes[number]:
            empty.put(node or Ref(Node.kind, name))
        if topology is not empty.nodes.topologies[number]:
            empty.put(topology or Ref(Topology.kind, name))
    empty.objects = cluster.objects
    return empty
