"""Node and NodeResourceTopology."""

import re
from contextlib import suppress
from functools import lru_cache

from toolkit.formats.fields import Field
from toolkit.formats.kinds.load import read_thresholds
from toolkit.formats.kinds.metadata import read_amounts, read_name
from toolkit.formats.limits import MAX_ALLOCATABLE, MAX_RATIO, MAX_ZONES
from toolkit.kernels.cpusets import Layout
from toolkit.model.errors import NotModelled
from toolkit.model.nodes import Amounts, Bind, Node, NumaPolicy, Topology
from toolkit.model.selectors import Taint
from toolkit.model.units import CPU, MAX_CPU_ID

RATIOS = "node.koordinator.sh/resource-amplification-ratio"
RAW_ALLOCATABLE = "node.koordinator.sh/raw-allocatable"
RESERVATION = "node.koordinator.sh/reservation"
NUMA_POLICY = "node.koordinator.sh/numa-topology-policy"
BIND_POLICY = "node.koordinator.sh/cpu-bind-policy"
STRATEGY = "node.koordinator.sh/numa-allocate-strategy"
CPU_TOPOLOGY = "node.koordinator.sh/cpu-topology"
KUBELET_POLICY = "kubelet.koordinator.sh/cpu-manager-policy"
SYSTEM_CPUS = "node.koordinator.sh/system-qos-resource"
KUBELET_PODS = "node.koordinator.sh/pod-cpu-allocs"

TAINT_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
NUMA_POLICIES = {
    "": NumaPolicy.NONE,
    "None": NumaPolicy.NONE,
    "BestEffort": NumaPolicy.BEST_EFFORT,
    "Restricted": NumaPolicy.RESTRICTED,
    "SingleNUMANode": NumaPolicy.SINGLE_NODE,
}
NODE_BINDS = {"FullPCPUsOnly": Bind.FULL, "SpreadByPCPUs": Bind.SPREAD}
_REPORTED_POLICIES = {
    "BestEffort": NumaPolicy.BEST_EFFORT,
    "Restricted": NumaPolicy.RESTRICTED,
    "SingleNUMANodePodLevel": NumaPolicy.SINGLE_NODE,
}
_RENAMED = {f"koordinator.sh/batch-{r}": f"kubernetes.io/batch-{r}" for r in ("cpu", "memory")}
_NEVER_RESERVED = ("kubernetes.io/batch-cpu", "kubernetes.io/batch-memory")


def under_current_names(amounts: dict[str, int]) -> dict[str, int]:
    """Koordinator reads its deprecated resources as those that replace them."""
    if _RENAMED.keys().isdisjoint(amounts):
        return amounts
    return {_RENAMED.get(name, name): amount for name, amount in amounts.items()}


def read_node(node: Field) -> Node:
    metadata, spec, status = node["metadata"], node["spec"], node["status"]
    labels, annotations = metadata["labels"].labels(), metadata["annotations"]
    allocatable = read_amounts(status["allocatable"] or status["capacity"], MAX_ALLOCATABLE)
    if "pods" not in allocatable:
        node.note("A node whose status.allocatable has no `pods` takes no pod")
    conditions = list(status["conditions"])
    return Node(
        key=read_name(node),
        labels=labels,
        allocatable=under_current_names(allocatable),
        raw=read_amounts(annotations[RAW_ALLOCATABLE].json(), MAX_ALLOCATABLE),
        ratios=_ratios(annotations[RATIOS]),
        reserved=_reserved_amounts(annotations[RESERVATION].json()),
        taints=read_taints(spec["taints"]),
        unschedulable=spec["unschedulable"].flag(),
        images=_image_sizes(status["images"]),
        numa_policy=NUMA_POLICIES[metadata["labels"][NUMA_POLICY].choice(NUMA_POLICIES)],
        usage_thresholds=read_thresholds(annotations, read_name(node)) if annotations else {},
        bind=NODE_BINDS.get(labels.get(BIND_POLICY, ""), Bind.NONE),
        packs=labels[STRATEGY] == "MostAllocated" if labels.get(STRATEGY) else None,
        is_ready=not conditions
        or any(c["type"].value == "Ready" and str(c["status"].value) == "True" for c in conditions),
    )


def _image_sizes(images: Field) -> dict[str, int]:
    with suppress(KeyError, TypeError):  # as the kubelet writes them, they need no closer look
        sizes = {name: image["sizeBytes"] for image in images.value for name in image["names"]}
        has_lists = all(type(image["names"]) is list for image in images.value)
        are_sizes = all(type(n) is int and 0 <= n <= MAX_ALLOCATABLE for n in sizes.values())
        if has_lists and are_sizes and "{{" not in "".join(sizes):
            return sizes
    return {
        name: image["sizeBytes"].integer(low=-1, high=MAX_ALLOCATABLE)
        for image in images
        for name in image["names"].texts()
    }


