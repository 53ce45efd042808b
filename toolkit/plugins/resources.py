"""NodeResourcesFit: is there room, and how much would be left?"""

from collections.abc import Callable
from typing import Any

import numpy as np

from toolkit.engine.cluster import Index, Resource
from toolkit.engine.seams import Check, Filter, Plugin, Score
from toolkit.engine.state import PodState
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Shape
from toolkit.model.units import PODS
from toolkit.plugins.marks import allocation_score, scored_resources

TOO_MANY_PODS = "Too many pods"


class NodeResourcesFit(Plugin):
    name = "NodeResourcesFit"

    def check(self, pod: PodState) -> Check:
        return Check([self._filter(pod.shape)], self._score(pod.shape))

    def is_ignored(self, name: str) -> bool:
        settings = self.cluster.settings
        group, slash, _ = name.partition("/")
        listed = name in settings.ignored_resources or group in settings.ignored_resource_groups
        return listed and bool(slash) and not group.endswith("kubernetes.io")

    def _filter(self, shape: Shape) -> Filter:
        settings = self.cluster.settings
        wanted = {name: amount for name, amount in shape.request.items() if amount}
        if settings.ignored_resources or settings.ignored_resource_groups:
            wanted = {name: amount for name, amount in wanted.items() if not self.is_ignored(name)}
        wanted[PODS] = 1
        needs = [(self.cluster.resource(name), amount) for name, amount in wanted.items()]
        views = [(resource.free_at, amount) for resource, amount in needs]

        def passes(nodes: Index) -> Bools:
            fits = needs[0][0].free[nodes] >= needs[0][1]
            for resource, amount in needs[1:]:
                fits &= resource.free[nodes] >= amount
            return fits

        def one(node: int) -> bool:
            for free, amount in views:  # noqa: SIM110 (a generator would triple the cost)
                if free[node] < amount:
                    return False
            return True

        def reasons(nodes: Ints) -> dict[str, Bools]:
            return {
                TOO_MANY_PODS if name == PODS else f"Insufficient {name}": r.free[nodes] < amount
                for name, (r, amount) in zip(wanted, needs)
            }

        def copies() -> Ints:
            most = needs[0][0].free // needs[0][1]
            for resource, amount in needs[1:]:
                most = np.minimum(most, resource.free // amount)
            return np.maximum(most, 0)

        return Filter(passes, reasons, one, copies)

    def _score(self, shape: Shape) -> Score:
        scoring = self.cluster.settings.fit_scoring
        score = allocation_score(scoring)
        parts = []
        for name, weight in scored_resources(scoring, shape.request):
            resource, padded = self.cluster.resource(name), name in shape.incoming
            amount = shape.incoming[name] if padded else shape.request.get(name, 0)
            parts.append(
                (weight, resource.padded_free if padded else resource.free, amount, resource)
            )
        if not parts:
            return Score(0)

        def marks(nodes: Index) -> Ints:
            return score(
                [
                    (w, free[nodes] - n, r.allocatable[nodes], r.everywhere)
                    for w, free, n, r in parts
                ]
            )

        plain = scoring.strategy == "LeastAllocated" and len(parts) == 2
        sides = [(weight, free.data, amount, resource) for weight, free, amount, resource in parts]
        return Score(marks, least_allocated_twin(*sides) if plain else None)


Side = tuple[int, Any, int, Resource]  # weight, what is free by node, the pod's amount, resource


def least_allocated_twin(first: Side, second: Side) -> Callable[[int], int]:
    """The score over two resources, for one node."""
    (weight_a, free_a, amount_a, resource_a), (weight_b, free_b, amount_b, resource_b) = (
        first,
        second,
    )
    size_a, size_b = resource_a.allocatable_at, resource_b.allocatable_at
    weight = weight_a + weight_b

    def one(node: int) -> Any:
        left_a, left_b = free_a[node] - amount_a, free_b[node] - amount_b
        a = left_a * 100 // size_a[node] * weight_a if left_a > 0 else 0
        b = left_b * 100 // size_b[node] * weight_b if left_b > 0 else 0
        if a and b:
            return (a + b) // weight
        present = weight_a * (size_a[node] > 0) + weight_b * (size_b[node] > 0)
        return (a + b) // present if present else 0

    return one
