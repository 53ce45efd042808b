"""A tree of names: of queues, cohorts or domains."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter


class Tree:
    """Those with the parent "" stand at the top. So do those whose line is broken."""

    def __init__(self, parents: Mapping[str, str], noun: str) -> None:
        self.parents, self.fault = dict(parents), ""  # what is wrong with it, in words
        for name, parent in parents.items():
            if parent and parent not in parents:
                self.parents[name] = ""
                self.fault = f"the parent {parent} of the {noun} {name} is missing"
        self.cycle: list[str] = []
        while cycle := self._find_cycle():
            self.cycle += cycle
            self.parents[cycle[0]] = ""
            self.fault = f"the {noun}s {' > '.join(cycle)} form a cycle"
        self._children: dict[str, list[str]] = {}
        for name, parent in self.parents.items():
            self._children.setdefault(parent, []).append(name)

    def _find_cycle(self) -> list[str]:
        try:
            TopologicalSorter({name: [parent] for name, parent in self.parents.items()}).prepare()
        except CycleError as error:
            return list(error.args[1])
        return []

    def children(self, name: str) -> list[str]:
        return self._children.get(name, [])

    def line(self, name: str) -> list[str]:
        """Itself, and then its ancestors."""
        line = [name]
        while parent := self.parents.get(line[-1]):
            line.append(parent)
        return line

    def family(self, name: str) -> list[str]:
        """Itself and its descendants, each after its parent."""
        family = [name]
        for member in family:
            family += self.children(member)
        return family
