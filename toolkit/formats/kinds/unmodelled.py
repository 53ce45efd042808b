"""What can change a real scheduler's answer and is not modelled.

All of it gets a note. What could keep a pod pending is also a doubt, which makes that pod unknown.
"""

from collections.abc import Callable, Iterator

from toolkit.formats.fields import Field
from toolkit.formats.kinds.known import RESOURCES
from toolkit.model.doubts import Doubt, Scope
from toolkit.model.pods import Pod
from toolkit.model.programs import KOORDINATOR, VOLCANO
from toolkit.model.sharing.kueue import QUEUE_LABEL

IN_TREE = "The attach limits of a cloud's own kinds of volume are not modelled"
QUOTAS = "The quotas of scheduler-plugins and of KAI are not modelled"
RESERVATIONS = "Koordinator's Reservations are not modelled"
DEVICES = "Koordinator's devices are not modelled: each device resource is a plain count"
HINTS = "Koordinator's scheduling hints are not modelled"
COLOCATION = "What a ClusterColocationProfile changes in new pods is not modelled"
NETWORK = "This way of asking for network topology is not modelled"
SUBGROUPS = "Volcano's subgroups are not modelled"
NATIVE_GANGS = "Kubernetes' own gang scheduling (1.35 and later) is not modelled"
OTHER_GANGS = "This scheduler's PodGroups are not modelled"
GPU_FRACTIONS = "KAI's shares of a GPU's memory are not modelled"
KUEUE_PARTS = "This part of Kueue is not modelled"
UNEXPANDED = "This kind of workload is not expanded; only its pods among the objects count"

ELASTIC_QUOTA = "quota.scheduling.koordinator.sh/name"
LOCAL_QUEUES = "localqueues.kueue.x-k8s.io"
ELASTIC_QUOTAS = "elasticquotas.scheduling.sigs.k8s.io"

_KINDS = {
    QUOTAS: "ElasticQuota Queue",
    RESERVATIONS: "Reservation",
    DEVICES: "Device",
    COLOCATION: "ClusterColocationProfile",
    NETWORK: "NetworkTopology",
    OTHER_GANGS: "PodGroup",
    UNEXPANDED: "CronJob",
    NATIVE_GANGS: "Workload",
}
_NOTE_FOR_KIND = {kind: text for text, kinds in _KINDS.items() for kind in kinds.split()}

KUEUE_MARKERS = [
    f"kueue.x-k8s.io/{word}"
    for word in "pod-group-total-count elastic-job max-exec-time-seconds podset-group-name "
    "podset-slice-required-topology-constraints prebuilt-workload-name".split()
]
CLOUD_DISKS = ("awsElasticBlockStore", "gcePersistentDisk", "azureDisk", "cinder")
# A pod's labels and annotations that ask for something, and the scheduler that reads each.
MARKERS = {
    "scheduling.koordinator.sh/reservation-affinity": (RESERVATIONS, KOORDINATOR),
    "scheduling.koordinator.sh/device-allocate-hint": (DEVICES, KOORDINATOR),
    "scheduling.koordinator.sh/scheduling-hint": (HINTS, KOORDINATOR),
    "internal.scheduling.koordinator.sh/scheduling-hint": (HINTS, KOORDINATOR),
    "scheduling.koordinator.sh/network-topology-selector": (NETWORK, KOORDINATOR),
    "gang.scheduling.koordinator.sh/network-topology-index": (NETWORK, KOORDINATOR),
    "volcano.sh/network-topology-mode": (NETWORK, VOLCANO),
    "volcano.sh/network-topology-highest-tier": (NETWORK, VOLCANO),
    "pod-group-name": (OTHER_GANGS, ""),
    "gpu-memory": (GPU_FRACTIONS, ""),
}


def doubt(
    field: Field, what: str, unmodelled: str, scope: Scope | None = None, **terms: object
) -> Doubt:
    """Notes what is `unmodelled` on the object, and returns the doubt."""
    field.note(unmodelled)
    return Doubt(f"{what}. {unmodelled}", scope)._replace(**terms)  # type: ignore[arg-type]


# Objects that are not read.


def note_skipped(item: Field, group: str, kind: str) -> None:
    """Say that an object was left out, and whom it could keep pending."""
    if kind in _NOTE_FOR_KIND:
        item.note(_NOTE_FOR_KIND[kind])
    elif holds_containers(item.value):
        item.note(UNEXPANDED)
    else:
        item.note("Objects of other kinds are skipped")
    is_namesake = (group, kind) not in RESOURCES
    if not is_namesake and (doubts := _DOUBTS_OF_KIND.get(kind)):
        for found in doubts(item, group):
            item.doubt(found)


def note_unreadable(item: Field, problem: str) -> None:
    """Say that an object was set aside, and whom it could keep pending."""
    raw, name = item.mapping(), _name(item)
    kind, namespace = raw["kind"], _namespace(item)
    item.note(f"An object that cannot be read is set aside ({problem})")
    unread = Doubt(f"The {kind} {name} cannot be read ({problem})")
    if kind == "Pod":
        node = raw["spec"].get("nodeName") if isinstance(raw.get("spec"), dict) else None
        scopes: list[Scope | None] = [Scope("node", str(node))] if node else []
    elif kind == "PodGroup":
        scopes = [Scope("gang", f"{namespace.value}/{name}")]
    elif kind in ("Node", "NodeResourceTopology", "CSINode", "NodeMetric"):
        scopes = [Scope("node", name)]
    else:
        scopes = [namespace if "namespace" in item["metadata"] else None]
    for scope in scopes:
        item.doubt(
            unread._replace(
                scope=scope, program=KOORDINATOR * kind.endswith(("Topology", "Metric"))
            )
        )


