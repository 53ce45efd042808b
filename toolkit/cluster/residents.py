"""The pods on each node: as lists, and as tables for preemption.

In a table the least important come first, so a pod's place does not depend on those above it.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.columns import PRIORITY, START, Column, request_of, start_of
from toolkit.cluster.found import Found
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.nodes import scalar_view
from toolkit.cluster.pods import RUNNING, PodState
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.settled import Settled, rank_in_input
from toolkit.model.units import CPU, MEMORY

NOBODY = 2**32  # the priority of an empty place
SPARE_PLACES = 4
Seat = PodState | int  # a number stands for that settled pod


class _Seating:
    """The settled pods as they were found. A scenario's what-ifs share it."""

    def __init__(self, settled: Settled) -> None:
        self._settled, self._tables = settled, dict[Hashable, Ints]()
        priorities, starts = (
            own.of_settled(settled) for own in (PRIORITY, START) if own.of_settled
        )
        keys = priorities, -starts, -rank_in_input(settled.places)
        self._keys = [scalar_view(key) for key in keys]
        self._order = np.lexsort((*keys[::-1], settled.nodes))
        self._nodes = settled.nodes[self._order]
        bounds = self._nodes.searchsorted(np.arange(len(settled.node_names) + 1))
        self._places = np.arange(len(self._order)) - bounds[self._nodes]
        self._bounds: list[int] = bounds.tolist()
        self.shape = int(self._places.max(initial=-1)) + 1, len(settled.node_names)
        self.priorities = Counter[int](priorities.tolist())

    def line(self, node: int) -> list[int]:
        if node >= self.shape[1]:
            return []
        numbers: list[int] = self._order[self._bounds[node] : self._bounds[node + 1]].tolist()
        return numbers

    def importance(self, number: int) -> tuple[int, int, int]:
        priorities, starts, ranks = self._keys
        return priorities[number], starts[number], ranks[number]

    def table(self, values: Ints) -> Ints:
        cells = np.full(self.shape, NOBODY, dtype=np.int64)
        cells[self._places, self._nodes] = values[self._order]
        return cells

    def fixed_table(self, column: Column) -> Ints:
        if column.name not in self._tables:
            assert column.of_settled
            self._tables[column.name] = self.table(column.of_settled(self._settled))
        return self._tables[column.name]


