"""Pods that have preempted, and the room that is kept for them until they are placed."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, cast

import numpy as np

from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Ints
from toolkit.model.nodes import Amounts
from toolkit.model.units import PODS


class Nominations(Ledger):
    """A nomination keeps no room while its pod is booked somewhere."""

    def __init__(self, size: int) -> None:
        self.nodes: dict[PodState, int] = {}
        self.on: dict[int, dict[PodState, None]] = {}  # those that keep room on each node
        self._kept: dict[int, defaultdict[str, Ints]] = {}  # by priority and resource
        self._bills: dict[PodState, tuple[int, Amounts]] = {}
        self._zeros = np.zeros(size, dtype=np.int64)
        self.derived: dict[Hashable, Any] = {}  # kept until the room that is kept changes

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

    def release(self, pod: PodState) -> None:
        if (node := self.nodes.get(pod)) is not None:
            bill = self._bills[pod] = pod.priority, {**pod.shape.request, PODS: 1}
            self._keep(*bill, node, 1)
            self.on.setdefault(node, {})[pod] = None

    def _keep(self, priority: int, amounts: Amounts, node: int, sign: int) -> None:
        self.derived.clear()
        kept = self._kept.setdefault(priority, defaultdict(self._zeros.copy))
        for name, amount in amounts.items():
            kept[name][node] += sign * amount

    def kept_from(self, pod: PodState, resource: str) -> Ints:
        """(N,): what other pods of at least its priority have been promised."""
        if (total := self.derived.get((pod.priority, resource))) is None:
            levels = (kept for level, kept in self._kept.items() if level >= pod.priority)
            total = sum((kept[resource] for kept in levels if resource in kept), self._zeros)
            self.derived[pod.priority, resource] = total
        if (own := self._bills.get(pod)) and own[0] >= pod.priority:
            total = total.copy()
            total[self.nodes[pod]] -= own[1].get(resource, 0)
        return cast(Ints, total)

    def rivals(self, pod: PodState, node: int) -> list[PodState]:
        return [p for p in self.on.get(node, ()) if p is not pod and p.priority >= pod.priority]
