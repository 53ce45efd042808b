"""The named policies."""

from dataclasses import replace
from functools import partial

from toolkit.framework.plugin import Plugin
from toolkit.framework.post_filters import Deallocation, DefaultPreemption
from toolkit.framework.profile import Rule
from toolkit.model.errors import unknown
from toolkit.model.gangs import KOORDINATOR_READS, PLUGINS_LABEL, VOLCANO_ANNOTATION
from toolkit.model.programs import (
    COSCHEDULING,
    KOORDINATOR,
    KUBE,
    SCHEDULER_PLUGINS,
    VOLCANO,
    Program,
)
from toolkit.model.settings import FitArguments, Scoring, Settings, VolcanoConfig
from toolkit.model.units import CPU, MEMORY
from toolkit.plugins import packing
from toolkit.plugins.balance import BalancedAllocation
from toolkit.plugins.cards import GpuCards
from toolkit.plugins.devices.plugin import DynamicResources
from toolkit.plugins.images import ImageLocality
from toolkit.plugins.load import LoadAwareScheduling
from toolkit.plugins.node_affinity import NodeAffinity
from toolkit.plugins.numa.plugin import NodeNUMAResource
from toolkit.plugins.pod_affinity import InterPodAffinity
from toolkit.plugins.ports import NodePorts
from toolkit.plugins.resources import NodeResourcesFit
from toolkit.plugins.shortcut import default_scores
from toolkit.plugins.spread import PodTopologySpread
from toolkit.plugins.taints import NodeUnschedulable, TaintToleration
from toolkit.plugins.volumes.binding import VolumeBinding
from toolkit.plugins.volumes.limits import NodeVolumeLimits
from toolkit.plugins.volumes.restrictions import VolumeRestrictions
from toolkit.plugins.volumes.zone import VolumeZone
from toolkit.policies.policy import Policy
from toolkit.policies.volcano import configured_volcano
from toolkit.schedulers.coscheduling.gangs import Coscheduling
from toolkit.schedulers.coscheduling.messages import LonePods
from toolkit.schedulers.custom import baselines
from toolkit.schedulers.koordinator.cycles import Cycles
from toolkit.schedulers.koordinator.heap import LiveQueue
from toolkit.schedulers.koordinator.preemption import JobPreemption
from toolkit.schedulers.koordinator.quotas.preemption import QuotaPreemption
from toolkit.schedulers.koordinator.rounds import Rounds
from toolkit.schedulers.koordinator.turns import FairTurns, LegacyTurns, Turns
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.kube.scheduler import PodScheduler
from toolkit.schedulers.volcano.scheduler import Volcano

DEFAULT = "auto"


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
    _rule(VolumeRestrictions),
    _rule(NodeVolumeLimits),
    _rule(VolumeBinding),
    _rule(VolumeZone),
    _rule(PodTopologySpread, 2),
    _rule(InterPodAffinity, 2),
    _rule(DynamicResources),
    _rule(BalancedAllocation, 1),
    _rule(ImageLocality, 1),
)
STORAGE_RULES = [rule.name for rule in KUBE_RULES if getattr(rule.plugin, "is_storage", False)]
KOORDINATOR_RULES = (*KUBE_RULES, _rule(LoadAwareScheduling, 1), _rule(NodeNUMAResource, 1))

_BATCH = ("kubernetes.io/batch-cpu", "kubernetes.io/batch-memory")
_KOORDINATOR_FIT = FitArguments(
    Scoring(weights=tuple((name, 1) for name in (CPU, MEMORY, *_BATCH)))
)

