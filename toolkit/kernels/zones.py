"""NUMA zones, for all nodes and masks at once.

A *mask* is a set of zones. Its *value* is the sum of 2**zone.
"""

from functools import cache
from itertools import combinations

import numpy as np

from toolkit.kernels.arrays import Bools, Ints


@cache
def zone_masks(zones: int, size: int) -> Ints:
    """The M masks of `size` out of `zones` zones, as (M, size) zone ids in Koordinator's order.

    >>> zone_masks(3, 2)
    array([[0, 1],
           [0, 2],
           [1, 2]])
    """
    masks = np.array(list(combinations(range(zones), size)), dtype=np.int64).reshape(-1, size)
    masks.flags.writeable = False
    return masks


def mask_values(masks: Ints) -> Ints:
    """The (M,) values of (M, size) masks."""
    values: Ints = (1 << masks).sum(axis=1)
    return values


def visit_order(free: Ints, size: int) -> Ints:
    """(N, size): the positions of a mask's zones, in the order in which a split visits them.

    Koordinator means "least free first", but its insertion sort compares the zones whose *ids*
    are the positions. So the order depends on the node and the mask's size, not on the mask.
    """
    place = np.zeros((len(free), size), dtype=np.int64)
    drops = np.zeros(len(free), dtype=np.int64)
    for position in range(1, size):
        drops = (drops + 1) * (free[:, position] < free[:, position - 1])
        place[:, position] = position - drops
        place[:, :position] += place[:, :position] >= place[:, position, None]
    return place.argsort(axis=1)


def split_over_zones(
    request: int,
    free: Ints,
    masks: Ints,
    *,
    unit: Ints | int = 1,
    group: Ints | int = 1,
) -> tuple[Ints, Bools]:
    """Spread `request` over each of M masks on each of N nodes, as evenly as `free` (N, Z) allows.

    A zone's share is a whole number of `group`s of `unit`s, each one value or (N,): a pinned pod
    has a unit of 1000, and a group of a core's threads if it needs whole cores. Returns what each
    zone of each mask gets, (N, M, size), and whether all of the request was placed, (N, M).

    >>> amounts, placed = split_over_zones(10_000, np.array([[8_000, 3_000]]), zone_masks(2, 2))
    >>> amounts[0, 0], placed[0, 0]
    (array([7000, 3000]), np.True_)
    """
    count, size = masks.shape
    unit, group = np.reshape(unit, (-1, 1)), np.reshape(group, (-1, 1))
    nodes = np.arange(len(free), dtype=np.int64)
    room = free[:, masks]
    amounts = np.zeros_like(room)
    left = np.full((len(free), count), request, dtype=np.int64)
    for visited, position in enumerate(visit_order(free, size).T):
        share = -(-left // unit) // group // (size - visited) * group * unit
        given = np.minimum(share, room[nodes, :, position])
        amounts[nodes, :, position] = given
        left -= given
    return amounts, left == 0


def choose_mask(candidates: Bools, merit: Ints, values: Ints) -> Ints:
    """(N,): which of M masks of one size each node takes, or -1 where none is a candidate.

    A later candidate takes over if its value is smaller or its merit is higher. That is not an
    order, so the masks are visited one by one.
    """
    holder = np.full(len(candidates), -1, dtype=np.int64)
    held_merit = holder.copy()
    for mask, value in enumerate(values):
        wins = candidates[:, mask] & ((merit[:, mask] > held_merit) | (value < values[holder]))
        holder[wins] = mask
        held_merit[wins] = merit[wins, mask]
    return holder


def fallback_mask(hints: list[list[int]], merit: dict[int, int], everything: int) -> int:
    """The value of the mask that `BestEffort` settles for when no mask suits every resource.

    Koordinator goes through every tuple of one hint for each resource, each proposing the
    intersection of its masks. Prefixes that look alike end alike, so they are followed once.
    """
    Holder = tuple[int, int, bool]  # mask, merit, and whether its tuple was one mask repeated

    @cache
    def visit(depth: int, common: int, equals: int, holder: Holder) -> Holder:
        if depth == len(hints):
            worth = equals * merit.get(common, 0)
            gap = common.bit_count() - holder[0].bit_count()
            takes_over = gap < 0 or (gap == 0 and (common < holder[0] or worth > holder[1]))
            return (common, worth, equals == depth) if takes_over else holder
        for hint in hints[depth]:
            if shared := common & hint:
                count = (equals if shared == common else 0) + (hint == shared)
                holder = visit(depth + 1, shared, count, holder)
        return holder

    mask, _, agreed = visit(0, everything, 0, (everything, 0, True))
    return mask if agreed else everything
