"""The one tree of racks and blocks, from any scheduler's description of it."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import Nodes
from toolkit.kernels.arrays import Bools, Ints
from toolkit.kernels.domains import pods_per_domain
from toolkit.model.nodes import HOSTNAME, Node
from toolkit.model.racks import HyperNode, Levels, NetworkLayers
from toolkit.model.trees import Tree

CLUSTER = 0  # the number of the domain that holds all others
Path = tuple[str, ...]


class Domains:
    """Domain 0 is the cluster. A domain's level is higher than its children's."""

    def __init__(self, size: int, top: int) -> None:
        self.size, self.fault = size, ""
        self.paths: list[Path] = [()]  # each domain's name, after those of its ancestors
        self.members: list[list[int]] = [[]]  # all its nodes
        self.children: list[list[int]] = [[]]
        self._parents, self._levels = [-1], [top]

    def add(self, name: str, parent: int, level: int) -> int:
        self.children[parent].append(number := len(self.paths))
        self.paths.append((*self.paths[parent], name))
        self.members.append([])
        self.children.append([])
        self._parents.append(parent)
        self._levels.append(level)
        return number

    @cached_property
    def parent(self) -> Ints:
        return np.array(self._parents, dtype=np.int64)

    @cached_property
    def level(self) -> Ints:
        return np.array(self._levels, dtype=np.int64)

    def name(self, domain: int) -> str:
        return self.paths[domain][-1] if domain else ""

    def at(self, level: int) -> Ints:
        return np.flatnonzero(self.level == level)

    def line(self, domain: int) -> list[int]:
        """Itself, and then its ancestors."""
        line = [domain]
        while line[-1]:
            line.append(self._parents[line[-1]])
        return line

    def join(self, first: int, second: int) -> int:
        """Their lowest common ancestor."""
        return next(domain for domain in self.line(first) if domain in self.line(second))

    def holds(self, domain: int) -> Bools:
        """(N,)."""
        chosen = np.zeros(self.size, dtype=np.bool_)
        chosen[self.members[domain]] = True
        return chosen

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints]:
        domains = np.repeat(np.arange(len(self.members)), list(map(len, self.members)))
        return domains, np.array([node for own in self.members for node in own], dtype=np.int64)

    def of_nodes(self, level: int) -> Ints:
        """(N,): each node's domain of that level, or -1."""
        domains, nodes = self._pairs
        found, there = np.full(self.size, -1), self.level[domains] == level
        found[nodes[there]] = domains[there]
        return found

    def overlap(self) -> str:
        """The name of a domain that shares a node with another of its level."""
        domains, nodes = self._pairs
        owners = {level: self.of_nodes(level) for level in set(self._levels)}
        pairs = zip(domains.tolist(), nodes.tolist())
        return next((self.name(d) for d, node in pairs if owners[self._levels[d]][node] != d), "")

    def sums(self, per_node: Ints) -> Ints:
        """(D,): over each domain's nodes."""
        domains, nodes = self._pairs
        sums = np.zeros(len(self.paths), dtype=np.int64)
        np.add.at(sums, domains, per_node[nodes])
        return sums

    def counts(self, own: ArrayLike, multiple: ArrayLike = 1) -> Ints:
        return pods_per_domain(own, self.parent, self.level, multiple)


def _of_paths(paths: Sequence[Path | None], depth: int) -> Domains:
    """Each node's, from the widest level down to level 0. A node without one is not used."""
    domains, numbers = Domains(len(paths), depth), dict[Path, int]({(): CLUSTER})
    for node, path in enumerate(paths):
        for length in range(depth + 1) if path else ():
            if (start := (path or ())[:length]) not in numbers:
                numbers[start] = domains.add(start[-1], numbers[start[:-1]], depth - length)
            domains.members[numbers[start]].append(node)
    return domains


def by_layers(nodes: Nodes, topology: NetworkLayers) -> Domains:
    """Koordinator's. Level 0 is the nodes themselves."""

    def path_of(node: Node) -> Path | None:
        # A node without a value for the lowest layer is a domain of its own there.
        values = [next(filter(None, map(node.labels.get, keys)), "") for _, keys in topology.layers]
        values[-1:] = [value or node.key for value in values[-1:]]
        return (*values, node.key) if all(values) else None

    return _of_paths([path_of(n) if n else None for n in nodes], len(topology.layers) + 1)


def by_levels(nodes: Nodes, topology: Levels, usable: Bools) -> Domains:
    """Kueue's."""

    def path_of(node: Node) -> Path | None:
        has_all = all(label in node.labels for label in topology.labels)
        return tuple(node.labels[label] for label in topology.labels) if has_all else None

    return _of_paths(
        [path_of(n) if n and ok else None for n, ok in zip(nodes, usable)], len(topology.labels)
    )


def by_hyper_nodes(nodes: Nodes, given: Mapping[str, HyperNode]) -> Domains:
    """Volcano's. A level is a tier."""
    parents, fault = dict.fromkeys(given, ""), ""
    for hyper in given.values():
        for child in (child for child in hyper.children if child in given):
            fault = f"the HyperNode {child} has two parents" if parents[child] else fault
            parents[child] = hyper.key
    tree = Tree(parents, "HyperNode")
    domains = Domains(len(nodes.names), max([own.tier for own in given.values()], default=0) + 1)
    domains.fault, numbers = tree.fault or fault, {"": CLUSTER}
    for name in tree.family("")[1:]:
        numbers[name] = domains.add(name, numbers[tree.parents[name]], given[name].tier)
    own = {name: _own_nodes(nodes, hyper) for name, hyper in given.items()}
    for name in given:
        held = np.logical_or.reduce([own[member] for member in tree.family(name)])
        domains.members[numbers[name]] = np.flatnonzero(held & nodes.present).tolist()
    domains.members[CLUSTER] = np.flatnonzero(nodes.present).tolist()
    return domains


def _own_nodes(nodes: Nodes, hyper: HyperNode) -> Bools:
    found = [name for pattern in hyper.patterns for name in nodes.names if re.search(pattern, name)]
    chosen: Bools = np.logical_or.reduce(
        [nodes.named((*hyper.names, *found)), *map(nodes.selected, hyper.selectors)]
    )
    return chosen


def hyper_nodes(cluster: Cluster) -> Domains:
    given = cluster.of_kind(HyperNode.kind)
    return cluster.derived(HyperNode, lambda: by_hyper_nodes(cluster.nodes, given), HyperNode.kind)


def rack_names(cluster: Cluster) -> list[str]:
    """Each node's narrowest domain above itself, by whichever description there is."""
    if layers := cluster.of_kind(NetworkLayers.kind).get("default"):
        domains, level = by_layers(cluster.nodes, layers), 1
    elif levels := next(iter(cluster.of_kind(Levels.kind).values()), None):
        domains = by_levels(cluster.nodes, levels, cluster.nodes.present)
        level = int(levels.labels[-1] == HOSTNAME)
    else:
        domains = hyper_nodes(cluster)
        level = int(domains.level.min())
    racks = domains.at(level).tolist()
    are_unique = len(set(map(domains.name, racks))) == len(racks)
    names = {d: domains.name(d) if are_unique else "/".join(domains.paths[d]) for d in racks}
    return [names.get(domain, "") for domain in domains.of_nodes(level).tolist()]
