"""The default fit and its two scores in one step, since every attempt pays for them.

It gives exactly what NodeResourcesFit and BalancedAllocation give together, and the tests hold it
to that. It works in float64, which is exact while a hundred times a capacity stays below 2^53.
"""

from collections.abc import Callable, Sequence
from math import floor, inf
from typing import Any

import numpy as np

from toolkit.cluster.cluster import Cluster, Index, Resource, scalar_view
from toolkit.framework.cache import FEW_NODES
from toolkit.framework.plugin import Shortcut, Totals
from toolkit.kernels.arrays import Bools, Column, Floats, Ints
from toolkit.model.nodes import Amounts, Node
from toolkit.model.pods import Shape
from toolkit.model.settings import Scoring
from toolkit.model.units import CPU, MEMORY, PODS
from toolkit.plugins.allocation import scored_resources
from toolkit.plugins.balance import BalancedAllocation
from toolkit.plugins.resources import NodeResourcesFit
from toolkit.policies.policy import Rule

EXACT_BELOW = 2**46
_PLAIN = Scoring()
# NumPy takes these faster than it takes Python floats.
_NO, _ZERO, _HALF, _ONE, _TWO, _FIFTY = map(np.array, (-1.0, 0.0, 0.5, 1.0, 2.0, 50.0))


def default_scores(cluster: Cluster, rules: Sequence[Rule]) -> Shortcut | None:
    """None unless those two rules are in use, with their default arguments."""
    own = {rule.plugin: rule for rule in rules}
    fit, balanced, settings = (
        own.get(NodeResourcesFit),
        own.get(BalancedAllocation),
        cluster.settings,
    )
    nodes = cluster.contents.ever(Node)
    if (
        not (fit and fit.filters and balanced)
        or settings.fit_scoring.strategy != "LeastAllocated"
        or settings.balanced_resources != (CPU, MEMORY)
        or settings.ignored_resources
        or settings.ignored_resource_groups
        or not all(0 < node.allocatable.get(CPU, 0) < EXACT_BELOW for node in nodes)
        or not all(0 < node.allocatable.get(MEMORY, 0) < EXACT_BELOW for node in nodes)
        or (settings.node_reservation and not all(map(_keeps_some, nodes)))
    ):
        return None
    return _DefaultScores(cluster, fit, balanced)


def _keeps_some(node: Node) -> bool:
    return not node.reserved or all(
        node.allocatable[r] > node.reserved.get(r, 0) for r in (CPU, MEMORY)
    )


# What a pod adds to a node's four figures; the one other resource that it asks for (or else pod
# slots) and how much; and the weight of its balance.
_Demand = tuple[tuple[float, float, float, float], Resource, int, int]