def read_taints(taints: Field) -> tuple[Taint, ...]:
    return tuple(
        Taint(t["key"].required().text(), t["value"].text(), t["effect"].choice(TAINT_EFFECTS))
        for t in taints
    )


def _ratios(annotation: Field) -> dict[str, float]:
    ratios = {}
    for resource, ratio in annotation.json().items():
        if type(ratio.value) not in (int, float) or not abs(ratio.value) <= MAX_RATIO:
            raise ratio.expected(f"a finite number, at most {MAX_RATIO}")
        ratios[resource] = float(ratio.value)
    return ratios


def _reserved_amounts(reservation: Field) -> Amounts:
    amounts = read_amounts(reservation["resources"])
    if cpus := reservation["reservedCPUs"].cpus():
        amounts[CPU] = 1000 * cpus.bit_count()
    if reservation["applyPolicy"].text() not in ("", "Default"):
        return {}
    return {name: amount for name, amount in amounts.items() if name not in _NEVER_RESERVED}


def read_topology(topology: Field) -> Topology:
    annotations = topology["metadata"]["annotations"]
    kubelet = annotations[KUBELET_POLICY].json()
    reported = [_REPORTED_POLICIES.get(text) for text in topology["topologyPolicies"].texts()]
    return Topology(
        key=read_name(topology),
        zones=_zones(topology["zones"]),
        layout=_layout(annotations[CPU_TOPOLOGY]),
        reserved=kubelet["reservedCPUs"].cpus() | _reserved_cpus(annotations),
        ratios=_ratios(annotations[RATIOS]) if RATIOS in annotations else None,
        numa_policy=next(filter(None, reported), NumaPolicy.NONE),
        wants_one_zone=any("SingleNUMANode" in own for own in topology["topologyPolicies"].texts()),
        full_cores_only=kubelet["policy"].text() == "static"
        and kubelet["options"]["full-pcpus-only"].text() == "true",
    )


def zone_id(zone: Field) -> int | None:
    """Which NUMA node an entry of `zones` is, if it is one."""
    match = re.fullmatch(r"node-([0-9]{1,9})", zone["name"].text())
    return int(match[1]) if match and zone["type"].text() == "Node" else None


def _zones(zones: Field) -> tuple[Amounts, ...]:
    found = []
    for zone in zones:
        if (number := zone_id(zone)) is not None:
            sizes = {r["name"].required().text(): r["allocatable"] for r in zone["resources"]}
            listed = {name: size.value or 0 for name, size in sizes.items()}
            limit = MAX_ALLOCATABLE // MAX_ZONES // 1024  # leaves room for any ratio
            found.append((number, read_amounts(Field(listed, zone, "resources"), limit)))
    if len(found) > MAX_ZONES:
        raise zones.error(f"{len(found)} NUMA zones are more than the limit of {MAX_ZONES}")
    if sorted(number for number, _ in found) != list(range(len(found))):
        raise NotModelled(zones.error("the NUMA zones are not node-0, node-1 and so on, each once"))
    return tuple(amounts for _, amounts in sorted(found, key=lambda pair: pair[0]))


def _layout(annotation: Field) -> Layout | None:
    if isinstance(annotation.value, str):
        try:
            return _shared_layout(annotation.value)
        except ValueError:
            pass  # read it again in place, for an error that says where
    return _read_layout(annotation.json())


@lru_cache(maxsize=64)
def _shared_layout(text: str) -> Layout | None:
    """A cluster has few kinds of machine, and the annotation is long."""
    return _read_layout(Field(text).json())


def _read_layout(topology: Field) -> Layout | None:
    cpus = {}
    for cpu in topology["detail"]:
        number = cpu["id"].integer(high=MAX_CPU_ID)
        if number in cpus:
            raise cpu["id"].error(f"CPU {number} is listed twice")
        zone = cpu["node"].integer()
        if zone >= MAX_ZONES:
            raise cpu["node"].error(f"zone {zone} is past the limit of {MAX_ZONES} NUMA zones")
        cpus[number] = number, cpu["core"].integer(), cpu["socket"].integer(), zone
    return Layout(cpus.values()) if cpus else None


def _reserved_cpus(annotations: Field) -> int:
    cpus = annotations[RESERVATION].json()["reservedCPUs"].cpus()
    system = annotations[SYSTEM_CPUS].json()
    if system["cpusetExclusive"].flag(default=True):
        cpus |= system["cpuset"].cpus()
    for pod in annotations[KUBELET_PODS].json():
        if pod["managedByKubelet"].flag() and pod["uid"].text():
            cpus |= pod["cpuset"].cpus()
    return cpus
