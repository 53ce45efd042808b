"""What the simulator cannot know, and what a dump says of itself."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple


class Scope(NamedTuple):
    """Which pods a doubt is about: those with this `namespace`, `node`, `gang`, `queue`,
    `scheduler` or requested `resource`; those that Kueue admits to a `cluster queue` ("" is any);
    or those that are `bare in` a namespace.
    """

    field: str
    value: str


class Doubt(NamedTuple):
    """Something that could keep a pod pending, and is not modelled or not in the input."""

    reason: str
    scope: Scope | None = None  # None is every pod, or else the pod that carries the doubt
    program: str = ""  # the only scheduler under which it applies
    new_pods_only: bool = False  # it acts as a pod is created, so a dumped pod is past it
    needs_kind: str = ""  # it is void where the input has this kind, or is known to have none


@dataclass(frozen=True, slots=True)
class Dump:
    """When a cluster was dumped, and which kinds of it, such as `jobs.batch`, are all there."""

    kind: ClassVar[str] = "Dump"
    key: ClassVar[str] = ""

    time: float  # seconds since 1970
    complete: frozenset[str] = frozenset()
    missing: frozenset[str] = frozenset()  # asked for, and refused
