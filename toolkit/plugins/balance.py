"""NodeResourcesBalancedAllocation: prefer the node whose resources would be equally full."""

import numpy as np

from toolkit.cluster.cluster import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Plugin, Score
from toolkit.kernels.arrays import Ints
from toolkit.kernels.scores import balanced_allocation
from toolkit.plugins.allocation import counts_in_score


class BalancedAllocation(Plugin):
    name = "NodeResourcesBalancedAllocation"

    def check(self, pod: PodState) -> Check:
        request, names = pod.shape.request, self.cluster.settings.balanced_resources
        amounts = {name: request.get(name, 0) for name in names if counts_in_score(name, request)}
        if not any(amounts.values()):
            return NOTHING
        parts = [(self.cluster.resource(name), amount) for name, amount in amounts.items()]
        everywhere = all(resource.everywhere for resource, _ in parts)

        def marks(nodes: Index) -> Ints:
            fractions, present = [], []
            for resource, amount in parts:
                size = resource.allocatable[nodes]
                used = np.minimum(size - resource.free[nodes] + amount, size)
                if not everywhere:
                    present.append(size > 0)
                    size = np.maximum(size, 1)
                fractions.append(used / size)
            return balanced_allocation(fractions, present or None)

        return Check(score=Score(marks))
