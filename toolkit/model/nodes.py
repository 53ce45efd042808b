"""A node, and the NUMA topology that may come with it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import IntEnum
from operator import attrgetter
from typing import ClassVar

from toolkit.kernels.cpusets import Layout
from toolkit.model.selectors import Taint

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
RACK = "scheduling.toolkit/rack"

Amounts = Mapping[str, int]  # CPU in millicores, everything else in its base unit


class NumaPolicy(IntEnum):
    NONE = 0
    BEST_EFFORT = 1
    RESTRICTED = 2
    SINGLE_NODE = 3


class Bind(IntEnum):
    """How a cpuset is laid on the cores."""

    NONE = 0
    FULL = 1
    SPREAD = 2


@dataclass(frozen=True, slots=True)
class Node:
    kind: ClassVar[str] = "Node"

    key: str
    labels: Mapping[str, str]
    allocatable: Amounts  # as the node reports it: amplified already
    raw: Amounts  # what amplification started from, where that is recorded
    ratios: Mapping[str, float]
    reserved: Amounts  # what Koordinator takes off the allocatable
    taints: tuple[Taint, ...]
    unschedulable: bool
    images: Mapping[str, int]
    numa_policy: NumaPolicy
    bind: Bind
    packs: bool | None  # whether cpusets go to the fullest zone, if the node says
    usage_thresholds: Mapping[str, int]  # in percent, if it has its own
    is_ready: bool  # as is one that states no condition

    def offering(self, allocatable: Amounts, raw: Amounts, ratios: Mapping[str, float]) -> "Node":
        """As `dataclasses.replace`, in half the time."""
        return Node(self.key, self.labels, allocatable, raw, ratios, *_after_ratios(self))


_after_ratios = attrgetter(*[field.name for field in fields(Node)[5:]])


@dataclass(frozen=True, slots=True)
class Topology:
    kind: ClassVar[str] = "NodeResourceTopology"

    key: str  # its node's name
    zones: tuple[Amounts, ...]
    layout: Layout | None  # None where no CPU is listed
    reserved: int  # a set of CPUs
    ratios: Mapping[str, float] | None  # if given, the zones are amplified already
    numa_policy: NumaPolicy
    full_cores_only: bool
    wants_one_zone: bool  # its kubelet refuses a pod that no one zone can hold


@dataclass(frozen=True, slots=True)
class NodeReport:
    """What a node and its pods really use."""

    kind: ClassVar[str] = "NodeMetric"

    key: str  # its node's name
    time: float  # seconds since 1970
    interval: int  # seconds between two reports
    usage: Amounts | None
    pods: Mapping[str, Amounts]
