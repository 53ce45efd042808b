"""The engine: whichever actor has the earliest work acts, and within an instant, the first."""

from collections.abc import Iterator, Sequence

from toolkit.cluster.clock import Clock
from toolkit.engine.actor import NEVER, Actor, Retrier
from toolkit.model.units import SECOND

QUIET_HOUR = 3600 * SECOND  # retries are cut off after so long without a start, finish or event


class Agenda:
    def __init__(self, clock: Clock, actors: Sequence[Actor], until: int | None = None) -> None:
        self.clock, self.actors, self.until = clock, actors, until
        self.quiet_hours: list[int] = []  # when each began that was cut off
        self._retriers = [actor for actor in actors if isinstance(actor, Retrier)]
        self._turn: Iterator[None] = iter(())

    def step(self) -> bool:
        """Go on until one more decision has been made. False once the run is over."""
        while True:
            for _ in self._turn:
                return True
            time, actor = self._next()
            if actor is None or (self.until is not None and time > self.until):
                return False
            if time > self.clock.now:
                self.clock.now = int(time)
            self._turn = iter(actor.act())

    def run_until(self, time: int | None) -> None:
        """Go on to the end of the last instant up to `time`."""
        self.until = time
        while self.step():
            pass

    def _next(self) -> tuple[float, Actor | None]:
        now, due, first = self.clock.now, NEVER, None
        for actor in self.actors:
            if (time := actor.next_time()) <= now:
                return time, actor
            if time < due:
                due, first = time, actor
        is_last = first is None
        for retrier in self._retriers:
            if (time := retrier.next_retry()) < due and self._is_worth_it(retrier, time, is_last):
                due, first = time, retrier
        return due, first

    def _is_worth_it(self, retrier: Retrier, time: float, is_last: bool) -> bool:
        """Even a retry that is sure to fail moves the queue, which matters if more is to come."""
        if is_last and all(other.is_stuck() for other in self._retriers):
            return False
        if time <= self.clock.last_change + QUIET_HOUR:
            return True
        if (self.until is None or time <= self.until) and not retrier.is_stuck():
            self.quiet_hours.append(self.clock.last_change)
        return False
