"""Sharing a cluster among Q queues or jobs. Amounts are floats, as the schedulers have them."""

import numpy as np
from numpy.typing import ArrayLike

from toolkit.kernels.arrays import Floats

CRUMB = 0.1  # less counts as nothing


def dominant_share(holds: ArrayLike, whole: ArrayLike) -> Floats:
    """(Q,): the largest part of any resource that each holds. `holds` is (Q, R).

    Of 9 CPUs and 18 GB, three tasks of <1, 4> and two of <3, 1> have equal shares:

    >>> dominant_share([[3, 12], [6, 2]], [9, 18]).round(2)
    array([0.67, 0.67])
    """
    parts = np.divide(holds, np.maximum(whole, CRUMB)) * np.greater_equal(whole, CRUMB)
    shares: Floats = parts.max(axis=-1, initial=0)
    return shares


def dominant_share_one(holds: dict[str, int], whole: dict[str, float]) -> float:
    """Its scalar twin, by the resources' names."""
    return max([n / whole[r] for r, n in holds.items() if whole.get(r, 0) >= CRUMB], default=0.0)


def share_by_weight(
    total: ArrayLike,
    weight: ArrayLike,
    ask: ArrayLike,
    ceiling: ArrayLike = np.inf,
    guarantee: ArrayLike = 0,
    decisive: ArrayLike = True,
) -> Floats:
    """(Q, R): what each queue deserves under Volcano's `proportion`. `ask` is (Q, R).

    What is left goes round by weight, until every queue has what it asks or the `decisive`
    resources are used up. The first queue here wants little, so the others divide the rest:

    >>> share_by_weight([12], [2, 1, 1], [[2], [12], [12]])
    array([[2.],
           [5.],
           [5.]])
    """
    left, weights = np.array(total, dtype=np.float64), np.asarray(weight, dtype=np.float64)
    most, deserved = np.minimum(ceiling, ask), np.zeros(np.shape(ask))
    hungry = np.ones(len(weights), dtype=np.bool_)
    while weight_sum := weights[hungry].sum():
        offered = deserved + left * (weights / weight_sum)[:, None]
        after = np.where(
            hungry[:, None], np.maximum(np.minimum(offered, most), guarantee), deserved
        )
        hungry &= ~np.less(ask, after + CRUMB).all(axis=1) & (after != deserved).any(axis=1)
        before, left = left, np.maximum(left - (after - deserved).sum(axis=0), 0)
        deserved = after
        if (left == before).all() or not ((left >= CRUMB) & decisive).any():
            break
    return deserved
