"""A pause of the garbage collector, for work that allocates much and frees little."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

MANY_OBJECTS = 100_000


@contextmanager
def collector_paused(*, lasting: bool = False) -> Iterator[None]:
    """Its passes over a growing heap would take as long as the work itself.

    `lasting` says that what is made meanwhile has no cycles to collect, and is meant to stay.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            if lasting and gc.get_count()[0] > MANY_OBJECTS and not gc.get_freeze_count():
                gc.freeze()  # there and back moves them to the oldest generation, unscanned
                gc.unfreeze()
            gc.enable()
