"""The cache's way to do the work of several local rules at once. The rules know nothing of it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from toolkit.cluster.nodes import Index
from toolkit.kernels.arrays import Column, Ints
from toolkit.model.pods import Shape


class Totals(NamedTuple):
    """Weighted sums for one shape of pod, and -1 where it does not fit."""

    few: Callable[[int, Any], None]  # writes the totals of the last so many nodes that were touched
    many: Callable[[Index], Column]


class Together(NamedTuple):
    """`many` for several shapes that have `Totals`, as [node, shape]."""

    add: Callable[[Shape], None]
    many: Callable[[Ints], Column]


class Shortcut:
    covers: Sequence[str] = ()  # the names of those rules

    def totals(self, shape: Shape) -> Totals | None:
        """None for a shape that it leaves to the rules themselves."""
        raise NotImplementedError

    def together(self, most: int) -> Together:
        """For up to so many shapes."""
        raise NotImplementedError

    def node_changed(self, node: int) -> None:
        """The Node was applied or deleted."""
