"""What each node and zone has, and what pods hold of it: a page a node, and arrays over all."""

from collections import Counter

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.found import Found
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.nodes import scalar_view
from toolkit.cluster.pods import PodState
from toolkit.kernels.amplification import amplify_one
from toolkit.kernels.arrays import Ints
from toolkit.model.nodes import Bind, Node, Topology
from toolkit.model.pods import Grant
from toolkit.model.units import CPU
from toolkit.plugins.numa.demand import Machine

# A zone is shared if it has a CPU of a cpuset that spans zones, or else single if it has any.
IDLE, SINGLE, SHARED = range(3)


class Page:
    """One node that has a topology."""

    def __init__(self) -> None:
        self.grants: dict[PodState, Grant] = {}
        self.visits: Counter[int] = Counter()  # how many pods have ever had a share of each zone
        self.pinned = self.spanning = self.core_exclusive = self.zone_exclusive = 0  # sets of CPUs
        self.held: dict[tuple[int, str], int] = {}  # by zone and resource

    def describe(self, node: Node, topology: Topology, *, amplified: bool) -> None:
        self.topology, self.layout = topology, topology.layout
        self.packs = node.packs
        ratios = node.ratios if amplified and topology.ratios is None else {}
        own_ratios = node.ratios if topology.ratios is None else topology.ratios
        self.ratio = own_ratios.get(CPU, 1.0) if amplified else 1.0
        zone_cpus = self.layout.zones if self.layout else {}
        self.zone_cpus = [zone_cpus.get(zone, 0) for zone in range(len(topology.zones))]
        self.raw_sizes = [dict(zone) for zone in topology.zones]
        for size, cpus in zip(self.raw_sizes, self.zone_cpus):
            if size.get(CPU):
                size[CPU] = max(size[CPU] - 1000 * (cpus & topology.reserved).bit_count(), 0)
        self.sizes = [
            {name: amplify_one(amount, ratios.get(name, 1)) for name, amount in size.items()}
            for size in self.raw_sizes
        ]
        self.recount()

    def recount(self) -> None:
        self.pinned = self.spanning = self.core_exclusive = self.zone_exclusive = 0
        self.held = {}
        for pod, grant in self.grants.items():
            self.enter(pod, grant)

    def enter(self, pod: PodState, grant: Grant) -> None:
        if self.layout is None:  # without a valid topology nothing is ever booked
            return
        if cpus := grant.cpus:
            self.pinned |= cpus
            if not any(cpus & zone == cpus for zone in self.layout.zones.values()):
                self.spanning |= cpus
            if pod.shape.cpu_wish.exclusive == "PCPULevel":
                self.core_exclusive |= cpus
            elif pod.shape.cpu_wish.exclusive == "NUMANodeLevel":
                self.zone_exclusive |= cpus
        for zone, amounts in grant.zones.items():
            for name, amount in amounts.items():
                self.held[zone, name] = self.held.get((zone, name), 0) + amount

    def free_cpus(self) -> int:
        return self.layout.cpus & ~self.topology.reserved & ~self.pinned if self.layout else 0

    def usable(self, strict: Bind) -> int:
        """The CPUs that a pod under that strict policy may be given."""
        pool = self.free_cpus()
        if self.layout is None or strict is Bind.NONE:
            return pool
        return (
            self.layout.whole_cores(pool) if strict is Bind.FULL else self.layout.one_per_core(pool)
        )

    def used(self, zone: int, name: str) -> int:
        amount = self.held.get((zone, name), 0)
        if name == CPU and self.visits[zone]:
            pinned = 1000 * (self.pinned & self.zone_cpus[zone]).bit_count()
            amount += amplify_one(pinned, self.ratio) - pinned
        return amount


