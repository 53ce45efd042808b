"""Kueue's objects: what queues are given, what a job asks of one, and what it was allotted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from toolkit.model.events import Ref
from toolkit.model.nodes import Amounts
from toolkit.model.pods import Pod
from toolkit.model.selectors import Selector, Taint, Toleration
from toolkit.model.trees import Tree
from toolkit.model.units import SECOND

GROUP = "kueue.x-k8s.io"
QUEUE_LABEL, PRIORITY_LABEL = f"{GROUP}/queue-name", f"{GROUP}/priority-class"
ADMITTED_BY, POD_SET_LABEL = f"{GROUP}/cluster-queue-name", f"{GROUP}/podset"
NEVER, LOWER, LOWER_OR_NEWER, ANY = "Never", "LowerPriority", "LowerOrNewerEqualPriority", "Any"
FINAL_SHARE, INITIAL_SHARE = "LessThanOrEqualToFinalShare", "LessThanInitialShare"
OPEN, HOLD, DRAIN = "None", "Hold", "HoldAndDrain"

Cell = tuple[str, str]  # a flavor and a resource
Place = Selector  # of one domain at the lowest level of a topology


@dataclass(frozen=True, slots=True)
class Flavor:
    kind: ClassVar[str] = "ResourceFlavor"

    key: str
    labels: Selector
    taints: tuple[Taint, ...]
    tolerations: tuple[Toleration, ...]
    topology: str


@dataclass(frozen=True, slots=True)
class LocalQueue:
    kind: ClassVar[str] = "LocalQueue"

    key: str
    cluster_queue: str
    stop: str


@dataclass(frozen=True, slots=True)
class WorkloadClass:
    kind: ClassVar[str] = "WorkloadPriorityClass"

    key: str
    value: int


class Quota(NamedTuple):
    nominal: int
    borrowing_limit: int | None
    lending_limit: int | None


class ResourceGroup(NamedTuple):
    resources: tuple[str, ...]
    flavors: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Cohort:
    kind: ClassVar[str] = "Cohort"

    key: str
    parent: str
    quotas: Mapping[Cell, Quota]
    weight: float = 1


class Preemption(NamedTuple):
    """Whom a queue's jobs may evict."""

    at_home: str
    elsewhere: str
    while_borrowing: bool
    up_to_priority: int | None  # while borrowing


@dataclass(frozen=True, slots=True)
class ClusterQueue:
    kind: ClassVar[str] = "ClusterQueue"

    key: str
    parent: str
    quotas: Mapping[Cell, Quota]
    weight: float
    groups: tuple[ResourceGroup, ...]
    namespaces: Selector | None  # None is no namespace
    is_strict: bool
    stop: str
    preemption: Preemption
    stops_to_borrow: bool
    stops_to_preempt: bool
    prefers_preempting: bool
    shows_fair_share: bool  # in its status

    @property
    def flavors(self) -> list[str]:
        return [flavor for group in self.groups for flavor in group.flavors]


class Patience(NamedTuple):
    """`waitForPodsReady`."""

    timeout: int = 1800 * SECOND
    first_pause: int = 60 * SECOND
    longest_pause: int = 3600 * SECOND
    requeues: int | None = None
    keeps_age: bool = False


@dataclass(frozen=True, slots=True)
class KueueConfig:
    kind: ClassVar[str] = "Configuration"
    key: ClassVar[str] = ""

    strategies: tuple[str, ...] = ()  # of fair sharing, which is off without any
    patience: Patience | None = Patience()  # noqa: RUF009
    kinds: frozenset[str] | None = None  # those that it manages, in lower case, if not all


class Submission(NamedTuple):
    """What a job's labels and annotations say to Kueue."""

    queue: str = ""
    priority_class: str = ""


class PodSet(NamedTuple):
    name: str
    template: Pod
    pods: int
    least: int | None = None  # with which it may be admitted in part


class Allotment(NamedTuple):
    """What one pod set holds."""

    name: str
    pods: int
    flavors: Mapping[str, str]  # by resource
    each: Amounts  # of one pod
    places: Mapping[Place, int]


@dataclass(frozen=True, slots=True)
class Record:
    """Kueue's Workload: its own record of a job."""

    kind: ClassVar[str] = "Workload"

    key: str
    created: float
    owners: tuple[Ref, ...]
    queue: str
    priority: int | None
    pod_sets: tuple[PodSet, ...]
    is_active: bool
    is_finished: bool
    admitted_by: str
    admitted_at: float
    allotments: tuple[Allotment, ...]
    reclaimable: Mapping[str, int]  # of each pod set, the pods that it no longer needs
    preemptions: int
    tracks_readiness: bool
    is_unwelcome: bool  # its namespace failed its queue's selector


def cohort_tree(cohorts: Mapping[str, Cohort], queues: Mapping[str, ClusterQueue]) -> Tree:
    """A cohort that is only named exists."""
    named = filter(None, [c.parent for c in cohorts.values()] + [q.parent for q in queues.values()])
    parents = dict.fromkeys(named, "") | {name: own.parent for name, own in cohorts.items()}
    return Tree(parents, Cohort.kind)
