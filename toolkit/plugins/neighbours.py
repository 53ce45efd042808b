"""How many pods of some description each node has, kept up to date as pods come and go."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping

import numpy as np

from toolkit.cluster.changes import ROOM_CHANGES, Change
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.found import Found
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Pod
from toolkit.model.selectors import Selector
from toolkit.model.settled import Alike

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
        self._placed: defaultdict[Label, dict[PodState, None]] = defaultdict(dict)
        self._found: Mapping[Label, list[Alike]] = {}
        self._left: defaultdict[Label, list[tuple[Pod, int]]] = defaultdict(list)  # of those found

    def count(self, key: Hashable, selector: Selector | None, test: Callable[[Pod], bool]) -> Ints:
        """(N,): the placed pods that pass `test`, all of which meet the selector."""
        if key not in self._counts:
            counts = self._counts[key] = np.zeros(self._size, dtype=np.int64)
            for label in anchors(selector, self._crowd):
                self._watching.setdefault(label, []).append((test, counts))
                np.add.at(counts, [p.node for p in self._placed[label] if test(p.pod)], 1)
                for group in (own for own in self._found.get(label, ()) if test(own.pod)):
                    np.add.at(counts, group.nodes, 1)
                if label in self._left:
                    np.add.at(counts, [node for pod, node in self._left[label] if test(pod)], -1)
        return self._counts[key]

    def _crowd(self, label: Label) -> int:
        return sum(len(own.get(label, ())) for own in (self._placed, self._found, self._watching))

    def book_found(self, found: Found) -> None:
        def by_label() -> dict[Label, list[Alike]]:
            filed: dict[Label, list[Alike]] = {}
            for group in found.settled.groups:
                for label in labels_of(group.pod):
                    filed.setdefault(label, []).append(group)
            return filed

        self._found = found.settled.derived(Census, by_label)
        for pod, node in found.departures():
            for label in labels_of(pod):
                self._left[label].append((pod, node))

    def book(self, pod: PodState) -> None:
        self._change(pod, 1)

    def release(self, pod: PodState) -> None:
        self._change(pod, -1)

    def _change(self, pod: PodState, by: int) -> None:
        for label in labels_of(pod.pod):
            if by > 0:
                self._placed[label][pod] = None
            elif self._placed[label].pop(pod, True):
                self._left[label].append((pod.pod, pod.node))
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
    if len(values) > len(codes):  # each node is its own domain
        return per_node.copy()
    sums = np.bincount(codes, weights=per_node, minlength=len(values)).astype(np.int64)
    sums[0] = 0
    return sums[codes]
