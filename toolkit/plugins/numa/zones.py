"""One pod against the zones of one kind of machine: which mask it gets on each of K nodes."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from toolkit.cluster.nodes import scalar_view
from toolkit.kernels.amplification import amplify
from toolkit.kernels.arrays import Bools, Ints
from toolkit.kernels.scores import least_allocated_one
from toolkit.kernels.zones import (
    choose_mask,
    fallback_mask,
    mask_values,
    split_over_zones,
    zone_masks,
)
from toolkit.model.nodes import Amounts, Bind, NumaPolicy
from toolkit.model.reasons import Reason
from toolkit.model.settings import NumaArguments, Scoring
from toolkit.model.units import CPU, MEMORY
from toolkit.plugins.allocation import allocation_score, scored_resources
from toolkit.plugins.numa.books import SHARED, SINGLE, Books
from toolkit.plugins.numa.cpuset import choose_cpus
from toolkit.plugins.numa.demand import Demand, Machine
from toolkit.plugins.numa.reasons import no_room

REFUSED = -1  # in place of a mask's value; 0 is a placement without a mask
MAX_CELLS = 2_000_000  # nodes × masks × zones in one step, to bound memory


class Room(NamedTuple):
    nodes: Ints
    table: Ints  # (K, rows, Z), as in `Books`
    free: dict[str, Ints]  # (K, Z) for each tracked resource


class Split(NamedTuple):
    """M masks of one size on K nodes."""

    amounts: dict[str, Ints]  # (K, M, size) for each resource that the pod names
    placed: dict[str, Bools]  # (K, M): its split came out even
    feasible: Bools  # (K, M): all did, and the CPUs are there


class ZoneFit:
    def __init__(
        self, books: Books, demand: Demand, machine: Machine, arguments: NumaArguments
    ) -> None:
        self.books, self.demand, self.machine, self._arguments = books, demand, machine, arguments
        self.terms = demand.on(machine)
        self.named = {
            name: demand.request[name] for name in machine.tracked if name in demand.request
        }
        self._is_plain = machine.regular and CPU in self.named and all(self.named.values())
        self.everything = (1 << machine.zones) - 1
        self.packs = arguments.numa_scoring_strategy.strategy == "MostAllocated"
        weights = scored_resources(arguments.scoring_strategy, demand.request)
        self._scored = [(name, weight) for name, weight in weights if name in machine.tracked]
        self._merit = allocation_score(arguments.numa_scoring_strategy)
        self._score = allocation_score(arguments.scoring_strategy)
        self._cpu_charge = amplify(demand.cpu, books.zone_ratio) if self.terms.bound else None
        whole = self.terms.strict is Bind.FULL
        self._cpu_step = (
            (1000, max(machine.threads, 1) if whole else 1) if self.terms.bound else (1, 1)
        )

    def room(self, nodes: Ints) -> Room:
        books, strict = self.books, self.terms.strict
        table = books.table.take(nodes, axis=0)[:, :, : self.machine.zones]
        count = len(books.resources)
        left = np.maximum(table[:, :count] - table[:, count : 2 * count], 0)
        free = {name: left[:, books.size_row[name]] for name in self.machine.tracked}
        if strict and CPU in free:
            free[CPU] = np.minimum(free[CPU], 1000 * table[:, books.usable_row + strict])
        return Room(nodes, table, free)

    def _charge(self, name: str, nodes: Ints) -> Ints | int:
        """(K, 1), or one number."""
        if name == CPU and self._cpu_charge is not None:
            return self._cpu_charge[nodes][:, None]
        return self.demand.request.get(name, 0)

    # Placing.

    def split(self, room: Room, masks: Ints) -> Split:
        amounts, placed = {}, {}
        for name, amount in self.named.items():
            unit, group = self._cpu_step if name == CPU else (1, 1)
            amounts[name], placed[name] = split_over_zones(
                amount, room.free[name], masks, unit=unit, group=group
            )
        feasible = np.ones((len(room.nodes), len(masks)), dtype=np.bool_)
        for even in placed.values():
            feasible &= even
        split = Split(amounts, placed, feasible)
        if self.terms.bound:
            feasible &= self._cpus_suffice(room, masks, split)
        return split

    def _cpus_suffice(self, room: Room, masks: Ints, split: Split) -> Bools:
        if not self.machine.regular or CPU not in split.amounts:
            suffice = split.feasible.copy()  # only the real choice can tell
            for row, mask in np.argwhere(suffice):
                page = self.books.pages[room.nodes[row]]
                zones = _shares(split, row, mask, masks)
                cpus = choose_cpus(page, self.demand, self.terms, zones, packs=self.packs)
                suffice[row, mask] = not isinstance(cpus, Reason)
            return suffice
        usable = room.table[:, self.books.usable_row + self.terms.strict][:, masks]
        counts = np.minimum(usable, split.amounts[CPU] // 1000)
        enough: Bools = counts.sum(axis=2) == self.demand.cpu // 1000
        return enough & ~(counts % self._cpu_step[1]).any(axis=2)

    def place(self, node: int, value: int) -> dict[int, Amounts] | Reason:
        """What each zone of a mask gives the pod on one node, or why that fails."""
        masks = np.array([[zone for zone in range(self.machine.zones) if value >> zone & 1]])
        split = self.split(self.room(np.array([node])), masks)
        if short := [name for name, even in split.placed.items() if not even[0, 0]]:
            return no_room(", ".join(f"Insufficient NUMA {name}" for name in short), *short)
        return _shares(split, 0, 0, masks)

    # Choosing.

    def choose(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Under `Restricted` or `SingleNUMANode`: each node's mask, and its score with that mask.

        The score is -1 where the pod would hold nothing in any zone.
        """
        room, single = self.room(nodes), self.terms.numa_policy is NumaPolicy.SINGLE_NODE
        if not self.named:  # only the mask of all zones is possible, and it changes nothing
            masks = zone_masks(self.machine.zones, self.machine.zones)
            return np.where(self._forbidden(room, masks)[:, 0], REFUSED, 0), np.full(len(nodes), -1)
        values, scores = self._choose_one_zone(room)
        if single and self.machine.zones == 1:  # Koordinator drops a mask that holds every zone
            return np.minimum(values, 0), np.full(len(nodes), -1)
        # A smaller mask always wins, so only the nodes that are still without one go on.
        for size in () if single else range(2, self.machine.zones + 1):
            masks = zone_masks(self.machine.zones, size)
            rows = np.flatnonzero((values == REFUSED) & self._has_room_in_total(room))
            for part in _in_parts(rows, masks.size):
                values[part], scores[part] = self._choose_among(self.room(nodes[part]), masks)
        return values, scores

    def _has_room_in_total(self, room: Room) -> Bools:
        enough = [room.free[name].sum(axis=1) >= amount for name, amount in self.named.items()]
        return np.asarray(np.all(enough, axis=0))

    def _choose_one_zone(self, room: Room) -> tuple[Ints, Ints]:
        """With one zone there is nothing to split, so comparisons do."""
        masks = zone_masks(self.machine.zones, 1)
        if not self._is_plain:
            return self._choose_among(room, masks)
        fits = room.free[CPU] >= self.demand.cpu
        for name, amount in self.named.items():
            if name != CPU:
                fits &= room.free[name] >= amount
        if self.terms.bound and not self.terms.strict:  # a strict policy has capped `free`
            fits &= room.table[:, self.books.usable_row] >= self.demand.cpu // 1000
        if self.demand.zone_exclusive:
            fits &= ~self._forbidden(room, masks)
        rows = np.arange(len(fits))
        zones = np.where(fits, self.merit(room, None), -1).argmax(axis=1)
        scores = self._scores(room.nodes, room.table[rows, :, zones])
        found = fits[rows, zones]
        return np.where(found, 1 << zones, REFUSED), np.where(found, scores, -1)

    def one_zone_twin(self) -> Callable[[int], tuple[int, int]] | None:
        """`choose` for a single node, in the common case: `SingleNUMANode`, default scoring."""
        books, machine, demand, terms = self.books, self.machine, self.demand, self.terms
        if not (
            self._is_plain
            and terms.numa_policy is NumaPolicy.SINGLE_NODE
            and machine.zones > 1
            and (*self.named,) == machine.sized == machine.tracked == (CPU, MEMORY)
            and self._arguments.scoring_strategy
            == self._arguments.numa_scoring_strategy
            == Scoring()
        ):
            return None
        rows = [table[name] for table in (books.size_row, books.used_row) for name in (CPU, MEMORY)]
        columns = itemgetter(*rows, books.usable_row + terms.strict, books.status_row)
        cpu, memory, avoided = (
            demand.cpu,
            demand.request[MEMORY],
            SHARED if demand.zone_exclusive else None,
        )
        charge_at = None if self._cpu_charge is None else scalar_view(self._cpu_charge)
        pinned, strict, zones = cpu // 1000 * terms.bound, terms.strict, range(machine.zones)

        def choose(node: int) -> tuple[int, int]:
            sizes, bytes_, used, used_bytes, usable, status = columns(books.table[node].tolist())
            charge, best, best_merit = charge_at[node] if charge_at else cpu, -1, -1
            for zone in zones:
                free = (
                    min(sizes[zone] - used[zone], 1000 * usable[zone])
                    if strict
                    else sizes[zone] - used[zone]
                )
                left = bytes_[zone] - used_bytes[zone] - memory
                if free >= cpu and left >= 0 and usable[zone] >= pinned and status[zone] != avoided:
                    merit = sum(least_allocated_one(free - charge, sizes[zone], left, bytes_[zone]))
                    if merit // 2 > best_merit:
                        best, best_merit, best_left = zone, merit // 2, left
            if best < 0:
                return REFUSED, -1
            load = books.pinned_at[node] + books.surplus_at[node] if charge_at else used[best]
            cpu_left = sizes[best] - load - charge
            a, b = least_allocated_one(cpu_left, sizes[best], best_left, bytes_[best])
            return 1 << best, (a + b) // 2

        return choose

    def _choose_among(self, room: Room, masks: Ints) -> tuple[Ints, Ints]:
        split, values = self.split(room, masks), mask_values(masks)
        candidates = ~self._forbidden(room, masks)
        for hints in self._hints(room, masks, split).values():
            candidates &= hints
        chosen = choose_mask(candidates, self.merit(room, masks), values)
        rows = np.arange(len(chosen))
        holds = np.zeros((len(rows), self.machine.zones), dtype=np.bool_)
        for amounts in split.amounts.values():
            holds[rows[:, None], masks[chosen]] |= amounts[rows, chosen] > 0
        held = holds.any(axis=1) & (chosen >= 0)
        holds[~held] = True  # those scores are dropped, but must not divide by 0
        scores = self._scores(room.nodes, (room.table * holds[:, None, :]).sum(axis=2))
        return np.where(chosen < 0, REFUSED, values[chosen]), np.where(held, scores, -1)

    def _hints(self, room: Room, masks: Ints, split: Split) -> dict[str, Bools]:
        return {r: split.feasible & room.free[r][:, masks].all(axis=2) for r in self.named}

    def _forbidden(self, room: Room, masks: Ints) -> Bools:
        status = room.table[:, self.books.status_row][:, masks]
        clash = SHARED if masks.shape[1] == 1 else SINGLE
        forbidden: Bools = (status == clash).any(axis=2) & self.demand.zone_exclusive
        return forbidden

    def merit(self, room: Room, masks: Ints | None) -> Ints:
        """(K, M). Without `masks`, of each zone alone."""
        parts = []
        for name, weight in self._scored:
            size, free = room.table[:, self.books.size_row[name]], room.free[name]
            if masks is not None:
                size, free = size[:, masks].sum(axis=2), free[:, masks].sum(axis=2)
            left = free - self._charge(name, room.nodes)
            parts.append((weight, left, size, name in self.machine.sized))
        shape = len(room.nodes), self.machine.zones if masks is None else len(masks)
        return self._merit(parts) if parts else np.zeros(shape, dtype=np.int64)

    def _scores(self, nodes: Ints, sums: Ints) -> Ints:
        """`sums` is (K, rows): the table, added up over the zones that the pod would hold."""
        books, parts = self.books, []
        for name, weight in self._scored:
            size = sums[:, books.size_row[name]]
            if name == CPU and self._cpu_charge is not None:  # the whole node's pinned CPUs
                load = books.pinned[nodes] + books.surplus[nodes] + self._cpu_charge[nodes]
            else:
                load = sums[:, books.used_row[name]] + self.demand.request.get(name, 0)
            parts.append((weight, size - load, size, name in self.machine.sized))
        return self._score(parts) if parts else np.zeros(len(nodes), dtype=np.int64)

    # Every hint at once: for `BestEffort` on the chosen node, and for messages.

    def all_hints(self, nodes: Ints) -> tuple[Ints, dict[str, Bools]]:
        """The values of all M masks in list order, and each resource's (K, M) hints."""
        room, zones = self.room(nodes), self.machine.zones
        sizes = [zone_masks(zones, size) for size in range(1, zones + 1)]
        found = [self._hints(room, masks, self.split(room, masks)) for masks in sizes]
        values = np.concatenate([mask_values(masks) for masks in sizes])
        return values, {name: np.hstack([hints[name] for hints in found]) for name in self.named}

    def best_effort_mask(self, node: int) -> int:
        values, table = self.all_hints(np.array([node]))
        hints = [values[hinted[0]].tolist() for hinted in table.values()]
        if not hints or not all(hints):
            return self.everything
        room, sizes = self.room(np.array([node])), {masks[0].bit_count() for masks in hints}
        if len(sizes) == 1:
            value = self._choose_among(room, zone_masks(self.machine.zones, sizes.pop()))[0][0]
            if value != REFUSED:
                return int(value)
        every_size = range(1, self.machine.zones + 1)
        merits = np.hstack(
            [self.merit(room, zone_masks(self.machine.zones, k)) for k in every_size]
        )
        return fallback_mask(hints, dict(zip(values.tolist(), merits[0].tolist())), self.everything)

    def refusals(self, nodes: Ints) -> Iterator[tuple[Reason, Ints]]:
        """Each reason, with the nodes that it applies to."""
        for part in _in_parts(nodes, self.machine.zones << self.machine.zones):
            values, table = self.all_hints(part)
            hinted = np.hstack([np.zeros((len(part), 1), dtype=np.bool_), *table.values()])
            patterns, kinds = np.unique(hinted, axis=0, return_inverse=True)
            for kind, pattern in enumerate(patterns[:, 1:]):
                rows = pattern.reshape(len(table), len(values))
                hints = {name: values[row].tolist() for name, row in zip(table, rows)}
                for reason in _reasons(hints, self.terms.numa_policy):
                    yield reason, part[kinds.ravel() == kind]


