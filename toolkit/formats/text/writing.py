"""Bytes to a file, which is never left half written."""

import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from toolkit.formats.text.files import STANDARD_STREAM, StrPath
from toolkit.model.errors import InputError


def write_atomically(target: StrPath, data: bytes | Iterable[bytes]) -> None:
    """Whatever happens, a file is either as it was or whole. A pipe or a device is written to."""
    chunks = [data] if isinstance(data, bytes) else data
    try:
        if target == STANDARD_STREAM:
            _print(chunks)
        elif (path := Path(os.path.expanduser(target))).exists() and not path.is_file():
            with path.open("wb") as file:
                file.writelines(chunks)
        else:
            _replace(Path(os.path.realpath(path)), chunks)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}") from None


def _print(chunks: Iterable[bytes]) -> None:
    sys.stdout.flush()
    if stream := getattr(sys.stdout, "buffer", None):
        stream.writelines(chunks)
    else:  # a notebook's takes only text
        sys.stdout.writelines(chunk.decode() for chunk in chunks)
    sys.stdout.flush()


def _replace(path: Path, chunks: Iterable[bytes]) -> None:
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    with _removed_at_the_end(draft):
        with draft.open("xb") as file:
            if path.is_file():
                draft.chmod(path.stat().st_mode)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def _removed_at_the_end(draft: Path) -> Iterator[None]:
    """Even after SIGTERM, which would end the process with no `finally` run."""

    def remove_and_end(*_: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    is_ours = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if is_ours := is_ours and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, remove_and_end)
    try:
        yield
    finally:
        draft.unlink(missing_ok=True)
        if is_ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
