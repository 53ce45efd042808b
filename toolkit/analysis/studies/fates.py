"""How each job of a run fared."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from toolkit.analysis.studies.usage import amount_of
from toolkit.cluster import log
from toolkit.cluster.pods import FINISHED
from toolkit.kernels.arrays import Floats
from toolkit.model.reasons import Code
from toolkit.results.history import Life
from toolkit.results.result import Result


class Fate(NamedTuple):
    """Times are microseconds, and None where it never came to that."""

    key: str
    tenant: str
    pods: int
    size: float
    arrival: int
    start: int | None  # its first
    end: int | None  # its last, if it completed
    duration: int | None  # its own
    queued: int  # all the time in which none of its pods ran
    preemptions: int
    lost: float  # amount × time of overhead, and of runs that had to start again
    is_killed: bool
    is_partial: bool
    is_unknown: bool
    can_end: bool


def fates(result: Result, resource: str) -> list[Fate]:
    """Of the jobs that were not simply found running. A pod that is made again is the same job."""
    history, overheads = result.history, Counter[str]()
    if any(life.past for life in history.lives):
        for _, event, key, _, why in result.log[: result.end]:
            if event is log.RELEASED and why.code is Code.PREEMPTED:
                overheads[key] += why.missing
    groups: dict[str, list[tuple[list[Life], int]]] = {}
    for job in history.jobs:
        earlier = groups.setdefault(job.key, [])
        if earlier and earlier[-1][0][-1].removal:
            earlier[-1][0].extend(job.lives)
        else:
            earlier.append(([*job.lives], job.minimum))
    is_paced = bool(result.policy.speed)
    return [
        (not is_paced and _plain_fate(key, lives, resource))
        or _fate(key, lives, minimum, overheads, resource, result)
        for key, own in groups.items()
        for lives, minimum in own
        if not all(life.pod.node for life in lives)
    ]


def _plain_fate(key: str, lives: list[Life], resource: str) -> Fate | None:
    """For a job like most in a trace, whose pods ran once and together."""
    first, size = lives[0], 0.0
    start, end, arrival = first.start, first.end, first.created
    if start is None or end is None:
        return None
    for life in lives:
        is_plain = life.state is FINISHED and life.pod.duration is not None
        if not is_plain or life.start != start or life.end != end or life.past or life.doubt:
            return None
        size += amount_of(life.pod.shape, resource)
    times = arrival, start, end, end - start, start - arrival
    return Fate(key, first.pod.tenant, len(lives), size, *times, 0, 0, False, False, False, True)


def _fate(
    key: str,
    lives: list[Life],
    minimum: int,
    overheads: Counter[str],
    resource: str,
    result: Result,
) -> Fate:
    latest = list({life.pod.key: life for life in lives}.values())
    runs = [(life, run) for life in lives for run in life.runs if run.start is not None]
    firsts = {life.pod.key: run.start or 0 for life, run in reversed(runs)}
    is_unknown = any(life.doubt for life in lives)
    start = sorted(firsts.values())[minimum - 1] if len(firsts) >= minimum else None
    ends = [life.end for life in lives if life.end is not None]
    last = max(ends) if len(ends) == len(lives) else None
    is_done = any(life.state is FINISHED and life.end == last for life in latest)
    is_done = is_done and start is not None and not any(life.removal for life in latest)
    cuts = {run.end for life, run in runs if life.removal or run in life.past}
    lost = (
        sum(overheads[life.pod.key] * amount_of(life.pod.shape, resource) for life in latest)
        if cuts
        else 0
    )
    lost += sum(
        ((run.end or 0) - (run.start or 0)) * amount_of(life.pod.shape, resource)
        for life, run in runs
        if life.removal
    )
    durations = [life.pod.duration for life in latest if life.pod.duration is not None]
    is_steady = not (cuts or result.policy.speed) and start is not None and last is not None
    until, busy, ran = result.horizon if last is None else last, 0, 0
    for since, to in sorted(
        (run.start or 0, until if run.end is None else run.end) for _, run in runs
    ):
        ran, busy = ran + max(to - max(since, busy), 0), max(busy, to)
    return Fate(
        key=key,
        tenant=lives[0].pod.tenant,
        pods=len(latest),
        size=sum(amount_of(life.pod.shape, resource) for life in latest),
        arrival=lives[0].created,
        start=None if is_unknown else start,
        end=last if is_done and not is_unknown else None,
        duration=(last or 0) - (start or 0) if is_steady else max(durations, default=None),
        queued=until - lives[0].created - ran,
        preemptions=len(cuts),
        lost=lost,
        is_killed=last is not None and not is_done,
        is_partial=start is None and bool(firsts) and not is_unknown,
        is_unknown=is_unknown,
        can_end=bool(durations),
    )


def finish_time_fairness(arrival: Floats, end: Floats, duration: Floats, share: Floats) -> Floats:
    """Each job's completion time over its time alone on 1/N of the cluster, as Themis has it.

    N is the number of jobs that are there, averaged over its life. `share` is of the cluster.
    """
    times = np.concatenate(
        [arrival, np.where(np.isnan(end), np.nanmax(end, initial=0), end).clip(arrival)]
    )
    order = np.argsort(times, kind="stable")
    present = np.repeat([1, -1], len(arrival))[order].cumsum()
    area = np.empty(len(times))
    area[order] = np.concatenate([[0], (present[:-1] * np.diff(times[order])).cumsum()])[
        : len(times)
    ]
    with np.errstate(divide="ignore", invalid="ignore"):
        contenders = (area[len(arrival) :] - area[: len(arrival)]) / (end - arrival)
        ratios: Floats = (end - arrival) / (duration * np.maximum(1, share * contenders))
    return ratios
