"""The allocation score that several plugins share: a weighted mean of how full resources are."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from toolkit.cluster.ledgers import Resource
from toolkit.kernels import scores
from toolkit.kernels.arrays import Ints
from toolkit.kernels.scores import least_allocated_one
from toolkit.model.nodes import Amounts
from toolkit.model.settings import Scoring
from toolkit.model.units import CPU, MEMORY, STORAGE

# For one resource: its weight, what is free with the pod in, its capacity, and whether every
# capacity is above 0.
Part = tuple[int, Ints, Ints, bool]


def counts_in_score(resource: str, request: Amounts) -> bool:
    return resource in (CPU, MEMORY, STORAGE) or request.get(resource, 0) > 0


def scored_resources(scoring: Scoring, request: Amounts) -> list[tuple[str, int]]:
    return [(name, weight) for name, weight in scoring.weights if counts_in_score(name, request)]


@cache
def allocation_score(scoring: Scoring) -> Callable[[Sequence[Part]], Ints]:
    """A resource that a node lacks drops out there, with its weight."""
    shaped = scoring.strategy == "RequestedToCapacityRatio"
    table = scores.shape_table(scoring.shape) if shaped else None
    least = scoring.strategy == "LeastAllocated"
    kernel = scores.least_allocated if least else scores.most_allocated
    mean = scores.rounded_mean if shaped else scores.weighted_mean

    def score(parts: Sequence[Part]) -> Ints:
        points: list[Ints] = []
        weights: list[Ints | int] = []
        for weight, free, capacity, everywhere in parts:
            points.append(kernel(free, capacity if everywhere else np.maximum(capacity, 1)))
            weights.append(weight if everywhere else weight * (capacity > 0))
        return mean(
            points if table is None else [table.take(m, mode="clip") for m in points], weights
        )

    return score


Side = tuple[int, Any, int, Resource]  # weight, what is free by node, the pod's amount, resource


def least_allocated_twin(first: Side, second: Side) -> Callable[[int], int]:
    """The score over two resources, for one node."""
    weight_a, free_a, amount_a, resource_a = first
    weight_b, free_b, amount_b, resource_b = second
    size_a, size_b = resource_a.allocatable_at, resource_b.allocatable_at
    weight = weight_a + weight_b

    def one(node: int) -> Any:
        left_a, left_b = free_a[node] - amount_a, free_b[node] - amount_b
        a, b = least_allocated_one(left_a, size_a[node], left_b, size_b[node])
        total = a * weight_a + b * weight_b
        if a and b:
            return total // weight
        present = weight_a * (size_a[node] > 0) + weight_b * (size_b[node] > 0)
        return total // present if present else 0

    return one
