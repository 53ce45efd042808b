"""A team's queue, and a Job in it, as Kueue, Koordinator and Volcano each want them written."""

from collections.abc import Callable
from typing import NamedTuple

from toolkit.formats.edit.edits import patched
from toolkit.formats.kinds import gangs, pods
from toolkit.formats.kinds.workloads.templates import VOLCANO_MIN
from toolkit.formats.text.wrappers import CONFIG, VOLCANO_CONFIG, Raw
from toolkit.model.sharing import elastic_quota, kueue
from toolkit.model.units import CPU, GPU, MEMORY

_PLENTY = {CPU: "1M", MEMORY: "1Pi", GPU: "1M"}  # where a limit must be stated, and none is meant
_TEMPLATE = "spec", "template"


class System(NamedTuple):
    queue: Callable[[str, int, int | None, bool], list[Raw]]
    submit: Callable[[Raw, str], Raw]


def _object(version: str, kind: str, name: str, **spec: object) -> Raw:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def _kueue_queue(name: str, gpus: int, most: int | None, gives_back: bool) -> list[Raw]:
    version = f"{kueue.GROUP}/v1beta2"
    quotas = [{"name": r, "nominalQuota": n} for r, n in (_PLENTY | {GPU: str(gpus)}).items()]
    quotas[-1] |= {} if most is None else {"borrowingLimit": str(most - gpus)}
    group = {"coveredResources": [*_PLENTY], "flavors": [{"name": "any", "resources": quotas}]}
    spec = {"cohortName": "all", "namespaceSelector": {}, "resourceGroups": [group]}
    reclaim = {"reclaimWithinCohort": kueue.ANY if gives_back else kueue.NEVER}
    return [
        _object(version, "ResourceFlavor", "any"),
        _object(version, "ClusterQueue", name, **spec, preemption=reclaim),
        _object(version, "LocalQueue", name, clusterQueue=name),
    ]


def _kueue_job(job: Raw, queue: str) -> Raw:
    job = patched(job, (*_TEMPLATE, "spec", "schedulerName"), "default-scheduler")
    labelled: Raw = patched(job, ("metadata", "labels", kueue.QUEUE_LABEL), queue)
    return labelled


def _koordinator_queue(name: str, gpus: int, most: int | None, gives_back: bool) -> list[Raw]:
    bounds = {"min": {GPU: str(gpus)}, "max": {GPU: _PLENTY[GPU] if most is None else str(most)}}
    arguments = [{"name": "ElasticQuota", "args": {"monitorAllQuotas": True}}]
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": CONFIG}
    profiles = {"profiles": [{"schedulerName": "koord-scheduler", "pluginConfig": arguments}]}
    quota = _object("scheduling.sigs.k8s.io/v1alpha1", "ElasticQuota", name, **bounds)
    return [quota, *[config | profiles] * gives_back]


def _koordinator_job(job: Raw, queue: str) -> Raw:
    gang = {"name": job["metadata"]["name"], "min-available": str(job["spec"]["parallelism"])}
    for word, value in gang.items():
        job = patched(job, (*_TEMPLATE, "metadata", "annotations", gangs.PREFIX + word), value)
    job = patched(job, (*_TEMPLATE, "metadata", "labels", elastic_quota.NAME), queue)
    named: Raw = patched(job, (*_TEMPLATE, "spec", "schedulerName"), "koord-scheduler")
    return named


def _volcano_queue(name: str, gpus: int, most: int | None, gives_back: bool) -> list[Raw]:
    spec = {"deserved": {GPU: str(gpus)}, "reclaimable": gives_back}
    spec |= {} if most is None else {"capability": {GPU: str(most)}}
    # With its say in reclaim, the gang plugin would spare every job that needs all its pods.
    first = [{"name": "priority"}, {"name": "gang", "enableReclaimable": False}]
    second = [{"name": name} for name in ("drf", "predicates", "capacity", "nodeorder", "binpack")]
    config = {"kind": VOLCANO_CONFIG, "actions": "enqueue, allocate, reclaim, backfill"}
    return [
        _object("scheduling.volcano.sh/v1beta1", "Queue", name, **spec),
        config | {"tiers": [{"plugins": first}, {"plugins": second}]},
    ]


def _volcano_job(job: Raw, queue: str) -> Raw:
    job = patched(job, ("metadata", "annotations", VOLCANO_MIN), str(job["spec"]["parallelism"]))
    job = patched(job, (*_TEMPLATE, "metadata", "annotations", pods.QUEUE), queue)
    named: Raw = patched(job, (*_TEMPLATE, "spec", "schedulerName"), "volcano")
    return named


SYSTEMS = {
    "kueue": System(_kueue_queue, _kueue_job),
    "koordinator": System(_koordinator_queue, _koordinator_job),
    "volcano": System(_volcano_queue, _volcano_job),
}
