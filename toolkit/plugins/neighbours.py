"""How many pods of some description each node has, kept up to date as pods come and go."""

from collections.abc import Callable, Hashable

import numpy as np

from toolkit.cluster.changes import ROOM_CHANGES, Change
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Pod
from toolkit.model.selectors import Selector

# A verdict on one node then depends on the pods of others.
NEIGHBOUR_CHANGES = ROOM_CHANGES | {Change.POD_STARTED, Change.NODE_GONE}
Label = tuple[str, str] | None


def anchors(selector: Selector | None, crowd: Callable[[Label], int]) -> list[Label]:
    """Labels of which a selected pod must have one: the least crowded. None stands for any pod."""
    choices: list[list[Label]] = [
        [(wanted.key, value) for value in set(wanted.values)]
        for wanted in selector or ()
        if wanted.operator == "In"
    ]
    anyone: list[Label] = [] if selector is None else [None]
    return min(choices, key=lambda labels: sum(map(crowd, labels)), default=anyone)


def labels_of(pod: Pod) -> list[Label]:
    return [None, *pod.labels.items()]


class Census(Ledger):
    """Counts are filed under their anchors, so a pod meets only those that might include it."""

    def __init__(self, cluster: Cluster) -> None:
        self._size = cluster.size
        self._counts: dict[Hashable, Ints] = {}
        self._watching: dict[Label, list[tuple[Callable[[Pod], bool], Ints]]] = {}
        self._placed: dict[Label, dict[PodState, None]] = {}

    def count(self, key: Hashable, selector: Selector | None, test: Callable[[Pod], bool]) -> Ints:
        """(N,): the placed pods that pass `test`, all of which meet the selector."""
        if key not in self._counts:
            counts = self._counts[key] = np.zeros(self._size, dtype=np.int64)
            for label in anchors(selector, self._crowd):
                self._watching.setdefault(label, []).append((test, counts))
                np.add.at(counts, [p.node for p in self._placed.get(label, ()) if test(p.pod)], 1)
        return self._counts[key]

    def _crowd(self, label: Label) -> int:
        return len(self._placed.get(label, ())) + len(self._watching.get(label, ()))

    def book(self, pod: PodState) -> None:
        self._change(pod, 1)

    def release(self, pod: PodState) -> None:
        self._change(pod, -1)

    def _change(self, pod: PodState, by: int) -> None:
        for label in labels_of(pod.pod):
            if by > 0:
                self._placed.setdefault(label, {})[pod] = None
            else:
                del self._placed[label][pod]
            for test, counts in self._watching.get(label, ()):
                if test(pod.pod):
                    counts[pod.node] += by

    def forget_counts(self) -> None:
        self._counts.clear()
        self._watching.clear()


def has_label(cluster: Cluster, key: str) -> Bools:
    return cluster.nodes.label(key)[0] > 0


def in_domain(cluster: Cluster, key: str, per_node: Ints) -> Ints:
    """(N,): `per_node` summed over the nodes with the same value of a label; 0 without one."""
    codes, values = cluster.nodes.label(key)
    sums = np.bincount(codes, weights=per_node, minlength=len(values)).astype(np.int64)
    sums[0] = 0
    return sums[codes]