def holds_containers(value: object) -> bool:
    if isinstance(value, dict):
        return "containers" in value or any(map(holds_containers, value.values()))
    return isinstance(value, list) and any(map(holds_containers, value))


def _name(item: Field) -> str:
    return item["metadata"]["name"].text()


def _namespace(item: Field) -> Scope:
    return Scope("namespace", item["metadata"]["namespace"].text() or "default")


def _elastic_quota(quota: Field, _: str) -> Iterator[Doubt]:
    """That of scheduler-plugins, which has other rules than Koordinator's."""
    yield doubt(
        quota, f"The ElasticQuota {_name(quota)} may hold it back", QUOTAS, _namespace(quota)
    )


def _reservation(reservation: Field, _: str) -> Iterator[Doubt]:
    status, template = reservation["status"], reservation["spec"]["template"]["spec"]
    if status["phase"].text() not in ("Succeeded", "Failed"):
        node = status["nodeName"].text() or template["nodeName"].text()
        what = f"The Reservation {_name(reservation)} may hold the room on {node or 'its node'}"
        scope = Scope("node", node) if node else None
        yield doubt(reservation, what, RESERVATIONS, scope, program=KOORDINATOR)


def _colocation_profile(profile: Field, _: str) -> Iterator[Doubt]:
    what = f"The profile {_name(profile)} may rewrite it"
    yield doubt(profile, what, COLOCATION, program=KOORDINATOR, new_pods_only=True)


_DOUBTS_OF_KIND: dict[str, Callable[[Field, str], Iterator[Doubt]]] = {
    "ElasticQuota": _elastic_quota,
    "Reservation": _reservation,
    "ClusterColocationProfile": _colocation_profile,
}

# Whom it could have kept pending, where a dump was refused a kind.
IF_MISSING = {
    "pods": Doubt(""),
    "resourcequotas": Doubt("", new_pods_only=True),
    "limitranges": Doubt("", new_pods_only=True),
    "elasticquotas.scheduling.x-k8s.io": Doubt(""),
    ELASTIC_QUOTAS: Doubt("", program=KOORDINATOR),
    "noderesourcetopologies.topology.node.k8s.io": Doubt("", program=KOORDINATOR),
    "reservations.scheduling.koordinator.sh": Doubt("", program=KOORDINATOR),
    "nodemetrics.slo.koordinator.sh": Doubt("", program=KOORDINATOR),
    "workloads.kueue.x-k8s.io": Doubt("", Scope("cluster queue", ""), new_pods_only=True),
    "cohorts.kueue.x-k8s.io": Doubt("", Scope("cluster queue", ""), new_pods_only=True),
    "hypernodes.topology.volcano.sh": Doubt("", program=VOLCANO),
    "queues.scheduling.volcano.sh": Doubt("", program=VOLCANO),
}


# Parts of objects that are read.


def doubts_in_pod(template: Field, pod: Pod) -> Iterator[Doubt]:
    """For a pod that is still to be placed: no other can be placed wrongly."""
    spec, annotations = template["spec"], template["metadata"]["annotations"].mapping()
    for volume in spec["volumes"]:
        if any(disk in volume for disk in CLOUD_DISKS):
            yield doubt(template, f"It mounts the volume {volume['name'].text()}", IN_TREE)
    if "workloadRef" in spec or "schedulingGroup" in spec:
        yield doubt(template, "It names a scheduling group", NATIVE_GANGS)
    for resource in pod.shape.request:
        if resource.startswith("koordinator.sh/") and "/batch-" not in resource:
            yield doubt(template, f"It asks for {resource}", DEVICES, program=KOORDINATOR)
    if pod.labels or annotations:
        yield from _kueue(template)
        if quota := pod.labels.get(ELASTIC_QUOTA):
            reason = f"Its ElasticQuota {quota} is not in the input: `toolkit dump` fetches them"
            yield Doubt(reason, program=KOORDINATOR, needs_kind=ELASTIC_QUOTAS)
    for key in annotations:
        if key in MARKERS:
            yield doubt(template, f"It has {key}", MARKERS[key][0], program=MARKERS[key][1])


def is_kueue_gate(gate: Field) -> bool:
    return gate["name"].text().startswith("kueue.x-k8s.io/")


def _kueue(item: Field) -> Iterator[Doubt]:
    if queue := item["metadata"]["labels"][QUEUE_LABEL].text():
        what = f"Kueue's LocalQueue {queue} is not in the input: `toolkit dump` fetches them"
        yield Doubt(what, new_pods_only=True, needs_kind=LOCAL_QUEUES)
    stated = {**item["metadata"]["labels"].mapping(), **item["metadata"]["annotations"].mapping()}
    for key in (key for key in KUEUE_MARKERS if key in stated):
        yield doubt(item, f"It has {key}", KUEUE_PARTS, new_pods_only=True)


def doubts_in_workload(item: Field) -> Iterator[Doubt]:
    """Those that all its pods share."""
    yield from _kueue(item)


def doubts_in_pod_group(group: Field, key: str) -> Iterator[Doubt]:
    spec, scope = group["spec"], Scope("gang", key)
    if "subGroupPolicy" in spec:
        yield doubt(group, "Its PodGroup has a subGroupPolicy", SUBGROUPS, scope, program=VOLCANO)
