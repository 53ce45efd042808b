"""How full each pool of nodes is, and the GPUs that are free and that nothing can use."""

from typing import NamedTuple

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.model.units import CPU, GPU, MEMORY, PODS
from toolkit.results.groups import node_groups
from toolkit.results.result import Result


class Pool(NamedTuple):
    name: str
    nodes: int
    use: dict[str, tuple[int, int]]  # of each resource, what is taken and what there is


class Stranded(NamedTuple):
    node: str
    gpus: int
    why: str


def pools_of(cluster: Cluster) -> list[Pool]:
    names, pools = np.array(node_groups(cluster, "pool"), dtype=object), []
    for name in sorted(set(names[cluster.nodes.present])):
        members, use = (names == name) & cluster.nodes.present, {}
        for resource in (GPU, CPU, MEMORY):
            own = cluster.resource(resource)
            size = sum(own.allocatable[members].tolist())
            use[resource] = size - sum(own.free[members].tolist()), size
        pools.append(Pool(name, int(members.sum()), use))
    return pools


def stranded_gpus(result: Result, cluster: Cluster) -> list[Stranded]:
    """On a cordoned node, or beside less of a resource than any pod with GPUs asks for."""
    asked = [shape.request for shape in result.scenario.contents.shapes if shape.request.get(GPU)]
    least = {r: min((own.get(r, 0) for own in asked), default=0) for r in (CPU, MEMORY, GPU)}
    free, found = {r: cluster.resource(r).free for r in (*least, PODS)}, []
    for number in np.flatnonzero((free[GPU] > 0) & cluster.nodes.present).tolist():
        node = cluster.nodes[number]
        assert node is not None
        short = [
            name for name, amount in (least | {PODS: 1}).items() if free[name][number] < amount
        ]
        if node.unschedulable or short:
            lacks = f"too little is left of {' and '.join(short)} for any pod with GPUs"
            why = "it is cordoned" if node.unschedulable else lacks
            found.append(Stranded(node.key, int(free[GPU][number]), why))
    return sorted(found, key=lambda own: -own.gpus)
