"""What preemption and drains did to a run: gangs that they broke, and drains that stalled."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from toolkit.cluster.pods import RUNNING
from toolkit.formats.contents import Contents
from toolkit.model.disruption import Cause
from toolkit.model.notes import counted, some_of
from toolkit.model.units import CPU, GPU, SECOND, format_amount
from toolkit.results.findings import Finding, amount_seconds, seconds
from toolkit.results.history import History, Job, Life

_BLAMED = {
    Cause.PREEMPTION: "Preemption",
    Cause.RECLAIM: "A reclaim",
    Cause.QUOTA: "Its quota",
    Cause.DRAIN: "A drain",
    Cause.TAINT: "A taint",
    Cause.NODE_GONE: "The loss of a node",
}


def disruptions(history: History, contents: Contents, horizon: int) -> Iterator[Finding]:
    hit = {life.gang for life in history.victims if life.gang}
    for job in history.jobs if hit else ():
        if job.is_gang and job.key in hit and not job.is_unknown:
            yield from _breaks(job, horizon)
    yield from _stalled_drains(history, contents)


def _breaks(job: Job, horizon: int) -> Iterator[Finding]:
    """From the loss that takes a gang below its minimum, until it is whole again or gone."""
    steps: Counter[int] = Counter()
    for run in (run for life in job.lives for run in life.runs if run.start is not None):
        steps[run.start or 0] += 1
        steps.subtract([] if run.end is None else [run.end])
    times, until = sorted(steps), -1
    running = dict(zip(times, accumulate(map(steps.__getitem__, times))))
    for time in sorted({life.end for life in job.lives if life.removal and life.end is not None}):
        lost = [life for life in job.lives if life.removal and life.end == time]
        if time < until or not 0 < running[time] < job.minimum <= running[time] + len(lost):
            continue
        end = next((t for t in times if t > time and not 0 < running[t] < job.minimum), None)
        until = horizon + 1 if end is None else end
        yield _broken(job, lost, running[time], time, end, horizon)


def _broken(
    job: Job, lost: list[Life], left: int, time: int, end: int | None, horizon: int
) -> Finding:
    resource = GPU if any(life.pod.shape.request.get(GPU) for life in job.lives) else CPU
    idle, held, last = 0.0, 0, horizon if end is None else end
    for life in (life for life in job.lives if life.start is not None):
        stop, amount = (
            last if life.end is None else min(life.end, last),
            life.pod.shape.request.get(resource, 0),
        )
        idle += amount * max(stop - max(life.start or 0, time), 0) / SECOND
        held += amount * (life.state is RUNNING)
    assert lost[0].removal is not None
    cost = f"{amount_seconds(resource, idle)} idle until {seconds(last)}"
    if end is None:
        cost = f"{format_amount(resource, held)} idle from then on"
        cost += f", {amount_seconds(resource, idle)} by {seconds(last)}" * bool(idle)
    text = (
        f"{_BLAMED[lost[0].removal.cause]} broke {job.key} at {seconds(time)}: it runs {left} of "
        f"the {job.minimum} pods that it needs, and its survivors hold {cost}."
    )
    details = {
        "victims": [life.pod.key for life in lost],
        "survivors": left,
        "idle": {resource: idle},
    }
    return Finding("broken gang", time, end, (job.key,), text, details)


def _stalled_drains(history: History, contents: Contents) -> Iterator[Finding]:
    by_node: dict[int, list[Life]] = {}
    for life in (life for life in history.kept if life.state is RUNNING):
        by_node.setdefault(life.node, []).append(life)
    for node, lives in by_node.items():
        name, pods = contents.node_names[node], [life.pod.key for life in lives]
        budgets = list(dict.fromkeys(key for life in lives for key in history.kept[life][1]))
        cure = "Make room for their replacements, or loosen the budget"
        if any(len(history.kept[life][1]) > 1 for life in lives):
            cure = "A pod under two budgets can never be evicted: narrow their selectors"
        text = (
            f"The drain of {name} is blocked by the PodDisruptionBudget {some_of(budgets)}, which "
            f"keeps {counted(len(pods), 'pod')} there: {some_of(pods)}. {cure}."
        )
        details = {"node": name, "pods": pods, "budgets": budgets}
        yield Finding("blocked drain", history.kept[lives[0]][0], None, (), text, details)
