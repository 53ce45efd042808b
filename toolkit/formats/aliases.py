"""New names that keep what schedulers read of the old: their order, and their numbers."""

import re
from bisect import bisect
from collections.abc import Iterable
from itertools import groupby, product
from string import ascii_lowercase

# Controllers put these into the names that they make, so they must stay.
KEYWORDS = frozenset(
    "chief default evaluator head launcher master pg podgroup ps ray worker".split()
)
_WORD = re.compile(r"(?:(?<=ip-)[0-9]{1,3}|10|100|172|192)(?:-[0-9]{1,3}){3}(?![0-9])[^-/]*|[^-/]+")
_KEPT = re.compile(r"(default)?[0-9]+")


def words_of(text: str) -> list[str]:
    """The parts between dashes and slashes. An address written with dashes is one part."""
    return _WORD.findall(text)


class Aliases:
    def __init__(self, texts: Iterable[str]) -> None:
        words = {word for text in texts for word in words_of(text)}
        kept = sorted(KEYWORDS | {word for word in words if _KEPT.fullmatch(word)})
        secret = sorted(words.difference(kept))
        width = len(str(len(secret)))
        self._words: dict[str, str] = {}
        for gap, run in groupby(secret, key=lambda word: bisect(kept, word)):
            below, above = kept[gap - 1] if gap else "", kept[gap] if gap < len(kept) else "~"
            prefix = _prefix_between(below, above, width)
            for word in run:
                self._words[word] = f"{prefix}{len(self._words):0{width}}"

    def __call__(self, text: str) -> str:
        return _WORD.sub(lambda match: self._words.get(match[0], match[0]), text)


def _prefix_between(below: str, above: str, width: int) -> str:
    """Such that with any number after it, a word sorts between those two."""
    letters = [*ascii_lowercase, *map("".join, product(ascii_lowercase, repeat=2))]
    for prefix in (*letters, f"{below}x", f"{below}0x", f"{below}.x"):
        if below < prefix + "0" * width and prefix + "9" * width < above:
            return prefix
    return f"{below}.x"
