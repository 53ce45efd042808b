"""NodeUnschedulable and TaintToleration: nodes that keep pods away."""

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Score
from toolkit.kernels.arrays import Ints
from toolkit.kernels.scores import share_of_best
from toolkit.model.nodes import Node
from toolkit.model.selectors import Taint, Toleration

UNSCHEDULABLE = "node(s) were unschedulable"
UNTOLERATED = "node(s) had untolerated taint(s)"
CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
HARD, SOFT = ("NoSchedule", "NoExecute"), ("PreferNoSchedule",)


class NodeUnschedulable(Plugin):
    name = "NodeUnschedulable"

    def is_needed(self) -> bool:
        return any(node.unschedulable for node in self.cluster.contents.ever(Node))

    def check(self, pod: PodState) -> Check:
        if any(toleration.tolerates(CORDON) for toleration in pod.shape.tolerations):
            return NOTHING
        codes, _ = self.cluster.grouped("cordoned", lambda node: node.unschedulable, False)
        return Check(Filter.fixed(codes == 0, UNSCHEDULABLE))


class TaintToleration(Plugin):
    name = "TaintToleration"

    def check(self, pod: PodState) -> Check:
        tolerations = pod.shape.tolerations
        return self.cluster.derived((self.name, tolerations), lambda: self._check(tolerations))

    def _check(self, tolerations: tuple[Toleration, ...]) -> Check:
        soft = untolerated(self.cluster, tolerations, SOFT)
        return Check(
            Filter.fixed(untolerated(self.cluster, tolerations, HARD) == 0, UNTOLERATED),
            Score(soft.__getitem__, normalise=lambda raw: 100 - share_of_best(raw))
            if soft.any()
            else Score(100),
        )


def untolerated(
    cluster: Cluster, tolerations: tuple[Toleration, ...], effects: tuple[str, ...]
) -> Ints:
    """How many taints with one of `effects` each node has that nothing tolerates."""
    none: tuple[Taint, ...] = ()
    codes, kinds = cluster.grouped("taints", lambda node: node.taints, none)
    counts = [
        sum(t.effect in effects and not any(o.tolerates(t) for o in tolerations) for t in taints)
        for taints in kinds
    ]
    return np.array(counts, dtype=np.int64)[codes]
