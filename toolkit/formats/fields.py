"""A value inside an object, which knows where it is and so can say what is wrong with it."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import UTC, date, datetime
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, TypeVar

from toolkit.formats.limits import MAX_INT32
from toolkit.model.doubts import Doubt
from toolkit.model.errors import InputError
from toolkit.model.notes import Note
from toolkit.model.units import parse_cpus, parse_duration, parse_quantity

T = TypeVar("T")

UNRENDERED = "holds a {{ template }}; render it first, for example with `helm template`"
_FLAGS = dict.fromkeys(["true", "yes", "y", "on"], True)
_FLAGS |= dict.fromkeys(["false", "no", "n", "off"], False)
_PLAIN_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]{0,18})(\.0*)?")
_EMPTY: dict[str, Any] = {}
_new = object.__new__


class Unquoted(str):
    """A number as it was written, so that `2.007` never passes through a float."""

    __slots__ = ()


class Field:
    """A null or missing value reads as the default, or as an empty mapping or list."""

    __slots__ = ("name", "parent", "value")

    def __init__(self, value: Any, parent: "Field | None" = None, name: str | int = "") -> None:
        self.value, self.parent, self.name = value, parent, name

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Field":
        value, field = self.value, _new(Field)  # without `__init__`, a call that readers would feel
        field.value = (value if type(value) is dict else self.mapping()).get(key)
        field.parent, field.name = self, key
        return field

    def __contains__(self, key: str) -> bool:
        return self.mapping().get(key) is not None

    def __iter__(self) -> Iterator["Field"]:
        if self.value is None:
            return iter(())
        if type(self.value) is not list:
            raise self.expected("a list")
        return iter([Field(item, self, index) for index, item in enumerate(self.value)])

    def mapping(self) -> dict[str, Any]:
        if type(self.value) is dict:
            return self.value
        if self.value is None:
            return _EMPTY
        raise self.expected("a mapping")

    def items(self) -> list[tuple[str, "Field"]]:
        return [(key, Field(value, self, key)) for key, value in self.mapping().items()]

    def required(self) -> "Field":
        if self.value is None or self.value == "":
            raise self.error("is missing")
        return self

    def text(self, default: str = "") -> str:
        value = self.value
        if type(value) is str:
            if "{{" in value:
                raise self.error(UNRENDERED)
            return value
        if value is None:
            return default
        if not isinstance(value, str | int | float | date):
            raise self.expected("text")
        self.note("An unquoted number or boolean is read as text, though a cluster refuses it")
        return str(value).lower() if isinstance(value, bool) else str(value)

    def text_at(self, key: str) -> str:
        """`self[key].text()`, sooner."""
        if type(self.value) is dict:
            value = self.value.get(key, "")
            if type(value) is str and "{{" not in value:
                return value
        return self[key].text()

    def texts(self) -> tuple[str, ...]:
        return tuple([item.text() for item in self])

    def labels(self) -> Mapping[str, str]:
        found = self.mapping()
        for value in found.values():
            if type(value) is not str or "{{" in value:
                return {key: field.text() for key, field in self.items()}
        return found

    def choice(self, options: Collection[str], default: str = "") -> str:
        text = self.text() or default
        if text not in options:
            raise self.expected(f"one of {', '.join(option for option in options if option)}")
        return text

    def integer(self, default: int = 0, low: int = 0, high: int = MAX_INT32) -> int:
        value = self.value
        if value is None:
            return default
        if type(value) is not int:
            if not isinstance(value, str | float) or not _PLAIN_INTEGER.fullmatch(str(value)):
                raise self.expected("a whole number")
            value = int(str(value).partition(".")[0])
        if not low <= value <= high:
            raise self.expected(f"a whole number from {low:,} to {high:,}")
        return int(value)

    def flag(self, default: bool = False) -> bool:
        if self.value is None or isinstance(self.value, bool):
            return default if self.value is None else self.value
        if isinstance(self.value, str) and self.value.lower() in _FLAGS:
            return _FLAGS[self.value.lower()]
        raise self.expected("true or false")

    def quantity(self) -> int:
        """In thousandths."""
        if type(self.value) is Unquoted and re.fullmatch("0[0-9]+", self.value):
            raise self.error(f"{self.value} is octal to a cluster; drop the leading zero")
        return self._parsed(parse_quantity, "a quantity")

    def duration(self) -> int:
        return self._parsed(parse_duration, "a time such as 90s")

    def cpus(self) -> int:
        return self._parsed(parse_cpus, "a list of CPUs") if self else 0

    def timestamp(self) -> float:
        """Seconds since 1970. An object without one is newer than any that has one."""
        if self.value in (None, ""):
            return float("inf")
        try:
            moment = datetime.fromisoformat(str(self.value))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except (ValueError, OverflowError):
            raise self.expected("a timestamp such as 2025-03-01T09:00:00Z") from None

    def json(self) -> "Field":
        """The JSON inside an annotation."""
        if not isinstance(self.value, str):
            return self
        try:
            return Field(json.loads(self.value or "null"), self.parent, self.name)
        except (ValueError, RecursionError) as error:
            raise self.error(f"is not valid JSON ({error})") from None

    def tolerated(self, read: Callable[["Field"], T], default: T) -> T:
        """For a setting that schedulers ignore where they cannot read it."""
        if not self:
            return default
        try:
            return read(self)
        except InputError:
            self.note(f"An unreadable {self.name} is ignored, as the scheduler ignores it")
            return default

    def check_spelling(self, known: frozenset[str]) -> None:
        """Refuse a key that is a slip for one of `known`, which would change the answer."""
        for key in self.mapping():
            if key not in known and (meant := _slip_for(key, known)):
                raise self[key].error(f"is not a field; did you mean {meant!r}?")

    def note(self, text: str) -> None:
        if self.parent is not None:
            self.parent.note(text)

    def doubt(self, doubt: Doubt) -> None:
        """Something in this object could keep other pods pending."""
        if self.parent is not None:
            self.parent.doubt(doubt)

    def count_notes(self) -> int:
        return 0 if self.parent is None else self.parent.count_notes()

    def expected(self, what: str) -> InputError:
        value = self.value
        if isinstance(value, str) and "{{" in value:
            return self.error(UNRENDERED)
        found = {dict: "a mapping", list: "a list", type(None): "nothing"}.get(type(value))
        return self.error(f"expected {what}, found {found or _shown(value)}")

    def error(self, problem: str) -> InputError:
        path, field = "", self
        while field.parent is not None:
            name = str(field.name)[:200]
            path = (f".{name}" if name.isidentifier() else f"[{name}]") + path
            field = field.parent
        parts = str(field.name), path.removeprefix("."), problem
        return InputError(": ".join(part for part in parts if part))

    def _parsed(self, parse: Callable[[str], T], what: str) -> T:
        if isinstance(self.value, bool) or not isinstance(self.value, str | int | float):
            raise self.expected(what)
        try:
            return parse(str(self.value))
        except ValueError as error:
            problem = UNRENDERED if "{{" in str(self.value) else f"{_shown(self.value)} {error}"
            raise self.error(problem) from None


class Root(Field):
    """A whole object. It collects the notes and doubts that arise while it is read."""

    __slots__ = ("doubts", "notes", "subject")

    def __init__(self, value: Any, subject: str, origin: str = "") -> None:
        super().__init__(value, None, f"{origin}: {subject}" if origin else subject)
        self.subject = subject
        self.notes: list[Note] = []
        self.doubts: list[Doubt] = []

    def doubt(self, doubt: Doubt) -> None:
        self.doubts.append(doubt)

    def note(self, text: str) -> None:
        self.notes.append(Note(text, self.subject))

    def count_notes(self) -> int:
        return len(self.notes)


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 70 else f"{text[:67]}..."


@lru_cache(maxsize=1024)
def _slip_for(key: str, known: frozenset[str]) -> str | None:
    spellings = {name.lower(): name for name in sorted(known)}
    near = get_close_matches(key[:100].lower(), spellings, n=1, cutoff=0.87)
    return spellings[near[0]] if near else None
