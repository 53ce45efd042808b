"""Notes: what was skipped, guessed or not modelled."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

NAMED = 3


class Note(NamedTuple):
    text: str
    subject: str = ""


def printable(text: object) -> str:
    """With control characters spelled out: a terminal would obey them, or start a line."""
    plain = "" if text is None else str(text)
    if plain.isprintable():
        return plain
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in plain)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more


def grouped(notes: Iterable[Note]) -> tuple[str, ...]:
    """One sentence for each distinct text, naming and counting what it is about."""
    subjects: dict[str, dict[str, None]] = {}
    for text, subject in notes:
        subjects.setdefault(text, {})[subject] = None
    return tuple(
        f"{text}: {some_of(names)}." if (names := [n for n in about if n]) else f"{text}."
        for text, about in subjects.items()
    )
