"""The nodes as arrays, and the pods that are on them."""

from array import array
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.formats.contents import Contents
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.errors import InputError
from toolkit.model.events import Object, Ref
from toolkit.model.nodes import Amounts, Node, Topology
from toolkit.model.pods import Shape
from toolkit.model.selectors import Selector
from toolkit.model.settings import Settings
from toolkit.model.units import CPU, MEMORY, PODS

T = TypeVar("T")
Index = slice | Ints  # some of the nodes
ALL = slice(None)


class Resource:
    """One resource on all N nodes. `padded_free` counts pods as kube-scheduler's score does."""

    def __init__(self, allocatable: Ints) -> None:
        self.allocatable = allocatable
        self.free = allocatable.copy()
        self.padded_free = allocatable.copy()
        # Python reads and writes one number of a memoryview several times faster.
        self.allocatable_at = scalar_view(self.allocatable)
        self.free_at = scalar_view(self.free)
        self.padded_free_at = scalar_view(self.padded_free)
        self.everywhere = bool(allocatable.all())


def scalar_view(values: Any) -> Any:
    """The same memory, indexed with Python numbers."""
    return memoryview(values)


class Cluster:
    """A node keeps its index for the whole run, and is not `present` while it does not exist."""

    def __init__(self, contents: Contents, settings: Settings) -> None:
        self.contents, self.settings = contents, settings
        self.names = contents.node_names
        self.size = len(self.names)
        self.index = {name: number for number, name in enumerate(self.names)}
        self.nodes: list[Node | None] = [None] * self.size
        self.topologies: list[Topology | None] = [None] * self.size
        self.objects: dict[str, dict[str, Any]] = {}  # of other kinds, by kind and key
        self.placed: dict[PodState, None] = {}
        self.changes = array("q")  # the node of each booking and each release, in order
        self._derived: dict[Hashable, Any] = {}
        for value in contents.first_nodes:
            if type(value) is Node:
                self.nodes[self.index[value.key]] = value
            elif type(value) is Topology:
                self.topologies[self.index[value.key]] = value
        self.present: Bools = np.array([node is not None for node in self.nodes], dtype=np.bool_)
        self._offered = [self._offer(node) for node in self.nodes]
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
        if not (node.reserved and self.settings.node_reservation):
            return node.allocatable
        return {r: max(n - node.reserved.get(r, 0), 0) for r, n in node.allocatable.items()}

    def charge(self, shape: Shape, node: int) -> None:
        """Take a pod's requests from a node."""
        try:
            for free, amount in self._bills.get(shape) or self._bill(shape):
                free[node] -= amount
        except ValueError:
            raise InputError(f"Node {self.names[node]}: its pods ask for more than 2^63") from None
        self.changes.append(node)

    def refund(self, shape: Shape, node: int) -> None:
        for free, amount in self._bills[shape]:
            free[node] += amount
        self.changes.append(node)

    def _bill(self, shape: Shape) -> list[tuple[Any, int]]:
        bill = self._bills[shape] = [
            (self.resource(PODS).free_at, 1),
            (self.resource(CPU).padded_free_at, shape.held[CPU]),
            (self.resource(MEMORY).padded_free_at, shape.held[MEMORY]),
        ]
        for name, amount in shape.request.items():
            bill.append((self.resource(name).free_at, amount))
        return bill

    def put(self, value: Object) -> int | None:
        """Apply an object, or delete what a `Ref` names. Returns the node that it changed."""
        gone = type(value) is Ref
        if value.kind not in (Node.kind, Topology.kind):
            table = self.objects.setdefault(value.kind, {})
            table.pop(value.key, None) if gone else table.update({value.key: value})
            return None
        if (number := self.index.get(value.key)) is None:
            return None
        self._derived.clear()
        if value.kind == Topology.kind:
            self.topologies[number] = value if isinstance(value, Topology) else None
            return number
        node = self.nodes[number] = value if isinstance(value, Node) else None
        self.present[number] = not gone
        offered = self._offered[number] = self._offer(node)
        for name, resource in self._resources.items():
            growth = offered.get(name, 0) - resource.allocatable[number]
            for column in (resource.allocatable, resource.free, resource.padded_free):
                column[number] += growth
            resource.everywhere = bool(resource.allocatable.all())
        return number

    def of_kind(self, kind: str) -> dict[str, Any]:
        return self.objects.get(kind, {})

    def derived(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Something that follows from the nodes alone, kept until one of them changes."""
        if key not in self._derived:
            self._derived[key] = work_out()
        found: T = self._derived[key]
        return found

    def grouped(self, key: Hashable, read: Callable[[Node], T], absent: T) -> tuple[Ints, list[T]]:
        """Each node's code, and the distinct value for each code. Code 0 is `absent`."""

        def encode() -> tuple[Ints, list[T]]:
            codes = {absent: 0}
            values = (absent if node is None else read(node) for node in self.nodes)
            column = [codes.setdefault(value, len(codes)) for value in values]
            return np.array(column, dtype=np.int64), list(codes)

        return self.derived(("grouped", key), encode)

    def label(self, key: str) -> tuple[Ints, list[str | None]]:
        return self.grouped(("label", key), lambda node: node.labels.get(key), None)

    def selected(self, selector: Selector) -> Bools:
        """The nodes whose labels meet every requirement."""
        chosen = self.present.copy()
        for requirement in selector:
            codes, values = self.label(requirement.key)
            chosen &= np.array([requirement.accepts(value) for value in values])[codes]
        return chosen

    def named(self, names: Iterable[str]) -> Bools:
        chosen = np.zeros(self.size, dtype=np.bool_)
        chosen[[self.index[name] for name in names if name in self.index]] = True
        return chosen
