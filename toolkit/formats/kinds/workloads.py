"""The kinds that make pods: from each manifest to its controller."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toolkit.formats.fields import Field
from toolkit.formats.kinds.kubeflow import read_mpijob, read_training_job
from toolkit.formats.kinds.metadata import read_selector
from toolkit.formats.kinds.pods import PodReader
from toolkit.formats.kinds.templates import common_fields, read_count, read_template
from toolkit.formats.kinds.volumes import read_claim_templates
from toolkit.formats.limits import MAX_PODS
from toolkit.model.errors import unknown
from toolkit.model.gangs import DEFAULT_QUEUE, GangSpec
from toolkit.model.programs import VOLCANO
from toolkit.workloads.deployment import Deployment
from toolkit.workloads.job import Job, JobSet, Waves
from toolkit.workloads.leader_worker_set import LeaderWorkerSet
from toolkit.workloads.ray_cluster import RayCluster
from toolkit.workloads.volcano_job import Task, VolcanoJob
from toolkit.workloads.workload import Replicas, Workload


def _deployment(item: Field, pods: PodReader) -> Deployment:
    spec = item["spec"]
    stateful = item["kind"].value == "StatefulSet"
    start = spec["ordinals"]["start"].integer()
    numbers = range(start, start + read_count(spec["replicas"]))
    management = spec["podManagementPolicy"].choice(("OrderedReady", "Parallel"), "OrderedReady")
    pod = read_template(item, spec["template"], pods)
    if stateful and (own := read_claim_templates(spec["volumeClaimTemplates"])):
        pod = pod._replace(mounts=(*own, *pod.mounts))
    return Deployment(
        **common_fields(item),
        selector=read_selector(spec["selector"]),
        pods=Replicas(pod, numbers),
        ordered=stateful and management != "Parallel",
    )


def _waves(item: Field, spec: Field, pods: PodReader, suffix: str = "", done: int = 0) -> Waves:
    parallelism = read_count(spec["parallelism"])
    owed = read_count(spec["completions"]) - done if "completions" in spec else parallelism
    template = read_template(item, spec["template"], pods, suffix)
    return Waves(Replicas(template, range(owed)), parallelism)


def _job(item: Field, pods: PodReader) -> Job:
    waves = _waves(item, item["spec"], pods, done=item["status"]["succeeded"].integer())
    return Job(**common_fields(item), waves=waves)


def _job_set(item: Field, pods: PodReader) -> JobSet:
    entries = []
    for entry in item["spec"]["replicatedJobs"]:
        waves = _waves(item, entry["template"]["spec"], pods, entry["name"].required().text())
        entries.append((waves, read_count(entry["replicas"])))
        if entry["dependsOn"] or item["spec"]["startupPolicy"]["startupPolicyOrder"].value == (
            "InOrder"
        ):
            item.note("The order of a JobSet's jobs is not modelled: all start at once")
    return JobSet(**common_fields(item), entries=tuple(entries))


def _volcano_job(item: Field, pods: PodReader) -> VolcanoJob:
    spec, tasks = item["spec"], {}
    priority_class = spec["priorityClassName"].text()
    for position, task in enumerate(spec["tasks"]):
        name = task["name"].text() or f"default{position}"
        if name in tasks:
            raise task["name"].error(f"two tasks are named {name!r}")
        count = read_count(task["replicas"], default=0)
        pod = read_template(item, task["template"], pods, name)
        pod = pod._replace(role=name, priority_class=pod.priority_class or priority_class)
        pod = pod._replace(scheduler=pod.scheduler or spec["schedulerName"].text() or VOLCANO)
        after = task["dependsOn"]
        tasks[name] = Task(
            Replicas(pod, range(count)),
            task["minAvailable"].integer(count),
            after["name"].texts(),
            after["iteration"].text() == "any",
        )
    for name in {name for task in tasks.values() for name in task.after} - tasks.keys():
        raise spec["tasks"].error(f"dependsOn: {unknown('task', name, tasks)}")
    roles = {name: task.min_available for name, task in tasks.items()}
    gang = GangSpec(
        spec["minAvailable"].integer() or sum(roles.values()),
        queue=spec["queue"].text() or DEFAULT_QUEUE,
        priority_class=priority_class,
        min_per_role=roles,
    )
    return VolcanoJob(**common_fields(item), tasks=tasks, gang=gang)


def _leader_worker_set(item: Field, pods: PodReader) -> LeaderWorkerSet:
    spec, group = item["spec"], item["spec"]["leaderWorkerTemplate"]
    return LeaderWorkerSet(
        **common_fields(item),
        leader=read_template(item, group["leaderTemplate"] or group["workerTemplate"], pods),
        worker=read_template(item, group["workerTemplate"], pods),
        groups=read_count(spec["replicas"]),
        size=group["size"].integer(1, low=1, high=MAX_PODS),
        leader_first=spec["startupPolicy"].text() == "LeaderReady",
    )


def _ray_cluster(item: Field, pods: PodReader) -> RayCluster:
    spec, labels = item["spec"], item["metadata"]["labels"]
    groups = [Replicas.one(read_template(item, spec["headGroupSpec"]["template"], pods, "head"))]
    autoscaled = spec["enableInTreeAutoscaling"].flag()
    minimum = 1
    for position, group in enumerate(spec["workerGroupSpecs"]):
        least, hosts = group["minReplicas"].integer(), group["numOfHosts"].integer(1)
        count = min(max(group["replicas"].integer(1), least), group["maxReplicas"].integer(2**31))
        name = f"{group['groupName'].text() or position}-worker"
        template = read_template(item, group["template"], pods, name)
        if not group["suspend"].flag():
            groups.append(Replicas(template, range(count * hosts)))
            minimum += hosts * (least if autoscaled else count)
    gang = replace(
        GangSpec(minimum),
        queue=labels["volcano.sh/queue-name"].text() or DEFAULT_QUEUE,
        priority_class=labels["ray.io/priority-class-name"].text(),
    )
    return RayCluster(**common_fields(item), groups=tuple(groups), gang=gang)


def _within_limit(
    read: Callable[[Field, PodReader], Any],
) -> Callable[[Field, PodReader], Workload]:
    def checked(item: Field, pods: PodReader) -> Workload:
        workload: Workload = read(item, pods)
        if (count := sum(len(replicas.numbers) for replicas in workload.replicas)) > MAX_PODS:
            raise item["spec"].error(f"{count:,} pods are more than the limit of {MAX_PODS:,}")
        return workload

    return checked


WORKLOADS = {
    ("apps", "Deployment"): _within_limit(_deployment),
    ("apps", "ReplicaSet"): _within_limit(_deployment),
    ("apps", "StatefulSet"): _within_limit(_deployment),
    ("batch", "Job"): _within_limit(_job),
    ("jobset.x-k8s.io", "JobSet"): _within_limit(_job_set),
    ("batch.volcano.sh", "Job"): _within_limit(_volcano_job),
    ("kubeflow.org", "MPIJob"): _within_limit(read_mpijob),
    ("kubeflow.org", "PyTorchJob"): _within_limit(read_training_job),
    ("kubeflow.org", "TFJob"): _within_limit(read_training_job),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): _within_limit(_leader_worker_set),
    ("ray.io", "RayCluster"): _within_limit(_ray_cluster),
}
