"""`percentageOfNodesToScore`: the search for feasible nodes stops early, and resumes there."""

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.kernels.arrays import Ints
from toolkit.model.nodes import Node

MIN_NODES = 100


class Sampler:
    def __init__(self, cluster: Cluster, percentage: int) -> None:
        self.cluster, self.percentage = cluster, percentage
        self.start = 0

    def sample(self, feasible: Ints) -> Ints:
        """Those of the `feasible` nodes that the search finds, in input order."""
        positions, count = self.cluster.nodes.derived("search order", self._positions)
        percentage = self.percentage or max(5, 50 - count // 125)
        quota = max(MIN_NODES, count * percentage // 100)
        if len(feasible) <= quota:
            return feasible
        steps = (positions[feasible] - self.start) % count
        beyond = int(np.partition(steps, quota)[quota])
        self.start = (self.start + beyond) % count
        return feasible[steps < beyond]

    def _positions(self) -> tuple[Ints, int]:
        """Each node's place in a list that takes one node from each zone in turn."""
        zones: dict[tuple[str, str], list[int]] = {}
        for number, node in enumerate(self.cluster.nodes):
            if node is not None:
                zones.setdefault(_zone(node), []).append(number)
        turns = [(t, z, n) for z, ns in enumerate(zones.values()) for t, n in enumerate(ns)]
        positions = np.zeros(self.cluster.size, dtype=np.int64)
        positions[[number for _, _, number in sorted(turns)]] = np.arange(len(turns))
        return positions, len(turns)


def _zone(node: Node) -> tuple[str, str]:
    region, zone = (
        node.labels.get(f"failure-domain.beta.kubernetes.io/{level}")
        or node.labels.get(f"topology.kubernetes.io/{level}", "")
        for level in ("region", "zone")
    )
    return region, zone
