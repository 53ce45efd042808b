"""The what-ifs on one object. Each changes the object and its value alike, without reading."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, reduce
from typing import Any, NamedTuple

from toolkit.formats.fields import Field
from toolkit.formats.kinds.gangs import MIN_ANNOTATION, MIN_LABEL
from toolkit.formats.kinds.nodes import RATIOS, RAW_ALLOCATABLE, zone_id
from toolkit.formats.kinds.objects import Parsed
from toolkit.formats.kinds.pods import RESOURCE_STATUS
from toolkit.formats.limits import MAX_ALLOCATABLE
from toolkit.formats.text.wrappers import Raw
from toolkit.kernels.amplification import amplified_allocatable, amplify_one
from toolkit.model.errors import InputError
from toolkit.model.gangs import PodGroup
from toolkit.model.nodes import Amounts, Node, Topology
from toolkit.model.pods import Pod
from toolkit.model.units import CPU, format_quantity

Path = tuple[str | int, ...]


def patched(raw: Any, path: Path, value: Any) -> Any:
    """A copy of `raw` with `value` at `path`, sharing everything else."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        return [*raw[:step], patched(raw[step], rest, value), *raw[step + 1 :]]
    return (raw or {}) | {step: patched((raw or {}).get(step), rest, value)}


def as_replacement(new: Raw, old: Raw) -> Raw:
    """`new` with what an apply leaves alone: the age and the owners, and a pod's place."""
    kept: list[tuple[str, ...]] = [
        ("metadata", "creationTimestamp"),
        ("metadata", "ownerReferences"),
    ]
    if new["kind"] == "Pod":
        kept += ("spec", "nodeName"), ("metadata", "annotations", RESOURCE_STATUS)
    for path in kept:
        before, after = (reduce(Field.__getitem__, path, Field(raw)) for raw in (old, new))
        if before and not after:
            new = patched(new, path, before.value)
    return new


def _annotated(raw: Raw, key: str, value: Any) -> Raw:
    annotated: Raw = patched(raw, ("metadata", "annotations", key), json.dumps(value))
    return annotated


class _Amplified(NamedTuple):
    cpu: int
    as_written: str
    raw: Amounts
    ratios: Mapping[str, float]
    annotations: dict[str, str]


@lru_cache(1024)
def _amplified(
    cpu: int, raw: tuple[tuple[str, int], ...], ratios: tuple[tuple[str, float], ...], ratio: float
) -> _Amplified | None:
    """None if it would be too large. Most nodes are alike."""
    unamplified, stated = {CPU: cpu, **dict(raw)}, {**dict(ratios), CPU: ratio}
    if unamplified[CPU] * ratio > MAX_ALLOCATABLE:
        return None
    annotations = {RATIOS: json.dumps(stated)}
    if CPU not in dict(raw):
        recorded = {name: format_quantity(name, amount) for name, amount in unamplified.items()}
        annotations[RAW_ALLOCATABLE] = json.dumps(recorded)
    cpu = int(amplified_allocatable(unamplified[CPU], ratio))
    return _Amplified(cpu, format_quantity(CPU, cpu), unamplified, stated, annotations)


def node_at_ratio(item: Parsed, node: Node, ratio: float) -> Parsed:
    cpu = node.allocatable.get(CPU, 0)
    if (new := _amplified(cpu, (*node.raw.items(),), (*node.ratios.items(),), ratio)) is None:
        raise InputError(f"Node {node.key}: its CPU at ratio {ratio} is above the limit of 2^56")
    metadata, status = item.raw["metadata"], item.raw.get("status") or {}
    listed = status.get("capacity") if status.get("allocatable") is None else status["allocatable"]
    raw = item.raw | {
        "metadata": metadata
        | {"annotations": (metadata.get("annotations") or {}) | new.annotations},
        "status": status | {"allocatable": (listed or {}) | {CPU: new.as_written}},
    }
    value = node.offering({**node.allocatable, CPU: new.cpu}, new.raw, new.ratios)
    return Parsed(raw, value, *item[2:])


def topology_at_ratio(item: Parsed, topology: Topology, ratio: float) -> Parsed:
    """Zones that were reported amplified go back to their raw size, and up by the new ratio."""
    if topology.ratios is None:
        return item
    before = max(topology.ratios.get(CPU, 1), 1)
    ratios = {**topology.ratios, CPU: ratio}
    raw, zones = _annotated(item.raw, RATIOS, ratios), list(topology.zones)
    for position, zone in enumerate(Field(raw)["zones"]):
        if (number := zone_id(zone)) is not None and CPU in zones[number]:
            cpu = amplify_one(int(topology.zones[number][CPU] / before + 1e-6), ratio)
            zones[number] = {**zones[number], CPU: cpu}
            names = [resource["name"].text() for resource in zone["resources"]]
            path = "zones", position, "resources", names.index(CPU), "allocatable"
            raw = patched(raw, path, format_quantity(CPU, cpu))
    return item._replace(raw=raw, value=replace(topology, zones=tuple(zones), ratios=ratios))


def pod_group_with_min(item: Parsed, group: PodGroup, minimum: int) -> Parsed:
    value = replace(group, spec=replace(group.spec, min_member=minimum))
    return item._replace(raw=patched(item.raw, ("spec", "minMember"), minimum), value=value)


def template_with_min(template: Raw, minimum: int) -> Raw:
    """For a pod, or a template, that defines its gang itself."""
    labelled = MIN_LABEL in Field(template)["metadata"]["labels"]
    place = ("labels", MIN_LABEL) if labelled else ("annotations", MIN_ANNOTATION)
    changed: Raw = patched(template, ("metadata", *place), str(minimum))
    return changed


def pod_with_min(item: Parsed, pod: Pod, minimum: int) -> Parsed:
    assert pod.membership is not None and pod.membership.spec is not None
    membership = replace(pod.membership, spec=replace(pod.membership.spec, min_member=minimum))
    value = pod._replace(membership=membership)
    return item._replace(raw=template_with_min(item.raw, minimum), value=value)
