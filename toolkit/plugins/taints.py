"""NodeUnschedulable and TaintToleration: nodes that keep pods away."""

from operator import attrgetter

import numpy as np

from toolkit.cluster.nodes import Nodes
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Score
from toolkit.kernels.arrays import Bools, Ints
from toolkit.kernels.scores import share_of_best
from toolkit.model.disruption import Drain
from toolkit.model.nodes import Node
from toolkit.model.reasons import Code, Reason
from toolkit.model.selectors import Taint, Toleration

UNSCHEDULABLE = Reason("NodeUnschedulable", Code.FORBIDDEN, "node(s) were unschedulable")
UNTOLERATED = Reason("TaintToleration", Code.FORBIDDEN, "node(s) had untolerated taint(s)")
CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
Effects = tuple[str, ...]
HARD, SOFT = ("NoSchedule", "NoExecute"), ("PreferNoSchedule",)
_is_cordoned = attrgetter("unschedulable")


class NodeUnschedulable(Plugin):
    name = UNSCHEDULABLE.plugin
    is_constraint = True

    def is_needed(self) -> bool:
        contents = self.cluster.contents
        return bool(contents.ever(Drain)) or any(map(_is_cordoned, contents.ever(Node)))

    def check(self, pod: PodState) -> Check:
        if any(toleration.tolerates(CORDON) for toleration in pod.shape.tolerations):
            return NOTHING
        codes, _ = self.cluster.nodes.grouped("cordoned", _is_cordoned, False)
        return Check(Filter.fixed(codes == 0, UNSCHEDULABLE))


class TaintToleration(Plugin):
    name = UNTOLERATED.plugin
    is_constraint = True

    def check(self, pod: PodState) -> Check:
        tolerations = pod.shape.tolerations
        return self.cluster.nodes.of_traits(
            (self.name, tolerations), lambda: self._check(tolerations)
        )

    def _check(self, tolerations: tuple[Toleration, ...]) -> Check:
        nodes = self.cluster.nodes
        codes, blocking = _untolerated_by_kind(nodes, tolerations, HARD)
        distinct = {taints: number for number, taints in enumerate(dict.fromkeys(blocking))}
        numbers = np.array([distinct[taints] for taints in blocking])
        sentences = {UNTOLERATED._replace(taints=t): n for t, n in distinct.items() if t}

        def reasons(rejected: Ints) -> dict[Reason, Bools]:
            own = numbers[codes[rejected]]
            return {reason: own == number for reason, number in sentences.items()}

        soft = untolerated(nodes, tolerations, SOFT)
        return Check(
            Filter.fixed(tolerated_nodes(nodes, tolerations), reasons),
            Score(soft.__getitem__, normalise=lambda raw: 100 - share_of_best(raw))
            if soft.any()
            else Score(100),
        )


def untolerated(nodes: Nodes, tolerations: tuple[Toleration, ...], effects: Effects) -> Ints:
    """How many taints with one of `effects` each node has that nothing tolerates."""
    codes, kinds = _untolerated_by_kind(nodes, tolerations, effects)
    return np.array(list(map(len, kinds)), dtype=np.int64)[codes]


def _untolerated_by_kind(
    nodes: Nodes, tolerations: tuple[Toleration, ...], effects: Effects
) -> tuple[Ints, list[tuple[Taint, ...]]]:
    def counts(taint: Taint) -> bool:
        return taint.effect in effects and not any(own.tolerates(taint) for own in tolerations)

    none: tuple[Taint, ...] = ()
    codes, kinds = nodes.grouped("taints", lambda node: node.taints, none)
    return codes, [tuple(filter(counts, taints)) for taints in kinds]


def tolerated_nodes(nodes: Nodes, tolerations: tuple[Toleration, ...]) -> Bools:
    """Those whose taints let such a pod be scheduled."""
    tolerated: Bools = untolerated(nodes, tolerations, HARD) == 0
    return tolerated
