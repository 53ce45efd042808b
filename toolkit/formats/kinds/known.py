"""Every kind that is read, or that could change an answer. `dump` fetches these, and `save` keeps
no others.
"""

from typing import NamedTuple


class KnownKind(NamedTuple):
    group: str
    kind: str
    resource: str  # as `kubectl api-resources -o name` prints it


# By API group. A plural is given where it is not the kind with `s` or `es`.
_KINDS = {
    "": "Node Pod Namespace Service ReplicationController ConfigMap ResourceQuota LimitRange "
    "PersistentVolume PersistentVolumeClaim",
    "apps": "Deployment ReplicaSet StatefulSet DaemonSet",
    "batch": "Job CronJob",
    "policy": "PodDisruptionBudget",
    "node.k8s.io": "RuntimeClass",
    "scheduling.k8s.io": "PriorityClass PodGroup Workload",
    "storage.k8s.io": "StorageClass CSINode CSIDriver VolumeAttachment "
    "CSIStorageCapacity:csistoragecapacities",
    "resource.k8s.io": "ResourceClaim ResourceClaimTemplate ResourceSlice DeviceClass",
    "topology.node.k8s.io": "NodeResourceTopology:noderesourcetopologies",
    "scheduling.sigs.k8s.io": "PodGroup ElasticQuota",
    "scheduling.x-k8s.io": "PodGroup ElasticQuota",
    "scheduling.koordinator.sh": "Reservation Device "
    "ClusterNetworkTopology:clusternetworktopologies",
    "slo.koordinator.sh": "NodeMetric",
    "config.koordinator.sh": "ClusterColocationProfile",
    "scheduling.volcano.sh": "PodGroup Queue",
    "batch.volcano.sh": "Job",
    "topology.volcano.sh": "HyperNode",
    "scheduling.run.ai": "PodGroup Queue",
    "kueue.x-k8s.io": "ClusterQueue LocalQueue ResourceFlavor Cohort Workload "
    "WorkloadPriorityClass Topology:topologies",
    "jobset.x-k8s.io": "JobSet",
    "leaderworkerset.x-k8s.io": "LeaderWorkerSet",
    "kubeflow.org": "MPIJob PyTorchJob TFJob XGBoostJob PaddleJob JAXJob",
    "trainer.kubeflow.org": "TrainJob ClusterTrainingRuntime TrainingRuntime",
    "sparkoperator.k8s.io": "SparkApplication",
    "workload.codeflare.dev": "AppWrapper",
    "ray.io": "RayCluster RayJob RayService",
}


def _known(group: str, entry: str) -> KnownKind:
    kind, _, plural = entry.partition(":")
    plural = plural or kind.lower() + ("es" if kind.endswith("s") else "s")
    return KnownKind(group, kind, f"{plural}.{group}" if group else plural)


KNOWN_KINDS = tuple(_known(group, e) for group, entries in _KINDS.items() for e in entries.split())
RESOURCES = {(known.group, known.kind): known.resource for known in KNOWN_KINDS}
VOLCANO_QUEUES = RESOURCES["scheduling.volcano.sh", "Queue"]

# The plugins of kube-scheduler, Koordinator and scheduler-plugins that the toolkit knows by name.
MODELLED_PLUGINS = frozenset(
    "NodeUnschedulable TaintToleration NodeAffinity NodePorts NodeResourcesFit PodTopologySpread "
    "InterPodAffinity NodeResourcesBalancedAllocation ImageLocality NodeNUMAResource "
    "Coscheduling VolumeRestrictions NodeVolumeLimits VolumeBinding VolumeZone "
    "DynamicResources LoadAwareScheduling ElasticQuota".split()
)
# The queue and the binding, and those that act only on what has its own note.
STOCK_PLUGINS = frozenset(
    "PrioritySort SchedulingGates NodeName DefaultBinder DefaultPreemption DefaultPreBind".split()
)
# These only score, or do nothing without objects that raise their own doubts.
IDLE_PLUGINS = frozenset(
    "Reservation DeviceShare SchedulingHint CapacityScheduling "
    "NodeResourcesFitPlus ScarceResourceAvoidance".split()
)
KNOWN_PLUGINS = MODELLED_PLUGINS | STOCK_PLUGINS | IDLE_PLUGINS
