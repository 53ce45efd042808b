"""The arguments of plugins, the settings of a whole scheduler, and the configuration of both."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from toolkit.kernels.quorum import Match
from toolkit.model.doubts import Doubt
from toolkit.model.selectors import NodeTerm, Spread
from toolkit.model.units import CPU, MEMORY, SECOND

GANG_PLUGIN = "Coscheduling"  # Koordinator's has this name too


class Scoring(NamedTuple):
    strategy: str = "LeastAllocated"
    weights: tuple[tuple[str, int], ...] = ((CPU, 1), (MEMORY, 1))
    shape: tuple[tuple[int, int], ...] = ()


class FitArguments(NamedTuple):
    scoring_strategy: Scoring = Scoring()
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()

    def ignores(self, resource: str) -> bool:
        group, slash, _ = resource.partition("/")
        listed = resource in self.ignored_resources or group in self.ignored_resource_groups
        return listed and bool(slash) and not group.endswith("kubernetes.io")


class BalanceArguments(NamedTuple):
    resources: tuple[str, ...] = (CPU, MEMORY)


class AffinityArguments(NamedTuple):
    hard_pod_affinity_weight: int = 1
    ignore_preferred_terms_of_existing_pods: bool = False


class NodeAffinityArguments(NamedTuple):
    """Its `addedAffinity`."""

    required: tuple[NodeTerm, ...] | None = None
    preferred: tuple[tuple[int, NodeTerm], ...] = ()


class SpreadArguments(NamedTuple):
    default_constraints: tuple[Spread, ...] | None = None  # None is the system's own pair


class NumaArguments(NamedTuple):
    default_cpu_bind_policy: str = "FullPCPUs"
    scoring_strategy: Scoring = Scoring()  # of nodes
    numa_scoring_strategy: Scoring = Scoring()  # of zones


class LoadArguments(NamedTuple):
    """Each pair is for CPU and memory. The thresholds are those of Koordinator's Helm chart."""

    thresholds: tuple[int, int] = (65, 95)
    weights: tuple[int, int] = (1, 1)
    factors: tuple[int, int] = (85, 70)
    expiry: int = 300  # seconds
    filters_expired: bool = False


class GangArguments(NamedTuple):
    # Koordinator's.
    default_timeout: int = 600 * SECOND
    default_match_policy: Match = Match.ONCE_SATISFIED
    skip_check_schedule_cycle: bool = False
    enable_preemption: bool = False
    # Those of scheduler-plugins.
    permit_waiting_time: int = 60 * SECOND
    pod_group_backoff: int = 0
    pod_group_reject_percentage: int = 10


@dataclass(frozen=True, slots=True)
class Settings:
    percentage_of_nodes: int | None = None  # None scores every node
    initial_backoff: int = SECOND
    max_backoff: int = 10 * SECOND
    node_reservation: bool = False

    # Off, these two show Koordinator as it once was.
    amplified_accounting: bool = True
    podgroup_updates: bool = True


class PluginSet(NamedTuple):
    disabled: tuple[str, ...] = ()
    enabled: tuple[tuple[str, int], ...] = ()


class ProfileConfig(NamedTuple):
    name: str  # the `schedulerName` of its pods
    plugins: Mapping[str, PluginSet]  # by extension point
    arguments: Mapping[str, Any]  # by plugin
    settings: Mapping[str, Any]  # the fields of `Settings` that it sets


@dataclass(frozen=True, slots=True)
class SchedulerConfig:
    kind: ClassVar[str] = "KubeSchedulerConfiguration"
    key: ClassVar[str] = ""

    profiles: tuple[ProfileConfig, ...]
    left_to_extenders: tuple[str, ...] = ()  # resources that the scheduler does not count
    doubts: tuple[Doubt, ...] = ()


class VolcanoPlugin(NamedTuple):
    name: str
    arguments: Mapping[str, Any] = {}
    switched_off: frozenset[str] = frozenset()
    hierarchy: bool = False


_NOT_IN_PREEMPT = frozenset({"enablePreemptable"})


@dataclass(frozen=True, slots=True)
class VolcanoConfig:
    """By default, as its installer writes it."""

    kind: ClassVar[str] = "VolcanoSchedulerConfiguration"
    key: ClassVar[str] = ""

    actions: tuple[str, ...] = ("enqueue", "allocate", "backfill")
    tiers: tuple[tuple[VolcanoPlugin, ...], ...] = tuple(
        tuple(
            VolcanoPlugin(n, {}, _NOT_IN_PREEMPT if n in ("gang", "drf") else frozenset())
            for n in tier.split()
        )
        for tier in (
            "priority gang conformance",
            "overcommit drf predicates proportion nodeorder binpack",
        )
    )
    doubts: tuple[Doubt, ...] = ()

    def plugin(self, name: str, switch: str = "") -> VolcanoPlugin | None:
        """If it is listed, and that switch of it is not off."""
        listed = (plugin for tier in self.tiers for plugin in tier if plugin.name == name)
        return next((plugin for plugin in listed if switch not in plugin.switched_off), None)
