"""Pods and pod templates."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from toolkit.formats.fields import Field
from toolkit.formats.kinds import constraints
from toolkit.formats.kinds.api_server import (
    adds_tolerations,
    is_extended,
    refusal_of,
    toleration_for,
)
from toolkit.formats.kinds.devices import read_claim_entries
from toolkit.formats.kinds.gangs import read_membership
from toolkit.formats.kinds.likeness import (
    CONTAINER_FIELDS,
    SPEC_FIELDS,
    fingerprint_of,
    running_likeness,
)
from toolkit.formats.kinds.metadata import (
    equalities,
    read_amounts,
    read_controller,
    read_created,
    read_key,
    read_thousandths,
)
from toolkit.formats.kinds.nodes import NUMA_POLICIES, under_current_names
from toolkit.formats.kinds.racks import LEVEL_KEYS, read_level_wish
from toolkit.formats.kinds.requests import is_sidecar, read_sizes
from toolkit.formats.kinds.unmodelled import doubts_in_pod, is_kueue_gate
from toolkit.formats.kinds.volumes import read_mounts
from toolkit.formats.limits import MAX_ALLOCATABLE, MAX_INT32, MAX_REQUEST, MAX_ZONES
from toolkit.formats.text.wrappers import Raw
from toolkit.model.doubts import Doubt
from toolkit.model.events import Ref
from toolkit.model.gangs import DEFAULT_QUEUE
from toolkit.model.pods import CpuWish, Grant, KueueWish, Pod, Shape, VolcanoWish
from toolkit.model.reasons import Code, Reason
from toolkit.model.requests import Sizes
from toolkit.model.selectors import Toleration
from toolkit.model.units import GPU

DURATION = "scheduling.toolkit/duration"
ESTIMATE = "scheduling.toolkit/estimate"
GPU_SHARE = "scheduling.toolkit/gpu-share"
GPU_FRACTION = "gpu-fraction"  # KAI's
QOS_CLASS = "koordinator.sh/qosClass"
PRIORITY_CLASS = "koordinator.sh/priority-class"
SUB_PRIORITY = "koordinator.sh/priority"
RESOURCE_SPEC = "scheduling.koordinator.sh/resource-spec"
NUMA_SPEC = "scheduling.koordinator.sh/numa-topology-spec"
RESOURCE_STATUS = "scheduling.koordinator.sh/resource-status"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
QUEUE = "scheduling.volcano.sh/queue-name"
TASK_PRIORITY = "volcano.sh/task-priority"
PREEMPTABLE = "volcano.sh/preemptable"
ROLE = "volcano.sh/task-spec"

_KOORDINATOR_CLASSES = ("koord-prod", "koord-mid", "koord-batch", "koord-free")
_PHASES = ("", "Pending", "Running", "Succeeded", "Failed", "Unknown")


class PodReader:
    """Reads pods, giving equal ones the same `Shape`."""

    def __init__(self, runtime_classes: Mapping[str, Field], objects: Sequence[Raw] = ()) -> None:
        self.runtime_classes, self.objects = runtime_classes, objects
        self._commons: dict[Hashable, tuple[Any, ...]] = {}
        self._owners: dict[tuple[str, str], Ref | None] = {}
        self._last_running: tuple[list[Any], Pod] | None = None  # a dump lists replicas together
        self._shapes: dict[tuple[Any, ...], Shape] = {}

    @cached_property
    def _adds_tolerations(self) -> bool:
        return adds_tolerations(self.objects)

    def pod(self, pod: Field) -> Pod:
        key, created, likeness = read_key(pod), read_created(pod), running_likeness(pod.value)
        if likeness and self._last_running and likeness == self._last_running[0]:
            return _replica(self._last_running[1], key, created, pod)
        found = self.template(pod, key, created)
        if likeness and not pod.count_notes():
            self._last_running = likeness, found
        if not found.terminating or found.ended:
            return found
        found = found._replace(is_victim=_is_victim(pod["status"]))
        if found.node is None:
            pod.note("A pending pod that is being deleted is never tried")
        if "deletionGracePeriodSeconds" not in pod["metadata"]:
            return found
        return found._replace(deadline=pod["metadata"]["deletionTimestamp"].timestamp())

    def template(self, template: Field, key: str, created: float) -> Pod:
        """The pod that `template` describes, under the name `key`."""
        metadata, spec, status = template["metadata"], template["spec"], template["status"]
        labels, namespace = metadata["labels"].labels(), key.partition("/")[0]
        node, annotations = spec.text_at("nodeName") or None, metadata["annotations"]
        annotated = annotations.mapping()
        common = self._common(spec, status, labels, annotations, namespace)
        shape, sizes, priority, priority_class, preempts, gated, affinity, spread = common[:8]
        scheduler, refusal = common[8:]
        stated = status.mapping()
        mounts, disks = read_mounts(spec) if "volumes" in spec else ((), ())
        pod = Pod(
            key=key,
            shape=shape,
            labels=labels,
            created=created,
            priority=priority,
            priority_class=priority_class,
            sub_priority=_signed(metadata["labels"][SUB_PRIORITY]) if SUB_PRIORITY in labels else 0,
            membership=read_membership(metadata, namespace),
            role=annotations[ROLE].text() if ROLE in annotated else labels.get(ROLE, ""),
            duration=annotations[DURATION].duration() if DURATION in annotated else None,
            estimate=annotations[ESTIMATE].duration() if ESTIMATE in annotated else None,
            gated=gated,
            node=node,
            phase=status["phase"].choice(_PHASES),
            terminating="deletionTimestamp" in metadata,
            grant=_grant(annotations[RESOURCE_STATUS].json()) if node and annotated else None,
            affinity=affinity,
            spread=spread,
            owner=self._owner(metadata, namespace) if "ownerReferences" in metadata else None,
            scheduler=scheduler,
            mounts=mounts,
            disks=disks,
            claims=read_claim_entries(template) if "resourceClaims" in spec else (),
            sizes=sizes,
            volcano=_volcano_wish(metadata) if annotated or PREEMPTABLE in labels else _PLAIN,
            kueue=_kueue_wish(template) if gated or annotated else _UNQUEUED,
            preempts=preempts,
            started=status["startTime"].timestamp() if node and stated.get("startTime") else None,
            nominated="" if node or not stated else status.text_at("nominatedNodeName"),
            deletion_cost=_signed(annotations[DELETION_COST]) if DELETION_COST in annotated else 0,
        )
        if node and max(shape.request.values(), default=0) > MAX_ALLOCATABLE:
            raise spec["containers"].error("a placed pod asks for more than the limit of 2^56")
        if refusal and not (node or pod.phase):
            return pod._replace(gated=True, refusal=Reason("", Code.UNTRIED, refusal))
        if not node and not pod.ended and (doubts := tuple(self._doubts(template, pod))):
            return pod._replace(doubts=doubts)
        return pod

    def _owner(self, metadata: Field, namespace: str) -> Ref | None:
        """Read once for all its pods."""
        given = repr(metadata.value["ownerReferences"]), namespace
        if given not in self._owners:
            self._owners[given] = read_controller(metadata, namespace)
        return self._owners[given]

    def _doubts(self, template: Field, pod: Pod) -> Iterator[Doubt]:
        yield from doubts_in_pod(template, pod)
        spec = template["spec"]
        name = spec.text_at("runtimeClassName")
        if name and name not in self.runtime_classes and "overhead" not in spec:
            reason = f"Its RuntimeClass {name} is not in the input: `toolkit dump` fetches it"
            yield Doubt(reason, new_pods_only=True)

    def _common(
        self, spec: Field, status: Field, labels: Mapping[str, str], annotations: Field, space: str
    ) -> tuple[Any, ...]:
        """What replicas have in common, read once for them all."""
        fingerprint = fingerprint_of(
            spec.value, status.value, _marks(spec, labels, annotations, space)
        )
        if known := self._commons.get(fingerprint):
            return known
        notes = spec.count_notes()
        spec.check_spelling(SPEC_FIELDS)
        common = (
            *self._shape(spec, status, labels, annotations),
            spec["priority"].integer(low=-MAX_INT32 - 1) if "priority" in spec else None,
            spec["priorityClassName"].text(),
            read_preempts(spec["preemptionPolicy"]),
            bool(list(spec["schedulingGates"])),
            constraints.read_pod_affinity(spec["affinity"], space, labels),
            constraints.read_spread(spec["topologySpreadConstraints"], labels),
            spec["schedulerName"].text(),
            refusal_of(spec),
        )
        if fingerprint and spec.count_notes() == notes:  # a note must name each pod
            self._commons[fingerprint] = common
        return common

    def _shape(
        self, spec: Field, status: Field, labels: Mapping[str, str], annotations: Field
    ) -> tuple[Shape, Sizes]:
        containers, inits = list(spec["containers"].required()), list(spec["initContainers"])
        if not containers:
            raise spec["containers"].error("is empty")
        for container in containers:
            container.check_spelling(CONTAINER_FIELDS)
        overhead, selector = spec["overhead"], equalities(spec["nodeSelector"])
        tolerations: tuple[Toleration, ...] = constraints.read_tolerations(spec["tolerations"])
        if (name := spec["runtimeClassName"].text()) in self.runtime_classes:
            runtime = self.runtime_classes[name]
            overhead = overhead or runtime["overhead"]["podFixed"]
            selector += equalities(runtime["scheduling"]["nodeSelector"])
            if runtime["scheduling"]["tolerations"]:
                tolerations += constraints.read_tolerations(runtime["scheduling"]["tolerations"])
        elif name and not overhead:
            spec.note("A RuntimeClass that is not among the objects adds no overhead")
        sizes = read_sizes(spec, status, read_thousandths(overhead))
        requests = sizes.requests()
        if max(requests.request.values(), default=0) > MAX_REQUEST:
            raise spec["containers"].error("together they ask for more than the limit of 2^62")
        own = [toleration_for(name) for name in requests.request if is_extended(name)]
        if missing := [toleration for toleration in own if toleration not in tolerations]:
            tolerations += tuple(missing) if self._adds_tolerations else ()
        requests = requests._replace(request=under_current_names(requests.request))
        fraction = annotations[GPU_FRACTION].tolerated(Field.quantity, 0)
        if (
            share := annotations[GPU_SHARE].integer(fraction * (0 < fraction < 1000), high=1000)
            % 1000
        ):
            requests.request.pop(GPU, None)  # the share stands in for the card that holds it
        serving = containers + [init for init in inits if is_sidecar(init)]
        rest: tuple[Any, ...] = (
            tolerations,
            selector,
            *constraints.read_node_affinity(spec["affinity"]),
            constraints.read_ports(serving, spec["hostNetwork"].flag()),
            tuple([tagged(container["image"].text()) for container in containers + inits]),
            _cpu_wish(labels, annotations),
            share,
        )
        key = (*[tuple(amounts.items()) for amounts in requests], *rest)
        if key not in self._shapes:
            self._shapes[key] = Shape(*requests, *rest)
        return self._shapes[key], sizes


def _marks(spec: Field, labels: Mapping[str, str], annotations: Field, namespace: str) -> list[Any]:
    """What `_common` reads of the metadata."""
    selects = "affinity" in spec or "topologySpreadConstraints" in spec
    read = (labels, namespace) if selects else map(labels.get, (QOS_CLASS, PRIORITY_CLASS))
    names = RESOURCE_SPEC, NUMA_SPEC, GPU_SHARE, GPU_FRACTION
    return [*read, *map(annotations.mapping().get, names)]


def _replica(like: Pod, key: str, created: float, pod: Field) -> Pod:
    start = pod["status"]["startTime"]
    node, started = pod["spec"].text_at("nodeName"), start.timestamp() if start.value else None
    return like.replica(key, created, node, started)


def tagged(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"


def _signed(number: Field) -> int:
    return number.tolerated(lambda field: field.integer(low=-MAX_INT32 - 1), 0)


def is_preemptable(metadata: Field) -> bool:
    stated = metadata["annotations"][PREEMPTABLE] or metadata["labels"][PREEMPTABLE]
    return stated.text("true").lower() in ("1", "t", "true")


def _volcano_wish(metadata: Field) -> VolcanoWish:
    annotations, labels = metadata["annotations"], metadata["labels"]
    if (
        annotations.mapping().keys().isdisjoint((QUEUE, TASK_PRIORITY, PREEMPTABLE))
        and PREEMPTABLE not in labels
    ):
        return _PLAIN
    return VolcanoWish(
        annotations[QUEUE].text() or DEFAULT_QUEUE,
        _signed(annotations[TASK_PRIORITY]) if TASK_PRIORITY in annotations else None,
        is_preemptable(metadata),
    )


def _kueue_wish(template: Field) -> KueueWish:
    annotations = template["metadata"]["annotations"]
    gates = [is_kueue_gate(gate) for gate in template["spec"]["schedulingGates"]]
    if not any(gates) and LEVEL_KEYS.isdisjoint(annotations.mapping()):
        return _UNQUEUED
    return KueueWish("main", read_level_wish(annotations), any(gates), not all(gates))


def read_preempts(policy: Field) -> bool | None:
    return policy.choice(("PreemptLowerPriority", "Never")) != "Never" if policy.value else None


def _is_victim(status: Field) -> bool:
    wanted = ["DisruptionTarget", "True", "PreemptionByScheduler"]
    stated = (
        [c["type"].value, str(c["status"].value), c["reason"].value] for c in status["conditions"]
    )
    return wanted in stated


def _word(field: Field, options: tuple[str, ...]) -> str:
    """An unknown word stands, and matches no policy."""
    field.tolerated(lambda word: word.choice(options), "")
    return field.text()


def _cpu_wish(labels: Mapping[str, str], annotations: Field) -> CpuWish:
    if QOS_CLASS not in labels and annotations.mapping().keys().isdisjoint(_WISH_ANNOTATIONS):
        return _NO_WISH
    cpus, numa = annotations[RESOURCE_SPEC].json(), annotations[NUMA_SPEC].json()
    policy = NUMA_POLICIES[numa["numaTopologyPolicy"].choice(NUMA_POLICIES)]
    exclusive = _word(numa["singleNUMANodeExclusive"], ("", "Required", "Preferred"))
    return CpuWish(
        eligible=labels.get(QOS_CLASS) in ("LSE", "LSR")
        and labels.get(PRIORITY_CLASS) not in _KOORDINATOR_CLASSES[1:],
        class_from_priority=PRIORITY_CLASS not in labels,
        required=_word(cpus["requiredCPUBindPolicy"], _BIND_WISHES),
        preferred=_word(cpus["preferredCPUBindPolicy"], _BIND_WISHES),
        exclusive=_word(cpus["preferredCPUExclusivePolicy"], _EXCLUSIVE_WISHES),
        numa_policy=policy,
        zone_exclusive=exclusive == "Required" or (not exclusive and bool(policy)),
    )


_NO_WISH, _PLAIN, _UNQUEUED = CpuWish(), VolcanoWish(), KueueWish()
_WISH_ANNOTATIONS = (RESOURCE_SPEC, NUMA_SPEC)
_BIND_WISHES = ("", "Default", "FullPCPUs", "SpreadByPCPUs", "ConstrainedBurst")
_EXCLUSIVE_WISHES = ("", "None", "PCPULevel", "NUMANodeLevel")


def _grant(status: Field) -> Grant | None:
    if not status:
        return None
    zones = {
        zone["node"].integer(high=MAX_ZONES - 1): read_amounts(zone["resources"], MAX_ALLOCATABLE)
        for zone in status["numaNodeResources"]
    }
    return Grant(status["cpuset"].cpus(), zones)
