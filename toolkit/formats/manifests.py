"""Objects as one would apply them, with the small edits that a fix is made of."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from toolkit.formats.edits import Path, patched
from toolkit.formats.fields import Field
from toolkit.formats.nodes import KUBELET_PODS
from toolkit.formats.requests import container_request
from toolkit.formats.wrappers import Raw
from toolkit.model.gangs import KOORDINATOR_LABEL, PLUGINS_LABEL, VOLCANO_ANNOTATION
from toolkit.model.selectors import Taint
from toolkit.model.units import CPU, format_quantity, whole_units

POD_GROUP_VERSIONS = {
    KOORDINATOR_LABEL: "scheduling.sigs.k8s.io/v1alpha1",
    PLUGINS_LABEL: "scheduling.x-k8s.io/v1alpha1",
    VOLCANO_ANNOTATION: "scheduling.volcano.sh/v1beta1",
}
_AUTHORED = ("name", "namespace", "labels", "annotations", "ownerReferences")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def as_manifest(raw: Raw) -> Raw:
    """Without what the API server wrote, and with labels and annotations as text."""
    source = Field(raw)["metadata"]
    metadata = {key: source[key].value for key in _AUTHORED if source[key].value}
    for key in metadata.keys() & {"labels", "annotations"}:
        texts = {name: _as_text(field) for name, field in source[key].items()}
        metadata[key] = {name: text for name, text in texts.items() if name != _LAST_APPLIED}
    manifest = {key: value for key, value in raw.items() if key != "status"} | {
        "metadata": metadata
    }
    if raw["kind"] == "Node":
        status = Field(raw)["status"]
        sizes = [key for key in ("capacity", "allocatable") if key in status]
        manifest["status"] = {key: status[key].value for key in sizes}
    return manifest


def _as_text(field: Field) -> Any:
    return field.value if isinstance(field.value, str | dict | list) else field.text()


def reference_to(raw: Raw) -> Raw:
    metadata = raw["metadata"]
    namespace = metadata.get("namespace") or "default"
    return {"kind": raw["kind"], "namespace": namespace, "name": str(metadata["name"])}


def templates_in(part: Any, path: Path = ()) -> Iterator[tuple[Path, Raw]]:
    """Each pod template of a workload, or a pod itself."""
    if (
        isinstance(part, dict)
        and isinstance(part.get("spec"), dict)
        and "containers" in part["spec"]
    ):
        yield path, part
    elif isinstance(part, dict | list):
        for step, item in part.items() if isinstance(part, dict) else enumerate(part):
            if step not in ("metadata", "status"):
                yield from templates_in(item, (*path, step))


def with_templates(raw: Raw, edit: Callable[[Raw], Raw]) -> Raw:
    for path, template in list(templates_in(raw)):
        raw = patched(raw, path, edit(template))
    return raw


def with_request_at_most(template: Raw, resource: str, amount: int) -> Raw:
    """The largest container gives up the excess. A limit follows if it was the request."""
    spec = Field(template)["spec"]
    asked = [
        whole_units(resource, container_request(c).get(resource, 0)) for c in spec["containers"]
    ]
    largest = asked.index(max(asked))
    if not 0 < (lowered := asked[largest] - (sum(asked) - amount)) < asked[largest]:
        return template
    path, text = ("spec", "containers", largest, "resources"), format_quantity(resource, lowered)
    limit = list(spec["containers"])[largest]["resources"]["limits"][resource]
    if limit and whole_units(resource, limit.quantity()) == asked[largest]:
        template = patched(template, (*path, "limits", resource), text)
    changed: Raw = patched(template, (*path, "requests", resource), text)
    return changed


def with_tolerations(template: Raw, taints: Iterable[Taint]) -> Raw:
    added = [
        {"key": key, "operator": "Equal" if value else "Exists", "effect": effect}
        | ({"value": value} if value else {})
        for key, value, effect in taints
    ]
    tolerations = [*(template["spec"].get("tolerations") or ()), *added]
    changed: Raw = patched(template, ("spec", "tolerations"), tolerations)
    return changed


def with_fewer_replicas(raw: Raw, fewer: int) -> Raw | None:
    """Taken from the template that has the most. None if it has too few."""
    counts = {}
    for path, _ in templates_in(raw):
        holder = raw
        for step in path[:-1]:
            holder = holder[step]  # type: ignore[index]
        for name in ("replicas", "parallelism", "size"):
            if path and name in holder:
                counts[*path[:-1], name] = Field(holder)[name].integer()
    if not counts or counts[most := max(counts, key=counts.__getitem__)] <= fewer:
        return None
    changed: Raw = patched(raw, most, counts[most] - fewer)
    return changed


def twin_of(raw: Raw, name: str) -> Raw:
    """A Node or a topology like this one, under a new name and with no pods."""
    twin = patched(as_manifest(raw), ("metadata", "name"), name)
    twin["metadata"].pop("ownerReferences", None)
    twin["metadata"].get("annotations", {}).pop(KUBELET_PODS, None)
    if raw["kind"] == "Node":
        twin = patched(twin, ("metadata", "labels", "kubernetes.io/hostname"), name)
        taints = Field(raw)["spec"]["taints"].value
        twin["spec"] = {"taints": taints} if taints else {}
    return dict(twin)


def new_pod_group(key: str, declared_by: str, minimum: int) -> Raw:
    namespace, name = key.split("/", 1)
    return {
        "apiVersion": POD_GROUP_VERSIONS.get(declared_by, POD_GROUP_VERSIONS[KOORDINATOR_LABEL]),
        "kind": "PodGroup",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"minMember": minimum},
    }


def request_step(resource: str, amount: int) -> int:
    """A round step that takes `amount` down in at most 32."""
    if resource == CPU and amount >= 2000 and amount % 1000 == 0:
        return 1000 << ((amount // 1000 - 1) // 32).bit_length()
    unit = 100 if resource == CPU else 1
    return unit << ((amount // unit - 1) // 32).bit_length()
