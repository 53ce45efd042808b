"""What an anonymised scenario keeps of workloads. One schema serves nearly all kinds."""

from typing import Any, Protocol

from toolkit.formats.edit.anonymous_storage import Renamer, claim_spec
from toolkit.formats.edit.schemas import KEEP, Schema, alike, hidden, kept, plain
from toolkit.formats.fields import Field
from toolkit.formats.kinds.workloads import job_set, kubeflow, leader_worker_set, volcano
from toolkit.formats.text.wrappers import Raw

TOPOLOGIES = (job_set.EXCLUSIVE, leader_worker_set.EXCLUSIVE, leader_worker_set.SUBGROUP_EXCLUSIVE)
_COUNTS = plain(
    "replicas parallelism completions minAvailable minReplicas maxReplicas numOfHosts suspend size "
    "paused manualSelector backoffLimit activeDeadlineSeconds completionMode"
)
_SETTINGS = plain(
    "podManagementPolicy launcherCreationPolicy enableInTreeAutoscaling runLauncherAsWorker "
    "maxRetry cleanPodPolicy submissionMode shutdownAfterJobFinishes ttlSecondsAfterFinished"
)
_STATUS = plain("succeeded failed active startTime jobDeploymentStatus") | {
    "conditions": [plain("type status")],
    "state": plain("phase"),
    "applicationState": plain("state"),
}


class WorkloadRenamer(Renamer, Protocol):
    def selector(self, labels: Any) -> Raw: ...

    def resource(self, name: Any) -> str: ...

    def roles(self, roles: Raw, schema: Schema) -> Raw: ...

    def component(self, raw: Raw) -> Raw | None: ...


def _word_or(schema: Schema) -> Schema:
    """For a field that is a word in one kind, and a mapping in another."""
    return lambda value: kept(value, schema if isinstance(value, dict) else KEEP)


def _ports(options: Any) -> list[str]:
    return [f"--port={n}" for n in volcano.PORT_OPTION.findall(" ".join(Field(options).texts()))]


def workload_schemas(
    names: WorkloadRenamer, pod: Schema, selector: Schema, gang: Schema
) -> dict[str, Schema]:
    resources = pod["spec"]["resources"]
    rules = {"rules": [{"action": KEEP, "onPodConditions": [plain("type")]}]}
    policies = [plain("event action timeout") | {"events": [KEEP]}]
    part = _COUNTS | alike("name groupName", names.name)
    part |= {"template": pod, "labels": pod["metadata"]["labels"], "podFailurePolicy": rules}
    task = part | {"dependsOn": {"name": [names.name], "iteration": KEEP}, "policies": policies}
    task["partitionPolicy"] = plain("partitionSize minPartitions")
    entry = _COUNTS | {"name": names.name, "template": {"metadata": pod["metadata"], "spec": part}}
    entry["dependsOn"] = [{"name": names.name, "status": KEEP}]
    group = _COUNTS | alike("leaderTemplate workerTemplate", pod) | plain("restartPolicy")
    group["subGroupPolicy"] = plain("subGroupSize subGroupPolicyType")
    spec = part | gang | _SETTINGS | alike("schedulerName managedBy", names.name)
    spec |= dict.fromkeys(kubeflow.ROLE_FIELDS.values(), lambda roles: names.roles(roles, part))
    spec |= {
        "selector": selector,
        "strategy": {"rollingUpdate": plain("maxSurge")},
        "ordinals": plain("start"),
        "volumeClaimTemplates": [
            {"metadata": {"name": names.name}, "spec": claim_spec(names, selector)}
        ],
        "tasks": [task],
        "policies": policies,
        "plugins": dict.fromkeys(volcano.PORTS, _ports),
        "replicatedJobs": [entry],
        "startupPolicy": _word_or(plain("startupPolicyOrder")),
        "successPolicy": _word_or({"operator": KEEP, "targetReplicatedJobs": [names.name]}),
        "failurePolicy": plain("maxRestarts"),
        "elasticPolicy": {},
        "leaderWorkerTemplate": group,
        "headGroupSpec": part,
        "workerGroupSpecs": [part],
        "autoscalerOptions": {"resources": resources},
        "submitterPodTemplate": pod,
        "submitterConfig": _COUNTS,
        "clusterSelector": lambda labels: labels and {"hidden": hidden(labels)},
        "runPolicy": _COUNTS
        | {"cleanPodPolicy": KEEP, "managedBy": names.name, "schedulingPolicy": gang},
        "components": [{"template": names.component}],
    }
    spec |= alike("rayClusterSpec rayClusterConfig", dict(spec))
    made = {"metadata": pod["metadata"], "spec": spec}
    policy = alike("torch jax xgboost", {}) | {"numNodes": KEEP, "mpi": plain("runLauncherAsNode")}
    runtime = {"template": made, "mlPolicy": policy, "podGroupPolicy": {"coscheduling": gang}}
    train = plain("suspend") | {
        "managedBy": names.name,
        "runtimeRef": {"name": names.name, "kind": KEEP},
        "trainer": {"numNodes": KEEP, "resourcesPerNode": resources},
        "runtimePatches": [{"trainingRuntimeSpec": {"template": made}}],
    }
    specs = {
        "workload": spec,
        "ReplicationController": spec | {"selector": names.selector},
        "TrainJob": train,
        "SparkApplication": _spark(names, pod),
        **dict.fromkeys(job_set.RUNTIMES, runtime),
    }
    return {kind: {"spec": own, "status": _STATUS} for kind, own in specs.items()}


def _spark(names: WorkloadRenamer, pod: Schema) -> Schema:
    image = pod["spec"]["containers"][0]["image"]
    role = pod["spec"] | plain("cores coreRequest memory memoryOverhead instances")
    role |= {key: pod["metadata"][key] for key in ("labels", "annotations")}
    role |= {"podName": names.name, "image": image, "sidecars": pod["spec"]["containers"]}
    role["gpu"] = {"name": names.resource, "quantity": KEEP}
    return plain("type memoryOverheadFactor suspend") | {
        "image": image,
        "driver": role,
        "executor": role,
        "nodeSelector": names.selector,
        "sparkConf": dict,  # redaction has left only the sizes
        "dynamicAllocation": plain("enabled initialExecutors minExecutors"),
        "batchScheduler": names.name,
        "batchSchedulerOptions": {"queue": names.name},
    }
