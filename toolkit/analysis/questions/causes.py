"""Why a gang has not started by the end of a run, in plain words."""

import math

import numpy as np

from toolkit.analysis.questions.case import Case
from toolkit.analysis.questions.wording import bare, barrier, unmatched, why_so_few
from toolkit.cluster.found import unsettled
from toolkit.cluster.pods import WAITING
from toolkit.cluster.residents import Residents
from toolkit.formats.edit.manifests import POD_GROUP_VERSIONS
from toolkit.formats.fields import Field
from toolkit.formats.kinds.objects import describe
from toolkit.formats.kinds.unmodelled import LOCAL_QUEUES
from toolkit.framework.plugin import Plugin
from toolkit.framework.trial import Trial
from toolkit.kernels.arrays import Bools
from toolkit.model.doubts import Scope
from toolkit.model.notes import counted, some_of
from toolkit.model.reasons import Code
from toolkit.model.sharing.kueue import QUEUE_LABEL
from toolkit.model.units import GPU, PODS, SECOND, format_amount, format_number
from toolkit.plugins.cards import CardLedger, cards_of
from toolkit.plugins.taints import NodeUnschedulable
from toolkit.results.reasons import why_untried


def cause_of(case: Case) -> tuple[str, str]:
    """The first that applies, and the same in plain words."""
    if (start := case.subject.start(case.result)) is not None and not case.is_paused:
        if doubt := case.subject.doubt(case.result):
            return "unknown", f"It would start, as far as the toolkit can tell. {doubt}"
        return "none", f"It started{f' at {format_number(start / SECOND)} s' * bool(start)}."
    if not case.result.policy.assume and (unseen := _unseen(case)):
        return "unknown", unseen
    cause, words = obstacle_of(case)
    words += _preemption(case)
    if stuck := [pod.key for pod in case.stuck()]:
        words += f" Stuck terminating, and still holding room: {some_of(stuck)}."
    return cause, words


def _preemption(case: Case) -> str:
    """What it has lost to that or to an eviction, or why it takes no room from others."""
    own = {life.pod.key for life in case.subject.lives(case.result)}
    if lost := [life for life in case.result.history.victims if life.pod.key in own]:
        last = lost[-1]
        assert last.removal is not None
        when = f"{format_number((last.end or 0) / SECOND)} s"
        why = str(last.removal).rstrip(".")
        return f" {last.pod.key} was {last.removal.verb} at {when}: {why}."
    pod, cluster = case.misfit, case.replay.cluster
    if pod and pod.pod.preempts is False and cluster.ledger(Residents).any_below(pod.priority):
        return " Pods of lower priority run, but its preemptionPolicy is Never."
    return ""


def _unseen(case: Case) -> str | None:
    """What is not modelled or not in the input, where that is all that there is to go by."""
    contents, pods = case.result.scenario.contents, [life.pod for life in case.members]
    if any("nodes" in dump.missing for dump in contents.dumps):
        return "The dump lacks nodes: run `toolkit dump` as a user who may list them."
    labels = [Field(raw)["metadata"]["labels"] for raw in case.suspended]
    is_held = any(QUEUE_LABEL in own for own in labels) or any(p.kueue.has_gate for p in pods)
    if is_held and contents.may_lack(LOCAL_QUEUES):
        return "Kueue holds it, and the input has no LocalQueues: `toolkit dump` fetches them."
    if not pods and case.subject.is_gang:
        own = Scope("gang", case.subject.key)
        return next((f"{d.reason}." for d in contents.doubts if d.scope == own), None)
    dumped = [pod.membership for pod in pods if pod.phase and pod.membership]
    version = POD_GROUP_VERSIONS.get(dumped[0].declared_by) if dumped else None
    if case.minimum is None and version:
        resource = f"podgroups.{version.partition('/')[0]}"
        if contents.may_lack(resource):
            lack = f"the input has no {resource}"
            return f"Its PodGroup may exist, but {lack}: `toolkit dump` fetches them."
    return None


