"""Kubernetes' own workloads."""

from collections.abc import Mapping
from typing import Any

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import equalities, read_key, read_name, read_selector
from toolkit.formats.kinds.pods import PodReader
from toolkit.formats.kinds.sharing.namespaces import read_portion
from toolkit.formats.kinds.volumes import read_claim_templates
from toolkit.formats.kinds.workloads.templates import (
    common_fields,
    digest,
    extended,
    labelled,
    read_count,
    read_template,
    report,
    under,
)
from toolkit.formats.limits import MAX_INT32
from toolkit.model.units import SECOND
from toolkit.workloads.daemon_set import DaemonSet
from toolkit.workloads.deployment import Deployment, ReplicaSet
from toolkit.workloads.job import Job, Waves
from toolkit.workloads.replicas import ANY, NAME, NUMBER, Counted, Replicas

MIN_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"
_BY_COUNT = ANY, ""
_INDEX = "$completion"
_DAEMONS_TOLERATE = {
    "NoExecute": "not-ready unreachable",
    "NoSchedule": "disk-pressure memory-pressure pid-pressure unschedulable",
}


def read_replica_set(item: Field, pods: PodReader) -> ReplicaSet:
    spec, kind = item["spec"], item["kind"].text()
    count, template = read_count(spec["replicas"]), spec["template"]
    if kind == "Deployment":
        template = labelled(template, {"pod-template-hash": digest(template.value)})
    pod = read_template(item, template, pods)
    replicas = Replicas(pod, range(count), known_by=_BY_COUNT)
    is_old = kind == "ReplicationController"
    selector = (
        equalities(spec["selector"] or template["metadata"]["labels"])
        if is_old
        else read_selector(spec["selector"])
    )
    fields: dict[str, Any] = common_fields(item) | {
        "selector": selector,
        "pods": replicas,
        "ranks_pods": True,
    }
    if surge := read_portion(spec["strategy"]["rollingUpdate"]["maxSurge"], MAX_INT32):
        return Deployment(**fields, max_surge=surge)
    return Deployment(**fields) if kind == "Deployment" else ReplicaSet(**fields)


def stateful_labels(template: Field, number: str = NUMBER) -> dict[str, str]:
    return {
        "statefulset.kubernetes.io/pod-name": NAME,
        "apps.kubernetes.io/pod-index": number,
        "controller-revision-hash": digest(template.value),
    }


def read_stateful_set(item: Field, pods: PodReader) -> ReplicaSet:
    spec = item["spec"]
    start, template = spec["ordinals"]["start"].integer(), spec["template"]
    management = spec["podManagementPolicy"].choice(("OrderedReady", "Parallel"), "OrderedReady")
    pod = read_template(item, labelled(template, stateful_labels(template)), pods)
    pod = pod._replace(mounts=(*read_claim_templates(spec["volumeClaimTemplates"]), *pod.mounts))
    return ReplicaSet(
        **common_fields(item),
        selector=read_selector(spec["selector"]),
        pods=Replicas(
            pod,
            range(start, start + read_count(spec["replicas"])),
            in_order=management != "Parallel",
        ),
    )


def read_daemon_set(item: Field, pods: PodReader) -> DaemonSet:
    template = item["spec"]["template"]
    labels = {"controller-revision-hash": digest(template.value), "pod-template-generation": "1"}
    keys = [(key, effect) for effect, own in _DAEMONS_TOLERATE.items() for key in own.split()]
    keys += [("network-unavailable", "NoSchedule")] * template["spec"]["hostNetwork"].flag()
    added = [{"key": f"node.kubernetes.io/{k}", "operator": "Exists", "effect": e} for k, e in keys]
    template = extended(labelled(template, labels), ("tolerations",), *added)
    return DaemonSet(**common_fields(item), template=read_template(item, template, pods))


def job_labels(name: str, uid: str) -> dict[str, str]:
    labels = {"job-name": name, "controller-uid": uid}
    return labels | under("batch.kubernetes.io", labels)


def indexed(template: Field, spec: Field, default: str = "NonIndexed") -> Field:
    if spec["completionMode"].choice(("Indexed", "NonIndexed"), default) != "Indexed":
        return template
    return labelled(template, {"batch.kubernetes.io/job-completion-index": _INDEX})


def limits_of(spec: Field, failed: int = 0, backoff_limit: int = 6) -> tuple[int, int | None]:
    """How many more pods a Job may lose, and its deadline."""
    deadline = spec["activeDeadlineSeconds"]
    left = spec["backoffLimit"].integer(backoff_limit) - failed
    return left, SECOND * deadline.integer() if deadline else None


def waves_of(spec: Field, replicas: Replicas, status: Field) -> Waves:
    """`replicas` gives the template."""
    parallelism, done = read_count(spec["parallelism"]), status["succeeded"].integer()
    owed = read_count(spec["completions"]) - done if "completions" in spec else parallelism
    if done and "completions" not in spec:  # none is added once one has finished
        owed = status["active"].integer()
    pods = replicas._replace(numbers=range(owed), known_by=_BY_COUNT, done=done)
    blanks: Mapping[str, Counted] = {_INDEX: Counted(offset=done)}
    return Waves(pods.filled(blanks), parallelism, *limits_of(spec, status["failed"].integer()))


def ignores_disruption(item: Field, spec: Field) -> bool:
    rules = list(spec["podFailurePolicy"]["rules"])
    ignoring = [
        rule
        for rule in rules
        if rule["action"].text() == "Ignore"
        and any(c["type"].text() == "DisruptionTarget" for c in rule["onPodConditions"])
    ]
    if len(ignoring) < len(rules):
        item.note("Of a podFailurePolicy, only ignoring DisruptionTarget is modelled")
    report(
        item,
        "A Job's backoffLimitPerIndex or successPolicy",
        spec["backoffLimitPerIndex"],
        spec["successPolicy"],
    )
    return bool(ignoring)


def read_job(item: Field, pods: PodReader) -> Job:
    spec, labels = item["spec"], job_labels(read_name(item), digest(read_key(item)))
    own = spec["template"]["metadata"]["labels"].mapping()  # a dumped one has the real uid
    template = labelled(spec["template"], {k: v for k, v in labels.items() if k not in own})
    replicas = Replicas(read_template(item, indexed(template, spec), pods), range(0))
    least = item["metadata"]["annotations"][MIN_PARALLELISM]
    return Job(
        **common_fields(item),
        least=least.integer(low=1) if least else None,
        has_completions="completions" in spec,
        waves=waves_of(spec, replicas, item["status"]),
        ignores_disruption=ignores_disruption(item, spec),
    )
