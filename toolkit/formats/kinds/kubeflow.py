"""Kubeflow's jobs, and the PodGroup that mpi-operator writes for an MPIJob."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from toolkit.formats.fields import Field, Root
from toolkit.formats.kinds.metadata import read_amounts, read_thousandths
from toolkit.formats.kinds.pods import PodReader
from toolkit.formats.kinds.requests import container_request
from toolkit.formats.kinds.templates import common_fields, read_count, read_template
from toolkit.formats.text.documents import copy_values
from toolkit.model.errors import unknown
from toolkit.model.gangs import DEFAULT_QUEUE, GangSpec
from toolkit.model.programs import SCHEDULER_PLUGINS, VOLCANO
from toolkit.model.units import CPU, SECOND, format_quantity
from toolkit.workloads.mpijob import MPIJob
from toolkit.workloads.training_job import TrainingJob
from toolkit.workloads.workload import Replicas

QUEUE = "scheduling.volcano.sh/queue-name"
API_VERSIONS = {
    VOLCANO: "scheduling.volcano.sh/v1beta1",
    SCHEDULER_PLUGINS: "scheduling.x-k8s.io/v1alpha1",
}
ROLE_FIELDS = {
    "MPIJob": "mpiReplicaSpecs",
    "PyTorchJob": "pytorchReplicaSpecs",
    "TFJob": "tfReplicaSpecs",
}
_POLICY_FIELDS = frozenset(
    {"minAvailable", "minResources", "priorityClass", "scheduleTimeoutSeconds"}
)


def _policy(job: Field) -> Field:
    job["spec"]["runPolicy"].check_spelling(frozenset({"schedulingPolicy", "cleanPodPolicy"}))
    return job["spec"]["runPolicy"]["schedulingPolicy"]


def _queue(job: Field) -> str:
    return _policy(job)["queue"].text() or job["metadata"]["annotations"][QUEUE].text()


def _gang(job: Field, pods: int) -> GangSpec:
    policy = _policy(job)
    policy.check_spelling(_POLICY_FIELDS)
    return GangSpec(
        policy["minAvailable"].integer(pods),
        timeout=SECOND * policy["scheduleTimeoutSeconds"].integer(),
        min_resources=read_amounts(policy["minResources"]),
        queue=_queue(job) or DEFAULT_QUEUE,
        priority_class=policy["priorityClass"].text(),
    )


def read_training_job(job: Field, pods: PodReader) -> TrainingJob:
    roles = tuple(
        Replicas(
            read_template(job, role["template"], pods, name.lower()),
            range(read_count(role["replicas"])),
        )
        for name, role in job["spec"][ROLE_FIELDS[job["kind"].text()]].required().items()
    )
    gang = _gang(job, sum(len(role.numbers) for role in roles))
    return TrainingJob(**common_fields(job), roles=roles, gang=gang)


def read_mpijob(job: Field, pods: PodReader) -> MPIJob:
    spec, roles = job["spec"], job["spec"]["mpiReplicaSpecs"]
    roles.check_spelling(frozenset({"Launcher", "Worker"}))
    launcher_spec, worker_spec = roles["Launcher"].required(), roles["Worker"]
    launcher_spec["replicas"].integer(1, low=1, high=1)
    count = read_count(worker_spec["replicas"], default=0)
    worker_template = worker_spec["template"] if worker_spec else launcher_spec["template"]
    launcher = read_template(job, launcher_spec["template"], pods, "launcher")
    worker = read_template(job, worker_template, pods, "worker")
    gang, given = _gang(job, count + 1), _policy(job)["minResources"]
    priority_class = gang.priority_class or launcher.priority_class or worker.priority_class
    creation = spec["launcherCreationPolicy"].choice(("", "AtStartup", "WaitForWorkersReady"))
    clean_up = spec["runPolicy"]["cleanPodPolicy"].choice(("", "None", "Running", "All"))
    if worker_spec and not count:
        job.note("A Worker without replicas counts as none, though mpi-operator refuses it")
    if spec["runLauncherAsWorker"].flag():
        job.note(
            "With runLauncherAsWorker, scaling in really remakes a worker; that is not modelled"
        )
    if creation == "WaitForWorkersReady" and spec["runPolicy"]["suspend"].flag():
        job.note("A job created suspended really makes its launcher at once; that is not modelled")
    return MPIJob(
        **common_fields(job),
        launcher=Replicas.one(launcher),
        workers=Replicas(worker, range(count)),
        launcher_cost=_cost(launcher_spec["template"]),
        worker_cost=_cost(worker_template),
        gang=replace(gang, priority_class=priority_class),
        given_resources=read_thousandths(given) if given else None,
        waits_for_workers=creation == "WaitForWorkersReady",
        cleans_up=clean_up in ("Running", "All"),
    )


def _cost(template: Field) -> dict[str, int]:
    total: Counter[str] = Counter()
    for container in template["spec"]["containers"]:
        total.update(container_request(container))
    return dict(total)


def pod_group(
    mpijob: Mapping[str, Any],
    flavour: str = VOLCANO,
    priority_classes: Mapping[str, int] | None = None,
) -> dict[str, Any]:
    """The PodGroup that mpi-operator writes for an MPIJob, in the `flavour` of one scheduler.

    `flavour` is `volcano` or `scheduler-plugins`. `priority_classes` gives each class's value,
    which decides whose requests make up `minResources`.

    >>> from toolkit import build
    >>> job = build.mpijob("train", workers=4, cpu=10, min_available=3)
    >>> pod_group(job, flavour="volcano")["spec"]
    {'minMember': 3, 'minResources': {'cpu': '21', 'memory': '3Gi'}}
    """
    if flavour not in API_VERSIONS:
        raise unknown("flavour", flavour, API_VERSIONS)
    item = Root(copy_values(mpijob, "MPIJob"), "MPIJob")
    item["kind"].choice(("MPIJob",), "MPIJob")
    item.value = item.mapping() | {"kind": "MPIJob"}
    classes = Root(copy_values(priority_classes, "priority_classes"), "priority_classes")
    job = read_mpijob(item, PodReader({}))
    needs = job.min_resources(lambda name: classes[name].integer(low=-(2**31)))
    spec: dict[str, Any] = {"minMember": job.gang.min_member}
    if needs is not None:
        spec["minResources"] = {name: _exact(name, amount) for name, amount in needs.items()}
    if flavour == VOLCANO:
        named = {"queue": _queue(item), "priorityClassName": job.gang.priority_class}
        spec |= {field: name for field, name in named.items() if name}
    else:
        spec["scheduleTimeoutSeconds"] = job.gang.timeout // SECOND
    namespace, name = job.key.split("/")
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": API_VERSIONS[flavour], "kind": "PodGroup", "metadata": metadata} | {
        "spec": spec
    }


def _exact(resource: str, thousandths: int) -> str:
    if resource == CPU or thousandths % 1000:
        return format_quantity(CPU, thousandths)
    return format_quantity(resource, thousandths // 1000)
