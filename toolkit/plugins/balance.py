"""NodeResourcesBalancedAllocation: prefer the node whose resources would be equally full."""

import numpy as np

from toolkit.cluster.ledgers import Resource
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Plugin, Score
from toolkit.kernels.arrays import Ints
from toolkit.kernels.scores import balance_of_two_one, balanced_allocation, balanced_allocation_one
from toolkit.model.settings import BalanceArguments
from toolkit.plugins.allocation import counts_in_score


class BalancedAllocation(Plugin):
    name = "NodeResourcesBalancedAllocation"
    arguments = BalanceArguments()

    def check(self, pod: PodState) -> Check:
        request, names = pod.shape.request, self.arguments.resources
        amounts = {name: request.get(name, 0) for name in names if counts_in_score(name, request)}
        if not any(amounts.values()):
            return NOTHING
        parts = [(self.cluster.resource(name), amount) for name, amount in amounts.items()]
        everywhere = all(resource.everywhere for resource, _ in parts)

        def points(nodes: Index) -> Ints:
            fractions, present = [], []
            for resource, amount in parts:
                size = resource.allocatable[nodes]
                used = np.minimum(size - resource.free[nodes] + amount, size)
                if not everywhere:
                    present.append(size > 0)
                    size = np.maximum(size, 1)
                fractions.append(used / size)
            return balanced_allocation(fractions, present or None)

        def one(node: int) -> int:
            return balance_of_two_one(_fullness(*parts[0], node), _fullness(*parts[1], node))

        def any_one(node: int) -> int:
            present = [_fullness(r, amount, node) for r, amount in parts if r.allocatable_at[node]]
            if len(present) > 2:
                return balanced_allocation_one(present)
            return balance_of_two_one(*present) if len(present) == 2 else 100

        return Check(score=Score(points, one if everywhere and len(parts) == 2 else any_one))


def _fullness(resource: Resource, amount: int, node: int) -> float:
    size = resource.allocatable_at[node]
    return float(min(size - resource.free_at[node] + amount, size)) / float(size)
