"""Objects as one file, which replaces nothing that could be missed."""

import gzip
import hashlib
import json
import os
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from toolkit.formats.collector import collector_paused
from toolkit.formats.edit.redaction import redacted
from toolkit.formats.text.files import STANDARD_STREAM, StrPath
from toolkit.formats.text.wrappers import API_VERSION, FORMAT, FORMAT_VERSION, SAVED, Raw
from toolkit.formats.text.writing import write_atomically
from toolkit.model.errors import InputError

# Of the whole file, with zeros in its own place. It tells whether anyone has edited the file.
DIGEST, _BLANK = "scheduling.toolkit/sha256", b"0" * 64
_DIGEST_LINE = re.compile(rf'{DIGEST}"?: "([0-9a-f]{{64}})"'.encode())
_FORMAT_1 = re.compile(rf'\W*apiVersion\W+v1\W+metadata\W+annotations\W+{FORMAT}\W+1"'.encode())
_HEAD, _BATCH = 500, 2000  # bytes; objects


def save_objects(objects: Sequence[Raw], path: StrPath) -> None:
    """As JSON or YAML, and gzipped or not, by the file's name."""
    metadata = {"annotations": {FORMAT: str(FORMAT_VERSION), DIGEST: _BLANK.decode()}}
    # kubectl would apply `items`, and so strip the live objects of what was left out here.
    # With the kind last, a file that is cut off cannot pass for a whole one.
    frame = {"apiVersion": API_VERSION, "metadata": metadata, "objects": [], "kind": SAVED}
    as_json = os.fspath(path).lower().removesuffix(".gz").endswith(".json")
    try:
        with collector_paused():
            chunks = [text.encode() for text in (_json if as_json else _yaml)(frame, objects)]
    except UnicodeError:
        raise InputError(f"{path}: some text is not valid Unicode; save it as .json") from None
    _write_sealed(chunks, path)


def _batches(objects: Sequence[Raw]) -> Iterator[list[Raw]]:
    """A few at a time, so that no second copy of a large scenario is ever held."""
    starts = range(0, len(objects), _BATCH)
    return filter(None, (redacted(objects[start : start + _BATCH]) for start in starts))


def _json(frame: Raw, objects: Sequence[Raw]) -> Iterator[str]:
    """Of a large scenario, an object on each line."""
    head, tail = json.dumps(frame, indent=1).split("[]")
    encode = json.JSONEncoder(indent=1 if len(objects) <= _BATCH else None).encode
    yield f"{head}[\n"
    for number, batch in enumerate(_batches(objects)):
        yield ",\n" * bool(number) + ",\n".join(map(encode, batch))
    yield f"\n ]{tail}"


def _yaml(frame: Raw, objects: Sequence[Raw]) -> Iterator[str]:
    from toolkit.formats.text.yaml_text import write_yaml

    head, tail = write_yaml([frame]).split(" []\n")
    lists = [write_yaml([batch]) for batch in _batches(objects)]
    yield from (head, "\n" if lists else " []\n", *lists, tail)


def save_page(html: str, path: StrPath) -> None:
    """With a digest in a comment, so that only an untouched one is ever replaced."""
    seal = f'<!doctype html>\n<!-- {DIGEST}: "{_BLANK.decode()}" -->\n'
    _write_sealed([(seal + html).encode(errors="backslashreplace")], path)


def _write_sealed(chunks: list[bytes], path: StrPath) -> None:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    chunks[0] = chunks[0].replace(_BLANK, digest.hexdigest().encode(), 1)
    is_packed = os.fspath(path).lower().endswith(".gz")
    write_atomically(path, gzip.compress(b"".join(chunks), 6, mtime=0) if is_packed else chunks)


def check_target(path: StrPath, inputs: Collection[str] = (), *, overwrite: bool) -> None:
    """Refuse to replace one of the `inputs`, or a file that is not as the toolkit wrote it."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"expected the path of a file, found {path!r:.70}")
    target = os.path.realpath(os.path.expanduser(path))
    if (
        overwrite
        or path == STANDARD_STREAM
        or not (os.path.exists(target) and Path(target).is_file())
    ):
        return
    if any(os.path.exists(given) and Path(given).samefile(target) for given in inputs):
        problem = "is one of the inputs"
    elif not Path(target).stat().st_size:
        return
    elif not _is_untouched(Path(target)):
        problem = "exists, and is not as the toolkit wrote it"
    elif STANDARD_STREAM in inputs:
        problem = "exists, and may be what was piped in"
    else:
        return
    raise InputError(f"{path}: {problem}; to replace it, give --force or overwrite=True")


def _is_untouched(path: Path) -> bool:
    try:
        with gzip.open(path) if path.name.lower().endswith(".gz") else path.open("rb") as file:
            head = file.read(_HEAD)
            if not (stated := _DIGEST_LINE.search(head)):
                return bool(_FORMAT_1.match(head))
            digest = hashlib.sha256(head.replace(stated[1], _BLANK, 1))
            while chunk := file.read(2**20):
                digest.update(chunk)
    except (OSError, EOFError, zlib.error):
        return False
    return digest.hexdigest().encode() == stated[1]
