"""Objects as one would apply them, with the small edits that a fix is made of."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from toolkit.formats.edit.edits import Path, patched, template_with_min
from toolkit.formats.fields import Field
from toolkit.formats.kinds.gangs import read_membership
from toolkit.formats.kinds.objects import type_of
from toolkit.formats.kinds.requests import container_request
from toolkit.formats.kinds.unmodelled import is_kueue_gate
from toolkit.formats.kinds.workloads.kubeflow import ROLE_FIELDS
from toolkit.formats.text.wrappers import Raw
from toolkit.model.gangs import KOORDINATOR_LABEL, PLUGINS_LABEL, VOLCANO_ANNOTATION
from toolkit.model.selectors import Taint
from toolkit.model.units import CPU, format_quantity, whole_units

POD_GROUP_VERSIONS = {
    KOORDINATOR_LABEL: "scheduling.sigs.k8s.io/v1alpha1",
    PLUGINS_LABEL: "scheduling.x-k8s.io/v1alpha1",
    VOLCANO_ANNOTATION: "scheduling.volcano.sh/v1beta1",
}
_AUTHORED = ("name", "namespace", "labels", "annotations", "ownerReferences")
_SUSPEND: dict[tuple[str, str], Path] = {
    ("batch", "Job"): ("spec", "suspend"),
    ("jobset.x-k8s.io", "JobSet"): ("spec", "suspend"),
    ("ray.io", "RayCluster"): ("spec", "suspend"),
    ("ray.io", "RayJob"): ("spec", "suspend"),
    ("trainer.kubeflow.org", "TrainJob"): ("spec", "suspend"),
    ("workload.codeflare.dev", "AppWrapper"): ("spec", "suspend"),
    **{("kubeflow.org", kind): ("spec", "runPolicy", "suspend") for kind in ROLE_FIELDS},
}


def as_new(raw: Raw) -> Raw:
    """As it would be if it were made again: the youngest, and a pod without its node."""
    metadata = {key: value for key, value in raw["metadata"].items() if key in _AUTHORED}
    new = {key: value for key, value in raw.items() if key != "status"} | {"metadata": metadata}
    if raw["kind"] == "Pod":
        new["spec"] = {key: value for key, value in raw["spec"].items() if key != "nodeName"}
        new |= {"status": {"phase": "Pending"}} if Field(raw)["status"]["phase"] else {}
    return new


def reference_to(raw: Raw) -> Raw:
    metadata = raw["metadata"]
    namespace = metadata.get("namespace") or "default"
    version = {"apiVersion": raw["apiVersion"]} if raw.get("apiVersion") else {}
    return version | {"kind": raw["kind"], "namespace": namespace, "name": str(metadata["name"])}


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


def without_gates(template: Raw) -> Raw:
    """Kueue's stay: taking one away would slip the pod past its quota."""
    gates = template["spec"].get("schedulingGates") or []
    kept = [gate for gate in gates if is_kueue_gate(Field(gate))]
    changed: Raw = patched(template, ("spec", "schedulingGates"), kept)
    return changed if kept != gates else template


def with_gang_minimum(template: Raw, gang: str, minimum: int) -> Raw:
    """Unchanged, unless the template itself defines that gang."""
    member = read_membership(Field(template)["metadata"], gang.partition("/")[0])
    defines = member is not None and member.spec is not None and member.gang == gang
    return template_with_min(template, minimum) if defines else template


def with_suspension(raw: Raw, suspended: bool) -> Raw | None:
    """None for a kind that cannot be suspended."""
    path = _SUSPEND.get(type_of(raw))
    changed: Raw | None = patched(raw, path, suspended) if path else None
    return changed


def replica_counts(raw: Raw) -> dict[Path, int]:
    """Each count that stands beside a template."""
    counts: dict[Path, int] = {}
    for path, _ in templates_in(raw):
        holder = raw
        for step in path[:-1]:
            holder = holder[step]  # type: ignore[index]
        for name in ("replicas", "parallelism", "size"):
            if path and name in holder:
                counts[*path[:-1], name] = Field(holder)[name].integer()
    return counts


def with_fewer_replicas(raw: Raw, fewer: int) -> Raw | None:
    """Taken from the template that has the most. None if it has too few."""
    counts = replica_counts(raw)
    if not counts or counts[most := max(counts, key=counts.__getitem__)] <= fewer:
        return None
    changed: Raw = patched(raw, most, left := counts[most] - fewer)
    if most[1] == "tasks" and Field(raw["spec"]["tasks"][most[2]])["minAvailable"].integer() > left:
        changed = patched(changed, (*most[:-1], "minAvailable"), left)
    return changed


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
