"""JobSet, and the TrainJob that makes one from its runtime."""

from dataclasses import replace
from typing import Any

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_key, read_name
from toolkit.formats.kinds.pods import QUEUE, PodReader
from toolkit.formats.kinds.workloads.core import ignores_disruption, indexed, job_labels, waves_of
from toolkit.formats.kinds.workloads.templates import (
    common_fields,
    edited,
    exclusive,
    extended,
    labelled,
    read_count,
    read_template,
    report,
    total_request,
    under,
    with_port,
)
from toolkit.formats.text.wrappers import Raw
from toolkit.model.errors import unknown
from toolkit.model.gangs import DEFAULT_QUEUE, GangSpec
from toolkit.model.units import SECOND
from toolkit.workloads.job_set import ATTEMPT, GLOBAL_INDEX, INDEX, JOB, JOB_KEY, Entry, JobSet
from toolkit.workloads.replicas import Replicas

DOMAIN, ALPHA = "jobset.sigs.k8s.io", "alpha.jobset.sigs.k8s.io"
EXCLUSIVE, BY_SELECTOR = f"{ALPHA}/exclusive-topology", f"{ALPHA}/node-selector"
STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
RUNTIMES = ("ClusterTrainingRuntime", "TrainingRuntime")


def read_job_set(item: Field, pods: PodReader) -> JobSet:
    return _job_set(item, item, pods)


def _job_set(item: Field, job_set: Field, pods: PodReader) -> JobSet:
    spec, entries = job_set["spec"], dict[str, Entry]()
    in_order = spec["startupPolicy"]["startupPolicyOrder"].text() == "InOrder"
    for given in spec["replicatedJobs"]:
        after = [(d["name"].text(), d["status"].text() == "Complete") for d in given["dependsOn"]]
        after += [(name, False) for name in [*entries][-1:] if in_order]
        entry = _entry(item, given, job_set["metadata"]["annotations"], pods)
        entries[given["name"].text()] = entry._replace(after=tuple(after))
    targets = spec["successPolicy"]["targetReplicatedJobs"].texts() or tuple(entries)
    for name in {
        *targets,
        *[name for e in entries.values() for name, _ in e.after],
    } - entries.keys():
        raise spec["replicatedJobs"].error(str(unknown("replicated job", name, entries)))
    report(item, "A JobSet's failurePolicy.rules", spec["failurePolicy"]["rules"])
    ignoring = [ignores_disruption(item, e["template"]["spec"]) for e in spec["replicatedJobs"]]
    return JobSet(
        **common_fields(item),
        entries=entries,
        targets=targets,
        needs_all=spec["successPolicy"]["operator"].choice(("All", "Any"), "All") == "All",
        max_restarts=spec["failurePolicy"]["maxRestarts"].integer(),
        ignores_disruption=all(ignoring),
    )


def _entry(item: Field, entry: Field, of_set: Field, pods: PodReader) -> Entry:
    name, job = entry["name"].required().text(), entry["template"]["spec"]
    own, template = entry["template"]["metadata"]["annotations"], job["template"].required()
    topology = (own[EXCLUSIVE] or of_set[EXCLUSIVE]).text()
    priority = str(
        template["spec"]["priority"].value or template["spec"]["priorityClassName"].value or 0
    )
    labels = {"jobset-name": read_name(item), "replicatedjob-name": name, "priority": priority}
    labels |= {"job-index": INDEX, "job-global-index": GLOBAL_INDEX}
    labels |= {"job-key": JOB_KEY, "restart-attempt": ATTEMPT}
    template = labelled(template, under(DOMAIN, labels) | job_labels(JOB, JOB_KEY))
    template, leader = indexed(template, job, "Indexed"), None
    if topology and (own[BY_SELECTOR] or of_set[BY_SELECTOR]):
        template = edited(template, ("spec", "nodeSelector", f"{ALPHA}/namespaced-job"), JOB_KEY)
        toleration = {"key": f"{ALPHA}/no-schedule", "operator": "Exists", "effect": "NoSchedule"}
        template, topology = extended(template, ("tolerations",), toleration), ""
    elif topology:
        rivals = {"key": f"{DOMAIN}/priority", "operator": "In", "values": [priority]}
        first = exclusive(
            template, topology, f"{DOMAIN}/job-key", JOB_KEY, rivals, namespaceSelector={}
        )
        leader = read_template(item, first, pods, name)
    replicas = Replicas(read_template(item, template, pods, name), range(0), leader=leader)
    return Entry(waves_of(job, replicas, Field(None)), read_count(entry["replicas"]), (), topology)


