"""Pictures of tables."""

from typing import TYPE_CHECKING

import numpy as np

from toolkit.kernels.arrays import Floats
from toolkit.model.errors import InputError
from toolkit.model.units import format_number
from toolkit.views.charts import shapes
from toolkit.views.charts.colours import BLUE, INK, PALETTE
from toolkit.views.charts.picture import Chart
from toolkit.views.charts.shapes import Box

if TYPE_CHECKING:
    import pandas as pd

WRITTEN_CELLS = 200


def _numbers(table: "pd.DataFrame", taker: str) -> tuple[Floats, float]:
    """And the highest of them."""
    try:
        values = table.to_numpy(dtype=np.float64, na_value=np.nan)
        return values, float(np.nanmax(values))
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"{taker} takes a DataFrame that holds numbers") from None


def bars_chart(table: "pd.DataFrame", title: str, unit: str, most: float | None) -> Chart:
    values, top = _numbers(table, "bars")
    if values.ndim != 2 or values.size > WRITTEN_CELLS:
        raise InputError(f"bars takes a DataFrame of at most {WRITTEN_CELLS} numbers")
    step, traces = 0.84 / len(table.columns), list[shapes.Spec]()
    for turn, (name, column) in enumerate(zip(map(str, table.columns), values.T.tolist())):
        colour, shift = PALETTE[turn % len(PALETTE)], step * (turn + 0.5) - 0.42
        known = {
            (n, row + shift): format_number(n, 1) for row, n in enumerate(column) if not np.isnan(n)
        }
        boxes = [
            Box(row, 0, n, colour, hover=[name, text], height=0.92 * step)
            for (n, row), text in known.items()
        ]
        legend = {"name": shapes.label(name), "showlegend": len(table.columns) > 1}
        captions = {(max(n, 0), row): f" {text}" for (n, row), text in known.items()}
        traces += shapes.bars(boxes) | legend, shapes.texts(captions, "middle right")
    x_axis = shapes.axis(unit, 1.14 * (most or top or 1), min(float(np.nanmin(values)), 0))
    y_axis = shapes.rows_axis([str(name) for name in table.index])
    return Chart(title, traces, x_axis, y_axis, len(table) * (16 * len(table.columns) + 10) + 8)


def heatmap_chart(table: "pd.DataFrame", title: str) -> Chart:
    values, top = _numbers(table, "heatmap")
    rows, columns = ([str(name) for name in names] for names in (table.index, table.columns))
    cells = [
        [None if np.isnan(value) else round(value, 4) for value in row] for row in values.tolist()
    ]
    texts = [["" if cell is None else format_number(cell, 2) for cell in row] for row in cells]
    hovers = [
        [shapes.lines(f"{r}, {c}", text) for c, text in zip(columns, row)]
        for r, row in zip(rows, texts)
    ]
    trace = shapes.heatmap(cells, "", top or 1, xgap=2, ygap=2, hovertext=hovers, hoverinfo="text")
    trace["zmin"] = min(float(np.nanmin(values)), 0)
    if values.size <= WRITTEN_CELLS:
        trace |= {"text": texts, "texttemplate": "%{text}"}
    x_axis = shapes.rows_axis(columns) | shapes.axis(
        str(table.columns.name or ""), len(columns) - 0.5, -0.5
    )
    y_axis = shapes.rows_axis(rows) | shapes.axis(str(table.index.name or ""))
    return Chart(title, [trace], x_axis, y_axis, min(32 * len(rows), 400), shapes.key())


def intervals_chart(table: "pd.DataFrame") -> Chart:
    """Lines over the one numeric parameter that varies, or else a row for each policy."""
    columns = list(getattr(table, "columns", ()))
    if not {"policy", "mean", "low", "high"} <= set(columns):
        raise InputError("plot.intervals takes what toolkit.intervals returns")
    metric, table = str(table.attrs.get("metric", "mean")), table.dropna(subset="mean")
    title = str(table.attrs.get("axis", metric))
    varying = [name for name in columns[: columns.index("policy")] if table[name].nunique() > 1]
    if len(varying) == 1 and table[varying[0]].dtype.kind in "iuf":
        traces = [
            shapes.series(
                str(policy),
                rows[[varying[0], "mean"]].to_numpy(),
                turn,
                "lines+markers",
                error_y=_bars(rows),
            )
            for turn, (policy, rows) in enumerate(table.groupby("policy", sort=False))
        ]
        return Chart(metric, traces, shapes.axis(varying[0]), shapes.axis(title), 280)
    names = [", ".join(map(str, row)) for row in table[[*varying, "policy"]].to_numpy()]
    hovers = {
        (mean, row): f"{name}: {mean:.4g}"
        for row, (name, mean) in enumerate(zip(names, table["mean"]))
    }
    trace = shapes.points(hovers, color=BLUE, size=9) | {"error_x": _bars(table)}
    x_axis = shapes.axis(title) | {"rangemode": "tozero", "zeroline": True, "zerolinecolor": INK}
    return Chart(metric, [trace], x_axis, shapes.rows_axis(names), 30 * max(len(names), 1))


def _bars(rows: "pd.DataFrame") -> shapes.Spec:
    above, below = (
        (rows[end] - rows["mean"]).abs().fillna(0).round(4).tolist() for end in ("high", "low")
    )
    return {"type": "data", "array": above, "arrayminus": below, "thickness": 1.2}
