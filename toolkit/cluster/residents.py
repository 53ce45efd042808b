"""The pods on each node, the most important first: as lists, and as tables for preemption."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.found import Found
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Pod
from toolkit.model.units import CPU, MEMORY, PODS, SECOND

NOBODY = 2**32  # the priority of an empty place
SPARE_PLACES = 4
_BEFORE_THE_RUN = -(2**60)
T = TypeVar("T")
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


class _ByNode(dict[int, T]):
    """A node's entry is made when it is first asked for."""

    def __init__(self, make: Callable[[int], T]) -> None:
        self._make = make

    def __missing__(self, node: int) -> T:
        return self.setdefault(node, self._make(node))


class _Seating(NamedTuple):
    """The settled pods, node by node and the most important first."""

    order: Ints  # their numbers, by age
    nodes: Ints
    places: Ints  # on those nodes
    bounds: list[int]  # where each node's begin


def _seating(found: Found) -> _Seating:
    nodes = np.array(found.settled.nodes, dtype=np.int64)
    starts, priorities = (np.array([*map(read, found.pods)]) for _, read in (START, PRIORITY))
    order = np.lexsort((found.settled.places, starts, -priorities, nodes))
    bounds = nodes[order].searchsorted(np.arange(len(found.settled.node_names) + 1))
    places = np.arange(len(order)) - bounds[nodes[order]]
    return _Seating(order, nodes[order], places, bounds.tolist())


class Residents(Ledger):
    """A node's part of the tables is written again only when a search next looks at it."""

    def __init__(self, cluster: Cluster) -> None:
        self._contents, self._size = cluster.contents, cluster.size
        self.on: _ByNode[dict[PodState, None]] = _ByNode(lambda _: {})
        self.ranked: _ByNode[list[PodState]] = _ByNode(lambda _: [])
        self._priorities: Counter[int] = Counter()
        self._stale = np.ones(cluster.size, dtype=np.bool_)
        self._changed = np.zeros(cluster.size, dtype=np.bool_)  # it has other than settled pods
        self._read: dict[Hashable, Ints] = {}
        self._found: tuple[Found, _Seating] | None = None
        self._columns = dict([PRIORITY, START, *map(request_of, (CPU, MEMORY))])
        self._cells = self._empty(1)
        self._right_for: Bools | None = None

    def book_found(self, found: Found) -> None:
        seating = found.settled.derived(Residents, lambda: _seating(found))
        self._found = found, seating

        def ranked(node: int) -> list[PodState]:
            span = seating.bounds[node : node + 2]
            numbers = seating.order[span[0] : span[1]].tolist() if len(span) == 2 else ()
            return [found.pods[number] for number in numbers]

        earlier = [pod for pods in self.on.values() for pod in pods]
        self.ranked = _ByNode(ranked)
        self.on = _ByNode(lambda node: dict.fromkeys(sorted(ranked(node), key=attrgetter("age"))))
        for pod in earlier:
            self.on[pod.node][pod] = None
        for spec, keys, _ in found.settled.groups:
            self._priorities[spec.priority or 0] += len(keys)
        self._start_again(int(seating.places.max()) + 1 + SPARE_PLACES)

    def book(self, pod: PodState) -> None:
        self.on[pod.node][pod] = None
        self._priorities[pod.priority] += 1
        self._stale[pod.node], self._changed[pod.node], self._right_for = True, True, None

    def release(self, pod: PodState) -> None:
        del self.on[pod.node][pod]
        self._priorities[pod.priority] -= 1
        if not self._priorities[pod.priority]:
            del self._priorities[pod.priority]
        self._stale[pod.node], self._changed[pod.node], self._right_for = True, True, None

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
            stale = np.flatnonzero(self._stale & nodes).tolist()
        for node in stale:
            self._write(node)
        self._right_for = nodes

    def _empty(self, places: int) -> Ints:
        return np.full((len(self._columns), places, self._size), NOBODY, dtype=np.int64)

    def _start_again(self, places: int) -> None:
        self._cells, self._stale[:], self._right_for = self._empty(places), True, None
        if self._found:
            found, (order, nodes, seats, _) = self._found
            for cells, column in zip(self._cells, self._columns.items()):
                cells[seats, nodes] = self._values(column, found)[order]
            self._stale[:] = self._changed

    def _values(self, column: Column, found: Found) -> Ints:
        """Of the settled pods. Their priorities, starts and requests are the same in every run."""

        def values() -> Ints:
            fresh = found.pods if not is_fixed else self._as_found(found)
            return np.array([*map(column[1], fresh)], dtype=np.int64)

        is_fixed = isinstance(column[0], str) or column[0] in (PRIORITY[0], START[0])
        if is_fixed:
            return found.settled.derived((Residents, column[0]), values)
        if column[0] not in self._read:
            self._read[column[0]] = values()
        return self._read[column[0]]

    def _as_found(self, found: Found) -> list[PodState]:
        is_intact = [pod.pod for pod in found.pods] == found.settled.pods
        is_intact = is_intact and not any(map(attrgetter("start"), found.pods))
        return found.pods if is_intact else Found.running(found.settled).pods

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
        contents = self._contents
        if not any(type(own.value) is Pod and own.value.node for own in contents.others):
            return contents.settled.derived("arrivals", lambda: _ranks(contents.settled.given))
        return _ranks([value for value in contents.values if type(value) is Pod])


def _ranks(pods: Sequence[Pod]) -> dict[str, int]:
    return dict(zip([pod.key for pod in pods], range(-len(pods), 0)))
