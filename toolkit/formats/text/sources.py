"""What `load` is given, to the objects in it."""

import codecs
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from itertools import repeat
from pathlib import Path
from typing import IO, Any

from toolkit.formats.fields import Root
from toolkit.formats.limits import MAX_FILE_BYTES
from toolkit.formats.text.documents import copy_values, parse_text
from toolkit.formats.text.files import (
    STANDARD_INPUT,
    STANDARD_STREAM,
    StrPath,
    decoded,
    files_at,
    read_files,
)
from toolkit.formats.text.wrappers import Raw, unwrap
from toolkit.model.errors import InputError
from toolkit.model.notes import Note

_REPEATED = "Of a repeated key the last value counts, as with kubectl"
Source = StrPath | Mapping[str, Any] | Iterable[Any]

LARGE_BYTES = 8 * 2**20  # a program wrote such a file, so repeated keys are not looked for
_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
SUFFIXES = (".yaml", ".yml", ".json")


class NotedOrigin(str):
    """The origin of a file's first object, which carries the notes on the file's text."""

    notes: tuple[Note, ...] = ()


def objects_in(source: Source) -> Iterator[tuple[Raw, str]]:
    """Each object, with the name of the file that it came from."""
    if isinstance(source, str | os.PathLike):
        for path in files_at(source, SUFFIXES):
            yield from _objects_at(path)
    elif isinstance(source, Mapping):
        yield from objects_in([source])
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        items = list(source)
        if items and all(isinstance(item, str | os.PathLike) for item in items):
            for item in items:
                yield from objects_in(item)
        else:
            objects = Root(copy_values(items, "the objects"), "the objects")
            yield from ((raw, "") for raw in unwrap(objects))
    else:
        raise InputError(f"expected a path or Kubernetes objects, found {source!r:.70}")


def files_behind(origins: Iterable[str]) -> frozenset[str]:
    """The absolute paths of some objects' origins, and `-` for standard input."""
    return frozenset(
        STANDARD_STREAM if origin == STANDARD_INPUT else os.path.realpath(origin)
        for origin in set(origins) - {""}
    )


def _objects_at(path: Path) -> Iterator[tuple[Raw, str]]:
    if (document := _streamed(path)) is not None:
        yield from zip(unwrap(Root(document, str(path))), repeat(str(path)))
        return
    for origin, data in read_files(path, SUFFIXES):
        yield from objects_in_file(data, origin)


def _streamed(path: Path) -> Any:
    """Large, plain JSON is never held whole. Anything else, and any fault, is for `read_files`."""
    with suppress(OSError):
        is_file = str(path) != STANDARD_STREAM and path.is_file()
        if is_file and LARGE_BYTES <= path.stat().st_size <= MAX_FILE_BYTES:
            with path.open("rb") as file:
                return _parse_large(file, str(path)) if file.peek().startswith(b"{") else None
    return None


def _parse_large(file: IO[bytes], origin: str) -> Any:
    from toolkit.formats.text.large_json import parse_list

    return parse_list(file, origin)


def _documents(data: bytes, origin: str, repeats: list[str]) -> list[Any]:
    if len(data) >= LARGE_BYTES:
        data = decoded(data, origin).encode() if data.startswith(_MARKS) else data
        if (document := _parse_large(BytesIO(data), origin)) is not None:
            return [document]
    return parse_text(decoded(data, origin), origin, repeats)


def objects_in_file(data: bytes, origin: str) -> Iterator[tuple[Raw, str]]:
    repeats: list[str] = []
    documents, noted = _documents(data, origin, repeats), NotedOrigin(origin)
    noted.notes = tuple(Note(_REPEATED, f"{origin}: {where}") for where in repeats)
    if all(document is None for document in documents):
        raise InputError(f"{origin}: is empty but for comments")
    for number, document in enumerate(documents, 1):
        place = f"{origin}: document {number}" if len(documents) > 1 else origin
        for raw in unwrap(Root(document, place)):
            yield raw, noted if repeats else origin
            repeats = []
