"""The fix that makes room by stopping what is cheapest to lose."""

from collections import Counter
from collections.abc import Sequence

from toolkit.analysis.fixes.lineage import name_of
from toolkit.analysis.fixes.proof import MAX_TRIES, Prover
from toolkit.analysis.fixes.remedy import TEMPLATED, Remedy
from toolkit.analysis.fixes.victims import fewest_victims
from toolkit.cluster.budgets import Budgets
from toolkit.cluster.pods import RUNNING, PodState
from toolkit.formats.edit import manifests
from toolkit.formats.fields import Field
from toolkit.formats.kinds.objects import type_of
from toolkit.formats.text.wrappers import Raw
from toolkit.model.disruption import Budget
from toolkit.model.notes import counted, some_of
from toolkit.model.sharing.kueue import QUEUE_LABEL

MAX_PRUNED = 12  # victims that are each tried for whether they can stay
_REPLACED, _SUSPENDED, _LOST = range(3)  # what becomes of a victim, the cheapest first
# These make a deleted pod again, and count no failure. A DaemonSet's would come straight back.
_REPLACING = tuple(kind for kind in TEMPLATED if kind != "DaemonSet")


def removal(prover: Prover) -> Remedy | None:
    assert prover.case.misfit is not None
    priority, allowed = prover.case.misfit.priority, prover.case.allowed()
    own = {name_of(top) for m in prover.case.members if (top := prover.lineage.top(m.pod))}
    tops = {
        pod: top
        for pod in prover.cluster.placed
        if pod.state is RUNNING and pod.priority < priority and allowed[pod.node]
        if not pod.pod.terminating and prover.lineage.given(pod.pod)
        if (top := prover.lineage.top(pod.pod)) and name_of(top) not in own
    }
    costs = {pod: _cost(top) for pod, top in tops.items() if _can_stop(prover, top, priority)}
    budgets = _budgets(prover)
    spared = {pod for pod in costs if not all(map(budgets.allowed, budgets.covering(pod)))}
    spared |= _needed_by_gangs(prover, [pod for pod in costs if costs[pod] != _SUSPENDED])

    def make(victims: Sequence[PodState]) -> Remedy | None:
        whole = _whole_jobs(victims, tops, costs)
        is_safe = not _beyond_allowances(prover, budgets, whole, costs)
        return _stopping(prover, {pod.key: tops[pod] for pod in victims}) if is_safe else None

    planned: list[PodState] = []
    for most in sorted(set(costs.values())) if prover.case.fit < prover.minimum else ():
        for _ in range(MAX_TRIES):
            removable = [pod for pod, cost in costs.items() if cost <= most and pod not in spared]
            planned = fewest_victims(prover.case, removable, allowed) if removable else []
            whole = _whole_jobs(planned, tops, costs)
            if not (excess := _beyond_allowances(prover, budgets, whole, costs)):
                break
            spared.update(excess)
        if remedy := prover.proved(make(planned)):
            return remedy
    # Zones, affinity or other pending pods spoil the plan. Remove more, then spare some.
    others = sorted((pod for pod in costs if pod not in spared), key=lambda p: (costs[p], p.node))
    victims = list(dict.fromkeys(planned + others))
    excess = _beyond_allowances(prover, budgets, victims, costs)
    victims = [pod for pod in victims if pod not in excess]
    found = prover.least(range(1, len(victims) + 1), lambda count: make(victims[:count]))
    if not found:
        return None
    victims = [pod for pod in victims if ("", "Pod", pod.key) in found.delete]
    for pod in victims[:-1][:MAX_PRUNED]:
        if remedy := prover.proved(make([other for other in victims if other is not pod])):
            found, victims = remedy, [other for other in victims if other is not pod]
    return found


def _cost(top: Raw) -> int:
    return _REPLACED if top["kind"] in _REPLACING else _LOST if top["kind"] == "Pod" else _SUSPENDED


def _budgets(prover: Prover) -> Budgets:
    budgets = Budgets(prover.cluster, prover.case.replay.pods)
    for budget in prover.cluster.of_kind(Budget.kind).values():
        budgets.object_changed(budget)
    return budgets


def _whole_jobs(
    victims: Sequence[PodState], tops: dict[PodState, Raw], costs: dict[PodState, int]
) -> list[PodState]:
    """With the other pods of the jobs that are suspended."""
    jobs = {id(tops[pod]) for pod in victims if costs[pod] == _SUSPENDED}
    return list(dict.fromkeys([*victims, *[pod for pod in costs if id(tops[pod]) in jobs]]))


def _surplus(prover: Prover, gang: str) -> int:
    counts = prover.result.history.gangs[gang]
    return (counts["running"] or 0) - (counts["minMember"] or 0)


def _needed_by_gangs(prover: Prover, pods: list[PodState]) -> set[PodState]:
    return {p for p in pods if p.pod.membership and _surplus(prover, p.pod.membership.gang) <= 0}


def _beyond_allowances(
    prover: Prover, budgets: Budgets, victims: Sequence[PodState], costs: dict[PodState, int]
) -> set[PodState]:
    """Those that would break a budget, or take a gang below its minimum and leave the rest."""
    taken, excess = Counter[object](), set()
    for pod in victims:
        limits: dict[object, int] = {(b.key,): budgets.allowed(b) for b in budgets.covering(pod)}
        if (member := pod.pod.membership) and costs[pod] != _SUSPENDED:
            limits[member.gang] = _surplus(prover, member.gang)
        if any(taken[key] >= limit for key, limit in limits.items()):
            excess.add(pod)
        else:
            taken.update(limits.keys())
    return excess


def _can_stop(prover: Prover, top: Raw, priority: int) -> bool:
    """Whether its pods can go without failing it, and with none of that priority among them."""
    if top["kind"] in ("Pod", *_REPLACING):
        return type_of(top)[0] in ("", "apps")
    if QUEUE_LABEL in Field(top)["metadata"]["labels"]:  # Kueue would resume it
        return False
    lower = all((pod.priority or 0) < priority for pod in prover.lineage.pods_under(top))
    return lower and manifests.with_suspension(top, True) is not None


def _stopping(prover: Prover, victims: dict[str, Raw]) -> Remedy:
    """Of pods, each with its top owner. A job is suspended whole, and so counts no failure."""
    pods = sorted(key for key, top in victims.items() if top["kind"] in ("Pod", *_REPLACING))
    jobs = {name_of(top): top for key, top in sorted(victims.items()) if key not in pods}
    parts = []
    if pods:
        parts.append(f"remove {counted(len(pods), 'pod')} of lower priority: {some_of(pods)}")
    if jobs:
        names = some_of([name[2] for name in jobs])
        parts.append(f"suspend {counted(len(jobs), 'job')} of lower priority: {names}")
    summary = "; ".join(parts)
    remedy = Remedy(prover.lineage, summary[:1].upper() + summary[1:])
    for job in jobs.values():
        remedy.patch(job, manifests.with_suspension(job, True) or job)
        family = [pod for pod in prover.lineage.pods_under(job) if not pod.ended]
        remedy.suppose(gone=[prover.lineage.objects["", "Pod", pod.key] for pod in family])
    remedy.remove([prover.lineage.objects["", "Pod", key] for key in pods])
    return remedy
