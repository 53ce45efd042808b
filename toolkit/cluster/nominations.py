"""Pods that have preempted, and the room that is kept for them until they are placed."""

from collections import defaultdict

import numpy as np

from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Ints
from toolkit.model.pods import Pod
from toolkit.model.units import PODS


class Nominations(Ledger):
    """A nomination keeps no room while its pod is booked somewhere."""

    def __init__(self, size: int) -> None:
        self.nodes: dict[PodState, int] = {}
        self.on: dict[int, dict[PodState, None]] = {}  # those that keep room on each node
        self.keeps_room = np.zeros(size, dtype=np.bool_)  # whether a node has any of those
        self._zeros = np.zeros(size, dtype=np.int64)
        self._kept = defaultdict[tuple[int, str], Ints](self._zeros.copy)  # by priority, resource
        self._totals: dict[tuple[int, str], Ints] = {}  # the same, from each priority up
        self._bills: dict[PodState, tuple[int, Pod]] = {}
        # Their nodes, by their namespaces and by those that their rules name. None stands for any.
        self._living = defaultdict[str | None, dict[int, int]](dict)
        self._minding = defaultdict[str | None, dict[int, int]](dict)

    def set(self, pod: PodState, node: int) -> None:
        """-1 withdraws it."""
        self.book(pod)
        self.nodes.pop(pod, None)
        if node >= 0:
            self.nodes[pod] = node
            if pod.node < 0:
                self.release(pod)

    def book(self, pod: PodState) -> None:
        if pod in self._bills:
            node = self.nodes[pod]
            self._keep(*self._bills.pop(pod), node, -1)
            del self.on[node][pod]
            if not self.on[node]:
                del self.on[node]
                self.keeps_room[node] = False

    def release(self, pod: PodState) -> None:
        if (node := self.nodes.get(pod)) is not None:
            bill = self._bills[pod] = pod.priority, pod.pod
            self._keep(*bill, node, 1)
            self.on.setdefault(node, {})[pod] = None
            self.keeps_room[node] = True

    def _keep(self, priority: int, pod: Pod, node: int, sign: int) -> None:
        self._totals.clear()
        for name, amount in {**pod.shape.request, PODS: 1}.items():
            self._kept[priority, name][node] += sign * amount
        minding = map(self._minding.__getitem__, _minded_by(pod))
        for counts in (self._living[pod.namespace], self._living[None], *minding):
            if count := counts.pop(node, 0) + sign:
                counts[node] = count

    def kept_from(self, pod: PodState, resource: str) -> Ints:
        """(N,): what other pods of at least its priority have been promised, until that changes."""
        if (total := self._totals.get((pod.priority, resource))) is None:
            total = self._zeros
            for (level, name), kept in self._kept.items():
                if level >= pod.priority and name == resource:
                    total = kept if total is self._zeros else total + kept
            self._totals[pod.priority, resource] = total
        if (own := self._bills.get(pod)) and own[0] >= pod.priority:
            total = total.copy()
            total[self.nodes[pod]] -= resource == PODS or own[1].shape.request.get(resource, 0)
        return total

    def rivals(self, pod: PodState, node: int) -> list[PodState]:
        return [p for p in self.on.get(node, ()) if p is not pod and p.priority >= pod.priority]

    def near(self, pod: Pod, *, counts_peers: bool) -> list[int]:
        """The nodes on which a hard rule about neighbours, its own or a nominee's, could apply."""
        nodes = {*self._minding[pod.namespace], *self._minding[None]}
        for namespace in (*_minded_by(pod), *[pod.namespace] * counts_peers):
            nodes.update(self._living[namespace])
        return sorted(nodes)


def _minded_by(pod: Pod) -> list[str | None]:
    terms = (*pod.affinity.required, *pod.affinity.forbidden) if pod.affinity else ()
    return [n for t in terms for n in (t.namespaces if t.namespace_selector is None else [None])]
