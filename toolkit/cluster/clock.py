"""Simulated time, and the counters that order what happens within one instant."""


class Clock:
    def __init__(self) -> None:
        self.now = 0  # microseconds
        self.version = 0  # counts starts, finishes and events
        self.last_change = 0  # when the last of those was
        self.edits = 0  # counts the objects that were applied or deleted
        self._stamp = 0

    def stamps(self, count: int = 1) -> int:
        """Draws `count` stamps, each later than all before it, and returns the first."""
        self._stamp += count
        return self._stamp - count
