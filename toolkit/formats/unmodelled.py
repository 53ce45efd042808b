"""What can change a real scheduler's answer and is not modelled, so that it gets a note."""

from toolkit.formats.fields import Field
from toolkit.model.pods import Pod

VOLUMES = "Volumes are not modelled: their zones, node affinity and attach limits are ignored"
CLAIMS = "Resource claims (dynamic resource allocation) are not modelled"
QUOTAS = "Quotas and queue capacities are not modelled"
RESERVATIONS = "Koordinator's Reservations are not modelled"
DEVICES = "Koordinator's devices are not modelled: each device resource is a plain count"
LOAD = "Load-aware scheduling is not modelled"
NETWORK = "Network topology is not modelled"
NATIVE_GANGS = "Kubernetes' own gang scheduling (1.35 and later) is not modelled"
OTHER_GANGS = "This scheduler's PodGroups are not modelled"
UNEXPANDED = "This kind of workload is not expanded; only its pods among the objects count"

_KINDS = {
    VOLUMES: "PersistentVolumeClaim PersistentVolume StorageClass CSINode CSIStorageCapacity",
    CLAIMS: "ResourceClaim ResourceClaimTemplate ResourceSlice DeviceClass",
    QUOTAS: "ResourceQuota ElasticQuota ClusterQueue LocalQueue ResourceFlavor Queue",
    RESERVATIONS: "Reservation",
    DEVICES: "Device",
    LOAD: "NodeMetric NodeMetrics",
    NETWORK: "HyperNode ClusterNetworkTopology NetworkTopology Topology",
    OTHER_GANGS: "PodGroup",
    UNEXPANDED: "DaemonSet CronJob TrainJob RayJob RayService",
    "A LimitRange's default requests are not applied": "LimitRange",
    "Workload objects, of Kueue or of Kubernetes 1.35, are not modelled": "Workload",
    "Volcano's configuration is not read: `volcano` is its gang and priority plugins": (
        "VolcanoSchedulerConfiguration"
    ),
}
_NOTE_FOR_KIND = {kind: text for text, kinds in _KINDS.items() for kind in kinds.split()}

_DISKS = frozenset(
    "persistentVolumeClaim ephemeral awsElasticBlockStore gcePersistentDisk azureDisk cinder "
    "iscsi rbd".split()
)
_MARKERS = {
    "kueue.x-k8s.io/queue-name": QUOTAS,
    "quota.scheduling.koordinator.sh/name": QUOTAS,
    "scheduling.koordinator.sh/reservation-affinity": RESERVATIONS,
    "scheduling.koordinator.sh/device-allocate-hint": DEVICES,
    "gang.scheduling.koordinator.sh/network-topology-spec": NETWORK,
    "kueue.x-k8s.io/podset-required-topology": NETWORK,
}


def note_skipped(item: Field, kind: str) -> None:
    """Say that an object of a kind that is not read was left out."""
    if kind in _NOTE_FOR_KIND:
        item.note(_NOTE_FOR_KIND[kind])
    elif _holds_containers(item.value):
        item.note(UNEXPANDED)
    else:
        item.note("Objects of other kinds are skipped")


def _holds_containers(value: object) -> bool:
    if isinstance(value, dict):
        return "containers" in value or any(map(_holds_containers, value.values()))
    return isinstance(value, list) and any(map(_holds_containers, value))


def note_unmodelled_in_pod(template: Field, pod: Pod) -> None:
    """For a pod that is still to be placed: no other can be placed wrongly."""
    spec, annotations = template["spec"], template["metadata"]["annotations"].mapping()
    if any(not _DISKS.isdisjoint(volume.mapping()) for volume in spec["volumes"]):
        template.note(VOLUMES)
    if spec["resourceClaims"].value:
        template.note(CLAIMS)
    if "workloadRef" in spec or "schedulingGroup" in spec:
        template.note(NATIVE_GANGS)
    if template["status"]["nominatedNodeName"].text():
        template.note("Preemption is not modelled, so a nominated node is ignored")
    if any(resource.startswith("koordinator.sh/") for resource in pod.shape.request):
        template.note(DEVICES)
    for key, text in _MARKERS.items():
        if key in pod.labels or key in annotations:
            template.note(text)
