"""The named policies."""

from dataclasses import replace

from toolkit.framework.plugin import Plugin
from toolkit.model import doubts
from toolkit.model.errors import unknown
from toolkit.model.settings import Scoring, Settings
from toolkit.model.units import CPU, MEMORY
from toolkit.plugins import packing
from toolkit.plugins.balance import BalancedAllocation
from toolkit.plugins.cards import GpuCards
from toolkit.plugins.images import ImageLocality
from toolkit.plugins.node_affinity import NodeAffinity
from toolkit.plugins.numa.plugin import NodeNUMAResource
from toolkit.plugins.pod_affinity import InterPodAffinity
from toolkit.plugins.ports import NodePorts
from toolkit.plugins.resources import NodeResourcesFit
from toolkit.plugins.shortcut import default_scores
from toolkit.plugins.spread import PodTopologySpread
from toolkit.plugins.taints import NodeUnschedulable, TaintToleration
from toolkit.policies.policy import Policy, Rule
from toolkit.schedulers.coscheduling.gangs import Coscheduling
from toolkit.schedulers.custom.baselines import easy_backfilling, shortest_first, strictly_in_order
from toolkit.schedulers.koordinator.fair import Fair
from toolkit.schedulers.koordinator.legacy import Legacy
from toolkit.schedulers.koordinator.rounds import Koordinator
from toolkit.schedulers.kube.scheduler import Kube
from toolkit.schedulers.volcano.scheduler import Volcano

DEFAULT = "koordinator"


def _rule(plugin: type[Plugin], weight: int = 0) -> Rule:
    return Rule(plugin.name, plugin, weight)


# In the order of their filters, each with the weight of its score.
KUBE_RULES = (
    _rule(NodeUnschedulable),
    _rule(TaintToleration, 3),
    _rule(NodeAffinity, 2),
    _rule(NodePorts),
    _rule(NodeResourcesFit, 1),
    _rule(GpuCards),
    _rule(PodTopologySpread, 2),
    _rule(InterPodAffinity, 2),
    _rule(BalancedAllocation, 1),
    _rule(ImageLocality, 1),
)
KOORDINATOR_RULES = (*KUBE_RULES, _rule(NodeNUMAResource, 1))

_BATCH = ("kubernetes.io/batch-cpu", "kubernetes.io/batch-memory")
_KOORDINATOR_SETTINGS = Settings(
    fit_scoring=Scoring(weights=tuple((name, 1) for name in (CPU, MEMORY, *_BATCH))),
    node_reservation=True,
)

_KUBE = Policy("kube", KUBE_RULES, Kube, shortcut=default_scores)
_KOORDINATOR = replace(
    _KUBE, rules=KOORDINATOR_RULES, settings=_KOORDINATOR_SETTINGS, program=doubts.KOORDINATOR
)


def _packing(name: str, plugin: type[Plugin], *, random_ties: bool = False) -> Policy:
    """kube-scheduler's filters, and one score."""
    rules = (_rule(plugin, 1) if r.plugin is GpuCards else r._replace(weight=0) for r in KUBE_RULES)
    return replace(_KUBE, name=name, rules=tuple(rules), random_ties=random_ties)


_REAL = (
    _KUBE,
    replace(_KOORDINATOR, name="koordinator", scheduler=Koordinator),
    replace(_KOORDINATOR, name="koordinator-fair", scheduler=Fair),
    replace(_KOORDINATOR, name="koordinator-legacy", scheduler=Legacy),
    replace(_KUBE, name="coscheduling", scheduler=Coscheduling, program=doubts.COSCHEDULING),
    replace(_KUBE, name="volcano", scheduler=Volcano, program=doubts.VOLCANO),
)
_TEXTBOOK = (
    _KUBE.with_scheduler(strictly_in_order).named("fifo"),
    _KUBE.with_scheduler(strictly_in_order).with_order(shortest_first).named("sjf"),
    _KUBE.with_scheduler(easy_backfilling).named("easy"),
    _packing("random", packing.RandomCard, random_ties=True),
    _packing("best-fit", packing.BestFit),
    _packing("dot-product", packing.DotProduct),
    _packing("gpu-packing", packing.GpuPacking),
    _packing("gpu-clustering", packing.GpuClustering),
    _packing("fgd", packing.FragmentationDescent),
)
POLICIES = {item.name: item for item in (*_REAL, *_TEXTBOOK)}
SCHEDULERS = tuple(item.name for item in _REAL)


def policy(
    name: str = DEFAULT, *, amplified_accounting: bool = True, podgroup_updates: bool = True
) -> Policy:
    """A named policy, to change or to pass wherever a policy's name is taken.

    The two switches are for teaching. Without `amplified_accounting` a pinned CPU costs no more
    than a shared one, as before Koordinator's pull requests 1602, 1671 and 1677. Without
    `podgroup_updates` a PodGroup is read once, as before its pull request 1299.

    >>> policy("koordinator", amplified_accounting=False).name
    'koordinator without amplified accounting'
    """
    if not isinstance(name, str) or name not in POLICIES:
        raise unknown("policy", name, POLICIES)
    found = POLICIES[name]
    settings = replace(
        found.settings, amplified_accounting=amplified_accounting, podgroup_updates=podgroup_updates
    )
    name += "" if amplified_accounting else " without amplified accounting"
    name += "" if podgroup_updates else " without PodGroup updates"
    return replace(found, name=name, settings=settings)