def _in_parts(rows: Ints, cells: int) -> Iterator[Ints]:
    step = MAX_CELLS // cells
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _shares(split: Split, row: int, mask: int, masks: Ints) -> dict[int, Amounts]:
    given = {name: amounts[row, mask].tolist() for name, amounts in split.amounts.items()}
    shares = {
        zone: {name: amounts[position] for name, amounts in given.items() if amounts[position]}
        for position, zone in enumerate(masks[mask].tolist())
    }
    return {zone: share for zone, share in shares.items() if share}


def _reasons(hints: dict[str, list[int]], policy: NumaPolicy) -> list[Reason]:
    if empty := [name for name, masks in hints.items() if not masks]:
        return [no_room(f"Unsatisfied NUMA {name}", name) for name in empty]
    restricted, summaries = policy is NumaPolicy.RESTRICTED, []
    for name, masks in hints.items():
        preferred = [m for m in masks if restricted or m.bit_count() == masks[0].bit_count()]
        summaries.append(f"{name} prefer [{_written(preferred)}] among [{_written(masks)}]")
    causes = (" & " if restricted else ",").join(sorted(summaries))
    return [no_room(f"Unaligned NUMA Hint cause {causes}", *hints)]


def _written(masks: list[int]) -> str:
    """In binary, padded to an even length, except that Koordinator misses 4, 16 and 64."""
    digits = [f"{mask:b}" for mask in masks]
    padded = (
        d if len(d) % 2 == 0 or (m > 1 and m.bit_count() == 1) else f"0{d}"
        for m, d in zip(masks, digits)
    )
    return " ".join(padded)
