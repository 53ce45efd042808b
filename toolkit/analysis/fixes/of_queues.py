"""Fixes of where a job queues: more quota, another queue, a higher priority, its scheduler."""

import math
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from itertools import product
from typing import NamedTuple

from toolkit.analysis.fixes.of_nodes import more_nodes_like, roomiest_kinds
from toolkit.analysis.fixes.proof import MAX_TRIES, Prover
from toolkit.analysis.fixes.remedy import Remedy
from toolkit.formats.edit import quotas
from toolkit.formats.edit.edits import patched
from toolkit.formats.kinds.objects import Parsed, describe
from toolkit.formats.kinds.pods import QUEUE
from toolkit.formats.text.wrappers import Raw
from toolkit.model.gangs import PodGroup
from toolkit.model.notes import some_of
from toolkit.model.pods import PriorityClass
from toolkit.model.sharing import elastic_quota, kueue
from toolkit.model.sharing.elastic_quota import ElasticQuota
from toolkit.model.sharing.queues import ROOT, Queue
from toolkit.model.sharing.quotas import ResourceQuota
from toolkit.model.units import format_quantity
from toolkit.workloads.volcano_job import VolcanoJob

MAX_WEIGHT = 32  # times the present one


class Knob(NamedTuple):
    """One figure of a quota."""

    name: str
    resource: str
    amount: int
    step: int  # what one more pod takes of it


def more_quota(prover: Prover) -> Remedy | None:
    """Alone if that will do, or else with the nodes that it then lacks."""
    missing, machines = prover.minimum - prover.case.fit, [("", 0)]
    if prover.case.misfit and missing > 0:
        kinds = list(roomiest_kinds(prover))[:MAX_TRIES]
        machines += [(name, math.ceil(missing / pods)) for name, pods in kinds]
    for nodes, (item, knobs, edit) in product(machines, _quotas(prover)):
        if remedy := _raised(prover, item.raw, [k for k in knobs if k.step], edit, nodes):
            return remedy
    return None


def _quotas(prover: Prover) -> Iterator[tuple[Parsed, list[Knob], Callable[[Raw, Raw], Raw]]]:
    pods, standing = [life.pod for life in prover.case.members], prover.case.standing
    pods = pods or [
        own.template for own in (prover.case.workload.pod_sets if prover.case.workload else ())
    ]
    largest = {
        r: max(p.shape.request.get(r, 0) for p in pods) for p in pods for r in p.shape.request
    }
    largest["pods"] = 1
    for item in prover.contents.others if pods else ():
        own = item.value
        if type(own) is ResourceQuota and own.key.startswith(f"{pods[0].namespace}/"):
            usage = own.usage(pods[-1])
            knobs = [Knob(key, own.counts[key][0], n, usage[key]) for key, n in own.hard.items()]
            yield item, knobs, lambda raw, amounts: quotas.merged(raw, "hard", amounts)
        elif standing and own and own.key == standing.queue and type(own) in quotas.EDITS:
            knobs = [Knob(name, r, n, largest.get(r, 0)) for name, r, n in quotas.figures_of(own)]
            yield item, knobs, quotas.EDITS[type(own)]


