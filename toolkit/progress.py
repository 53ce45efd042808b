"""Long work: a bar once it has taken a while, and a Ctrl-C that waits for a safe moment."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, Self

from toolkit.model.notes import printable

SWITCH = "TOOLKIT_PROGRESS"  # "0" hides every bar
DELAY = 2.0  # seconds
_FORMAT = "{desc}: {bar} {n:,} of {total:,} {unit}"
_shown = threading.local()


class Progress:
    """Drawn on a terminal's standard error or in a notebook. Of nested ones, only the outermost."""

    def __init__(self, title: str, total: int) -> None:
        self._title, self._total, self._due = title, total, monotonic() + DELAY
        self._bar: Any = None

    def __enter__(self) -> Self:
        self._is_inner = getattr(_shown, "busy", False)
        _shown.busy = True
        return self

    def __exit__(self, *_: object) -> None:
        _shown.busy = self._is_inner
        if self._bar is not None:
            self._bar.close()

    def update(self, done: int, what: str) -> None:
        if self._is_inner or monotonic() < self._due or os.environ.get(SWITCH) == "0":
            return
        if self._bar is None:
            from tqdm.auto import tqdm

            look: dict[str, Any] = {"leave": False, "disable": None, "bar_format": _FORMAT}
            title = printable(self._title)
            self._bar = tqdm(desc=title, total=self._total, initial=done, unit=what, **look)
        self._bar.total, self._bar.unit = max(self._total, done), what
        self._bar.update(done - self._bar.n)


@contextmanager
def deferred_interrupt() -> Iterator[list[bool]]:
    """The list fills at the first Ctrl-C, which is raised on leaving; a second, at once."""
    asked: list[bool] = []
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield asked
        return

    def note(*_: object) -> None:
        if asked:
            raise KeyboardInterrupt
        asked.append(True)

    signal.signal(signal.SIGINT, note)
    try:
        yield asked
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if asked:
        raise KeyboardInterrupt
