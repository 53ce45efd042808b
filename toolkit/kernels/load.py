"""Koordinator's load-aware scheduling, on what N nodes really use. Loads include the new pod."""

import numpy as np
from numpy.typing import ArrayLike

from toolkit.kernels.arrays import Bools, Ints


def over_threshold(load: ArrayLike, size: ArrayLike, threshold: ArrayLike) -> Bools:
    """Whether each load, rounded to a whole percent of its node, is above the threshold. 0 is off.

    >>> over_threshold([654, 655], 1000, 65)
    array([False,  True])
    """
    percent = np.floor(np.divide(load, np.maximum(size, 1)) * 100 + 0.5)
    over: Bools = (percent > threshold) & np.greater(threshold, 0) & np.greater(size, 0)
    return over


def load_score(load: Ints, size: Ints, weights: ArrayLike) -> Ints:
    """(N,): the weighted percentage that stays unused. `load` and `size` are (R, N).

    >>> load_score(np.array([[6100], [18]]), np.array([[16_000], [64]]), [1, 1])
    array([66])
    """
    marks = np.maximum(size - load, 0) * 100 // np.maximum(size, 1)
    points: Ints = np.dot(weights, marks) // max(np.sum(weights), 1)
    return points
