"""The queues: what each uses against its share and its limit, now and over time."""

from math import inf
from typing import Any

from toolkit.analysis.studies.usage import check_resource
from toolkit.model.notes import some_of
from toolkit.model.units import display_unit, format_number
from toolkit.results.queues import queue_rows, states_over_time
from toolkit.results.result import Result
from toolkit.views.charts import shapes
from toolkit.views.charts.colours import INK, VERMILION, Colours
from toolkit.views.charts.picture import Chart
from toolkit.views.charts.shapes import HATCHED, HOLLOW, Box
from toolkit.views.charts.timeline import shown_until, time_axis

MAX_ROWS, MAX_LINES, MAX_STEPS = 40, 8, 400
Rows = dict[str, dict[str, Any]]


def _figures(
    row: dict[str, Any], resource: str, most: float = inf
) -> tuple[float, float | None, float | None]:
    """A limit above `most` is left out: it would shrink all else to nothing."""
    size = display_unit(resource)[0]
    share, limit = ((row[part] or {}).get(resource) for part in ("share", "limit"))
    limit = None if limit is None or limit > most else limit
    return row["used"].get(resource, 0) / size, share and share / size, limit and limit / size


def _far_beyond(result: Result, resource: str) -> float:
    return 4 * float(result.empty_cluster().resource(resource).allocatable.sum()) or inf


def _busiest(rows: Rows, resource: str, most: int) -> list[str]:
    """In their own order."""
    chosen = set(sorted(rows, key=lambda name: -rows[name]["used"].get(resource, 0))[:most])
    return [name for name in rows if name in chosen]


def lenders_of(name: str, rows: Rows, resource: str) -> list[str]:
    """Its nearest relatives that leave some of their share unused."""
    while True:
        parent = rows[name]["parent"]
        figures = {
            key: _figures(row, resource) for key, row in rows.items() if row["parent"] == parent
        }
        lenders = [key for key, (used, share, _) in figures.items() if used < (share or 0)]
        if lenders or parent is None:
            return lenders
        name = parent


def queues_chart(result: Result, resource: str | None = None) -> Chart:
    resource, rows = check_resource(result, resource), queue_rows(result.history.queues)
    names, colours, unit = (
        _busiest(rows, resource, MAX_ROWS),
        Colours(rows),
        display_unit(resource)[1],
    )
    boxes, limits, captions, widest = [], {}, {}, 1.0
    most = _far_beyond(result, resource)
    for place, name in enumerate(names):
        used, share, limit = _figures(rows[name], resource, most)
        own, colour = used if share is None else min(used, share), colours(name)
        words = f"{format_number(used)} used" + f" of {format_number(share or 0)}" * (
            share is not None
        )
        if used > own:
            lenders = some_of(lenders_of(name, rows, resource))
            words += f", {format_number(used - own)} borrowed" + f" from {lenders}" * bool(lenders)
        parts = (0, share or 0, HOLLOW), (0, own, shapes.SOLID), (own, used - own, HATCHED)
        boxes += [
            Box(place, x, n, colour, style, hover=[name, words], height=0.6)
            for x, n, style in parts
            if n
        ]
        if limit is not None:
            limits[limit, place] = f"{name}: a limit of {format_number(limit)} {unit}"
        captions[place] = words
        widest = max(widest, used, share or 0, limit or 0)
    marks = shapes.points(limits, symbol="line-ns", size=22, line={"color": VERMILION, "width": 3})
    texts = shapes.texts(
        {(1.02 * widest, row): text for row, text in captions.items()}, "middle right"
    )
    return Chart(
        f"queues at {format_number(result.time)} s" if rows else "no queue manages these pods",
        [shapes.bars(boxes), marks, texts],
        shapes.axis(unit, (1.15 + max(map(len, captions.values()), default=0) / 32) * widest),
        shapes.rows_axis(names),
        34 * max(len(names), 2),
        shapes.key("solid: used", "outline: its share", "hatched: borrowed", "red: its limit"),
    )


def queues_over_time_chart(result: Result, resource: str | None = None) -> Chart:
    resource, until = check_resource(result, resource), shown_until(result)
    steps = list(states_over_time(result.log[: result.end], until // MAX_STEPS))
    (scale, x_axis), rows = time_axis(until), queue_rows(result.history.queues)
    tables, colours = [(time, queue_rows(states)) for time, states in steps], Colours(rows)
    tables += [(until, rows)]
    parents = {row["parent"] for row in rows.values()}
    peaks = {
        name: max(table[name]["used"].get(resource, 0) for _, table in tables if name in table)
        for name in rows
        if name not in parents
    }
    traces, most = [], _far_beyond(result, resource)
    for name in sorted(peaks, key=lambda name: -peaks[name])[:MAX_LINES]:
        figures = [
            (t / scale, _figures(table[name], resource, most))
            for t, table in tables
            if name in table
        ]
        for part, (dash, width) in enumerate((("solid", 2.5), ("dash", 1), ("dot", 1))):
            line = {"shape": "hv", "color": colours(name) or INK, "dash": dash, "width": width}
            places = [(time, own[part]) for time, own in figures if own[part] is not None]
            look = {"name": shapes.label(name), "legendgroup": name, "showlegend": not part}
            traces.append(shapes.scatter(places, "lines", line=line, **look))
    y_axis = shapes.axis(display_unit(resource)[1]) | {"rangemode": "tozero"}
    key = shapes.key("solid: used", "dashed: its share", "dotted: its limit")
    return Chart("over time", traces, x_axis, y_axis, 190, key)
