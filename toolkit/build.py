"""Small clusters and workloads in a line each. All give ordinary Kubernetes objects for `load`.

>>> import toolkit
>>> from toolkit import build
>>> cluster = build.nodes(2, sockets=2, cores=4, ratio=1.5, numa_policy="SingleNUMANode")
>>> scenario = toolkit.load(cluster, build.gang("train", 3, cpu=4, pinned=True))
>>> toolkit.simulate(scenario).pods["cpuset"].tolist()
['0-3', '0-3', '8-11']
"""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from numbers import Integral
from typing import Any

from toolkit.formats.edit.teams import SYSTEMS, System
from toolkit.formats.fields import Root
from toolkit.formats.kinds import gangs as gang_keys
from toolkit.formats.kinds import nodes as node_keys
from toolkit.formats.kinds import pods as pod_keys
from toolkit.formats.limits import MAX_PODS, MAX_RATIO
from toolkit.formats.text.wrappers import API_VERSION
from toolkit.kernels.amplification import amplified_allocatable
from toolkit.model.errors import InputError, unknown
from toolkit.model.gangs import KOORDINATOR_LABEL
from toolkit.model.nodes import HOSTNAME, RACK, ZONE
from toolkit.model.units import CPU, GPU, MAX_CPU_ID, MEMORY, format_quantity, whole_units

__all__ = [
    "at",
    "gang",
    "in_turns",
    "job",
    "mpijob",
    "nodes",
    "pods",
    "priority_class",
    "queue",
    "shuffled_gangs",
]

Object = dict[str, Any]
Quantity = str | float
Time = str | float


def nodes(
    count: int,
    *,
    name: str = "node",
    cpu: Quantity | None = None,
    memory: Quantity = "64Gi",
    gpus: int = 0,
    sockets: int | None = None,
    cores: int | None = None,
    threads: int = 2,
    ratio: float | Mapping[str, float] = 1,
    numa_policy: str | None = None,
    labels: Mapping[str, str] | None = None,
    racks: int = 0,
    zones: int = 0,
) -> list[Object]:
    """`count` nodes, either of so much `cpu` (16) or of `sockets` with `cores` each.

    The second kind comes with a NodeResourceTopology, a zone for each socket, and so can give
    cpusets. `ratio` is for CPU, or a mapping that may name memory too. `racks` and `zones` part
    the nodes evenly, by the labels `scheduling.toolkit/rack` and `topology.kubernetes.io/zone`.

    >>> nodes(1, cpu=8, ratio=1.5)[0]["status"]["allocatable"]["cpu"]
    '12'
    """
    layout = None
    if sockets is not None or cores is not None or numa_policy:
        if cpu is not None:
            raise InputError(
                "cpu: with sockets, cores or a NUMA policy it is sockets × cores × threads"
            )
        sizes = {
            "sockets": 2 if sockets is None else sockets,
            "cores": 4 if cores is None else cores,
        }
        layout = [_count(n, what, 1) for what, n in (sizes | {"threads": threads}).items()]
        cpu = _count(layout[0] * layout[1] * layout[2], "sockets × cores × threads", 1, MAX_CPU_ID)
    capacity = _resources(16 if cpu is None else cpu, memory, gpus) | {"pods": "110"}
    policy = {node_keys.NUMA_POLICY: numa_policy} if numa_policy else {}
    made, domains = (
        [],
        [(RACK, "rack", _count(racks, "racks")), (ZONE, "zone", _count(zones, "zones"))],
    )
    for number in range(_count(count, "count")):
        node = f"{name}-{number}"
        places = {key: f"{word}-{number * parts // count}" for key, word, parts in domains if parts}
        named = {HOSTNAME: node, **places, **policy, **(labels or {})}
        status = {"capacity": dict(capacity), "allocatable": dict(capacity)}
        made.append(_object("v1", "Node", {"name": node, "labels": named}, status=status))
        _amplify(made[-1], ratio if isinstance(ratio, Mapping) else {CPU: ratio})
        if layout:
            made.append(_topology(node, capacity[MEMORY], *layout))
    return made


