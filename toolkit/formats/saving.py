"""Objects as one file, which replaces nothing that could be missed."""

import gzip
import hashlib
import json
import os
import re
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

from toolkit.formats.edit.redaction import redacted
from toolkit.formats.text.files import STANDARD_STREAM, StrPath, write_atomically
from toolkit.formats.text.wrappers import API_VERSION, FORMAT, FORMAT_VERSION, SAVED, Raw
from toolkit.model.errors import InputError

# Of the whole file, with zeros in its own place. It tells whether anyone has edited the file.
DIGEST, _BLANK = "scheduling.toolkit/sha256", b"0" * 64
_DIGEST_LINE = re.compile(rf'{DIGEST}"?: "([0-9a-f]{{64}})"'.encode())
_FORMAT_1 = re.compile(rf'\W*apiVersion\W+v1\W+metadata\W+annotations\W+{FORMAT}\W+1"'.encode())
_HEAD = 500  # bytes


def save_objects(objects: Iterable[Raw], path: StrPath) -> None:
    """As JSON or YAML, and gzipped or not, by the file's name."""
    from toolkit.formats.text.yaml_text import write_yaml

    name = os.fspath(path).lower()
    metadata = {"annotations": {FORMAT: str(FORMAT_VERSION), DIGEST: _BLANK.decode()}}
    # kubectl would apply `items`, and so strip the live objects of what was left out here.
    # With the kind last, a file that is cut off cannot pass for a whole one.
    document = {"apiVersion": API_VERSION, "metadata": metadata, "objects": redacted(objects)}
    document["kind"] = SAVED
    as_json = name.removesuffix(".gz").endswith(".json")
    try:
        data = (json.dumps(document, indent=1) if as_json else write_yaml([document])).encode()
    except UnicodeError:
        raise InputError(f"{path}: some text is not valid Unicode; save it as .json") from None
    _write_sealed(data, path)


def save_page(html: str, path: StrPath) -> None:
    """With a digest in a comment, so that only an untouched one is ever replaced."""
    seal = f'<!doctype html>\n<!-- {DIGEST}: "{_BLANK.decode()}" -->\n'
    _write_sealed((seal + html).encode(errors="backslashreplace"), path)


def _write_sealed(data: bytes, path: StrPath) -> None:
    name = os.fspath(path).lower()
    data = data.replace(_BLANK, hashlib.sha256(data).hexdigest().encode(), 1)
    write_atomically(path, gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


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