def read_train_job(item: Field, pods: PodReader) -> JobSet:
    spec = item["spec"]
    report(
        item,
        "A TrainJob's podTemplateOverrides or podSpecOverrides",
        spec["podTemplateOverrides"],
        spec["podSpecOverrides"],
    )
    if (runtime := _runtime(item, pods)) is None:
        item.note("A TrainJob whose runtime is not among the objects makes no pods")
        return _job_set(item, Field(None), pods)
    raw = runtime["template"].mapping()
    for patch in spec["runtimePatches"]:
        raw = _merged(raw, patch["trainingRuntimeSpec"]["template"].mapping())
    job_set = Field(raw, spec, "runtimeRef")
    sized = [
        _sized(entry, spec["trainer"], runtime["mlPolicy"])
        for entry in job_set["spec"]["replicatedJobs"]
    ]
    found = _job_set(
        item, edited(job_set, ("spec", "replicatedJobs"), [e.value for e in sized]), pods
    )
    if not (policy := runtime["podGroupPolicy"]):
        return found
    counts = [len(replicas.numbers) for replicas in found.replicas]
    gang = GangSpec(
        sum(counts),
        SECOND * policy["coscheduling"]["scheduleTimeoutSeconds"].integer(),
        min_resources=total_request(
            zip([e["template"]["spec"]["template"] for e in sized], counts)
        ),
        queue=job_set["metadata"]["annotations"][QUEUE].text() or DEFAULT_QUEUE,
    )
    return replace(found, pod_group=gang)


def _runtime(item: Field, pods: PodReader) -> Field | None:
    reference = item["spec"]["runtimeRef"]
    kind, name = (
        reference["kind"].choice(RUNTIMES, RUNTIMES[0]),
        reference["name"].required().text(),
    )
    namespace = read_key(item).partition("/")[0]
    for other in (
        Field(raw, reference, kind) for raw in reversed(pods.objects) if raw["kind"] == kind
    ):
        if read_name(other) == name and (
            kind == RUNTIMES[0] or read_key(other).startswith(f"{namespace}/")
        ):
            return other["spec"]
    return None


def _sized(entry: Field, trainer: Field, policy: Field) -> Field:
    job = entry["template"]["spec"]
    is_trainer = entry["template"]["metadata"]["labels"][STEP].text() == "trainer"
    count = read_count(trainer["numNodes"] or policy["numNodes"])
    launcher_counts, is_node = (
        policy["mpi"]["runLauncherAsNode"].flag(),
        entry["name"].value == "node",
    )
    is_sized = is_node if policy["mpi"] else is_trainer
    size = max(count - launcher_counts, 1) if is_sized else read_count(job["parallelism"])
    template = job["template"]
    if is_trainer or (launcher_counts and is_node):
        patch = [{"name": "node", "resources": trainer["resourcesPerNode"].mapping()}]
        containers = [c.value for c in template["spec"]["containers"]]
        has_it = any(c["name"].value == "node" for c in template["spec"]["containers"])
        template = edited(template, ("spec", "containers"), _merged(containers, patch * has_it))
    if is_trainer and any(name in policy for name in ("torch", "jax", "xgboost")):
        template = with_port(template, "trainer", 29500)
    sizes = {"parallelism": size, "completions": size, "template": template.value}
    entry = edited(entry, ("template", "spec"), job.mapping() | sizes)
    return edited(entry, ("replicas",), 1) if is_sized else entry


def _merged(base: Any, patch: Any) -> Any:
    """Mappings go by key, and lists of named things by name."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {key: _merged(base.get(key), value) for key, value in patch.items()}
    lists = isinstance(base, list) and isinstance(patch, list)
    if lists and all(isinstance(item, dict) and "name" in item for item in base + patch):
        named: list[Raw] = [{str(item["name"]): item for item in own} for own in (base, patch)]
        return list(_merged(*named).values())
    return patch
