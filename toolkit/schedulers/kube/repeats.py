"""Retries that go round in a circle are made once, and from then on copied.

Gangs that partly fit take holds, drop them and wake each other for as long as nothing else
happens. Once the scheduler is in a state that it has been in before, it can only do the same
again. The log gets the very records that the attempts would have written.
"""

from collections.abc import Hashable
from operator import attrgetter, itemgetter

from toolkit.cluster import log
from toolkit.cluster.pods import Entry, PodState
from toolkit.schedulers.kube.gangs import GangRules
from toolkit.schedulers.kube.permit import Permit
from toolkit.schedulers.kube.sketch import Leap, Sketch
from toolkit.schedulers.kube.timers import FLUSH_AFTER, flush_of

PODS_PER_RECORD = 4  # that may be sketched, so that looking costs far less than the attempts
GROWTH = 8  # a leap adds at most about an eighth to the log, since a run has a budget of records


class Repeats:
    """A *lull* is a stretch in which no other actor acts, no pod starts, and none is flushed."""

    def __init__(self, rules: GangRules, permit: Permit) -> None:
        self._rules, self._queue, self._permit = rules, rules.queue, permit
        self._clock, self._log = rules.moves.clock, rules.moves.roster.log
        placer = rules.moves.placer
        self._nominated = placer.cluster.nominations.nodes
        self._round = placer.profile.settings.max_backoff
        self._lull: Hashable = None  # tells it from the next
        self._first_fresh = 0  # its first stamp
        self._seen: dict[Hashable, Sketch] = {}  # in it, by their likeness
        self._last_look = 0, 0  # the time, and the position in the log

    def skip(self, alone_since: int, before: int) -> bool:
        """See `Retrier.skip_repeats`."""
        clock = self._clock
        if self._lull != (lull := (alone_since, clock.version, self._queue.flushes)):
            self._lull, self._first_fresh, self._seen = lull, clock.stamps(0), {}
            self._last_look = clock.now, len(self._log)
            return False
        if not self._is_worth_a_look(before):
            return False
        self._last_look = clock.now, len(self._log)
        entries = sorted(self._queue.resting(), key=attrgetter("stamp"))
        sketch = self._sketch(entries)
        likeness = sketch.likeness(self._first_fresh)
        earlier, self._seen[likeness] = self._seen.get(likeness), sketch
        if earlier is None or (times := self._times(Leap(earlier, sketch), entries, before)) < 1:
            return False
        self._take(Leap(earlier, sketch, times), entries)
        return True

    def _is_worth_a_look(self, before: int) -> bool:
        """Once a round, while there is time to gain one. With no holds, the nodes are the same."""
        now, (time, position) = self._clock.now, self._last_look
        return (
            time + self._round <= now < before - self._round * (1 if self._seen else 2)
            and not (self._permit.holders or self._nominated)
            and self._queue.count_resting() <= PODS_PER_RECORD * (len(self._log) - position)
        )

    def _sketch(self, entries: list[Entry]) -> Sketch:
        sketch = Sketch(self._clock.now, len(self._log))
        sketch.counts[self._clock] = self._clock.stamps(0)  # a seed mixes in later pods' stamps
        self._queue.sketch(sketch, entries)
        self._permit.sketch(sketch)
        self._rules.sketch(sketch, _members(entries))
        return sketch

    def _times(self, once: Leap, entries: list[Entry], before: int) -> int:
        """How often it comes again. A sketch says nothing of the flush, nor of preemption."""
        records = self._log[once.first.position :]
        if once.duration > FLUSH_AFTER or log.NOMINATED in map(itemgetter(1), records):
            return 0
        if left_alone := [own.parked_at for own in entries if own.parked_at <= once.first.now]:
            before = min(before, flush_of(min(left_alone), once.last.now))
        in_time = (before - 1 - once.last.now) // once.duration
        in_budget = 1 + len(self._log) // (GROWTH * len(records))
        return self._permit.limit(once, min(in_time, in_budget))

    def _take(self, leap: Leap, entries: list[Entry]) -> None:
        times, *columns = zip(*self._log[leap.first.position :])
        instants, period = set(times), leap.duration // leap.times
        for shift in range(period, leap.duration + 1, period):
            later = {time: time + shift for time in instants}
            self._log += zip(map(later.__getitem__, times), *columns)
        self._queue.postpone([e for e in entries if e.parked_at > leap.first.now], leap.duration)
        self._permit.leap(leap)
        self._rules.leap(leap, _members(entries))
        self._clock.stamps(leap.gain(self._clock))
        self._clock.now += leap.duration
        self._lull = None


def _members(entries: list[Entry]) -> list[PodState]:
    """Of those that have a need, the gang rules remember nothing that changes."""
    return [entry for entry in entries if type(entry) is PodState and not entry.need]
