"""Traces and synthetic workloads as scenarios."""

import math
import os
import random
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from toolkit.formats.arguments import positive_number, whole_number
from toolkit.formats.collector import collector_paused
from toolkit.formats.identity import each_once
from toolkit.formats.kinds.objects import Parsed
from toolkit.formats.limits import MAX_NODES, MAX_PODS
from toolkit.formats.text.files import StrPath, files_at, read_texts
from toolkit.formats.traces import alibaba, history, later_alibaba, public, swf
from toolkit.formats.traces.jobs import (
    ALIASES,
    COLUMNS,
    Job,
    Jobs,
    as_objects,
    on_machines,
    read_jobs,
)
from toolkit.formats.traces.later_alibaba import Machines
from toolkit.formats.traces.table import Table, column_name, read_table
from toolkit.model.errors import InputError, unknown
from toolkit.model.notes import Note
from toolkit.model.units import SECOND
from toolkit.scenario import Scenario

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = tuple(dict.fromkeys(alibaba.COLUMNS + COLUMNS + history.COLUMNS + later_alibaba.COLUMNS))


def load_trace(
    path: "StrPath | pd.DataFrame",
    *more: "StrPath | pd.DataFrame",
    nodes: int | None = None,
    gpus_per_node: int = 8,
    cpus_per_node: int | None = None,
    whole_gpus: bool = False,
    columns: Mapping[str, str] | None = None,
) -> Scenario:
    """Read a trace from files, from a DataFrame, or by a public name such as `itp-cluster04`.

    `nodes` sizes the cluster where the trace has none. `whole_gpus` ignores shares of a card and
    GPU models. `columns` gives your own name for any of ours. docs/research.md has the formats.

    >>> import pandas as pd
    >>> mine = pd.DataFrame({"submission_time": [0, 5], "duration": [60, 60], "num_gpu": [12, 4]})
    >>> load_trace(mine, nodes=2)
    Scenario: 2 nodes, 3 pods, 2 gangs, 5 events
    """
    sizes = {"nodes": nodes, "gpus_per_node": gpus_per_node, "cpus_per_node": cpus_per_node}
    for name, size in sizes.items():
        if size is not None or name == "gpus_per_node":
            whole_number(size, name, 1, MAX_NODES)
    with collector_paused(lasting=True):
        parts = list(_parts([path, *more], _checked(columns)))
        credits = tuple(dict.fromkeys(part for part in parts if isinstance(part, Note)))
        tables = [part for part in parts if isinstance(part, Table)]
        traces = [part for part in parts if isinstance(part, Jobs)]
        machines = [part for part in parts if isinstance(part, Machines)]
        if of_2020 := list(filter(later_alibaba.is_of_2020, tables)):
            traces.append(later_alibaba.read_2020(of_2020))
            tables = [table for table in tables if table not in of_2020]
        origins = ", ".join(part.origin for part in parts if not isinstance(part, Note))
        if len(traces) + bool(tables) > 1 or len(machines) + bool(tables) > 1:
            raise InputError(f"{origins}: these are different traces; load one at a time")
        if machines and (nodes is not None or not traces):
            raise InputError(f"{origins}: a list of machines needs its jobs, and no `nodes`")
        if traces and whole_gpus:
            traces = [traces[0]._replace(jobs=list(map(_in_whole_gpus, traces[0].jobs)))]
        if machines:
            items = list(on_machines(traces[0], machines[0].sizes))
        elif traces:
            items = _from_jobs(traces[0], nodes, gpus_per_node, cpus_per_node)
        else:
            items = _from_alibaba(tables, nodes, whole_gpus)
        items[0] = items[0]._replace(notes=credits + items[0].notes)
        return Scenario(items)


def jobs_in(source: "StrPath | pd.DataFrame") -> Jobs:
    """For the rest of the package: a trace's jobs, on no cluster yet."""
    if len(traces := [part for part in _parts(source, {}) if isinstance(part, Jobs)]) != 1:
        raise InputError(f"expected one table of jobs, found {len(traces)}")
    return traces[0]


def _checked(columns: object) -> Mapping[str, str]:
    if not isinstance(columns, Mapping | None):
        raise InputError('columns: expected a mapping such as {"num_gpu": "cards"}')
    for name in (name for name in columns or () if name not in ALIASES):
        raise unknown("column", name, ALIASES)
    return columns or {}


def _in_whole_gpus(job: Job) -> Job:
    return job._replace(
        roles=tuple((n, own._replace(gpu_share=0, models=())) for n, own in job.roles)
    )