def _raised(
    prover: Prover,
    raw: Raw,
    knobs: list[Knob],
    edit: Callable[[Raw, Raw], Raw],
    nodes: tuple[str, int],
) -> Remedy | None:
    """By so many pods' worth of all its figures, and then of those alone that it takes."""

    def make(pods: int, chosen: list[Knob]) -> Remedy:
        new = {k.name: format_quantity(k.resource, k.amount + pods * k.step) for k in chosen}
        changes = (
            f"{k.name} from {format_quantity(k.resource, k.amount)} to {new[k.name]}"
            for k in chosen
        )
        what = f"the quota of {describe(raw)}: {', '.join(changes)}"
        remedy = more_nodes_like(prover, *nodes) if nodes[1] else Remedy(prover.lineage, "")
        remedy.summary += f", and raise {what}" if nodes[1] else f"Raise {what}"
        remedy.patch(raw, edit(raw, new))
        return remedy

    most = 2 * max(len(prover.case.members), prover.case.refused, 1)
    if not (knobs and prover.works(make(most, knobs))):
        return None
    for knob in sorted(knobs, key=lambda own: -own.amount // own.step):
        if prover.works(make(most, others := [own for own in knobs if own is not knob])):
            knobs = others
    return prover.least(range(1, most + 1), lambda pods: make(pods, knobs))


def more_weight(prover: Prover) -> Remedy | None:
    standing = prover.case.standing
    if not (item := standing and prover.items.get((Queue.kind, standing.queue))):
        return None
    queue = item.value
    assert isinstance(queue, Queue)

    def make(weight: int) -> Remedy:
        summary = f"Raise the weight of the Queue {queue.key} from {queue.weight} to {weight}"
        remedy = Remedy(prover.lineage, summary)
        remedy.patch(item.raw, patched(item.raw, ("spec", "weight"), weight))
        return remedy

    return prover.least(range(queue.weight + 1, queue.weight * MAX_WEIGHT + 1), make)


def open_queue(prover: Prover) -> Remedy | None:
    standing, remedy = prover.case.standing, Remedy(prover.lineage, "")
    for raw, own, *_ in prover.contents.others if standing else ():
        assert standing is not None
        if type(own) is Queue and own.key == standing.queue and own.state != "Open":
            remedy.patch(raw, patched(raw, ("status", "state"), "Open"))
        is_local = type(own) is kueue.LocalQueue and own.key == _local_queue(prover)
        is_own = is_local or (type(own) is kueue.ClusterQueue and own.key == standing.queue)
        if is_own and getattr(own, "stop", kueue.OPEN) != kueue.OPEN:
            remedy.patch(raw, patched(raw, ("spec", "stopPolicy"), kueue.OPEN))
    remedy.summary = f"Open {some_of([*map(describe, remedy.apply.values())])}"
    return prover.proved(remedy)


def _local_queue(prover: Prover) -> str:
    workload = prover.case.workload
    return f"{workload.key.partition('/')[0]}/{workload.submission.queue}" if workload else ""


def another_queue(prover: Prover) -> Remedy | None:
    """The nearest in name first, since that corrects a slip."""
    if (standing := prover.case.standing) is None:
        return None
    if standing.flavors is not None:
        space, _, own = _local_queue(prover).partition("/")
        keys = (queue.key.partition("/") for queue in prover.contents.ever(kueue.LocalQueue))
        names, move = [name for where, _, name in keys if where == space], _to_local_queue
    elif (ElasticQuota.kind, (own := standing.queue)) in prover.items:
        quotas_there = prover.contents.ever(ElasticQuota)
        taken = {elastic_quota.ROOT, *elastic_quota.BUILT_IN, *[q.parent for q in quotas_there]}
        names, move = [q.key for q in quotas_there if q.key not in taken], _to_elastic_quota
    else:
        names = [queue.key for queue in prover.contents.ever(Queue) if queue.key != ROOT]
        move = _to_volcano_queue
    others = [name for name in names if name != own]
    for name in get_close_matches(own, others, 2 * MAX_TRIES, cutoff=0):
        remedy = Remedy(prover.lineage, f"Move it to the queue {name}")
        move(prover, remedy, name)
        remedy.caution(f"It then uses the quota of whoever owns {name}")
        if prover.works(remedy):
            return remedy
    return None


def _relabel(
    prover: Prover, remedy: Remedy, label: str, name: str, field: str, value: object
) -> None:
    """Kueue copies a suspended job's label into its Workload."""
    workload = prover.case.workload
    if workload and not workload.waits_at_gate and not prover.case.running:
        for raw, own, *_ in prover.contents.others:
            if own is workload:
                remedy.patch(raw, patched(raw, ("metadata", "labels", label), name))
            elif type(own) is kueue.Record and workload.ref in own.owners:
                remedy.suppose(patched(raw, ("spec", field), value))


def _to_local_queue(prover: Prover, remedy: Remedy, name: str) -> None:
    _relabel(prover, remedy, kueue.QUEUE_LABEL, name, "queueName", name)


def _to_elastic_quota(prover: Prover, remedy: Remedy, name: str) -> None:
    prover.edit_pods(
        remedy, lambda pod: patched(pod, ("metadata", "labels", elastic_quota.NAME), name)
    )


def _to_volcano_queue(prover: Prover, remedy: Remedy, name: str) -> None:
    """A Job's own queue cannot change, but its PodGroup's can, and stays."""
    if item := prover.items.get((PodGroup.kind, prover.case.subject.key)):
        remedy.patch(item.raw, patched(item.raw, ("spec", "queue"), name))
    elif type(prover.case.workload) is not VolcanoJob:
        prover.edit_pods(remedy, lambda pod: patched(pod, ("metadata", "annotations", QUEUE), name))
    elif job := prover.lineage.top(prover.case.members[0].pod) if prover.case.members else None:
        remedy.suppose(patched(job, ("spec", "queue"), name))
        remedy.advise(f"Set spec.queue of {describe(job)} before you submit it")


def higher_priority(prover: Prover) -> Remedy | None:
    """The lowest class that will do, but never one of the system's."""
    case = prover.case
    is_kueues = bool(
        case.standing and case.standing.flavors is not None and not case.standing.admitted
    )
    kind = kueue.WorkloadClass if is_kueues else PriorityClass
    floor = min((life.priority for life in case.members), default=0) if not is_kueues else -(2**31)
    classes = [
        own
        for own in prover.contents.unsettled
        if isinstance(own, kind) and floor < own.value <= 10**9
    ]

    def make(chosen: PriorityClass | kueue.WorkloadClass) -> Remedy:
        remedy = Remedy(prover.lineage, f"Give it the {chosen.kind} {chosen.key}")
        if isinstance(chosen, PriorityClass):
            prover.edit_pods(remedy, lambda pod: _in_class(pod, chosen))
        else:
            _relabel(prover, remedy, kueue.PRIORITY_LABEL, chosen.key, "priority", chosen.value)
        return remedy

    return prover.least(sorted(classes, key=lambda own: own.value), make)


def _in_class(template: Raw, chosen: PriorityClass) -> Raw:
    """The API server refuses a pod whose own figures are not those of its class."""
    policy = "PreemptLowerPriority" if chosen.preempts else "Never"
    stated = {"priority": chosen.value, "preemptionPolicy": policy}
    changes = {key: value for key, value in stated.items() if key in template["spec"]}
    return template | {"spec": template["spec"] | changes | {"priorityClassName": chosen.key}}


def right_scheduler(prover: Prover) -> Remedy | None:
    pods = [life.pod for life in prover.case.members if not life.pod.node]
    known = prover.result.policy.known_schedulers
    if not (pods and known) or not (own := pods[0].scheduler) or own in known:
        return None
    if not (near := get_close_matches(own, sorted(known), n=1, cutoff=0.8)):
        return None
    remedy = Remedy(prover.lineage, f"Set its schedulerName to {near[0]}, in place of {own}")
    remedy.edit_pods(pods, lambda pod: patched(pod, ("spec", "schedulerName"), near[0]), {})
    return prover.proved(remedy)
