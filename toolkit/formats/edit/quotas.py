"""Where a queue's quota is written, and how to change it there."""

from collections.abc import Callable, Mapping
from typing import Any

from toolkit.formats.contents import Contents
from toolkit.formats.edit.edits import patched
from toolkit.formats.fields import Field, Root
from toolkit.formats.kinds.metadata import read_amounts
from toolkit.formats.text.wrappers import Raw
from toolkit.model.errors import InputError, unknown
from toolkit.model.gangs import DEFAULT_QUEUE
from toolkit.model.sharing.queues import Queue
from toolkit.model.units import format_quantity

_DEFAULT = {
    "apiVersion": "scheduling.volcano.sh/v1beta1",
    "kind": "Queue",
    "metadata": {"name": DEFAULT_QUEUE},
}


def _merged(field: str) -> Callable[[Raw, Raw], Raw]:
    def edit(raw: Raw, amounts: Raw) -> Raw:
        changed: Raw = patched(raw, ("spec", field), Field(raw)["spec"][field].mapping() | amounts)
        return changed

    return edit


_EDITS: dict[type, Callable[[Raw, Raw], Raw]] = {Queue: _merged("capability")}


def with_quota(contents: Contents, name: str, amounts: Mapping[str, Any]) -> list[Raw]:
    """Each object of that name that has a quota, with those resources changed."""
    given = read_amounts(
        Root(dict(amounts) if isinstance(amounts, Mapping) else amounts, "quota").required()
    )
    texts = {resource: format_quantity(resource, amount) for resource, amount in given.items()}
    queues = [item for item in contents.items if item.value and type(item.value) in _EDITS]
    found = [
        _EDITS[type(item.value)](item.raw, texts)
        for item in queues
        if item.value and item.value.key == name
    ]
    if not found and name == DEFAULT_QUEUE:  # Volcano makes that one itself
        return [_EDITS[Queue](_DEFAULT, texts)]
    if not isinstance(name, str):
        raise InputError(f"expected the name of a queue, found {name!r:.70}")
    if not found:
        raise unknown("queue", name, [item.value.key for item in queues if item.value])
    return found
