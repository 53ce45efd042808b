"""A run over time: who waited, held and ran, and how full the cluster was."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from toolkit.analysis.studies.usage import amount_of, check_resource, usage
from toolkit.cluster import log
from toolkit.kernels.arrays import Floats
from toolkit.model.units import SECOND, display_unit, format_number
from toolkit.results.groups import pod_groups
from toolkit.results.history import Life
from toolkit.results.result import Result
from toolkit.views.charts import shapes
from toolkit.views.charts.colours import BLUE, INK, ORANGE, VERMILION, Colours, translucent
from toolkit.views.charts.picture import Chart
from toolkit.views.charts.shapes import CROSSED, HATCHED, SOLID, Box, Spec
from toolkit.views.report import short
from toolkit.views.summaries import gang_keys, run_chart

MAX_POD_ROWS, MAX_JOB_ROWS, MAX_NODE_ROWS, BINS = 40, 120, 50, 300
MAX_HOLDS, MAX_CROSSES = 40, 200  # in one row; in the chart
LOOKS = {"pending": (SOLID, 0.16), "holding": (HATCHED, 0.75), "running": (SOLID, 0.75)}
LOOKS["unknown"] = CROSSED, 0.75


def shown_until(result: Result) -> int:
    """A little past the last change, so that what lasts can be seen to."""
    holds = (until for life in result.history.lives for _, until in life.holds[:2] if until)
    last = max(result.now, max(holds, default=0) if not result.now else 0)
    return (round(last * 1.1) if result.complete else last) or 60 * SECOND


def time_axis(until: int) -> tuple[int, Spec]:
    """Microseconds to the unit, and the axis."""
    units = ((10 * 86_400, 86_400, "days"), (4 * 3600, 3600, "hours"), (0, 1, "seconds"))
    seconds, name = next((size, name) for least, size, name in units if until >= least * SECOND)
    return seconds * SECOND, shapes.axis(f"time, in {name}", until / seconds / SECOND)


def gantt_chart(result: Result, until: int | None = None, now: int | None = None) -> Chart:
    """A row for each pod; for more, each job; and for too many jobs to name, each node."""
    until = until or shown_until(result)
    many = len(result.history.jobs) > MAX_JOB_ROWS
    chart = _by_node(result, until) if many else _by_name(result, until)
    if now is not None:
        x, line = round(now / time_axis(until)[0], 4), {"color": VERMILION, "width": 2}
        top, bottom = chart.y_axis["range"]
        chart.shapes = [{"type": "line", "x0": x, "x1": x, "y0": top, "y1": bottom, "line": line}]
    return chart


def _by_name(result: Result, until: int) -> Chart:
    jobs = result.history.jobs
    if sum(len(job.lives) for job in jobs) <= MAX_POD_ROWS:
        subjects = [(life.pod.key, [life]) for job in jobs for life in job.lives]
    else:
        subjects = [(job.key, job.lives) for job in jobs]
    rows = {name: row for row, name in enumerate(dict(subjects))}
    scale, x_axis = time_axis(until)
    colours, kin_of, boxes = Colours(gang_keys(result.scenario)), pod_groups(result, "workload"), []
    for name, lives in subjects:
        for what, since, end in _spans(lives, until):
            if (end := min(end, until)) > since:
                hover = [short(name), f"{what} {_period(since, end, until)}"]
                if what == "running" and len(lives) == 1:
                    hover.append(f"on {result.node_of(lives[0])}")
                (style, height), colour = LOOKS[what], colours(kin_of(lives[0]))
                place = rows[name], since / scale, (end - since) / scale
                boxes.append(Box(*place, colour, style, hover=hover, height=height))
    losses = _losses(result, rows, scale, until)
    crosses = _dropped_holds(result, rows, scale, until)
    pasts = (run for life in result.history.lives for run in life.past)
    is_preemptive = any(run.start is not None for run in pasts)
    key = shapes.key(
        "thin: pending",
        "hatched: holds a node",
        "solid: running",
        "crossed: unknown" * bool(result.history.unknown),
        f"✕ {'preempted' if is_preemptive else 'hold dropped'}" * bool(crosses["x"]),
        "◆ preempted or evicted" * bool(losses["x"]),
    )
    step = max(6, min(20, 520 // max(len(rows), 1)))
    y_axis = shapes.rows_axis([short(name) for name in rows], math.ceil(13 / step))
    traces = [shapes.bars(boxes), crosses, losses]
    return run_chart(result, traces, x_axis, y_axis, step * max(len(rows), 2), key)


def _period(since: int, end: int, until: int) -> str:
    ending = f"to {format_number(end / SECOND)} s" if end < until else "on"
    return f"from {format_number(since / SECOND)} s {ending}"


def _spans(lives: list[Life], until: int) -> Iterator[tuple[str, int, int]]:
    """Of one pod, or of a job's pods together."""
    end = max(until if life.end is None else life.end for life in lives)
    runs = [run for life in lives for run in life.runs if run.start is not None]
    busy: list[list[int]] = []  # while any of them ran
    for since, to in sorted(
        (run.start or 0, until if run.end is None else run.end) for run in runs
    ):
        if busy and since <= busy[-1][1]:
            busy[-1][1] = max(busy[-1][1], to)
        else:
            busy.append([since, to])
    edges = [lives[0].created, *[time for span in busy for time in span], end]
    yield from (("pending", *gap) for gap in zip(edges[::2], edges[1::2]))
    holds = {(since, to or until) for life in lives for since, to in life.holds}
    yield from (("holding", *hold) for hold in sorted(holds)[:MAX_HOLDS])
    what = "unknown" if any(life.doubt for life in lives) else "running"
    yield from ((what, since, to) for since, to in busy)


