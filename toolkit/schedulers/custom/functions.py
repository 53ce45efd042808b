"""A user's plain function as a filter or a score."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from toolkit.cluster.changes import ROOM_CHANGES, Change
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Filter, Plugin, Score
from toolkit.kernels.arrays import Bools, Column, Ints
from toolkit.model.errors import InputError
from toolkit.model.reasons import Code, Reason
from toolkit.model.units import SECOND
from toolkit.schedulers.custom.faults import FunctionError, checked_resource
from toolkit.schedulers.ordering import expected_time, name_of


class PodView:
    """The pod that a rule is asked about."""

    def __init__(self, pod: PodState, cluster: Cluster, *, cached: bool) -> None:
        self._cluster = cluster
        self._pod, self._state = pod.pod, None if cached else pod
        self.priority, self.namespace = pod.priority, pod.pod.namespace

    def request(self, resource: str) -> int:
        """CPU in millicores, the rest in base units."""
        return self._pod.shape.request.get(checked_resource(self._cluster, resource), 0)

    @property
    def labels(self) -> Mapping[str, str]:
        return dict(self._pod.labels)

    @property
    def name(self) -> str:
        return self._own("name").pod.name

    @property
    def gang(self) -> str | None:
        membership = self._own("gang").pod.membership
        return membership.gang if membership else None

    @property
    def duration(self) -> float:
        return expected_time(self._own("duration")) / SECOND

    def _own(self, field: str) -> PodState:
        if self._state is None:
            raise AttributeError(
                f"a cached rule serves all pods alike, so it cannot read `{field}`"
            )
        return self._state


class NodesView:
    """N nodes, as a column for each question."""

    def __init__(self, cluster: Cluster, nodes: Index) -> None:
        self._cluster, self._nodes = cluster, np.arange(cluster.size)[nodes]

    def __len__(self) -> int:
        return len(self._nodes)

    def allocatable(self, resource: str) -> Ints:
        return self._cluster.resource(checked_resource(self._cluster, resource)).allocatable[
            self._nodes
        ]

    def free(self, resource: str) -> Ints:
        return self._cluster.resource(checked_resource(self._cluster, resource)).free[self._nodes]

    def label(self, key: str) -> Column:
        """None where a node lacks it."""
        codes, values = self._cluster.nodes.label(key)
        return np.array(values, dtype=object)[codes[self._nodes]]

    @property
    def name(self) -> Column:
        nodes = self._cluster.nodes
        return nodes.derived("names", lambda: np.array(nodes.names))[self._nodes]


NodeFunction = Callable[[PodView, NodesView], ArrayLike]


class FunctionRule(Plugin):
    is_constraint = True
    changes = ROOM_CHANGES | {Change.POD_STARTED, Change.NODE_GONE}

    def __init__(
        self,
        cluster: Cluster,
        arguments: None,
        *,
        function: NodeFunction,
        scores: bool,
        cached: bool,
    ) -> None:
        super().__init__(cluster)
        self.function, self.scores, self.local = function, scores, cached
        self.name = name_of(function)
        self.title = f"the {'score' if scores else 'filter'} {self.name}"

    def likeness(self, pod: PodState) -> Hashable:
        return pod.pod.namespace, *pod.pod.labels.items()

    def check(self, pod: PodState) -> Check:
        view = PodView(pod, self.cluster, cached=self.local)
        if self.scores:
            return Check(score=Score(lambda nodes: self._points(view, nodes), feasible_only=True))
        reason = Reason(self.name, Code.OWN_RULE, f"node(s) didn't pass {self.name}")
        return Check([Filter(lambda nodes: self._passes(view, nodes), reason, relents=True)])

    def _call(self, pod: PodView, index: Index) -> Column:
        nodes = NodesView(self.cluster, index)
        try:
            column: Any = np.asarray(self.function(pod, nodes))
        except Exception as error:
            raise FunctionError(self.title, error) from error
        if column.shape != (len(nodes),):
            wanted = f"one value for each node, shape ({len(nodes)},)"
            raise InputError(f"{self.title} must return {wanted}; it returned shape {column.shape}")
        return np.asarray(column)

    def _passes(self, pod: PodView, nodes: Index) -> Bools:
        column = self._call(pod, nodes)
        if column.dtype.kind != "b":
            raise InputError(f"{self.title} must return booleans, not {column.dtype}")
        return column

    def _points(self, pod: PodView, nodes: Index) -> Ints:
        column = self._call(pod, nodes)
        if column.dtype.kind not in "biuf":
            raise InputError(f"{self.title} must return numbers, not {column.dtype}")
        if len(wrong := column[~((column >= 0) & (column <= 100))]):
            raise InputError(f"{self.title} must return scores from 0 to 100, not {wrong[0]}")
        return column.astype(np.int64)
