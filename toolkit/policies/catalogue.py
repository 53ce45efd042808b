"""The named policies."""

from dataclasses import replace

from toolkit.engine.policy import Policy, Rule
from toolkit.engine.seams import Plugin
from toolkit.gangs.coscheduling import Coscheduling
from toolkit.gangs.fair import Fair
from toolkit.gangs.koordinator import Koordinator
from toolkit.gangs.kube import Kube
from toolkit.gangs.legacy import Legacy
from toolkit.gangs.volcano import Volcano
from toolkit.model.errors import unknown
from toolkit.model.settings import Scoring, Settings
from toolkit.model.units import CPU, MEMORY
from toolkit.plugins.balance import BalancedAllocation
from toolkit.plugins.images import ImageLocality
from toolkit.plugins.node_affinity import NodeAffinity
from toolkit.plugins.numa.plugin import NodeNUMAResource
from toolkit.plugins.pod_affinity import InterPodAffinity
from toolkit.plugins.ports import NodePorts
from toolkit.plugins.resources import NodeResourcesFit
from toolkit.plugins.spread import PodTopologySpread
from toolkit.plugins.taints import NodeUnschedulable, TaintToleration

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
    _rule(PodTopologySpread, 2),
    _rule(InterPodAffinity, 2),
    _rule(BalancedAllocation, 1),
    _rule(ImageLocality, 1),
)
KOORDINATOR_RULES = (*KUBE_RULES, _rule(NodeNUMAResource, 1))

_BATCH = ("kubernetes.io/batch-cpu", "kubernetes.io/batch-memory")
_KOORDINATOR = Settings(
    fit_scoring=Scoring(weights=tuple((name, 1) for name in (CPU, MEMORY, *_BATCH))),
    node_reservation=True,
)

POLICIES = {
    item.name: item
    for item in (
        Policy("kube", KUBE_RULES, Kube),
        Policy("koordinator", KOORDINATOR_RULES, Koordinator, settings=_KOORDINATOR),
        Policy("koordinator-fair", KOORDINATOR_RULES, Fair, settings=_KOORDINATOR),
        Policy("koordinator-legacy", KOORDINATOR_RULES, Legacy, settings=_KOORDINATOR),
        Policy("coscheduling", KUBE_RULES, Coscheduling),
        Policy("volcano", KUBE_RULES, Volcano),
    )
}
SCHEDULERS = tuple(POLICIES)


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
