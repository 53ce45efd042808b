"""The textbook schedulers over whole gangs, written as a user would write them."""

from toolkit.kernels.arrays import Column
from toolkit.schedulers.custom.instant import Instant
from toolkit.schedulers.ordering import QueueTable


def shortest_first(queue: QueueTable) -> tuple[Column, ...]:
    return queue.duration, queue.created


def strictly_in_order(instant: Instant) -> None:
    for job in instant.jobs:
        if not instant.start(job):
            return


def easy_backfilling(instant: Instant) -> None:
    """In order; and behind a job that must wait, whatever is not expected to delay it."""
    for job in instant.jobs:
        if not instant.start(job):
            instant.reserve(job)
            break
    for job in instant.hopefuls:
        instant.start(job)
