"""Topology-aware admission: the domain of each pod of a pod set."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.domains import Domains, by_levels
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.nodes import HOSTNAME, Amounts
from toolkit.model.pods import Pod
from toolkit.model.racks import Levels, LevelWish
from toolkit.model.selectors import Requirement, Taint
from toolkit.model.sharing.kueue import Allotment, Flavor, Place
from toolkit.model.units import PODS
from toolkit.plugins.taints import HARD


class Forest(NamedTuple):
    """The domains of one flavor's nodes."""

    topology: Levels
    domains: Domains
    leaves: dict[Place, int]

    def level_of(self, label: str) -> int:
        return self.topology.labels[::-1].index(label)


class Racks:
    def __init__(self, cluster: Cluster, pinned: Callable[[], Iterable[PodState]]) -> None:
        """The `pinned` pods are those to which Kueue has given a domain."""
        self._cluster, self._pinned = cluster, pinned
        self._taken: defaultdict[str, Counter[Place]] = defaultdict(Counter)
        self._room: dict[tuple[str, str], Ints] = {}

    def refresh(self) -> None:
        """Other pods may have come and gone."""
        self._room.clear()

    def book(self, allotments: Iterable[Allotment], sign: int = 1) -> None:
        for own in allotments:
            for resource, amount in {**own.each, PODS: 1}.items() if own.places else ():
                for place, pods in own.places.items():
                    self._taken[resource][place] += sign * pods * amount

    def _forest(self, flavor: Flavor) -> Forest:
        def grow() -> Forest:
            nodes, topology = (
                self._cluster.nodes,
                self._cluster.of_kind(Levels.kind)[flavor.topology],
            )
            usable = [bool(node and node.is_ready and not node.unschedulable) for node in nodes]
            domains = by_levels(nodes, topology, nodes.selected(flavor.labels) & usable)
            leaves = {}
            for leaf in domains.at(0).tolist():
                pairs = zip(topology.labels, domains.paths[leaf])
                place = tuple(Requirement(label, "In", (value,)) for label, value in pairs)
                leaves[place[-1:] if topology.labels[-1] == HOSTNAME else place] = leaf
            return Forest(topology, domains, leaves)

        return self._cluster.derived((Forest, flavor), grow, Levels.kind)

    def _free(self, flavor: Flavor, resource: str, *, as_if_empty: bool = False) -> Ints:
        """(D,)."""
        forest = self._forest(flavor)
        if (flavor.key, resource) not in self._room:
            free = self._cluster.resource(resource).free.copy()
            for pod in (pod for pod in self._pinned() if pod.node >= 0):
                free[pod.node] += pod.shape.request.get(resource, resource == PODS)
            self._room[flavor.key, resource] = forest.domains.sums(free)
        room = self._room[flavor.key, resource].copy()
        for place, amount in () if as_if_empty else self._taken[resource].items():
            if amount and place in forest.leaves:
                room[forest.leaves[place]] -= amount
        return room

    def has_room(self, flavor: Flavor, allotment: Allotment) -> bool:
        leaves = self._forest(flavor).leaves
        where, pods = [leaves[place] for place in allotment.places], [*allotment.places.values()]
        return all(
            (self._free(flavor, resource)[where] // amount >= pods).all()
            for resource, amount in {**allotment.each, PODS: 1}.items()
            if amount
        )

    def place(
        self, flavor: Flavor, template: Pod, pods: int, each: Amounts, *, as_if_empty: bool = False
    ) -> dict[Place, int] | str:
        """How many pods go where, or else why they cannot."""
        forest, wish = self._forest(flavor), template.kueue.levels or LevelWish()
        allowed, excluded = forest.domains.level == 0, Counter[str]()
        for reason, barred in self._barred(flavor, forest, template):
            excluded[reason] += int((allowed & barred).sum())
            allowed &= ~barred
        asked = {name: n for name, n in sorted({**each, PODS: 1}.items()) if n}
        fits = np.array(
            [self._free(flavor, r, as_if_empty=as_if_empty) // n for r, n in asked.items()]
        )
        own = np.maximum(fits.min(axis=0), 0) * allowed
        found = _Placing(forest, wish, own).choose(pods // wish.slice_size)
        if isinstance(found, dict):
            return {place: found[leaf] for place, leaf in forest.leaves.items() if leaf in found}
        scarcest = np.maximum(fits, 0).argmin(axis=0)[allowed & (own == 0)]
        excluded.update(f'resource "{[*asked][row]}"' for row in scarcest)
        return _complaint(forest, wish, found, pods, +excluded)

    def _barred(self, flavor: Flavor, forest: Forest, template: Pod) -> list[tuple[str, Bools]]:
        """Kueue looks at a node's taints and labels only where it is a domain of its own."""
        if forest.topology.labels[-1] != HOSTNAME:
            return []
        nodes, shape = self._cluster.nodes, template.shape
        tolerations = shape.tolerations + flavor.tolerations
        codes, kinds = nodes.grouped("taints", lambda node: node.taints, tuple[Taint, ...]())
        barred = [
            (f'taint "{key}{f"={value}" * bool(value)}:{effect}"', codes == code)
            for code, taints in enumerate(kinds)
            for taint in taints
            for key, value, effect in [taint]
            if effect in HARD and not any(own.tolerates(taint) for own in tolerations)
        ]
        barred.append(("nodeSelector", ~nodes.selected(shape.node_selector)))
        if shape.required_nodes is not None:
            barred.append(("affinity", ~nodes.matching(shape.required_nodes)))
        return [
            (why, forest.domains.sums(mask.astype(np.int64)) > 0)
            for why, mask in barred
            if mask.any()
        ]


def _complaint(
    forest: Forest, wish: LevelWish, room: int, pods: int, excluded: Counter[str]
) -> str:
    wanted = f"{pods // wish.slice_size} {'slice' if wish.slice_size > 1 else 'pod'}(s)"
    fit = f"allows to fit only {room} out of" if room else "doesn't allow to fit any of"
    text = f'topology "{forest.topology.key}" {fit} {wanted}'
    if not forest.leaves:
        return f"no topology domains at level: {wish.level or forest.topology.labels[-1]}"
    listed = ", ".join(sorted(f"{reason}: {count}" for reason, count in excluded.items()))
    return f"{text}. Total nodes: {len(forest.leaves)}; excluded: {listed}" if listed else text


class _Placing:
    """A domain's `room` is in slices down to the level of those, and in pods below it."""

    def __init__(self, forest: Forest, wish: LevelWish, own: Ints) -> None:
        domains, self.forest, self.wish = forest.domains, forest, wish
        self.slice_level = forest.level_of(wish.slice_level) if wish.slice_level else 0
        size = np.where(domains.level >= self.slice_level, wish.slice_size, 1)
        self.pods, self.room = (
            domains.counts(own).tolist(),
            (domains.counts(own, size) // size).tolist(),
        )

    def choose(self, slices: int) -> dict[int, int] | int:
        """The pods of each lowest domain, or else how many slices there is room for."""
        forest, wish, domains = self.forest, self.wish, self.forest.domains
        top = len(forest.topology.labels) - 1
        level = forest.level_of(wish.level) if wish.level else top * bool(wish.slice_level)
        while True:
            there = self._sorted(domains.at(level).tolist())
            best = max((self.room[domain] for domain in there), default=0)
            if best >= slices or wish.is_required or level == top or not wish.level:
                break
            level += 1
        room = best if wish.is_required else sum(self.room[domain] for domain in there)
        if room < slices or not there:
            return room
        chosen = (
            {self._tightest(there, slices): slices} if best >= slices else self._fill(there, slices)
        )
        for _ in range(level, self.slice_level, -1):
            chosen = self._fill([child for d in chosen for child in domains.children[d]], slices)
        chosen = {domain: count * wish.slice_size for domain, count in chosen.items()}
        for _ in range(min(level, self.slice_level)):
            parts = [self._fill(domains.children[domain], pods) for domain, pods in chosen.items()]
            chosen = {child: pods for part in parts for child, pods in part.items()}
        return chosen

    def _sorted(self, domains: list[int]) -> list[int]:
        sign, paths = -1 if self.wish.level else 1, self.forest.domains.paths
        return sorted(domains, key=lambda d: (sign * self.room[d], self.pods[d], paths[d]))

    def _tightest(self, domains: list[int], amount: int) -> int:
        return min((d for d in domains if self.room[d] >= amount), key=self.room.__getitem__)

    def _fill(self, domains: list[int], amount: int) -> dict[int, int]:
        domains, chosen = self._sorted(domains), dict[int, int]()
        for position, domain in enumerate(domains):
            if self.room[domain] >= amount:
                return chosen | {self._tightest(domains[position:], amount): amount}
            if self.room[domain]:
                chosen[domain] = self.room[domain]
                amount -= self.room[domain]
        return chosen
