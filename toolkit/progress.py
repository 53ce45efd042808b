"""Long work: a bar once it has taken a while, and a Ctrl-C that waits for a safe moment."""

import html
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, Self

SWITCH = "TOOLKIT_PROGRESS"  # "0" hides every bar
DELAY, INTERVAL = 2.0, 0.2  # seconds
_shown = threading.local()


class Progress:
    """Drawn on a terminal's standard error or in a notebook. Of nested ones, only the outermost."""

    def __init__(self, title: str, total: int) -> None:
        self.title, self.total = title, max(total, 1)
        self._next = monotonic() + DELAY
        self._outermost = False
        self._terminal: Any = None
        self._cell: Any = None

    def __enter__(self) -> Self:
        self._outermost = not getattr(_shown, "busy", False)
        _shown.busy = True
        return self

    def __exit__(self, *_: object) -> None:
        _shown.busy = not self._outermost
        if self._terminal:
            self._terminal.stop()
        if self._cell:
            self._cell.update({"text/html": "", "text/plain": ""}, raw=True)

    def update(self, done: int, what: str) -> None:
        if not self._outermost or monotonic() < self._next or os.environ.get(SWITCH) == "0":
            return
        self._next = monotonic() + INTERVAL
        self.total = max(self.total, done)
        text = f"{self.title}: {done:,} of {self.total:,} {what}"
        shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
        if getattr(shell, "kernel", None):
            self._draw_in_cell(done, text)
        elif sys.stderr.isatty():
            self._draw_on_terminal(done, text)

    def _draw_in_cell(self, done: int, text: str) -> None:
        bar = f"<progress value='{done}' max='{self.total}'></progress> {html.escape(text)}"
        bundle = {"text/html": bar, "text/plain": text}
        if self._cell:
            self._cell.update(bundle, raw=True)
        else:
            self._cell = sys.modules["IPython"].display.display(bundle, raw=True, display_id=True)

    def _draw_on_terminal(self, done: int, text: str) -> None:
        from rich import console, progress

        if not self._terminal:
            columns = progress.BarColumn(), progress.TextColumn("{task.description}", markup=False)
            screen = console.Console(stderr=True)
            self._terminal = progress.Progress(
                *columns, console=screen, transient=True, auto_refresh=False
            )
            self._terminal.add_task(text)
            self._terminal.start()
        self._terminal.update(0, completed=done, total=self.total, description=text, refresh=True)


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
