"""What all controllers share: how they see their pods, and how they say what they want."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from toolkit.model.events import Ref
from toolkit.model.gangs import (
    PLUGINS_LABEL,
    VOLCANO_ANNOTATION,
    GangSpec,
    Membership,
    PodGroup,
)
from toolkit.model.pods import Pod
from toolkit.model.programs import VOLCANO
from toolkit.model.selectors import Selector


class Replicas(NamedTuple):
    """Pods made from one template: its key with each number, or the key alone if `single`."""

    template: Pod
    numbers: range
    single: bool = False

    @classmethod
    def one(cls, template: Pod) -> "Replicas":
        return cls(template, range(1), single=True)

    def first(self, count: int) -> "Replicas":
        return self._replace(numbers=self.numbers[:count])

    def renamed(self, key: str) -> "Replicas":
        return self._replace(template=self.template._replace(key=key))

    def joining(self, gang: str, api: str) -> "Replicas":
        declared_by = VOLCANO_ANNOTATION if api == VOLCANO else PLUGINS_LABEL
        membership = Membership(gang, declared_by)
        return self._replace(template=self.template._replace(membership=membership))


class Tally(NamedTuple):
    """How far the pods of one `Replicas` have come."""

    made: int = 0
    started: int = 0  # have ever run
    running: int = 0
    finished: int = 0


class Progress(Protocol):
    @property
    def pod_group_api(self) -> str | None:
        """Whose PodGroups the operators write. None where no gang scheduler runs."""

    def tally(self, replicas: Replicas) -> Tally: ...

    def priority_of(self, priority_class: str) -> int: ...

    def gang_key(self, api_group: str) -> str:
        """The workload's own key, unless a PodGroup of another API group has that."""


class Plan(NamedTuple):
    """What should exist now. Whatever else the controller has made is deleted."""

    pods: tuple[Replicas, ...] = ()
    groups: tuple[PodGroup, ...] = ()
    ended: bool = False  # nothing more is made


@dataclass(frozen=True, kw_only=True)
class Workload(ABC):
    full_kind: str  # as kubectl prints it: `job.batch`
    group: str  # as in a `Ref`
    kind: str
    key: str
    created: float
    owner: Ref | None = None
    suspended: bool = False
    ended: bool = False  # its status says so
    selector: Selector | None = None
    volcano_min: int | None = None  # from the annotation that Volcano reads on any owner

    @property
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

    def as_gang(self, pods: list[Replicas], spec: GangSpec, api: str, key: str = "") -> Plan:
        key = key or self.key
        members = tuple(replicas.joining(key, api) for replicas in pods)
        return Plan(members, (PodGroup(key, spec, self.created),))

    def ungrouped(self, pods: Replicas, seen: Progress) -> Plan:
        """Volcano gives the pods of any owner a PodGroup, if they have none."""
        if seen.pod_group_api != VOLCANO or pods.template.membership:
            return Plan((pods,))
        spec = GangSpec(self.volcano_min or 1, priority_class=pods.template.priority_class)
        return self.as_gang([pods], spec, VOLCANO, self.key.replace("/", "/podgroup-"))


def for_api(spec: GangSpec, api: str) -> GangSpec:
    """Without the settings that this API's PodGroup has no field for."""
    if api == VOLCANO:
        return replace(spec, timeout=0)
    return GangSpec(spec.min_member, spec.timeout, min_resources=spec.min_resources)
