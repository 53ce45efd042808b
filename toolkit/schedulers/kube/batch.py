"""Neighbours in the queue that failed together, and so travel together.

Under the plain order, entries of one priority that fail one after another stay in that order
and share every timer. One entry can then stand for them all, and a backlog of thousands is
retried in a few steps, with the very stamps that one by one would give.
"""

from collections.abc import Callable
from itertools import filterfalse, pairwise
from typing import Any

from toolkit.cluster.pods import Entry, PodState
from toolkit.framework.needs import Need

MAX_BATCH = 512  # bounds the cost of cutting one


class Batch(Entry):
    """Member i has the stamp `stamp + i`. The members' own fields are stale until cut out."""

    __slots__ = ("kinds", "members", "needs")

    def __init__(self, like: Entry, members: list[Entry], needs: list[Any] | None = None) -> None:
        self.priority, self.stamp, self.need = like.priority, like.stamp, like.need
        self.place = self.heap_item = None
        _copy_timers(like, self)
        self.members = members
        self.needs: list[Need] = needs or [member.need for member in members]
        self.kinds = set(self.needs)

    @property
    def pods(self) -> list[PodState]:
        return [pod for member in self.members for pod in member.pods]

    def absorb(self, other: Entry) -> None:
        self.version = min(self.version, other.version)
        if type(other) is Batch:
            self.members += other.members
            self.needs += other.needs
            self.kinds |= other.kinds
        elif other.need is not None:
            self.members.append(other)
            self.needs.append(other.need)
            self.kinds.add(other.need)

    def first_hopeful(self, lacks: Callable[[Need], bool]) -> int | None:
        """The position of the first member that may fit."""
        hopeful = list(filterfalse(lacks, self.kinds))
        return min(map(self.needs.index, hopeful)) if hopeful else None

    def part(self, start: int, stop: int) -> Entry | None:
        """Some neighbouring members, as an entry that is in no place yet."""
        members = self.members[start:stop]
        if not members:
            return None
        if len(members) == 1:
            _copy_timers(self, part := members[0])
        else:
            part = Batch(self, members, self.needs[start:stop])
        part.stamp, part.place = self.stamp + start, None
        return part


class Batches:
    """Those of one queue. Where each entry stands is left to the queue."""

    def __init__(self) -> None:
        self._batches: dict[Entry, Batch] = {}

    def merge(self, last: Entry, entry: Entry) -> Batch:
        batch = last if type(last) is Batch else Batch(last, [last])
        batch.absorb(entry)
        self._batches.pop(entry, None)
        self._batches[batch] = batch
        return batch

    def cut(self, batch: Batch, *cuts: int) -> list[Entry]:
        """Its members up to each of the `cuts` and after the last, where there are any."""
        del self._batches[batch]
        spans = pairwise((0, *cuts, len(batch.members)))
        parts = [part for span in spans if (part := batch.part(*span))]
        self._batches.update({part: part for part in parts if type(part) is Batch})
        return parts

    def find(self, member: Entry) -> Batch:
        return next(batch for batch in self._batches.values() if member in batch.members)


def can_join(last: Entry, entry: Entry) -> bool:
    """Whether two that were parked one after the other can travel as one."""
    size = len(last.members) if type(last) is Batch else 1
    return (
        last.stamp + size == entry.stamp
        and last.parked_at == entry.parked_at
        and last.ready_at == entry.ready_at
        and last.priority == entry.priority
        and last.cures == entry.cures
        and size + (len(entry.members) if type(entry) is Batch else 1) <= MAX_BATCH
        and not (last.need is None or entry.need is None)
    )


def _copy_timers(source: Entry, target: Entry) -> None:
    target.failures, target.version = source.failures, source.version
    target.ready_at, target.parked_at = source.ready_at, source.parked_at
    target.tried_at, target.cures = source.tried_at, source.cures
