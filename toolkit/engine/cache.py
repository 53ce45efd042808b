"""The score cache: for each shape of pod, a row with its total score on every node.

A booking only logs its node. A row catches up when it is next read, on the logged nodes alone.
"""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

import numpy as np

from toolkit.engine.cluster import ALL, Cluster, Index, scalar_view
from toolkit.engine.policy import Rule
from toolkit.engine.seams import Check, Filter, Score
from toolkit.kernels.arrays import Column, Ints

# Up to this many changed nodes, scalar twins beat NumPy's cost for each call.
FEW_NODES = 24


class Row:
    """`totals` sums the scores that need no other node, and is -1 where the pod does not fit."""

    def __init__(self, cluster: Cluster, checks: Sequence[tuple[Rule, Check]], dtype: type) -> None:
        self.checks = checks
        self.filters = filters_of(checks)
        self.scores: list[tuple[int, Score]] = []
        self.relative: list[tuple[int, Score]] = []  # worked out for each attempt
        self.errors: list[Callable[[Ints], str | None]] = []
        self.reserves = [check.reserve for _, check in checks if check.reserve]
        for rule, check in checks:
            if rule.weight and (score := check.score) and not isinstance(score.marks, int):
                (self.relative if score.normalise else self.scores).append((rule.weight, score))
                self.errors += [score.error] if score.error else []
        self.totals: Column = np.empty(cluster.size, dtype=dtype)
        self.total_at = scalar_view(self.totals)
        self._cluster = cluster
        self._seen = -1
        self._catch_up: Callable[[Iterable[int]], None] | None = None

    def refresh(self) -> None:
        changes, seen = self._cluster.changes, self._seen
        self._seen = len(changes)
        behind = self._seen - seen
        if seen < 0 or behind > FEW_NODES + self._cluster.size // 3:
            self._rescore(ALL)
        elif behind > FEW_NODES:
            self._rescore(np.array(changes[seen:], dtype=np.int64))
        elif behind:
            self._catch_up = self._catch_up or self._scalar_path()
            self._catch_up(set(changes[seen:]))

    def forget(self) -> None:
        self._seen = -1

    def _rescore(self, nodes: Index) -> None:
        fits = self._cluster.present[nodes]
        self.totals[nodes] = _totals(nodes, fits, 0, self.filters, self.scores)

    def _scalar_path(self) -> Callable[[Iterable[int]], None]:
        """Rescores a few nodes with the twins, and with one vector call for rules without one."""
        totals, total_at = self.totals, self.total_at
        tests = [f.one for f in self.filters if f.one]
        if not self._cluster.present.all():
            tests.append(scalar_view(self._cluster.present).__getitem__)
        marks = [(weight, score.one) for weight, score in self.scores if score.one]
        other_filters = [f for f in self.filters if not f.one]
        other_scores = [(weight, score) for weight, score in self.scores if not score.one]

        def with_twins(nodes: Iterable[int]) -> None:
            for node in nodes:
                for test in tests:
                    if not test(node):
                        total = -1
                        break
                else:
                    total = 0
                    for weight, mark in marks:
                        total += weight * mark(node)
                total_at[node] = total

        def with_both(nodes: Iterable[int]) -> None:
            with_twins(nodes)
            if left := [node for node in nodes if total_at[node] >= 0]:
                index = np.array(left, dtype=np.int64)
                totals[index] = _totals(index, True, totals[index], other_filters, other_scores)

        return with_both if other_filters or other_scores else with_twins


def _totals(
    nodes: Index,
    fits: Column | bool,
    total: Column | int,
    filters: Sequence[Filter],
    scores: Sequence[tuple[int, Score]],
) -> Column:
    for rule in filters:
        fits = fits & rule.passes(nodes)
    for weight, score in scores:
        marks = score.marks(nodes)  # type: ignore[operator]
        total = total + (marks if weight == 1 else weight * marks)
    return np.where(fits, total, -1)


def filters_of(checks: Iterable[tuple[Rule, Check]]) -> list[Filter]:
    """In the order in which their reasons count."""
    filters = [f for rule, check in checks if rule.filters for f in check.filters]
    return sorted(filters, key=attrgetter("stage")) if len(filters) > 1 else filters
