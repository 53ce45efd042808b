"""Which kinds of fix are tried for a job that has not started."""

from collections.abc import Callable

from toolkit.analysis.fixes import of_gangs, of_nodes, of_pods, of_queues
from toolkit.analysis.fixes.proof import Prover
from toolkit.analysis.fixes.remedy import Fix, Remedy
from toolkit.analysis.fixes.removal import removal
from toolkit.analysis.questions.case import Case
from toolkit.cluster.pods import FINISHED
from toolkit.model.notes import some_of
from toolkit.model.units import SECOND, format_number

Kind = Callable[[Prover], Remedy | None]


def fixes(prover: Prover, cause: str) -> list[Fix]:
    if cause == "none":
        return _waiting(prover.case)
    found = filter(None, (kind(prover) for kind in _kinds(prover, cause)))
    return list(map(prover.as_fix, found))


def _kinds(prover: Prover, cause: str) -> list[Kind]:
    """Roughly, the cheapest first."""
    case = prover.case
    if cause == "unknown":
        return [of_queues.right_scheduler]
    if case.suspended:
        return [of_gangs.resumption]
    if case.minimum is None:
        return [of_gangs.pod_group]
    is_complete = len(case.members) >= prover.minimum
    kinds: list[Kind] = [of_gangs.min_member, *[of_gangs.replicas] * is_complete, of_pods.gates]
    if cause == "quota":
        kinds += of_queues.open_queue, of_queues.more_quota, of_queues.more_weight
        kinds.append(of_queues.another_queue)
    if not (case.misfit and is_complete):
        return kinds + [of_queues.higher_priority] * is_complete
    kinds += of_nodes.stuck_pods, of_pods.toleration, of_pods.request, of_nodes.ratio
    return [*kinds, of_queues.higher_priority, of_nodes.nodes, removal]


def _waiting(case: Case) -> list[Fix]:
    """It starts by itself, but later than it came."""
    start, lives = case.subject.start(case.result) or 0, case.subject.lives(case.result)
    before = case.result.history.lives
    ends = [life.pod.key for life in before if life.end == start and life.state is FINISHED]
    is_queued = case.standing and case.standing.flavors  # its pods come with its admission
    if not (start and ends and (is_queued or any(life.created < start for life in lives))):
        return []
    summary = f"Wait until {format_number(start / SECOND)} s, for the end of {some_of(ends)}"
    return [Remedy(case.lineage, summary).as_fix([])]
