"""Traces of jobs over time. Each job becomes a gang of pods no larger than a node."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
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
    "num_gpu": ("num_gpu", "gpus", "gpu", "num_gpus", "gpu_num"),
    "num_cpu": ("num_cpu", "cpus", "cpu", "num_cpus"),
    "estimate": ("estimate", "requested_time"),
    "priority": ("priority",),
    "tenant": ("tenant", "vc", "account", "organization", "team", "user"),
}
COLUMNS = tuple(name for names in ALIASES.values() for name in names)


class Job(NamedTuple):
    name: str
    arrival: int
    duration: int | None
    gpus: int = 0
    cpus: int = 0
    estimate: int | None = None
    priority: int = 0
    tenant: str = ""
    least_pods: int = 1
    roles: tuple[tuple[int, Size], ...] = ()  # so many pods of each size, where the trace says


class Jobs(NamedTuple):
    origin: str
    jobs: list[Job]
    notes: tuple[Note, ...] = ()
    total_cpus: int | None = None  # where the trace says how large its machine was
    cpus_per_node: int | None = None
    spans_nodes: bool = False  # a job's CPUs say nothing of a node's size


def microseconds(seconds: Decimal) -> int:
    return round(seconds * SECOND)


def from_midnight(moments: Sequence[datetime]) -> list[int]:
    """Time 0 is the start of the first day."""
    zero = min(moments).replace(hour=0, minute=0, second=0, microsecond=0)
    return [round((moment - zero).total_seconds() * SECOND) for moment in moments]


def tenants_in(table: Table) -> list[str]:
    column = next((name for name in ALIASES["tenant"] if name in table), "tenant")
    return table.texts(column, optional=True)


def _arrivals(table: Table, column: str) -> Iterable[int]:
    if not table.has_dates(column):
        return map(microseconds, table.numbers(column, high=MAX_SECONDS))
    if None in (moments := table.moments(column)):
        raise table.error(moments.index(None), column, "has no date")
    return from_midnight(list(filter(None, moments)))


def read_jobs(table: Table) -> Jobs:
    """Microsoft's ITP files, or a table of one's own with the same columns."""
    found = {usual: [name for name in names if name in table] for usual, names in ALIASES.items()}
    for usual, names in found.items():
        if len(names) > 1 and usual not in ("job_id", "tenant"):
            raise InputError(f"{table.origin}: the columns {' and '.join(names)} mean the same")
    column = {usual: (names or [usual])[0] for usual, names in found.items()}
    if not (found["num_gpu"] or found["num_cpu"]):
        table.texts("num_gpu")
    numbered = [f"job-{row}" for row in range(len(table.rows))]
    arrivals = _arrivals(table, column["submission_time"])
    durations, estimates = (
        map(microseconds, table.numbers(column[name], default, high=MAX_SECONDS))
        for name, default in (("duration", None), ("estimate", 0))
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
            tenants_in(table),
        )
    )
    unread = [name for name in table.columns if name and name not in column.values()]
    return Jobs(table.origin, jobs, tuple(Note("A column is not read", name) for name in unread))


def as_objects(
    trace: Jobs, nodes: int, gpus_per_node: int, cpus_per_node: int, total_cpus: int | None = None
) -> Iterator[Parsed]:
    """On so many nodes alike. With `total_cpus`, the last has what is left of them."""
    sizes = [size for job in trace.jobs for _, size in job.roles]
    has_gpus = any(job.gpus for job in trace.jobs) or any(size.gpus for size in sizes)
    has_cpus = any(job.cpus for job in trace.jobs) or any(size.cpu for size in sizes)
    size = Size(1000 * cpus_per_node if has_cpus else None, None, gpus_per_node * has_gpus)
    machines = dict.fromkeys([f"node-{number}" for number in range(nodes)], size)
    if total_cpus:
        machines[f"node-{nodes - 1}"] = size._replace(
            cpu=1000 * (total_cpus - (nodes - 1) * cpus_per_node)
        )
    return on_machines(trace, machines)


def _roles(job: Job, largest: Size) -> Sequence[tuple[int, Size]]:
    """Without what the nodes do not record."""
    if job.roles:
        return [
            (
                count,
                Size(
                    own.cpu if largest.cpu else None,
                    own.memory if largest.memory else None,
                    own.gpus,
                    own.gpu_share,
                    own.models if largest.models else (),
                ),
            )
            for count, own in job.roles
        ]
    gpus, cpus = largest.gpus or 1, (largest.cpu or 0) // 1000 or job.cpus or 1
    count = min(
        max(math.ceil(job.gpus / gpus), math.ceil(job.cpus / cpus), job.least_pods, 1), MAX_PODS + 1
    )
    is_even = count == job.least_pods > 1
    parts = zip(
        _split(job.gpus, job.gpus if is_even else gpus, count),
        _split(job.cpus, job.cpus if is_even else cpus, count),
    )
    return [(1, Size(1000 * c if largest.cpu else None, None, g)) for g, c in parts]


def on_machines(trace: Jobs, machines: Mapping[str, Size]) -> Iterator[Parsed]:
    """The nodes, and a Timeline in which each job arrives as a PodGroup and its pods."""
    maker, kinds = Maker(trace.origin), set(machines.values())
    cpu, memory, gpus = (max(size[part] or 0 for size in kinds) for part in range(3))
    largest = Size(cpu, memory, gpus, 0, max(size.models for size in kinds))  # type: ignore[arg-type]
    slots = max(MAX_PODS_ON_NODE, largest.gpus, (largest.cpu or 0) // 1000)
    yield from (maker.node(name, size, slots) for name, size in machines.items())
    roles, total, known = [], 0, dict[object, Sequence[tuple[int, Size]]]()
    for job in trace.jobs:
        if (asked := (job.gpus, job.cpus, job.least_pods, *job.roles)) not in known:
            known[asked] = _roles(job, largest)
        roles.append(own := known[asked])
        if (total := total + sum([count for count, _ in own])) > MAX_PODS:
            raise InputError(f"{trace.origin}: its pods exceed the limit of {MAX_PODS:,}")
    written, events = [], []
    for job, own in zip(trace.jobs, roles):
        sizes = [size for count, size in own for _ in range(count)]
        items = [maker.pod_group(job.name, len(sizes))]
        for number, size in enumerate(sizes):
            items.append(
                maker.pod(
                    f"{job.name}-{number}",
                    size,
                    gang=job.name,
                    duration=job.duration,
                    estimate=job.estimate,
                    priority=job.priority,
                    tenant=job.tenant,
                )
            )
        time = format_duration(job.arrival)
        written += [{"at": time, "apply": item.raw} for item in items]
        events += [Event(job.arrival, item.value) for item in items if item.value]
    raw = {"apiVersion": API_VERSION, "kind": "Timeline", "events": written}
    yield Parsed(raw, Timeline(tuple(events)), trace.notes, trace.origin)


def _split(total: int, per_node: int, pods: int) -> Sequence[int]:
    """Full nodes, with the last taking the remainder; or evenly, if more pods are needed anyway."""
    if total and math.ceil(total / per_node) == pods:
        return [per_node] * (pods - 1) + [total - per_node * (pods - 1)]
    return [total // pods + (number < total % pods) for number in range(pods)]
