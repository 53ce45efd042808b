"""A picture: charts in rows, as one plotly figure. Plain dicts keep a slider's step fast."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from toolkit.model.notes import printable
from toolkit.model.shown import for_stdout
from toolkit.views.charts.colours import CLEAR, FREE, INK
from toolkit.views.charts.shapes import KEY_GAP, Spec, key, label, lines, scale

if TYPE_CHECKING:
    import plotly.graph_objects as go

PLOTLY_MIME = "application/vnd.plotly.v1+json"

TITLE, LINE, AXIS, LEGEND = 28, 16, 48, 30  # pixels above and below each row of charts
# Titles and keys are wrapped to fit JupyterLab's output area on a projector, in pixels.
NARROWEST, TITLE_LETTER, KEY_LETTER = 576, 7.3, 5.9
GUTTER = 0.07  # of the width, between two charts, at least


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
            row = [row[0], *[_beside(row[0], chart) for chart in row[1:]]]
            labels = max([_label_width(chart.y_axis) for chart in row[1:]], default=0)
            gutter = min(max(GUTTER, labels / (NARROWEST - margin)), 0.5 / len(row))
            width = (1 + gutter) / len(row)
            for column, chart in enumerate(row):
                across = column * width, (column + 1) * width - gutter
                down = 1 - (top + chart.height) / total, 1 - top / total
                _add(figure, chart, across, down, row)
            top += height + AXIS
        return figure


def _beside(first: Chart, chart: Chart) -> Chart:
    """Rows that are the first chart's need no names of their own."""
    if "ticktext" in chart.y_axis and (chart.y_axis, chart.height) == (first.y_axis, first.height):
        return replace(chart, y_axis=chart.y_axis | {"ticktext": [], "tickvals": []})
    return chart


def _title_lines(chart: Chart, row: Sequence[Chart]) -> list[str]:
    """Beside others, a title gives its policy a line of its own."""
    splits = chart.policy and len(row) > 1 and chart.title.startswith(chart.policy)
    parts = [chart.policy, chart.title.removeprefix(chart.policy)] if splits else [chart.title]
    letters = int(NARROWEST / (len(row) + 0.5 * (len(row) > 1)) / TITLE_LETTER)
    return [line for part in parts for line in wrap(part.strip(), letters, max_lines=3)] or [""]


def _key_lines(row: Sequence[Chart]) -> list[str]:
    """The leftmost chart's key serves the row."""
    if not any(chart.key for chart in row):
        return []
    found = [scale(trace) for trace in row[0].traces if trace["type"] == "heatmap"]
    room = most = int(NARROWEST / KEY_LETTER)
    room -= 36 * len(found)
    for part in row[0].key.split(KEY_GAP):
        if found and len(part) + len(KEY_GAP) <= room:
            found[-1] = key(found[-1], label(part).strip())
        else:
            found, room = [*found, label(part)], most
        room -= len(part) + 3
    return found


def _extra_lines(row: Sequence[Chart]) -> int:
    return len(_key_lines(row)) + max(len(_title_lines(chart, row)) for chart in row) - 1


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
        shift = -layout["margin"]["l"] * is_leftmost
        layout["annotations"].append(plain | corner | {"xshift": shift, "align": "left"} | style)

    keys = _key_lines(row)
    write(f"<b>{lines(*_title_lines(chart, row))}</b>", yshift=2 + LINE * len(keys))
    if chart.key and is_leftmost:
        write("<br>".join(keys), font={"size": 11})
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
