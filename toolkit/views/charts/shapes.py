"""The parts of a chart, as plotly's own dictionaries. Every text is escaped here."""

import html
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from toolkit.model.notes import printable
from toolkit.model.units import format_number
from toolkit.views.charts.colours import CLEAR, FREE, HEAT, INK, PALETTE, SEAM, ink_on, translucent

Spec = dict[str, Any]
Labelled = Mapping[Any, str]  # a text for each (x, y)

SOLID, HATCHED, HOLLOW = "solid", "hatched", "hollow"  # runs; holds a place; has none
CROSSED = "crossed"  # its place is a guess
PATTERNS = {HATCHED: "/", CROSSED: "x"}
KEY_GAP = "  ·  "
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")


def label(text: object) -> str:
    """A user's text, which plotly must read neither as HTML nor as TeX."""
    return html.escape(printable(text), quote=False).replace("$", "&#36;")


def lines(*texts: object) -> str:
    return "<br>".join(map(label, texts))


def clipped(text: str, length: int = 28) -> str:
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"


def key(*parts: str) -> str:
    """Never empty, so that a chart does not jump when its key appears."""
    return KEY_GAP.join(filter(None, parts)) or " "


class Box(NamedTuple):
    row: float
    left: float
    width: float
    colour: str
    style: str = SOLID
    text: str = ""
    hover: Sequence[str] = ()
    marked: bool = False
    height: float = 0.8

    @property
    def fill(self) -> str:
        if self.style in PATTERNS:
            return translucent(self.colour, 0.2)
        return CLEAR if self.style == HOLLOW else self.colour

    @property
    def edge(self) -> tuple[str, float]:
        if self.style != SOLID:
            return self.colour, 3 if self.marked else 1.5
        return (INK, 3) if self.marked else (SEAM, self.colour != FREE)


def bars(boxes: Sequence[Box]) -> Spec:
    """All in one trace: a trace or a shape for each would be ten times slower to draw."""
    fills, edges = [box.fill for box in boxes], [box.edge for box in boxes]
    trace: Spec = {
        "type": "bar",
        "orientation": "h",
        "y": [box.row for box in boxes],
        "base": [round(box.left, 4) for box in boxes],
        "x": [round(box.width, 4) for box in boxes],
        "width": [box.height for box in boxes],
        "hovertext": [lines(*box.hover) for box in boxes],
        "hoverinfo": "text",
        "marker": {
            "color": fills,
            "line": {"color": [edge[0] for edge in edges], "width": [+edge[1] for edge in edges]},
        },
    }
    if any(box.style in PATTERNS for box in boxes):
        trace["marker"]["pattern"] = {
            "shape": [PATTERNS.get(box.style, "") for box in boxes],
            "fgcolor": [box.colour for box in boxes],
            "fillmode": "overlay",
            "solidity": 0.2,
        }
    if any(box.text for box in boxes):
        trace["text"] = [label(box.text) for box in boxes]
        trace["insidetextfont"] = {"color": [ink_on(fill) for fill in fills], "size": 12}
        trace |= {"textposition": "inside", "insidetextanchor": "middle", "textangle": 0}
    return trace


def scatter(places: Any, mode: str, **style: Any) -> Spec:
    x, y = ([round(float(place[side]), 4) for place in places] for side in (0, 1))
    return {"type": "scatter", "mode": mode, "x": x, "y": y, **style}


def series(name: str, places: Any, turn: int, mode: str = "lines", **style: Any) -> Spec:
    """One of several in a legend. Each has its own dashes and symbol as well as its colour."""
    colour = PALETTE[turn % len(PALETTE)]
    line = {"color": colour, "dash": DASHES[turn % len(DASHES)]}
    marker = {"color": colour, "symbol": turn, "size": 8}
    return scatter(
        places, mode, name=label(name), line=line, marker=marker, showlegend=True, **style
    )


def points(hovers: Labelled, **marker: Any) -> Spec:
    texts = [label(text) for text in hovers.values()]
    return scatter(hovers, "markers", marker=marker, hovertext=texts, hoverinfo="text")


def texts(found: Labelled, position: str = "middle center") -> Spec:
    text = [label(text) for text in found.values()]
    return scatter(found, "text", text=text, textposition=position, hoverinfo="skip")


def polygon(corners: Sequence[tuple[float, float]], **style: Any) -> Spec:
    return scatter([*corners, corners[0]], "lines", hoverinfo="skip", **style)


def heatmap(values: Any, unit: str, top: float = 100, **style: Any) -> Spec:
    """A picture draws its `scale` beside the key."""
    colours = [[step / (len(HEAT) - 1), colour] for step, colour in enumerate(HEAT)]
    look = {"zmin": 0, "zmax": top, "colorscale": colours, "showscale": False, "name": label(unit)}
    return {"type": "heatmap", "z": values, **look, **style}


def scale(cells: Spec) -> str:
    """A heatmap's colours in a line of text, which is far quicker to draw than a colour bar."""
    swatches = "".join(f"<span style='color:{colour}'>█</span>" for colour in HEAT)
    low, high = (format_number(cells[end], 2) for end in ("zmin", "zmax"))
    return f"{low} {swatches} {high}{cells['name']}"


def grid(columns: int, rows: int) -> Spec:
    """Lines between a heatmap's cells. With gaps instead, plotly would paint each cell apart."""
    down = [f"M{x - 0.5},-0.5V{rows - 0.5}" for x in range(1, columns)]
    across = [f"M-0.5,{y - 0.5}H{columns - 0.5}" for y in range(1, rows)]
    return {"type": "path", "path": "".join(down + across), "line": {"color": SEAM, "width": 1}}


def axis(title: str, end: float | None = None, start: float = 0) -> Spec:
    span = {} if end is None else {"range": [start, round(end, 4)]}
    return {"title": {"text": label(title)}, **span}


def rows_axis(names: Sequence[str], every: int = 1) -> Spec:
    """Row 0 at the top."""
    return {
        "range": [len(names) - 0.4, -0.6],
        "showgrid": False,
        "tickvals": list(range(0, len(names), every)),
        "ticktext": [label(clipped(name)) for name in names[::every]],
    }
