"""What a placement rule is: a plugin, which answers for each pod with filters and a score."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from toolkit.cluster.changes import ROOM_CHANGES
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import Index, scalar_view
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Grant
from toolkit.model.reasons import Reason

# For some nodes that a filter has rejected: each reason, and to which of them it applies.
Reasons = Callable[[Ints], Mapping[Reason, Bools]]
# On the chosen node: add to what the pod is granted there, or say why that failed.
Reserve = Callable[[int, Grant], Grant | Reason]


class Stage(IntEnum):
    """A node's reasons come from the first filter that rejects it, so order matters."""

    POD = 0  # about the pod alone; its message counts no nodes
    NARROWING = 1  # before any plugin's own filter
    NODES = 2
    GUESSES = 3  # it rests on a default that the cluster may not have, so others speak first


class Toll(NamedTuple):
    """Part of a filter as a sum, so that preemption can work it out on all nodes at once.

    It passes where `spare` is not negative. A pod that leaves a node adds its `share` there.
    """

    reason: Reason
    spare: Ints
    share: str | Callable[[PodState], int]  # a name stands for the pod's request of that resource
    holders: Bools | None = None  # where pods have a share, if that can be negative


Tolls = Callable[[], Sequence[Toll]]


class Filter(NamedTuple):
    """Which nodes can take one pod."""

    passes: Callable[[Index], Bools]
    reasons: Reason | Reasons
    one: Callable[[int], bool] | None = None  # the scalar twin of `passes`, where that is faster
    copies: Callable[[], Ints] | None = None  # at most how many such pods each node can take
    stage: Stage = Stage.NODES
    relents: bool = False  # a node that it rejects may pass once more pods are placed
    error: Callable[[Ints], Reason | None] | None = None  # on any of these, it ends the attempt
    tolls: Tolls | None = None
    is_fixed: bool = False

    def rejections(self, failed: Ints) -> dict[Reason, Ints]:
        """For some nodes that it has rejected: each reason, with those that it applies to."""
        if isinstance(self.reasons, Reason):
            return {self.reasons: failed}
        return {
            why: failed[where]
            for why, where in self.reasons(failed).items()
            if np.count_nonzero(where)
        }

    @classmethod
    def fixed(
        cls,
        passes: Bools,
        reasons: Reason | Reasons,
        stage: Stage = Stage.NODES,
        *,
        relents: bool = False,
        tolls: Tolls | None = None,
    ) -> list["Filter"]:
        """The filter for a verdict that is worked out already, if it rejects any node."""
        if np.count_nonzero(passes) == len(passes):
            return []
        one = scalar_view(passes).__getitem__
        return [cls(passes.__getitem__, reasons, one, None, stage, relents, None, tolls, True)]

    @classmethod
    def of_toll(cls, toll: Toll, *, relents: bool = False) -> list["Filter"]:
        return cls.fixed(toll.spare >= 0, toll.reason, relents=relents, tolls=lambda: [toll])

    @classmethod
    def nowhere(cls, reason: Reason, stage: Stage = Stage.NODES) -> "Filter":
        """For a rule that is not local."""
        return cls(lambda nodes: np.zeros_like(nodes, dtype=np.bool_), reason, stage=stage)


class Score(NamedTuple):
    """How good each node is for one pod: 0 to 100, after `normalise` if there is one."""

    points: Callable[[Index], Ints] | int  # a number, where all nodes get the same
    one: Callable[[int], int] | None = None  # its scalar twin
    normalise: Callable[[Ints], Ints] | None = None  # over the feasible nodes
    error: Callable[[Ints], Reason | None] | None = None  # may abort the attempt
    feasible_only: bool = False  # it is costly, or makes no sense, where the pod does not fit

    @classmethod
    def fixed(cls, points: Ints) -> "Score":
        return cls(points.__getitem__, scalar_view(points).__getitem__)

    def on(self, nodes: Ints) -> Ints:
        """The final scores, given that just `nodes` are feasible."""
        if isinstance(self.points, int):
            return np.full(len(nodes), self.points, dtype=np.int64)
        points = self.points(nodes)
        return self.normalise(points) if self.normalise else points


class Check(NamedTuple):
    """What one rule has to say about one pod."""

    filters: Sequence[Filter] = ()
    score: Score | None = None
    reserve: Reserve | None = None


NOTHING = Check()


class Plugin:
    """One placement rule, made anew for each run. What pods take, it reads from a ledger."""

    name = ""
    arguments: Any = None  # its defaults. A configuration's replace them whole
    changes = ROOM_CHANGES  # what can alter its verdict: these wake pods, and drop cached rows
    # True if its verdict on a node depends on that node and the pod's shape and priority alone.
    # It is then asked once for each shape, and its verdicts are cached.
    local = True
    selects_pods = False  # it is not local, and reads only a pod's labels, owner and selectors
    has_fractions = False  # its score is a float
    is_constraint = False  # its filter says where a pod may go, not whether there is room
    is_storage = False  # it is about the pod's volumes or devices

    def __init__(self, cluster: Cluster, arguments: Any = None) -> None:
        self.cluster = cluster
        if arguments is not None:
            self.arguments = arguments

    def is_needed(self) -> bool:
        """False if no pod of the scenario concerns it, so that it costs nothing."""
        return True

    def prepare(self) -> None:
        """Called once, if it is needed: the place to ask the cluster for ledgers."""

    def likeness(self, pod: PodState) -> Hashable:
        """What else a local rule reads of a pod, if anything."""

    def counts_peers(self, pod: PodState) -> bool:
        """Whether its filter depends on which pods of the same namespace are where."""
        return False

    def check(self, pod: PodState) -> Check:
        raise NotImplementedError
