"""The keys and names that Kubernetes and the schedulers define, and that so give nothing away."""

import re

from toolkit.formats.contents import SYSTEM_CLASSES
from toolkit.formats.kinds import gangs, nodes, pods, racks, unmodelled
from toolkit.formats.kinds.sharing import elastic_quota
from toolkit.formats.kinds.workloads import (
    catalogue,
    core,
    job_set,
    kubeflow,
    leader_worker_set,
    ray,
    spark,
    templates,
)
from toolkit.model.nodes import RACK
from toolkit.model.pods import TENANT
from toolkit.model.racks import NODE_LAYER
from toolkit.model.selectors import RESERVING_TAINTS
from toolkit.model.sharing.elastic_quota import BUILT_IN, ROOT
from toolkit.model.sharing.kueue import POD_SET_LABEL, PRIORITY_LABEL, QUEUE_LABEL


def _under(domain: str, names: str) -> set[str]:
    return {f"{domain}/{name}" for name in names.split()}


NAMES = {item.key for item in SYSTEM_CLASSES}
NAMES |= {"default-scheduler", "koord-scheduler", "scheduler-plugins-scheduler", "volcano"}
NAMES |= {
    "yes",
    "root",
    "headgroup",
    "trainer",
    "metrics",
    "mpi-operator",
    *templates.OWN_CONTROLLERS,
}
NAMES |= {"main", "leader", "submitter", NODE_LAYER, "ClusterTopologyLayer", ROOT, *BUILT_IN}
NAMES |= {f"{kind.lower()}-controller" for kind in kubeflow.TRAINING_KINDS}
NAMES |= {kind.port[0] for kind in kubeflow.TRAINING_KINDS.values()}

# Labels and annotations whose values are settings.
SETTINGS = {nodes.NUMA_POLICY, nodes.BIND_POLICY, nodes.STRATEGY, templates.VOLCANO_MIN}
SETTINGS |= {pods.QOS_CLASS, pods.PRIORITY_CLASS, pods.SUB_PRIORITY, pods.DURATION, pods.ESTIMATE}
SETTINGS |= {
    pods.GPU_SHARE,
    pods.GPU_FRACTION,
    pods.DELETION_COST,
    pods.TASK_PRIORITY,
    pods.PREEMPTABLE,
}
SETTINGS |= {"scheduling.koordinator.sh/disable-preemptible"}
SETTINGS |= {"quota.scheduling.koordinator.sh/preemptible"}
SETTINGS |= {gangs.MIN_LABEL, gangs.MIN_ANNOTATION, gangs.MATCH_ALIAS}
SETTINGS |= _under(gangs.PREFIX[:-1], "mode total-number match-policy waiting-time")
SETTINGS |= {elastic_quota.LENDS, racks.ANYWHERE, racks.SLICE_SIZE, core.MIN_PARALLELISM}

# Those that are read, and whose values are names.
NAMING = {key for _, key, _ in gangs.DECLARATIONS}
NAMING |= {pods.ROLE, pods.QUEUE, QUEUE_LABEL, unmodelled.ELASTIC_QUOTA}
NAMING |= {elastic_quota.PARENT, elastic_quota.TREE, PRIORITY_LABEL, POD_SET_LABEL}
NAMING |= {TENANT, RACK, "volcano.sh/queue-name", "ray.io/priority-class-name", "pod-template-hash"}
NAMING |= {"kubernetes.io/hostname"} | _under("topology.kubernetes.io", "zone region")
NAMING |= _under("failure-domain.beta.kubernetes.io", "zone region")
NAMING |= {ray.GROUP_LABEL, ray.GANG_LABEL, "ray.io/node-type", spark.ROLE, job_set.STEP}

KEYS = SETTINGS | NAMING | RESERVING_TAINTS | {"metadata.name", "kueue.x-k8s.io/admission"}
KEYS |= _under("kubernetes.io", "arch os metadata.name batch-cpu batch-memory mid-cpu mid-memory")
KEYS |= _under("beta.kubernetes.io", "arch os instance-type")
KEYS |= _under("app.kubernetes.io", "name instance version component part-of managed-by")
KEYS |= _under("batch.kubernetes.io", "job-name controller-uid job-completion-index")
KEYS |= {"apps.kubernetes.io/pod-index", "statefulset.kubernetes.io/pod-name"}
KEYS |= _under(
    "node.kubernetes.io",
    "instance-type not-ready unreachable unschedulable memory-pressure disk-pressure pid-pressure "
    "network-unavailable out-of-service",
)
KEYS |= _under("koordinator.sh", "batch-cpu batch-memory")
# The labels that controllers and operators add.
KEYS |= set("job-name controller-uid controller-revision-hash pod-template-generation".split())
KEYS |= _under(
    job_set.DOMAIN,
    "jobset-name replicatedjob-name job-index job-global-index job-key restart-attempt priority",
)
KEYS |= _under(job_set.ALPHA, "namespaced-job no-schedule")
KEYS |= _under(
    leader_worker_set.DOMAIN,
    "name group-index worker-index group-key template-revision-hash subgroup-index subgroup-key",
)
KEYS |= _under(kubeflow.DOMAIN, "job-name operator-name job-role replica-type replica-index")
KEYS |= _under("volcano.sh", "job-name job-namespace task-index partition-id")
KEYS |= _under("ray.io", "cluster is-ray-node worker-group-replica-index worker-group-replica-name")
KEYS |= {"sparkoperator.k8s.io/app-name", catalogue.WRAPPER_LABEL}

RESOURCE = re.compile(
    r"cpu|memory|pods|ephemeral-storage|hugepages-[0-9]+\w{0,2}|(nvidia|amd)\.com(/gpu)?"
)
# Under these the domain stays, since rules read it, and only the rest of a key is renamed.
DOMAINS = frozenset(
    "kubernetes.io node.kubernetes.io node-role.kubernetes.io koordinator.sh kueue.x-k8s.io".split()
)
