"""What all controllers share: how they see their pods, and how they say what they want."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

from toolkit.model.events import Object, Ref
from toolkit.model.gangs import GangSpec, PodGroup
from toolkit.model.pods import Pod, Shape
from toolkit.model.programs import VOLCANO
from toolkit.model.selectors import Selector
from toolkit.model.sharing.kueue import PodSet, Submission
from toolkit.workloads.replicas import Replicas


class Tally(NamedTuple):
    """How far the pods of one `Replicas` have come in its present attempt."""

    made: int = 0
    started: int = 0  # have ever run
    running: int = 0
    succeeded: Collection[int] = ()  # their numbers
    last_success: int = 0  # as an `age`

    @property
    def finished(self) -> int:
        return len(self.succeeded)


class Progress(Protocol):
    @property
    def pod_group_api(self) -> str | None:
        """Whose PodGroups the operators write. None where no gang scheduler runs."""

    @property
    def age(self) -> int:
        """The time since it was created or resumed."""

    @property
    def was_suspended(self) -> bool: ...

    @property
    def children(self) -> Sequence["Workload"]:
        """The controllers that it has made, as far as the input has them."""

    def tally(self, replicas: Replicas) -> Tally: ...

    def running_from(self, replicas: Replicas, start: int) -> int:
        """How many in a row, after the first `start`, run in the dump and await adoption."""

    def losses(self, replicas: Replicas) -> Sequence[int]:
        """The `age` at which each pod was lost, over all attempts."""

    def late_losses(self, replicas: Replicas) -> int:
        """How many of those came when none of these pods was pending."""

    def place_of(self, replicas: Replicas, label: str) -> Selector:
        """The nodes that share a label's value with the node of number 0."""

    def nodes_for(self, shape: Shape) -> Sequence[str]:
        """Those that such a pod may use, be there room or not."""

    def priority_of(self, priority_class: str) -> int: ...

    def is_admitted(self, gang: str) -> bool:
        """Whether Volcano has enqueued its PodGroup."""

    def gang_key(self, api_group: str) -> str:
        """The workload's own key, unless a PodGroup of another API group has that."""


class Plan(NamedTuple):
    """What should exist now. Whatever else the controller has made is deleted."""

    pods: tuple[Replicas, ...] = ()
    groups: tuple[PodGroup, ...] = ()
    ended: bool = False  # nothing more is ever made
    paused: bool = False  # no pod is made for now
    review_at: int | None = None  # an `age` at which the plan changes by itself


ENDED = Plan(ended=True)  # and its live pods are deleted
_UNSUBMITTED = Submission()
_NOT_QUEUED = ("daemonset.apps", "replicaset.apps", "replicationcontroller", "job.batch.volcano.sh")


@dataclass(frozen=True, kw_only=True)
class Workload(ABC):
    # The kinds of owner between it and its pods. Their names begin with its own.
    makes: ClassVar[tuple[str, ...]] = ()
    keeps_surplus: ClassVar[bool] = False  # a dump may show more pods than its spec asks for
    follows_nodes: ClassVar[bool] = False  # its plan changes with them
    scales: ClassVar[bool] = True  # `with_replicas` sets the size of its largest pod set
    waits_at_gate: ClassVar[bool] = False  # Kueue holds its pods back, rather than suspending it

    full_kind: str  # as kubectl prints it: `job.batch`
    group: str  # as in a `Ref`
    kind: str
    key: str
    created: float
    started: float = float("inf")  # by its status, in seconds since 1970
    owner: Ref | None = None
    suspended: bool = False
    submission: Submission = _UNSUBMITTED
    ended: bool = False  # its status says so, or it is left to another controller
    selector: Selector | None = None
    volcano_min: int | None = None  # from the annotation that Volcano reads on any owner
    ignores_disruption: bool = False  # a pod that is preempted or evicted is no failure
    ranks_pods: bool = False  # scaling down, it gives up those that it would miss least
    parts: tuple[Object, ...] = ()  # objects that come and go with it

    @cached_property
    def ref(self) -> Ref:
        return Ref(self.kind, self.key, self.group)

    @property
    def title(self) -> str:
        return self.key.replace("/", f"/{self.full_kind}/")

    @property
    @abstractmethod
    def replicas(self) -> tuple[Replicas, ...]:
        """Each template, with as many numbers as it can ever have pods."""

    @abstractmethod
    def plan(self, seen: Progress) -> Plan: ...

    @property
    def minds_starts(self) -> bool:
        """Whether its plan may change when one of its pods starts."""
        return True

    def is_content_with(self, pods: Sequence[str]) -> bool:
        """True only if it would neither make nor delete any while those run, nodes aside."""
        return False

    def keeps_any(self, count: int) -> bool:
        """Whether it would keep so many pods, and minds only how many of them run."""
        return False

    def after(self, old: "Workload") -> "Workload":
        """Itself, as it is stored when it is applied over `old`."""
        return self

    def surge(self, owners: int) -> int:
        """How many pods too many it may have, when its dumped ones have so many owners."""
        return 0

    # What Kueue sees of it.

    @property
    def can_queue(self) -> bool:
        return self.full_kind not in _NOT_QUEUED

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        return pod_sets_of(self.replicas)

    def owes(self, admitted: int) -> int | None:
        """How many pods must succeed once so many are admitted, if it frees quota as they do."""
        return None

    def group_of(self, pod: Pod) -> str | None:
        """The pods at a gate that are admitted together with this one. None if it goes alone."""
        return self.title

    def resumed(self, pods: int | None) -> "Workload":
        """With so many `pods` at a time, if it may be admitted in part."""
        return replace(self, suspended=False) if self.suspended else self

    # Gangs.

    def as_gang(self, pods: Iterable[Replicas], spec: GangSpec, api: str, key: str = "") -> Plan:
        key = key or self.key
        members = tuple(replicas.joining(key, api) for replicas in pods)
        return Plan(members, (PodGroup(key, for_api(spec, api), self.created, owner=self.ref),))

    def ungrouped(self, pods: Replicas, seen: Progress) -> Plan:
        """Volcano gives the pods of any owner a PodGroup, if they have none."""
        if seen.pod_group_api != VOLCANO or pods.template.membership:
            return Plan((pods,))
        minimum, pod = self.volcano_min or 1, pods.template
        needed = {name: minimum * amount for name, amount in pod.shape.request.items()}
        spec = GangSpec(
            minimum,
            min_resources=needed,
            queue=pod.volcano.queue,
            priority_class=pod.priority_class,
        )
        return self.as_gang([pods], spec, VOLCANO, self.key.replace("/", "/podgroup-"))


def pod_sets_of(replicas: Iterable[Replicas]) -> tuple[PodSet, ...]:
    found: dict[str, PodSet] = {}
    for own in replicas:
        name = own.template.kueue.pod_set
        earlier = found.get(name, PodSet(name, own.template, 0))
        found[name] = earlier._replace(pods=earlier.pods + len(own.numbers))
    return tuple(found.values())


def for_api(spec: GangSpec, api: str) -> GangSpec:
    """Without the settings that this API's PodGroup has no field for."""
    if api == VOLCANO:
        return replace(spec, timeout=0, phase="")
    return GangSpec(spec.min_member, spec.timeout, min_resources=spec.min_resources)
