"""New names that keep what schedulers read of the old: their order, and their small numbers."""

import re
from bisect import bisect
from collections.abc import Iterable
from itertools import groupby, product
from string import ascii_lowercase

# Controllers put these into the names that they make, so they must stay.
KEYWORDS = frozenset(
    "chief default driver evaluator exec executor head launcher master node pg podgroup ps ray "
    "spark worker".split()
)
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|[01]?[0-9]{1,2})"
_IPV4 = rf"{_OCTET}(?:-{_OCTET}){{3}}(?![0-9])(?!-{_OCTET}(?![0-9]))"
# IPv6 and MAC addresses, and an IPv4 one among further numbers.
_GROUPS = r"[0-9a-f]{1,4}(?:--?[0-9a-f]{1,4}){4,}(?![0-9a-z])"
_SHORTENED = r"(?:2[0-9a-f]{3}|f[cde][0-9a-f]{2})(?:-[0-9a-f]{1,4})*--(?:-?[0-9a-f]{1,4})*"
_WORD = re.compile(rf"(?:{_GROUPS}|{_SHORTENED}|[a-z]*{_IPV4})[^-/]*|[^-/]+")
_SMALL = re.compile(r"(default)?0*[0-9]{1,4}")
_NUMBER = re.compile(r"[0-9]{1,100}")


def words_of(text: str) -> list[str]:
    """The parts between dashes and slashes. An address written with dashes is one part."""
    return _WORD.findall(text)


class Aliases:
    def __init__(self, texts: Iterable[str]) -> None:
        words = {word for text in texts for word in words_of(text)}
        self._words = {word: word for word in KEYWORDS | set(filter(_SMALL.fullmatch, words))}
        previous = ""
        for number in sorted(filter(_NUMBER.fullmatch, words)):
            previous = self._words.setdefault(number, _least_number_like(number, previous))
        settled = sorted(self._words)
        secret = sorted(words.difference(settled))
        bounds = ["", *map(self._words.__getitem__, settled), "~"]
        width = len(str(len(secret)))
        for gap, run in groupby(enumerate(secret), key=lambda pair: bisect(settled, pair[1])):
            prefix = _prefix_between(bounds[gap], bounds[gap + 1], width)
            self._words |= {word: f"{prefix}{rank:0{width}}" for rank, word in run}

    def __call__(self, text: str) -> str:
        return _WORD.sub(lambda match: self._words.get(match[0], match[0]), text)


def _least_number_like(number: str, previous: str) -> str:
    """As long as `number`, and after `previous`: its order stays, both as text and as a number."""
    length = len(number)
    least = str(10 ** max(len(number.lstrip("0")) - 1, 0)).zfill(length)
    if len(previous) < length:
        return max(least, previous.ljust(length, "0"))
    return max(least, str(int(previous[:length]) + 1).zfill(length))


def _prefix_between(below: str, above: str, width: int) -> str:
    """Such that with any number after it, a word sorts between those two."""
    letters = [*ascii_lowercase, *map("".join, product(ascii_lowercase, repeat=2))]
    for prefix in (*letters, f"{below}x", f"{below}0x", f"{below}.x"):
        if below < prefix + "0" * width and prefix + "9" * width < above:
            return prefix
    return f"{below}.x"
