"""Fixes of the cluster: stuck pods, the CPU ratio, more nodes."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from toolkit.analysis.fixes.bounds import usable_nodes
from toolkit.analysis.fixes.proof import MAX_TRIES, Prover
from toolkit.analysis.fixes.remedy import Remedy
from toolkit.cluster.found import unsettled
from toolkit.cluster.pods import PENDING, WAITING
from toolkit.formats.contents import Contents
from toolkit.formats.edit import edits
from toolkit.formats.edit.growth import nodes_like
from toolkit.model.gangs import KOORDINATOR_READS
from toolkit.model.nodes import Node, Topology
from toolkit.model.notes import counted, some_of
from toolkit.model.pods import Pod
from toolkit.model.units import CPU, PODS

RATIOS = [round(1 + step / 20, 2) for step in range(1, 61)]


def stuck_pods(prover: Prover) -> Remedy | None:
    if not (stuck := prover.case.stuck()):
        return None
    names = some_of([pod.key for pod in stuck])
    remedy = Remedy(
        prover.lineage, f"Clear {counted(len(stuck), 'pod')} stuck terminating: {names}"
    )
    remedy.suppose(gone=[raw for pod in stuck if (raw := prover.lineage.given(pod))])
    remedy.advise(
        "Find the finalizer or the silent kubelet that holds it. Deleted by force, it may go "
        "on running",
        {"clear": [f"Pod {pod.key}" for pod in stuck]},
    )
    return prover.proved(remedy)


def ratio(prover: Prover) -> Remedy | None:
    if CPU not in prover.case.scarce() or not prover.case.numa:
        return None
    if not _has_koordinator(prover.contents, [pod.pod for pod in prover.case.unstarted]):
        return None
    names = [prover.cluster.nodes.names[number] for number in np.flatnonzero(prover.case.allowed())]
    nodes = [item for name in names if (item := prover.items.get((Node.kind, name)))]

    def make(ratio: float) -> Remedy:
        raised, changed = [], []
        for item in nodes:
            if isinstance(item.value, Node) and item.value.ratios.get(CPU, 1) < ratio:
                raised.append(edits.node_at_ratio(item, item.value, ratio).raw)
                changed.append(item.value.key)
                zones = prover.items.get((Topology.kind, item.value.key))
                if zones and type(zones.value) is Topology and zones.value.ratios is not None:
                    raised.append(edits.topology_at_ratio(zones, zones.value, ratio).raw)
        summary = f"Raise the CPU ratio to {ratio:g} on {counted(len(changed), 'node')}"
        remedy = Remedy(prover.lineage, f"{summary}, in the ConfigMap slo-controller-config")
        remedy.suppose(*raised)
        why = "Koordinator works out each Node's figures from there, so do not edit the Nodes"
        remedy.advise(why, {"cpu ratio": ratio, "nodes": changed})
        return remedy

    return prover.least(RATIOS, make)


def nodes(prover: Prover) -> Remedy | None:
    """Enough for the jobs that would take them first, too."""
    missing, history = max(prover.minimum - prover.case.fit, 1), prover.result.history
    held = [
        prover.contents.family.workloads.get(own.owner)
        for own in history.standings.values()
        if own.owner and not own.admitted
    ]
    unmade = sum(own.pods for workload in held if workload for own in workload.pod_sets)
    most = max(history.states[PENDING] + history.states[WAITING] + unmade, missing)
    for name, copies in list(roomiest_kinds(prover))[:MAX_TRIES]:
        make = partial(more_nodes_like, prover, name)
        guess = min(math.ceil(missing / copies + _taken_first(prover, name)), most)
        if remedy := prover.least(range(1, most + 1), make, guess - 1):
            return remedy
    return None


def _taken_first(prover: Prover, like: str) -> float:
    """About how many such nodes the pending pods before it would fill."""
    cluster, first = prover.cluster, prover.case.unstarted[0]
    node, asked = cluster.nodes.index[like], Counter[str]()
    pending = Counter(
        pod.shape
        for pod in unsettled(prover.case.replay.pods)
        if pod.node < 0 and (-pod.priority, pod.age) < (-first.priority, first.age)
    )
    for shape, count in pending.items():
        if usable_nodes(cluster, shape)[node]:
            asked.update({name: count * amount for name, amount in shape.request.items()})
    sizes = {name: int(cluster.resource(name).allocatable[node]) for name in asked}
    return max([asked[name] / size for name, size in sizes.items() if size], default=0)


def more_nodes_like(prover: Prover, name: str, count: int) -> Remedy:
    remedy = Remedy(prover.lineage, f"Add {counted(count, 'node')} like {name}")
    remedy.suppose(*nodes_like(prover.contents, name, count))
    remedy.advise("It takes new machines", {"more machines": count, "like": name})
    return remedy


def roomiest_kinds(prover: Prover) -> Iterator[tuple[str, int]]:
    """A node of each size that could take the first misfit, and how many such pods."""
    assert prover.case.misfit is not None
    asked = {name: n for name, n in prover.case.misfit.shape.request.items() if n} | {PODS: 1}
    sizes = np.array([prover.cluster.resource(name).allocatable // n for name, n in asked.items()])
    copies = sizes.min(axis=0) * prover.case.allowed()
    for count in np.unique(copies[copies > 0])[::-1].tolist():
        yield prover.cluster.nodes.names[int((copies == count).argmax())], count


def _has_koordinator(contents: Contents, pods: list[Pod]) -> bool:
    """Whether anything in the input shows that it runs."""
    gang_labels = {p.membership.declared_by for p in pods if p.membership and not p.scheduler}
    return (
        not gang_labels.isdisjoint(KOORDINATOR_READS)
        or any(pod.scheduler == "koord-scheduler" for pod in contents.samples)
        or any(node.ratios or node.numa_policy for node in contents.ever(Node))
        or any(topology.layout for topology in contents.ever(Topology))
        or any("koordinator.sh" in str(item.raw.get("apiVersion")) for item in contents.others)
    )
