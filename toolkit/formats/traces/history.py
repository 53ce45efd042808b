"""Logs of jobs that have run: Helios, Acme, Philly and Slurm's `sacct`."""

import re
from collections.abc import Iterator
from datetime import datetime

from toolkit.formats.fields import Field, Root
from toolkit.formats.limits import MAX_PODS
from toolkit.formats.text.documents import parse_text
from toolkit.formats.traces.jobs import Job, Jobs, from_midnight, tenants_in
from toolkit.formats.traces.table import Table, moment_of
from toolkit.model.errors import InputError
from toolkit.model.notes import Note
from toolkit.model.units import SECOND

COLUMNS = ("jobid", "submit", "elapsed", "alloctres", "reqtres", "start_time", "end_time")
SACCT = "sacct -a -X -P -S DATE -E now --format=JobID,Account,Submit,Start,End,Timelimit,AllocTRES"
_NEVER_RAN, _UNFINISHED = "Jobs that never ran are skipped", "Jobs that had not ended are skipped"
_LIMIT = re.compile(r"(?:(\d{1,5})-)?(?:(\d{1,5}):)?(\d\d):(\d\d)")

Moment = datetime | None
Ran = tuple[Job, Moment, Moment, Moment]  # with its submission, start and end


def _timed(origin: str, rows: Iterator[Ran]) -> Jobs:
    ran, notes = [], []
    for job, submitted, start, end in rows:
        if start and not end:
            notes.append(Note(_UNFINISHED, job.name))
        elif not (submitted and start and end) or end < start:
            notes.append(Note(_NEVER_RAN, job.name))
        elif not (job.gpus or job.cpus):
            notes.append(Note("Jobs with neither GPUs nor CPUs are skipped", job.name))
        else:
            ran.append(
                (job._replace(duration=round((end - start).total_seconds() * SECOND)), submitted)
            )
    if not ran:
        raise InputError(f"{origin}: has no job that ran to its end")
    arrivals = from_midnight([submitted for _, submitted in ran])
    return Jobs(
        origin, [job._replace(arrival=at) for (job, _), at in zip(ran, arrivals)], tuple(notes)
    )


def is_cluster_log(table: Table) -> bool:
    return all(name in table for name in ("gpu_num", "submit_time", "start_time", "end_time"))


def read_cluster_log(table: Table) -> Jobs:
    """Helios's or Acme's. In Kalos, `duration` counts the wait too, so it is not read."""
    sizes = table.integers("gpu_num", high=MAX_PODS)
    rows = zip(table.names("job_id"), sizes, tenants_in(table))
    jobs = (Job(name, 0, 0, gpus, tenant=tenant) for name, gpus, tenant in rows)
    times = map(table.moments, ("submit_time", "start_time", "end_time"))
    return _timed(table.origin, zip(jobs, *times))


def is_philly(text: str) -> bool:
    return text.lstrip()[:1] == "[" and '"attempts"' in text[:100_000]


def read_philly(text: str, origin: str) -> Jobs:
    """As its publisher does: the first attempt's GPUs, from that start to the last one's end."""

    def moment(given: Field) -> Moment:
        try:
            return moment_of(given.text())
        except ValueError as error:
            raise given.error(str(error)) from None

    def ran(job: Field) -> Ran:
        attempts = list(job["attempts"]) or [Field(None)]
        gpus = sum(len(list(place["gpus"])) for place in attempts[0]["detail"])
        own = Job(job["jobid"].required().text(), 0, 0, gpus, tenant=job["vc"].text())
        times = job["submitted_time"], attempts[0]["start_time"], attempts[-1]["end_time"]
        return own, *map(moment, times)  # type: ignore[return-value]

    return _timed(origin, map(ran, Root(parse_text(text, origin, [])[0], "jobs", origin)))


def read_sacct(table: Table) -> Jobs:
    column = next((name for name in ("alloctres", "reqtres") if name in table), "")
    if not column or not all(name in table for name in ("submit", "start", "end")):
        raise InputError(f"{table.origin}: lacks times or resources; run `{SACCT}`")
    cells = (table.texts(name, optional=True) for name in ("jobid", column, "timelimit"))
    seen: dict[str, int] = {}

    def job(name: str, resources: str, limit: str, tenant: str) -> Job:
        amounts = {m[1]: int(m[2]) for m in re.finditer(r"([^,=]+)=(\d{1,6})(?:,|$)", resources)}
        typed = sum(n for resource, n in amounts.items() if resource.startswith("gres/gpu:"))
        seen[name] = seen.get(name, 0) + 1  # a requeued job's runs share its id
        days, hours, minutes, seconds = (
            (int(n or 0) for n in m.groups()) if (m := _LIMIT.fullmatch(limit)) else (0,) * 4
        )
        estimate = SECOND * (((days * 24 + hours) * 60 + minutes) * 60 + seconds)
        name += f"-run{seen[name]}" * (seen[name] > 1)
        gpus, cpus = amounts.get("gres/gpu", typed), amounts.get("cpu", 0)
        return Job(
            name,
            0,
            0,
            gpus,
            cpus,
            estimate or None,
            tenant=tenant,
            least_pods=amounts.get("node", 1),
        )

    rows = zip(map(job, *cells, tenants_in(table)), *map(table.moments, ("submit", "start", "end")))
    return _timed(table.origin, (row for row in rows if "." not in row[0].name))
