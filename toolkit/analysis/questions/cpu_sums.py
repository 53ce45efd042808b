"""Koordinator's CPU sum for each node and zone, written out. Amounts are millicores."""

from typing import Any, NamedTuple

from toolkit.cluster.pods import PodState
from toolkit.framework.placer import Placer
from toolkit.kernels.amplification import amplify_one
from toolkit.model.units import CPU
from toolkit.plugins.numa.books import Books, Page
from toolkit.plugins.numa.demand import Demand
from toolkit.plugins.numa.plugin import NodeNUMAResource


class Sum(NamedTuple):
    """amplified − reserved − shared − pinned_cost = left, against which the pod needs `needs`."""

    raw: int
    ratio: float
    amplified: int
    reserved: int
    shared: int
    pinned: int
    pinned_cost: int
    left: int
    needs: int | None  # None for a zone, where no NUMA policy asks anything of it
    free_cpus: int | None  # neither reserved nor pinned, where the CPUs are known


class NodeSum(NamedTuple):
    node: Sum
    zones: tuple[Sum, ...]

    def to_dict(self) -> dict[str, Any]:
        zones = {str(number): zone._asdict() for number, zone in enumerate(self.zones)}
        return self.node._asdict() | {"zones": zones}


def numa_rule(placer: Placer, pod: PodState | None = None) -> NodeNUMAResource | None:
    """That of the pod's profile, or else of any. None where that knows nothing of cpusets."""
    placers = [placer.of(pod)] if pod else [placer, *placer.others.values()]
    plugins = (plugin for own in placers for _, plugin in own.rules.plugins)
    return next((plugin for plugin in plugins if isinstance(plugin, NodeNUMAResource)), None)


def node_sums(placer: Placer, pod: PodState) -> dict[str, NodeSum]:
    """For the nodes that are amplified or have a topology."""
    if (rule := numa_rule(placer, pod)) is None:
        return {}
    books, demand = rule.books, rule.demand(pod.shape, pod.priority)
    return {
        node.key: node_sum(books, number, demand)
        for number, node in enumerate(books.nodes)
        if node and (node.ratios.get(CPU, 1) > 1 or number in books.pages)
    }


def node_sum(books: Books, number: int, demand: Demand | None = None) -> NodeSum:
    terms, request = (demand.on(books.machine_of(number)), demand.cpu) if demand else (None, 0)
    node, cpu = books.nodes[number], books.resource(CPU)
    assert node is not None
    page, ratio = books.pages.get(number), float(books.node_ratio[number])
    amplified, offered = node.allocatable.get(CPU, 0), cpu.allocatable_at[number]
    requested, pinned = offered - cpu.free_at[number], books.pinned_at[number]
    cost = amplify_one(pinned, ratio) if requested >= pinned else requested
    shared = max(requested - pinned, 0)
    whole = Sum(
        raw=node.raw.get(CPU, round(amplified / max(node.ratios.get(CPU, 1), 1))),
        ratio=max(node.ratios.get(CPU, 1.0), 1.0),
        amplified=amplified,
        reserved=amplified - offered,
        shared=shared,
        pinned=pinned,
        pinned_cost=cost,
        left=offered - shared - cost,
        needs=amplify_one(request, ratio) if terms and terms.bound else request,
        free_cpus=page.free_cpus().bit_count() if page and page.layout else None,
    )
    zones = range(len(page.sizes)) if page else ()
    asked = request if terms and terms.numa_policy else None
    return NodeSum(whole, tuple(_zone_sum(page, zone, asked) for zone in zones if page))


def _zone_sum(page: Page, zone: int, request: int | None) -> Sum:
    """A zone is charged only for what is booked in it, and is asked for the raw request."""
    cpus, size = page.zone_cpus[zone], page.sizes[zone].get(CPU, 0)
    booked = [(g.zones[zone].get(CPU, 0), g.cpus) for g in page.grants.values() if zone in g.zones]
    shared = sum(amount for amount, cpuset in booked if not cpuset) if page.layout else 0
    used, raw = page.used(zone, CPU), page.raw_sizes[zone].get(CPU, 0)
    return Sum(
        raw=raw if page.topology.ratios is None else round(raw / max(page.ratio, 1)),
        ratio=max(page.ratio, 1.0),
        amplified=size,
        reserved=0,  # taken off before amplifying
        shared=shared,
        pinned=1000 * (page.pinned & cpus).bit_count(),
        pinned_cost=used - shared,
        left=size - used,
        needs=request,
        free_cpus=(page.free_cpus() & cpus).bit_count() if page.layout else None,
    )
