"""Text or Python values to documents: plain dicts, lists and scalars, within the limits."""

import gc
import json
import re
from collections import Counter
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from toolkit.formats.fields import UNRENDERED, Unquoted
from toolkit.formats.limits import MAX_ALIASED_VALUES, MAX_DEPTH
from toolkit.model.errors import InputError

_NOT_SPACE = re.compile(r"\S")
_JSON_START = re.compile(r'\s*(\[\s*)*\{\s*"')
CUT_OFF = "the JSON ends too early; is the file cut off?"
_SCALARS = frozenset({str, int, bool, float, Unquoted, type(None)})
_CONTAINERS = {dict, list}
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH}"


def parse_text(text: str, origin: str, repeats: list[str]) -> list[Any]:
    """The documents in YAML, or in one or more JSON values. Of a repeated key the last wins."""
    from toolkit.formats.text.yaml_text import parse_yaml

    if not _JSON_START.match(text, 0, 1000):
        return parse_yaml(text, origin, repeats)
    try:
        return _parse_json(text, origin, repeats)
    except json.JSONDecodeError as error:
        if re.search(r"^(---|#)", text, re.MULTILINE):  # a YAML stream of JSON documents
            return parse_yaml(text, origin, repeats)
        cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        problem = CUT_OFF if cut_off else error.msg
        if "{{" in text[max(error.pos - 1, 0) : error.pos + 2]:
            problem = UNRENDERED
        raise InputError(f"{origin}: line {error.lineno}: {problem}") from None


def _parse_json(text: str, origin: str, repeats: list[str]) -> list[Any]:
    def as_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            repeats.append(f"{key} in {{{', '.join(found):.80}}}")
        return found

    decoder = json.JSONDecoder(
        parse_float=Unquoted, parse_constant=Unquoted, object_pairs_hook=as_dict
    )
    documents, position = [], 0
    while start := _NOT_SPACE.search(text, position):
        try:
            document, position = decoder.raw_decode(text, start.start())
        except RecursionError:
            raise InputError(f"{origin}: {_TOO_DEEP}") from None
        except (json.JSONDecodeError, InputError):
            raise
        except ValueError:
            raise InputError(f"{origin}: a number has thousands of digits") from None
        documents.append(document)
    check_depth(documents, origin)
    return documents


def check_depth(values: list[Any], origin: str, above: int = 0) -> None:
    """They lie within so many levels."""
    level = [value for value in values if type(value) in _CONTAINERS]
    for _ in range(MAX_DEPTH - 1 - above):  # the collector knows which values hold containers
        inner = filter(gc.is_tracked, gc.get_referents(*level))
        if not (level := [value for value in inner if type(value) is not Unquoted]):
            return
    if any(type(value) in _CONTAINERS for value in gc.get_referents(*level)):
        raise InputError(f"{origin}: {_TOO_DEEP}")


def copy_values(given: Any, origin: str) -> Any:
    """A private copy of what a program passed in, held to the same limits as a file."""
    seen: dict[int, Any] = {}
    repeats = 0

    def copy(value: Any, depth: int, repeated: bool) -> Any:
        nonlocal repeats
        if type(value) in _SCALARS:
            if type(value) is int and value.bit_length() > 256:
                raise InputError(f"{origin}: a number has more than 77 digits")
            return value
        if not isinstance(value, (dict, list, tuple, Mapping)):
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
        depth += 1
        if isinstance(value, (list, tuple)):
            return [item if type(item) is str else copy(item, depth, repeated) for item in value]
        return {
            str(key): item if type(item) is str else copy(item, depth, repeated)
            for key, item in value.items()
        }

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
