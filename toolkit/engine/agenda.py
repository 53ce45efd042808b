"""The engine: whichever actor has the earliest work acts, and within an instant, the first."""

from collections.abc import Iterator, Sequence

from toolkit.cluster.clock import Clock
from toolkit.engine.actor import NEVER, Actor, Retrier
from toolkit.model.units import SECOND

QUIET_HOUR = 3600 * SECOND  # retries are cut off after so long without a start, finish or event


class Agenda:
    def __init__(self, clock: Clock, actors: Sequence[Actor], until: int | None = None) -> None:
        self.clock, self.actors, self.until = clock, actors, until
        self.cut_offs: list[tuple[int, int]] = []  # of retries: the quiet since when, and when
        self._retriers = [actor for actor in actors if isinstance(actor, Retrier)]
        self._turn: Iterator[None] = iter(())  # what is left of the turn that a pause cut
        self._last: Actor | None = None  # to have acted
        self._alone_since = 0  # when it took over from another

    def decisions(self, *, each: bool = False) -> Iterator[None]:
        """Yields after each, until the run is over. It may be left, and called again.

        Unless `each` one is wanted, a pause may have many behind it that repeat earlier ones.
        """
        clock, retriers = self.clock, self._retriers
        others = [actor for actor in self.actors if actor not in retriers]
        while True:
            for _ in self._turn:  # `yield from` would close the turn when it is left
                yield
            now, due, first = clock.now, NEVER, None
            for actor in others:
                if actor.due < due:
                    due, first = actor.due, actor
                    if due <= now:
                        break
            else:
                is_last = first is None
                for retrier in retriers:
                    if retrier.seen != clock.version + clock.edits:
                        due, first = now, retrier
                        break
                    time = retrier.next_retry(due)
                    if time < due and self._is_worth_it(retrier, time, is_last):
                        due, first = time, retrier
            if first is None or (self.until is not None and due > self.until):
                for actor in others:
                    actor.conclude()
                return
            if first is not self._last:
                self._last, self._alone_since = first, due if due > now else now
            elif due > now and not each and self._skips_repeats(first):
                yield
                continue
            if due > now:
                clock.now = due
            if turn := first.act():
                self._turn = iter(turn)

    def step(self) -> bool:
        """Go on until one more decision has been made. False once the run is over."""
        return any(True for _ in self.decisions(each=True))

    def run_until(self, time: int | None) -> None:
        """Go on to the end of the last instant up to `time`."""
        self.until = time
        for _ in self.decisions():
            pass

    def _skips_repeats(self, actor: Actor) -> bool:
        if not isinstance(actor, Retrier):
            return False
        end = self.clock.last_change + QUIET_HOUR
        before = 1 + (end if self.until is None else min(end, self.until))
        for other in self.actors:
            if other is not actor:
                due = other.next_retry(before) if isinstance(other, Retrier) else other.due
                before = due if due < before else before
        return actor.skip_repeats(self._alone_since, before)

    def _is_worth_it(self, retrier: Retrier, time: int, is_last: bool) -> bool:
        """Even a retry that is sure to fail moves the queue, which matters if more is to come."""
        if is_last and all(other.is_stuck() for other in self._retriers):
            return False
        since = self.clock.last_change
        is_early = time <= since + QUIET_HOUR
        if is_early and not (retrier.is_spinning() and self._is_hopeless(time)):
            return True
        if (self.until is None or time <= self.until) and not retrier.is_stuck():
            self.cut_offs.append((since, self.clock.now if is_early else since + QUIET_HOUR))
        return False

    def _is_hopeless(self, time: int) -> bool:
        others = (own for own in self._retriers if not own.is_spinning())
        return time > self.clock.now and all(own.is_stuck() for own in others)
