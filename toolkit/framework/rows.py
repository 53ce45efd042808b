"""For each shape of pod, a row with its total score on every node.

A booking only logs its node. A row catches up when it is next read, on the logged nodes alone.
Rows that the shortcut alone fills lie in one table, and catch up together.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from toolkit.cluster.changes import ROOM_CHANGES
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import ALL, Index, scalar_view
from toolkit.framework.plugin import Filter, Reserve, Score
from toolkit.framework.profile import Checks, filters_of
from toolkit.framework.shortcut import Shortcut, Totals
from toolkit.kernels.arrays import Column, Ints
from toolkit.model.pods import Shape
from toolkit.model.reasons import Reason

# Up to this many changed nodes, scalar twins beat NumPy's cost for each call.
FEW_NODES = 20
BLOCK = 128  # nodes that a table rescores in one call, within the processor's cache
Weighted = list[tuple[int, Score]]


class Row:
    """`totals` sums the scores that need no other node, and is -1 where the pod does not fit."""

    def __init__(self, cluster: Cluster, checks: Checks, base: Totals | None, dtype: type) -> None:
        """`base`, if there is one, stands for the rules that `checks` leaves out."""
        self.checks, self.base = checks, base
        self.all_checks: Checks | None = None  # with those of `base`, once they are asked for
        self.filters = filters_of(checks)
        self.scores: Weighted = []
        self.relative: Weighted = []  # worked out for each attempt
        self.errors: list[Callable[[Ints], Reason | None]] = []
        self.reserves: list[Reserve] = []
        for rule, (_, score, reserve) in checks:
            if reserve:
                self.reserves.append(reserve)
            if rule.weight and score and not isinstance(score.points, int):
                (self.relative if score.normalise else self.scores).append((rule.weight, score))
                self.errors += [score.error] if score.error else []
        self.relents = bool(self.filters) and any(rule.relents for rule in self.filters)
        self.cures = ROOM_CHANGES  # what could make a pod fit that does not
        self.is_final = not (self.relative or self.errors)  # the highest total wins
        self.totals: Column = np.empty(cluster.size, dtype=dtype)
        self.total_at = scalar_view(self.totals)
        self._cluster, self._touched = cluster, cluster.touched
        self._seen = -1
        self._has_more = bool(self.filters or self.scores or not base)  # than the shortcut does
        self._rest: Callable[[Collection[int]], None] | None = None
        self.table: Table | None = None

    def refresh(self) -> None:
        seen, now, table = self._seen, len(self._touched), self.table
        self._seen = now
        if table and table.seen > seen:
            seen = table.seen
        if seen < 0:
            self._rescore(ALL)
        elif (count := now - seen) > FEW_NODES:
            if table:
                table.refresh()
            elif count > FEW_NODES + self._cluster.size // 3:
                self._rescore(ALL)
            else:
                self._rescore(np.frombuffer(self._touched[seen:], np.int64))
        elif count:
            if self.base:
                self.base.few(count, self.total_at)
            if self._has_more:
                self._rest = self._rest or self._scalar_path()
                self._rest(set(self._touched[seen:]))

    def is_worth_a_table(self) -> bool:
        """Whether the shortcut alone fills it, and other shapes have come in between."""
        return not self._has_more and len(self._touched) - self._seen > FEW_NODES

    def forget(self) -> None:
        self._seen = -1

    def _rescore(self, nodes: Index) -> None:
        if not self.base:
            fits = self._cluster.nodes.present[nodes]
            self.totals[nodes] = _totals(nodes, fits, 0, self.filters, self.scores)
        elif self._has_more:
            base = self.base.many(nodes)
            self.totals[nodes] = _totals(nodes, base >= 0, base, self.filters, self.scores)
        else:
            self.totals[nodes] = self.base.many(nodes)

    def _scalar_path(self) -> Callable[[Collection[int]], None]:
        """Rescores a few nodes with the twins, and with one vector call for rules without one."""
        totals, total_at, has_base = self.totals, self.total_at, self.base is not None
        present_at = scalar_view(self._cluster.nodes.present)
        tests = [rule.one for rule in self.filters if rule.one]
        points = [(weight, score.one) for weight, score in self.scores if score.one]
        other_filters = [rule for rule in self.filters if not rule.one]
        other_scores = [(weight, score) for weight, score in self.scores if not score.one]

        def with_twins(nodes: Collection[int]) -> None:
            for node in nodes:
                total = total_at[node] if has_base else present_at[node] - 1
                for test in tests:
                    if total >= 0 and not test(node):
                        total = -1
                if total >= 0:
                    for weight, one in points:
                        total += weight * one(node)
                total_at[node] = total

        def with_both(nodes: Collection[int]) -> None:
            with_twins(nodes)
            if left := [node for node in nodes if total_at[node] >= 0]:
                index = np.array(left, dtype=np.int64)
                so_far = totals[index]
                totals[index] = _totals(index, so_far >= 0, so_far, other_filters, other_scores)

        return with_both if other_filters or other_scores else with_twins


class Table:
    def __init__(self, cluster: Cluster, shortcut: Shortcut, rows: int, dtype: type) -> None:
        self._touched, self._together = cluster.touched, shortcut.together(rows)
        self._cells: Column = np.empty((rows, cluster.size), dtype=dtype)
        self._count = 0
        self.seen = len(self._touched)

    def adopt(self, row: Row, shape: Shape) -> None:
        if row.base and self._count < len(self._cells):
            row.refresh()
            cells = self._cells[self._count]
            cells[:] = row.totals
            row.table, row.totals, row.total_at = self, cells, scalar_view(cells)
            self._together.add(shape)
            self._count += 1

    def refresh(self) -> None:
        changed = np.frombuffer(self._touched[self.seen :], np.int64)
        changed = np.unique(changed) if len(changed) > BLOCK else changed
        self.seen = len(self._touched)
        for start in range(0, len(changed), BLOCK):
            nodes = changed[start : start + BLOCK]
            self._cells[: self._count, nodes] = self._together.many(nodes).T


def _totals(
    nodes: Index, fits: Column, total: Column | int, filters: Sequence[Filter], scores: Weighted
) -> Column:
    for rule in filters:
        fits = fits & rule.passes(nodes)
    for weight, score in scores:
        assert not isinstance(score.points, int)
        points = _where_it_fits(score, nodes, fits) if score.feasible_only else score.points(nodes)
        total = total + (points if weight == 1 else weight * points)
    return np.where(fits, total, -1)


def _where_it_fits(score: Score, nodes: Index, fits: Column) -> Ints:
    points, positions = np.zeros(len(fits), dtype=np.int64), np.flatnonzero(fits)
    if len(positions):
        points[positions] = score.on(positions if isinstance(nodes, slice) else nodes[positions])
    return points
