"""Who goes first? Sort keys for P queued pods: most significant first, and the lowest wins.

A *stamp* is a reading of one counter that only rises, so a smaller stamp is earlier.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from toolkit.kernels.arrays import Column, Ints


def queue_order(keys: Sequence[ArrayLike]) -> Ints:
    """The positions of the pods in the order in which they are taken. Equals keep their order.

    >>> priority, stamp = np.array([0, 9, 0]), np.array([2, 3, 1])
    >>> queue_order([-priority, stamp])
    array([1, 2, 0])
    """
    return np.lexsort([np.asarray(key) for key in reversed(keys)]).astype(np.int64)


def legacy_keys(
    *,
    priority: ArrayLike,
    sub_priority: ArrayLike,
    group_waits: ArrayLike,
    group: ArrayLike,
    stamp: ArrayLike,
) -> tuple[Column, ...]:
    """Koordinator's order before its pull request 1996: groups that hold a node, then by stamp.

    While nothing is held, the pods of gangs a and b stay interleaved:

    >>> keys = legacy_keys(
    ...     priority=[0] * 4, sub_priority=[0] * 4, group_waits=[False] * 4,
    ...     group=["a", "b", "a", "b"], stamp=[1, 2, 3, 4],
    ... )
    >>> queue_order(keys)
    array([0, 1, 2, 3])
    """
    waits = np.asarray(group_waits, dtype=np.bool_)
    holder = np.where(waits, group, "")
    return np.negative(priority), np.negative(sub_priority), ~waits, holder, np.asarray(stamp)


def fair_keys(
    *,
    priority: ArrayLike,
    sub_priority: ArrayLike,
    mark: ArrayLike,
    short: ArrayLike,
    gang: ArrayLike,
    cycle: ArrayLike,
    stamp: ArrayLike,
) -> tuple[Column, ...]:
    """The order of pull request 1996: a gang that has failed retries whole, and in its turn.

    A pod's `mark` is its gang's turn as of the pod's last attempt, or -1 before the first.
    `short` says that its gang lacks quorum. The same four pods, after both gangs have failed:

    >>> keys = fair_keys(
    ...     priority=[0] * 4, sub_priority=[0] * 4, mark=[5, 6, 5, 6], short=[True] * 4,
    ...     gang=["a", "b", "a", "b"], cycle=[1] * 4, stamp=[7, 8, 9, 10],
    ... )
    >>> queue_order(keys)
    array([0, 2, 1, 3])
    """
    turn = np.where(np.less(mark, 0), stamp, mark)
    ties = np.logical_not(short), np.asarray(gang), np.asarray(cycle), np.asarray(stamp)
    return np.negative(priority), np.negative(sub_priority), turn, *ties