class Residents(Ledger):
    """A node's part of the tables is written again only when a search needs what has changed."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._size, self._found = cluster, cluster.size, cluster.found
        self._seating: _Seating | None = None
        self._others = defaultdict[int, dict[PodState, None]](dict)  # than those never released
        self._lines: dict[int, list[Seat]] = {}  # as last written
        self._priorities: dict[int, int] = {}  # how many pods have each
        self._right_below = np.full(cluster.size, NOBODY)  # the priority, for each node's part
        self._right_below_at = scalar_view(self._right_below)
        self._columns = [PRIORITY, START, request_of(CPU), request_of(MEMORY)]
        self._rows = {column.name: row for row, column in enumerate(self._columns)}
        self._read: dict[Hashable, Ints] = {}  # the settled pods' tables that are for this run only
        self._cells: Ints | None = None
        self._places = 1  # on each node. They only grow
        self._asked: Bools | None = None  # last, if the answer still holds

    def book_found(self, found: Found) -> None:
        self._seating = found.settled.derived(_Seating, lambda: _Seating(found.settled))
        departures = list(found.departures())
        lost = Counter(pod.priority or 0 for pod, _ in departures)
        self._priorities = dict(self._seating.priorities - lost)
        self._others |= {node: {} for _, node in departures}
        self._cells, self._places = None, self._seating.shape[0] + SPARE_PLACES

    def book(self, pod: PodState) -> None:
        self._others[pod.node][pod] = None
        self._count(pod, 1)

    def release(self, pod: PodState) -> None:
        self._others[pod.node].pop(pod, None)
        self._count(pod, -1)

    def _count(self, pod: PodState, change: int) -> None:
        priority = pod.priority
        if count := self._priorities.pop(priority, 0) + change:
            self._priorities[priority] = count
        # A trial that weighs victims is undone before the tables are read again.
        if priority < self._right_below_at[pod.node] and not self._cluster.weighs_victims:
            self._right_below_at[pod.node], self._asked = priority, None

    def any_below(self, priority: int) -> bool:
        return min(self._priorities, default=priority) < priority

    def on(self, node: int) -> list[PodState]:
        """In the order of their booking."""
        numbers = self._seating.line(node) if self._seating else ()
        staying = sorted(set(numbers) - self._found.gone)
        return [*map(self._found.__getitem__, staying), *self._others.get(node, ())]

    def at(self, node: int, places: Iterable[int]) -> list[PodState]:
        """Those in some of a node's places in the tables."""
        seats = map(self._line(node).__getitem__, places)
        return [self._found[seat] if isinstance(seat, int) else seat for seat in seats]

    def table(self, column: Column, nodes: Bools, priority: int) -> Ints:
        """(K, N). It and `at` are right for the pods on `nodes` that are below that priority.

        A search asks again with the very same `nodes`, which it never changes.
        """
        if column.name not in self._rows:
            self._rows[column.name], self._cells = len(self._columns), None
            self._columns.append(column)
        if self._cells is None or self._asked is not nodes:
            self._cells, self._asked = self._caught_up(nodes, priority), nodes
        cells: Ints = self._cells[self._rows[column.name]]
        return cells

    def _caught_up(self, nodes: Bools, priority: int) -> Ints:
        cells = self._as_found() if self._cells is None else self._cells
        for node in ((self._right_below < priority) & nodes).nonzero()[0].tolist():
            cells = self._written(cells, node)
        return cells

    def _as_found(self) -> Ints:
        """Tables of the settled pods alone."""
        places, nodes = self._seating.shape if self._seating else (0, 0)
        cells = _empty(len(self._columns), self._places, self._size)
        for table, column in zip(cells, self._columns if self._seating else ()):
            table[:places, :nodes] = self._of_settled(column)
        self._lines.clear()
        for node, others in self._others.items():
            changed = [pod.priority for pod in others] + self._lost_priorities(node)
            self._right_below_at[node] = min(changed, default=NOBODY)
        return cells

    def _lost_priorities(self, node: int) -> list[int]:
        """Of the settled pods that have been released there."""
        if not self._seating:
            return []
        gone = self._found.gone.intersection(self._seating.line(node))
        return [self._seating.importance(number)[0] for number in gone]

    def _of_settled(self, column: Column) -> Ints:
        assert self._seating
        if column.of_settled:
            return self._seating.fixed_table(column)
        if column.name not in self._read:
            self._read[column.name] = self._seating.table(
                np.array([*map(column.read, self._found)])
            )
        return self._read[column.name]

    def _line(self, node: int) -> list[Seat]:
        if node not in self._lines:
            self._lines[node] = [*self._seating.line(node)] if self._seating else []
        return self._lines[node]

    def _written(self, cells: Ints, node: int) -> Ints:
        others = sorted(self._others[node], key=self._importance)
        line, sources, places = self._merged(node, others)
        if len(line) > self._places:
            self._places = len(line) + len(line) // 8
            cells = np.hstack(
                [cells, _empty(len(cells), self._places - cells.shape[1], self._size)]
            )
        own = cells[:, :, node]
        if sources:
            own[:, : len(line)] = own.take(sources, 1)
        own[:, places] = [[*map(column.read, others)] for column in self._columns]
        own[0, len(line) :] = NOBODY
        self._lines[node] = line
        yet_to_start = [pod.priority for pod in others if pod.state is not RUNNING]
        self._right_below_at[node] = min(yet_to_start, default=NOBODY)
        return cells

    def _merged(
        self, node: int, others: list[PodState]
    ) -> tuple[list[Seat], list[int], list[int] | slice]:
        """The new line, where each settled pod in it stood before, and the others' places."""
        if not self._seating:
            return [*others], [], slice(len(others))
        old, gone = self._line(node), self._found.gone
        sources = [k for k, seat in enumerate(old) if type(seat) is int and seat not in gone]
        line: list[Any] = [old[place] for place in sources]
        key = self._seating.importance
        places = [bisect(line, self._importance(p), key=key) + n for n, p in enumerate(others)]
        for place, pod in zip(places, others):
            line.insert(place, pod)
            sources.insert(place, 0)
        return line, sources, places

    def _importance(self, pod: PodState) -> tuple[int, int, int]:
        return pod.priority, -start_of(pod), -self._arrival(pod)

    @cached_property
    def arrival(self) -> Column:
        """A rank: the pods that the input places in its order, then others as they were bound."""
        return Column(("arrival",), self._arrival, lambda settled: rank_in_input(settled.places))

    def _arrival(self, pod: PodState) -> int:
        if not pod.pod.node:
            return pod.bound
        settled = self._found.settled
        if (number := settled.numbers.get(pod.key)) is not None:
            return int(rank_in_input(int(settled.places[number])))
        return self._cluster.contents.parts.ranks.get(pod.key, pod.bound)


def _empty(columns: int, places: int, nodes: int) -> Ints:
    return np.full((columns, places, nodes), NOBODY, dtype=np.int64)
