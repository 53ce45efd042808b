"""NodeResourcesFit: is there room, and how much would be left?"""

import numpy as np

from toolkit.cluster.cluster import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Filter, Plugin, Score
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Shape
from toolkit.model.units import PODS
from toolkit.plugins.allocation import allocation_score, scored_resources

TOO_MANY_PODS = "Too many pods"


class NodeResourcesFit(Plugin):
    name = "NodeResourcesFit"

    def check(self, pod: PodState) -> Check:
        return Check([self._filter(pod.shape)], self._score(pod.shape))

    def is_ignored(self, name: str) -> bool:
        settings = self.cluster.settings
        group, slash, _ = name.partition("/")
        listed = name in settings.ignored_resources or group in settings.ignored_resource_groups
        return listed and bool(slash) and not group.endswith("kubernetes.io")

    def _filter(self, shape: Shape) -> Filter:
        settings = self.cluster.settings
        wanted = {name: amount for name, amount in shape.request.items() if amount}
        if settings.ignored_resources or settings.ignored_resource_groups:
            wanted = {name: amount for name, amount in wanted.items() if not self.is_ignored(name)}
        wanted[PODS] = 1
        needs = [(self.cluster.resource(name), amount) for name, amount in wanted.items()]
        views = [(resource.free_at, amount) for resource, amount in needs]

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

        def reasons(nodes: Ints) -> dict[str, Bools]:
            return {
                TOO_MANY_PODS if name == PODS else f"Insufficient {name}": r.free[nodes] < amount
                for name, (r, amount) in zip(wanted, needs)
            }

        def copies() -> Ints:
            most = needs[0][0].free // needs[0][1]
            for resource, amount in needs[1:]:
                most = np.minimum(most, resource.free // amount)
            return np.maximum(most, 0)

        return Filter(passes, reasons, one, copies)

    def _score(self, shape: Shape) -> Score:
        scoring = self.cluster.settings.fit_scoring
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

        def marks(nodes: Index) -> Ints:
            return score(
                [
                    (w, free[nodes] - n, r.allocatable[nodes], r.everywhere)
                    for w, free, n, r in parts
                ]
            )

        return Score(marks)
