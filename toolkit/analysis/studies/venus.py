"""The Venus experiment of Helios (SC 2021) and Lucid (ASPLOS 2023), with its authors' quirks."""

from collections.abc import Callable, Mapping
from functools import partial
from math import ceil, floor
from typing import TYPE_CHECKING

import numpy as np

from toolkit.analysis.studies.metrics import jobs
from toolkit.formats.arguments import whole_number
from toolkit.formats.text.files import StrPath
from toolkit.formats.traces.jobs import Jobs, as_objects
from toolkit.kernels.arrays import Bools
from toolkit.model.errors import InputError, unknown
from toolkit.model.units import GPU, SECOND
from toolkit.policies import catalogue
from toolkit.progress import Progress
from toolkit.run import simulate
from toolkit.scenario import Scenario
from toolkit.schedulers.custom.careers import Job
from toolkit.schedulers.custom.instant import Instant
from toolkit.traces import jobs_in

if TYPE_CHECKING:
    import pandas as pd

NODE, ROUND, FIRST_CLASS = 8, 60, 18_000  # GPUs, seconds, GPU-seconds


def venus(
    trace: "StrPath | pd.DataFrame", nodes: Mapping[str, int], policy: str = "fifo"
) -> "pd.DataFrame":
    """Replay each virtual cluster alone, on so many `nodes`: fifo, sjf, srtf or tiresias.

    Gives the table of `jobs`, by job id and in the order of the trace.

    >>> import pandas as pd
    >>> rows = [(0, 3000, 8), (2310, 100, 4), (2320, 20, 8), (2330, 50, 1)]
    >>> trace = pd.DataFrame(rows, columns=["submission_time", "duration", "num_gpu"])
    >>> venus(trace.assign(vc="a"), {"a": 1}, "tiresias")["end"].tolist()
    [3221.0, 2441.0, 2481.0, 2391.0]
    """
    import pandas as pd

    if policy not in _POLICIES:
        raise unknown("policy", policy, _POLICIES)
    listed = [job for job in jobs_in(trace).jobs if job.tenant in nodes]
    if not listed:
        raise InputError("nodes: no job of the trace is in any of those virtual clusters")
    # In the authors' preemptive policies a job ends one second late.
    extra, tables = SECOND * (policy in ("srtf", "tiresias")), []
    chosen = catalogue.policy("sjf" if policy == "sjf" else "fifo").with_scheduler(
        _POLICIES[policy]
    )
    with Progress("venus", len(nodes)) as progress:
        for name, count in dict(nodes).items():
            own = [
                j._replace(duration=(j.duration or 0) + extra, cpus=0, estimate=None)
                for j in listed
                if j.tenant == name
            ]
            objects = as_objects(Jobs(name, own), whole_number(count, name, 1), NODE, 1)
            tables += [jobs(simulate(Scenario(objects), chosen))] if own else []
            progress.update(len(tables), "virtual clusters")
    table = pd.concat(tables).rename(index=lambda key: key.partition("/")[2])
    return table.loc[[job.name for job in listed]]


def _place(instant: Instant, job: Job) -> bool:
    """Wholly free nodes first. A remainder takes the emptiest, and a small job the fullest."""
    free, gpus = instant.nodes.free(GPU), job.request(GPU)
    chosen: Bools = np.zeros(len(free), dtype=np.bool_)
    if gpus <= NODE:
        chosen[np.where(free >= gpus, free, NODE + 1).argmin()] = True
    else:
        chosen[np.flatnonzero(free == NODE)[: gpus // NODE]] = True
        chosen[np.where(chosen, -1, free).argmax()] |= bool(gpus % NODE)
    return bool(free[chosen].sum() >= gpus) and instant.start(job, chosen)


def _in_order(instant: Instant) -> None:
    for job in instant.jobs:
        if not _place(instant, job):
            return


def _waiting(instant: Instant) -> list[Job]:
    """In the order of joining, by arrival or by preemption."""
    line = instant.memory["line"] = instant.memory.get("line", {}) | dict.fromkeys(instant.jobs)
    return list(line)


def _round(instant: Instant, ranked: list[Job]) -> None:
    """Jobs are chosen by count alone, so victims can be preempted for one that finds no nodes."""
    line, budget, chosen = instant.memory["line"], NODE * len(instant.nodes), {}
    for job in ranked:
        if (gpus := job.request(GPU)) <= budget:
            budget, chosen[job] = budget - gpus, job in line
    for job in [job for job in ranked if job not in chosen and job not in line]:
        instant.preempt(job, 40 if job.request(GPU) <= NODE else 60)
        line[job] = None
    for job, waits in chosen.items():
        if waits and _place(instant, job):
            del line[job]


def _srtf(instant: Instant) -> None:
    _round(instant, sorted(_waiting(instant) + instant.running, key=lambda job: job.remaining))


def _tiresias(instant: Instant) -> None:
    def service_left(job: Job) -> float:
        return FIRST_CLASS / job.request(GPU) - job.attained

    waiting, next_round = _waiting(instant), partial(_wake_for_round, instant)
    if instant.now % ROUND:
        next_round(instant.now)
        return
    ranked = sorted(instant.running + waiting, key=lambda j: (service_left(j) < 0, j.created))
    _round(instant, ranked)
    ahead = [left for job in instant.running if (left := service_left(job)) >= 0]
    if ahead and instant.memory["line"]:
        next_round(instant.now + floor(min(ahead)) + 1)


def _wake_for_round(instant: Instant, time: float) -> None:
    instant.wake_at(ceil(time / ROUND) * ROUND)


_POLICIES: dict[str, Callable[[Instant], None]] = {
    "fifo": _in_order,
    "sjf": _in_order,
    "srtf": _srtf,
    "tiresias": _tiresias,
}
