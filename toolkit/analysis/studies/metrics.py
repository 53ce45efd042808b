"""How each job fared, and how a run did as a whole. docs/research.md defines each figure."""

from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from toolkit.analysis.studies.fates import Fate, fates, finish_time_fairness
from toolkit.analysis.studies.usage import amount_of, main_resource, usage
from toolkit.formats.collector import collector_paused
from toolkit.kernels.arrays import Column
from toolkit.model.errors import InputError, unknown
from toolkit.model.units import SECOND, display_unit
from toolkit.policies.catalogue import DEFAULT, SCHEDULERS
from toolkit.policies.policy import Policy
from toolkit.progress import Progress
from toolkit.results.findings import Finding
from toolkit.results.result import Result
from toolkit.run import as_result, simulate
from toolkit.scenario import Scenario

if TYPE_CHECKING:
    import pandas as pd

SLOWDOWN_BOUND = 10.0  # seconds: a shorter job counts as this long
PERCENTILES = (50, 95, 99)
NAN = float("nan")


@collector_paused()
def figures_by_job(result: Result) -> dict[str, Column]:
    """For the rest of the package: the columns of `jobs`."""
    resource, found = main_resource(result), fates(result, main_resource(result))
    own = dict(zip_longest(Fate._fields, zip(*found), fillvalue=()))
    arrival, start, end, duration, queued, lost = (
        np.array(own[name], dtype=np.float64) / SECOND
        for name in ("arrival", "start", "end", "duration", "queued", "lost")
    )
    size, scale = np.array(own["size"], dtype=np.float64), display_unit(resource)[0]
    total = max(float(result.empty_cluster().resource(resource).allocatable.sum()), 1)
    return {
        "job": np.array(own["key"], dtype=object),
        "tenant": np.array(own["tenant"], dtype=object),
        "pods": np.array(own["pods"], dtype=np.int64),
        "size": size / scale,
        "resource": np.full(len(found), resource, dtype=object),
        **{
            name: np.array(own[f"is_{name}"], dtype=np.bool_)
            for name in ("unknown", "killed", "partial")
        },
        "arrival": arrival,
        "start": start,
        "end": end,
        "wait": start - arrival,
        "completion": end - arrival,
        "slowdown": np.maximum((end - arrival) / np.maximum(duration, SLOWDOWN_BOUND), 1),
        "queued": np.where(np.isnan(start), NAN, queued),
        "preemptions": np.array(own["preemptions"], dtype=np.int64),
        "lost": lost / scale,
        "rho": finish_time_fairness(arrival, end, duration, size / total),
        "can_end": np.array(own["can_end"], dtype=np.bool_),
    }


def units_of(resource: str) -> dict[str, str]:
    """Of the figures that have one, by their names up to any `_mean` or `_p95`."""
    unit = display_unit(resource)[1]
    seconds = "arrival start end wait completion queued makespan".split()
    ratios = "slowdown rho utilisation fragmentation fairness".split()
    amounts = {"size": unit, "lost": f"{unit} × s", "held_idle": f"{unit} × s"}
    return dict.fromkeys(seconds, "s") | dict.fromkeys(ratios, "ratio") | amounts


def with_unit(figure: str, resource: str) -> str:
    units = units_of(resource)
    unit = units.get(figure) or units.get(figure.rpartition("_")[0])
    return f"{figure} ({unit})" if unit else figure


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
    table = pd.DataFrame(figures_by_job(result)).set_index("job").drop(columns="can_end")
    table.attrs["units"] = units_of(main_resource(result))
    return table


def _of_jobs(columns: Mapping[str, Column]) -> tuple[dict[str, Any], dict[str, float]]:
    """Counts, and figures. One that a job lacks, and should have, is NaN for all."""
    counts = {"jobs": len(columns["job"])}
    counts |= {
        word: int((~np.isnan(columns[time])).sum())
        for word, time in (("started", "start"), ("ended", "end"))
    }
    counts |= {
        name: int(columns[name].sum()) for name in ("killed", "partial", "unknown", "preemptions")
    }
    owed = ~columns["killed"] & columns["can_end"]
    figures = {}
    for name, chosen in (
        ("wait", ~columns["killed"] | ~np.isnan(columns["start"])),
        ("completion", owed),
        ("slowdown", owed),
    ):
        values = columns[name][chosen] if chosen.any() else np.array([NAN])
        figures[f"{name}_mean"] = float(values.mean())
        figures |= {f"{name}_p{p}": float(np.percentile(values, p)) for p in PERCENTILES}
    rho = columns["rho"][owed & (columns["completion"] != 0)]
    figures["rho_max"] = float(rho.max()) if len(rho) else NAN
    figures["unfair"] = (
        float(np.where(np.isnan(rho), NAN, rho > 1 + 1e-9).mean()) if len(rho) else NAN
    )
    return counts, figures | {"lost": float(columns["lost"].sum())}


