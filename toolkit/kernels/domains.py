"""Racks and blocks: a tree of D domains, each given by its parent and its level."""

import numpy as np
from numpy.typing import ArrayLike

from toolkit.kernels.arrays import Ints


def pods_per_domain(own: ArrayLike, parent: Ints, level: Ints, multiple: ArrayLike = 1) -> Ints:
    """(D,): how many pods each domain can take: its `own`, and all that its children can.

    A parent has a higher `level` than its children, and -1 is no parent. Each domain's count is
    rounded down to its `multiple`. Two racks of two nodes, where racks take pods in pairs:

    >>> parent, level = np.array([4, 4, 5, 5, 6, 6, -1]), np.array([0, 0, 0, 0, 1, 1, 2])
    >>> pods_per_domain([2, 3, 1, 0, 0, 0, 0], parent, level, np.where(level == 1, 2, 1))
    array([2, 3, 1, 0, 4, 0, 4])
    """
    counts = np.append(np.asarray(own, dtype=np.int64), 0)  # the last place is that of no parent
    step = np.broadcast_to(multiple, len(parent))
    for height in np.unique(level):
        some = np.flatnonzero(level == height)
        counts[some] -= counts[some] % step[some]
        np.add.at(counts, parent[some], counts[some])
    return counts[:-1]
