"""Alibaba's traces of 2020, 2025 and 2026, and the lists of machines of those and of Philly."""

import math
from collections.abc import Sequence
from decimal import Decimal
from pathlib import PurePath
from typing import NamedTuple

from toolkit.formats.limits import MAX_PODS
from toolkit.formats.traces.jobs import Job, Jobs, microseconds
from toolkit.formats.traces.making import Size
from toolkit.formats.traces.table import Table
from toolkit.model.errors import InputError
from toolkit.model.notes import Note
from toolkit.model.units import MAX_SECONDS

# The files of 2020 have no header.
HEADERS = {
    "pai_job_table": "job_name,inst_id,user,status,start_time,end_time",
    "pai_task_table": "job_name,task_name,inst_num,status,start_time,end_time,plan_cpu,plan_mem,"
    "plan_gpu,gpu_type",
    "pai_machine_spec": "machine,gpu_type,cap_cpu,cap_mem,cap_gpu",
}
COLUMNS = tuple(
    "job_name inst_id inst_num cap_cpu cap_gpu instance_sn gpu_request worker_num gpu_model "
    "gpu_capacity_num machineid number_of_gpus".split()
)
# A list of machines, by its column of GPUs: those of names, cores, GiB and models.
_MACHINES = {
    "cap_gpu": ("machine", "cap_cpu", "cap_mem", "gpu_type"),
    "gpu_capacity_num": ("node_name", "cpu_num", "", "gpu_model"),
    "number_of_gpus": ("machineid", "", "", ""),
}


class Machines(NamedTuple):
    origin: str
    sizes: dict[str, Size]


def with_header(text: str, origin: str) -> str:
    header = next((own for name, own in HEADERS.items() if name in PurePath(origin).name), "")
    return f"{header}\n{text}" if header and not text.startswith(header) else text


def read_machines(table: Table) -> Machines | None:
    if not (gpus := next((column for column in _MACHINES if column in table), "")):
        return None
    name, cpu, memory, model = _MACHINES[gpus]
    amounts = (table.integers(column, 0, high=10**6) for column in (cpu, memory, gpus))
    sizes = (
        Size(
            1000 * cores if cpu else None,
            gib << 30 if memory else None,
            cards,
            0,
            (kind,) * bool(kind and cards),
        )
        for cores, gib, cards, kind in zip(*amounts, table.texts(model, optional=True))
    )
    return Machines(table.origin, dict(zip(table.names(name), sizes)))


def _size(cores: Decimal, gib: Decimal, gpus: Decimal, model: str = "") -> Size:
    share = math.ceil(1000 * gpus) if gpus < 1 else 0
    return Size(
        math.ceil(1000 * cores),
        math.ceil(gib * 2**30),
        math.ceil(gpus),
        share % 1000,
        (model,) * bool(model),
    )


def _times(table: Table, *columns: str) -> list[list[int]]:
    return [[*map(microseconds, table.numbers(name, 0, high=MAX_SECONDS))] for name in columns]


def read_2026(table: Table) -> Jobs:
    cores, gpus = (table.numbers(name, 0, high=MAX_PODS) for name in ("cpu_request", "gpu_request"))
    sizes = map(
        _size, cores, [Decimal(0)] * len(cores), gpus, table.texts("gpu_model", optional=True)
    )
    workers = zip(table.integers("worker_num", low=1, high=MAX_PODS), sizes)
    texts = table.names("job_name"), table.texts("organization"), table.texts("job_type")
    jobs = [
        Job(name, arrival, duration, priority=int(kind == "HP"), tenant=tenant, roles=(role,))
        for name, tenant, kind, role, arrival, duration in zip(
            *texts, workers, *_times(table, "submit_time", "duration")
        )
    ]
    return Jobs(table.origin, jobs)


def read_2025(table: Table) -> Jobs:
    """An instance without a creation was there before, and one without a deletion never ends."""
    amounts = (table.numbers(f"{r}_request", 0, high=MAX_PODS) for r in ("cpu", "memory", "gpu"))
    times = _times(table, "creation_time", "scheduled_time", "deletion_time")
    jobs = [
        Job(
            name,
            created,
            max(end - max(start, created), 0) if end else None,
            tenant=app,
            roles=((1, size),),
        )
        for name, app, size, created, start, end in zip(
            table.names("instance_sn"), table.texts("app_name"), map(_size, *amounts), *times
        )
    ]
    unread = ("rdma_request", "disk_request", "max_instance_per_node")
    return Jobs(table.origin, jobs, tuple(Note("A column is not read", name) for name in unread))


def is_of_2020(table: Table) -> bool:
    return "inst_id" in table or "inst_num" in table


def read_2020(tables: Sequence[Table]) -> Jobs:
    """A job runs from its first task's launch to its last one's end."""
    of_jobs, of_tasks = ([t for t in tables if column in t] for column in ("inst_id", "inst_num"))
    if len(of_jobs) != 1 or len(of_tasks) != 1:
        raise InputError(f"{tables[0].origin}: give both pai_job_table and pai_task_table, once")
    (submitted,), (tasks,) = of_jobs, of_tasks
    plans = (tasks.numbers(f"plan_{r}", 0, high=10**8) for r in ("cpu", "mem", "gpu"))
    sizes = (_size(cpu / 100, memory, gpu / 100) for cpu, memory, gpu in zip(*plans))
    roles: dict[str, list[tuple[int, Size, int, int]]] = {}
    rows = zip(
        tasks.integers("inst_num", 1, high=MAX_PODS),
        sizes,
        *_times(tasks, "start_time", "end_time"),
    )
    for name, row in zip(tasks.texts("job_name"), rows):
        roles.setdefault(name, []).append(row)
    jobs, notes = [], []
    users = submitted.texts("user", optional=True)
    for name, user, arrival in zip(
        submitted.names("job_name"), users, *_times(submitted, "start_time")
    ):
        own = roles.get(name, [])
        if arrival and own and all(0 < start <= end for _, _, start, end in own):
            duration = max(row[3] for row in own) - min(row[2] for row in own)
            jobs.append(
                Job(name, arrival, duration, tenant=user, roles=tuple(row[:2] for row in own))
            )
        else:
            notes.append(Note("Jobs that never ran, or had not ended, are skipped", name))
    if not jobs:
        raise InputError(f"{submitted.origin}: has no job that ran to its end")
    return Jobs(submitted.origin, jobs, tuple(notes))
