"""Where a queue's quota is written, and how to change it there."""

import json
from collections.abc import Callable, Mapping
from functools import reduce
from operator import getitem
from typing import Any

from toolkit.formats.contents import Contents
from toolkit.formats.edit.edits import patched
from toolkit.formats.fields import Field, Root
from toolkit.formats.kinds.objects import describe
from toolkit.formats.kinds.sharing.elastic_quota import WEIGHT
from toolkit.formats.text.wrappers import Raw
from toolkit.model.errors import InputError, unknown
from toolkit.model.gangs import DEFAULT_QUEUE
from toolkit.model.sharing.elastic_quota import ElasticQuota
from toolkit.model.sharing.kueue import ClusterQueue
from toolkit.model.sharing.queues import Queue
from toolkit.model.units import CPU, format_quantity, whole_units

_DEFAULT = {
    "apiVersion": "scheduling.volcano.sh/v1beta1",
    "kind": "Queue",
    "metadata": {"name": DEFAULT_QUEUE},
}


def merged(raw: Raw, field: str, amounts: Raw) -> Raw:
    changed: Raw = patched(raw, ("spec", field), Field(raw)["spec"][field].mapping() | amounts)
    return changed


def _of_volcano(raw: Raw, amounts: Raw) -> Raw:
    return merged(raw, "capability", amounts)


def _of_koordinator(raw: Raw, amounts: Raw) -> Raw:
    """Its weight stays what its max was at its creation, as its webhook has written it down."""
    if WEIGHT not in Field(raw)["metadata"]["annotations"]:
        most = Field(raw)["spec"]["max"].mapping()
        weights = json.dumps({name: str(amount) for name, amount in (amounts | most).items()})
        raw = patched(raw, ("metadata", "annotations", WEIGHT), weights)
    return merged(raw, "max", amounts)


def _of_kueue(raw: Raw, amounts: Raw) -> Raw:
    """A resource that has several flavors is named with one: `a100/nvidia.com/gpu`."""
    places = {
        (flavor["name"].text(), own["name"].text()): (group.name, "flavors", flavor.name, own.name)
        for group in Field(raw)["spec"]["resourceGroups"]
        for flavor in group["flavors"]
        for own in flavor["resources"]
    }
    for name, amount in amounts.items():
        cells = [cell for cell in places if name in (cell[1], "/".join(cell))]
        if not cells:
            raise unknown(f"resource of {describe(raw)}", name, [*map("/".join, places)])
        stated = Field(raw)["spec"]["resourceGroups"].value
        paths = {cell: (*places[cell][:-1], "resources", places[cell][-1]) for cell in cells}
        owned = [
            c for c in cells if Field(reduce(getitem, paths[c], stated))["nominalQuota"].quantity()
        ]
        if len(chosen := owned or cells) > 1:
            options = " or ".join("/".join(cell) for cell in chosen)
            raise InputError(f"{describe(raw)} has {name} in several flavors; write {options}")
        raw = patched(raw, ("spec", "resourceGroups", *paths[chosen[0]], "nominalQuota"), amount)
    return raw


EDITS: dict[type, Callable[[Raw, Raw], Raw]] = {
    Queue: _of_volcano,
    ElasticQuota: _of_koordinator,
    ClusterQueue: _of_kueue,
}


def figures_of(queue: object) -> list[tuple[str, str, int]]:
    """Those that its edit can change: each one's name there, its resource and its amount."""
    if isinstance(queue, ClusterQueue):
        return [("/".join(cell), cell[1], own.nominal) for cell, own in queue.quotas.items()]
    limits = (
        queue.capability
        if isinstance(queue, Queue)
        else queue.most
        if isinstance(queue, ElasticQuota)
        else {}
    )
    return [(resource, resource, amount) for resource, amount in limits.items()]


def with_quota(contents: Contents, name: str, amounts: Mapping[str, Any]) -> list[Raw]:
    """Each object of that name that has a quota, with those resources changed."""
    given = Root(dict(amounts) if isinstance(amounts, Mapping) else amounts, "quota").required()
    texts = {resource: _text(resource, amount) for resource, amount in given.items()}
    queues = [item for item in contents.others if item.value and type(item.value) in EDITS]
    found = [
        EDITS[type(item.value)](item.raw, texts)
        for item in queues
        if item.value and item.value.key == name
    ]
    if not found and name == DEFAULT_QUEUE:  # Volcano makes that one itself
        return [EDITS[Queue](_DEFAULT, texts)]
    if not isinstance(name, str):
        raise InputError(f"expected the name of a queue, found {name!r:.70}")
    if not found:
        raise unknown("queue", name, [item.value.key for item in queues if item.value])
    return found


def _text(name: str, amount: Field) -> str:
    resource = CPU if name.rpartition("/")[2] == CPU else name
    return format_quantity(resource, whole_units(resource, amount.quantity()))
