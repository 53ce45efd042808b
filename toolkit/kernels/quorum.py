"""When has a gang gathered enough pods to start?"""

from enum import IntEnum
from typing import Any, TypeVar

from toolkit.kernels.arrays import Ints

Counts = TypeVar("Counts", int, Ints)


class Match(IntEnum):
    """Which pods count towards `minMember`: Koordinator's match policies.

    >>> Match.ONCE_SATISFIED, Match.WAITING_AND_RUNNING, Match.ONLY_WAITING
    (<Match.ONCE_SATISFIED: 0>, <Match.WAITING_AND_RUNNING: 1>, <Match.ONLY_WAITING: 2>)
    """

    ONCE_SATISFIED = 0
    WAITING_AND_RUNNING = 1
    ONLY_WAITING = 2


_ONCE, _BOTH = int(Match.ONCE_SATISFIED), int(Match.WAITING_AND_RUNNING)


def quorum_shortfall(
    min_member: Counts, waiting: Counts, running: Counts, *, match: Any, satisfied: Any = False
) -> Counts:
    """How many more pods each of G gangs must place before it may start. 0 is quorum.

    `waiting` pods hold a node. A gang is `satisfied` once any of its pods has run. Every
    argument is a (G,) array or a single value.

    Three gangs of 4 have each lost a member, and a replacement holds a node:

    >>> import numpy as np
    >>> match = np.array([Match.ONCE_SATISFIED, Match.WAITING_AND_RUNNING, Match.ONLY_WAITING])
    >>> quorum_shortfall(4, 1, 3, match=match, satisfied=True)
    array([0, 0, 3])
    """
    missing = min_member - waiting - running * (match == _BOTH)
    exempt = satisfied * (match == _ONCE)
    shortfall: Counts = missing * (missing > 0) * (1 - exempt)
    return shortfall
