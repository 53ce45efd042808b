"""Where each gang's `minMember` is written, and how to change it there."""

from functools import cache, partial

from toolkit.formats.contents import Contents
from toolkit.formats.edit import edits
from toolkit.formats.edit.manifests import with_gang_minimum, with_templates
from toolkit.formats.fields import Field
from toolkit.formats.kinds.objects import ObjectReader, Parsed, type_of
from toolkit.formats.kinds.workloads.kubeflow import ROLE_FIELDS
from toolkit.formats.parts import Parts
from toolkit.formats.text.wrappers import Raw, unwrap
from toolkit.model.events import Object, Ref, Timeline, ref_to
from toolkit.model.gangs import VOLCANO_GROUP, PodGroup
from toolkit.model.pods import Pod
from toolkit.workloads.volcano_job import VolcanoJob
from toolkit.workloads.workload import Workload

_KUBEFLOW = ("spec", "runPolicy", "schedulingPolicy", "minAvailable")
QUORUM_FIELDS: dict[tuple[str, str], edits.Path] = {
    **{("kubeflow.org", kind): _KUBEFLOW for kind in ROLE_FIELDS},
    ("batch.volcano.sh", "Job"): ("spec", "minAvailable"),
}


def gangs_defined_by(value: Object | None, contents: Contents) -> list[str]:
    """The gangs whose minimum is a field of this object."""
    if isinstance(value, PodGroup):
        return [contents.namesakes.get((value.key, value.group), value.key)]
    if isinstance(value, Pod):
        return [value.membership.gang] if value.membership and value.membership.spec else []
    if isinstance(value, VolcanoJob):
        return [contents.namesakes.get((value.key, VOLCANO_GROUP), value.key)]
    if not isinstance(value, Workload):
        return []
    if hasattr(value, "gang") and not value.kind.startswith("Ray"):
        return [value.key]
    return [gang for made in value.replicas for gang in gangs_defined_by(made.template, contents)]


def defined_gangs(contents: Contents) -> list[str]:
    values: list[Object] = [*contents.ever(PodGroup), *contents.workloads, *contents.sample_pods]
    return list(dict.fromkeys(g for value in values for g in gangs_defined_by(value, contents)))


def with_minimum(contents: Contents, gangs: set[str], minimum: int) -> Parts:
    """The scenario's objects, with the first definition of each of `gangs` changed."""
    seen = set(map(ref_to, contents.values)) if contents.events else set()

    @cache
    def reader() -> ObjectReader:
        return ObjectReader(
            [*(other.raw for other in contents.others), *contents.parts.sample_objects]
        )

    def changed(item: Parsed) -> Parsed:
        value = item.value
        if type(value) is not Timeline and gangs.isdisjoint(gangs_defined_by(value, contents)):
            return item
        if isinstance(value, PodGroup):
            return edits.pod_group_with_min(item, value, minimum)
        if isinstance(value, Pod):
            return edits.pod_with_min(item, value, minimum)
        if isinstance(value, Timeline):
            raw = _timeline_with_min(item.raw, reader(), contents, gangs, minimum, seen)
        else:
            raw = object_with_min(item.raw, gangs, minimum)
        return item if raw is item.raw else reader().read(raw, item.origin)

    return contents.parts.changed(changed)


def object_with_min(raw: Raw, gangs: set[str], minimum: int) -> Raw:
    """Any object that defines one of `gangs`."""
    path = ("spec", "minMember") if raw["kind"] == "PodGroup" else QUORUM_FIELDS.get(type_of(raw))
    if path:
        changed: Raw = edits.patched(raw, path, minimum)
        return changed
    namespace = raw["metadata"].get("namespace") or "default"
    for gang in (gang for gang in gangs if gang.startswith(f"{namespace}/")):
        raw = with_templates(raw, partial(with_gang_minimum, gang=gang, minimum=minimum))
    return raw


def _timeline_with_min(
    timeline: Raw,
    reader: ObjectReader,
    contents: Contents,
    gangs: set[str],
    minimum: int,
    seen: set[Ref],
) -> Raw:
    def first_definition(raw: Raw) -> Raw:
        item = reader.read(raw)
        if item.value is None or ref_to(item.value) in seen:
            return raw
        seen.add(ref_to(item.value))
        defines = not gangs.isdisjoint(gangs_defined_by(item.value, contents))
        return object_with_min(item.raw, gangs, minimum) if defines else raw

    events = list(timeline["events"])
    for position in sorted(range(len(events)), key=lambda i: Field(events[i])["at"].duration()):
        before = list(unwrap(Field(events[position])["apply"]))
        if (after := [first_definition(raw) for raw in before]) != before:
            events[position] = events[position] | {"apply": after[0] if len(after) == 1 else after}
    return timeline if events == timeline["events"] else timeline | {"events": events}
