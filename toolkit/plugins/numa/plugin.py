"""The plugin itself: its filter's steps in order, its score, and the reservation."""

from collections.abc import Callable, Iterator

import numpy as np

from toolkit.cluster.nodes import Index, scalar_view
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Filter, Plugin, Score, Stage
from toolkit.kernels.amplification import amplified_fit, amplify, amplify_one
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.nodes import Amounts, Bind, NumaPolicy
from toolkit.model.pods import Grant, Shape
from toolkit.model.reasons import Reason
from toolkit.model.settings import NumaArguments
from toolkit.model.units import CPU
from toolkit.plugins.allocation import (
    Side,
    allocation_score,
    least_allocated_twin,
    scored_resources,
)
from toolkit.plugins.numa.books import Books
from toolkit.plugins.numa.cpuset import choose_cpus
from toolkit.plugins.numa.demand import Demand, Machine, Terms, demand_of
from toolkit.plugins.numa.reasons import (
    BIND_CONFLICT,
    INSUFFICIENT,
    INVALID_TOPOLOGY,
    NAME,
    NO_ZONES,
    NOT_ENOUGH_CPUS,
    NOT_INTEGER,
    PARTIAL_CORE,
    POLICY_MISMATCH,
)
from toolkit.plugins.numa.zones import REFUSED, ZoneFit


class NodeNUMAResource(Plugin):
    name = NAME
    arguments = NumaArguments()

    def prepare(self) -> None:
        self.books = self.cluster.ledger(Books)

    def demand(self, shape: Shape, priority: int) -> Demand:
        return demand_of(shape, priority, self.arguments.default_cpu_bind_policy)

    def check(self, pod: PodState) -> Check:
        if not any(pod.shape.request.values()):
            return Check(score=Score(0))
        fit = _PodFit(self, self.demand(pod.shape, pod.priority))
        reserves = any(terms.bound or terms.numa_policy for terms in fit.terms)
        return Check(list(fit.filters()), fit.score(), fit.reserve if reserves else None)


def _early_refusal(demand: Demand, machine: Machine, terms: Terms) -> Reason | None:
    """What is checked before the amplified sum."""
    if machine.numa_policy and terms.numa_policy != machine.numa_policy:
        return POLICY_MISMATCH
    if terms.bound and demand.cpu % 1000:
        return NOT_INTEGER
    if demand.cpu and machine.amplified and machine.has_topology and not machine.threads:
        return INVALID_TOPOLOGY
    return None


def _late_refusal(demand: Demand, machine: Machine, terms: Terms) -> Reason | None:
    if terms.bound and not machine.threads:
        return INVALID_TOPOLOGY
    if terms.bound and machine.bind and terms.strict != machine.bind:
        return BIND_CONFLICT
    if terms.bound and terms.strict is Bind.FULL and demand.cpu // 1000 % machine.threads:
        return PARTIAL_CORE
    if terms.numa_policy >= NumaPolicy.RESTRICTED and not machine.zones:
        return NO_ZONES
    return None


