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
    VolcanoPlugin,
)
from toolkit.model.units import CPU, GPU, MEMORY
from toolkit.plugins.balance import BalancedAllocation
from toolkit.plugins.cards import GpuCards
from toolkit.plugins.pod_affinity import InterPodAffinity
from toolkit.plugins.resources import NodeResourcesFit
from toolkit.plugins.volcano import Binpack, Packing, PodSlots, Room
from toolkit.policies.policy import Policy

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
OWN_RULES = (Room.name, PodSlots.name, Binpack.name, _MOST)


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
    if packing:
        yield Rule(Binpack.name, Binpack, packing.arguments.get("binpack.weight", 1), False)


def packing_weights(
    plugin: VolcanoPlugin | None, prefix: str = "binpack"
) -> tuple[tuple[str, int], ...]:
    given = plugin.arguments if plugin else {}
    keys = {name: f"{prefix}.{name}" for name in (CPU, MEMORY)}
    keys |= {name: f"{prefix}.resources.{name}" for name in given.get(f"{prefix}.resources", ())}
    return tuple((name, given.get(key, 1)) for name, key in keys.items())
