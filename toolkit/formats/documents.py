"""Text or Python values to documents: plain dicts, lists and scalars, within the limits."""

import json
import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from itertools import compress
from numbers import Integral, Real
from typing import Any

from toolkit.formats.fields import UNRENDERED, Unquoted
from toolkit.formats.limits import MAX_ALIASED_VALUES, MAX_DEPTH
from toolkit.model.errors import InputError

_SPACE = re.compile(r"\s*")
_JSON_START = re.compile(r'\s*(\[\s*)*\{\s*"')
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH}"


def parse_text(text: str, origin: str) -> list[Any]:
    """The documents in YAML, or in one or more JSON values."""
    from toolkit.formats.yaml_text import parse_yaml

    if not _JSON_START.match(text, 0, 1000):
        return parse_yaml(text, origin)
    try:
        return _parse_json(text, origin)
    except json.JSONDecodeError as error:
        if re.search(r"^(---|#)", text, re.MULTILINE):  # a YAML stream of JSON documents
            return parse_yaml(text, origin)
        cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        problem = "the JSON ends too early; is the file cut off?" if cut_off else error.msg
        if "{{" in text[max(error.pos - 1, 0) : error.pos + 2]:
            problem = UNRENDERED
        raise InputError(f"{origin}: line {error.lineno}: {problem}") from None


def _parse_json(text: str, origin: str) -> list[Any]:
    def without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            seen: set[str] = set()
            twice = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
            beside = ", ".join(f"{k}: {v}" for k, v in pairs[:4] if isinstance(v, str | int))
            raise InputError(f"{origin}: the key {twice!r} appears twice in {{{beside:.200}}}")
        return found

    decoder = json.JSONDecoder(
        parse_float=Unquoted, parse_constant=Unquoted, object_pairs_hook=without_duplicates
    )
    documents, position = [], 0
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, position = decoder.raw_decode(text, position)
        except RecursionError:
            raise InputError(f"{origin}: {_TOO_DEEP}") from None
        except (json.JSONDecodeError, InputError):
            raise
        except ValueError:
            raise InputError(f"{origin}: a number has thousands of digits") from None
        _check_depth(document, origin)
        documents.append(document)
    return documents


def _check_depth(document: Any, origin: str) -> None:
    """Level by level, in loops that run in C: a large dump has a million values."""
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        parts = list(compress(level, map({dict, list}.__contains__, map(type, level))))
        if not parts:
            return
        level = []
        for part in parts:
            level += part.values() if type(part) is dict else part
    raise InputError(f"{origin}: {_TOO_DEEP}")


def copy_values(given: Any, origin: str) -> Any:
    """A private copy of what a program passed in, held to the same limits as a file."""
    seen: dict[int, Any] = {}
    repeats = 0

    def copy(value: Any, depth: int, repeated: bool) -> Any:
        nonlocal repeats
        if type(value) in (str, int, bool, float, Unquoted) or value is None:
            if type(value) is int and value.bit_length() > 256:
                raise InputError(f"{origin}: a number has more than 77 digits")
            return value
        if not isinstance(value, dict | list | tuple | Mapping):
            return _scalar(value, origin)
        if depth > MAX_DEPTH:
            raise InputError(f"{origin}: circular, or {_TOO_DEEP}")
        if depth == 1:
            # Objects may share a template; only sharing inside one object can multiply.
            seen.clear()
        if repeated := repeated or id(value) in seen:
            repeats += len(value)
            if repeats > MAX_ALIASED_VALUES:
                limit = f"the limit of {MAX_ALIASED_VALUES:,} values"
                raise InputError(f"{origin}: shared parts expand past {limit}")
        seen[id(value)] = value
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1, repeated) for item in value]
        return {str(key): copy(item, depth + 1, repeated) for key, item in value.items()}

    return copy(given, 0, False)


def _scalar(value: Any, origin: str) -> Any:
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str | Decimal):
        return str(value)
    raise InputError(f"{origin}: a {type(value).__name__} cannot be part of a Kubernetes object")
