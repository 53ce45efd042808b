"""One node: who holds each CPU, and what those CPUs cost in amplified room."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from toolkit.analysis.questions.cpu_sums import Sum, node_sum, numa_rule
from toolkit.analysis.studies.usage import amount_of
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PENDING, RUNNING, WAITING
from toolkit.framework.verdicts import Verdicts
from toolkit.kernels.amplification import amplify_one
from toolkit.kernels.cpusets import Layout, cpus_in
from toolkit.model.errors import unknown
from toolkit.model.units import CPU, display_unit, format_number
from toolkit.plugins.numa.books import Books
from toolkit.plugins.numa.demand import demand_of
from toolkit.results.groups import pod_groups
from toolkit.results.history import Life
from toolkit.results.replay import Replay
from toolkit.results.result import Result
from toolkit.scenario import resolve
from toolkit.views.charts import shapes
from toolkit.views.charts.cluster import STYLES
from toolkit.views.charts.colours import (
    FREE,
    GREEN,
    NO_GANG,
    PALETTE,
    VERMILION,
    Colours,
    translucent,
)
from toolkit.views.charts.picture import Chart
from toolkit.views.charts.shapes import CROSSED, HATCHED, SOLID, Box, Spec, clipped
from toolkit.views.report import short
from toolkit.views.summaries import gang_keys

CORES_HEIGHT, ROOM_HEIGHT = 0.55, 0.7
NUMBERED = 48  # CPUs in a row, beyond which their ids do not fit


class Holding(NamedTuple):
    life: Life
    millicores: int
    cpus: int  # a set of CPUs


def node_chart(result: Result, name: str, pod: str | None = None, resource: str = CPU) -> Chart:
    """`pod` is the pending pod to outline; by default, the first that asks for the resource."""
    replay = result.replay().advance(result.end)
    cluster = replay.cluster
    if name not in (present := [node.key for node in cluster.nodes if node]):
        raise unknown("node", name, present)
    number, numa = cluster.nodes.index[name], numa_rule(replay.placer)
    books, asking = (
        cluster.ledger(Books) if numa else Books(cluster),
        _pending_pod(result, pod, resource),
    )
    barrier = _barrier(replay, asking, number, resource) if asking else ""
    if resource != CPU:
        return _amounts_chart(
            _Drawing(result, number, 1, asking, barrier), cluster, number, resource
        )
    default_bind = numa.arguments.default_cpu_bind_policy if numa else ""
    demand = demand_of(asking.pod.shape, asking.priority, default_bind) if asking else None
    sums, page = node_sum(books, number, demand), books.pages.get(number)
    ratio = float(books.node_ratio[number]) if numa else 1
    drawing = _Drawing(result, number, ratio, asking, barrier)
    if demand and demand.on(books.machine_of(number)).bound:
        drawing.pins = demand.cpu / 1000
    layout = page.layout if page else None
    whole = drawing.holdings(None, layout.cpus if layout else 0)
    booked = any(life.grant and life.grant.zones for life in drawing.lives)
    owners: list[Life | None] = []
    if page and layout and sums.zones and (booked or books.machine_of(number).numa_policy):
        for zone, (cpus, total) in enumerate(zip(page.zone_cpus, sums.zones)):
            held, place = drawing.holdings(zone, cpus), _zone_name(layout, zone)
            cores = drawing.cores(place, layout, cpus, page.topology.reserved, held)
            drawing.room(f"zone {zone}{' amplified' * (total.ratio > 1)}", total, held, cores)
    elif page and layout:
        owners = drawing.cores("physical CPUs", layout, layout.cpus, page.topology.reserved, whole)
    drawing.room("node amplified" if sums.node.ratio > 1 else "node", sums.node, whole, owners)
    key = shapes.key(
        "pinned CPUs widen by the ratio" if layout else "no CPU topology, so no cpusets",
        drawing.outline_key,
        *drawing.remarks,
        "crossed: unknown" if any(life.doubt for life in drawing.lives) else "",
    )
    traces = [shapes.bars(drawing.boxes), *drawing.outlines]
    axes = shapes.axis("CPUs", drawing.width * 1.01), shapes.rows_axis(drawing.rows)
    return Chart(_title(name, sums.node), traces, *axes, 50 * len(drawing.rows), key)


def _amounts_chart(drawing: "_Drawing", cluster: Cluster, node: int, resource: str) -> Chart:
    """For a resource other than CPU: a row for each zone that has some, and one for the node."""
    topology, (scale, unit) = cluster.nodes.topologies[node], display_unit(resource)
    for zone, sizes in enumerate(topology.zones if topology else ()):
        if topology and resource in sizes:
            name = _zone_name(topology.layout, zone) if topology.layout else f"zone {zone}"
            grants = {life: life.grant.zones.get(zone, {}) for life in drawing.lives if life.grant}
            held = {life: amounts.get(resource, 0) / scale for life, amounts in grants.items()}
            drawing.amounts(name, sizes[resource] / scale, held)
    size = int(cluster.resource(resource).allocatable[node]) / scale
    held = {life: amount_of(life.pod.shape, resource) / scale for life in drawing.lives}
    asked = amount_of(drawing.asking.pod.shape, resource) / scale if drawing.asking else 0
    drawing.amounts("node", size, held, asked)
    left = f"{format_number(size - sum(held.values()))} of {format_number(size)} {unit} left"
    traces = [shapes.bars(drawing.boxes), *drawing.outlines]
    axes = shapes.axis(unit, drawing.width * 1.01), shapes.rows_axis(drawing.rows)
    title = f"{cluster.nodes.names[node]}: {left}"
    return Chart(title, traces, *axes, 50 * len(drawing.rows), shapes.key(drawing.outline_key))


def _barrier(replay: Replay, life: Life, node: int, resource: str) -> str:
    """Why the node turns the pod away, where that is not for want of the resource that is drawn."""
    rejected = Verdicts(replay.placer, replay.pods[life.pod.key], np.array([node])).rejected
    others = (why for why in rejected if resource not in why.resources)
    return next((why.text.removeprefix("node(s) ") for why in others), "")


def _pending_pod(result: Result, name: str | None, resource: str) -> Life | None:
    pending = {key: life for key, life in result.history.pods.items() if life.state is PENDING}
    if name is not None:
        return pending[resolve("pending pod", name, pending)]
    return next((life for life in pending.values() if amount_of(life.pod.shape, resource)), None)


def _cpus(millicores: float) -> str:
    return format_number(millicores / 1000)


def _zone_name(layout: Layout, zone: int) -> str:
    return f"socket {layout.socket_of_zone.get(zone, 0)}, zone {zone}"


def _title(name: str, total: Sum) -> str:
    title = f"{name}: {_cpus(total.raw)} CPUs"
    title += f" sold as {_cpus(total.amplified)}" if total.ratio > 1 else ""
    if total.free_cpus is None or not total.pinned:
        return f"{title}, {_cpus(total.left)} left"
    shared = f"{_cpus(total.shared)} shared CPUs run on the other {total.free_cpus}"
    return f"{title}, {_cpus(total.pinned)} pinned; {shared}"


class _Drawing:
    """Rows of boxes, from the top down."""

    def __init__(
        self, result: Result, node: int, ratio: float, asking: Life | None, barrier: str
    ) -> None:
        self.ratio, self.asking, self.barrier = ratio, asking, barrier
        crossed = f"barred: {clipped(barrier, 50)}" if barrier else "where it overflows"
        self.outline_key = f"dotted: a pending pod, ✕ {crossed}" if asking else ""
        pods = result.history.pods.values()
        self.lives = [p for p in pods if p.node == node and p.state in (RUNNING, WAITING)]
        by_gang = Colours(gang_keys(result.scenario))
        kin_of = pod_groups(result, "workload")
        self.colours = {life: by_gang(kin_of(life)) for life in self.lives}
        # A pinned pod without a gang needs a colour too, to be told from its neighbours.
        spare = [colour for colour in PALETTE if colour not in self.colours.values()] or PALETTE
        loners = [life for life in self.lives if not life.gang and life.grant and life.grant.cpus]
        self.colours |= {life: spare[turn % len(spare)] for turn, life in enumerate(loners)}
        self.boxes: list[Box] = []
        self.outlines: list[Spec] = []
        self.rows: list[str] = []
        self.width, self.pins = 1.0, 0.0  # `pins` are the CPUs that the pending pod would
        self.remarks: dict[str, None] = {}

    def holdings(self, zone: int | None, cpus: int) -> list[Holding]:
        """The pinned ones first, in the order of their CPUs."""
        found = []
        for life in self.lives:
            grant, amounts = life.grant, life.pod.shape.request
            if zone is not None:
                amounts = grant.zones.get(zone, {}) if grant else {}
            found.append(Holding(life, amounts.get(CPU, 0), grant.cpus & cpus if grant else 0))
        return sorted(found, key=lambda holding: (not holding.cpus, holding.cpus & -holding.cpus))

    def cores(
        self, name: str, layout: Layout, cpus: int, reserved: int, holdings: list[Holding]
    ) -> list[Life | None]:
        """A box for each CPU, the threads of a core side by side. Returns each one's owner."""
        owners = {cpu: holding.life for holding in holdings for cpu in cpus_in(holding.cpus)}
        listed = [
            (cpu, f"{_zone_name(layout, zone)}, core {number}")
            for zone, within in layout.zones.items()
            for number, core in enumerate(layout.cores)
            for cpu in cpus_in(core & within & cpus)
        ]
        for position, (cpu, place) in enumerate(listed):
            if life := owners.get(cpu):
                holder, look = (
                    short(life.pod.key),
                    (self.colours[life], CROSSED if life.doubt else SOLID),
                )
            elif reserved >> cpu & 1:
                holder, look = "reserved", (NO_GANG, HATCHED)
            else:
                holder, look = "not pinned", (FREE, SOLID)
            width = 0.88 if layout.core_of[cpu] >> cpu == 1 else 0.98  # a gap after each core
            text, hover = str(cpu) * (len(listed) <= NUMBERED), [f"CPU {cpu}: {holder}", place]
            box = Box(len(self.rows), position, width, *look, text, hover, height=CORES_HEIGHT)
            self.boxes.append(box)
        self.rows.append(name)
        self.width = max(self.width, len(listed))
        return [owners.get(cpu) for cpu, _ in listed]

    def room(
        self, name: str, total: Sum, holdings: list[Holding], owners: list[Life | None]
    ) -> None:
        """Amplified room, joined to the row of `owners` above it."""
        row, left = len(self.rows), 0.0
        for life, millicores, cpus in holdings:
            pinned = 1000 * cpus.bit_count()
            if not (cost := millicores + amplify_one(pinned, self.ratio) - pinned):
                continue
            product = f"{_cpus(pinned)}×{self.ratio:g}=" if cost > millicores == pinned else ""
            text = f"{clipped(life.pod.name, 16)}: {product}{_cpus(cost)}"
            look = self.colours[life], STYLES[life.known_state]
            hover = [f"{short(life.pod.key)}: {'pinned' if cpus else 'shared'}", text]
            self.boxes.append(Box(row, left, cost / 1000, *look, text, hover, height=ROOM_HEIGHT))
            self._ribbons(self.boxes[-1], life, owners)
            left += cost / 1000
        size = (total.amplified - total.reserved) / 1000
        hover = [f"{format_number(size - left)} of {format_number(size)} CPUs left"]
        free = Box(row, min(left, size), max(size - left, 0), FREE, hover=hover, height=ROOM_HEIGHT)
        self.boxes.append(free)
        self.rows.append(name)
        self.width = max(self.width, size, left)
        if left > size + 1e-9:
            self._overdraft(row, size, left)
        if self.asking and total.needs:
            lacks = total.free_cpus is not None and total.free_cpus < self.pins
            self._outline(self.asking, row, left, total.needs / 1000, size, lacks_cpus=lacks)

    def _overdraft(self, row: int, size: float, used: float) -> None:
        edge = (size, row - 0.48), (size, row + 0.48)
        self.outlines.append(shapes.scatter(edge, "lines", line={"color": VERMILION, "width": 3}))
        held = f"{self.rows[row]} holds {format_number(used)} of {format_number(size)}"
        self.remarks[f"red line: {held}"] = None
        if self.ratio > 1 and "zone" in held:
            self.remarks["a pinned pod is let in by its raw CPUs, then charged at the ratio"] = None

    def amounts(self, name: str, size: float, held: dict[Life, float], asked: float = 0) -> None:
        row, left = len(self.rows), 0.0
        for life, amount in held.items():
            text = f"{clipped(life.pod.name, 16)}: {format_number(amount)}"
            look = self.colours[life], STYLES[life.known_state]
            hover = [short(life.pod.key), text]
            self.boxes += [Box(row, left, amount, *look, text, hover, height=ROOM_HEIGHT)] * bool(
                amount
            )
            left += amount
        self.boxes.append(Box(row, min(left, size), max(size - left, 0), FREE, height=ROOM_HEIGHT))
        self.rows.append(name)
        self.width = max(self.width, size, left)
        if self.asking and asked:
            self._outline(self.asking, row, left, asked, size)

    def _ribbons(self, box: Box, life: Life, owners: list[Life | None]) -> None:
        """From each run of the pod's CPUs down to its box."""
        top, bottom = box.row - 1 + CORES_HEIGHT / 2, box.row - ROOM_HEIGHT / 2
        style = {"fill": "toself", "fillcolor": translucent(box.colour, 0.3), "line": {"width": 0}}
        first, left = 0, box.left
        for owner, run in groupby(owners):
            last = first + len(list(run))
            if owner is life:
                right = left + box.width * (last - first) / owners.count(life)
                corners = (first, top), (last - 0.1, top), (right, bottom), (left, bottom)
                self.outlines.append(shapes.polygon(corners, **style))
                left = right
            first = last

    def _outline(
        self, life: Life, row: int, left: float, cost: float, size: float, lacks_cpus: bool = False
    ) -> None:
        right, top, bottom = left + cost, row - ROOM_HEIGHT / 2 - 0.06, row + ROOM_HEIGHT / 2 + 0.06
        fits = right <= size + 1e-9 and not (self.barrier or lacks_cpus)
        if lacks_cpus:
            self.remarks["✕ also where too few physical CPUs are left to pin"] = None
        line = {"dash": "dot", "width": 2, "color": GREEN if fits else VERMILION}
        corners = (left, top), (right, top), (right, bottom), (left, bottom)
        name = f"{clipped(life.pod.name, 16)}: {format_number(cost)}"
        text = f"{name if cost > size / 8 else ''} {'' if fits else '✕'}".strip()
        self.outlines += (
            shapes.polygon(corners, line=line),
            shapes.texts({(left + cost / 2, row): text}),
        )
        self.width = max(self.width, right)
