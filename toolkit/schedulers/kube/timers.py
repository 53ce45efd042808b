"""How long an entry of the queue rests: its backoff, and the wait for the flush."""

from toolkit.model.settings import Settings
from toolkit.model.units import SECOND

FLUSH_EVERY, FLUSH_AFTER = 30 * SECOND, 300 * SECOND


def backoffs(settings: Settings) -> list[int]:
    """By the number of failures. The last holds from then on."""
    delay, delays = settings.initial_backoff, [0]
    while delays[-1] < settings.max_backoff:
        delays.append(min(delay, settings.max_backoff))
        delay *= 2
    return delays


def flush_of(parked_at: int, now: int) -> int:
    """When an entry is flushed. Where a quiet hour was cut off, its flushes were too."""
    stale = parked_at + FLUSH_AFTER
    stale = stale if stale > now else now
    return stale - stale % FLUSH_EVERY + FLUSH_EVERY
