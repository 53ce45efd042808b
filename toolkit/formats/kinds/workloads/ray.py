"""RayCluster, RayService and RayJob."""

from typing import Any

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_key, read_name
from toolkit.formats.kinds.pods import PodReader
from toolkit.formats.kinds.workloads.core import job_labels, limits_of
from toolkit.formats.kinds.workloads.templates import (
    common_fields,
    container,
    digest,
    extended,
    labelled,
    read_template,
    report,
    total_request,
    under,
    with_port,
)
from toolkit.formats.limits import MAX_PODS
from toolkit.formats.text.wrappers import Raw
from toolkit.model.gangs import DEFAULT_QUEUE, GangSpec
from toolkit.model.units import SECOND
from toolkit.workloads.job import Waves
from toolkit.workloads.ray import RayCluster, RayJob
from toolkit.workloads.replicas import NUMBER, Replicas

GANG_LABEL, GROUP_LABEL = "ray.io/gang-scheduling-enabled", "ray.io/group"
_REPLICA, _REPLICA_NAME = "$replica", "$replica-name"
_SUBMITTER = container("ray-job-submitter", "500m", "200Mi")


def read_ray_cluster(item: Field, pods: PodReader) -> RayCluster:
    return RayCluster(**_cluster(item, item["spec"], pods))


def read_ray_service(item: Field, pods: PodReader) -> RayJob:
    return RayJob(**_cluster(item, item["spec"]["rayClusterConfig"], pods))


def read_ray_job(item: Field, pods: PodReader) -> RayJob:
    spec, submitter = item["spec"], None
    mode = spec["submissionMode"].text() or "K8sJobMode"
    report(
        item,
        "A RayJob's deletionStrategy or backoffLimit",
        spec["deletionStrategy"],
        spec["backoffLimit"],
    )
    if GANG_LABEL in item["metadata"]["labels"]:
        item.note("KubeRay's coscheduling support really refuses a RayJob")
    if mode == "K8sJobMode":
        template = spec["submitterPodTemplate"] or Field(
            {"spec": {"containers": [_SUBMITTER]}}, spec
        )
        template = labelled(template, job_labels(read_name(item), digest(read_key(item))))
        one = Replicas.one(read_template(item, template, pods, pod_set="submitter"))._replace(
            done=0
        )
        submitter = Waves(one, 1, *limits_of(spec["submitterConfig"], backoff_limit=2))
    cluster = Field(None) if spec["clusterSelector"].value else spec["rayClusterSpec"].required()
    after = SECOND * spec["ttlSecondsAfterFinished"].integer()
    return RayJob(
        **_cluster(item, cluster, pods, *[_SUBMITTER] * (mode == "SidecarMode")),
        submitter=submitter,
        shutdown_after=after if spec["shutdownAfterJobFinishes"].flag() else None,
    )


def _cluster(item: Field, spec: Field, pods: PodReader, *beside_head: Raw) -> dict[str, Any]:
    def group_of(given: Field, role: str, name: str, labels: dict[str, str]) -> Field:
        labels |= {
            "cluster": read_name(item),
            "node-type": role,
            "group": name,
            "is-ray-node": "yes",
        }
        own = {**given["labels"].labels(), **under("ray.io", labels)}
        return with_port(labelled(given["template"], own), "metrics", 8080)

    autoscaled, labels = spec["enableInTreeAutoscaling"].flag(), item["metadata"]["labels"]
    groups, sizes, stated, least = [], [], {}, 1
    if spec:
        if autoscaled:
            own = spec["autoscalerOptions"]["resources"]
            scaler = container("autoscaler", "500m", "512Mi")
            beside_head += (scaler | {"resources": own.value} if own else scaler,)
        head = group_of(spec["headGroupSpec"], "head", "headgroup", {})
        pod = read_template(item, extended(head, ("containers",), *beside_head), pods, "head")
        groups.append(Replicas.one(pod)._replace(known_by=("ray.io/node-type", "head")))
        sizes.append((head, 1))
    for position, group in enumerate(spec["workerGroupSpecs"]):
        name, hosts = (
            group["groupName"].text() or str(position),
            group["numOfHosts"].integer(1, low=1),
        )
        low, high = group["minReplicas"].integer(), group["maxReplicas"].integer(2**31 - 1)
        count = hosts * min(max(group["replicas"].integer(), low), high)
        if (total := count + sum(size for _, size in sizes)) > MAX_PODS:
            raise group.error(f"{total:,} pods are more than the limit of {MAX_PODS:,}")
        numbered = {"worker-group-replica-index": _REPLICA if hosts > 1 else NUMBER}
        if hosts > 1:
            numbered |= {"worker-group-replica-name": _REPLICA_NAME, "replica-host-index": NUMBER}
        template = group_of(group, "worker", name, numbered)
        waiting = extended(
            template, ("initContainers",), container("wait-gcs-ready", "200m", "256Mi")
        )
        pod = read_template(item, waiting, pods, f"{name}-worker", name)
        if not group["suspend"].flag():
            groups += _by_replica(Replicas(pod, range(count), known_by=(GROUP_LABEL, name)), hosts)
            sizes.append((template, count))
            least += hosts * low
            stated[name.lower()] = hosts * group["replicas"].integer()
    total = sum(count for _, count in sizes)
    gang = GangSpec(
        least if autoscaled else total,
        queue=labels["volcano.sh/queue-name"].text() or DEFAULT_QUEUE,
        priority_class=labels["ray.io/priority-class-name"].text(),
    )
    other = GangSpec(total, min_resources=total_request(sizes)) if GANG_LABEL in labels else None
    own_fields = {"groups": tuple(groups), "stated": stated, "gang": gang, "other_gang": other}
    return common_fields(item) | own_fields


def _by_replica(workers: Replicas, hosts: int) -> list[Replicas]:
    """Replicas of several hosts are kept apart, since each restarts as a whole."""
    if hosts == 1:
        return [workers]
    key, (_, group) = workers.template.key, workers.known_by
    return [
        workers.first(hosts)
        .renamed(f"{key}-{n}")
        .filled({_REPLICA: str(n), _REPLICA_NAME: f"{group}-{n}"})
        for n in range(len(workers.numbers) // hosts)
    ]
