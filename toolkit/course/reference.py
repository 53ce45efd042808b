"""Every public name, with its signature and docstring."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import toolkit

INTERNAL = "For the rest of the package"


class Entry(NamedTuple):
    name: str
    signature: str
    text: str  # Markdown


def entries() -> Iterator[Entry]:
    for name in sorted(toolkit.__all__, key=str.lower):
        value = getattr(toolkit, name)
        yield _entry(f"toolkit.{name}", value)
        if inspect.ismodule(value):
            members = {own: getattr(value, own) for own in value.__all__}
        else:
            members = dict(vars(value)) if inspect.isclass(value) else {}
        for own, member in members.items():
            is_code = callable(member) or isinstance(member, property | cached_property)
            text = (is_code and member.__doc__) or INTERNAL
            if not own.startswith("_") and INTERNAL.lower() not in text.lower():
                yield _entry(f"toolkit.{name}.{own}", member)


def _entry(name: str, value: Any) -> Entry:
    signature = ""
    if inspect.isfunction(inspect.unwrap(value)):
        listed = inspect.signature(value).parameters.values()
        bare = [own.replace(annotation=own.empty) for own in listed if own.name != "self"]
        signature = re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(bare)))
    parts = inspect.cleandoc(value.__doc__ or "").split("\n\n")
    fenced = [f"```pycon\n{part}\n```" if part.startswith(">>>") else part for part in parts]
    return Entry(name, signature, "\n\n".join(fenced))
