"""A schema lists the fields to keep: a dict for a mapping, a list for a list, KEEP for a plain
setting, or a function. Whatever it does not list is dropped.
"""

import json
from collections.abc import Callable
from typing import Any

from toolkit.formats.fields import Field

Schema = Any
KEEP = object()


def kept(value: Any, schema: Schema) -> Any:
    if value is None:
        return None
    if schema is KEEP:
        return None if isinstance(value, dict | list) else value
    if isinstance(schema, list):
        return [kept(item, schema[0]) for item in value] if isinstance(value, list) else None
    if not isinstance(schema, dict):
        return schema(value)
    fields = (
        {key: kept(item, schema[key]) for key, item in value.items() if key in schema}
        if isinstance(value, dict)
        else {}
    )
    return {key: item for key, item in fields.items() if item is not None}


def plain(names: str) -> dict[str, Schema]:
    return dict.fromkeys(names.split(), KEEP)


def alike(names: str, schema: Schema) -> dict[str, Schema]:
    return dict.fromkeys(names.split(), schema)


def hidden(value: Any) -> str:
    """For a text of which only its presence matters."""
    return "hidden" if value != "" else ""


def in_json(schema: Schema) -> Callable[[Any], str | None]:
    def convert(text: Any) -> str | None:
        try:
            return json.dumps(kept(Field(text).json().value, schema), separators=(",", ":"))
        except ValueError:
            return None

    return convert
