"""Koordinator's network topology: a plan that gives each of a gang's pods its node."""

from collections.abc import Sequence

import numpy as np

from toolkit.cluster.domains import CLUSTER, Domains, by_layers
from toolkit.cluster.pods import PodState
from toolkit.framework.placer import Placer
from toolkit.framework.trial import Trial
from toolkit.framework.verdicts import Verdicts, histogram
from toolkit.kernels.arrays import Ints
from toolkit.model.racks import NODE_LAYER, LayerWish, NetworkLayers
from toolkit.model.reasons import Code, Reason
from toolkit.model.settings import GANG_PLUGIN

Failures = list[tuple[str, int]]  # each reason, and on how many nodes


def plan_for(
    placer: Placer, pods: list[PodState], wishes: Sequence[LayerWish]
) -> dict[PodState, int] | Reason:
    cluster, pods = placer.cluster, sorted(pods, key=lambda pod: pod.pod.name)
    count = int(cluster.nodes.present.sum())
    if (topology := cluster.of_kind(NetworkLayers.kind).get("default")) is None:
        return Reason(
            GANG_PLUGIN, Code.RACKS, f"0/{count} nodes are available: no cluster network topology."
        )
    domains = cluster.derived(
        NetworkLayers, lambda: by_layers(cluster.nodes, topology), NetworkLayers.kind
    )
    layers = [NODE_LAYER, *[name for name, _ in reversed(topology.layers)], "ClusterTopologyLayer"]
    known = [(layers.index(wish.layer), wish) for wish in wishes if wish.layer in layers]
    multiples = np.ones(len(layers), dtype=np.int64)
    multiples[[level for level, _ in known]] = [wish.multiple for _, wish in known]
    ceiling = min([level for level, wish in known if wish.must_gather], default=len(layers) - 1)
    on_nodes, failures = _slots_of_nodes(placer, pods)
    multiple = multiples[domains.level]
    slots = domains.counts(domains.sums(on_nodes) * (domains.level == 0), multiple)
    roomy = (slots >= len(pods)) & (domains.level <= ceiling)
    candidates = np.flatnonzero(
        roomy & (domains.level == domains.level[roomy].min(initial=ceiling))
    )
    for domain in sorted(
        candidates.tolist(), key=lambda d: (slots[domains.line(d)].tolist(), domains.name(d))
    ):
        if len(nodes := _deal(domains, slots, multiple, domain, len(pods))) == len(pods):
            return dict(zip(pods, nodes))
    widest = domains.at(ceiling).tolist()
    listed = sorted(
        f"topology topologyNode {layers[ceiling]}/{domains.name(d)}: {slots[d]}" for d in widest
    )
    problem = f"no candidate topology nodes can accommodate job, desiredOfferSlot: {len(pods)}"
    counted = histogram(0, count, failures)
    best = slots[widest].max(initial=0)
    most = f"Its {len(pods)} pods must share one {layers[ceiling]}, and none takes more than {best}"
    text = f"0/{count} nodes are available: {problem}, {';'.join(listed)}, {counted}"
    return Reason(GANG_PLUGIN, Code.RACKS, text, brief=most if widest != [CLUSTER] else "")


def _deal(domains: Domains, slots: Ints, multiple: Ints, domain: int, left: int) -> list[int]:
    """A node for each of the pods that the domain takes."""
    taken = min(left, int(slots[domain]))
    taken -= taken % int(multiple[domain])
    if not domains.children[domain]:
        return domains.members[domain] * taken
    nodes: list[int] = []
    for child in sorted(domains.children[domain], key=lambda d: (-slots[d], domains.name(d))):
        nodes += (
            _deal(domains, slots, multiple, child, taken - len(nodes)) if len(nodes) < taken else []
        )
    return nodes


def _slots_of_nodes(placer: Placer, pods: list[PodState]) -> tuple[Ints, Failures]:
    """How many of the pods, in their order, each node could take if it were the only one."""
    first, slots = Verdicts(placer, pods[0]), np.zeros(placer.cluster.size, dtype=np.int64)
    failures = [(reason.text, len(nodes)) for reason, nodes in first.rejected.items()]
    fit = next((rule for rule in first.filters if rule.copies), None)
    is_plain = all(p.shape is pods[0].shape and not p.pod.minds_others for p in pods)
    if (
        fit
        and fit.copies
        and fit.tolls
        and is_plain
        and not placer.cluster.nominations.on
        and all(r.is_fixed or r is fit for r in first.filters)
    ):
        slots[first.feasible] = np.minimum(fit.copies(), len(pods))[first.feasible]
        full = (slots > 0) & (slots < len(pods))
        for reason, spare, name, _ in fit.tolls():
            left = spare - slots * pods[0].shape.request.get(str(name), 1)
            failures.append((reason.text, int((full & (left < 0)).sum())))
        return slots, failures
    for node in first.feasible.tolist():
        with Trial(placer) as trial:
            for pod in pods:
                if rejected := Verdicts(placer, pod, np.array([node])).rejected:
                    failures += [(reason.text, 1) for reason in rejected]
                    break
                trial.book(pod, node, None)
                slots[node] += 1
    return slots, failures
