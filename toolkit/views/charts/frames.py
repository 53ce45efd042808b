"""Pictures of tables."""

from typing import TYPE_CHECKING

import numpy as np

from toolkit.model.errors import InputError
from toolkit.model.units import format_number
from toolkit.views.charts import shapes
from toolkit.views.charts.colours import BLUE
from toolkit.views.charts.picture import Chart

if TYPE_CHECKING:
    import pandas as pd

WRITTEN_CELLS = 200


def heatmap_chart(table: "pd.DataFrame", title: str) -> Chart:
    try:
        values = table.to_numpy(dtype=np.float64, na_value=np.nan)
        top = float(np.nanmax(values))
    except (AttributeError, TypeError, ValueError):
        raise InputError("heatmap takes a DataFrame that holds numbers") from None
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
    return Chart(
        metric, [trace], shapes.axis(title), shapes.rows_axis(names), 30 * max(len(names), 1)
    )


def _bars(rows: "pd.DataFrame") -> shapes.Spec:
    above, below = (
        (rows[end] - rows["mean"]).abs().fillna(0).round(4).tolist() for end in ("high", "low")
    )
    return {"type": "data", "array": above, "arrayminus": below, "thickness": 1.2}
