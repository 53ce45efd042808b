"""All that acts in simulated time: it is told of changes, says when it next has work, and acts."""

from collections.abc import Iterable

from toolkit.cluster.changes import Watcher

NEVER = 2**100  # later than any time; an int, since those compare fastest


class Actor(Watcher):
    due = NEVER  # when it next has work

    def act(self) -> Iterable[None]:
        """Do that work. It yields after each decision at which a stepped run should pause."""
        raise NotImplementedError

    def conclude(self) -> None:
        """Log what it has kept back, since the run stops here."""

    def close(self) -> None:
        """The run is over for good. Let go of all that refers back to it, to be freed at once."""
        vars(self).clear()


class Retrier(Actor):
    """An actor that has work after any change, and whose timers could fire for ever in vain."""

    seen = -1  # the clock's `version + edits` when it last finished acting

    def next_retry(self, before: int) -> int:
        """It need not be exact unless it comes `before` the next work of any actor."""
        return NEVER

    def skip_repeats(self, alone_since: int, before: int) -> bool:
        """Move the clock over retries that only repeat earlier ones. Returns whether it did.

        It is asked between two instants. No other actor has acted after `alone_since`, and none
        will `before` that time.
        """
        return False

    def is_stuck(self) -> bool:
        """Whether its retries are sure to fail until something else happens."""
        return True

    def is_spinning(self) -> bool:
        """Whether it has spent long on retries, of which none can start a pod until then."""
        return False
