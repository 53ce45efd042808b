"""NodePorts: two pods on a node cannot share a host port."""

from collections import defaultdict

import numpy as np

from toolkit.cluster.cluster import Cluster, Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Port

TAKEN = "node(s) didn't have free ports for the requested pod ports"
EVERY_ADDRESS, ANY_ADDRESS = "0.0.0.0", "*"


class NodePorts(Plugin):
    name = "NodePorts"

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        # How many pods use a port on each node: by address, and under ANY_ADDRESS all together.
        self._users: defaultdict[Port, Ints] = defaultdict(
            lambda: np.zeros(cluster.size, dtype=np.int64)
        )

    def is_needed(self) -> bool:
        return any(shape.ports for shape in self.cluster.contents.shapes)

    def check(self, pod: PodState) -> Check:
        if not pod.shape.ports:
            return NOTHING
        rivals = [
            self._users[port._replace(address=address)]
            for port in pod.shape.ports
            for address in (
                (ANY_ADDRESS,) if port.address == EVERY_ADDRESS else (port.address, EVERY_ADDRESS)
            )
        ]

        def passes(nodes: Index) -> Bools:
            return np.logical_not(sum(users[nodes] for users in rivals))

        return Check([Filter(passes, TAKEN)])

    def book(self, pod: PodState) -> None:
        self._count(pod, 1)

    def release(self, pod: PodState, *, ran: bool) -> None:
        self._count(pod, -1)

    def _count(self, pod: PodState, change: int) -> None:
        for port in pod.shape.ports:
            self._users[port][pod.node] += change
            self._users[port._replace(address=ANY_ADDRESS)][pod.node] += change
