"""Traces of jobs over time. Each job becomes a gang of pods no larger than a node."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from operator import attrgetter
from typing import NamedTuple

from toolkit.formats.kinds.objects import Parsed
from toolkit.formats.limits import MAX_INT32, MAX_PODS
from toolkit.formats.text.wrappers import API_VERSION
from toolkit.formats.traces.making import MAX_PODS_ON_NODE, Maker, Size
from toolkit.formats.traces.table import Table
from toolkit.model.errors import InputError
from toolkit.model.events import Event, Timeline
from toolkit.model.notes import Note
from toolkit.model.units import MAX_SECONDS, SECOND, format_duration

# Each column's usual name first, then others that mean the same.
ALIASES = {
    "job_id": ("job_id", "job", "name", "id"),
    "submission_time": ("submission_time", "submit_time", "submit", "arrival"),
    "duration": ("duration", "run_time", "runtime"),
    "num_gpu": ("num_gpu", "gpus", "gpu", "num_gpus"),
    "num_cpu": ("num_cpu", "cpus", "cpu", "num_cpus"),
    "estimate": ("estimate", "requested_time"),
    "priority": ("priority",),
}
COLUMNS = tuple(name for names in ALIASES.values() for name in names)


class Job(NamedTuple):
    name: str
    arrival: int
    duration: int
    gpus: int = 0
    cpus: int = 0
    estimate: int | None = None
    priority: int = 0


class Jobs(NamedTuple):
    origin: str
    jobs: list[Job]
    notes: tuple[Note, ...] = ()
    total_cpus: int | None = None  # where the trace says how large its machine was
    cpus_per_node: int | None = None
    spans_nodes: bool = False  # a job's CPUs say nothing of a node's size


def microseconds(seconds: Decimal) -> int:
    return round(seconds * SECOND)


def read_jobs(table: Table) -> Jobs:
    """Microsoft's ITP files, or a table of one's own with the same columns."""
    found = {usual: [name for name in names if name in table] for usual, names in ALIASES.items()}
    for usual, names in found.items():
        if len(names) > 1 and usual != "job_id":
            raise InputError(f"{table.origin}: the columns {' and '.join(names)} mean the same")
    column = {usual: (names or [usual])[0] for usual, names in found.items()}
    if not (found["num_gpu"] or found["num_cpu"]):
        table.texts("num_gpu")
    numbered = [f"job-{row}" for row in range(len(table.rows))]
    arrivals, durations, estimates = (
        map(microseconds, table.numbers(column[name], default, high=MAX_SECONDS))
        for name, default in (("submission_time", None), ("duration", None), ("estimate", 0))
    )
    both = 0 if found["num_gpu"] and found["num_cpu"] else None
    gpus, cpus = (
        table.integers(column[name], both if found[name] else 0, high=MAX_PODS)
        for name in ("num_gpu", "num_cpu")
    )
    jobs = list(
        map(
            Job,
            table.names(column["job_id"]) if found["job_id"] else numbered,
            arrivals,
            durations,
            gpus,
            cpus,
            (estimate or None for estimate in estimates),
            table.integers(column["priority"], 0, low=-MAX_INT32, high=MAX_INT32),
        )
    )
    unread = [name for name in table.columns if name and name not in column.values()]
    return Jobs(table.origin, jobs, tuple(Note("A column is not read", name) for name in unread))


def as_objects(
    trace: Jobs, nodes: int, gpus_per_node: int, cpus_per_node: int, total_cpus: int | None = None
) -> Iterator[Parsed]:
    """The nodes, and a Timeline in which each job arrives as a PodGroup and its pods.

    With `total_cpus`, the last node has what is left of them.
    """
    maker = Maker(trace.origin)
    has_gpus, has_cpus = (any(map(attrgetter(what), trace.jobs)) for what in ("gpus", "cpus"))
    size = Size(1000 * cpus_per_node if has_cpus else None, None, gpus_per_node * has_gpus)
    slots = max(MAX_PODS_ON_NODE, size.gpus, cpus_per_node)
    last = (
        size._replace(cpu=1000 * (total_cpus - (nodes - 1) * cpus_per_node)) if total_cpus else size
    )
    for number in range(nodes):
        yield maker.node(f"node-{number}", size if number < nodes - 1 else last, slots)
    counts = [
        max(math.ceil(job.gpus / gpus_per_node), math.ceil(job.cpus / cpus_per_node), 1)
        for job in trace.jobs
    ]
    if sum(counts) > MAX_PODS:
        raise InputError(f"{trace.origin}: {sum(counts):,} pods exceed the limit of {MAX_PODS:,}")
    written, events = [], []
    for job, count in zip(trace.jobs, counts):
        items = [maker.pod_group(job.name, count)]
        parts = zip(_split(job.gpus, gpus_per_node, count), _split(job.cpus, cpus_per_node, count))
        for number, (gpus, cpus) in enumerate(parts):
            items.append(
                maker.pod(
                    f"{job.name}-{number}",
                    Size(1000 * cpus if has_cpus else None, None, gpus),
                    gang=job.name,
                    duration=job.duration,
                    estimate=job.estimate,
                    priority=job.priority,
                )
            )
        time = format_duration(job.arrival)
        written += [{"at": time, "apply": item.raw} for item in items]
        events += [Event(job.arrival, item.value) for item in items if item.value]
    raw = {"apiVersion": API_VERSION, "kind": "Timeline", "events": written}
    yield Parsed(raw, Timeline(tuple(events)), trace.notes, trace.origin)


def _split(total: int, per_node: int, pods: int) -> Sequence[int]:
    """Full nodes, with the last taking the remainder; or evenly, if more pods are needed anyway."""
    if math.ceil(total / per_node) == pods:
        return [per_node] * (pods - 1) + [total - per_node * (pods - 1)]
    return [total // pods + (number < total % pods) for number in range(pods)]
