"""The arguments of the scheduler's plugins, and the configuration that changes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from toolkit.kernels.quorum import Match
from toolkit.model.doubts import Doubt
from toolkit.model.units import CPU, MEMORY, SECOND


class Scoring(NamedTuple):
    strategy: str = "LeastAllocated"
    weights: tuple[tuple[str, int], ...] = ((CPU, 1), (MEMORY, 1))
    shape: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, slots=True)
class Settings:
    fit_scoring: Scoring = Scoring()
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()
    balanced_resources: tuple[str, ...] = (CPU, MEMORY)
    hard_affinity_weight: int = 1
    ignore_placed_preferences: bool = False
    percentage_of_nodes: int | None = None  # None scores every node

    node_reservation: bool = False
    default_bind: str = "FullPCPUs"
    numa_scoring: Scoring = Scoring()
    zone_scoring: Scoring = Scoring()

    initial_backoff: int = SECOND
    max_backoff: int = 10 * SECOND
    default_timeout: int = 600 * SECOND
    default_match: Match = Match.ONCE_SATISFIED
    skip_cycle_check: bool = False
    permit_wait: int = 60 * SECOND
    gang_backoff: int = 0
    reject_percentage: int = 10

    # Off, these two show Koordinator as it once was.
    amplified_accounting: bool = True
    podgroup_updates: bool = True


class PluginSet(NamedTuple):
    disabled: tuple[str, ...] = ()
    enabled: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True, slots=True)
class SchedulerConfig:
    """The first profile of a KubeSchedulerConfiguration."""

    kind: ClassVar[str] = "KubeSchedulerConfiguration"
    key: ClassVar[str] = ""

    scheduler: str  # the profile's name
    plugins: Mapping[str, PluginSet]  # by extension point
    settings: Mapping[str, Any]  # the fields of `Settings` that it sets
    doubts: tuple[Doubt, ...] = ()
