"""The Standard Workload Format of the Parallel Workloads Archive."""

import re
from decimal import Decimal

from toolkit.formats.limits import MAX_PODS
from toolkit.formats.traces.jobs import Job, Jobs, microseconds
from toolkit.model.errors import InputError
from toolkit.model.notes import Note
from toolkit.model.units import MAX_SECONDS

FIELDS = 18
_NUMBER = r"-?(?:[0-9]{1,15}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})"
_ROW = re.compile(rf"\s*(?:{_NUMBER}\s+){{{FIELDS - 1}}}{_NUMBER}\s*")
_HEADER = re.compile(r";\s*(MaxNodes|MaxProcs)\s*:\s*([0-9]{1,9})", re.IGNORECASE)
_PART_OF_A_JOB = (2, 3, 4)


def is_swf(text: str, origin: str) -> bool:
    named = origin.lower().removesuffix(".gz").endswith(".swf")
    lines = (line for line in text[:100_000].splitlines() if line.strip()[:1] not in ("", ";"))
    return named or bool(_ROW.fullmatch(next(lines, "")))


def read_swf(text: str, origin: str) -> Jobs:
    jobs: dict[str, Job] = {}
    sizes: dict[str, int] = {}
    notes: list[Note] = []
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip()[:1] in ("", ";"):
            sizes |= {m[1].lower(): int(m[2]) for m in [_HEADER.match(line.strip())] if m}
            continue
        if not _ROW.fullmatch(line):
            raise InputError(
                f"{origin}: row {number}: expected {FIELDS} numbers, found {line!r:.70}"
            )
        cells = line.split()
        submit, run, given, asked, limit, status = (Decimal(cells[i]) for i in (1, 3, 4, 7, 8, 10))
        name, cpus = f"job-{cells[0]}", int(given if given > 0 else asked)
        if status in _PART_OF_A_JOB:
            notes.append(Note("Parts of jobs that ran in pieces are skipped", f"row {number}"))
        elif run <= 0 or cpus <= 0 or submit < 0:
            text = "Jobs with no submit time, run time or processors are skipped"
            notes.append(Note(text, f"row {number}"))
        elif name in jobs:
            raise InputError(f"{origin}: row {number}: job {cells[0]} appears twice")
        elif max(submit, run, limit) > MAX_SECONDS or max(cpus, len(jobs)) > MAX_PODS:
            limits = f"{MAX_SECONDS:,} seconds, and {MAX_PODS:,} processors or jobs"
            raise InputError(f"{origin}: row {number}: is past the limits of {limits}")
        else:
            estimate = microseconds(limit) if limit > 0 else None
            jobs[name] = Job(name, microseconds(submit), microseconds(run), 0, cpus, estimate)
    if not jobs:
        raise InputError(f"{origin}: has no job that ran")
    processors = sizes.get("maxprocs") or sizes.get("maxnodes")
    nodes = min(sizes.get("maxnodes") or processors, processors) if processors else None
    if processors and nodes and processors % nodes:
        notes.append(Note("MaxProcs is no multiple of MaxNodes, so the last node has what is left"))
    per_node = -(-processors // nodes) if processors and nodes else None
    return Jobs(origin, list(jobs.values()), tuple(notes), processors, per_node, spans_nodes=True)
