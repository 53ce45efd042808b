"""A pod, and its shape: the part that it shares with others like it."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import ClassVar, NamedTuple

from toolkit.model.doubts import Doubt
from toolkit.model.events import Ref
from toolkit.model.gangs import DEFAULT_QUEUE, Membership
from toolkit.model.nodes import Amounts, Bind, NumaPolicy
from toolkit.model.racks import LevelWish
from toolkit.model.reasons import Reason
from toolkit.model.requests import Sizes
from toolkit.model.selectors import NodeTerm, PodAffinity, Selector, Spread, Toleration
from toolkit.model.storage.devices import Allocation, ClaimEntry
from toolkit.model.storage.volumes import Disk, Mount, Volume

DEFAULT_SCHEDULER = "default-scheduler"
TENANT = "scheduling.toolkit/tenant"
NODE_OWNERS = ("DaemonSet", "Node")  # their pods belong to a node: the second's are static
in_common = itemgetter(slice(1, -3))  # the fields of a Pod that replicas share


class Port(NamedTuple):
    number: int
    protocol: str
    address: str


class CpuWish(NamedTuple):
    """What a pod asks of Koordinator's CPU placement."""

    eligible: bool = False  # its QoS and its class label allow a cpuset
    class_from_priority: bool = True  # it has no class label, so its priority may still forbid one
    required: str = ""
    preferred: str = ""
    exclusive: str = ""
    numa_policy: NumaPolicy = NumaPolicy.NONE
    zone_exclusive: bool = False


BIND_POLICIES = {"FullPCPUs": Bind.FULL, "SpreadByPCPUs": Bind.SPREAD}


class Grant(NamedTuple):
    """What a pod holds on its node beyond amounts."""

    cpus: int = 0  # a set of CPUs
    zones: Mapping[int, Amounts] = {}
    cards: tuple[int, ...] = ()
    volumes: tuple[tuple[str, Volume], ...] = ()  # for the claims that were not bound yet
    devices: tuple[tuple[str, Allocation], ...] = ()  # for those that the input leaves unallocated


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """All that a rule which looks at one node reads of a pod. Equal shapes are one object."""

    request: Amounts
    incoming: Amounts  # CPU and memory as scoring counts them while the pod is placed
    held: Amounts  # the same, once it is on a node
    tolerations: tuple[Toleration, ...]
    node_selector: Selector
    required_nodes: tuple[NodeTerm, ...] | None
    preferred_nodes: tuple[tuple[int, NodeTerm], ...]
    ports: tuple[Port, ...]
    images: tuple[str, ...]
    cpu_wish: CpuWish
    gpu_share: int  # thousandths of one card, or 0 for whole cards


class VolcanoWish(NamedTuple):
    """What Volcano reads in a pod's annotations."""

    queue: str = DEFAULT_QUEUE  # if it names no gang
    priority: int | None = None  # within its job
    preemptable: bool = True


class KueueWish(NamedTuple):
    """What Kueue reads in a pod."""

    pod_set: str = "main"
    levels: LevelWish | None = None
    has_gate: bool = False  # Kueue's own
    has_other_gates: bool = False


class Pod(NamedTuple):
    """A tuple, since controllers and traces make pods by the hundred thousand."""

    key: str
    shape: Shape
    labels: Mapping[str, str]
    priority: int | None = None
    priority_class: str = ""
    sub_priority: int = 0
    membership: Membership | None = None
    role: str = ""
    duration: int | None = None
    estimate: int | None = None  # the run time that its owner asked for
    gated: bool = False
    phase: str = ""
    terminating: bool = False
    deadline: float | None = None  # when its grace period is over, in seconds since 1970
    grant: Grant | None = None
    affinity: PodAffinity | None = None
    spread: tuple[Spread, ...] = ()
    owner: Ref | None = None  # its controller
    scheduler: str = ""
    doubts: tuple[Doubt, ...] = ()
    mounts: tuple[Mount, ...] = ()
    disks: tuple[Disk, ...] = ()
    claims: tuple[ClaimEntry, ...] = ()
    refusal: Reason | None = None  # the API server's. It is never tried, so counts as gated
    sizes: Sizes = Sizes()
    preempts: bool | None = None  # None leaves it to its class
    nominated: str = ""  # the node on which it has preempted, by its status
    is_victim: bool = False  # it is terminating because it was preempted
    deletion_cost: int = 0
    volcano: VolcanoWish = VolcanoWish()
    kueue: KueueWish = KueueWish()
    # Replicas differ in their keys, and in these last three.
    created: float = float("inf")
    node: str | None = None
    started: float | None = None  # by its status, in seconds since 1970

    def renamed(self, key: str) -> "Pod":
        """As `_replace`, in a fifth of the time."""
        return tuple.__new__(Pod, (key, *self[1:]))

    def replica(self, key: str, created: float, node: str, started: float | None) -> "Pod":
        return tuple.__new__(Pod, (key, *in_common(self), created, node, started))

    @property
    def kind(self) -> str:
        return "Pod"

    @property
    def namespace(self) -> str:
        return self.key.partition("/")[0]

    @property
    def name(self) -> str:
        return self.key.partition("/")[2]

    @property
    def tenant(self) -> str:
        return self.labels.get(TENANT) or self.namespace

    @property
    def minds_others(self) -> bool:
        """Whether more than its shape says where it fits."""
        return bool(self.affinity or self.spread or self.mounts or self.disks or self.claims)

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


@dataclass(frozen=True, slots=True)
class PriorityClass:
    kind: ClassVar[str] = "PriorityClass"

    key: str
    value: int
    is_default: bool
    preempts: bool = True