_KUBE = Policy(
    name="kube",
    rules=KUBE_RULES,
    shortcut=default_scores,
    scheduler=PodScheduler,
    post_filters=(Deallocation(), DefaultPreemption()),
    program=Program(KUBE, answers_to=("default-scheduler",)),
)
_KOORDINATOR = replace(
    _KUBE,
    name="koordinator",
    rules=KOORDINATOR_RULES,
    arguments={NodeResourcesFit.name: _KOORDINATOR_FIT},
    settings=Settings(node_reservation=True),
    scheduler=partial(PodScheduler, gangs=Rounds),
    post_filters=(JobPreemption(), QuotaPreemption(), DefaultPreemption()),
    program=Program(
        KOORDINATOR, SCHEDULER_PLUGINS, KOORDINATOR_READS, ("koord-scheduler",), strands=True
    ),
)
_COSCHEDULING = replace(
    _KUBE,
    name="coscheduling",
    scheduler=partial(PodScheduler, gangs=Coscheduling),
    post_filters=(*_KUBE.post_filters, LonePods()),
    program=Program(COSCHEDULING, SCHEDULER_PLUGINS, (PLUGINS_LABEL,)),
)
_VOLCANO = configured_volcano(
    replace(
        _KUBE,
        name="volcano",
        shortcut=None,
        speaks_volcano=True,
        scheduler=Volcano,
        post_filters=(),
        program=Program(VOLCANO, VOLCANO, (VOLCANO_ANNOTATION,), ("volcano",)),
    ),
    VolcanoConfig(),
    KUBE_RULES,
)


def _older_koordinator(name: str, turns: type[Turns], queue: type[Queue] = Queue) -> Policy:
    scheduler = partial(PodScheduler, gangs=partial(Cycles, turns=turns), make_queue=queue)
    program = _KOORDINATOR.program._replace(strands=False, takes_zero_timeout=True)
    return replace(
        _KOORDINATOR,
        program=program,
        name=name,
        scheduler=scheduler,
        post_filters=_KOORDINATOR.post_filters[1:],
    )


def _packing(name: str, plugin: type[Plugin], *, random_ties: bool = False) -> Policy:
    """kube-scheduler's filters, and one score."""
    rules = (_rule(plugin, 1) if r.plugin is GpuCards else r._replace(weight=0) for r in KUBE_RULES)
    return replace(_KUBE, name=name, rules=tuple(rules), post_filters=(), random_ties=random_ties)


_AUTO = replace(_KOORDINATOR, name="auto", follows_names=True)
_REAL = (
    _KUBE,
    _KOORDINATOR,
    _older_koordinator("koordinator-fair", FairTurns),
    _older_koordinator("koordinator-legacy", LegacyTurns, LiveQueue),
    _COSCHEDULING,
    _VOLCANO,
)
_TEXTBOOK = (
    _KUBE.with_scheduler(baselines.strictly_in_order).named("fifo"),
    _KUBE.with_scheduler(baselines.strictly_in_order)
    .with_order(baselines.shortest_first)
    .named("sjf"),
    _KUBE.with_scheduler(baselines.easy_backfilling).named("easy"),
    _KUBE.with_scheduler(baselines.conservative_backfilling).named("conservative"),
    _KUBE.with_scheduler(baselines.shortest_remaining_first).named("srtf"),
    _KUBE.with_scheduler(baselines.least_attained_service).named("tiresias"),
    _KUBE.with_scheduler(baselines.dominant_resource_fairness).named("drf"),
    _packing("random", packing.RandomCard, random_ties=True),
    _packing("best-fit", packing.BestFit),
    _packing("dot-product", packing.DotProduct),
    _packing("gpu-packing", packing.GpuPacking),
    _packing("gpu-clustering", packing.GpuClustering),
    _packing("fgd", packing.FragmentationDescent),
)
POLICIES = {item.name: item for item in (_AUTO, *_REAL, *_TEXTBOOK)}
SCHEDULERS = tuple(item.name for item in _REAL)


def policy(
    name: str = DEFAULT,
    *,
    preemption: bool = True,
    amplified_accounting: bool = True,
    podgroup_updates: bool = True,
) -> Policy:
    """A named policy, to change or to pass wherever a policy's name is taken.

    Without `preemption` no scheduler removes a pod for another, whatever its configuration says.

    The other two are for teaching. Without `amplified_accounting` a pinned CPU costs no more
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
    name += "" if preemption else " without preemption"
    name += "" if amplified_accounting else " without amplified accounting"
    name += "" if podgroup_updates else " without PodGroup updates"
    return replace(found, name=name, settings=settings, preemption=bool(preemption))
