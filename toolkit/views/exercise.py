"""Checking a learner's answer."""

from collections.abc import Callable
from typing import Any

from toolkit.model.shown import for_stdout


def exercise(answer: Any, is_right: Callable[[Any], Any], *, hint: str = "") -> None:
    """Print whether `answer` passes `is_right`. None is an answer that has not been given.

    >>> exercise(3, lambda n: n == 4, hint="Count the GPUs.")
    ✗ Not yet. Count the GPUs.
    >>> exercise(4, lambda n: n == 4)
    ✓ Right.
    """
    if answer is None:
        print("Replace None with your answer, and run this cell again.")
        return
    try:
        right = bool(is_right(answer))
    except (ValueError, TypeError, LookupError) as error:
        right, hint = False, f"That answer cannot be tried: {error}"
    print(for_stdout("✓ Right." if right else f"✗ Not yet. {hint}".strip()))
