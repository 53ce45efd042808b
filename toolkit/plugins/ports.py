"""NodePorts: two pods on a node cannot share a host port."""

from collections import defaultdict
from operator import attrgetter

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Toll
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Port
from toolkit.model.reasons import Code, Reason

_TEXT = "node(s) didn't have free ports for the requested pod ports"
TAKEN = Reason("NodePorts", Code.NEIGHBOURS, _TEXT, curable=True)
EVERY_ADDRESS, ANY_ADDRESS = "0.0.0.0", "*"


class PortLedger(Ledger):
    """How many pods use a port on each node: by address, and under ANY_ADDRESS all together."""

    def __init__(self, cluster: Cluster) -> None:
        self.users: defaultdict[Port, Ints] = defaultdict(np.zeros(cluster.size, np.int64).copy)

    def book(self, pod: PodState) -> None:
        self._count(pod, 1)

    def release(self, pod: PodState) -> None:
        self._count(pod, -1)

    def _count(self, pod: PodState, change: int) -> None:
        for port in _entries(pod) if pod.shape.ports else ():
            self.users[port][pod.node] += change


class NodePorts(Plugin):
    name = TAKEN.plugin
    is_constraint = True

    def is_needed(self) -> bool:
        return any(map(attrgetter("ports"), self.cluster.contents.shapes))

    def prepare(self) -> None:
        self._users = self.cluster.ledger(PortLedger).users

    def check(self, pod: PodState) -> Check:
        if not pod.shape.ports:
            return NOTHING
        clashes = [
            port._replace(address=address)
            for port in pod.shape.ports
            for address in (
                (ANY_ADDRESS,) if port.address == EVERY_ADDRESS else (port.address, EVERY_ADDRESS)
            )
        ]
        rivals = [self._users[port] for port in clashes]

        def passes(nodes: Index) -> Bools:
            return np.logical_not(sum(users[nodes] for users in rivals))

        def share(other: PodState) -> int:
            return sum(map(clashes.count, _entries(other)))

        return Check(
            [Filter(passes, TAKEN, tolls=lambda: [Toll(TAKEN, -np.sum(rivals, 0), share)])]
        )


def _entries(pod: PodState) -> list[Port]:
    return [*pod.shape.ports, *[port._replace(address=ANY_ADDRESS) for port in pod.shape.ports]]