def metrics_by(run: Result | Scenario, by: str = "tenant") -> "pd.DataFrame":
    """The figures of the jobs of each `tenant`, or of each `size`.

    >>> import toolkit
    >>> metrics_by(toolkit.example("hand-over"), "size")[["jobs", "wait_mean"]]
          jobs  wait_mean
    size
    2.0      2       85.0
    """
    import pandas as pd

    if by not in ("tenant", "size"):
        raise unknown("grouping", by, ("tenant", "size"))
    columns, rows = figures_by_job(result := as_result(run)), {}
    for value in sorted(set(columns[by])):
        counts, figures = _of_jobs(
            {name: own[columns[by] == value] for name, own in columns.items()}
        )
        rows[value] = counts | (dict.fromkeys(figures, NAN) if result.cut_short else figures)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(by)
    table.attrs["units"] = units_of(main_resource(result))
    return table


@collector_paused()
def metrics(run: Result | Scenario) -> dict[str, Any]:
    """The figures of a whole run. One that some job lacks, since it never started, is NaN.

    Where a job is unknown, or `max_events` cut the run short, all but the counts are NaN.

    >>> import toolkit
    >>> figures = metrics(toolkit.simulate(toolkit.example("hand-over")))
    >>> figures["wait_mean"], figures["makespan"], figures["utilisation"]
    (85.0, 160.0, 1.0)
    """
    result = as_result(run)
    columns, resource = figures_by_job(result), main_resource(result)
    counts, figures = _of_jobs(columns)
    counts["resource"], owed = resource, ~columns["killed"] & columns["can_end"]
    since, until = round(SECOND * min(columns["arrival"], default=0)), result.now
    slowdowns, ends, steps = (
        columns["slowdown"][owed],
        columns["end"][owed],
        usage(result, resource),
    )
    if until <= since:  # nothing took time, so the last state stands for the whole
        since, until = result.horizon, result.horizon + 1
    offered = steps.area(steps.offered, since, until)
    running = steps.area(steps.running, since, until)
    scale = display_unit(resource)[0] * SECOND
    figures |= {
        "makespan": float(ends.max()) - since / SECOND if len(ends) and result.now else NAN,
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
    runs = [
        (node, start, until if end is None else end, amount_of(life.pod.shape, resource))
        for life in result.history.lives
        for node, _, start, end in life.runs
        if start is not None
    ]
    if not runs:
        return 0.0
    nodes, starts, ends, amounts = map(np.array, zip(*runs))
    nodes, times, amounts = np.r_[nodes, nodes], np.r_[starts, ends], np.r_[amounts, -amounts]
    order = np.lexsort((amounts, times, nodes))
    nodes, times, amounts = nodes[order], times[order], amounts[order]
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
            kinds = dict.fromkeys(_word_for(finding, result) for finding in result.all_findings)
            rows.append({"policy": name, **metrics(result), "findings": ", ".join(kinds)})
            notes[name] = list(result.notes)
            progress.update(len(rows), "policies")
    columns = ["jobs", "started", "partial", "wait_mean", "wait_p95", "slowdown_mean", "makespan"]
    columns[3:3] = ["unknown"] if any(row["unknown"] for row in rows) else []
    columns += ["preemptions", "lost"] if any(row["preemptions"] for row in rows) else []
    columns += "resource", "utilisation", "held_idle", "findings"
    table = pd.DataFrame(rows).set_index("policy")[columns]
    table.attrs |= {"notes": notes, "units": units_of(rows[0]["resource"])}
    return table


def _word_for(finding: Finding, result: Result) -> str:
    """Gangs that all start in the end were only stalled."""
    if finding.kind != "deadlock":
        return finding.kind
    stuck = (job for job in result.history.jobs if job.key in finding.gangs and job.start is None)
    return finding.kind if any(stuck) else "stall"
