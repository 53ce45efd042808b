"""The affinity terms of the pods that have a node."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.found import Found
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Ints
from toolkit.model.pods import Pod
from toolkit.model.selectors import PodAffinity, PodTerm
from toolkit.model.settled import Settled
from toolkit.plugins.neighbours import MAX_COUNTS, Label, anchors, labels_of

FORBIDS, REQUIRES = "forbids", "requires"
Stance = int | str  # one of those two, or the weight of a preference
Held = tuple[PodTerm, Stance]


class _Index(NamedTuple):
    by_anchor: dict[Label, list[Held]]
    nodes: dict[Held, list[Ints]]  # of the settled pods that hold each

    def add(self, held: Held) -> None:
        self.nodes[held] = []
        for label in anchors(held[0].selector, lambda own: len(self.by_anchor.get(own, ()))):
            self.by_anchor.setdefault(label, []).append(held)


def _held_by(affinity: PodAffinity) -> Iterator[Held]:
    yield from ((term, FORBIDS) for term in affinity.forbidden)
    yield from ((term, REQUIRES) for term in affinity.required)
    yield from ((term, weight) for weight, term in affinity.preferred)


def _index_of(settled: Settled) -> _Index:
    index = _Index({}, {})
    for pod, _, nodes in settled.groups:
        for held in _held_by(pod.affinity) if pod.affinity else ():
            if held not in index.nodes:
                index.add(held)
            index.nodes[held].append(nodes)
    return index


class _Owners:
    """The pods that have one term."""

    __slots__ = ("counts", "moves")

    def __init__(self) -> None:
        self.moves: dict[int, int] = {}  # on some nodes: how many more there are than were found
        self.counts: Ints | None = None  # on all nodes, if a rule has asked


class TermLedger(Ledger):
    """How many of the placed pods on each node have each term."""

    def __init__(self, cluster: Cluster) -> None:
        self._size = cluster.size
        self._found, self._later = _Index({}, {}), _Index({}, {})
        self._owners: dict[Held, _Owners] = {}
        self._counted: list[_Owners] = []
        self._bills: dict[PodAffinity, list[_Owners]] = {}
        self.version = 0  # it rises with each new term, and when the counts are dropped

    def trim(self) -> None:
        if len(self._counted) > MAX_COUNTS:
            for owners in self._counted:
                owners.counts = None
            self._counted, self.version = [], self.version + 1

    def book(self, pod: PodState) -> None:
        self._change(pod.pod, pod.node, 1)

    def release(self, pod: PodState) -> None:
        self._change(pod.pod, pod.node, -1)

    def book_found(self, found: Found) -> None:
        self._found = found.settled.derived(TermLedger, lambda: _index_of(found.settled))
        self.version += 1
        for pod, node in found.departures():
            self._change(pod, node, -1)

    def _change(self, pod: Pod, node: int, by: int) -> None:
        if pod.affinity:
            if (bill := self._bills.get(pod.affinity)) is None:
                bill = self._bills[pod.affinity] = [*map(self._of, _held_by(pod.affinity))]
            for owners in bill:
                owners.moves[node] = owners.moves.get(node, 0) + by
                if owners.counts is not None:
                    owners.counts[node] += by

    def _of(self, held: Held) -> _Owners:
        if (owners := self._owners.get(held)) is None:
            owners = self._owners[held] = _Owners()
            if held not in self._found.nodes:
                self._later.add(held)
                self.version += 1
        return owners

    def near(self, pod: Pod) -> list[Held]:
        """At least those that select it."""
        indexes = self._found.by_anchor, self._later.by_anchor
        return [held for label in labels_of(pod) for own in indexes for held in own.get(label, ())]

    def owners(self, term: PodTerm, stance: Stance) -> Ints:
        """(N,), kept up to date for as long as the `version` stays."""
        owners = self._of(held := (term, stance))
        if (counts := owners.counts) is None:
            counts = owners.counts = np.zeros(self._size, dtype=np.int64)
            self._counted.append(owners)
            for nodes in self._found.nodes.get(held, ()):
                np.add.at(counts, nodes, 1)
            for node, more in owners.moves.items():
                counts[node] += more
        return counts
