"""Preemption on all N nodes at once. Each has K places for its pods, the most important first."""

import numpy as np

from toolkit.kernels.arrays import Bools, Ints

_OFFSET = 2**31  # makes every priority count as a cost
_LATEST = np.iinfo(np.int64).max


def protected_by_budgets(budgets: Ints, allowed: Ints, suspects: Bools) -> Bools:
    """(K, N): the suspects whose removal would overdraw a disruption budget.

    `budgets` is (C, K, N): the numbers of the budgets that cover each pod, filled up with -1.
    Each node has a budget's whole allowance, and its most important pods use that up.

    >>> budgets, suspects = np.array([[[0], [0], [-1]]]), np.ones((3, 1), dtype=bool)
    >>> protected_by_budgets(budgets, np.array([1]), suspects)[:, 0]
    array([False,  True, False])
    """
    layer, place, node = np.nonzero((budgets >= 0) & suspects)
    budget = budgets[layer, place, node]
    account = node * len(allowed) + budget
    order = np.lexsort((place, account))
    earlier = np.arange(len(order)) - account[order].searchsorted(account[order])
    over = order[earlier >= allowed[budget[order]]]
    protected = np.zeros_like(suspects)
    protected[place[over], node[over]] = True
    return protected


def choose_victims(
    spare: Ints, requests: Ints, suspects: Bools, protected: Bools | None = None
) -> Bools:
    """(K, N): the pods that must go, so that a preemptor fits on each node.

    `spare` is (R, N): what is left with the preemptor there and all suspects gone. `requests` is
    (R, K, N). The suspects come back one by one while they fit, the protected ones first.

    On one node with 3 CPUs to spare, two small pods go so that a more important one can stay:

    >>> requests, suspects = np.array([[[3], [1], [1]]]), np.ones((3, 1), dtype=bool)
    >>> choose_victims(np.array([[3]]), requests, suspects)[:, 0]
    array([False,  True,  True])
    """
    left, victims = np.array(spare), suspects.copy()
    for group in (suspects,) if protected is None else (protected, suspects & ~protected):
        places = np.logical_or.reduce(group, 1).nonzero()[0]
        asked = (requests * group).swapaxes(0, 1)[places]
        fitted = np.empty(asked.shape, np.bool_)
        for own, fits in zip(asked, fitted):
            np.less_equal(own, left, fits)
            if len(left) > 1:
                fits[:] = np.logical_and.reduce(fits)
            np.putmask(left, fits, left - own)
        victims[places] &= ~(fitted[:, 0] & group[places])
    return victims


def preemption_keys(
    victims: Bools, priority: Ints, start: Ints, protected: Bools | None = None
) -> tuple[Ints, ...]:
    """kube-scheduler's sort keys for N nodes that have victims. All arguments are (K, N).

    They are the budgets broken, the highest priority lost, the sum of the priorities, the number
    of victims, and how long the most important victim has run. The lowest wins:

    >>> from toolkit.kernels import queue_order
    >>> victims, priority = np.array([[True, True], [False, True]]), np.array([[5, 4], [1, 4]])
    >>> queue_order(preemption_keys(victims, priority, np.zeros((2, 2), dtype=int)))
    array([1, 0])
    """
    size, cells = victims.shape[1], np.flatnonzero(victims)  # few pods are victims
    nodes, costs = cells % size, priority.take(cells) + _OFFSET
    highest, total, earliest = (
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.full(size, _LATEST),
    )
    np.maximum.at(highest, nodes, costs)
    np.add.at(total, nodes, costs)
    is_highest = costs == highest[nodes]
    np.minimum.at(earliest, nodes[is_highest], start.take(cells[is_highest]))
    guarded = nodes[:0] if protected is None else nodes[protected.take(cells)]
    broken, count = np.bincount(guarded, minlength=size), np.bincount(nodes, minlength=size)
    return broken, highest - _OFFSET, total, count, -earliest
