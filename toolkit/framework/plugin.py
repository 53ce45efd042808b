"""Where rules plug in: filters and scores here, and queue order and gang scheduler beside them."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from toolkit.cluster.cluster import Cluster, Index, scalar_view
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Bools, Column, Ints
from toolkit.model.pods import Grant, Shape

if TYPE_CHECKING:
    from toolkit.policies.policy import Rule


class Stage(IntEnum):
    """A node's reasons come from the first filter that rejects it, so order matters."""

    POD = 0  # about the pod alone; its message counts no nodes
    NARROWING = 1  # before any plugin's own filter
    NODES = 2


class Filter(NamedTuple):
    """Which nodes can take one pod."""

    passes: Callable[[Index], Bools]
    reasons: str | Callable[[Ints], Mapping[str, Bools]]  # for each text, which rejected nodes
    one: Callable[[int], bool] | None = None  # `passes` for one node, where that is faster
    copies: Callable[[], Ints] | None = None  # at most how many such pods each node can take
    stage: Stage = Stage.NODES
    relents: bool = False  # a node that it rejects may pass once that node is fuller

    @classmethod
    def fixed(cls, passes: Bools, reason: str, stage: Stage = Stage.NODES) -> list["Filter"]:
        """The filter for a verdict that only a change to a node can alter, if one is needed."""
        if passes.all():
            return []
        return [cls(passes.__getitem__, reason, scalar_view(passes).__getitem__, stage=stage)]


class Score(NamedTuple):
    """How good each node is for one pod: 0 to 100, after `normalise` if there is one."""

    marks: Callable[[Index], Ints] | int  # a number, where all nodes get the same
    one: Callable[[int], int] | None = None
    normalise: Callable[[Ints], Ints] | None = None  # over the feasible nodes
    error: Callable[[Ints], str | None] | None = None  # may abort the attempt
    feasible_only: bool = False  # it is costly, or makes no sense, where the pod does not fit

    @classmethod
    def fixed(cls, marks: Ints) -> "Score":
        return cls(marks.__getitem__, scalar_view(marks).__getitem__)

    def on(self, nodes: Ints) -> Ints:
        """The final marks, given that just `nodes` are feasible."""
        if isinstance(self.marks, int):
            return np.full(len(nodes), self.marks, dtype=np.int64)
        marks = self.marks(nodes)
        return self.normalise(marks) if self.normalise else marks


class Check(NamedTuple):
    """What one rule has to say about one pod."""

    filters: Sequence[Filter] = ()
    score: Score | None = None
    # On the chosen node: add to what the pod is granted there, or say why that failed.
    reserve: Callable[[int, Grant], Grant | str] | None = None


NOTHING = Check()


class Plugin:
    """One placement rule, made anew for each run."""

    name = ""
    # True if its verdict on a node depends on that node and the pod's shape and priority alone.
    # It is then asked once for each shape, and its verdicts are cached.
    local = True
    reads_labels = False  # a local rule that also depends on the pod's namespace and labels

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def is_needed(self) -> bool:
        """False if no pod of the scenario concerns it, so that it costs nothing."""
        return True

    def check(self, pod: PodState) -> Check:
        raise NotImplementedError

    def book(self, pod: PodState) -> None:
        """The pod has taken `pod.node`, with `pod.grant`."""

    def release(self, pod: PodState, *, ran: bool) -> None:
        """The pod is leaving `pod.node`. If it never `ran`, no trace of it may stay."""

    def node_changed(self, node: int) -> None:
        """The Node or its topology was applied or deleted."""


class Totals(NamedTuple):
    """Weighted sums for one shape of pod, and -1 where it does not fit."""

    few: Callable[[int, Any], None]  # writes the totals for the nodes of the last so many changes
    many: Callable[[Index], Column]


class Shortcut:
    """Does the work of several local rules at once, for the cache alone."""

    covers: Sequence["Rule"] = ()

    def totals(self, shape: Shape) -> Totals | None:
        """None for a shape that it leaves to the rules themselves."""
        raise NotImplementedError

    def together(self, shapes: Sequence[Shape]) -> Callable[[Ints], Column]:
        """`many` for several shapes that it has totals for, as [node, shape]."""
        raise NotImplementedError

    def node_changed(self, node: int) -> None:
        """The Node was applied or deleted."""