class Books(Ledger):
    """`table[node]` has a column for each zone, and these rows: `size` and `used` for each
    resource, the usable CPUs under each bind policy, and the zone's status.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self.nodes, self.resource = cluster, cluster.nodes, cluster.resource
        self._placed: dict[PodState, None] = {}  # those with a grant
        self._amplified, count = cluster.settings.amplified_accounting, cluster.size
        topologies = cluster.contents.ever(Topology)
        self.resources = sorted({CPU} | {r for t in topologies for z in t.zones for r in z})
        self.size_row = {name: row for row, name in enumerate(self.resources)}
        self.used_row = {name: len(self.resources) + row for name, row in self.size_row.items()}
        self.usable_row = 2 * len(self.resources)
        self.status_row = self.usable_row + len(Bind)
        zones = max([len(topology.zones) for topology in topologies], default=0)
        self._table = np.zeros((count, self.status_row + 1, zones), dtype=np.int64)
        self._cells = scalar_view(self._table.reshape(-1))
        self._usable = np.zeros((len(Bind), count), dtype=np.int64)  # on the whole node
        self._usable_at = [scalar_view(row) for row in self._usable]
        self._stale: set[int] = set()
        self._binds = [Bind.NONE]  # the usable CPUs are counted only for policies in use
        self.pages: dict[int, Page] = {}
        self.machines = [Machine()]
        self._codes = {Machine(): 0}
        self.machine = np.zeros(count, dtype=np.int64)  # each node's place in `machines`
        self.node_ratio, self.zone_ratio = np.ones(count), np.ones(count)
        self.pinned = np.zeros(count, dtype=np.int64)  # in millicores
        self.surplus = np.zeros(count, dtype=np.int64)  # what they cost more, at the zone ratio
        self.pinned_at, self.surplus_at = scalar_view(self.pinned), scalar_view(self.surplus)
        self.machine_at = scalar_view(self.machine)
        for number, node in enumerate(cluster.nodes):
            if node and (
                node.ratios or node.bind or node.numa_policy or cluster.nodes.topologies[number]
            ):
                self.node_changed(number)

    def node_changed(self, number: int) -> None:
        node, topology = self.nodes[number], self.nodes.topologies[number]
        amplified = self._amplified
        ratio = node.ratios.get(CPU, 1.0) if node and amplified else 1.0
        self.node_ratio[number] = self.zone_ratio[number] = ratio
        machine = Machine(node.numa_policy, node.bind, ratio > 1) if node else Machine()
        if node and topology:
            page = self.pages.get(number) or self._open_page(number)
            page.describe(node, topology, amplified=amplified)
            self.zone_ratio[number] = page.ratio
            machine = _with_topology(machine, page)
            self._table[number] = 0
            for zone, size in enumerate(page.sizes):
                for name, amount in size.items():
                    self._table[number, self.size_row[name], zone] = amount
            self._changed(number, page)
        elif self.pages.pop(number, None):
            self._stale.discard(number)
            self.pinned[number] = self.surplus[number] = self._usable[:, number] = 0
        if machine not in self._codes:
            self._codes[machine] = len(self.machines)
            self.machines.append(machine)
        self.machine[number] = self._codes[machine]

    def machine_of(self, node: int) -> Machine:
        return self.machines[int(self.machine[node])]

    def _open_page(self, number: int) -> Page:
        page = self.pages[number] = Page()
        for pod in self._placed:  # a topology may arrive after its node's pods
            if pod.node == number and pod.grant:
                page.grants[pod] = pod.grant
                page.visits.update(pod.grant.zones.keys())
        return page

    def book_found(self, found: Found) -> None:
        """None of them has a grant."""

    def book(self, pod: PodState) -> None:
        if pod.grant:
            self._placed[pod] = None
        if pod.grant and (page := self.pages.get(pod.node)):
            page.grants[pod] = pod.grant
            page.enter(pod, pod.grant)
            for zone in pod.grant.zones:
                page.visits[zone] += 1
            self._changed(pod.node, page)

    def remember(self, pod: PodState) -> None:
        if pod.grant and (page := self.pages.get(pod.node)):
            page.visits.update(pod.grant.zones.keys())

    def release(self, pod: PodState) -> None:
        if pod.grant:
            self._placed.pop(pod, None)
        if pod.grant and (page := self.pages.get(pod.node)):
            del page.grants[pod]
            page.recount()  # a dump's cpusets can overlap, so subtracting would be wrong
            page.visits.subtract(pod.grant.zones.keys())
            self._changed(pod.node, page)

    def _changed(self, number: int, page: Page) -> None:
        if not self._cluster.weighs_victims:  # upstream still counts the CPUs that those pinned
            pinned = self.pinned_at[number] = 1000 * page.pinned.bit_count()
            self.surplus_at[number] = amplify_one(pinned, page.ratio) - pinned
        self._stale.add(number)

    @property
    def table(self) -> Ints:
        self._catch_up()
        return self._table

    def count_usable(self, strict: Bind) -> None:
        """From now on, keep the rows for this bind policy up to date."""
        if strict not in self._binds:
            self._binds.append(strict)
            self._stale.update(self.pages)

    def usable_counts(self, strict: Bind) -> Ints:
        """(N,): how many CPUs of each node a pod under that strict policy may be given."""
        self._catch_up()
        counts: Ints = self._usable[strict]
        return counts

    def _catch_up(self) -> None:
        while self._stale:
            self._write(self._stale.pop())

    def _write(self, number: int) -> None:
        page, cells = self.pages[number], self._cells
        _, rows, width = self._table.shape
        pools = [(strict, page.usable(strict)) for strict in self._binds]
        for strict, pool in pools:
            self._usable_at[strict][number] = pool.bit_count()
        for zone, cpus in enumerate(page.zone_cpus):
            first = number * rows * width + zone
            for name, row in self.used_row.items():
                cells[first + row * width] = page.used(zone, name)
            for strict, pool in pools:
                cells[first + (self.usable_row + strict) * width] = (pool & cpus).bit_count()
            status = SHARED if page.spanning & cpus else SINGLE if page.pinned & cpus else IDLE
            cells[first + self.status_row * width] = status


def _with_topology(machine: Machine, page: Page) -> Machine:
    topology, layout = page.topology, page.layout
    tracked = sorted({name for zone in topology.zones for name in zone})
    return Machine(
        numa_policy=machine.numa_policy or topology.numa_policy,
        bind=Bind.FULL if topology.full_cores_only else machine.bind,
        amplified=machine.amplified,
        has_topology=True,
        threads=layout.threads if layout else 0,
        zones=len(topology.zones),
        tracked=tuple(tracked),
        sized=tuple(name for name in tracked if all(size.get(name) for size in page.sizes)),
        regular=layout is None or layout.regular,
    )
