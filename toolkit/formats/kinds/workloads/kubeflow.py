"""Kubeflow's jobs, and the PodGroup that mpi-operator writes for an MPIJob."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from toolkit.formats.fields import Field, Root
from toolkit.formats.kinds.metadata import read_amounts, read_key, read_name, read_thousandths
from toolkit.formats.kinds.pods import QUEUE, PodReader
from toolkit.formats.kinds.requests import container_request
from toolkit.formats.kinds.workloads.core import job_labels, limits_of
from toolkit.formats.kinds.workloads.templates import (
    common_fields,
    container,
    digest,
    extended,
    labelled,
    read_count,
    read_template,
    total_request,
    under,
    with_port,
)
from toolkit.formats.text.documents import copy_values
from toolkit.model.errors import unknown
from toolkit.model.gangs import DEFAULT_QUEUE, GangSpec
from toolkit.model.programs import SCHEDULER_PLUGINS, VOLCANO
from toolkit.model.units import CPU, SECOND, format_quantity
from toolkit.workloads.job import Waves
from toolkit.workloads.mpijob import MPIJob
from toolkit.workloads.replicas import NUMBER, Counted, Replicas
from toolkit.workloads.training_job import Ending, TrainingJob

DOMAIN = "training.kubeflow.org"
API_VERSIONS = {
    VOLCANO: "scheduling.volcano.sh/v1beta1",
    SCHEDULER_PLUGINS: "scheduling.x-k8s.io/v1alpha1",
}


class TrainingKind(NamedTuple):
    roles: str  # the field that has them
    port: tuple[str, int]
    deciding: tuple[str, ...]  # the first of these roles that it has ends it
    names_a_master: bool = False  # worker 0, where no other role is one


TRAINING_KINDS = {
    "PyTorchJob": TrainingKind(
        "pytorchReplicaSpecs", ("pytorchjob-port", 23456), ("master", "worker"), True
    ),
    "TFJob": TrainingKind(
        "tfReplicaSpecs", ("tfjob-port", 2222), ("chief", "master", "worker"), True
    ),
    "XGBoostJob": TrainingKind("xgbReplicaSpecs", ("xgboostjob-port", 9999), ("master",)),
    "PaddleJob": TrainingKind("paddleReplicaSpecs", ("master", 36543), ("master", "worker")),
    "JAXJob": TrainingKind("jaxReplicaSpecs", ("jaxjob-port", 6666), ("worker",), True),
}
ROLE_FIELDS = {"MPIJob": "mpiReplicaSpecs"} | {name: k.roles for name, k in TRAINING_KINDS.items()}
_INDEX = "$replica"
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


def _cleans_up(job: Field) -> bool:
    policy = job["spec"]["runPolicy"]["cleanPodPolicy"] or job["spec"]["cleanPodPolicy"]
    return policy.choice(("", "None", "Running", "All")) in ("Running", "All")


def read_training_job(job: Field, pods: PodReader) -> TrainingJob:
    spec, kind = job["spec"], job["kind"].text()
    own, roles, master = (
        TRAINING_KINDS[kind],
        dict[str, Replicas](),
        {f"{DOMAIN}/job-role": "master"},
    )
    given = {name.lower(): role for name, role in spec[own.roles].required().items()}
    has_master = not given.keys().isdisjoint(("master", "chief"))
    for name, role in given.items():
        labels = {"job-name": read_name(job), "operator-name": f"{kind.lower()}-controller"}
        labels |= {"replica-type": name, "replica-index": NUMBER}
        template = with_port(labelled(role["template"], under(DOMAIN, labels)), *own.port)
        if kind == "PyTorchJob" and name == "worker" and has_master:
            template = extended(
                template, ("initContainers",), container("init-pytorch", "50m", "10Mi")
            )
        leading = read_template(job, labelled(template, master), pods, name)
        pod = leading if name in ("master", "chief") else read_template(job, template, pods, name)
        leads = name == "worker" and own.names_a_master and not has_master
        roles[name] = Replicas(
            pod, range(read_count(role["replicas"])), leader=leading if leads else None
        )
    deciding = next((name for name in own.deciding if name in roles), "")
    ending: Ending = "all"
    if deciding == "worker" and kind == "TFJob" and spec["successPolicy"].value != "AllWorkers":
        ending = "first"
    elif deciding == "worker" and kind == "PyTorchJob" and spec["elasticPolicy"]:
        ending = "any"
    gang = _gang(job, sum(len(role.numbers) for role in roles.values()))
    return TrainingJob(
        **common_fields(job),
        roles=tuple(roles.values()),
        gang=replace(
            gang,
            queue=_policy(job)["queue"].text() or DEFAULT_QUEUE,
            min_resources=gang.min_resources
            or total_request(_first_pods(given, roles, gang.min_member)),
        ),
        deciding=roles.get(deciding),
        ending=ending,
        cleans_up=_cleans_up(job),
    )


def _first_pods(
    given: dict[str, Field], roles: dict[str, Replicas], count: int
) -> Iterator[tuple[Field, int]]:
    for name in sorted(roles, key=lambda name: -(roles[name].template.priority or 0)):
        yield given[name]["template"], (taken := min(count, len(roles[name].numbers)))
        count -= taken


def read_mpijob(job: Field, pods: PodReader) -> MPIJob:
    spec, roles = job["spec"], job["spec"]["mpiReplicaSpecs"]
    roles.check_spelling(frozenset({"Launcher", "Worker"}))
    launcher_spec, worker_spec = roles["Launcher"].required(), roles["Worker"]
    launcher_spec["replicas"].integer(1, low=1, high=1)
    count = read_count(worker_spec["replicas"], default=0)
    worker_template = worker_spec["template"] if worker_spec else launcher_spec["template"]
    works, name = spec["runLauncherAsWorker"].flag(), read_name(job)
    labels = {"job-name": name, "operator-name": "mpi-operator", "job-role": "launcher"}
    own = under(DOMAIN, labels | {"replica-index": "0"} if works else labels)
    own |= job_labels(f"{name}-launcher", digest(read_key(job)))
    launcher = read_template(job, labelled(launcher_spec["template"], own), pods, "launcher")
    own = under(DOMAIN, labels | {"job-role": "worker", "replica-index": _INDEX})
    worker = read_template(job, labelled(worker_template, own), pods, "worker")
    gang, given = _gang(job, count + 1), _policy(job)["minResources"]
    priority_class = gang.priority_class or launcher.priority_class or worker.priority_class
    creation = spec["launcherCreationPolicy"].choice(("", "AtStartup", "WaitForWorkersReady"))
    if job["apiVersion"].text() == "kubeflow.org/v1":
        job.note(
            "An MPIJob of kubeflow.org/v1 is read as mpi-operator's, without its init container"
        )
    if worker_spec and not count:
        job.note("A Worker without replicas counts as none, though mpi-operator refuses it")
    if works:
        job.note(
            "With runLauncherAsWorker, scaling in really remakes a worker; that is not modelled"
        )
    return MPIJob(
        **common_fields(job),
        launcher=Waves(Replicas.one(launcher)._replace(done=0), 1, *limits_of(spec["runPolicy"])),
        workers=Replicas(worker, range(count), blanks={_INDEX: Counted(offset=works)}),
        launcher_cost=_cost(launcher_spec["template"]),
        worker_cost=_cost(worker_template),
        gang=replace(gang, priority_class=priority_class),
        given_resources=read_thousandths(given) if given else None,
        waits_for_workers=creation == "WaitForWorkersReady",
        cleans_up=_cleans_up(job),
    )


def _cost(template: Field) -> dict[str, int]:
    total: Counter[str] = Counter()
    for entry in template["spec"]["containers"]:
        total.update(container_request(entry))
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
