"""A scheduler's state between two instants, in terms that let it be known when it comes again."""

from collections.abc import Hashable
from itertools import count
from typing import NamedTuple


class Sketch:
    """Each part of the scheduler adds all that can bear on its later attempts."""

    def __init__(self, now: int, position: int) -> None:
        self.now, self.position = now, position  # the latter in the log
        self.facts: list[Hashable] = []  # these must come again as they are
        self.stamps: list[int] = []  # these only in the same order
        self.counts: dict[Hashable, int] = {}  # these only rise, and their values decide nothing

    def time_left(self, until: int) -> int:
        return until - self.now if until > self.now else 0

    def likeness(self, first_fresh: int) -> Hashable:
        """Stamps before `first_fresh` may meet others that are not here, so they are kept."""
        fresh = sorted({stamp for stamp in self.stamps if stamp >= first_fresh})
        ranks = dict(zip(fresh, count(first_fresh)))
        return tuple(self.facts), tuple(map(ranks.get, self.stamps, self.stamps))


class Leap(NamedTuple):
    """What happened between two like sketches happens so many `times` more."""

    first: Sketch
    last: Sketch
    times: int = 1

    @property
    def duration(self) -> int:
        return self.times * (self.last.now - self.first.now)

    def gain(self, counted: Hashable) -> int:
        return self.times * (self.last.counts[counted] - self.first.counts[counted])
