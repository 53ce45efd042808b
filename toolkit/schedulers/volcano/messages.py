"""What Volcano says of jobs and pods that wait, and what the log keeps of their queues."""

from toolkit.cluster import log
from toolkit.cluster.pods import WAITING
from toolkit.model.reasons import QUOTE, Code, Reason
from toolkit.model.sharing.queues import Queue, QueueState, Standing
from toolkit.model.units import CPU, MEMORY, PODS
from toolkit.schedulers.volcano.jobs import (
    FAILED,
    GATED,
    LEAVING,
    LIGHT,
    PENDING,
    PIPELINED,
    PLACED,
    SUCCEEDED,
    Job,
    QueueBook,
    scale_of,
)
from toolkit.schedulers.volcano.parts import Objection
from toolkit.schedulers.volcano.session import Outcome, Session, taken_back

_NO_GROUP = Reason("gang", Code.UNDEFINED, "PodGroup not found")


def report(session: Session, job: Job, outcome: Outcome) -> None:
    """Log its standing, and a reason for each pending pod that has none from this session."""
    moves, queue, objection = session.moves, job.queue, outcome.objection
    if queue.spec is None and queue.name:
        objection = Objection("", Reason("", Code.QUOTA, f"Its queue {queue.name} does not exist"))
    message, obstacle = objection or ("", None)
    admitted = job.is_admitted and queue.spec is not None
    standing = Standing(queue.name, admitted, job.owner, message, obstacle)
    is_news = job.gang or job.owner or obstacle or job.standing
    if standing != job.standing and is_news and queue.name:
        job.standing = standing
        moves.roster.log.append((moves.clock.now, log.QUEUED, job.name, -1, standing))
    if job.counts[PENDING] or job.counts[LIGHT] or job.counts[PIPELINED]:
        reason = obstacle or _NO_GROUP if queue.spec is None else None
        for pod, status in job.statuses.items():
            if status is PIPELINED:
                node = session.cluster.nodes.names[pod.node]
                moves.block(
                    pod, taken_back(pod, node, "resource is released and minAvailable is satisfied")
                )
            elif status in (PENDING, LIGHT) and pod not in outcome.said and moves.can_try(pod):
                if not (moves.summarises and pod.failures):
                    moves.block(pod, reason := reason or _summary(session, job, outcome))
                pod.failures = 1


def _summary(session: Session, job: Job, outcome: Outcome) -> Reason:
    counts = job.counts
    pending = counts[PENDING] + counts[GATED] + counts[LIGHT]
    allocated = sum(pod.state is WAITING for pod in job.statuses) if session.kept else 0
    states = {
        "Pending": pending,
        "Running": counts[PLACED] - allocated,
        "Allocated": allocated,
        "Pipelined": counts[PIPELINED],
        "Releasing": counts[LEAVING],
        "Succeeded": counts[SUCCEEDED],
        "Failed": counts[FAILED],
    }
    verdicts = {"Schedulable": outcome.taken_back, "Unschedulable": pending - outcome.taken_back}
    listed = _listed(states, f"{job.spec.min_member} minAvailable")
    text = f"pod group is {'not ' * (job.count < job.spec.min_member)}ready, {listed}"
    text += f"; Pending: {_listed(verdicts)}" * bool(pending)
    name, place = outcome.misfit or ("", -1)
    text += f". Origin reason is {name}: {QUOTE}" * bool(name)
    return Reason("gang", Code.QUEUE, text, quotes=place)


def _listed(counts: dict[str, int], *more: str) -> str:
    return ", ".join(sorted([*[f"{n} {what}" for what, n in counts.items() if n], *more]))


def state_of(queue: QueueBook) -> QueueState:
    def in_units(amounts: dict[str, float] | None) -> dict[str, float] | None:
        return amounts and {name: n / scale_of(name) for name, n in amounts.items() if name != PODS}

    held = {name: n // scale_of(name) for name, n in queue.held.items() if n and name != PODS}
    parent = queue.spec.parent if queue.spec else ""
    return QueueState(
        Queue.kind,
        {CPU: 0, MEMORY: 0} | held,
        in_units(queue.deserved),
        in_units(queue.ceiling),
        parent,
    )
