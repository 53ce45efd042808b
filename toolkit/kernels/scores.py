"""kube-scheduler's scores from 0 to 100, in its own integer and float arithmetic.

A product with 100 must fit int64, so a capacity stays below 81 PiB.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import floor, sqrt
from typing import Any, TypeVar

import numpy as np

from toolkit.kernels.arrays import Bools, Column, Floats, Ints

EXACT_IN_FLOATS = 2.0**46  # below this capacity, float64 gives the same scores, and sooner

_ZERO, _TWO, _FIFTY, _HUNDRED = map(np.array, (0.0, 2.0, 50.0, 100.0))  # faster than numbers
Amounts = TypeVar("Amounts", Ints, Floats)


def least_allocated(free: Amounts, capacity: Amounts) -> Amounts:
    """The percentage of a positive `capacity` that stays `free` with the pod in, rounded down.

    >>> least_allocated(np.array([3000, -500]), np.array([8000, 8000]))
    array([37,  0])
    """
    scores: Any
    if type(free) is np.ndarray and free.dtype == np.float64 and free.ndim:
        scores = np.maximum(free, _ZERO)
        scores *= _HUNDRED
        scores = scores / capacity
        np.floor(scores, scores)
    else:
        scores = np.maximum(free, 0) * 100 // capacity
    return scores  # type: ignore[no-any-return]


def least_allocated_one(
    free_a: float, all_a: float, free_b: float, all_b: float
) -> tuple[int, int]:
    """Its scalar twin, for one node's two resources."""
    if all_a + all_b >= EXACT_IN_FLOATS:
        a, b = least_allocated(np.array([free_a, free_b]), np.maximum([all_a, all_b], 1)).tolist()
        return int(a), int(b)
    return (
        floor(free_a * 100.0 / all_a) if free_a > 0.0 else 0,
        floor(free_b * 100.0 / all_b) if free_b > 0.0 else 0,
    )


def most_allocated(free: Ints, capacity: Ints) -> Ints:
    """The percentage of a positive `capacity` that is taken with the pod in, rounded down.

    >>> most_allocated(np.array([3000, -500]), np.array([8000, 8000]))
    array([ 62, 100])
    """
    return (capacity - np.maximum(free, 0)) * 100 // capacity


def shape_table(points: Sequence[tuple[int, int]]) -> Ints:
    """The score for each utilisation from 0 to 100, on a line through (utilisation, 0 to 10)."""
    table = np.full(101, 10 * points[-1][1], dtype=np.int64)
    table[: points[0][0]] = 10 * points[0][1]
    for (x0, y0), (x1, y1) in pairwise(points):
        rise = 10 * (y1 - y0) * np.arange(x1 - x0, dtype=np.int64)
        table[x0:x1] = 10 * y0 + np.sign(rise) * (abs(rise) // (x1 - x0))  # Go truncates
    return table


def weighted_mean(scores: Sequence[Ints], weights: Sequence[Ints | int]) -> Ints:
    """The mean of R scores, rounded down. Where all weights are 0, it is 0."""
    terms = [m if type(w) is int and w == 1 else m * w for m, w in zip(scores, weights)]
    weight = sum(weights)
    return sum(terms[1:], terms[0]) // (weight + (weight == 0))


def rounded_mean(scores: Sequence[Ints], weights: Sequence[Ints | int]) -> Ints:
    """The mean of the scores above 0, with a half rounded up."""
    counted = [weight * (score > 0) for score, weight in zip(scores, weights)]
    total = np.sum([score * weight for score, weight in zip(scores, counted)], axis=0)
    weight = np.maximum(np.sum(counted, axis=0), 1)
    mean: Ints = (2 * total + weight) // (2 * weight)
    return mean


def balanced_allocation(
    fractions: Sequence[Floats] | Floats, present: Sequence[Bools] | None = None
) -> Ints:
    """100 where R resources are equally full, and less the further their `fractions` spread.

    `present` says which nodes have each resource; by default all do.

    >>> cpu, memory = np.array([0.5, 1.0]), np.array([0.5, 0.25])
    >>> balanced_allocation([cpu, memory])
    array([100,  62])
    """
    if present is None and len(fractions) == 2:
        return balance_of_two(fractions[0], fractions[1]).astype(np.int64)
    parts = np.asarray(fractions)
    has = np.ones(parts.shape, dtype=np.bool_) if present is None else np.asarray(present)
    count = np.maximum(has.sum(axis=0), 1)
    mean = sum(parts * has) / count  # Python's sum adds in order, as Go does
    deviation = np.sqrt(sum((parts - mean) * (parts - mean) * has) / count)
    half_gap = (np.where(has, parts, 0).max(axis=0) - np.where(has, parts, 1).min(axis=0)) / 2
    scores: Ints = ((1 - np.where(count == 2, half_gap, deviation)) * 100).astype(np.int64)
    return scores


def balance_of_two(first: Floats, second: Floats) -> Floats:
    """`balanced_allocation` of two resources that every node has, as whole floats.

    >>> balance_of_two(np.array([0.5, 1.0]), np.array([0.5, 0.25]))
    array([100.,  62.])
    """
    scores: Floats = np.asarray(first - second)
    np.subtract(_TWO, np.abs(scores, scores), scores)
    scores *= _FIFTY  # halving is exact, so it may come last
    return np.floor(scores, scores)


def balance_of_two_one(first: float, second: float) -> int:
    """Its scalar twin."""
    return floor((2.0 - (first - second if first > second else second - first)) * 50.0)


def balanced_allocation_one(fractions: list[float]) -> int:
    """The scalar twin for three resources or more."""
    mean = sum(fractions) / len(fractions)
    return int((1 - sqrt(sum([(f - mean) * (f - mean) for f in fractions]) / len(fractions))) * 100)


def packing_score(
    used: Sequence[Column], sizes: Sequence[Column], weights: Sequence[int]
) -> Floats:
    """Volcano's: the weighted mean of how full R resources are, and 0 where one is overfull."""
    parts = (
        amount * float(w) / np.maximum(size, 1) for amount, size, w in zip(used, sizes, weights)
    )
    return np.where(np.less_equal(used, sizes).all(axis=0), sum(parts) / sum(weights), 0.0)


def share_of_best(raw: Ints) -> Ints:
    """Each raw score as a percentage of the highest, or 0 if none is positive."""
    return raw * 100 // max(int(raw.max()), 1)
