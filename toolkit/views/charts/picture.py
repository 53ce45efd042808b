"""A picture: charts in rows, as one plotly figure. Plain dicts keep a slider's step fast."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from toolkit.model.notes import printable
from toolkit.model.shown import for_stdout
from toolkit.views.charts.colours import CLEAR, FREE, INK
from toolkit.views.charts.shapes import Spec, key, label, lines, scale

if TYPE_CHECKING:
    import plotly.graph_objects as go

PLOTLY_MIME = "application/vnd.plotly.v1+json"

TITLE, LINE, AXIS, LEGEND = 28, 16, 48, 30  # pixels above and below each row of charts
GUTTER = 0.11  # of the width, between two charts


@dataclass
class Chart:
    title: str
    traces: list[Spec]
    x_axis: Spec
    y_axis: Spec
    height: int  # of the plot area, in pixels
    key: str = ""  # how to read it
    shapes: list[Spec] = field(default_factory=list)
    policy: str = ""  # the name that the title begins with


class Picture:
    """What the functions of `toolkit.plot` return. It shows itself in a notebook.

    >>> import toolkit
    >>> picture = toolkit.plot.cluster(toolkit.example("two-jobs"))
    >>> picture, picture.figure.layout.xaxis.title.text
    (Picture: koordinator at 0 s: 4 running, 4 pending, 'GPUs')
    """

    def __init__(self, *rows: Sequence[Chart]) -> None:
        self.rows = [list(row) for row in rows if row]

    @classmethod
    def stacked(cls, pictures: Sequence["Picture"]) -> "Picture":
        """One below the other."""
        return cls(*[row for picture in pictures for row in picture.rows])

    @classmethod
    def beside(cls, pictures: Sequence["Picture"]) -> "Picture":
        """Next to each other, with one range for axes that measure the same."""
        levels = zip(*[picture.rows for picture in pictures])
        rows = [[chart for charts in level for chart in charts] for level in levels]
        for row in rows:
            if all(
                "range" in c.x_axis and c.x_axis["title"] == row[0].x_axis["title"] for c in row
            ):
                widest = max((chart.x_axis["range"] for chart in row), key=lambda span: span[1])
                row[:] = [replace(c, x_axis=c.x_axis | {"range": widest}) for c in row]
        return cls(*rows)

    def __repr__(self) -> str:
        return f"Picture: {' | '.join(printable(c.title) for row in self.rows for c in row)}"

    def __str__(self) -> str:
        return for_stdout(repr(self))

    @property
    def figure(self) -> "go.Figure":
        """As a plotly figure, to restyle or to save."""
        import plotly.graph_objects as go

        return go.Figure(self.as_plotly())

    def _repr_mimebundle_(self, **_: Any) -> Spec:
        config = {"displaylogo": False, "displayModeBar": False}
        return {PLOTLY_MIME: self.as_plotly() | {"config": config}, "text/plain": repr(self)}

    def as_plotly(self) -> Spec:
        charts = [chart for row in self.rows for chart in row]
        legend = any(trace.get("showlegend") for chart in charts for trace in chart.traces)
        above = [TITLE + LINE * _extra_lines(row) for row in self.rows]
        heights = [max(chart.height for chart in row) for row in self.rows]
        total = sum(above) + sum(heights) + AXIS * len(heights)
        margin = max([_label_width(row[0].y_axis) for row in self.rows], default=0)
        figure = {"data": [], "layout": _layout(total, margin, legend)}
        top = 0
        for row, heading, height in zip(self.rows, above, heights):
            top += heading
            width = (1 + GUTTER) / len(row)
            for column, chart in enumerate(row):
                across = column * width, (column + 1) * width - GUTTER
                down = 1 - (top + chart.height) / total, 1 - top / total
                _add(figure, chart, across, down, row)
            top += height + AXIS
        return figure


def _title_lines(chart: Chart, row: Sequence[Chart]) -> list[str]:
    """Beside others, a title gives its policy a line of its own."""
    splits = chart.policy and len(row) > 1 and chart.title.startswith(chart.policy)
    return (
        [chart.policy, chart.title.removeprefix(chart.policy).strip()] if splits else [chart.title]
    )


def _extra_lines(row: Sequence[Chart]) -> int:
    return any(chart.key for chart in row) + max(len(_title_lines(c, row)) for c in row) - 1


def _label_width(axis: Spec) -> int:
    """In pixels. Plotly could measure it, but would then draw everything twice."""
    longest = max([len(html.unescape(text)) for text in axis.get("ticktext", ["0000"])], default=0)
    return 12 + round(7.2 * longest) + 22 * bool(axis.get("title", {}).get("text"))


def _layout(height: int, margin: int, legend: bool) -> Spec:
    return {
        "template": {},
        "height": height + 4 + LEGEND * legend,
        "margin": {"pad": 2, "l": margin, "r": 16, "t": 2, "b": 2 + LEGEND * legend},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "font": {"color": INK, "size": 12, "family": "system-ui, sans-serif"},
        "uniformtext": {"minsize": 10, "mode": "hide"},
        "barmode": "overlay",
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#333", "font": {"color": "#fff"}, "align": "left"},
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 0, "yanchor": "top", "traceorder": "normal"},
        "annotations": [],
        "shapes": [],
    }


def _add(
    figure: Spec, chart: Chart, across: Sequence[float], down: Sequence[float], row: Sequence[Chart]
) -> None:
    """Give a chart its own axes, over those fractions of the figure."""
    layout, is_leftmost = figure["layout"], across[0] == 0
    count = sum(name.startswith("xaxis") for name in layout)
    suffix = str(count + 1) if count else ""
    x, y = f"x{suffix}", f"y{suffix}"
    across, down = ([round(edge, 4) for edge in edges] for edges in (across, down))
    layout[f"xaxis{suffix}"] = _styled(chart.x_axis, domain=across, anchor=y)
    layout[f"yaxis{suffix}"] = _styled(chart.y_axis, domain=down, anchor=x)
    layout["shapes"] += [{"xref": x, "yref": y} | shape for shape in chart.shapes]

    def write(text: str, **style: Any) -> None:
        corner = {"x": across[0], "y": down[1], "xanchor": "left", "yanchor": "bottom"}
        plain = {"text": text, "xref": "paper", "yref": "paper", "showarrow": False}
        layout["annotations"].append(plain | corner | style)

    title = lines(*_title_lines(chart, row))
    write(f"<b>{title}</b>", yshift=2 + LINE * any(other.key for other in row), align="left")
    if chart.key and is_leftmost:
        scales = [scale(trace) for trace in chart.traces if trace["type"] == "heatmap"]
        write(key(*scales, label(chart.key).strip()), font={"size": 11})
    for trace in chart.traces:
        placed = trace | {"xaxis": x, "yaxis": y}
        placed["showlegend"] = trace.get("showlegend", False) and is_leftmost
        figure["data"].append(placed)


def _styled(axis: Spec, **place: Any) -> Spec:
    title = {"standoff": 4, "font": {"size": 12}} | axis.get("title", {})
    look = {"gridcolor": FREE, "zeroline": False, "ticks": "", "ticklabelstandoff": 3}
    if "ticktext" not in axis or place["anchor"][0] == "x":  # only names along x may need to slant
        look |= {"tickangle": 0, "ticklabeloverflow": "allow"}  # or plotly measures every label
    return look | axis | place | {"title": title}
