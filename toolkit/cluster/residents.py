"""The pods on each node, the most important first: as lists, and as tables for preemption."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Pod
from toolkit.model.units import CPU, MEMORY, PODS, SECOND

NOBODY = 2**32  # the priority of an empty place
_BEFORE_THE_RUN = -(2**60)
Column = tuple[Hashable, Callable[[PodState], int]]  # a name, and how to read it of one pod


def start_of(pod: PodState) -> int:
    """A pod whose status gives its start is older than any that has none."""
    if pod.pod.started is None or not pod.pod.node:
        return pod.start
    return _BEFORE_THE_RUN + round(pod.pod.started * SECOND)


PRIORITY: Column = ("priority",), lambda pod: pod.priority
START: Column = ("start",), start_of


def request_of(resource: str) -> Column:
    return resource, lambda pod: 1 if resource == PODS else pod.shape.request.get(resource, 0)


class Residents(Ledger):
    """A node's part of the tables is written again only when a search next looks at it."""

    def __init__(self, cluster: Cluster) -> None:
        self._contents, self._size = cluster.contents, cluster.size
        self.on: list[dict[PodState, None]] = [{} for _ in range(cluster.size)]
        self.ranked: list[list[PodState]] = [[] for _ in range(cluster.size)]
        self._priorities: Counter[int] = Counter()
        self._stale = np.ones(cluster.size, dtype=np.bool_)
        self._columns = dict([PRIORITY, START, *map(request_of, (CPU, MEMORY))])
        self._cells = self._empty(1)
        self._right_for: Bools | None = None

    def book(self, pod: PodState) -> None:
        self.on[pod.node][pod] = None
        self._priorities[pod.priority] += 1
        self._stale[pod.node], self._right_for = True, None

    def release(self, pod: PodState) -> None:
        del self.on[pod.node][pod]
        self._priorities[pod.priority] -= 1
        if not self._priorities[pod.priority]:
            del self._priorities[pod.priority]
        self._stale[pod.node], self._right_for = True, None

    def any_below(self, priority: int) -> bool:
        return any(other < priority for other in self._priorities)

    def table(self, nodes: Bools, column: Column) -> Ints:
        """(K, N). It and `ranked` are right for `nodes`, which the caller never changes."""
        if column[0] not in self._columns:
            self._columns.update([column])
            self._start_again(self._cells.shape[1])
        if self._right_for is not nodes:
            self._catch_up(nodes)
        cells: Ints = self._cells[list(self._columns).index(column[0])]
        return cells

    def _catch_up(self, nodes: Bools) -> None:
        stale = np.flatnonzero(self._stale & nodes).tolist()
        if (most := max([len(self.on[node]) for node in stale], default=0)) > self._cells.shape[1]:
            self._start_again(most + most // 8)
            stale = np.flatnonzero(nodes).tolist()
        for node in stale:
            self._write(node)
        self._right_for = nodes

    def _empty(self, places: int) -> Ints:
        return np.full((len(self._columns), places, self._size), NOBODY, dtype=np.int64)

    def _start_again(self, places: int) -> None:
        self._cells, self._stale[:], self._right_for = self._empty(places), True, None

    def _write(self, node: int) -> None:
        pods = self.ranked[node] = sorted(self.on[node], key=self._importance)
        self._cells[0, len(pods) :, node] = NOBODY
        self._cells[:, : len(pods), node] = [[*map(read, pods)] for read in self._columns.values()]
        self._stale[node] = False

    def _importance(self, pod: PodState) -> tuple[int, int, int]:
        return -pod.priority, start_of(pod), self.arrival(pod)

    def arrival(self, pod: PodState) -> int:
        """A rank: the pods that the input places in its order, then others as they were bound."""
        return self._in_the_input.get(pod.key, pod.bound) if pod.pod.node else pod.bound

    @cached_property
    def _in_the_input(self) -> dict[str, int]:
        keys = [value.key for value in self._contents.values if type(value) is Pod]
        return dict(zip(keys, range(-len(keys), 0)))
