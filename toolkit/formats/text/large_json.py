"""A large list of objects in JSON. Parts that replicas repeat are decoded once, and shared."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from toolkit.formats.fields import Unquoted
from toolkit.formats.limits import MAX_DEPTH
from toolkit.formats.text.documents import CUT_OFF, check_depth
from toolkit.model.errors import InputError

REMEMBERED = 4096  # parts; kubectl lists a workload's pods next to each other
_ABOVE_A_PART = 4  # levels: the document, its list, an object, and its spec or status

# The fields of an object's metadata, spec and status are only skipped over at first.
_Scalar = str | int | bool | None
_Objects = list[dict[str, dict[str, msgspec.Raw] | list[Any] | _Scalar]]
_OUTLINE = msgspec.json.Decoder(
    dict[str, _Objects | dict[str, Any] | _Scalar] | _Objects, float_hook=Unquoted
)
_ANYTHING = msgspec.json.Decoder(float_hook=Unquoted)


def parse_list(data: bytes, origin: str) -> Any:
    """The document; or None for anything else, valid or not, which `parse_text` can tell."""

    @lru_cache(REMEMBERED)
    def decode(part: bytes) -> Any:
        value = _ANYTHING.decode(part)
        if len(part) > MAX_DEPTH and part.count(b"{") + part.count(b"[") > MAX_DEPTH // 2:
            check_depth([value], origin, _ABOVE_A_PART)
        return value

    try:
        document = _OUTLINE.decode(data)
        for part in document.values() if type(document) is dict else [document]:
            if type(part) is list:
                _fill_in(part, decode, origin)
            else:
                check_depth([part], origin, 1)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if "truncated" in str(error):
            raise InputError(f"{origin}: {CUT_OFF}") from None
        return None
    return document


def _fill_in(objects: list[Any], decode: Callable[[bytes], Any], origin: str) -> None:
    """Most fields are as in the object before, and to compare them is cheaper than a look-up."""
    latest: dict[str, tuple[dict[str, msgspec.Raw], dict[str, Any]]] = {}
    for raw in objects:
        for name, part in raw.items():
            if type(part) is dict:
                texts, values = latest.get(name) or ({}, {})
                raw[name] = {
                    key: values[key] if text == texts.get(key) else decode(bytes(text))
                    for key, text in part.items()
                }
                latest[name] = part, raw[name]
            elif type(part) is list:
                check_depth([part], origin, _ABOVE_A_PART - 1)
