"""A scenario's objects as one file: a List that carries the format's version."""

import gzip
import json
import os

from toolkit.formats.files import StrPath, write_atomically
from toolkit.formats.wrappers import FORMAT, FORMAT_VERSION, Raw
from toolkit.model.errors import InputError


def save_objects(objects: list[Raw], path: StrPath) -> None:
    """As JSON or YAML, and gzipped or not, by the file's name."""
    from toolkit.formats.yaml_text import write_yaml

    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"expected the path of a file, found {path!r:.70}")
    name, metadata = os.fspath(path).lower(), {"annotations": {FORMAT: str(FORMAT_VERSION)}}
    # With the kind last, a file that is cut off cannot pass for a whole one.
    document = {"apiVersion": "v1", "metadata": metadata, "items": objects, "kind": "List"}
    as_json = name.removesuffix(".gz").endswith(".json")
    try:
        data = (json.dumps(document, indent=1) if as_json else write_yaml([document])).encode()
    except UnicodeError:
        raise InputError(f"{path}: some text is not valid Unicode; save it as .json") from None
    write_atomically(path, gzip.compress(data, mtime=0) if name.endswith(".gz") else data)