def obstacle_of(case: Case) -> tuple[str, str]:
    if case.suspended:
        return "suspended", f"{some_of([*map(describe, case.suspended)])} is suspended."
    if refusal := case.subject.refusal(case.result):
        return (
            "quota",
            f"The API server refuses {counted(refusal.pods, 'pod')}: {refusal.reason}.",
        )
    own = case.standing
    if own and own.obstacle and own.obstacle.code is Code.RACKS:
        shortage = _shortage(case)
        return (
            "shortage" if shortage else "fragmentation",
            f"{own.obstacle}. {shortage or ''}".strip(),
        )
    if own and own.obstacle and (own.obstacle.code is not Code.ROOM or not own.admitted):
        return "quota", f"{str(own.obstacle).rstrip('.')}. {_shortage(case) or ''}".rstrip()
    gated = sum(pod.pod.gated for pod in case.unstarted)
    if gated and len(case.unstarted) - gated < case.needed:
        for pod in (pod.pod for pod in case.unstarted if pod.pod.refusal):
            why = why_untried(pod)
            return "quota" if why.code is Code.QUOTA else "constraint", f"{why}."
        return "suspended", f"Scheduling gates hold back {counted(gated, 'pod')} of it."
    if words := _storage(case):
        return "storage", words
    if case.minimum is None:
        return (
            "undefined",
            f"Its pods name the gang, but there is no PodGroup {case.subject.key}.",
        )
    if len(case.members) < max(case.minimum, 1):
        few = why_so_few(case.workload) if case.workload else ""
        return "members", f"It needs {case.minimum} members, and has {len(case.members)}{few}."
    if case.fit - case.running >= case.needed:
        reasons, keys = case.result.reasons, [pod.key for pod in case.unstarted]
        keys = [key for key in keys if key in reasons]
        for why in (reasons[key] for key in keys if reasons[key].code is Code.RACKS):
            return (
                "fragmentation",
                f"The room is there, but not in one domain. {why.brief or why}.",
            )
        reason = next((reasons[key].sentence(key) for key in keys), "")
        return "queue", f"There is room for it, but the scheduler keeps it out: {reason}"
    holders = [p for p in unsettled(case.replay.pods) if p.state is WAITING and p.node >= 0]
    with Trial(case.replay.placer) as trial:
        trial.release(holders)
        if holders and trial.fits(case.unstarted, case.needed):
            gangs = {p.pod.membership.gang: None for p in holders if p.pod.membership}
            return "queue", f"It would fit, but {some_of([*gangs])} holds nodes while it waits."
    shortage = _shortage(case)
    if words := _constraint(case, cordons=bool(shortage)):
        return "constraint", words
    if shortage:
        return "shortage", shortage
    return "fragmentation", _fragmentation(case)


def _storage(case: Case) -> str | None:
    if not (case.verdicts and case.misfit) or case.fit - case.running >= case.needed:
        return None
    own = [
        why.text
        for why in (*case.verdicts.rejected, case.failure)
        if why and why.code is Code.STORAGE
    ]
    is_about_pod = case.verdicts.is_about_pod or case.failure
    if not own or not (is_about_pod or case.fits_without(lambda plugin: plugin.is_storage)):
        return None
    where = "" if is_about_pod else " on any node that has room"
    reasons = "; ".join(own[-1:] if case.failure else own)
    return f"It cannot have {case.claims()}{where}: {reasons}."


