"""Queues: what they are given, what they have at some time, and where a job stands with its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from toolkit.model.events import Ref
from toolkit.model.nodes import Amounts
from toolkit.model.reasons import Reason

ROOT = "root"


@dataclass(frozen=True, slots=True)
class Queue:
    """Volcano's."""

    kind: ClassVar[str] = "Queue"

    key: str
    created: float = float("inf")
    weight: int = 1
    priority: int = 0
    state: str = "Open"
    capability: Amounts = field(default_factory=dict)
    guarantee: Amounts = field(default_factory=dict)
    deserved: Amounts = field(default_factory=dict)
    parent: str = ROOT
    reclaimable: bool = True

    @property
    def is_disordered(self) -> bool:
        above = any(n > self.capability.get(name, n) for name, n in self.deserved.items())
        return above or any(n > self.deserved.get(name, 0) for name, n in self.guarantee.items())


class QueueState(NamedTuple):
    """A resource that `share` or `limit` leaves out is not bounded by it."""

    kind: str  # of its object
    used: Amounts  # by its own pods, without its descendants'
    share: Mapping[str, float] | None = None  # what it may use now
    limit: Mapping[str, float] | None = None
    parent: str = ""
    promised: Amounts | None = None  # what it can count on, if that is not its share


class Standing(NamedTuple):
    """A job's, with the queue that manages it."""

    queue: str
    admitted: bool
    owner: Ref | None = None
    message: str = ""  # the scheduler's own, while it is not admitted
    obstacle: Reason | None = None  # in plain words, if the queue holds it back
    flavors: Mapping[str, Mapping[str, str]] | None = None  # by pod set and resource
    preemptions: int = 0

    @property
    def words(self) -> str:
        return self.message or (self.obstacle.text if self.obstacle else "")
