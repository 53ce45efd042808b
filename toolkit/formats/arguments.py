"""Checks on the plain arguments of public functions."""

from numbers import Integral, Real

from toolkit.formats.fields import Root
from toolkit.model.errors import InputError


def whole_number(value: object, name: str, low: int = 0, high: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    bounds = f"{low} or more" if high is None else f"from {low} to {high:,}"
    raise InputError(f"{name}: expected a whole number, {bounds}; found {value!r:.70}")


def positive_number(value: object, name: str, high: int = 1000) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and value <= high and not value <= 0:
        return float(value)
    raise InputError(
        f"{name}: expected a finite number above 0, at most {high}; found {value!r:.70}"
    )


def time_of(seconds: object, name: str) -> int:
    """Seconds, or text such as `5m`, in microseconds."""
    if isinstance(seconds, bool) or not isinstance(seconds, str | Real):
        raise InputError(f"{name}: expected seconds, found {seconds!r:.70}")
    text = seconds if isinstance(seconds, str) else f"{float(seconds):.6f}".rstrip("0").rstrip(".")
    return Root(text, name).duration()
