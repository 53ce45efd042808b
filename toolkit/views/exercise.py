"""Checking a learner's answer, and recording it in the notebook."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from toolkit.model.shown import for_stdout

RECORD = re.compile(r"\[exercise (\S+): (.{1,200})\]$", re.MULTILINE)
RIGHT = "✓ Right."


class Exercise(NamedTuple):
    name: str
    is_right: Callable[[Any], Any]
    hint: str
    among: tuple[Any, ...] | None

    def member(self, answer: Any) -> Any:
        """The possible answer that equals it, or None."""
        if self.among is None or not isinstance(answer, Real | str):
            return answer if self.among is None else None
        alike = (own for own in self.among if isinstance(own, bool) == isinstance(answer, bool))
        return next((own for own in alike if own == answer), None)

    @property
    def possible(self) -> str:
        texts = [repr(own) for own in self.among or ()]
        texts[3:-1] = ["..."] if len(texts) > 6 else texts[3:-1]
        return f"The answer is one of {', '.join(texts)}."

    def verdict(self, answer: Any) -> str:
        try:
            if (answer := self.member(answer)) is None:
                return f"✗ Not yet. {self.possible}"
            return RIGHT if self.is_right(answer) else f"✗ Not yet. {self.hint}".strip()
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            return f"✗ Not yet. That answer cannot be tried: {error}"


_collected: ContextVar[list[Exercise] | None] = ContextVar("exercises", default=None)


@contextmanager
def exercises_met() -> Iterator[list[Exercise]]:
    """The list fills with those that are set within the block."""
    met: list[Exercise] = []
    token = _collected.set(met)
    try:
        yield met
    finally:
        _collected.reset(token)


def exercise(
    answer: Any,
    is_right: Callable[[Any], Any],
    *,
    hint: str = "",
    among: Iterable[Any] | None = None,
    name: str = "",
) -> None:
    """Print whether `answer` passes `is_right`. None is an answer that has not been given.

    Only the numbers or texts `among` are tried; `toolkit site` works out each of them beforehand.
    With a `name`, the answer is recorded for `toolkit grade`.

    >>> exercise(3, lambda n: n == 4, hint="Count the GPUs.")
    ✗ Not yet. Count the GPUs.
    >>> exercise(4.5, lambda n: n > 4, among=range(9))
    ✗ Not yet. The answer is one of 0, 1, 2, ..., 8.
    >>> exercise(4, lambda n: n == 4, among=range(9), name="2.1")
    ✓ Right. [exercise 2.1: 4]
    """
    possible = None if among is None else tuple(map(_plain, among))
    task = Exercise("-".join(name.split()), is_right, hint, possible)
    if (met := _collected.get()) is not None:
        met.append(task)
    if answer is None:
        print("Replace None with your answer, and run this cell again.")
        return
    given = _plain(answer) if (known := task.member(answer)) is None else known
    record = f" [exercise {task.name}: {given!r:.200}]" if name else ""
    print(for_stdout(task.verdict(answer) + record))


def _plain(value: Any) -> Any:
    """NumPy's numbers print as code, which grading would not run."""
    return value.item() if isinstance(value, np.generic) else value
