"""The cluster at one moment: a bar for each node, or for many nodes, a cell."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from toolkit.analysis.questions.cpu_sums import numa_rule
from toolkit.analysis.questions.diff import Diff
from toolkit.analysis.studies.usage import amount_of, check_resource
from toolkit.cluster.pods import PENDING, RUNNING, UNKNOWN, WAITING, State
from toolkit.framework.placer import Placer
from toolkit.model.notes import counted
from toolkit.model.units import CPU, display_unit, format_amount, format_cpus, format_number
from toolkit.plugins.numa.plugin import NodeNUMAResource
from toolkit.results.groups import node_groups, pod_groups
from toolkit.results.history import Life
from toolkit.results.result import Result
from toolkit.views.charts import shapes
from toolkit.views.charts.colours import FREE, INK, ORANGE, Colours
from toolkit.views.charts.picture import Chart
from toolkit.views.charts.shapes import CROSSED, HATCHED, HOLLOW, SOLID, Box, Spec, clipped
from toolkit.views.report import short
from toolkit.views.summaries import gang_keys, run_chart

POD_BY_POD, MAX_BARS, MAX_BOXES = 300, 100, 1200  # pods, nodes, and pods merged by gang
LABELLED, PENDING_ROWS = 60, 4
MAX_DOTS, MAX_GROUPS, MAX_LEGEND = 300, 24, 12
STYLES = {RUNNING: SOLID, WAITING: HATCHED, PENDING: HOLLOW, UNKNOWN: CROSSED}


class Look(NamedTuple):
    """With a text to `find`, only the nodes and pending pods that match it are drawn."""

    colour: str = "workload"
    group: str = "rack"
    find: str = ""


class Piece(NamedTuple):
    """One pod, or several of one colour, in the units that people read."""

    name: str
    kin: str | None
    state: State
    size: float
    symbol: str
    details: list[str]


class _Scene:
    def __init__(self, result: Result, resource: str, change: Diff | None, look: Look) -> None:
        self.result, self.resource, self.cluster = result, resource, result.empty_cluster()
        self.scale, self.unit = display_unit(resource)
        self.groups, self.look = node_groups(self.cluster, look.group), look
        self.kin_of = pod_groups(result, look.colour)
        present = [number for number, node in enumerate(self.cluster.nodes) if node]
        self.nodes = sorted(present, key=self.groups.__getitem__)
        self.sizes = (self.cluster.resource(resource).allocatable / self.scale).tolist()
        self._amount = cache(lambda shape: amount_of(shape, resource) / self.scale)
        self.symbols: dict[str, str] = {}
        for symbol, pods in zip(
            "▲▼↔", (change.started, change.stopped, change.moved) if change else ()
        ):
            self.symbols |= dict.fromkeys(pods, symbol)
        self.placed: dict[int, list[Life]] = {number: [] for number in self.nodes}
        self.used = [0.0] * self.cluster.size
        self.pending: list[Life] = []
        for life in result.history.pods.values():
            if life.state is PENDING:
                self.pending.append(life)
            elif life.state in (RUNNING, WAITING) and life.node in self.placed:
                self.placed[life.node].append(life)
                size = self.size_of(life) if life.grant else self._amount(life.pod.shape)
                self.used[life.node] += size
        if look.find:
            self._narrow(look.find.strip().lower())

    def _narrow(self, text: str) -> None:
        def matches(life: Life) -> bool:
            return text in f"{life.pod.key} {self.kin_of(life) or ''}".lower()

        found = [life for lives in self.placed.values() for life in lives if matches(life)]
        self.symbols = dict.fromkeys([life.pod.key for life in found], "●") | self.symbols
        names, holders = self.cluster.nodes.names, {life.node for life in found}
        self.keep([n for n in self.nodes if n in holders or text in names[n].lower()])
        self.pending = list(filter(matches, self.pending))

    def keep(self, nodes: list[int]) -> None:
        self.nodes, self.placed = nodes, {number: self.placed[number] for number in nodes}

    @cached_property
    def _numa(self) -> NodeNUMAResource | None:
        if self.resource != CPU:
            return None
        return numa_rule(Placer(self.cluster, replace(self.result.policy, cached=False)))

    def ratio_for(self, life: Life) -> float:
        """What each of its CPUs costs."""
        if life.state is PENDING:
            may_pin = life.pod.shape.cpu_wish.eligible
            if may_pin and self._numa and self._numa.demand(life.pod.shape, life.priority).wish:
                return float(self._numa.books.node_ratio.max(initial=1))
        elif life.grant and life.grant.cpus and self._numa and life.node in self._numa.books.pages:
            return max(float(self._numa.books.node_ratio[life.node]), 1)
        return 1

    def size_of(self, life: Life) -> float:
        amount = self._amount(life.pod.shape)
        return amount * self.ratio_for(life) if life.grant or life.state is PENDING else amount

    def piece(self, life: Life) -> Piece:
        pod, ratio = life.pod, self.ratio_for(life)
        asks = ", ".join(format_amount(name, n) for name, n in pod.shape.request.items() if n)
        details = [f"{short(pod.key)}: {life.known_state}", asks or "asks for nothing"]
        details += [f"gang {short(life.gang)}"] if life.gang else []
        if (kin := self.kin_of(life)) and kin != life.gang:
            details.append(f"{self.look.colour} {short(kin)}")
        if life.grant and life.grant.cpus:
            details.append(f"pins CPUs {format_cpus(life.grant.cpus)}")
        details += [f"each CPU costs {ratio:g}"] if ratio > 1 else []
        if life.state is PENDING:
            details += self.result.reasons[pod.key].text.replace(", ", ",\n").split("\n")[:8]
        details += textwrap.wrap(life.doubt or "", 70)
        name = clipped(pod.name, 16) + (f" ×{ratio:g}" if ratio > 1 else "")
        return Piece(
            name,
            self.kin_of(life),
            life.known_state,
            self.size_of(life),
            self.symbols.get(pod.key, ""),
            details,
        )

    def merged(self, lives: list[Life]) -> list[Piece]:
        alike: dict[tuple[str | None, State, str], list[Life]] = {}
        for life in lives:
            look = self.kin_of(life), life.known_state, self.symbols.get(life.pod.key, "")
            alike.setdefault(look, []).append(life)
        pieces = []
        for (kin, state, symbol), pods in alike.items():
            name = f"{short(kin or f'no {self.look.colour}')}: {counted(len(pods), 'pod')}"
            pieces.append(
                Piece(name, kin, state, sum(map(self.size_of, pods)), symbol, [name, state])
            )
        return pieces


def cluster_chart(
    result: Result,
    resource: str | None = None,
    change: Diff | None = None,
    look: Look | None = None,
) -> Chart:
    scene = _Scene(result, check_resource(result, resource), change, look or Look())
    if len(scene.nodes) > MAX_BARS:
        return _cells(scene)
    if sum(map(len, scene.placed.values())) <= POD_BY_POD:
        rows = [[scene.piece(life) for life in lives] for lives in scene.placed.values()]
    else:
        rows = [scene.merged(lives) for lives in scene.placed.values()]
    return _cells(scene) if sum(map(len, rows)) > MAX_BOXES else _bars(scene, rows)


def _bars(scene: _Scene, rows: list[list[Piece]]) -> Chart:
    groups = [scene.groups[number] for number in scene.nodes]
    names = [scene.cluster.nodes.names[number] for number in scene.nodes]
    sizes = [scene.sizes[number] for number in scene.nodes]
    used = [sum(piece.size for piece in pieces) for pieces in rows]
    width = float(max([*sizes, *used]) if any(sizes + used) else 1)
    if len(scene.pending) <= LABELLED:
        pending = [scene.piece(life) for life in scene.pending]
        width = max([width, *[min(piece.size, 2 * width) for piece in pending]])
    else:
        pending = scene.merged(scene.pending)
    lines, left_out = _wrapped(pending, width)
    boxes = []
    for row, (name, size, taken) in enumerate(zip(names, sizes, used)):
        free = f"{format_number(size - taken)} of {format_number(size)} {scene.unit} free"
        boxes.append(Box(row, min(taken, size), max(size - taken, 0), FREE, hover=[name, free]))
    colours = Colours(gang_keys(scene.result.scenario) if scene.look.colour == "workload" else ())
    boxes += _pod_boxes(rows + lines, width, colours)
    names = [f"{clipped(g, 12)} · {clipped(n, 15)}" if g else n for g, n in zip(groups, names)]
    names += [f"pending: {len(scene.pending):,}", *[" "] * (len(lines) - 1)] if lines else []
    cores = _physical_cores(scene)
    keys = {
        "hatched: holds its node and waits": any(p.state is WAITING for row in rows for p in row),
        "crossed: unknown": any(p.state is UNKNOWN for row in rows for p in row),
        "hollow: pending" + (f" ({left_out:,} more not drawn)" if left_out else ""): lines,
        "◆ physical CPUs": cores["x"],
        "▲ started  ▼ stopped  ↔ moved": {*scene.symbols.values()} - {"●"},
        "● found" if names else "nothing has that name": scene.look.find,
    }
    x_axis = shapes.axis(scene.unit, width * 1.01)
    if width <= 8 and width.is_integer():
        x_axis["dtick"] = 1
    step = max(8, min(34, 520 // max(len(names), 1)))
    y_axis = shapes.rows_axis(names, math.ceil(14 / step))
    key = shapes.key(*[text for text, applies in keys.items() if applies])
    traces = [shapes.bars(boxes), cores, *_legend(scene, rows + lines, colours)]
    borders = [
        _border(row, width) for row in range(1, len(groups)) if groups[row] != groups[row - 1]
    ]
    return run_chart(scene.result, traces, x_axis, y_axis, step * max(len(names), 1), key, borders)


def _border(row: int, right: float, left: float = 0) -> Spec:
    """Above a row."""
    ends = {"x0": left, "x1": right, "y0": row - 0.5, "y1": row - 0.5}
    return {"type": "line", **ends, "line": {"color": INK, "width": 1}}


def _legend(scene: _Scene, rows: list[list[Piece]], colours: Colours) -> list[Spec]:
    """Gangs need none, since their pods bear their names."""
    kins = dict.fromkeys(piece.kin for row in rows for piece in row if piece.kin)
    return [
        shapes.scatter([], "markers", name=shapes.label(clipped(short(kin), 16)), showlegend=True)
        | {
            "x": [None],
            "y": [None],
            "marker": {"color": colours(kin), "symbol": "square", "size": 11},
        }
        for kin in (
            kins
            if kins.keys() - scene.result.history.gangs.keys() and len(kins) <= MAX_LEGEND
            else ()
        )
    ]


def _pod_boxes(rows: list[list[Piece]], width: float, colours: Colours) -> Iterator[Box]:
    labelled = sum(map(len, rows)) <= LABELLED and len(rows) <= LABELLED // 2
    for row, pieces in enumerate(rows):
        left = 0.0
        for name, kin, state, size, symbol, details in pieces:
            if size := min(size, width):
                text = f"{symbol} {name if labelled else ''}".strip()
                yield Box(row, left, size, colours(kin), STYLES[state], text, details, bool(symbol))
                left += size


def _wrapped(pieces: list[Piece], width: float) -> tuple[list[list[Piece]], int]:
    """Lines no wider than the widest node, and how many pieces found no room in them."""
    lines: list[list[Piece]] = []
    used = math.inf
    for position, piece in enumerate(pieces):
        if used + piece.size > width + 1e-9:
            if len(lines) == PENDING_ROWS:
                return lines, len(pieces) - position
            lines.append([])
            used = 0
        lines[-1].append(piece)
        used += piece.size
    return lines, 0


def _physical_cores(scene: _Scene) -> Spec:
    diamonds = {}
    for row, number in enumerate(scene.nodes if scene.resource == CPU else ()):
        node = scene.cluster.nodes[number]
        if node and CPU in node.raw and node.ratios.get(CPU, 1) > 1:
            cpus = node.raw[CPU] / 1000
            diamonds[cpus, row - 0.42] = f"{format_number(cpus)} physical CPUs"
    return shapes.points(diamonds, symbol="diamond", size=8, color=INK)


def _spots(scene: _Scene, across: int) -> tuple[list[tuple[int, int]], dict[int, str]]:
    """Each node's row and column, and the row in which each group begins, if they are few."""
    groups = [scene.groups[number] for number in scene.nodes]
    if not any(groups) or len(set(groups)) > MAX_GROUPS:
        return [divmod(position, across) for position in range(len(groups))], {}
    spots: list[tuple[int, int]] = []
    titles = {}
    for group, count in Counter(groups).items():
        titles[first := spots[-1][0] + 1 if spots else 0] = group or "(none)"
        spots += [(first + position // across, position % across) for position in range(count)]
    return spots, titles


def _cells(scene: _Scene) -> Chart:
    scene.keep([number for number in scene.nodes if scene.sizes[number]] or scene.nodes)
    across = math.ceil(math.sqrt(3 * len(scene.nodes)) / 10) * 10
    spots, titles = _spots(scene, across)
    down = spots[-1][0] + 1
    fullness: list[list[int | None]] = [[None] * across for _ in range(down)]
    hovers = [[""] * across for _ in range(down)]
    marked = filter(None, map(scene.result.history.pods.get, scene.symbols))
    gained, changed = {life.node for life in marked if life.state in (RUNNING, WAITING)}, {}
    unknown = map(scene.result.history.pods.__getitem__, scene.result.history.unknown)
    guessed, crosses = {life.node for life in unknown if life.state in (RUNNING, WAITING)}, {}

    @cache  # most nodes are like others
    def filling(used: float, size: float, pods: int) -> str:
        amounts = f"{format_number(used, 1)} of {format_number(size, 1)} {scene.unit}"
        return shapes.lines(amounts, counted(pods, "pod"))

    for (row, column), (number, lives) in zip(spots, scene.placed.items()):
        name, size = scene.cluster.nodes.names[number], scene.sizes[number]
        used = scene.used[number]
        fullness[row][column] = round(100 * used / size) if size else None
        title = f"{name}, in {group}" if (group := scene.groups[number]) else name
        hovers[row][column] = f"{shapes.label(title)}<br>{filling(used, size, len(lives))}"
        if number in guessed:
            hovers[row][column] += "<br>some of them unknown"
            crosses[column, row] = f"{name} has an unknown pod"
        if number in gained:
            changed[column, row] = f"{name} gained a pod"
    cells = shapes.heatmap(fullness, f"% of {scene.unit} taken", hovertext=hovers, hoverinfo="text")
    cells["hoverongaps"] = False
    dotted = len(changed) <= MAX_DOTS
    dots = shapes.points(changed if dotted else {}, color=ORANGE, size=5)
    key = shapes.key(
        "a cell for each node that has some, "
        + (f"by {scene.look.group}" if any(scene.groups) else "in input order"),
        f"{'dots: ' * dotted}{counted(len(changed), 'node')} gained a pod" if changed else "",
        "✕ has an unknown pod" if crosses else "",
    )
    x_axis = shapes.axis(f"node, {across} to a row", across - 0.5, -0.5) | {"showgrid": False}
    y_axis = {"range": [down - 0.5, -0.5], "visible": False}
    height, borders = min(24 * down, 320), [shapes.grid(across, down)]
    if titles:
        texts = [shapes.label(clipped(title, 20)) for title in titles.values()]
        y_axis |= {"visible": True, "showgrid": False, "tickvals": [*titles], "ticktext": texts}
        height = max(height, 14 * down)
        borders += [_border(row, across - 0.5, -0.5) for row in titles if row]
    cross = {"symbol": "x-thin", "size": 7, "line": {"color": ORANGE, "width": 1.5}}
    traces = [cells, dots, *[shapes.points(crosses, **cross)] * bool(crosses)]
    return run_chart(scene.result, traces, x_axis, y_axis, height, key, borders)
