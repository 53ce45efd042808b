"""More nodes, and more or fewer replicas."""

import itertools
from collections.abc import Iterator
from functools import reduce

from toolkit.formats.contents import Contents
from toolkit.formats.edit.edits import Path, patched
from toolkit.formats.edit.manifests import as_new, replica_counts
from toolkit.formats.fields import Field
from toolkit.formats.kinds.nodes import KUBELET_PODS
from toolkit.formats.kinds.objects import describe, type_of
from toolkit.formats.text.wrappers import Raw
from toolkit.model.errors import InputError
from toolkit.model.nodes import HOSTNAME
from toolkit.model.pods import NODE_OWNERS, Pod

_NAMED_AFTER_A_NODE = (
    "Node",
    "NodeResourceTopology",
    "CSINode",
)  # a new node has reported no load yet
_PINNED: Path = ("spec", "affinity", "nodeAffinity")


def nodes_like(contents: Contents, like: str, count: int) -> Iterator[Raw]:
    """Each with the topology, devices, DaemonSet pods and static pods of that node."""
    near = (i for i in contents.items if type(i.value) is not Pod or i.value.node == like)
    models = [item.raw for item in near if item.value and _goes_with(item.raw, item.value, like)]
    names, taken = (
        (f"{like}-new-{number}" for number in itertools.count()),
        set(contents.node_names),
    )
    for name in itertools.islice((new for new in names if new not in taken), count):
        yield from (_twin_of(raw, like, name) for raw in models)


def _goes_with(raw: Raw, value: object, node: str) -> bool:
    if type(value) is Pod:
        is_daemon = value.owner is not None and value.owner.kind in NODE_OWNERS
        return is_daemon and value.node == node and not (value.ended or value.terminating)
    if raw["kind"] == "ResourceSlice":
        return Field(raw)["spec"]["nodeName"].text() == node
    return raw["kind"] in _NAMED_AFTER_A_NODE and Field(raw)["metadata"]["name"].text() == node


def _twin_of(raw: Raw, like: str, name: str) -> Raw:
    twin, given = as_new(raw), Field(raw)
    if raw["kind"] in _NAMED_AFTER_A_NODE:
        twin["metadata"]["name"] = name
        twin["metadata"].pop("ownerReferences", None)
    else:
        twin["metadata"]["name"] = f"{given['metadata']['name'].text()}-on-{name}"
        twin = patched(twin, ("spec", "nodeName"), name)
    if KUBELET_PODS in given["metadata"]["annotations"]:
        twin = patched(twin, ("metadata", "annotations", KUBELET_PODS), "[]")
    if raw["kind"] == "ResourceSlice":
        twin = patched(
            twin, ("spec", "pool", "name"), f"{given['spec']['pool']['name'].text()}-{name}"
        )
    elif raw["kind"] == "Pod":
        twin = patched(twin, _PINNED, None) | {"status": {"phase": "Running"}}
    elif raw["kind"] == "Node":
        status, labels = given["status"].mapping(), given["metadata"]["labels"].mapping()
        twin["status"] = {key: status[key] for key in ("capacity", "allocatable") if key in status}
        labels = {key: name if value == like else value for key, value in labels.items()}
        twin["metadata"]["labels"] = labels | {HOSTNAME: name}
        taints = [t.value for t in given["spec"]["taints"] if not _is_passing(t["key"].text())]
        twin["spec"] = {"taints": taints} if taints else {}
    return twin


def _is_passing(taint: str) -> bool:
    """It says how one machine is doing, and so a new one would not have it."""
    return taint.startswith(("node.kubernetes.io/", "ToBeDeletedBy", "karpenter.sh/disrupt"))


def with_replicas(raw: Raw, count: int) -> Raw:
    """Of a workload with several templates, the last of those that have the most."""
    spec = Field(raw)["spec"]
    if type_of(raw) == ("batch", "Job"):
        runs_at_once = spec["completions"].integer(-1) == spec["parallelism"].integer(1)
        raw = patched(raw, ("spec", "completions"), count) if runs_at_once else raw
        paths: list[Path] = [("spec", "parallelism")]
    elif "template" in spec or "leaderWorkerTemplate" in spec:
        paths = [("spec", "replicas")] * (raw["kind"] != "DaemonSet")
    else:
        counts = replica_counts(raw)
        paths = sorted(counts, key=lambda path: (counts[path], "Worker" in path))
    if not paths:
        raise InputError(f"{describe(raw)} has no count of replicas to change")
    changed: Raw = patched(raw, paths[-1], count)
    holder = reduce(lambda part, step: part[step], paths[-1][:-1], changed)  # type: ignore[index]
    if Field(holder)["maxReplicas"].integer(count) < count:  # Ray would cut it down again
        changed = patched(changed, (*paths[-1][:-1], "maxReplicas"), count)
    return changed
