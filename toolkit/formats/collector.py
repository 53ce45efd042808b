"""A pause of the garbage collector, for work that allocates much and frees little."""

import gc
import itertools
from collections.abc import Iterator
from contextlib import contextmanager

MANY_OBJECTS = 100_000
_is_time_to_collect = itertools.cycle([False] * 9 + [True])


@contextmanager
def collector_paused(*, lasting: bool = False) -> Iterator[None]:
    """Its passes over a growing heap would take as long as the work itself.

    `lasting` says that what is made meanwhile has few cycles to collect, and is meant to stay.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            if lasting and gc.get_count()[0] > MANY_OBJECTS and not gc.get_freeze_count():
                _make_old()
            gc.enable()


def _make_old() -> None:
    """Move the young objects to the oldest generation, mostly unscanned.

    That resets the collector's counts, so in a loop it would never look at the old ones by itself.
    """
    if next(_is_time_to_collect):
        gc.collect()
    else:
        gc.freeze()
        gc.unfreeze()