def _dropped_holds(result: Result, rows: dict[str, int], scale: int, until: int) -> Spec:
    crosses: dict[tuple[float, int], str] = {}
    for time, event, key, _, reason in result.log[: result.end]:
        if event in (log.RELEASED, log.TIMED_OUT) and time <= until and len(crosses) < MAX_CROSSES:
            name = key if key in rows else result.history.pods[key].gang
            crosses[time / scale, rows.get(name or key, 0)] = reason.text
    line = {"color": INK, "width": 1.5}
    return shapes.points(crosses, symbol="x-thin", size=6, line=line) | {"cliponaxis": False}


def _losses(result: Result, rows: dict[str, int], scale: int, until: int) -> Spec:
    marks: dict[tuple[float, int], str] = {}
    for life in result.history.victims[:MAX_CROSSES]:
        row = rows.get(life.pod.key, rows.get(life.gang or ""))
        if life.removal and life.end is not None and life.end <= until and row is not None:
            marks[life.end / scale, row] = f"{life.removal.verb}: {life.removal}"
    line = {"color": "white", "width": 1}
    return shapes.points(marks, symbol="diamond", size=10, color=VERMILION, line=line) | {
        "cliponaxis": False
    }


def _by_node(result: Result, until: int) -> Chart:
    resource, names = check_resource(result, None), result.scenario.contents.node_names
    band = math.ceil(max(len(names), 1) / MAX_NODE_ROWS)
    sizes = result.empty_cluster().resource(resource).allocatable
    offered = np.bincount(np.arange(len(names)) // band, weights=sizes, minlength=1)
    changes = np.zeros((len(offered), BINS + 1))
    for life in result.history.lives:
        for time, sign in ((life.start, 1), (life.end, -1)):
            if time is not None and life.start is not None and not life.doubt:
                column = min(math.ceil(time * BINS / until), BINS)
                changes[life.node // band, column] += sign * amount_of(life.pod.shape, resource)
    percent = 100 * changes.cumsum(axis=1)[:, :BINS] / np.maximum(offered, 1)[:, None]
    scale, x_axis = time_axis(until)
    step, unit = until / scale / BINS, f"% of {display_unit(resource)[1]} taken"
    cells = shapes.heatmap(percent.round().astype(np.int64).tolist(), unit, x0=step / 2, dx=step)
    cells["hovertemplate"] = "%{z}% taken at %{x:.4~g}<extra></extra>"
    key = f"too many jobs to name: a row for {'each node' if band == 1 else f'every {band} nodes'}"
    key += ", unknown pods left out" * bool(result.history.unknown)
    y_axis = shapes.rows_axis(names[::band], math.ceil(len(offered) / 12))
    height = max(min(20 * len(offered), 320), 120)
    return run_chart(result, [cells], x_axis, y_axis, height, key)


def utilisation_chart(result: Result, resource: str | None = None) -> Chart:
    resource, until = check_resource(result, resource), shown_until(result)
    steps, (size, unit) = usage(result, resource), display_unit(resource)
    scale, x_axis = time_axis(until)
    times = np.append(steps.times[steps.times < until], until)
    times = times if len(times) <= 3 * BINS else np.linspace(0, until, 3 * BINS)
    picks = steps.times.searchsorted(times, "right") - 1

    def series(name: str, values: Floats, colour: str, dash: str = "solid", **fill: Any) -> Spec:
        line = {"shape": "hv", "color": colour, "width": 1.5, "dash": dash}
        places = list(zip(times / scale, values[picks] / size))
        return shapes.scatter(places, "lines", name=name, line=line, showlegend=True, **fill)

    taken = steps.running + steps.held
    traces = [
        series("running", steps.running, BLUE, fill="tozeroy", fillcolor=translucent(BLUE, 0.45))
    ]
    if steps.held.any():
        hatch = {"shape": "/", "fgcolor": ORANGE, "bgcolor": translucent(ORANGE, 0.2)}
        traces.append(series("+ held but idle", taken, ORANGE, fill="tonexty", fillpattern=hatch))
    if steps.unknown.any():
        taken = taken + steps.unknown
        cross = {"shape": "x", "fgcolor": INK, "bgcolor": translucent(INK, 0.1)}
        traces.append(series("+ unknown", taken, INK, fill="tonexty", fillpattern=cross))
    traces.append(series("+ pending", taken + steps.pending, VERMILION, "dot"))
    traces.append(series("allocatable", steps.offered, INK, "dash"))
    return run_chart(result, traces, x_axis, shapes.axis(unit) | {"rangemode": "tozero"}, 170)
