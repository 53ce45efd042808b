"""What people group nodes and pods by: pools, zones and racks; workloads, namespaces and queues."""

from collections.abc import Callable
from functools import cache

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.domains import rack_names
from toolkit.model.errors import unknown
from toolkit.model.nodes import Node
from toolkit.model.racks import HyperNode, Levels, NetworkLayers
from toolkit.model.sharing.elastic_quota import NAME
from toolkit.model.sharing.kueue import ADMITTED_BY
from toolkit.model.units import CPU, GPU, format_amount
from toolkit.results.history import Life
from toolkit.results.result import Result

NODE_GROUPS, POD_GROUPS = ("rack", "pool", "zone", "none"), ("workload", "namespace", "queue")
# How the keys of such labels end, the most telling first.
_ENDINGS = {
    "rack": ("rack",),
    "zone": ("/zone",),
    "pool": ("pool", "nodegroup", "node-group", "instance-type"),
}


def node_groups(cluster: Cluster, by: str) -> list[str]:
    """A name for each node's, or "". Nodes with no pool are grouped by their size."""
    if by not in NODE_GROUPS:
        raise unknown("group of nodes", by, NODE_GROUPS)
    kinds = HyperNode, Levels, NetworkLayers
    if by == "rack" and (described := [v for v in cluster.contents.unsettled if type(v) in kinds]):
        for value in (v for v in described if not cluster.contents.events):
            cluster.put(value)
        return rack_names(cluster)

    def name(node: Node) -> str:
        for ending in _ENDINGS.get(by, ()):
            for key in (key for key in node.labels if key.endswith(ending)):
                return node.labels[key]
        sizes = (format_amount(r, n) for r in (GPU, CPU) if (n := node.allocatable.get(r)))
        return ", ".join(sizes) if by == "pool" else ""

    return [name(node) if node else "" for node in cluster.nodes]


def pod_groups(result: Result, by: str) -> Callable[[Life], str | None]:
    """A pod's workload is its gang, or else its highest owner."""
    if by not in POD_GROUPS:
        raise unknown("group of pods", by, POD_GROUPS)
    line_of, standings = cache(result.scenario.contents.family.line_of), result.history.standings
    by_owner = {own.owner: own for own in standings.values() if own.owner}

    def workload(life: Life) -> str | None:
        return life.gang or (line_of(life.pod.owner)[-1].key if life.pod.owner else None)

    def queue(life: Life) -> str | None:
        pod = life.pod
        found = [standings.get(life.gang or pod.key), *map(by_owner.get, line_of(pod.owner))]
        named = (own.queue for own in found if own)
        return next(named, pod.labels.get(ADMITTED_BY) or pod.labels.get(NAME))

    return {"workload": workload, "queue": queue}.get(by, lambda life: life.pod.namespace)
