"""Volcano's jobs and queues, with what their pods add up to.

Amounts are in Volcano's units: bytes of memory, a count of pods, and thousandths of all else.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

from toolkit.cluster.pods import Entry, Gang, PodState
from toolkit.model.events import Ref
from toolkit.model.gangs import GangSpec
from toolkit.model.sharing.queues import Queue, Standing
from toolkit.model.units import CPU, MEMORY, PODS

Sums = defaultdict[str, int]
Key = tuple[Any, ...]


def scale_of(resource: str) -> int:
    return 1 if resource in (CPU, MEMORY, PODS) else 1000


def scaled(amounts: Mapping[str, int]) -> dict[str, int]:
    return {name: amount * scale_of(name) for name, amount in amounts.items()}


def add(sums: Sums, amounts: Mapping[str, int], sign: int = 1) -> None:
    for name, amount in amounts.items():
        sums[name] += sign * amount


class Status(IntEnum):
    PENDING = 0
    GATED = 1
    LIGHT = 2  # pending, and it requests nothing
    PLACED = 3  # running, or tentatively
    PIPELINED = 4  # it has been promised room that is not free yet
    LEAVING = 5
    SUCCEEDED = 6
    FAILED = 7


PENDING, GATED, LIGHT, PLACED, PIPELINED, LEAVING, SUCCEEDED, FAILED = Status
COUNTING, HOLDING = (LIGHT, PLACED, SUCCEEDED), (PLACED, PIPELINED)


class QueueBook:
    def __init__(self, name: str) -> None:
        self.name, self.age, self.jobs = name, 0, 0
        self.spec: Queue | None = None  # None while it is missing
        self.held: Sums = defaultdict(int)
        self.asked: Sums = defaultdict(int)
        self.claimed: Sums = defaultdict(int)  # by admitted jobs, and not yet held
        self.taken: Sums = defaultdict(int)  # what its jobs hold within their minResources
        # As the plugin that shares the cluster has set them.
        self.deserved: dict[str, float] | None = None
        self.ceiling: dict[str, float] | None = None

    @property
    def is_open(self) -> bool:
        return self.spec is not None and self.spec.state == "Open"


class Job(Entry):
    """A PodGroup, or the pods of one owner that name none, or one such pod."""

    __slots__ = (
        "asked", "claim", "counts", "gang", "gated", "held", "home", "key", "line", "min_resources",
        "name", "owner", "phase", "queue", "roles", "spec", "standing", "statuses", "taken",
        "ticket",
    )  # fmt: skip

    def __init__(self, name: str, age: int, spec: GangSpec, queue: QueueBook) -> None:
        Entry.__init__(self, 0, age)
        self.name, self.spec, self.queue, self.phase = name, spec, queue, "Pending"
        self.gang: Gang | None = None
        self.owner: Ref | None = None
        self.statuses: dict[PodState, Status] = {}
        self.counts = [0] * len(Status)
        self.roles: dict[tuple[str, Status], int] = Counter()
        self.held: Sums = defaultdict(int)
        self.asked: Sums = defaultdict(int)
        self.gated: Sums = defaultdict(int)
        self.min_resources: dict[str, int] = {}
        self.claim: Mapping[str, int] = {}  # these two as its queue has them
        self.taken: Mapping[str, int] = {}
        self.line: list[PodState] | None = None  # its unplaced pods in order, and some that were
        self.home: tuple[str, ...] | None = None  # the path of the HyperNode that it has taken
        self.key: Key = ()
        self.ticket: Key | None = None  # its place in a backlog
        self.standing: Standing | None = None  # the last that was logged

    @property
    def pods(self) -> list[PodState]:
        return [pod for pod, status in self.statuses.items() if status <= LIGHT] or [*self.statuses]

    @property
    def count(self) -> int:
        counts = self.counts
        return counts[PLACED] + counts[SUCCEEDED] + counts[LIGHT]

    @property
    def is_admitted(self) -> bool:
        return self.phase != "Pending"

    @property
    def heeds_roles(self) -> bool:
        return sum(self.spec.min_per_role.values()) <= self.spec.min_member

    def lacks_of(self, role: str, statuses: tuple[Status, ...] = COUNTING) -> bool:
        return sum([self.roles[role, s] for s in statuses]) < self.spec.min_per_role.get(role, 0)

    def has_roles(self, statuses: tuple[Status, ...] = COUNTING) -> bool:
        """Whether its pods of those statuses meet `minTaskMember`."""
        if not (roles := self.spec.min_per_role) or not self.heeds_roles:
            return True
        return not any(self.lacks_of(role, statuses) for role in roles)

    def next_phase(self) -> str:
        counts, minimum = self.counts, self.spec.min_member
        if counts[PLACED] and self.count < minimum:
            return "Unknown"
        if counts[PLACED] + counts[SUCCEEDED] + counts[FAILED] >= minimum:
            return "Running" if counts[PLACED] else "Completed"
        return "Inqueue" if self.phase == "Inqueue" else "Pending"
