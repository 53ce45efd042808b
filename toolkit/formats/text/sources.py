"""What `load` is given, to the objects in it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from toolkit.formats.fields import Root
from toolkit.formats.text.documents import copy_values, parse_text
from toolkit.formats.text.files import (
    STANDARD_INPUT,
    STANDARD_STREAM,
    StrPath,
    files_at,
    read_texts,
)
from toolkit.formats.text.wrappers import Raw, unwrap
from toolkit.model.errors import InputError
from toolkit.model.notes import Note

_REPEATED = "Of a repeated key the last value counts, as with kubectl"
Source = StrPath | Mapping[str, Any] | Iterable[Any]


SUFFIXES = (".yaml", ".yml", ".json")


class NotedOrigin(str):
    """The origin of a file's first object, which carries the notes on the file's text."""

    notes: tuple[Note, ...] = ()


def objects_in(source: Source) -> Iterator[tuple[Raw, str]]:
    """Each object, with the name of the file that it came from."""
    if isinstance(source, str | os.PathLike):
        for path in files_at(source, SUFFIXES):
            for origin, text in read_texts(path, SUFFIXES):
                yield from objects_in_text(text, origin)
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


def objects_in_text(text: str, origin: str) -> Iterator[tuple[Raw, str]]:
    repeats: list[str] = []
    documents, noted = parse_text(text, origin, repeats), NotedOrigin(origin)
    noted.notes = tuple(Note(_REPEATED, f"{origin}: {where}") for where in repeats)
    if all(document is None for document in documents):
        raise InputError(f"{origin}: is empty but for comments")
    for number, document in enumerate(documents, 1):
        place = f"{origin}: document {number}" if len(documents) > 1 else origin
        for raw in unwrap(Root(document, place)):
            yield raw, noted if repeats else origin
            repeats = []
