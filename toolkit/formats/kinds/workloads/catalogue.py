"""Each kind's reader, and the AppWrapper, whose components are of those kinds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toolkit.formats.fields import Field
from toolkit.formats.kinds.gangs import read_pod_group
from toolkit.formats.kinds.metadata import read_key
from toolkit.formats.kinds.pods import PodReader
from toolkit.formats.kinds.unmodelled import UNEXPANDED, holds_containers
from toolkit.formats.kinds.workloads import core, job_set, kubeflow, ray
from toolkit.formats.kinds.workloads.leader_worker_set import read_leader_worker_set
from toolkit.formats.kinds.workloads.spark import read_spark_application
from toolkit.formats.kinds.workloads.templates import common_fields, edited, labelled, read_template
from toolkit.formats.kinds.workloads.volcano import read_volcano_job
from toolkit.formats.limits import MAX_PODS
from toolkit.model.events import Object, Ref
from toolkit.workloads.app_wrapper import AppWrapper
from toolkit.workloads.workload import Workload

Reader = Callable[[Field, PodReader], Workload]
WRAPPER_LABEL = "workload.codeflare.dev/appwrapper"


def _app_wrapper(item: Field, pods: PodReader) -> AppWrapper:
    key, parts, own = read_key(item), list[Object](), []
    namespace, name = key.split("/")
    item.note(
        "An AppWrapper really resets all its parts if pods stay missing or pending for minutes"
    )
    for component in item["spec"]["components"]:
        template = component["template"].required()
        marked = Field(_with_label(template.mapping(), name), component, "template")
        given = edited(marked, ("metadata", "namespace"), namespace)
        kind = given["apiVersion"].text().rpartition("/")[0], given["kind"].text()
        if kind == ("", "Pod"):
            pod = read_template(item, given, pods, pod_set=read_key(given))
            own.append(pod._replace(key=read_key(given)))
        elif kind in WORKLOADS:
            parts.append(replace(WORKLOADS[kind](given, pods), owner=Ref(item["kind"].text(), key)))
        elif kind[1] == "PodGroup":
            parts.append(read_pod_group(given))
        elif holds_containers(given.value):
            item.note(UNEXPANDED)
    return AppWrapper(**common_fields(item), parts=tuple(parts), pods=tuple(own))


def _with_label(part: Any, name: str) -> Any:
    """On each pod template in it."""
    if isinstance(part, list):
        return [_with_label(item, name) for item in part]
    if not isinstance(part, dict):
        return part
    if isinstance(part.get("spec"), dict) and "containers" in part["spec"]:
        return labelled(Field(part), {WRAPPER_LABEL: name}).value
    return {key: _with_label(item, name) for key, item in part.items()}


def _within_limit(read: Reader) -> Reader:
    def checked(item: Field, pods: PodReader) -> Workload:
        workload = read(item, pods)
        if (count := sum(len(replicas.numbers) for replicas in workload.replicas)) > MAX_PODS:
            raise item["spec"].error(f"{count:,} pods are more than the limit of {MAX_PODS:,}")
        return workload

    return checked


_READERS: dict[tuple[str, str], Reader] = {
    ("", "ReplicationController"): core.read_replica_set,
    ("apps", "Deployment"): core.read_replica_set,
    ("apps", "ReplicaSet"): core.read_replica_set,
    ("apps", "StatefulSet"): core.read_stateful_set,
    ("apps", "DaemonSet"): core.read_daemon_set,
    ("batch", "Job"): core.read_job,
    ("jobset.x-k8s.io", "JobSet"): job_set.read_job_set,
    ("trainer.kubeflow.org", "TrainJob"): job_set.read_train_job,
    ("batch.volcano.sh", "Job"): read_volcano_job,
    ("kubeflow.org", "MPIJob"): kubeflow.read_mpijob,
    **{("kubeflow.org", kind): kubeflow.read_training_job for kind in kubeflow.TRAINING_KINDS},
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): read_leader_worker_set,
    ("ray.io", "RayCluster"): ray.read_ray_cluster,
    ("ray.io", "RayService"): ray.read_ray_service,
    ("ray.io", "RayJob"): ray.read_ray_job,
    ("sparkoperator.k8s.io", "SparkApplication"): read_spark_application,
    ("workload.codeflare.dev", "AppWrapper"): _app_wrapper,
}
WORKLOADS = {kind: _within_limit(read) for kind, read in _READERS.items()}
