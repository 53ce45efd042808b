"""The default fit and its two scores in one step, since every attempt pays for them.

It gives exactly what NodeResourcesFit and BalancedAllocation give together, and the tests hold it
to that. It works in float64, which is exact while a hundred times a capacity stays below 2^53.
"""

from collections.abc import Iterable, Sequence
from math import floor
from typing import Any

import numpy as np

from toolkit.engine.cluster import Cluster, Index, scalar_view
from toolkit.engine.policy import Rule
from toolkit.engine.seams import Shortcut, Totals
from toolkit.kernels.arrays import Floats
from toolkit.model.nodes import Node
from toolkit.model.pods import Shape
from toolkit.model.settings import Scoring
from toolkit.model.units import CPU, MEMORY, PODS
from toolkit.plugins.balance import BalancedAllocation
from toolkit.plugins.marks import scored_resources
from toolkit.plugins.resources import NodeResourcesFit

EXACT_BELOW = 2**46
_PLAIN = list(Scoring().weights)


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


class _DefaultScores(Shortcut):
    """Keeps a copy of six figures for each node: CPU and memory as used, as free once padded,
    and in all. It holds them twice, as rows for NumPy and as tuples for Python.
    """

    def __init__(self, cluster: Cluster, fit: Rule, balanced: Rule) -> None:
        self.cluster, self.covers = cluster, (fit, balanced)
        cpu, memory = self._cpu, self._memory = cluster.resource(CPU), cluster.resource(MEMORY)
        sizes = np.maximum([cpu.allocatable, memory.allocatable], 1)
        used = np.minimum(sizes - [cpu.free, memory.free], sizes)
        self._rows: Floats = np.vstack([used, cpu.padded_free, memory.padded_free, sizes]).astype(
            np.float64
        )
        self._tuples: list[Any] = self._rows.T.tolist()
        self._cells = [scalar_view(row) for row in self._rows]
        self._seen = len(cluster.changes)

    def _catch_up(self) -> None:
        changes, cpu, memory = self.cluster.changes, self._cpu, self._memory
        a, b, c, d, e, f = self._cells
        for node in changes[self._seen :]:
            cpus, bytes_ = cpu.allocatable_at[node] or 1, memory.allocatable_at[node] or 1
            free_cpus, free_bytes = cpu.free_at[node], memory.free_at[node]
            a[node], b[node], c[node], d[node], e[node], f[node] = self._tuples[node] = (
                float(cpus - free_cpus if free_cpus > 0 else cpus),
                float(bytes_ - free_bytes if free_bytes > 0 else bytes_),
                float(cpu.padded_free_at[node]),
                float(memory.padded_free_at[node]),
                float(cpus),
                float(bytes_),
            )
        self._seen = len(changes)

    def totals(self, shape: Shape) -> Totals | None:
        request, cluster = shape.request, self.cluster
        others = [
            (cluster.resource(r), n) for r, n in request.items() if n and r not in (CPU, MEMORY)
        ]
        if len(others) > 1 or scored_resources(cluster.settings.fit_scoring, request) != _PLAIN:
            return None
        cpu, memory = float(request.get(CPU, 0)), float(request.get(MEMORY, 0))
        padded_cpu, padded_memory = float(shape.incoming[CPU]), float(shape.incoming[MEMORY])
        fit_weight, balance_weight = (
            self.covers[0].weight,
            self.covers[1].weight * bool(cpu or memory),
        )
        slots = cluster.resource(PODS)
        other, amount = others[0] if others else (slots, 1)
        slots_at, other_at, tuples, changes = (
            slots.free_at,
            other.free_at,
            self._tuples,
            cluster.changes,
        )
        step = np.array([[cpu], [memory], [-padded_cpu], [-padded_memory]])

        def few(nodes: Iterable[int], totals: Any) -> None:
            if self._seen != len(changes):
                self._catch_up()
            for node in nodes:
                if other_at[node] < amount or slots_at[node] < 1:
                    totals[node] = -1
                    continue
                used_a, used_b, left_a, left_b, size_a, size_b = tuples[node]
                full_a, full_b = (used_a + cpu) / size_a, (used_b + memory) / size_b
                if full_a > 1.0 or full_b > 1.0:
                    totals[node] = -1
                    continue
                left_a -= padded_cpu
                left_b -= padded_memory
                least = (floor(left_a * 100.0 / size_a) if left_a > 0.0 else 0) + (
                    floor(left_b * 100.0 / size_b) if left_b > 0.0 else 0
                )
                balance = floor((1.0 - abs(full_a - full_b) * 0.5) * 100.0)
                totals[node] = fit_weight * (least >> 1) + balance_weight * balance

        def many(nodes: Index) -> Floats:
            if self._seen != len(changes):
                self._catch_up()
            rows = self._rows if type(nodes) is slice else self._rows.take(nodes, axis=1)
            after = rows[:4] + step
            full, left, sizes = after[:2], after[2:], rows[4:]
            full /= sizes
            np.maximum(left, 0.0, out=left)
            left *= 100.0
            left /= sizes
            np.floor(left, out=left)
            full_a, full_b, least, balance = after
            misfits = np.maximum(full_a, full_b) > 1.0
            misfits |= slots.free[nodes] < 1
            if others:
                misfits |= other.free[nodes] < amount
            least += balance
            np.abs(np.subtract(full_a, full_b, out=balance), out=balance)
            left *= 0.5
            np.subtract(1.0, balance, out=balance)
            balance *= 100.0
            np.floor(left, out=left)
            if fit_weight != 1 or balance_weight != 1:
                left *= [[fit_weight], [balance_weight]]
            least += balance
            np.putmask(least, misfits, -1.0)
            marks: Floats = least
            return marks

        return Totals(few, many)
