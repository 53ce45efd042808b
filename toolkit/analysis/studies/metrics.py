"""How each job fared, and how a run did as a whole. docs/research.md defines each figure."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from toolkit.analysis.studies.usage import amount_of, main_resource, usage
from toolkit.kernels.arrays import Floats
from toolkit.model.errors import InputError
from toolkit.model.units import SECOND, display_unit
from toolkit.policies.catalogue import DEFAULT, SCHEDULERS
from toolkit.policies.policy import Policy
from toolkit.progress import Progress
from toolkit.results.history import Job
from toolkit.results.result import Result
from toolkit.run import as_result, simulate
from toolkit.scenario import Scenario

if TYPE_CHECKING:
    import pandas as pd

SLOWDOWN_BOUND = 10.0  # seconds: a shorter job counts as this long
PERCENTILES = (50, 95, 99)
NAN = float("nan")


def _scheduled(result: Result) -> list[Job]:
    """Those that were not simply found running."""
    return [job for job in result.history.jobs if not all(life.pod.node for life in job.lives)]


def _times(scheduled: list[Job]) -> dict[str, Floats]:
    moments = [
        (job.arrival, None, None) if job.is_unknown else (job.arrival, job.start, job.end)
        for job in scheduled
    ]
    arrival, start, end = np.array(moments, dtype=np.float64).reshape(-1, 3).T / SECOND
    slowdown = np.maximum((end - arrival) / np.maximum(end - start, SLOWDOWN_BOUND), 1)
    found = {"arrival": arrival, "start": start, "end": end, "wait": start - arrival}
    return found | {"completion": end - arrival, "slowdown": slowdown}


def jobs(run: Result | Scenario) -> "pd.DataFrame":
    """A row for each gang or lone pod: its size, arrival, start, end, wait and bounded slowdown.

    >>> import toolkit
    >>> jobs(toolkit.simulate(toolkit.example("hand-over")))[["wait", "completion", "slowdown"]]
                wait  completion  slowdown
    job
    default/a   60.0       110.0       2.2
    default/b  110.0       160.0       3.2
    """
    import pandas as pd

    result = as_result(run)
    scheduled, resource = _scheduled(result), main_resource(result)
    sizes = [sum(amount_of(life.pod.shape, resource) for life in job.lives) for job in scheduled]
    columns: dict[str, Any] = {"pods": [len(job.lives) for job in scheduled]}
    columns["size"] = np.array(sizes) / display_unit(resource)[0]
    columns |= {"resource": resource, "unknown": [job.is_unknown for job in scheduled]}
    names = pd.Index([job.key for job in scheduled], name="job")
    return pd.DataFrame(columns | _times(scheduled), index=names)


def metrics(run: Result | Scenario) -> dict[str, Any]:
    """The figures of a whole run. Waits cover the jobs that started, the rest those that ended.

    Where a job is unknown, or `max_events` cut the run short, all but the counts are NaN.

    >>> import toolkit
    >>> figures = metrics(toolkit.simulate(toolkit.example("hand-over")))
    >>> figures["wait_mean"], figures["makespan"], figures["utilisation"]
    (85.0, 160.0, 1.0)
    """
    result = as_result(run)
    scheduled, resource = _scheduled(result), main_resource(result)
    times = _times(scheduled)
    known = {name: column[~np.isnan(column)] for name, column in times.items()}
    counts: dict[str, Any] = {
        "jobs": len(scheduled),
        "started": len(known["start"]),
        "ended": len(known["end"]),
    }
    certain = [job for job in scheduled if not job.is_unknown]
    counts["partial"] = sum(
        job.start is None and any(life.start is not None for life in job.lives) for job in certain
    )
    counts |= {"unknown": len(scheduled) - len(certain), "resource": resource}
    figures: dict[str, float] = {}
    for name in ("wait", "completion", "slowdown"):
        values = known[name] if len(known[name]) else np.array([NAN])
        figures[f"{name}_mean"] = float(values.mean())
        figures |= {f"{name}_p{p}": float(np.percentile(values, p)) for p in PERCENTILES}
    since, until = min([job.arrival for job in scheduled], default=0), result.now
    slowdowns, steps = known["slowdown"], usage(result, resource)
    if until <= since:  # nothing took time, so the last state stands for the whole
        since, until = result.horizon, result.horizon + 1
    offered = steps.area(steps.offered, since, until)
    running = steps.area(steps.running, since, until)
    scale = display_unit(resource)[0] * SECOND
    figures |= {
        "makespan": float(known["end"].max()) - since / SECOND
        if len(known["end"]) and result.now
        else NAN,
        "utilisation": running / offered if offered else NAN,
        "held_idle": steps.area(steps.held, 0, result.horizon) / scale,
        "fragmentation": _stranded(result, resource, since, until) / (offered - running)
        if offered > running
        else NAN,
        "fairness": float(slowdowns.sum() ** 2 / (len(slowdowns) * (slowdowns**2).sum()))
        if len(slowdowns)
        else NAN,
    }
    return counts | (
        dict.fromkeys(figures, NAN) if counts["unknown"] or result.cut_short else figures
    )


def _stranded(result: Result, resource: str, since: int, until: int) -> float:
    """Amount × microseconds that were free on nodes which were partly in use."""
    changes = [
        (run.node, time, sign * amount_of(life.pod.shape, resource))
        for life in result.history.lives
        for run in life.runs
        if run.start is not None
        for time, sign in ((run.start, 1), (until if run.end is None else run.end, -1))
    ]
    if not changes:
        return 0.0
    nodes, times, amounts = map(np.array, zip(*sorted(changes)))
    used = amounts.cumsum().round(6)  # back to 0 at the end of each node's changes
    sizes = result.empty_cluster().resource(resource).allocatable[nodes]
    free = np.maximum(sizes - used, 0) * (used > 0)
    return float(free[:-1] @ np.diff(times.clip(since, until)))


def compare(
    scenario: Scenario | Mapping[str, Scenario],
    policies: Iterable[str | Policy] | None = None,
    *,
    until: float | None = None,
    seed: int | None = None,
    assume: bool = False,
) -> "pd.DataFrame":
    """One scenario under several policies: a row each, with its main figures and findings.

    The default is the six schedulers. Several scenarios, each under a name, get a row each under
    one policy, by default `auto`.

    >>> import toolkit
    >>> table = compare(toolkit.example("two-jobs"), ["kube", "volcano"])
    >>> table[["started", "partial", "findings"]]
             started  partial  findings
    policy
    kube           0        2  deadlock
    volcano        1        0
    """
    import pandas as pd

    if policies is None:
        policies = DEFAULT if isinstance(scenario, Mapping) else SCHEDULERS
    named = [policies] if isinstance(policies, str | Policy) else list(policies)
    if not named or (isinstance(scenario, Mapping) and (len(named) > 1 or not scenario)):
        raise InputError("compare takes one scenario and some policies, or some scenarios and one")
    chosen = (
        [(str(name), own, named[0]) for name, own in scenario.items()]
        if isinstance(scenario, Mapping)
        else [(own if isinstance(own, str) else own.name, scenario, own) for own in named]
    )
    rows, notes = [], {}
    with Progress("compare", len(chosen)) as progress:
        for name, own, policy in chosen:
            result = simulate(own, policy, until, seed, assume)
            kinds = dict.fromkeys(finding.kind for finding in result.all_findings)
            rows.append({"policy": name, **metrics(result), "findings": ", ".join(kinds)})
            notes[name] = list(result.notes)
            progress.update(len(rows), "policies")
    columns = ["jobs", "started", "partial", "wait_mean", "wait_p95", "slowdown_mean", "makespan"]
    columns[3:3] = ["unknown"] if any(row["unknown"] for row in rows) else []
    columns += "resource", "utilisation", "held_idle", "findings"
    table = pd.DataFrame(rows).set_index("policy")[columns]
    table.attrs["notes"] = notes
    return table
