"""The one error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class InputError(ValueError):
    """Bad input. The message names the file, the object or row, and the field.

    >>> import toolkit
    >>> toolkit.load([{"kind": "Node", "metadata": {"name": "a"}, "status": {"allocatable": 3}}])
    Traceback (most recent call last):
    toolkit.InputError: Node a: status.allocatable: expected a mapping, found 3
    """

    __module__ = "toolkit"


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a `name` that is not `known`, with the nearest that is, or else some."""
    names = list(islice(known, 20_000))
    text = str(name)[:300]
    near = [other for other in names if other.endswith(f"/{text.rpartition('/')[2]}")]
    if near := near or get_close_matches(text, names, n=1):
        return InputError(f"unknown {what} {text!r}; did you mean {near[0]!r}?")
    choices = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"unknown {what} {text!r}; there is {choices or 'none'}")


class NotModelled(InputError):
    """An object that is valid, and that the toolkit cannot represent. The reader sets it aside."""
