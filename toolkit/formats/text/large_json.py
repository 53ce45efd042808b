"""A large list of objects in JSON, a block at a time. Parts that replicas repeat are shared."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import IO, Any

import msgspec

from toolkit.formats.fields import Unquoted
from toolkit.formats.limits import MAX_DEPTH
from toolkit.formats.text.documents import CUT_OFF, check_depth
from toolkit.model.errors import InputError

REMEMBERED = 4096  # parts; kubectl lists a workload's pods next to each other
BLOCK, MAX_ITEM = 2**18, 2**23  # bytes
_ABOVE_A_PART = 4  # levels: the document, its list, an object, and its spec or status
_NOT_OPENING = bytes(set(range(256)) - set(b"{["))
_FIRST_ITEM = re.compile(rb'"(items|objects)"\s*:\s*\[(\s*\{\s*"\w+")')
_TAKEN = {"\0": "the items that were taken out"}

# The fields of an object's metadata, spec and status are only skipped over at first.
_Scalar = str | int | bool | None
_Objects = list[dict[str, dict[str, msgspec.Raw] | list[Any] | _Scalar]]
_OUTLINE = msgspec.json.Decoder(
    dict[str, _Objects | dict[str, Any] | _Scalar] | _Objects, float_hook=Unquoted
)
_ANYTHING = msgspec.json.Decoder(float_hook=Unquoted)


def parse_list(file: IO[bytes], origin: str) -> Any:
    """The document; or None for anything else, valid or not, which `parse_text` can tell."""

    @lru_cache(REMEMBERED)
    def decode(part: bytes) -> Any:
        value = _ANYTHING.decode(part)
        if len(part) > MAX_DEPTH and len(part.translate(None, _NOT_OPENING)) > MAX_DEPTH // 2:
            check_depth([value], origin, _ABOVE_A_PART)
        return value

    try:
        items, key, rest = _taken_out(file, lambda some: _fill_in(some, decode, origin))
        document = _OUTLINE.decode(rest)
        for part in document.values() if type(document) is dict else [document]:
            if type(part) is list:
                _fill_in(part, decode, origin)
            else:
                check_depth([part], origin, 1)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if "truncated" in str(error):
            raise InputError(f"{origin}: {CUT_OFF}") from None
        return None
    if items:
        listed = document.get(key) if type(document) is dict else None
        if type(listed) is not list or listed[:1] != [_TAKEN]:
            return None  # they were of some other list
        listed[:1] = items
    return document


def _taken_out(
    file: IO[bytes], fill_in: Callable[[list[Any]], None]
) -> tuple[list[Any], str, bytes]:
    """As many items as can be read block by block, the key of their list, and the text without.

    A block is cut where an item seems to begin as the first did. If it then decodes, one did.
    """
    text, items = file.read(BLOCK), list[Any]()
    if not (first := _FIRST_ITEM.search(text, 0, 1000)):
        return items, "", text + file.read()
    head, text = text[: first.start(2)], b"[" + text[first.start(2) :]
    while len(text) < MAX_ITEM and (block := file.read(BLOCK)):
        if (cut := (text := text + block).rfind(b"," + first[2])) < 0:
            continue
        try:
            some: Any = _OUTLINE.decode(b"".join([memoryview(text)[:cut], b"]"]))
        except msgspec.DecodeError:
            break
        fill_in(some)
        items += some
        text = b"[" + text[cut + 1 :]
    mark = msgspec.json.encode(_TAKEN) + b"," if items else b""
    return items, first[1].decode(), b"".join([head, mark, text[1:], file.read()])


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
