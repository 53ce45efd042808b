"""Koordinator's oversold CPU: a node is sold at a ratio, and a pinned CPU costs that ratio."""

import math

import numpy as np

from toolkit.kernels.arrays import Bools, Floats, Ints


def amplify(amount: Ints | int, ratio: Floats | float) -> Ints:
    """What `amount` costs at `ratio`: one float64 product, rounded up, as in the scheduler.

    A ratio of 1 or less changes nothing. The float product is part of the rule, so 3000 at 1.1
    is 3301:

    >>> amplify(np.array([4000, 3000]), np.array([1.5, 1.1]))
    array([6000, 3301])
    """
    scaled = np.ceil(np.multiply(amount, ratio)).astype(np.int64)
    return np.where(np.greater(ratio, 1), scaled, amount)


def amplify_one(amount: int, ratio: float) -> int:
    """`amplify` for a single amount, without the cost of a NumPy call."""
    return math.ceil(amount * ratio) if ratio > 1 else amount


def amplified_allocatable(raw: Ints | int, ratio: Floats | float) -> Ints:
    """What a node of `raw` millicores offers at `ratio`. The admission webhook rounds down.

    >>> amplified_allocatable(24_000, np.array([1.0, 1.15, 1.5]))
    array([24000, 27599, 36000])
    """
    return np.where(np.greater(ratio, 1), np.multiply(raw, ratio).astype(np.int64), raw)


def amplified_fit(
    request: int,
    allocatable: Ints,
    requested: Ints,
    pinned: Ints,
    ratio: Floats | float,
    *,
    pins: Bools | bool,
) -> Bools:
    """Which of N nodes have room for `request`, when a pinned CPU costs `ratio` shared ones.

    `allocatable` is amplified already, and `requested` includes `pinned`. `pins` says whether
    the new pod takes a cpuset. A node that has pinned more than its pods request is charged
    for the requests alone, as in Koordinator.

    Two nodes of 16 CPUs are sold as 32, with 20 requested on each. The second has pinned 8:

    >>> requested, pinned = np.array([20_000, 20_000]), np.array([0, 8_000])
    >>> amplified_fit(4_000, np.full(2, 32_000), requested, pinned, 2.0, pins=True)
    array([ True, False])

    Give the ratios a leading axis, and one call answers for all of them, a row each:

    >>> ratios = np.array([[1.0], [2.0], [4.0]])
    >>> allocatable = amplified_allocatable(16_000, ratios)
    >>> amplified_fit(4_000, allocatable, requested, pinned, ratios, pins=True)
    array([[False, False],
           [ True, False],
           [ True,  True]])
    """
    surplus = (amplify(pinned, ratio) - pinned) * (requested >= pinned)
    charge = np.where(pins, amplify(request, ratio), request)
    fits: Bools = charge <= allocatable - requested - surplus
    return fits
