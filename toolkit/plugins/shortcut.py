"""The default fit and its two scores in one step, since every attempt pays for them.

It gives exactly what NodeResourcesFit and BalancedAllocation give together, from the same kernels,
and the tests hold it to that. It works in float64, which is faster, and exact for these amounts.
"""

from collections.abc import Callable
from functools import cache, partial
from math import inf
from operator import attrgetter
from typing import Any

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.ledgers import Resource
from toolkit.cluster.nodes import Index, scalar_view
from toolkit.framework.profile import Plugins
from toolkit.framework.rows import FEW_NODES
from toolkit.framework.shortcut import Shortcut, Together, Totals
from toolkit.kernels.arrays import Bools, Column, Floats, Ints
from toolkit.kernels.scores import (
    EXACT_IN_FLOATS,
    balance_of_two,
    balance_of_two_one,
    least_allocated,
    least_allocated_one,
)
from toolkit.model.nodes import Node
from toolkit.model.pods import Shape
from toolkit.model.settings import BalanceArguments, FitArguments, Scoring
from toolkit.model.units import CPU, MEMORY, PODS
from toolkit.plugins.allocation import scored_resources
from toolkit.plugins.balance import BalancedAllocation
from toolkit.plugins.resources import NodeResourcesFit

_PLAIN = Scoring()
_NOTHING = np.iinfo(np.int64).min  # even an overcommitted node has that much
_NO, _HALF, _ONE = map(np.array, (-1.0, 0.5, 1.0))  # faster than numbers


def default_scores(cluster: Cluster, plugins: Plugins) -> Shortcut | None:
    """None unless those two rules are in use, and score CPU and memory as by default."""
    by_class = {type(plugin): (rule, plugin.arguments) for rule, plugin in plugins}
    if NodeResourcesFit not in by_class or BalancedAllocation not in by_class:
        return None
    (fit, fitting), (balance, balancing) = by_class[NodeResourcesFit], by_class[BalancedAllocation]
    if (
        not fit.filters
        or fitting.scoring_strategy.strategy != _PLAIN.strategy
        or balancing != BalanceArguments()
        or not cluster.nodes.derived(_suits_nodes, partial(_suits_nodes, cluster))
    ):
        return None
    return _DefaultScores(cluster, fitting, fit.weight, balance.weight)


def _suits_nodes(cluster: Cluster) -> bool:
    nodes = cluster.contents.ever(Node)
    sizes = {node.allocatable.get(name, 0) for name in (CPU, MEMORY) for node in nodes}
    reserving = filter(attrgetter("reserved"), nodes if cluster.settings.node_reservation else ())
    return all(0 < size < EXACT_IN_FLOATS for size in sizes) and all(map(_keeps_some, reserving))


def _keeps_some(node: Node) -> bool:
    return all(node.allocatable[name] > node.reserved.get(name, 0) for name in (CPU, MEMORY))


# What a pod adds to a node's first four figures, what else it asks for, and its balance's weight.
_Demand = tuple[tuple[float, float, float, float], list[tuple[Resource, int]], int]


