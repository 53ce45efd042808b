"""The six ways to score shared GPUs that the packing experiment compares."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Score
from toolkit.kernels import packing
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Shape
from toolkit.model.units import CPU
from toolkit.plugins.cards import GpuCards, cards_of
from toolkit.plugins.node_affinity import allowed_nodes

TYPICAL_SHARE = 0.95  # of the pods
MAX_TYPICAL = 500


class _Packing(GpuCards):
    def is_needed(self) -> bool:
        return True

    def score(self, shape: Shape) -> Score | None:
        return Score(lambda nodes: self.points(shape, nodes), feasible_only=True)

    def points(self, shape: Shape, nodes: Index) -> Ints:
        raise NotImplementedError

    def by_amounts(self, kernel: Callable[..., Ints], shape: Shape, nodes: Index) -> Ints:
        count, share = cards_of(shape)
        free = self.cluster.resource(CPU).free[nodes], self.cards[nodes].sum(axis=1)
        return kernel(*free, shape.request.get(CPU, 0), count * share)


class RandomCard(_Packing):
    name = "RandomCard"

    def score(self, shape: Shape) -> None:
        return None

    def card_for(self, shape: Shape, node: int, fitting: list[int]) -> int:
        # Seeded by the state, so that a replay, or a try that is undone, changes nothing.
        return random.Random(f"{node} {self.cards[node].tolist()} {shape.gpu_share}").choice(
            fitting
        )


class BestFit(_Packing):
    name = "BestFit"

    def points(self, shape: Shape, nodes: Index) -> Ints:
        return self.by_amounts(packing.best_fit, shape, nodes)


class DotProduct(_Packing):
    name = "DotProduct"

    def points(self, shape: Shape, nodes: Index) -> Ints:
        return self.by_amounts(packing.dot_product, shape, nodes)


class GpuPacking(_Packing):
    name = "GpuPacking"

    def points(self, shape: Shape, nodes: Index) -> Ints:
        count, share = cards_of(shape)
        return packing.gpu_packing(self.cards[nodes], self.sizes[nodes], count, share) * (count > 0)


class ClassLedger(Ledger):
    """GPU pods on each node, by their number of whole cards, and under None all together."""

    def __init__(self, cluster: Cluster) -> None:
        zeros = np.zeros(cluster.size, dtype=np.int64)
        self.pods: defaultdict[int | None, Ints] = defaultdict(zeros.copy)

    def book(self, pod: PodState) -> None:
        self._count(pod, 1)

    def release(self, pod: PodState) -> None:
        self._count(pod, -1)

    def _count(self, pod: PodState, change: int) -> None:
        for kind in (_class_of(pod.shape), None) if cards_of(pod.shape)[0] else ():
            self.pods[kind][pod.node] += change


class GpuClustering(_Packing):
    name = "GpuClustering"

    def prepare(self) -> None:
        super().prepare()
        self._pods = self.cluster.ledger(ClassLedger).pods

    def points(self, shape: Shape, nodes: Index) -> Ints:
        company = (self._pods[kind][nodes] for kind in (_class_of(shape), None))
        points = packing.gpu_clustering(self.cards[nodes].sum(axis=1), *company)
        return points * (cards_of(shape)[0] > 0)


def _class_of(shape: Shape) -> int:
    return 0 if shape.gpu_share else cards_of(shape)[0]


class FragmentationDescent(_Packing):
    name = "FragmentationDescent"

    def prepare(self) -> None:
        super().prepare()
        shapes = [pod.shape for pod in self.cluster.contents.templates]
        kinds = [
            (s.request.get(CPU, 0), *cards_of(s), s.node_selector, s.required_nodes) for s in shapes
        ]
        examples, rows, covered = dict(zip(kinds, shapes)), [], 0
        self._shapes: list[Shape] = []
        for kind, count in Counter(kinds).most_common(MAX_TYPICAL):
            if covered < TYPICAL_SHARE * len(shapes):
                rows.append((*kind[:3], count))
                self._shapes.append(examples[kind])
                covered += count
        self.typical = packing.Typical(*np.array(rows, dtype=np.int64).reshape(-1, 4).T)

    def _allowed(self) -> Bools:
        return np.array([allowed_nodes(self.cluster, shape) for shape in self._shapes]).T.copy()

    def _by_card(self, shape: Shape, nodes: Index) -> Ints:
        allowed = self.cluster.nodes.derived(self.name, self._allowed)[nodes]
        state = self.cluster.resource(CPU).free[nodes], self.cards[nodes], allowed, self.typical
        return packing.fragmentation_descent(*state, shape.request.get(CPU, 0), *cards_of(shape))

    def points(self, shape: Shape, nodes: Index) -> Ints:
        best: Ints = self._by_card(shape, nodes).max(axis=1)
        return best

    def card_for(self, shape: Shape, node: int, fitting: list[int]) -> int:
        if len(fitting) == 1:
            return fitting[0]
        return int(self._by_card(shape, slice(node, node + 1)).argmax())