def _constraint(case: Case, *, cordons: bool) -> str | None:
    """`cordons` count only where the other nodes have too little room in total."""
    rejected = case.verdicts.rejected if case.verdicts else {}
    own_rules = {why.plugin for why in rejected if why.code is Code.OWN_RULE}

    def is_left_out(plugin: Plugin) -> bool:
        return (plugin.is_constraint or plugin.is_storage or plugin.name in own_rules) and (
            cordons or type(plugin) is not NodeUnschedulable
        )

    if not case.verdicts or not case.fits_without(is_left_out):
        return None
    roomy = _roomy(case)
    barred = {why: nodes[roomy[nodes]] for why, nodes in rejected.items() if not why.resources}
    barred = {why: nodes for why, nodes in barred.items() if len(nodes)} or {
        why: nodes for why, nodes in rejected.items() if not why.resources
    }
    broken = dict.fromkeys(barrier(case.verdicts, *pair) for pair in barred.items())
    if missing := unmatched(case.verdicts):
        return f"There is room, but no node has a label that it selects: {'; '.join(missing)}."
    words = f"There is room, but not on nodes that it may use: {'; '.join(broken)}."
    if (usable := int(case.allowed().sum())) and (lacking := case.lacking()):
        words += f" On the {counted(usable, 'node')} that it may use, {lacking[0]} is short."
    asked = case.misfit.shape.request if case.misfit else {}
    for taint in (t for why in case.verdicts.rejected for t in why.taints if t.key in asked):
        adder = "A cluster with ExtendedResourceToleration, as managed ones have, would add"
        return f"{words} {adder} the toleration for {taint.key} itcase."
    return words


def _roomy(case: Case) -> Bools:
    """The nodes that have room for the first misfit, whether or not it may use them."""
    assert case.misfit is not None
    cluster, asked = case.replay.cluster, case.misfit.shape.request.items()
    enough = [cluster.resource(name).free >= n for name, n in asked if n]
    roomy: Bools = np.logical_and.reduce([cluster.nodes.present, *enough])
    return roomy


def _shortage(case: Case) -> str | None:
    asked = [name for pod in case.unstarted for name in pod.shape.request]
    for resource in dict.fromkeys([*case.scarce(), *asked, PODS]):
        if _need(case, resource) > sum(case.free(resource).tolist()):
            return _lack_of(case, resource)
    if any(pod.shape.gpu_share for pod in case.unstarted):
        cluster = case.replay.cluster
        shares = sorted(math.prod(cards_of(pod.shape)) for pod in case.unstarted)
        cards = np.maximum(cluster.ledger(CardLedger).free, 0)[cluster.nodes.present]
        if (needs := sum(shares[: case.needed])) > (free := int(cards.sum())):
            amount, left = format_amount(GPU, needs / 1000), format_number(free / 1000)
            return f"It needs {amount} in shares, and all cards together have {left} free."
    return None


def _need(case: Case, resource: str) -> int:
    return sum(sorted(case.cost(pod, resource) for pod in case.unstarted)[: case.needed])


def _lack_of(case: Case, resource: str) -> str:
    usable = case.allowed()
    free, count = bare(resource, sum(case.free(resource)[usable].tolist())), int(usable.sum())
    nodes = f"the {counted(count, 'node')} that it may use {'has' if count == 1 else 'have'}"
    if count == case.replay.cluster.nodes.present.sum():
        nodes = "all nodes together have"
    needs = format_amount(resource, _need(case, resource))
    return f"It needs {needs}, and {f'{nodes} {free} free' if count else 'may use no node'}."


def _fragmentation(case: Case) -> str:
    assert case.misfit is not None
    for resource in case.lacking():
        free, cost = case.free(resource) * case.allowed(), case.cost(case.misfit, resource)
        total = f"{format_amount(resource, sum(free.tolist()))} are free"
        if not case.allowed()[case.replay.cluster.nodes.present].all():
            total += f" on the {counted(int(case.allowed().sum()), 'node')} that it may use"
        if free.max() < cost:
            most, needs = bare(resource, int(free.max())), bare(resource, cost)
            return f"{total}, but no node has more than {most}; a pod needs {needs}."
        if (pods := int((free // max(cost, 1)).clip(max=case.needed).sum())) < case.needed:
            return f"{total}, but in pieces that hold only {pods} of that size."
    return f"The room is there in total, but not together where a pod needs it: {case.message}"
