"""Paths to bytes and text."""

import codecs
import gzip
import io
import os
import sys
import zipfile
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import IO

from toolkit.formats.limits import MAX_COMPRESSION, MAX_FILE_BYTES, MAX_SMALL_BYTES
from toolkit.model.errors import InputError

StrPath = str | os.PathLike[str]
STANDARD_STREAM, STANDARD_INPUT = "-", "standard input"  # as a path, and in messages


def bundled(folder: str) -> Path:
    """`data` or `notebooks`, in an installed wheel or in a checkout."""
    package = Path(__file__).parents[2]
    packed = package / "_bundled"
    return (packed if packed.is_dir() else package.parent) / folder


def files_at(source: StrPath, suffixes: Collection[str]) -> list[Path]:
    """The file itself, or a folder's files of those kinds, by name, hidden ones aside."""
    if not os.fspath(source):
        raise InputError("the path is empty")
    path = Path(os.path.expanduser(source))
    if not os.path.isdir(path):
        return [path]
    found = sorted(
        file
        for file in path.rglob("*")
        if _is_wanted(file.relative_to(path), suffixes) and file.is_file()
    )
    if not found:
        raise InputError(f"{path}: the folder has no {' or '.join(suffixes)} file")
    return found


def _is_wanted(within: Path, suffixes: Collection[str]) -> bool:
    is_hidden = any(part.startswith(".") or part == "__MACOSX" for part in within.parts)
    return not is_hidden and Path(within.name.lower().removesuffix(".gz")).suffix in suffixes


def read_texts(path: Path, suffixes: Collection[str]) -> Iterator[tuple[str, str]]:
    return ((origin, decoded(data, origin)) for origin, data in read_files(path, suffixes))


def read_files(path: Path, suffixes: Collection[str]) -> list[tuple[str, bytes]]:
    """(origin, bytes) for a file, gzipped or not, or for a ZIP archive as for its folder."""
    origin = STANDARD_INPUT if str(path) == STANDARD_STREAM else str(path)
    return unpacked(_read(path, origin), origin, suffixes)


def _read(path: Path, origin: str) -> bytes:
    try:
        if str(path) == STANDARD_STREAM:
            return _limited(sys.stdin.buffer, origin)
        if path.is_char_device():
            raise InputError(f"{origin}: is a device, not a file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _too_large(origin, MAX_FILE_BYTES)
        with path.open("rb") as file:
            return file.read() if path.is_file() else _limited(file, origin)
    except FileNotFoundError:
        raise InputError(f"{origin}: no such file or folder{_suggestion(path)}") from None
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{origin}: cannot be read: {error}") from None


def unpacked(data: bytes, origin: str, suffixes: Collection[str]) -> list[tuple[str, bytes]]:
    try:
        if data.startswith(b"PK\x03\x04"):
            return list(_unzipped(data, _unpacked_limit(len(data)), origin, suffixes))
        if data.startswith(b"\x1f\x8b"):
            data = _gunzipped(data, origin)
    except InputError:
        raise
    except Exception as error:  # each method of compression has errors of its own
        raise InputError(f"{origin}: cannot be unpacked; is it cut off? ({error})") from None
    return [(origin, data)]


def _suggestion(path: Path) -> str:
    near = get_close_matches(path.name, [file.name for file in path.parent.glob("*")], n=1)
    return f"; did you mean {path.with_name(near[0])}?" if near else ""


def _limited(file: IO[bytes], origin: str) -> bytes:
    """For a stream, whose size is not known beforehand."""
    data = io.BytesIO()
    while data.write(file.read(2**24)):
        if data.tell() > MAX_FILE_BYTES:
            raise _too_large(origin, MAX_FILE_BYTES)
    return data.getvalue()


def _unpacked_limit(packed: int) -> int:
    return min(MAX_SMALL_BYTES + MAX_COMPRESSION * packed, MAX_FILE_BYTES)


def _gunzipped(data: bytes, origin: str) -> bytes:
    packed = io.BytesIO(data)
    with gzip.open(packed) as file:
        while file.read(2**20):  # measure first, so that a bomb is never held in memory
            if file.tell() > (limit := _unpacked_limit(packed.tell())):
                raise _too_large(origin, limit, "unpacks to")
    return gzip.decompress(data)


def _unzipped(
    data: bytes, limit: int, origin: str, suffixes: Collection[str]
) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "[Content_Types].xml" in archive.namelist():
            raise InputError(f"{origin}: is an Office document; save it as CSV or text")
        files = [member for member in archive.infolist() if not member.is_dir()]
        members = [member for member in files if _is_wanted(Path(member.filename), suffixes)]
        members = sorted(members or files[: len(files) == 1], key=lambda m: Path(m.filename))
        if not members:
            raise InputError(f"{origin}: the archive has no {' or '.join(suffixes)} file")
        if sum(member.file_size for member in members) > limit:
            raise _too_large(origin, limit, "unpacks to")
        for member in members:
            name = f"{origin}:{member.filename}"
            with archive.open(member) as file:
                packed = file.read(member.file_size)
            data = _gunzipped(packed, name) if name.lower().endswith(".gz") else packed
            if (limit := limit - len(data)) < 0:
                raise _too_large(origin, limit + len(data), "unpacks to")
            yield name, data


def _too_large(origin: str, limit: int, verb: str = "is") -> InputError:
    advice = "`toolkit dump` writes only what scheduling reads"
    return InputError(f"{origin}: {verb} more than the limit of {limit // 2**20} MiB; {advice}")


def decoded(data: bytes, origin: str) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{origin}: line {line}: is binary, or not UTF-8; save it so") from None
    if "\0" in text:
        raise InputError(f"{origin}: is binary, or not UTF-8; save it so")
    if not text or text.isspace():
        raise InputError(f"{origin}: is empty")
    return text
