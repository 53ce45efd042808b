"""NodeAffinity: the node selector, and the required and preferred node terms."""

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Score, Stage
from toolkit.kernels.arrays import Bools
from toolkit.kernels.scores import share_of_best
from toolkit.model.pods import Shape
from toolkit.model.reasons import Code, Reason
from toolkit.model.selectors import NodeTerm
from toolkit.model.settings import NodeAffinityArguments

NAME = "NodeAffinity"
MISMATCH = Reason(NAME, Code.FORBIDDEN, "node(s) didn't match Pod's node affinity/selector")
NOT_NAMED = Reason(NAME, Code.FORBIDDEN, f"node(s) didn't satisfy plugin(s) [{NAME}]")
ENFORCED = Reason(NAME, Code.FORBIDDEN, "node(s) didn't match scheduler-enforced node affinity")
CONFLICT = Reason(NAME, Code.FORBIDDEN, "pod affinity terms conflict")


class NodeAffinity(Plugin):
    name = NAME
    arguments = NodeAffinityArguments()
    is_constraint = True

    def check(self, pod: PodState) -> Check:
        shape = pod.shape
        if shape.preferred_nodes or shape.required_nodes or not shape.node_selector:
            return self._check(shape)
        key = self.arguments, shape.node_selector, shape.required_nodes
        return self.cluster.nodes.of_traits(key, lambda: self._check(shape))

    def _check(self, shape: Shape) -> Check:
        cluster = self.cluster
        added, preferred = self.arguments.required, self.arguments.preferred + shape.preferred_nodes
        if not (shape.node_selector or preferred) and shape.required_nodes is added is None:
            return NOTHING
        filters = self._narrowing(shape.required_nodes or ())
        filters += [] if added is None else Filter.fixed(cluster.nodes.matching(added), ENFORCED)
        filters += Filter.fixed(allowed_nodes(cluster, shape), MISMATCH)
        if not preferred:
            return Check(filters)
        raw = np.zeros(cluster.size, dtype=np.int64)
        for weight, term in preferred:
            raw += weight * cluster.nodes.matching([term])
        return Check(filters, Score(raw.__getitem__, normalise=share_of_best))

    def _narrowing(self, terms: tuple[NodeTerm, ...]) -> list[Filter]:
        """Where every term names its nodes, the scheduler never looks at the others."""
        listed = [[set(r.values) for r in term.names if r.operator == "In"] for term in terms]
        if not listed or not all(listed):
            return []
        names = set().union(*(set.intersection(*sets) for sets in listed))
        reason, stage = (NOT_NAMED, Stage.NARROWING) if names else (CONFLICT, Stage.POD)
        return Filter.fixed(self.cluster.nodes.named(names), reason, stage)


def allowed_nodes(cluster: Cluster, shape: Shape) -> Bools:
    allowed = cluster.nodes.selected(shape.node_selector)
    required = shape.required_nodes
    return allowed if required is None else allowed & cluster.nodes.matching(required)
