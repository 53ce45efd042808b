"""The allocation score that several plugins share: a weighted mean of how full resources are."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from toolkit.kernels import scores
from toolkit.kernels.arrays import Ints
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
    mark = scores.least_allocated if scoring.strategy == "LeastAllocated" else scores.most_allocated
    mean = scores.rounded_mean if shaped else scores.weighted_mean

    def score(parts: Sequence[Part]) -> Ints:
        marks: list[Ints] = []
        weights: list[Ints | int] = []
        for weight, free, capacity, everywhere in parts:
            marks.append(mark(free, capacity if everywhere else np.maximum(capacity, 1)))
            weights.append(weight if everywhere else weight * (capacity > 0))
        return mean(
            marks if table is None else [table.take(m, mode="clip") for m in marks], weights
        )

    return score