class _DefaultScores(Shortcut):
    """Keeps six figures for each node: the CPU and memory that are used, that are free once padded,
    and that it has. A node with no pod slot left has used infinite CPU. They are rows for NumPy
    and, for the nodes touched last, tuples for Python.
    """

    covers = (NodeResourcesFit.name, BalancedAllocation.name)

    def __init__(
        self, cluster: Cluster, arguments: FitArguments, fit_weight: int, balance_weight: int
    ) -> None:
        self._cluster = cluster
        self._fit_weight, self._balance_weight = fit_weight, balance_weight
        self._scoring = None if arguments.scoring_strategy == _PLAIN else arguments.scoring_strategy
        self._other = cache(partial(_other_resource, cluster, arguments))
        cpu, memory, slots = map(cluster.resource, (CPU, MEMORY, PODS))
        self._rows, self._slots = _figures(cpu, memory, slots), slots.free_at
        self._latest: list[tuple[Any, ...]] = []
        self._catch_up = self._catcher(cpu, memory, slots)

    def node_changed(self, node: int) -> None:
        sizes = [self._cluster.resource(name).allocatable_at[node] for name in (CPU, MEMORY)]
        self._rows[4:, node] = np.maximum(sizes, 1)

    def _catcher(self, cpu: Resource, memory: Resource, slots: Resource) -> Callable[[], None]:
        """A closure, since it runs after every booking."""
        free_a, free_b, free_slots = cpu.free_at, memory.free_at, slots.free_at
        padded_a, padded_b = cpu.padded_free_at, memory.padded_free_at
        used_a, used_b, left_a, left_b, sizes_a, sizes_b = map(scalar_view, self._rows)
        rows, latest, touched = self._rows, self._latest, self._cluster.touched
        seen, many = len(touched), 4 * FEW_NODES + self._cluster.size // 20

        def catch_up() -> None:
            nonlocal seen
            if len(touched) - seen > many:
                rows[:], seen = _figures(cpu, memory, slots), len(touched) - FEW_NODES
            while seen < len(touched):
                node = touched[seen]
                seen += 1
                a, b, size_a, size_b = free_a[node], free_b[node], sizes_a[node], sizes_b[node]
                used_a[node] = a = inf if free_slots[node] < 1 else size_a - a if a > 0 else size_a
                used_b[node] = b = size_b - b if b > 0 else size_b
                left_a[node] = c = 1.0 * padded_a[node]
                left_b[node] = d = 1.0 * padded_b[node]
                latest.append((node, a, b, size_a, size_b, c, d))
            if len(latest) > 8 * FEW_NODES:
                del latest[:-FEW_NODES]

        return catch_up

    def _demand(self, shape: Shape) -> _Demand | None:
        request, scoring = shape.request, self._scoring
        if scoring and tuple(scored_resources(scoring, request)) != _PLAIN.weights:
            return None
        others = []
        for name, amount in request.items():
            if amount and (resource := self._other(name)):
                others.append((resource, amount))
        cpu, memory = float(request.get(CPU, 0)), float(request.get(MEMORY, 0))
        step = cpu, memory, -float(shape.incoming[CPU]), -float(shape.incoming[MEMORY])
        return step, others, self._balance_weight * bool(cpu or memory)

    def totals(self, shape: Shape) -> Totals | None:
        if (demand := self._demand(shape)) is None:
            return None
        (cpu, memory, step_a, step_b), others, balance_weight = demand
        fit_weight, latest, catch_up = self._fit_weight, self._latest, self._catch_up
        step = np.array(demand[0])[:, None]
        # Most pods ask for one more resource at most, and a loop over it would be felt.
        (free, wanted), *more = [(own.free_at, n) for own, n in others] or [(self._slots, 1)]
        weights = None if fit_weight == balance_weight == 1 else (fit_weight, balance_weight)

        def few(count: int, totals: Any) -> None:
            catch_up()
            for node, used_a, used_b, size_a, size_b, left_a, left_b in latest[-count:]:
                if (
                    free[node] < wanted
                    or (full_a := (used_a + cpu) / size_a) > 1.0
                    or (full_b := (used_b + memory) / size_b) > 1.0
                    or (more and _lacks_any(more, node))
                ):
                    totals[node] = -1
                    continue
                a, b = least_allocated_one(left_a + step_a, size_a, left_b + step_b, size_b)
                balance = balance_of_two_one(full_a, full_b)
                totals[node] = fit_weight * ((a + b) >> 1) + balance_weight * balance

        def many(nodes: Index) -> Column:
            catch_up()
            rows = self._rows if type(nodes) is slice else self._rows.take(nodes, 1)
            lacking = []
            for resource, amount in others:
                lacking.append(resource.free[nodes] < amount)
            return _totals(rows, step, lacking, weights)

        return Totals(few, many)

    def together(self, most: int) -> Together:
        steps, balances = np.zeros((4, 1, most)), np.zeros(most, dtype=np.int64)
        asked: dict[Resource, Ints] = {}
        count, is_plain = 0, self._fit_weight == 1

        def add(shape: Shape) -> None:
            nonlocal count, is_plain
            demand = self._demand(shape)
            assert demand
            steps[:, 0, count], others, balances[count] = demand
            for resource, amount in others:
                if resource not in asked:
                    asked[resource] = np.full(most, _NOTHING)
                asked[resource][count] = amount
            count, is_plain = count + 1, is_plain and demand[2] == 1

        def many(nodes: Ints) -> Column:
            self._catch_up()
            lacking = [own.free[nodes][:, None] < n[:count] for own, n in asked.items()]
            weights = None if is_plain else (self._fit_weight, balances[:count])
            rows = self._rows.take(nodes, 1)[..., None]
            return _totals(rows, steps[..., :count], lacking, weights)

        return Together(add, many)


def _lacks_any(wanted: list[tuple[Any, int]], node: int) -> bool:
    for free, amount in wanted:  # noqa: SIM110 (a generator would triple the cost)
        if free[node] < amount:
            return True
    return False


def _figures(cpu: Resource, memory: Resource, slots: Resource) -> Floats:
    sizes = np.maximum([cpu.allocatable, memory.allocatable], 1).astype(np.float64)
    used = np.minimum(sizes - [cpu.free, memory.free], sizes)
    used[0, slots.free < 1] = inf
    return np.vstack([used, cpu.padded_free, memory.padded_free, sizes])


def _other_resource(cluster: Cluster, arguments: FitArguments, name: str) -> Resource | None:
    """One that must fit, and is not among the six figures."""
    return None if name in (CPU, MEMORY) or arguments.ignores(name) else cluster.resource(name)


def _totals(
    rows: Floats, step: Floats, lacking: list[Bools], weights: tuple[int, Any] | None
) -> Column:
    after = rows[:4] + step
    full, sizes = after[:2], rows[4:]
    full /= sizes
    full_a, full_b = full[0], full[1]
    misfits = np.maximum(full_a, full_b) > _ONE
    for short in lacking:
        misfits |= short
    each = least_allocated(after[2:], sizes)
    least: Column = each[0]
    least += each[1]
    least *= _HALF
    np.floor(least, least)
    balance = balance_of_two(full_a, full_b)
    if weights:  # where a node has no slot left, the balance is infinite
        least, balance = weights[0] * least, weights[1] * np.maximum(balance, 0)
    least += balance
    np.putmask(least, misfits, _NO)
    return least
