"""NodeResourcesBalancedAllocation: prefer the node whose resources would be equally full."""

from collections.abc import Callable

import numpy as np

from toolkit.engine.cluster import Index, Resource
from toolkit.engine.seams import NOTHING, Check, Plugin, Score
from toolkit.engine.state import PodState
from toolkit.kernels.arrays import Ints
from toolkit.kernels.scores import balanced_allocation
from toolkit.plugins.marks import counts_in_score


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

        return Check(score=Score(marks, _twin(*parts[0], *parts[1]) if len(parts) == 2 else None))


def _twin(a: Resource, amount_a: int, b: Resource, amount_b: int) -> Callable[[int], int]:
    size_a, free_a, size_b, free_b = a.allocatable_at, a.free_at, b.allocatable_at, b.free_at

    def one(node: int) -> int:
        # As floats first: Python would divide large integers more exactly than Go does.
        whole_a, whole_b = size_a[node], size_b[node]
        if not (whole_a and whole_b):
            return 100
        full_a = (whole_a - free_a[node] + amount_a) / float(whole_a)
        full_b = (whole_b - free_b[node] + amount_b) / float(whole_b)
        gap = (full_a if full_a < 1.0 else 1.0) - (full_b if full_b < 1.0 else 1.0)
        return int((1.0 - abs(gap / 2.0)) * 100.0)

    return one