def _parts(source: Any, columns: Mapping[str, str]) -> Iterator[Table | Jobs | Machines | Note]:
    if hasattr(source, "itertuples"):
        cells = source.astype(object).where(source.notna(), "").itertuples(index=False)
        rows = [(number, [str(cell) for cell in row]) for number, row in enumerate(cells)]
        yield _recognised(Table("the DataFrame", list(source.columns), rows), columns)
    elif isinstance(source, list | tuple) and source:
        yield from (part for item in source for part in _parts(item, columns))
    elif not isinstance(source, str | os.PathLike):
        raise InputError(f"expected a path, a trace's name or a DataFrame, found {source!r:.70}")
    elif source in public.TRACES:
        origin, files = public.TRACES[str(source)]
        yield Note(origin.credit)
        yield from (part for file in files for part in _parts(public.fetch(origin, file), {}))
    elif str(source).replace("-", "").isalnum() and not os.path.exists(source):
        raise unknown("file or trace", source, public.TRACES)
    else:
        for file in files_at(source, (".csv", ".swf")):
            for name, text in read_texts(file, (".csv", ".swf")):
                if swf.is_swf(text, name):
                    yield swf.read_swf(text, name)
                elif history.is_philly(text):
                    yield history.read_philly(text, name)
                else:
                    known = *_COLUMNS, *map(column_name, columns.values())
                    table = read_table(later_alibaba.with_header(text, name), name, known)
                    yield _recognised(table, columns)


def _recognised(table: Table, columns: Mapping[str, str]) -> Table | Jobs | Machines:
    """A table that stays one is part of a trace with several."""
    if columns:
        table.rename(columns, [alias for name in columns for alias in ALIASES[name]])
    elif alibaba.is_alibaba(table) or later_alibaba.is_of_2020(table):
        return table
    elif machines := later_alibaba.read_machines(table):
        return machines
    elif history.is_cluster_log(table):
        return history.read_cluster_log(table)
    elif "jobid" in table and not any(name in table for name in ALIASES["duration"]):
        return history.read_sacct(table)
    elif "worker_num" in table:
        return later_alibaba.read_2026(table)
    elif "instance_sn" in table:
        return later_alibaba.read_2025(table)
    return read_jobs(table)


def _from_alibaba(tables: list[Table], nodes: int | None, whole_gpus: bool) -> list[Parsed]:
    of_nodes = [table for table in tables if alibaba.lists_nodes(table)]
    if len(of_nodes) != 1 or nodes is not None:
        origins = ", ".join(table.origin for table in tables)
        raise InputError(f"{origins}: this trace takes exactly one file of nodes, and no `nodes`")
    items = list(alibaba.read_nodes(of_nodes[0], whole_gpus=whole_gpus))
    for table in tables:
        items += () if table in of_nodes else alibaba.read_pods(table, whole_gpus=whole_gpus)
    return each_once(items) if len(tables) > 2 else items


def _from_jobs(trace: Jobs, nodes: int | None, gpus: int, cpus: int | None) -> list[Parsed]:
    cpus, total = cpus or trace.cpus_per_node, None
    if nodes is None and trace.total_cpus and cpus:
        nodes, total = math.ceil(trace.total_cpus / cpus), trace.total_cpus
    if nodes is None or nodes > MAX_NODES:
        raise InputError(f"{trace.origin}: say how many nodes, as in nodes=80 or --nodes 80")
    if cpus is None and trace.spans_nodes:
        how = "as in cpus_per_node=64 or --cpus-per-node 64"
        raise InputError(f"{trace.origin}: say how many CPUs a node has, {how}")
    if cpus is None:
        asked = [
            job.cpus / max(math.ceil(job.gpus / gpus), job.least_pods, 1) for job in trace.jobs
        ]
        asked += [(own.cpu or 0) / 1000 for job in trace.jobs for _, own in job.roles]
        if cpus := math.ceil(max(asked)):
            text = f"Each node has {cpus:,} CPUs, as the largest pod needs; cpus_per_node sets that"
            trace = trace._replace(notes=(*trace.notes, Note(text)))
    return list(as_objects(trace, nodes, gpus, cpus or 1, total))


def synthetic_trace(
    jobs: int = 200,
    *,
    nodes: int = 8,
    gpus_per_node: int = 8,
    load: float = 0.9,
    seed: int = 0,
) -> Scenario:
    """Random training jobs that ask, on average, for `load` times the cluster's GPUs.

    Arrivals are Poisson and run times log-normal, around half an hour. Sizes are powers of two
    up to half the cluster, each 0.7 times as likely as the one before.

    >>> synthetic_trace(50, nodes=4, seed=1)
    Scenario: 4 nodes, 54 pods, 50 gangs, 104 events
    """
    count = whole_number(jobs, "jobs", 1, MAX_PODS)
    gpus = whole_number(nodes, "nodes", 1, MAX_NODES) * whole_number(
        gpus_per_node, "gpus_per_node", 1
    )
    draw = random.Random(whole_number(seed, "seed"))
    choices = [2**power for power in range(max(gpus // 2, 1).bit_length())][:8]
    sizes = draw.choices(choices, [0.7**power for power in range(len(choices))], k=count)
    durations = [math.ceil(1800 * draw.lognormvariate(0, 1)) for _ in sizes]
    work = sum(size * duration for size, duration in zip(sizes, durations))
    span = work / gpus / positive_number(load, "load")
    arrivals = sorted(round(draw.random() * span) for _ in sizes)
    made = [
        Job(f"job-{number}", arrival * SECOND, duration * SECOND, size)
        for number, (arrival, duration, size) in enumerate(zip(arrivals, durations, sizes))
    ]
    with collector_paused(lasting=True):
        return Scenario(as_objects(Jobs("", made), nodes, gpus_per_node, 1))
