"""The placement rules that are Volcano's own: its test for room, and `binpack`."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import Index, scalar_view
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Plugin, Score
from toolkit.kernels.arrays import Bools, Floats, Ints
from toolkit.kernels.scores import packing_score
from toolkit.model.reasons import Code, Reason
from toolkit.model.units import CPU, MEMORY, PODS
from toolkit.plugins.resources import room_filter

ROOM = "room"
NO_SLOT = Reason("predicates", Code.ROOM, "node(s) pod number exceeded", True, (PODS,))


class Lag:
    """Within a session, victims have left the ledgers, and pipelined pods are in them.

    This is what a node's free room then overstates, by resource.
    """

    def __init__(self, cluster: Cluster) -> None:
        self.of: defaultdict[str, Ints] = defaultdict(np.zeros(cluster.size, dtype=np.int64).copy)


class Room(Plugin):
    """It names only the first resource that is short. Pods that request nothing skip it."""

    name = ROOM

    def check(self, pod: PodState) -> Check:
        request = pod.shape.request
        if not any(request.values()):
            return NOTHING
        names = sorted(request, key=lambda name: (name != CPU, name != MEMORY, name))
        fit = room_filter(self.cluster, {name: request[name] for name in names if request[name]})
        all_reasons = fit.reasons

        def reasons(nodes: Ints) -> dict[Reason, Bools]:
            assert callable(all_reasons)
            left, found = np.ones(len(nodes), dtype=np.bool_), {}
            for why, short in all_reasons(nodes).items():
                found[why._replace(plugin=ROOM, text=f"Insufficient {why.resources[0]}")] = (
                    short & left
                )
                left = left & ~short
            return found

        return Check([fit._replace(reasons=reasons)])


class PodSlots(Plugin):
    name = "PodSlots"

    def check(self, pod: PodState) -> Check:
        if any(pod.shape.request.values()):
            return NOTHING
        return Check([room_filter(self.cluster, {})._replace(reasons=NO_SLOT, copies=None)])


class Packing(NamedTuple):
    resources: tuple[tuple[str, int], ...] = ((CPU, 1), (MEMORY, 1))


class Binpack(Plugin):
    name = "binpack"
    arguments = Packing()
    has_fractions = True

    def check(self, pod: PodState) -> Check:
        request, lag = pod.shape.request, self.cluster.ledger(Lag).of
        parts = [
            (weight, request[name], self.cluster.resource(name), lag[name])
            for name, weight in self.arguments.resources
            if request.get(name)
        ]
        if not (whole := sum(part[0] for part in parts)):
            return Check(score=Score(0))
        views = [(w, n, r.allocatable_at, r.free_at, scalar_view(late)) for w, n, r, late in parts]

        def points(nodes: Index) -> Floats:
            sizes = [r.allocatable[nodes] for _, _, r, _ in parts]
            used = [s - r.free[nodes] + late[nodes] + n for s, (_, n, r, late) in zip(sizes, parts)]
            return 100 * packing_score(used, sizes, [part[0] for part in parts])

        def one(node: int) -> float:
            total = 0.0
            for weight, amount, sizes, free, late in views:
                size = sizes[node]
                if (used := size - free[node] + late[node] + amount) > size:
                    return 0.0
                total += float(used) * weight / size
            return float(100 * (total / whole))

        return Check(score=Score(points, one))  # type: ignore[arg-type]
