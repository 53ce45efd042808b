"""The node scores of Volcano's `network-topology-aware`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.domains import hyper_nodes
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Plugin, Score
from toolkit.kernels.arrays import Floats
from toolkit.kernels.scores import packing_score
from toolkit.model.units import CPU, MEMORY
from toolkit.plugins.volcano import Lag


class RackArguments(NamedTuple):
    resources: tuple[tuple[str, int], ...] = ((CPU, 1), (MEMORY, 1))
    packs_others: bool = True
    fading: float = 0.8


class Whereabouts(NamedTuple):
    """Of the job whose pod is being placed."""

    at: int | None  # the domain that its pods have so far
    nodes: list[int]  # of those that run or are placed
    pods: int


class Gathered:
    """By this the scheduler tells the rule of the job in hand, if that has a `networkTopology`."""

    def __init__(self, cluster: Cluster) -> None:
        self.job: Callable[[], Whereabouts] | None = None


def packing(cluster: Cluster, arguments: RackArguments, request: Mapping[str, int]) -> Floats:
    """(D,): how full each domain would be with the request."""
    domains, lag = hyper_nodes(cluster), cluster.ledger(Lag).of
    weights = {name: weight for name, weight in arguments.resources if request.get(name) and weight}
    if not weights:
        return np.zeros(len(domains.paths))
    resources = {name: cluster.resource(name) for name in weights}
    sizes = [domains.sums(resource.allocatable) for resource in resources.values()]
    used = [
        domains.sums(r.allocatable - r.free + lag[n]) + request[n] for n, r in resources.items()
    ]
    return packing_score(used, sizes, list(weights.values()))


class RackScores(Plugin):
    name = "network-topology-aware"
    arguments = RackArguments()
    local = False
    has_fractions = True

    def check(self, pod: PodState) -> Check:
        if job := self.cluster.ledger(Gathered).job:
            return Check(score=Score(lambda nodes: 100 * self._nearness(job(), nodes)))  # type: ignore[arg-type, return-value]
        if not self.arguments.packs_others or (pod.gang and pod.gang.spec and pod.gang.spec.tiers):
            return NOTHING
        return Check(score=Score(lambda nodes: 100 * self._fullness(pod)[nodes]))  # type: ignore[arg-type, return-value]

    def _nearness(self, job: Whereabouts, nodes: Index) -> Floats:
        domains = hyper_nodes(self.cluster)
        low, top = int(domains.level.min()), int(domains.level[0])
        leaves = domains.of_nodes(low)
        by_leaf = np.zeros(len(domains.paths) + 1)  # the last place is that of no leaf
        if job.at is None:
            return by_leaf[leaves[nodes]]
        for leaf in domains.at(low).tolist():
            by_leaf[leaf] = (
                1
                if leaf == job.at
                else (top - domains.level[domains.join(leaf, job.at)]) / (top - low)
            )
        scores: Floats = by_leaf[leaves[nodes]]
        if np.count_nonzero(best := scores == scores.max()) > 1:
            company = np.bincount(leaves[job.nodes] % len(by_leaf), minlength=len(by_leaf))
            company[-1] = 0
            scores += best * company[leaves[nodes]] / job.pods
        return scores

    def _fullness(self, pod: PodState) -> Floats:
        domains = hyper_nodes(self.cluster)
        packs = np.append(packing(self.cluster, self.arguments, pod.shape.request), 1)
        tiers = range(int(domains.level.min()), int(domains.level[0]) + 1)
        weights = [self.arguments.fading ** max(tier - 1, 0) for tier in tiers]
        total = sum(weight * packs[domains.of_nodes(tier)] for weight, tier in zip(weights, tiers))
        return np.asarray(total / (sum(weights) or 1))
