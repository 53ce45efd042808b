"""Pods and gangs as they change during one run."""

from enum import StrEnum, auto
from typing import Any

from toolkit.model.disruption import Removal
from toolkit.model.events import Ref
from toolkit.model.gangs import GangSpec
from toolkit.model.pods import Grant, Pod


class State(StrEnum):
    PENDING = auto()
    WAITING = auto()  # it holds a node while its gang gathers
    RUNNING = auto()
    FINISHED = auto()
    DELETED = auto()
    UNKNOWN = auto()  # only in results: the run placed it, but a real cluster might not


# A module's name is found several times faster than a member of an enum.
PENDING, WAITING, RUNNING, FINISHED, DELETED, UNKNOWN = State
LIVE = (PENDING, WAITING, RUNNING)
_NOTHING: frozenset[str] = frozenset()


class Entry:
    """Anything that can stand in the queue. The queue owns these fields."""

    __slots__ = (
        "cures", "failures", "heap_item", "need", "parked_at", "place", "priority", "ready_at",
        "stamp", "tried_at", "version",
    )  # fmt: skip

    def __init__(self, priority: int, stamp: int) -> None:
        self.priority, self.stamp = priority, stamp
        self.failures = self.ready_at = self.parked_at = 0
        self.tried_at = self.version = -1
        self.cures: frozenset[Any] = _NOTHING  # the kinds of change that wake it
        self.place: str | None = None
        self.heap_item: tuple[Any, ...] | None = None
        self.need: Any = None  # the `Need` without which an attempt is sure to fail

    def __lt__(self, other: "Entry") -> bool:
        return False  # only a stale heap item can tie with another

    @property
    def pods(self) -> list["PodState"]:
        """The pending pods that it stands for, in the order in which they are tried."""
        raise NotImplementedError


class PodState(Entry):
    __slots__ = (
        "age", "bound", "due", "gang", "grant", "key", "node", "pod", "rate", "removal", "shape",
        "start", "state", "worked",
    )  # fmt: skip
    removal: Removal | None  # set as it ends

    def __init__(self, pod: Pod, priority: int, stamp: int) -> None:
        Entry.__init__(self, priority, stamp)
        self.pod, self.key, self.shape = pod, pod.key, pod.shape
        self.age = stamp
        self.state = PENDING
        self.node = self.start = self.due = -1  # of its current run or hold
        self.bound = 0  # where in the log that began
        self.worked = 0  # how much of its duration was done, were this run all at its `rate`
        self.rate: float = 1
        self.grant: Grant | None = None
        self.gang: Gang | None = None

    @property
    def pods(self) -> list["PodState"]:
        return [self]

    def work_done(self, now: int) -> int:
        return (
            self.worked + round((now - self.start) * self.rate)
            if self.state is RUNNING
            else self.worked
        )

    @property
    def can_be_tried(self) -> bool:
        return self.state is PENDING and not (self.pod.gated or self.pod.terminating)


class Gang:
    """The dictionaries are ordered sets."""

    __slots__ = (
        "age", "api_group", "by_pod_group", "is_admitted", "key", "members", "owner", "running",
        "satisfied", "spec", "succeeded", "unstarted", "waiting",
    )  # fmt: skip

    def __init__(self, key: str) -> None:
        self.key = key
        self.spec: GangSpec | None = None  # None while it is undefined
        self.by_pod_group, self.api_group = False, ""
        self.owner: Ref | None = None  # of its PodGroup
        self.is_admitted = False  # by Volcano
        self.age = -1  # the stamp of the object that defined it
        self.members: dict[PodState, None] = {}  # oldest first
        self.unstarted: dict[PodState, None] = {}  # pending or waiting, oldest first
        self.waiting: dict[PodState, None] = {}  # earliest hold first
        self.running = 0
        self.satisfied = False  # one of its pods has run
        self.succeeded: dict[PodState, None] = {}

    @property
    def group(self) -> tuple[str, ...]:
        """The keys of the gangs that start together with it, its own included."""
        return (self.spec and self.spec.group) or (self.key,)
