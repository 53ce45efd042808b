"""A ledger keeps one kind of thing that pods take. Here is the one that every cluster has."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from toolkit.cluster.found import Found
from toolkit.cluster.nodes import Nodes, scalar_view
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Ints
from toolkit.model.errors import InputError
from toolkit.model.nodes import Amounts, Node
from toolkit.model.pods import Shape
from toolkit.model.settled import Settled
from toolkit.model.units import CPU, MEMORY, PODS


class Ledger:
    """`book` and `release` undo each other exactly."""

    def book(self, pod: PodState) -> None:
        """The pod has taken `pod.node`, with `pod.grant`."""
        raise NotImplementedError

    def release(self, pod: PodState) -> None:
        """The pod is leaving `pod.node`."""
        raise NotImplementedError

    def book_found(self, found: Found) -> None:
        """The settled pods that stay. One that every large cluster has books them at once."""
        for pod in found.staying():
            self.book(pod)

    def remember(self, pod: PodState) -> None:
        """It has run with a grant and is about to be released: the one chance to leave a trace."""

    def node_changed(self, node: int) -> None:
        """The Node or its topology was applied or deleted."""


class Resource:
    """One resource on all N nodes. `padded_free` counts pods as kube-scheduler's score does."""

    def __init__(self, allocatable: Ints) -> None:
        self.allocatable = allocatable
        self.free = allocatable.copy()
        self.padded_free = allocatable.copy()
        self.allocatable_at = scalar_view(self.allocatable)
        self.free_at = scalar_view(self.free)
        self.padded_free_at = scalar_view(self.padded_free)
        self.everywhere = bool(allocatable.all())


class ResourceLedger(Ledger):
    def __init__(self, nodes: Nodes, *, node_reservation: bool) -> None:
        self._nodes, self._node_reservation = nodes, node_reservation
        self._offered = [self._offer(node) for node in nodes]
        self._resources: dict[str, Resource] = {}
        self._bills: dict[Shape, list[tuple[Any, int]]] = {}

    def resource(self, name: str) -> Resource:
        if name not in self._resources:
            amounts = [offered.get(name, 0) for offered in self._offered]
            self._resources[name] = Resource(np.array(amounts, dtype=np.int64))
        return self._resources[name]

    def _offer(self, node: Node | None) -> Amounts:
        if node is None:
            return {}
        if not (node.reserved and self._node_reservation):
            return node.allocatable
        return {r: max(n - node.reserved.get(r, 0), 0) for r, n in node.allocatable.items()}

    def book(self, pod: PodState) -> None:
        node = pod.node
        try:
            for free, amount in self._bills.get(pod.shape) or self._bill(pod.shape):
                free[node] -= amount
        except ValueError:
            name = self._nodes.names[node]
            raise InputError(f"Node {name}: its pods ask for more than 2^63") from None

    def release(self, pod: PodState) -> None:
        node = pod.node
        for free, amount in self._bills.get(pod.shape) or self._bill(pod.shape):
            free[node] += amount

    def book_found(self, found: Found) -> None:
        settled = found.settled
        for (name, is_padded), used in settled.derived(Resource, lambda: _used_by(settled)).items():
            resource = self.resource(name)
            (resource.padded_free if is_padded else resource.free)[: len(used)] -= used

    @cached_property
    def _always_charged(self) -> tuple[Any, Any, Any]:
        slots, cpu, memory = map(self.resource, (PODS, CPU, MEMORY))
        return slots.free_at, cpu.padded_free_at, memory.padded_free_at

    def _bill(self, shape: Shape) -> list[tuple[Any, int]]:
        slots, cpu, memory = self._always_charged
        held, known = shape.held, self._resources
        bill = self._bills[shape] = [(slots, 1), (cpu, held[CPU]), (memory, held[MEMORY])]
        for name, amount in shape.request.items():
            if amount:
                bill.append(((known.get(name) or self.resource(name)).free_at, amount))
        return bill

    def node_changed(self, node: int) -> None:
        offered = self._offered[node] = self._offer(self._nodes[node])
        for name, resource in self._resources.items():
            growth = offered.get(name, 0) - resource.allocatable[node]
            for column in (resource.allocatable, resource.free, resource.padded_free):
                column[node] += growth
            resource.everywhere = bool(resource.allocatable.all())


def _used_by(settled: Settled) -> dict[tuple[str, bool], Ints]:
    """On each node, for each resource and whether it is padded."""
    used = defaultdict[tuple[str, bool], Ints](lambda: np.zeros(len(settled.node_names), np.int64))
    for pod, _, nodes in settled.groups:
        for name, amount in ((PODS, 1), *pod.shape.request.items()):
            np.add.at(used[name, False], nodes, amount)
        for name in (CPU, MEMORY):
            np.add.at(used[name, True], nodes, pod.shape.held[name])
    return used
