"""The traps of quotas and racks, where one has bitten, each with its cure."""

from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from toolkit.cluster.pods import PENDING
from toolkit.formats.contents import Contents
from toolkit.model.notes import counted, some_of
from toolkit.model.programs import VOLCANO
from toolkit.model.settings import VolcanoConfig
from toolkit.model.sharing.elastic_quota import BUILT_IN, NAME, ElasticQuota
from toolkit.model.sharing.kueue import ClusterQueue
from toolkit.model.sharing.queues import Queue, QueueState
from toolkit.model.trees import Tree
from toolkit.model.units import format_amount
from toolkit.policies.policy import Policy
from toolkit.results.findings import Finding
from toolkit.results.history import History

_RACKS_PLUGIN = "network-topology-aware"
_HOW_TO_RECLAIM = {
    ClusterQueue.kind: "Set preemption.reclaimWithinCohort to Any on {owner}, or a lendingLimit",
    ElasticQuota.kind: "Set the ElasticQuota plugin's monitorAllQuotas, or label {owner} with "
    "allow-lent-resource: false",
    Queue.kind: "Add the action reclaim, with a borrower that is reclaimable and has pods above "
    "its gangs' minimums, or give {owner} a guarantee",
}


def sharing_traps(
    history: History, contents: Contents, policy: Policy, *, is_over: bool
) -> Iterator[Finding]:
    yield from _escaped(history)
    yield from _never_returned(history, contents) if is_over and history.queues else ()
    yield from _ignored_topology(history, contents, policy)


def _escaped(history: History) -> Iterator[Finding]:
    quotas = [name for name, own in history.queues.items() if own.kind == ElasticQuota.kind]
    by_label: dict[str, list[str]] = {}
    for life in history.pods.values() if quotas else ():
        if (name := life.pod.labels.get(NAME)) and name not in (*quotas, *BUILT_IN):
            by_label.setdefault(name, []).append(life.pod.key)
    for name, pods in by_label.items():
        near = "".join(f" (is {own} meant?)" for own in get_close_matches(name, quotas, n=1))
        text = (
            f"There is no ElasticQuota {name}{near}, so no limit holds for the "
            f"{counted(len(pods), 'pod')} with that label: {some_of(pods)}. Correct the label, or "
            "create the quota."
        )
        yield Finding(
            "escaped quota", history.pods[pods[0]].created, None, (), text, {"pods": pods}
        )


def _waiting(history: History, contents: Contents) -> dict[str, Counter[str]]:
    """What each job that has a standing still asks for."""
    asked: dict[str, Counter[str]] = {}
    for life in (life for life in history.pods.values() if life.state is PENDING):
        keys = life.gang, life.pod.key, life.pod.owner and life.pod.owner.key
        if key := next((key for key in keys if key and key in history.standings), None):
            asked.setdefault(key, Counter()).update(life.pod.shape.request)
    for key, standing in history.standings.items():
        workload = standing.owner and contents.family.workloads.get(standing.owner)
        if workload and not standing.admitted and key not in asked:
            asked[key] = Counter()
            for _, template, pods, _ in workload.pod_sets:
                asked[key].update({r: pods * n for r, n in template.shape.request.items()})
    return asked


def _never_returned(history: History, contents: Contents) -> Iterator[Finding]:
    queues, told = history.queues, set[str]()
    tree = Tree(
        {name: own.parent * (own.parent in queues) for name, own in queues.items()}, "queue"
    )

    def relatives(name: str) -> list[str]:
        is_apart = queues[name].kind == ClusterQueue.kind  # only a cohort lends
        return tree.family(tree.line(name)[-1] if is_apart else "")[1:]

    for key, asked in _waiting(history, contents).items():
        name = history.standings[key].queue
        if name in told or (own := queues.get(name)) is None:
            continue
        owed = {r: n for r, n in _promised(own).items() if asked[r]}
        if any(own.used.get(r, 0) + asked[r] > amount for r, amount in owed.items()):
            continue
        for resource, amount in owed.items():
            borrowers = [other for other in relatives(name) if _borrows(queues[other], resource)]
            if borrowers and name not in told:
                told.add(name)
                text = (
                    f"{key} waits though its queue {name} is owed {format_amount(resource, amount)}"
                    f", since {some_of(borrowers)} borrowed that room and nothing takes it back. "
                    f"{_HOW_TO_RECLAIM[own.kind].format(owner=name)}."
                )
                details = {"queue": name, "borrowers": borrowers, "job": key}
                gangs = (key,) * (key in history.gangs)
                yield Finding(
                    "never returned", history.standing_since[key], None, gangs, text, details
                )


def _promised(queue: QueueState) -> dict[str, float]:
    return dict((queue.share if queue.promised is None else queue.promised) or {})


def _borrows(queue: QueueState, resource: str) -> bool:
    return queue.used.get(resource, 0) > (queue.share or {}).get(resource, float("inf"))


def _ignored_topology(history: History, contents: Contents, policy: Policy) -> Iterator[Finding]:
    gangs = [
        key for key, spec in history.specs.items() if spec and spec.tiers and spec.tiers.is_hard
    ]
    plugins = (
        own for config in contents.ever(VolcanoConfig) for tier in config.tiers for own in tier
    )
    is_volcano = any(own.program.name == VOLCANO for own in policy.everyone)
    if gangs and is_volcano and not any(own.name == _RACKS_PLUGIN for own in plugins):
        text = (
            f"Volcano ignores the hard networkTopology of {some_of(gangs)}, and may scatter the "
            f"pods. Add the plugin {_RACKS_PLUGIN} to its configuration."
        )
        yield Finding("ignored topology", 0, None, tuple(gangs), text)
