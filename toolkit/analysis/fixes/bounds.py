"""A quick sum that spares a large dump the run of a change which cannot help."""

from collections import Counter
from functools import partial

import numpy as np

from toolkit.analysis.questions.subjects import Subject
from toolkit.cluster.cluster import Cluster
from toolkit.formats.contents import Contents
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.gangs import PodGroup
from toolkit.model.pods import Pod, Shape
from toolkit.model.settings import SchedulerConfig, Settings, VolcanoConfig
from toolkit.model.settled import Settled
from toolkit.model.sharing.elastic_quota import ElasticQuota
from toolkit.plugins.node_affinity import allowed_nodes
from toolkit.plugins.taints import tolerated_nodes
from toolkit.policies.catalogue import DEFAULT, SCHEDULERS
from toolkit.policies.policy import Policy

LARGE = 2000  # running pods. With fewer, a run costs little


def lacks_room(contents: Contents, subject: Subject, policy: str | Policy) -> bool:
    """Whether too few of its pods would fit, even if only the pods that outrank or equal it ran.

    False promises nothing.
    """
    is_stock = isinstance(policy, str) and policy in (DEFAULT, *SCHEDULERS)
    if len(contents.settled.given) < LARGE or not is_stock or _may_move(contents):
        return False
    pods = [pod for pod in contents.sample_pods if _is_of(pod, subject) and not pod.ended]
    groups = [own.spec.min_member for own in contents.ever(PodGroup) if own.key == subject.key]
    if not pods or any(pod.node or pod.priority is None for pod in pods):
        return False
    needed = min(groups, default=1) if subject.is_gang else 1
    cluster = Cluster(contents, Settings(node_reservation=False))
    kinds = Counter((pod.shape, pod.priority) for pod in pods)
    samples = {(pod.shape, pod.priority): pod for pod in pods}
    fit = sum(min(_copies(cluster, samples[kind]), count) for kind, count in kinds.items())
    return fit < needed <= len(pods)


def _is_of(pod: Pod, subject: Subject) -> bool:
    if subject.is_gang:
        return pod.membership is not None and pod.membership.gang == subject.key
    return pod.key == subject.key and not subject.workload


def _may_move(contents: Contents) -> bool:
    """Whether a running pod can leave but by a plain preemption, or a rule can be off."""
    others = SchedulerConfig, VolcanoConfig, ElasticQuota
    return bool(contents.events or contents.uses_kueue or any(map(contents.ever, others)))


def usable_nodes(cluster: Cluster, shape: Shape) -> Bools:
    """Those that such a pod selects and tolerates."""
    return allowed_nodes(cluster, shape) & tolerated_nodes(cluster.nodes, shape.tolerations)


def _copies(cluster: Cluster, pod: Pod) -> int:
    usable = usable_nodes(cluster, pod.shape)
    asked = {name: amount for name, amount in pod.shape.request.items() if amount}
    free = {name: cluster.resource(name).allocatable.copy() for name in asked}
    settled, priority = cluster.contents.settled, pod.priority or 0
    for name, room in free.items():
        kept = settled.derived((_kept, name, priority), partial(_kept, settled, name, priority))
        room[: len(kept)] -= kept
    copies = [np.maximum(free[name], 0) // amount for name, amount in asked.items()]
    return int(np.min([*copies, np.full(cluster.size, 2**31)], axis=0)[usable].sum())


def _kept(settled: Settled, resource: str, priority: int) -> Ints:
    """On each node, by the pods of at least that priority."""
    kept = np.zeros(len(settled.node_names), dtype=np.int64)
    for pod, _, nodes in settled.groups:
        if (pod.priority or 0) >= priority:
            np.add.at(kept, nodes, pod.shape.request.get(resource, 0))
    return kept
