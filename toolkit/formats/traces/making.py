"""Nodes, pods and gangs by the thousand. Alike ones are read once, and share their parts."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from toolkit.formats.kinds.constraints import REQUIRED
from toolkit.formats.kinds.objects import ObjectReader, Parsed
from toolkit.formats.kinds.pods import DURATION, ESTIMATE, GPU_SHARE
from toolkit.model.gangs import KOORDINATOR_GROUP, KOORDINATOR_LABEL, GangSpec, Membership, PodGroup
from toolkit.model.nodes import HOSTNAME, Node
from toolkit.model.pods import TENANT, Pod
from toolkit.model.units import CPU, GPU, MEMORY, format_duration, format_quantity

GPU_MODEL = "nvidia.com/gpu.product"
MAX_PODS_ON_NODE = 110
_written, _spec_of = lru_cache(10_000)(format_duration), lru_cache(1000)(GangSpec)


class Size(NamedTuple):
    """Of a node or a pod. None is a resource that the trace does not record."""

    cpu: int | None = None
    memory: int | None = None
    gpus: int = 0
    gpu_share: int = 0
    models: tuple[str, ...] = ()

    def quantities(self) -> dict[str, str]:
        amounts = {CPU: self.cpu, MEMORY: self.memory, GPU: self.gpus or None}
        return {name: format_quantity(name, n) for name, n in amounts.items() if n is not None}


class Maker:
    def __init__(self, origin: str) -> None:
        self.origin, self._reader = origin, ObjectReader()
        self._nodes: dict[object, Parsed] = {}
        self._pods: dict[object, Parsed] = {}

    def node(self, name: str, size: Size, slots: int = MAX_PODS_ON_NODE) -> Parsed:
        if size not in self._nodes:
            status = {"allocatable": size.quantities() | {"pods": str(slots)}}
            raw = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status}
            self._nodes[size] = self._reader.read(raw, self.origin)
        like = self._nodes[size]
        assert isinstance(like.value, Node)
        labels = {HOSTNAME: name}
        labels |= {GPU_MODEL: size.models[0]} if size.models else {}
        raw = like.raw | {"metadata": {"name": name, "labels": labels}}
        return Parsed(raw, replace(like.value, key=name, labels=labels), (), self.origin)

    def pod(
        self,
        name: str,
        size: Size,
        *,
        gang: str | None = None,
        duration: int | None = None,
        estimate: int | None = None,
        priority: int = 0,
        tenant: str = "",
    ) -> Parsed:
        if (size, priority) not in self._pods:
            self._pods[size, priority] = self._reader.read(_pod(name, size, priority), self.origin)
        like = self._pods[size, priority]
        assert isinstance(like.value, Pod)
        metadata = like.raw["metadata"] | {"name": name}
        if duration is not None or estimate is not None:
            annotations = metadata["annotations"] = dict(metadata.get("annotations", ()))
            for key, time in ((DURATION, duration), (ESTIMATE, estimate)):
                if time is not None:
                    annotations[key] = _written(time)
        labels, membership = like.value.labels, None
        if gang:
            labels = metadata["labels"] = {KOORDINATOR_LABEL: gang}
            labels |= {TENANT: tenant} if tenant else {}
            membership = Membership(f"default/{gang}", KOORDINATOR_LABEL)
        pod = like.value._replace(
            key=f"default/{name}",
            duration=duration,
            estimate=estimate,
            labels=labels,
            membership=membership,
        )
        return Parsed(like.raw | {"metadata": metadata}, pod, (), self.origin)

    def pod_group(self, name: str, size: int) -> Parsed:
        raw: dict[str, Any] = {"apiVersion": "scheduling.sigs.k8s.io/v1alpha1", "kind": "PodGroup"}
        raw |= {"metadata": {"name": name}, "spec": {"minMember": size}}
        group = PodGroup(f"default/{name}", _spec_of(size), group=KOORDINATOR_GROUP)
        return Parsed(raw, group, (), self.origin)


def _pod(name: str, size: Size, priority: int) -> dict[str, Any]:
    amounts = size.quantities()
    resources = {"requests": amounts} | ({"limits": {GPU: amounts[GPU]}} if size.gpus else {})
    spec: dict[str, Any] = {
        "containers": [{"name": "main", "image": "task", "resources": resources}]
    }
    spec |= {"priority": priority} if priority else {}
    if size.models:
        wanted = {"key": GPU_MODEL, "operator": "In", "values": list(size.models)}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [wanted]}]}
        spec["affinity"] = {"nodeAffinity": {REQUIRED: terms}}
    metadata: dict[str, Any] = {"name": name}
    metadata |= {"annotations": {GPU_SHARE: str(size.gpu_share)}} if size.gpu_share else {}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