class _PodFit:
    """One shape of pod against all nodes. Loops here are over kinds of machine."""

    def __init__(self, rule: NodeNUMAResource, demand: Demand) -> None:
        self.cluster, self.demand, self.arguments = rule.cluster, demand, rule.arguments
        self.books = books = rule.books
        self.terms = [demand.on(machine) for machine in books.machines]
        for terms in self.terms:
            books.count_usable(terms.strict)
        self.zone_fits = {
            code: ZoneFit(books, demand, machine, rule.arguments)
            for code, (machine, terms) in enumerate(zip(books.machines, self.terms))
            if terms.numa_policy and machine.zones and not _late_refusal(demand, machine, terms)
        }
        self.aligning = {
            code: fit
            for code, fit in self.zone_fits.items()
            if fit.terms.numa_policy >= NumaPolicy.RESTRICTED
        }
        if self.aligning:
            # The filter's findings, for the score and the reservation that follow it.
            self.masks = np.zeros(self.cluster.size, dtype=np.int64)
            self.zone_scores = np.full(self.cluster.size, -1, dtype=np.int64)
            self.numbers = np.arange(self.cluster.size, dtype=np.int64)
            self._aligns_one = self._alignment_twin()
            self.is_uniform = bool((books.machine == next(iter(self.aligning))).all())

    def _where(self, test: Callable[[Terms], object]) -> Bools:
        return np.array([bool(test(terms)) for terms in self.terms])[self.books.machine]

    # The filter.

    def filters(self) -> Iterator[Filter]:
        demand = self.demand
        if demand.wish and demand.cpu % 1000:
            nowhere = np.zeros(self.cluster.size, dtype=np.bool_)
            yield from Filter.fixed(nowhere, NOT_INTEGER, Stage.POD)
            return
        yield from self._refusals(_early_refusal)
        if demand.cpu and any(machine.amplified for machine in self.books.machines):
            yield self._amplified_sum()
        yield from self._refusals(_late_refusal)
        for strict in {t.strict for t in self.terms if t.bound and t.strict and not t.numa_policy}:
            yield Filter(self._has_cpus(strict, NumaPolicy.NONE), NOT_ENOUGH_CPUS)
        if self.aligning:
            yield Filter(self._aligns, self._alignment_reasons, self._aligns_one, relents=True)

    def _refusals(
        self, refusal: Callable[[Demand, Machine, Terms], Reason | None]
    ) -> Iterator[Filter]:
        reasons = [refusal(self.demand, *pair) for pair in zip(self.books.machines, self.terms)]
        for reason in dict.fromkeys(filter(None, reasons)):
            passes = np.array([other != reason for other in reasons])
            yield from Filter.fixed(passes[self.books.machine], reason)

    def _amplified_sum(self) -> Filter:
        books, request, cpu = self.books, self.demand.cpu, self.cluster.resource(CPU)
        bound = self._where(lambda terms: terms.bound)
        ratio_at, bound_at = scalar_view(books.node_ratio), scalar_view(bound)
        size_at, free_at, pinned_at = cpu.allocatable_at, cpu.free_at, books.pinned_at

        def passes(nodes: Index) -> Bools:
            size, ratio = cpu.allocatable[nodes], books.node_ratio[nodes]
            requested, pinned = size - cpu.free[nodes], books.pinned[nodes]
            fits = amplified_fit(request, size, requested, pinned, ratio, pins=bound[nodes])
            return fits | (ratio <= 1)

        def one(node: int) -> bool:
            ratio, free, pinned = ratio_at[node], free_at[node], pinned_at[node]
            if pinned and size_at[node] - free >= pinned:
                free -= amplify_one(pinned, ratio) - pinned
            charge = amplify_one(request, ratio) if bound_at[node] else request
            return bool(charge <= free or ratio <= 1)

        return Filter(passes, INSUFFICIENT, one, relents=bool(books.pages))

    def _has_cpus(self, strict: Bind, policy: NumaPolicy) -> Callable[[Index], Bools]:
        """Whether a cpuset can be had without a mask, on the nodes where those terms hold."""
        exempt = ~self._where(lambda t: t.bound and t.strict is strict and t.numa_policy is policy)
        count = self.demand.cpu // 1000
        return lambda nodes: exempt[nodes] | (self.books.usable_counts(strict)[nodes] >= count)

    def _by_machine(self, nodes: Ints) -> Iterator[tuple[ZoneFit, Ints]]:
        for code, fit in self.aligning.items():
            some = nodes if self.is_uniform else nodes[self.books.machine[nodes] == code]
            if len(some):
                yield fit, some

    def _aligns(self, nodes: Index) -> Bools:
        for fit, some in self._by_machine(self.numbers if isinstance(nodes, slice) else nodes):
            self.masks[some], self.zone_scores[some] = fit.choose(some)
        passes: Bools = self.masks[nodes] != REFUSED
        return passes

    def _alignment_twin(self) -> Callable[[int], bool] | None:
        twins = {code: fit.one_zone_twin() for code, fit in self.aligning.items()}
        mask_at, score_at = scalar_view(self.masks), scalar_view(self.zone_scores)
        machine_at = self.books.machine_at

        def one(node: int) -> bool:
            if twin := twins.get(machine_at[node]):
                mask_at[node], score_at[node] = twin(node)
            return bool(mask_at[node] != REFUSED)

        return one if all(twins.values()) else None

    def _alignment_reasons(self, nodes: Ints) -> dict[Reason, Bools]:
        found: dict[Reason, Bools] = {}
        for fit, some in self._by_machine(nodes):
            for reason, refused in fit.refusals(some):
                found[reason] = np.isin(nodes, refused) | found.get(reason, False)
        return found

    # The score.

    def score(self) -> Score:
        whole_node = self._node_score()
        cpu_checks = [
            self._has_cpus(strict, NumaPolicy.BEST_EFFORT)
            for strict in {t.strict for t in self.terms if _is_tried_while_scoring(t)}
        ]
        if not (cpu_checks or self.aligning):
            return whole_node

        def points(nodes: Index) -> Ints:
            assert not isinstance(whole_node.points, int)
            found: Ints = self.zone_scores[nodes] if self.aligning else whole_node.points(nodes)
            if self.aligning and np.count_nonzero(found < 0):
                found = np.where(found < 0, whole_node.points(nodes), found)
            for has_cpus in cpu_checks:
                found = found * has_cpus(nodes)
            return found

        def error(nodes: Ints) -> Reason | None:
            if all(has_cpus(nodes).all() for has_cpus in cpu_checks):
                return None
            text = f'running Score plugins: plugin "{NAME}" failed with: {NOT_ENOUGH_CPUS}'
            return NOT_ENOUGH_CPUS._replace(text=text)

        if cpu_checks or not (self._aligns_one and (one_whole := whole_node.one)):
            return Score(points, error=error if cpu_checks else None)
        score_at = scalar_view(self.zone_scores)
        return Score(
            points, lambda node: score_at[node] if score_at[node] >= 0 else one_whole(node)
        )

    def _node_score(self) -> Score:
        """The score where the pod holds nothing in any zone."""
        scoring, request = self.arguments.scoring_strategy, self.demand.request
        score = allocation_score(scoring)
        parts = [
            (weight, self.cluster.resource(name), request.get(name, 0), name == CPU)
            for name, weight in scored_resources(scoring, request)
        ]
        at_face_value = not self.demand.cpu or not self.books.pages
        cpu_left = None if at_face_value else self._cpu_left()

        def points(nodes: Index) -> Ints:
            if not parts:
                return np.zeros_like(self.books.pinned[nodes])
            return score(
                [
                    (
                        weight,
                        cpu_left(nodes) if is_cpu and cpu_left else resource.free[nodes] - amount,
                        resource.allocatable[nodes],
                        resource.everywhere,
                    )
                    for weight, resource, amount, is_cpu in parts
                ]
            )

        if scoring.strategy != "LeastAllocated" or len(parts) != 2:
            return Score(points)
        sides: list[Side] = [
            (weight, resource.free.data, amount, resource) for weight, resource, amount, _ in parts
        ]
        if cpu_left:
            sides = [(s[0], _CpuLeft(self), 0, s[3]) if p[3] else s for s, p in zip(sides, parts)]
        return Score(points, least_allocated_twin(*sides))

    def _cpu_left(self) -> Callable[[Index], Ints]:
        books, cpu, request = self.books, self.cluster.resource(CPU), self.demand.cpu
        bound = self._where(lambda terms: terms.bound)
        zoned = self._where(lambda terms: terms.numa_policy)
        charge = np.where(bound, amplify(request, books.zone_ratio), request)

        def left(nodes: Index) -> Ints:
            surplus, free = books.surplus[nodes], cpu.free[nodes]
            # Under a NUMA policy, a bound pod sees only pinned CPUs, and any other no surplus.
            pinned_only = cpu.allocatable[nodes] - books.pinned[nodes] - surplus
            under_policy = np.where(bound[nodes], pinned_only, free)
            found: Ints = np.where(zoned[nodes], under_policy, free - surplus) - charge[nodes]
            return found

        return left

    # The reservation.

    def reserve(self, node: int, grant: Grant) -> Grant | Reason:
        code = self.books.machine_at[node]
        terms, cpus = self.terms[code], 0
        zones = self._zones(node, code) if terms.numa_policy else {}
        if terms.bound and not isinstance(zones, Reason):
            packs = self.arguments.numa_scoring_strategy.strategy == "MostAllocated"
            page = self.books.pages.get(node)
            chosen = choose_cpus(page, self.demand, terms, zones, packs=packs) if page else None
            if isinstance(chosen, int):
                cpus = chosen
            else:
                zones = chosen or INVALID_TOPOLOGY
        if isinstance(zones, Reason):
            return zones._replace(text=f'running Reserve plugin "{NAME}": {zones}')
        return grant._replace(cpus=cpus, zones=zones) if cpus or zones else grant

    def _zones(self, node: int, code: int) -> dict[int, Amounts] | Reason:
        if (fit := self.zone_fits.get(code)) is None:
            return NO_ZONES
        if code not in self.aligning:
            return fit.place(node, fit.best_effort_mask(node))
        mask = int(self.masks[node])
        if mask.bit_count() > 1:
            return fit.place(node, mask)
        share = {name: amount for name, amount in fit.named.items() if amount}
        return {mask.bit_length() - 1: share} if mask and share else {}


def _is_tried_while_scoring(terms: Terms) -> bool:
    return terms.bound and terms.numa_policy is NumaPolicy.BEST_EFFORT


class _CpuLeft:
    """The scalar twin of `_PodFit._cpu_left`, indexed by node."""

    def __init__(self, fit: _PodFit) -> None:
        self.terms, self.books, self.request = fit.terms, fit.books, fit.demand.cpu
        self.cpu, self.ratio_at = fit.cluster.resource(CPU), scalar_view(fit.books.zone_ratio)

    def __getitem__(self, node: int) -> int:
        books = self.books
        bound, _, _, zoned = self.terms[books.machine_at[node]]
        left: int = self.cpu.free_at[node]
        if zoned and bound:
            left = self.cpu.allocatable_at[node] - books.pinned_at[node]
        if bound or not zoned:
            left -= books.surplus_at[node]
        return left - (amplify_one(self.request, self.ratio_at[node]) if bound else self.request)