class _DefaultScores(Shortcut):
    """Keeps four figures for each node, each beside what it is divided by: the CPU and memory
    that are used, and a hundred times what is free once padded. A node with no pod slot left has
    used infinite CPU. They are rows for NumPy and, for the latest changes, tuples for Python.
    """

    def __init__(self, cluster: Cluster, fit: Rule, balanced: Rule) -> None:
        self.cluster, self.covers = cluster, (fit, balanced)
        cpu, memory, slots = map(cluster.resource, (CPU, MEMORY, PODS))
        self._slots = slots
        sizes = np.maximum([cpu.allocatable, memory.allocatable], 1).astype(np.float64)
        used = np.minimum(sizes - [cpu.free, memory.free], sizes)
        used[0, slots.free < 1] = inf
        padded = 100.0 * np.array([cpu.padded_free, memory.padded_free])
        self._rows: Floats = np.vstack([used, padded, sizes, sizes])
        self._latest: list[tuple[Any, ...]] = []
        self._cells = [scalar_view(row) for row in self._rows[:6]]
        self._sources = (
            *(cpu.free_at, memory.free_at, slots.free_at),
            *(cpu.padded_free_at, memory.padded_free_at),
        )
        self._changes, self._seen = cluster.changes, len(cluster.changes)

    def node_changed(self, node: int) -> None:
        sizes = [float(self.cluster.resource(r).allocatable_at[node] or 1) for r in (CPU, MEMORY)]
        self._rows[4:, node] = sizes + sizes

    def _catch_up(self) -> None:
        free_a, free_b, slots, padded_a, padded_b = self._sources
        (used_a, used_b, left_a, left_b, sizes_a, sizes_b), latest = self._cells, self._latest
        for node in self._changes[self._seen :]:
            a, b, size_a, size_b = free_a[node], free_b[node], sizes_a[node], sizes_b[node]
            used_a[node] = a = inf if slots[node] < 1 else size_a - a if a > 0 else size_a
            used_b[node] = b = size_b - b if b > 0 else size_b
            left_a[node] = c = 100.0 * padded_a[node]
            left_b[node] = d = 100.0 * padded_b[node]
            latest.append((node, a, b, c, d, size_a, size_b))
        del latest[:-FEW_NODES]
        self._seen = len(self._changes)

    def _demand(self, shape: Shape) -> _Demand | None:
        request, scoring = shape.request, self.cluster.settings.fit_scoring
        others = [name for name in request if name != CPU and name != MEMORY and request[name]]
        if len(others) > 1 or (scoring != _PLAIN and _scoring_for(scoring, request) != _PLAIN):
            return None
        cpu, memory = float(request.get(CPU, 0)), float(request.get(MEMORY, 0))
        return (
            (cpu, memory, -100.0 * shape.incoming[CPU], -100.0 * shape.incoming[MEMORY]),
            self.cluster.resource(others[0]) if others else self._slots,
            request[others[0]] if others else 1,
            self.covers[1].weight * bool(cpu or memory),
        )

    def totals(self, shape: Shape) -> Totals | None:
        if (demand := self._demand(shape)) is None:
            return None
        (cpu, memory, padded_cpu, padded_memory), other, amount, balance_weight = demand
        padded_cpu, padded_memory, other_at = -padded_cpu, -padded_memory, other.free_at
        fit_weight, latest, changes = self.covers[0].weight, self._latest, self._changes
        step, asks_other = np.array(demand[0])[:, None], other is not self._slots
        weights = None if fit_weight == balance_weight == 1 else (fit_weight, balance_weight)

        def few(count: int, totals: Any) -> None:
            if self._seen != len(changes):
                self._catch_up()
            for node, used_a, used_b, left_a, left_b, size_a, size_b in latest[-count:]:
                if other_at[node] < amount:
                    totals[node] = -1
                    continue
                full_a, full_b = (used_a + cpu) / size_a, (used_b + memory) / size_b
                if full_a > 1.0 or full_b > 1.0:
                    totals[node] = -1
                    continue
                least = floor((left_a - padded_cpu) / size_a) if left_a > padded_cpu else 0
                least += floor((left_b - padded_memory) / size_b) if left_b > padded_memory else 0
                gap = full_a - full_b if full_a > full_b else full_b - full_a
                balance = floor((2.0 - gap) * 50.0)
                totals[node] = fit_weight * (least // 2) + balance_weight * balance

        def many(nodes: Index) -> Column:
            if self._seen != len(changes):
                self._catch_up()
            rows = self._rows if type(nodes) is slice else self._rows.take(nodes, 1)
            return _totals(rows, step, other.free[nodes] < amount if asks_other else None, weights)

        return Totals(few, many)

    def together(self, shapes: Sequence[Shape]) -> Callable[[Ints], Column]:
        steps, others, asked, balances = zip(*filter(None, map(self._demand, shapes)))
        step, amounts = np.array(steps).T[:, None].copy(), np.array(asked)
        distinct = list(dict.fromkeys(others))
        which = np.array([distinct.index(other) for other in others])
        fit_weight = self.covers[0].weight
        weights = None if {fit_weight, *balances} == {1} else (fit_weight, np.array(balances))

        def many(nodes: Ints) -> Column:
            self._catch_up()
            free = np.array([other.free[nodes] for other in distinct]).T.take(which, 1)
            return _totals(self._rows.take(nodes, 1)[..., None], step, free < amounts, weights)

        return many


def _totals(
    rows: Floats, step: Floats, lacking: Bools | None, weights: tuple[int, Any] | None
) -> Column:
    after = rows[:4] + step
    after /= rows[4:]
    full_a, full_b = after[0], after[1]
    misfits = np.maximum(full_a, full_b) > _ONE
    if lacking is not None:
        misfits |= lacking
    # From here on in place, which keeps the work in the processor's cache.
    left, balance = after[2:], full_a
    np.floor(np.maximum(left, _ZERO, out=left), out=left)
    least: Column = left[0]
    least += left[1]
    least *= _HALF
    np.abs(np.subtract(full_a, full_b, out=balance), out=balance)
    np.subtract(_TWO, balance, out=balance)  # twice 1 - |a - b| / 2, to the last bit
    balance *= _FIFTY
    np.floor(least, out=least)
    np.floor(balance, out=balance)
    if weights:
        least, balance = weights[0] * least, weights[1] * np.maximum(balance, _ZERO)
    least += balance
    np.putmask(least, misfits, _NO)
    return least


def _scoring_for(scoring: Scoring, request: Amounts) -> Scoring:
    return scoring._replace(weights=tuple(scored_resources(scoring, request)))
