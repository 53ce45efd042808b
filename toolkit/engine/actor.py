"""All that acts in simulated time: it is told of changes, says when it next has work, and acts."""

from collections.abc import Iterable

from toolkit.cluster.changes import Watcher

NEVER = 2**100  # later than any time; an int, since those compare fastest


class Actor(Watcher):
    def next_time(self) -> int:
        """When it next has work, or NEVER."""
        raise NotImplementedError

    def act(self) -> Iterable[None]:
        """Do that work. It yields after each decision at which a stepped run should pause."""
        raise NotImplementedError


class Retrier(Actor):
    """An actor whose own timers could fire for ever, and change nothing."""

    def next_retry(self, before: int) -> int:
        """It need not be exact unless it comes `before` the next work of any actor."""
        return NEVER

    def is_stuck(self) -> bool:
        """Whether its retries are sure to fail until something else happens."""
        return True
