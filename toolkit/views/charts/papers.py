"""The plots of scheduling papers: how completion times are spread, and each tenant's share."""

from collections.abc import Sequence

import numpy as np

from toolkit.analysis.studies.metrics import figures_by_job
from toolkit.analysis.studies.usage import check_resource, usage
from toolkit.model.errors import unknown
from toolkit.model.units import display_unit
from toolkit.results.history import Life
from toolkit.results.result import Result
from toolkit.views.charts import shapes
from toolkit.views.charts.colours import PALETTE
from toolkit.views.charts.picture import Chart
from toolkit.views.charts.timeline import shown_until, time_axis

POINTS = 400
_UNITS = {
    "completion": "seconds",
    "wait": "seconds",
    "queued": "seconds",
    "slowdown": "times",
    "rho": "times",
}


def distribution_chart(results: Sequence[Result], figure: str) -> Chart:
    """A curve that stays below 100% has jobs that lack the figure."""
    if figure not in _UNITS:
        raise unknown("figure", figure, _UNITS)
    traces = []
    for turn, result in enumerate(results):
        values = figures_by_job(result)[figure]
        known = np.sort(values[~np.isnan(values)]).clip(1 if _UNITS[figure] == "seconds" else 1e-3)
        picks = np.unique(np.linspace(0, len(known) - 1, POINTS * bool(len(known))).round()).astype(
            int
        )
        places = list(zip(known[picks], 100 * (picks + 1) / max(len(values), 1)))
        trace = shapes.series(result.policy.name, places, turn)
        traces.append(trace | {"line": trace["line"] | {"shape": "hv"}})
    x_axis = shapes.axis(f"{figure}, in {_UNITS[figure]}") | {"type": "log", "dtick": 1}
    return Chart(f"jobs by {figure}", traces, x_axis, shapes.axis("% of all jobs", 101), 260)


def tenants_chart(result: Result, resource: str | None) -> Chart:
    resource, until = check_resource(result, resource), shown_until(result)
    scale, x_axis = time_axis(until)
    lives: dict[str, list[Life]] = {}
    for life in result.history.lives:
        lives.setdefault(life.pod.tenant, []).append(life)
    times, shares = np.linspace(0, until, POINTS), {}
    for tenant, own in lives.items():
        steps = usage(result, resource, own)
        picks = steps.times.searchsorted(times, "right") - 1
        shares[tenant] = 100 * steps.running[picks] / np.maximum(steps.offered[picks], 1)
    names = sorted(shares, key=lambda tenant: -shares[tenant].sum())
    shown = {name: shares[name] for name in names[: len(PALETTE) - 1]}
    if rest := names[len(shown) :]:
        shown[rest[0] if len(rest) == 1 else f"{len(rest):,} others"] = np.sum(
            [shares[name] for name in rest], axis=0
        )
    traces = [
        shapes.series(name, list(zip(times / scale, values)), turn, stackgroup="all")
        for turn, (name, values) in enumerate(shown.items())
    ]
    y_axis = shapes.axis(f"% of the {display_unit(resource)[1]}", 101)
    return Chart(f"{result.policy.name}: each tenant's share", traces, x_axis, y_axis, 220)
