"""The nodes as arrays. A node keeps its index for a whole run, even while it does not exist."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from toolkit.formats.contents import Contents
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.events import Object
from toolkit.model.nodes import Node, Topology
from toolkit.model.selectors import NodeTerm, Selector

T = TypeVar("T")
Index = slice | Ints  # some of the nodes
ALL = slice(None)
MAX_KEPT = 500  # things that follow from their traits, each as large as the cluster


def scalar_view(values: Any) -> Any:
    """The same memory, of which Python reads and writes one number several times faster."""
    return memoryview(values)


class _OfTraits(NamedTuple):
    """What follows from the nodes' traits: names, labels, taints, cordons and images.

    A scenario's runs and what-ifs share it, so nothing in it may refer to a run.
    """

    groupings: dict[Hashable, Any]
    others: dict[Hashable, Any]


class Nodes:
    def __init__(self, contents: Contents) -> None:
        self.names = contents.node_names
        self.index = {name: number for number, name in enumerate(self.names)}
        self.topologies: list[Topology | None] = [None] * len(self.names)
        self._nodes: list[Node | None] = [None] * len(self.names)
        self._derived: dict[Hashable, Any] = {}
        self._of_traits: _OfTraits = contents.settled.latest(
            Nodes, contents.node_traits, lambda: _OfTraits({}, {})
        )
        for node in contents.first_nodes:
            self._nodes[self.index[node.key]] = node
        for topology in contents.first_topologies:
            self.topologies[self.index[topology.key]] = topology
        self.present: Bools = np.array([node is not None for node in self._nodes], dtype=np.bool_)

    def __getitem__(self, number: int) -> Node | None:
        return self._nodes[number]

    def __iter__(self) -> Iterator[Node | None]:
        return iter(self._nodes)

    def put(self, value: Object) -> int | None:
        """Apply a Node or a topology, or delete what a `Ref` names. Returns the node's index."""
        if (number := self.index.get(value.key)) is None:
            return None
        self.forget()
        if value.kind == Topology.kind:
            self.topologies[number] = value if isinstance(value, Topology) else None
        else:
            self._nodes[number] = value if isinstance(value, Node) else None
            self.present[number] = isinstance(value, Node)
        return number

    def forget(self) -> None:
        self._derived, self._of_traits = {}, _OfTraits({}, {})

    def derived(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Something that follows from the nodes alone, kept until one of them changes."""
        if key not in self._derived:
            self._derived[key] = work_out()
        found: T = self._derived[key]
        return found

    def of_traits(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """The same for something that follows from their traits alone."""
        known = self._of_traits.others
        if (found := known.get(key)) is None:
            if len(known) >= MAX_KEPT:
                known.clear()
            found = known[key] = work_out()
        return found

    def grouped(self, key: Hashable, read: Callable[[Node], T], absent: T) -> tuple[Ints, list[T]]:
        """By a trait: each node's code, and the value for each code. Code 0 is `absent`."""

        known: dict[Hashable, tuple[Ints, list[T]]] = self._of_traits.groupings
        if key not in known:
            codes = {absent: 0}
            values = (absent if node is None else read(node) for node in self._nodes)
            column = [codes.setdefault(value, len(codes)) for value in values]
            known[key] = np.array(column, dtype=np.int64), list(codes)
        return known[key]

    def label(self, key: str) -> tuple[Ints, list[str | None]]:
        return self.grouped(("label", key), lambda node: node.labels.get(key), None)

    def selected(self, selector: Selector) -> Bools:
        """The nodes whose labels meet every requirement. The caller must not change it."""
        return self.of_traits(("selected", selector), partial(self._selected, selector))

    def _selected(self, selector: Selector) -> Bools:
        chosen = self.present.copy()
        for requirement in selector:
            codes, values = self.label(requirement.key)
            if requirement.operator == "In":  # without a look at each of the nodes' names
                known = self.of_traits(("codes", requirement.key), partial(_positions, values))
                accepted = np.zeros(len(values), dtype=np.bool_)
                accepted[[known[value] for value in requirement.values if value in known]] = True
            else:
                accepted = np.array([requirement.accepts(value) for value in values])
            chosen &= accepted[codes]
        chosen.flags.writeable = False
        return chosen

    def matching(self, terms: Iterable[NodeTerm]) -> Bools:
        """The nodes that meet any of the terms. An empty term is met by none."""
        chosen = np.zeros(len(self.names), dtype=np.bool_)
        for term in terms:
            meeting = self.selected(term.labels) & bool(term.labels or term.names)
            for requirement in term.names:
                meeting &= self.named(requirement.values) == (requirement.operator == "In")
            chosen |= meeting
        return chosen

    def named(self, names: Iterable[str]) -> Bools:
        chosen = np.zeros(len(self.names), dtype=np.bool_)
        chosen[[self.index[name] for name in names if name in self.index]] = True
        return chosen


def _positions(values: list[T]) -> dict[T, int]:
    return {value: position for position, value in enumerate(values)}
