"""The textbook schedulers over whole gangs, written as a user would write them."""

from collections import deque
from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from toolkit.kernels.arrays import Column, Floats
from toolkit.kernels.shares import dominant_share
from toolkit.model.nodes import RACK
from toolkit.model.units import CPU, GPU, MEMORY
from toolkit.schedulers.custom.careers import Job
from toolkit.schedulers.custom.functions import NodesView
from toolkit.schedulers.custom.instant import Instant
from toolkit.schedulers.ordering import QueueTable

RESOURCES = GPU, CPU, MEMORY
FIRST_CLASS, TICK = 18_000, 1e-6  # GPU-seconds, and the clock's step
Span = tuple[float, float, Floats]  # from, until, and what is taken


def shortest_first(queue: QueueTable) -> tuple[Column, ...]:
    return queue.duration, queue.created


def strictly_in_order(instant: Instant) -> None:
    for job in instant.jobs:
        if not instant.start(job):
            return


def easy_backfilling(instant: Instant) -> None:
    """In order; and behind a job that must wait, whatever is not expected to delay it."""
    for job in instant.jobs:
        if not instant.start(job):
            instant.reserve(job)
            break
    for job in instant.hopefuls:
        instant.start(job)


def run_the_first(instant: Instant, rank: Callable[[Job], Any], overhead: float = 0) -> None:
    """Go down a ranking of all jobs, and run each that fits in what those before it leave.

    It is for a scheduler of your own. The lowest `rank` is first, and the others are preempted.

    >>> import toolkit
    >>> def youngest(instant):
    ...     run_the_first(instant, lambda job: -job.created, overhead=5)
    >>> mine = toolkit.policy("kube").with_scheduler(youngest)
    >>> toolkit.metrics(toolkit.simulate(toolkit.synthetic_trace(30), mine))["ended"]
    30
    """
    waiting, nodes = list(instant.jobs), instant.nodes
    sizes = {name: sum(job.request(name) for job in waiting) for name in RESOURCES}
    if all(amount <= nodes.free(name).sum() for name, amount in sizes.items() if amount):
        running, chosen = {}, sorted(waiting, key=lambda job: (rank(job), job.stamp))
    else:
        running = {job.name: job for job in instant.running}
        everyone = [*running.values(), *[job for job in waiting if job.name not in running]]
        chosen = _within(_totals(instant), sorted(everyone, key=lambda j: (rank(j), j.stamp)))
    names = {job.name for job in chosen}
    for name in [name for name in running if name not in names]:
        instant.preempt(running.pop(name), overhead)
    placed = [instant.start(job) for job in chosen if job.name not in running]
    # Room that a chosen job could not use, and a gang's pods beyond its minimum.
    if not all(placed) or any(job.name in running for job in waiting):
        for job in instant.hopefuls:
            instant.start(job)


def _within(totals: Floats, ranked: list[Job]) -> list[Job]:
    """Each that fits in what those before it leave, by count alone."""
    left, chosen = {name: total for name, total in zip(RESOURCES, totals.tolist()) if total}, []
    for job in ranked:
        for name, amount in left.items():
            if job.request(name) > amount:
                break
        else:
            chosen.append(job)
            for name in left:
                left[name] -= job.request(name)
    return chosen


def shortest_remaining_first(instant: Instant) -> None:
    run_the_first(instant, lambda job: job.remaining)


def least_attained_service(instant: Instant) -> None:
    """Tiresias: jobs that have had less service go first, in two classes, each by arrival."""

    def service_left(job: Job) -> float:
        """In seconds of work, until it drops to the second class."""
        return FIRST_CLASS / (job.request(GPU) or 1) - job.attained

    run_the_first(instant, lambda job: service_left(job) < TICK)
    rivals = instant.running if any(instant.jobs) else ()
    if ahead := [left / job.rate for job in rivals if (left := service_left(job)) >= TICK]:
        instant.wake_at(instant.now + min(ahead))


def dominant_resource_fairness(instant: Instant) -> None:
    """Start the next job of the tenant with the least dominant share, while any tenant's fits."""
    totals, lines = _totals(instant), dict[str, deque[Job]]()
    for job in instant.jobs:
        lines.setdefault(job.tenant, deque()).append(job)
    held = {tenant: np.zeros(len(RESOURCES)) for tenant in lines}
    for job in (job for job in instant.running if job.tenant in held):
        held[job.tenant] += _size(job)
    while lines:
        tenant = min(lines, key=lambda t: (dominant_share(held[t], totals), lines[t][0].stamp))
        if has_started := instant.start(job := lines[tenant].popleft()):
            held[tenant] += _size(job)
        if not (has_started and lines[tenant]):
            del lines[tenant]


def conservative_backfilling(instant: Instant) -> None:
    """Each job reserves the earliest span that disturbs no other, in the cluster's pooled room."""
    now, totals, memory = instant.now, _totals(instant), instant.memory
    jobs, booked = list(instant.jobs), memory.get("booked", {})
    ends = {job: now + max(job.duration - job.attained, TICK) for job in instant.running}
    is_early = any(end > now + TICK and job not in ends for job, end in memory.get("ends", ()))
    spans = {job: (now, end, _size(job)) for job, end in ends.items()}
    spans |= {job: booked[job] for job in jobs if job in booked}
    for job in sorted(jobs, key=lambda job: booked[job][0] if job in booked else inf):
        if is_early or job not in booked or booked[job][0] <= now:
            spans.pop(job, None)
            start = _earliest(list(spans.values()), now, job.duration, totals - _size(job))
            spans[job] = start, start + max(job.duration, TICK), _size(job)
        if spans[job][0] <= now and instant.start(job):
            ends[job] = spans[job][1]
    memory["booked"], memory["ends"] = spans, list(ends.items())
    if later := [start for start, _, _ in spans.values() if now < start < inf]:
        instant.wake_at(min(later))


def _earliest(spans: list[Span], now: float, length: float, room: Floats) -> float:
    """The first time from which the others take no more than `room`, for that long."""
    times = np.array([now, *[max(span[side], now) for side in (0, 1) for span in spans]])
    changes = np.array([0 * room, *[sign * span[2] for sign in (1, -1) for span in spans]])
    moments, places = np.unique(times, return_inverse=True)
    np.add.at(steps := np.zeros((len(moments), len(room))), places, changes)
    is_full = (steps.cumsum(axis=0) > room).any(axis=1)
    next_full = np.minimum.accumulate(np.where(is_full, moments, inf)[::-1])[::-1]
    fits = ~is_full & (next_full >= moments + length - TICK / 2)
    return float(moments[fits.argmax()]) if fits.any() else inf


def _totals(instant: Instant) -> Floats:
    nodes = instant.nodes
    return np.array([nodes.allocatable(name).sum(dtype=np.float64) for name in RESOURCES])


def _size(job: Job) -> Floats:
    return np.array([job.request(name) for name in RESOURCES], dtype=np.float64)


def slower_across_racks(job: Job, nodes: NodesView) -> float:
    """A speed: each further rack that a job spans adds a quarter to its time.

    >>> import toolkit
    >>> from toolkit import build
    >>> scenario = toolkit.load(build.nodes(2, racks=2), build.gang("g", 2, cpu=16, duration=100))
    >>> toolkit.simulate(scenario, toolkit.policy("fifo").with_speed(slower_across_racks)).time
    125.0
    """
    return 1 / (1 + (len(set(nodes.label(RACK))) - 1) / 4)
