"""The objects of a cluster as a whole, and how they change over time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from toolkit.model.selectors import Selector


class Object(Protocol):
    """Anything parsed from a Kubernetes object. Its kind and key identify it."""

    @property
    def kind(self) -> str: ...

    @property
    def key(self) -> str:
        """`namespace/name`, or the name alone where the kind has no namespace."""


class Ref(NamedTuple):
    kind: str
    key: str
    group: str = ""  # its API group, where several have such a kind and it is known

    def allows(self, group: str) -> bool:
        return not (self.group and group) or self.group == group

    def names(self, other: "Ref") -> bool:
        return self.key == other.key and self.kind == other.kind and self.allows(other.group)


def ref_to(value: Object) -> Ref:
    return tuple.__new__(Ref, (value.kind, value.key, getattr(value, "group", "")))  # sooner


@dataclass(frozen=True, slots=True)
class Plain:
    """An object of which scheduling reads little: a Queue, a Namespace, a Service."""

    kind: str
    key: str
    created: float = float("inf")
    labels: Mapping[str, str] | None = None
    selector: Selector | None = None


class Event(NamedTuple):
    at: int
    change: Object  # a `Ref` is deleted; anything else is applied


@dataclass(frozen=True, slots=True)
class Timeline:
    kind: ClassVar[str] = "Timeline"
    key: ClassVar[str] = ""

    events: tuple[Event, ...]
