"""A policy with Volcano's configuration applied: its plugins that place pods become rules."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from toolkit.cluster.cluster import Cluster
from toolkit.framework.plugin import Plugin
from toolkit.framework.profile import Rule
from toolkit.model.programs import VOLCANO
from toolkit.model.settings import (
    AffinityArguments,
    BalanceArguments,
    FitArguments,
    Scoring,
    VolcanoConfig,
)
from toolkit.model.units import CPU, GPU, MEMORY
from toolkit.plugins.balance import BalancedAllocation
from toolkit.plugins.cards import GpuCards
from toolkit.plugins.pod_affinity import InterPodAffinity
from toolkit.plugins.racks import RackScores
from toolkit.plugins.resources import NodeResourcesFit
from toolkit.plugins.volcano import Binpack, Packing, PodSlots, Room
from toolkit.policies.policy import Policy
from toolkit.schedulers.volcano.plugins.packing import packing_weights, rack_arguments

_MOST = "MostAllocated"
# Kubernetes' plugins in the order of Volcano's filters, each with nodeorder's argument and default.
_BORROWED = {
    "NodeUnschedulable": ("", 0),
    "NodeAffinity": ("nodeaffinity", 2),
    "TaintToleration": ("tainttoleration", 3),
    "NodePorts": ("", 0),
    "InterPodAffinity": ("podaffinity", 2),
    **dict.fromkeys(
        ("VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone"), ("", 0)
    ),
    "PodTopologySpread": ("podtopologyspread", 2),
    "DynamicResources": ("", 0),
    NodeResourcesFit.name: ("leastrequested", 1),
    _MOST: ("mostrequested", 0),
    BalancedAllocation.name: ("balancedresource", 1),
    "ImageLocality": ("imagelocality", 1),
}
OWN_RULES = (Room.name, PodSlots.name, Binpack.name, RackScores.name, _MOST)


def configured_volcano(base: Policy, config: VolcanoConfig, kube: tuple[Rule, ...]) -> Policy:
    """`kube` has the rules that it borrows. The user's own rules and weights stay."""
    stock, weights = {rule.name: rule.plugin for rule in kube} | {_MOST: _most}, dict(base.weights)
    own = [rule for rule in base.rules if rule.name not in (*stock, *OWN_RULES)]
    rules = (r._replace(weight=weights.get(r.name, r.weight)) for r in _rules(config, stock))
    arguments = {
        VOLCANO: config,
        BalancedAllocation.name: BalanceArguments((CPU, MEMORY, GPU)),
        InterPodAffinity.name: AffinityArguments(hard_pod_affinity_weight=0),
        Binpack.name: Packing(resources=packing_weights(config.plugin(Binpack.name))),
        RackScores.name: rack_arguments(config.plugin(RackScores.name)),
    }
    kept = (*[rule for rule in rules if rule.filters or rule.weight], *own)
    return replace(base, rules=kept, arguments=arguments, doubts=config.doubts)


def _most(cluster: Cluster, _: Any) -> Plugin:
    return NodeResourcesFit(cluster, FitArguments(Scoring(_MOST)))


def _rules(config: VolcanoConfig, stock: dict[str, Any]) -> Iterator[Rule]:
    filters = config.plugin("predicates", "enablePredicate") is not None
    order, packing = map(partial(config.plugin, switch="enableNodeOrder"), ("nodeorder", "binpack"))
    yield Rule(Room.name, Room)
    yield Rule(GpuCards.name, GpuCards)
    yield Rule(PodSlots.name, PodSlots, filters=filters)
    for name, (argument, usual) in _BORROWED.items():
        weight = order.arguments.get(f"{argument}.weight", usual) if order else 0
        yield Rule(
            name, stock[name], weight, filters and name not in (NodeResourcesFit.name, _MOST)
        )
    if racks := config.plugin(RackScores.name, "enableNodeOrder"):
        yield Rule(RackScores.name, RackScores, racks.arguments.get("weight", 1), False)
    if packing:
        yield Rule(Binpack.name, Binpack, packing.arguments.get("binpack.weight", 1), False)
