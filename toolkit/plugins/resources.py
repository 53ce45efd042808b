"""NodeResourcesFit: is there room, and how much would be left?"""

from functools import lru_cache

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import Index, scalar_view
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Filter, Plugin, Score, Toll
from toolkit.kernels.arrays import Bools, Ints, highest
from toolkit.model.pods import Shape
from toolkit.model.reasons import Code, Reason
from toolkit.model.settings import FitArguments
from toolkit.model.units import PODS
from toolkit.plugins.allocation import (
    Side,
    allocation_score,
    least_allocated_twin,
    scored_resources,
)


class NodeResourcesFit(Plugin):
    name = "NodeResourcesFit"
    arguments = FitArguments()

    def check(self, pod: PodState) -> Check:
        ignores = self.arguments.ignores
        wanted = {name: n for name, n in pod.shape.request.items() if n and not ignores(name)}
        return Check([room_filter(self.cluster, wanted)], self._score(pod.shape))

    def _score(self, shape: Shape) -> Score:
        scoring = self.arguments.scoring_strategy
        score = allocation_score(scoring)
        parts = []
        for name, weight in scored_resources(scoring, shape.request):
            resource, padded = self.cluster.resource(name), name in shape.incoming
            amount = shape.incoming[name] if padded else shape.request.get(name, 0)
            parts.append(
                (weight, resource.padded_free if padded else resource.free, amount, resource)
            )
        if not any(part[3].everywhere or part[3].allocatable.any() for part in parts):
            return Score(0)

        def points(nodes: Index) -> Ints:
            return score(
                [
                    (w, free[nodes] - n, r.allocatable[nodes], r.everywhere)
                    for w, free, n, r in parts
                ]
            )

        if scoring.strategy != "LeastAllocated" or len(parts) != 2:
            return Score(points)
        sides: list[Side] = [(w, scalar_view(free), n, r) for w, free, n, r in parts]
        return Score(points, least_allocated_twin(*sides))


def room_filter(cluster: Cluster, wanted: dict[str, int]) -> Filter:
    """For those amounts, and a pod's slot."""
    wanted[PODS] = 1
    needs = [(cluster.resource(name), amount) for name, amount in wanted.items()]
    views = [(resource.free_at, amount) for resource, amount in needs]
    views[:-1] = views[-2::-1]  # extended resources run out first, and pod slots last

    def passes(nodes: Index) -> Bools:
        fits = needs[0][0].free[nodes] >= needs[0][1]
        for resource, amount in needs[1:]:
            fits &= resource.free[nodes] >= amount
        return fits

    def one(node: int) -> bool:
        for free, amount in views:  # noqa: SIM110 (a generator would triple the cost)
            if free[node] < amount:
                return False
        return True

    def reasons(nodes: Ints) -> dict[Reason, Bools]:
        found = {}
        for name, (resource, amount) in zip(wanted, needs):
            free = resource.free[nodes]
            if np.count_nonzero(short := free < amount):
                missing = amount - highest(free[short])
                too_small = short & (resource.allocatable[nodes] < amount * (name != PODS))
                if np.count_nonzero(too_small):
                    found[_insufficient(name, missing, curable=False)] = too_small
                found[_insufficient(name, missing)] = short ^ too_small
        return found

    def copies() -> Ints:
        most = needs[0][0].free // needs[0][1]
        for resource, amount in needs[1:]:
            most = np.minimum(most, resource.free // amount)
        return np.maximum(most, 0)

    def tolls() -> list[Toll]:
        return [Toll(_insufficient(r), own.free - n, r) for r, (own, n) in zip(wanted, needs)]

    return Filter(passes, reasons, one, copies, tolls=tolls)


@lru_cache(maxsize=1024)
def _insufficient(resource: str, missing: int = 0, *, curable: bool = True) -> Reason:
    text = "Too many pods" if resource == PODS else f"Insufficient {resource}"
    return Reason(NodeResourcesFit.name, Code.ROOM, text, curable, (resource,), missing)