def _amplify(node: Object, ratios: Mapping[str, float]) -> None:
    if not all(isinstance(r, int | float) and 0 < r <= MAX_RATIO for r in ratios.values()):
        raise InputError(f"ratio: expected a number above 0, at most {MAX_RATIO}; found {ratios}")
    if any(ratio != 1 for ratio in ratios.values()):
        amounts = node["status"]["allocatable"]
        raw = {name: amounts[name] for name in (CPU, MEMORY)}
        node["metadata"]["annotations"] = {
            node_keys.RATIOS: json.dumps(dict(ratios)),
            node_keys.RAW_ALLOCATABLE: json.dumps(raw),
        }
        for name, amount in raw.items():
            thousandths = amplified_allocatable(Root(amount, name).quantity(), ratios.get(name, 1))
            amounts[name] = format_quantity(name, whole_units(name, int(thousandths)))


def _topology(node: str, memory: str, sockets: int, cores: int, threads: int) -> Object:
    per_socket = cores * threads
    detail = [
        {"id": cpu, "core": cpu // threads, "socket": cpu // per_socket, "node": cpu // per_socket}
        for cpu in range(sockets * per_socket)
    ]
    share = format_quantity(MEMORY, Root(memory, MEMORY).quantity() // 1000 // sockets)
    zones = [
        {
            "name": f"node-{zone}",
            "type": "Node",
            "resources": [
                {"name": name, "capacity": amount, "allocatable": amount, "available": amount}
                for name, amount in ((CPU, str(per_socket)), (MEMORY, share))
            ],
        }
        for zone in range(sockets)
    ]
    annotations = {node_keys.CPU_TOPOLOGY: json.dumps({"detail": detail}, separators=(",", ":"))}
    metadata = {"name": node, "annotations": annotations}
    version = "topology.node.k8s.io/v1alpha1"
    return _object(
        version, "NodeResourceTopology", metadata, topologyPolicies=["None"], zones=zones
    )


def pods(
    name: str,
    count: int = 1,
    *,
    cpu: Quantity = 1,
    memory: Quantity = "1Gi",
    gpus: float = 0,
    pinned: bool | str = False,
    duration: Time | None = None,
    priority: int | None = None,
    node: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> list[Object]:
    """`count` pods, `name-0` and up. With `node` they run there already.

    `pinned` asks for a cpuset: True prefers whole cores, and `FullPCPUs` or `SpreadByPCPUs`
    requires that policy. `gpus` below 1 is a share of one card.

    >>> [pod["metadata"]["name"] for pod in pods("web", 2, cpu="500m")]
    ['web-0', 'web-1']
    """
    made = []
    for number in range(_count(count, "count")):
        template = _template(cpu, memory, gpus, duration)
        metadata, spec = template["metadata"], template["spec"]
        if named := {**({pod_keys.QOS_CLASS: "LSR"} if pinned else {}), **(labels or {})}:
            metadata["labels"] = named
        if isinstance(pinned, str):
            wish = json.dumps({"requiredCPUBindPolicy": pinned})
            metadata.setdefault("annotations", {})[pod_keys.RESOURCE_SPEC] = wish
        spec |= {k: v for k, v in (("priority", priority), ("nodeName", node)) if v is not None}
        made.append(_object("v1", "Pod", {"name": f"{name}-{number}"} | metadata, spec=spec))
    return made


def gang(
    name: str,
    size: int,
    *,
    min_member: int | None = None,
    strict: bool = True,
    timeout: int | None = None,
    **pod: Any,
) -> list[Object]:
    """A PodGroup and its `size` pods, which take the arguments of `pods`. By default all must fit.

    >>> [item["kind"] for item in gang("train", 2, gpus=1)]
    ['PodGroup', 'Pod', 'Pod']
    """
    annotations = {gang_keys.PREFIX + "total-number": str(size)}
    annotations |= {} if strict else {gang_keys.PREFIX + "mode": "NonStrict"}
    spec = {"minMember": size if min_member is None else min_member}
    spec |= {} if timeout is None else {"scheduleTimeoutSeconds": timeout}
    metadata = {"name": name, "annotations": annotations}
    labels = {**(pod.pop("labels", None) or {}), KOORDINATOR_LABEL: name}
    group = _object("scheduling.sigs.k8s.io/v1alpha1", "PodGroup", metadata, spec=spec)
    return [group, *pods(name, size, labels=labels, **pod)]


def mpijob(
    name: str,
    workers: int,
    *,
    cpu: Quantity = 1,
    memory: Quantity = "1Gi",
    gpus: int = 0,
    duration: Time | None = None,
    min_available: int | None = None,
    wait_for_workers: bool = False,
    worker_class: str | None = None,
) -> Object:
    """An MPIJob whose launcher takes 1 CPU and 1Gi. The amounts are each worker's.

    >>> mpijob("train", 4, gpus=1)["spec"]["mpiReplicaSpecs"]["Worker"]["replicas"]
    4
    """
    worker = _template(cpu, memory, gpus, duration)
    worker["spec"] |= {"priorityClassName": worker_class} if worker_class else {}
    roles = {
        "Launcher": {"replicas": 1, "template": _template(1, "1Gi", 0, duration)},
        "Worker": {"replicas": workers, "template": worker},
    }
    spec: Object = {"mpiReplicaSpecs": roles}
    if min_available is not None:
        spec["runPolicy"] = {"schedulingPolicy": {"minAvailable": min_available}}
    if wait_for_workers:
        spec["launcherCreationPolicy"] = "WaitForWorkersReady"
    return _object("kubeflow.org/v2beta1", "MPIJob", {"name": name}, spec=spec)


def queue(
    name: str, under: str, *, gpus: int, max_gpus: int | None = None, gives_back: bool = True
) -> list[Object]:
    """A team's queue `under` kueue, koordinator or volcano, with all that it needs to work.

    It owns so many `gpus`, and borrows idle ones up to `max_gpus`. With `gives_back` an owner can
    have its GPUs back by eviction; give all queues the same.

    >>> [item["kind"] for item in queue("vision", "kueue", gpus=8)]
    ['ResourceFlavor', 'ClusterQueue', 'LocalQueue']
    """
    owned = _count(gpus, "gpus")
    most = None if max_gpus is None else _count(max_gpus, "max_gpus", owned)
    return _system(under).queue(name, owned, most, gives_back)


def job(
    name: str,
    size: int,
    *,
    queue: str,
    under: str,
    cpu: Quantity = 1,
    memory: Quantity = "1Gi",
    gpus: int = 0,
    duration: Time | None = None,
    priority_class: str | None = None,
) -> Object:
    """A Job of `size` pods that start together, in a `queue` that was made `under` the same system.

    >>> job("train", 4, queue="vision", under="kueue", gpus=1)["metadata"]["labels"]
    {'kueue.x-k8s.io/queue-name': 'vision'}
    """
    template, count = _template(cpu, memory, gpus, duration), _count(size, "size", 1)
    template["spec"] |= {"restartPolicy": "Never"}
    template["spec"] |= {"priorityClassName": priority_class} if priority_class else {}
    spec = {"parallelism": count, "completions": count, "template": template}
    return _system(under).submit(_object("batch/v1", "Job", {"name": name}, spec=spec), queue)


def _system(name: str) -> System:
    if not isinstance(name, str) or name not in SYSTEMS:
        raise unknown("system of queues", str(name), SYSTEMS)
    return SYSTEMS[name]


def priority_class(name: str, value: int, *, preempts: bool = True) -> Object:
    """A PriorityClass.

    >>> priority_class("high", 1000)["value"]
    1000
    """
    policy = {} if preempts else {"preemptionPolicy": "Never"}
    return _object("scheduling.k8s.io/v1", "PriorityClass", {"name": name}, value=value, **policy)


def at(time: Time, apply: Object | Iterable[Object] = (), delete: Iterable[Object] = ()) -> Object:
    """A Timeline that deletes, then applies, some objects at `time`.

    >>> at("1m", pods("late"))["events"][0]["at"]
    '1m'
    """
    events = [{"at": time, "delete": item} for item in _listed(delete)]
    events += [{"at": time, "apply": item} for item in _listed(apply)]
    return {"apiVersion": API_VERSION, "kind": "Timeline", "events": events}


def in_turns(*workloads: Sequence[Object]) -> list[Object]:
    """The objects of several workloads, as if they had arrived in turns.

    >>> [item["metadata"]["name"] for item in in_turns(pods("a", 2), pods("b", 2))]
    ['a-0', 'b-0', 'a-1', 'b-1']
    """
    return [item for item in chain.from_iterable(zip_longest(*workloads)) if item is not None]


def shuffled_gangs(seed: int, *, busy: float = 0, gap: float = 0, **options: Any) -> list[Object]:
    """A node of 2 to 5 GPUs and 2 to 4 gangs, `a` the oldest, whose pods come in a random order.

    At least one gang fits. The node is full for the first `busy` seconds, and the pods come `gap`
    seconds apart. Other `options` are those of `gang`.

    >>> [item["metadata"]["name"] for item in shuffled_gangs(2)]
    ['node-0', 'a', 'b', 'a-0', 'b-0', 'a-1', 'a-2', 'b-1']
    """
    draw, sizes = random.Random(_count(seed, "seed", 0, 2**63)), [9]
    gpus = draw.randint(2, 5)
    while min(sizes) > gpus:
        sizes = [draw.randint(2, gpus + 1) for _ in range(draw.randint(2, 4))]
    turns = [number for number, size in enumerate(sizes) for _ in range(size)]
    draw.shuffle(turns)
    by_age = zip("abcd", dict.fromkeys(turns))
    gangs = {number: gang(name, sizes[number], gpus=1, **options) for name, number in by_age}
    groups = [own.pop(0) for own in gangs.values()]
    members = [gangs[number].pop(0) for number in turns]
    early = pods("early", int(busy > 0), gpus=gpus, node="node-0", duration=busy)
    later = [at(gap * turn, pod) for turn, pod in enumerate(members, 1)] if gap else members
    return [*nodes(1, gpus=gpus), *early, *groups, *later]


def _listed(objects: Object | Iterable[Object]) -> list[Object]:
    return [objects] if isinstance(objects, dict) else list(objects)


def _object(version: str, kind: str, metadata: Object, **fields: Any) -> Object:
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def _count(value: int, name: str, low: int = 0, high: int = MAX_PODS) -> int:
    return Root(int(value) if isinstance(value, Integral) else value, name).integer(low, low, high)


def _resources(cpu: Quantity, memory: Quantity, gpus: float) -> dict[str, str]:
    return {CPU: str(cpu), MEMORY: str(memory)} | ({GPU: str(gpus)} if gpus else {})


def _template(cpu: Quantity, memory: Quantity, gpus: float, duration: Time | None) -> Object:
    annotations = {} if duration is None else {pod_keys.DURATION: _time(duration)}
    if isinstance(gpus, float) and 0 < gpus < 1:
        annotations[pod_keys.GPU_SHARE], gpus = str(max(round(1000 * gpus), 1)), 1
    resources = {"requests": _resources(cpu, memory, gpus), "limits": _resources(cpu, memory, gpus)}
    container = {"name": "main", "image": "example.org/task:1", "resources": resources}
    metadata = {"annotations": annotations} if annotations else {}
    return {"metadata": metadata, "spec": {"containers": [container]}}


def _time(time: Time) -> str:
    return time if isinstance(time, str) else f"{time:f}".rstrip("0").rstrip(".") + "s"
