"""kube-scheduler's queue: an entry is active, in backoff, or parked until something wakes it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from heapq import heapify, heappop, heappush
from typing import Any

from toolkit.cluster.changes import Change, Changes
from toolkit.cluster.pods import Entry, Gang
from toolkit.engine.actor import NEVER
from toolkit.kernels.order import queue_order
from toolkit.model.units import SECOND
from toolkit.schedulers.kube.batch import Batch, Batches, can_join
from toolkit.schedulers.kube.sketch import Sketch
from toolkit.schedulers.kube.timers import FLUSH_AFTER, FLUSH_EVERY, backoffs, flush_of
from toolkit.schedulers.moves import Moves

ACTIVE, BACKOFF, PARKED, BATCHED = "active", "backoff", "parked", "batched"

Key = Callable[[Any], tuple[Any, ...]]
Keys = Callable[[Sequence[Entry]], list[tuple[Any, ...]]]


class Queue:
    """An entry's key is worked out when it becomes active, and not again, as in a real heap."""

    def __init__(self, moves: Moves) -> None:
        self._moves, self._clock = moves, moves.clock
        self.lacks = moves.needs.lacks  # whether an attempt is sure to come to nothing
        self.key: Key = lambda entry: (-entry.priority, entry.stamp)
        self._keys: Keys | None = None  # None orders by priority, then stamp
        self._may_batch = True
        self.early_take = True
        self.passes_over: Callable[[Entry], bool] | None = None  # keeps one from an early take
        self._active: list[tuple[Any, ...]] = []  # a heap
        self._sorted: list[tuple[Any, ...]] = []  # active too, and with the first at its end
        self._early: list[tuple[Any, ...]] = []  # in backoff, but may be taken in this instant
        self._timers: list[tuple[Any, ...]] = []  # in backoff, by its end
        self._parked: defaultdict[Changes, dict[Entry, None]] = defaultdict(dict)  # by their cures
        self._batches = Batches()
        self._last_parked: Entry | None = None
        self._next_flush = 0  # none comes sooner
        self._outdated = -1  # attempts before this stamp came before a preemption
        self.parks = 0  # how often an entry has been parked
        self.flushes = 0  # that have woken any
        self._delays = backoffs(moves.placer.profile.settings)
        self._most = len(self._delays) - 1  # failures, past which the backoff does not grow

    def order_by(self, keys: Keys, key: Key | None = None, *, may_batch: bool = False) -> None:
        """`key`, if there is one, is quicker for a single entry.

        It `may_batch` if entries that have a need still go by their priority and their stamp.
        """
        self._keys, self.key = keys, key or (lambda entry: keys([entry])[0])
        self._may_batch = may_batch

    # In.

    def fill(self, entries: Sequence[Entry]) -> None:
        """Begin with these. One sort costs far less than a heap's comparisons."""
        if not entries:
            return
        columns: list[Any] = [[-e.priority for e in entries], [e.stamp for e in entries]]
        if self._keys:
            columns = list(zip(*self._keys(entries)))
        items = list(zip(*columns, entries))
        for item in items:
            item[-1].place, item[-1].heap_item = ACTIVE, item
        self._sorted = list(map(items.__getitem__, queue_order(columns)[::-1].tolist()))

    def activate(self, entries: Sequence[Entry]) -> None:
        """Make entries active, wherever they are now."""
        active = self._active
        keys = iter(self._keys(entries)) if self._keys and entries else None
        for entry in entries:
            if entry.place is not None:
                self.remove(entry)
            item = (*next(keys), entry) if keys else (-entry.priority, entry.stamp, entry)
            entry.place, entry.heap_item = ACTIVE, item
            heappush(active, item)

    def bring_back(self, entries: list[Entry]) -> None:
        """Activate some that have rested. They come nearly in order, so sorting costs little."""
        if self._sorted or not self._keys:
            self.activate(entries)
            return
        for key, entry in zip(self._keys(entries), entries):
            entry.place, entry.heap_item = ACTIVE, (item := key + (entry,))  # noqa: RUF005 (sooner)
            self._sorted.append(item)
        self._sorted.sort(reverse=True)

    def park(self, entry: Entry, cures: Changes) -> None:
        """After a failure: a fresh stamp, a longer backoff, and a wait for one of its `cures`."""
        clock = self._clock
        entry.failures = failures = entry.failures + 1
        entry.ready_at = clock.now + self._delays[failures if failures < self._most else -1]
        entry.parked_at, entry.version, entry.cures = clock.now, clock.version, cures
        entry.stamp = clock.stamps(len(entry.members)) if type(entry) is Batch else clock.stamps()
        self.parks += 1
        if not self._moves.summarises:
            self._moves.count_retries(failures > 1)
        elif entry.need and self._may_batch:
            last = self._last_parked
            if last and last.place is PARKED and can_join(last, entry):
                del self._parked[cures][last]
                last.place = entry.place = BATCHED
                entry = self._batches.merge(last, entry)
        entry.place = PARKED
        self._parked[cures][entry] = None
        self._last_parked = entry

    def back_off(self, entry: Entry) -> None:
        if entry.place is not None:
            self.remove(entry)
        entry.place = BACKOFF
        if self.early_take and (entry.tried_at < self._clock.now or entry.stamp < self._outdated):
            entry.heap_item = item = (entry.ready_at // SECOND, *self.key(entry), entry)
            heappush(self._early, item)
        else:
            self._wait_out(entry)

    def allow_another_try(self) -> None:
        """Even entries that have been tried in this instant may be taken early."""
        self._outdated = self._clock.stamps()

    def _wait_out(self, entry: Entry) -> None:
        entry.heap_item = (entry.ready_at, entry.stamp, entry)
        heappush(self._timers, entry.heap_item)

    # Waking.

    def wake_on(self, change: Change, but: Entry | None = None) -> None:
        """The parked entries that such a change could cure."""
        woken: list[Entry] = []
        for cures, parked in self._parked.items():
            if parked and change in cures:
                woken += parked
        if but is not None and but.place is PARKED and change in but.cures:
            woken.remove(but)
        if woken:
            self._wake(woken)

    def wake(self, entries: Iterable[Entry]) -> None:
        """Those of `entries` that are parked."""
        self._wake([entry for entry in entries if self.place_of(entry) is PARKED])

    def update(self, entry: Entry) -> None:
        """It was applied again. In a batch or not, it then goes by its new priority."""
        if (place := self.place_of(entry)) is PARKED:
            self._wake([entry])
        elif self._may_batch:
            self.activate([entry]) if place is ACTIVE else self.back_off(entry)

    def wake_members(self, gang: Gang) -> None:
        if any(self._parked.values()):
            self.wake(pod for pod in gang.unstarted if self._moves.owns(pod))

    def _wake(self, parked: list[Entry]) -> None:
        now, ready = self._clock.now, []
        for entry in parked:
            del self._parked[entry.cures][entry]
            entry.place = None
            if entry.ready_at <= now:
                ready.append(entry)
            else:
                self.back_off(entry)
        if ready:
            self.bring_back(ready)

    def next_timer(self, before: int) -> int:
        timers = self._timers
        while timers and timers[0][-1].heap_item is not timers[0]:
            heappop(timers)
        due: int = timers[0][0] if timers else NEVER
        if before < self._next_flush:
            return due
        self._next_flush = self._clock.now - self._clock.now % FLUSH_EVERY + FLUSH_EVERY
        for parked in self._parked.values():
            if parked:
                flush = flush_of(next(iter(parked)).parked_at, self._clock.now)
                due = flush if flush < due else due
        return due

    def run_timers(self) -> None:
        """The flush, and then the backoffs that are over."""
        now, timers = self._clock.now, self._timers
        if now % FLUSH_EVERY == 0:
            stale = []
            for parked in self._parked.values():
                for entry in parked:
                    if now - entry.parked_at <= FLUSH_AFTER:
                        break
                    stale.append(entry)
            if stale:
                self.flushes += 1
                self._wake(stale)
        if not timers or not (self.early_take or timers[0][0] <= now):
            return
        ready: list[Entry] = []
        early: list[Entry] = []
        while timers and (self.early_take or timers[0][0] <= now):
            item = heappop(timers)
            if item[-1].heap_item is item:
                item[-1].place = item[-1].heap_item = None
                (ready if item[0] <= now else early).append(item[-1])
        if ready:
            self.bring_back(ready)
        for entry in early:
            self.back_off(entry)

    # Out.

    def remove(self, entry: Entry) -> None:
        if self.place_of(entry) is PARKED:
            del self._parked[entry.cures][entry]
        entry.place = entry.heap_item = None

    def take(self) -> Entry | None:
        """The next entry that is worth an attempt."""
        while entry := self.next_active() or (self._take_early() if self._early else None):
            if type(entry) is Batch:
                entry = self._first_hopeful(entry)
            entry.place = entry.heap_item = None
            entry.tried_at = self._clock.now
            if not entry.need:
                return entry
            if type(entry) is Batch:
                self._moves.skipped(len(entry.members))
            elif self._moves.summarises and self.lacks(entry.need):
                self._moves.skipped(1)
            else:
                return entry
            self.park(entry, entry.cures)
        return None

    def next_active(self) -> Entry | None:
        active, ahead = self._active, self._sorted
        while ahead or active:
            is_behind = active and (not ahead or active[0] < ahead[-1])
            item = heappop(active) if is_behind else ahead.pop()
            entry: Entry = item[-1]
            if entry.heap_item is item:
                return entry
        return None

    def _take_early(self) -> Entry | None:
        while self._early:
            item = heappop(self._early)
            entry: Entry = item[-1]
            if entry.heap_item is not item:
                continue
            if self.passes_over and self.passes_over(entry):
                self._wait_out(entry)
            elif self._keys and item[1:-1] != self.key(entry):
                self.back_off(entry)
            else:
                return entry
        return None

    def reorder_backoff(self) -> None:
        """Call when keys may have fallen. Those that rose are found as they come up."""
        if entries := [item[-1] for item in self._early if item[-1].heap_item is item]:
            keys = self._keys(entries) if self._keys else map(self.key, entries)
            for entry, key in zip(entries, keys):
                entry.heap_item = (entry.ready_at // SECOND, *key, entry)
            self._early = [entry.heap_item for entry in entries]
            heapify(self._early)

    def close(self) -> None:
        for item in (*self._active, *self._sorted, *self._early, *self._timers):
            item[-1].heap_item = None
        vars(self).clear()

    # The backlog.

    def _first_hopeful(self, batch: Batch) -> Entry:
        """The first member if that may fit, or else all the members before one that may."""
        position = batch.first_hopeful(self.lacks)
        if position is None:
            return batch
        front, *rest = self._batches.cut(batch, position or 1)
        self._put_in_place_of(batch, rest)
        return front

    def _put_in_place_of(self, batch: Batch, parts: list[Entry]) -> None:
        place, batch.heap_item = batch.place, None
        if place is ACTIVE:
            self.activate(parts)
        elif place is BACKOFF:
            for part in parts:
                self.back_off(part)
        else:
            for part in parts:
                part.place = place
            parked = self._parked[batch.cures]
            entries = [entry for old in parked for entry in (parts if old is batch else [old])]
            self._parked[batch.cures] = dict.fromkeys(entries)
        batch.place = None

    def place_of(self, entry: Entry) -> str | None:
        """Where it is. An entry in a batch is first taken out, to stand alone in the same place."""
        if entry.place is BATCHED:
            batch = self._batches.find(entry)
            position = batch.members.index(entry)
            self._put_in_place_of(batch, self._batches.cut(batch, position, position + 1))
        return entry.place

    # Retries that repeat. Between two instants, each entry rests: it is parked or in backoff.

    def resting(self) -> list[Entry]:
        backed_off = [item[-1] for item in self._timers if item[-1].heap_item is item]
        return backed_off + [entry for parked in self._parked.values() for entry in parked]

    def count_resting(self) -> int:
        """At most."""
        return len(self._timers) + sum(map(len, self._parked.values()))

    def sketch(self, sketch: Sketch, entries: Sequence[Entry]) -> None:
        most, left = self._most, sketch.time_left
        sketch.stamps += [entry.stamp for entry in entries]
        sketch.facts += [
            (*e.pods, e.place, e.cures, e.need, left(e.ready_at), min(e.failures, most))
            for e in entries
        ]

    def postpone(self, entries: Iterable[Entry], time: int) -> None:
        """As if they had been parked so much later."""
        for entry in entries:
            entry.parked_at += time
            entry.ready_at += time
            if entry.place is BACKOFF:
                self._wait_out(entry)

    # Looking.

    def is_stuck(self) -> bool:
        """Whether each entry is parked, and would fail if it were tried again now."""
        if any(item[-1].heap_item is item for item in self._timers):
            return False
        return all(
            entry.version == self._clock.version
            or (entry.need is not None and all(map(self.lacks, _needs(entry))))
            for parked in self._parked.values()
            for entry in parked
        )

    def active(self) -> list[Entry]:
        return _in_order(self._active + self._sorted)

    def lineup(self) -> list[tuple[Entry, str]]:
        """Active entries by key, then those in backoff, then the parked ones."""
        entries = self.active() + _in_order(self._early) + _in_order(self._timers)
        parked = [entry for entries in self._parked.values() for entry in entries]
        entries += sorted(parked, key=self.key)
        return [(entry, entry.place or PARKED) for entry in entries]


def _in_order(items: list[tuple[Any, ...]]) -> list[Entry]:
    return [item[-1] for item in sorted(items) if item[-1].heap_item is item]


def _needs(entry: Entry) -> Iterable[Any]:
    return entry.kinds if type(entry) is Batch else [entry.need]
