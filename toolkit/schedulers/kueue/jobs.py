"""A job as Kueue sees it: pod sets that are admitted together."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from toolkit.cluster.pods import PodState
from toolkit.model.events import Ref
from toolkit.model.nodes import Amounts
from toolkit.model.pods import Pod
from toolkit.model.requests import Container
from toolkit.model.sharing.kueue import (
    POD_SET_LABEL,
    Allotment,
    Cell,
    Place,
    PodSet,
    Record,
    Submission,
)
from toolkit.model.sharing.quotas import LimitRange
from toolkit.workloads.workload import Workload

# Operators add these after Kueue has sized the pod.
_ADDED_INITS = frozenset({"wait-gcs-ready", "init-pytorch"})


class Demand(NamedTuple):
    """A pod set, as it is weighed against quota."""

    pod_set: PodSet
    pods: int
    each: Amounts


class Admission(NamedTuple):
    queue: str
    allotments: tuple[Allotment, ...]
    usage: dict[Cell, int]

    @classmethod
    def of(cls, queue: str, allotments: tuple[Allotment, ...]) -> "Admission":
        usage: dict[Cell, int] = {}
        for own in allotments:
            for resource, flavor in own.flavors.items():
                amount = own.pods * own.each.get(resource, 0)
                usage[flavor, resource] = usage.get((flavor, resource), 0) + amount
        return cls(queue, allotments, usage)


@dataclass(eq=False, slots=True)
class Job:
    key: str
    namespace: str
    owner: Ref | None
    submission: Submission
    pod_sets: tuple[PodSet, ...]
    age: tuple[int, float, int]
    workload: Workload | None = None  # if it waits suspended; other jobs' pods wait at a gate
    record: Record | None = None
    priority: int = 0
    demands: tuple[Demand, ...] = ()
    kin: int = 0  # equal for jobs that must fare alike
    objection: str = ""  # a LimitRange's
    line: str = ""  # the queue in whose line it stands
    scans: dict[tuple[int, int], int] = field(default_factory=dict)  # where each goes on
    admission: Admission | None = None
    allowed: int | None = None  # its pods at a time, if it may be admitted in part
    admitted_at: tuple[int, float] = (0, 0)
    pods: dict[PodState, None] = field(default_factory=dict)  # the live ones
    unstarted: set[PodState] = field(default_factory=set)
    seats: dict[str, dict[Place, int]] = field(default_factory=dict)  # free ones, by pod set
    seated: dict[str, tuple[str, Place]] = field(default_factory=dict)  # by pod
    succeeded: int = 0
    timeouts: int = 0
    earlier_preemptions: int = 0
    is_active: bool = True
    is_outdated: bool = False  # it was applied again, with other pods
    is_over: bool = False

    def believe(self, record: Record) -> None:
        self.record, self.pod_sets, self.is_active = record, record.pod_sets, record.is_active
        self.submission = self.submission._replace(queue=record.queue)
        self.age, self.is_over = (self.age[0], record.created, self.age[2]), record.is_finished
        self.earlier_preemptions = record.preemptions
        if record.admitted_by:
            self.admission = Admission.of(record.admitted_by, record.allotments)
            self.admitted_at = -1, record.admitted_at
            self.open_seats()

    # Its pods.

    def pod_set_of(self, pod: Pod) -> PodSet:
        name = pod.labels.get(POD_SET_LABEL, pod.kueue.pod_set)
        named = [own for own in self.pod_sets if name in (own.name, own.template.kueue.pod_set)]
        return min(named or self.pod_sets, key=lambda own: own.template.owner != pod.owner)

    def allotment_of(self, pod: Pod) -> Allotment | None:
        allotments = self.admission.allotments if self.admission else ()
        if len(allotments) > 1:
            name = self.pod_set_of(pod).name
            return next((own for own in allotments if own.name == name), None)
        return allotments[0] if allotments else None

    def open_seats(self) -> None:
        allotments = self.admission.allotments if self.admission else ()
        self.allowed = allotments[0].pods if allotments and self.pod_sets[0].least else None
        self.seats, self.seated = {own.name: {**own.places} for own in allotments if own.places}, {}

    def seat(self, pod: str, pod_set: str, place: Place | None = None) -> Place:
        """The domain that a pod is held to, if any: the given one, or the first with room."""
        if pod not in self.seated and (free := self.seats.get(pod_set)):
            place = place if place and place in free else next(iter(free))
            self.seated[pod], free[place] = (pod_set, place), free[place] - 1
            if free[place] <= 0:
                del free[place]
        return self.seated[pod][1] if pod in self.seated else ()

    def keep_seat(self, pod: Pod) -> None:
        """A dumped pod has its domain in its node selector."""
        if (own := self.allotment_of(pod)) and own.places:
            stated = {wanted.key: wanted for wanted in pod.shape.node_selector}
            self.seat(
                pod.key, own.name, tuple(stated.get(r.key, r) for r in next(iter(own.places)))
            )

    def lose(self, pod: PodState) -> None:
        del self.pods[pod]
        self.unstarted.discard(pod)
        if seat := self.seated.pop(pod.key, None):
            self.seats[seat[0]][seat[1]] = self.seats[seat[0]].get(seat[1], 0) + 1

    # What it asks for.

    def still_needs(self, pod_set: PodSet) -> int:
        """How many of its pods can yet run at once."""
        admitted = self.allowed if self.admission and self.allowed else pod_set.pods
        if self.workload and (owed := self.workload.owes(admitted)) is not None:
            return max(min(pod_set.pods, owed - self.succeeded), 0)
        return pod_set.pods - (self.record.reclaimable.get(pod_set.name, 0) if self.record else 0)

    def weigh(self, ranges: Collection[LimitRange], kins: dict[Hashable, int]) -> None:
        self.demands = tuple(
            Demand(own, self.still_needs(own), _request(own.template, ranges))
            for own in self.pod_sets
        )
        self.objection = next(
            (
                text
                for own in self.pod_sets
                for limits in ranges
                for text in limits.objections(limits.filled(own.template.sizes))
            ),
            "",
        )
        alike = [
            (
                own.name,
                pods,
                own.least,
                own.template.shape,
                own.template.kueue.levels,
                *each.items(),
            )
            for own, pods, each in self.demands
        ]
        self.kin = kins.setdefault((self.priority, self.objection, *alike), len(kins))


def _request(pod: Pod, ranges: Collection[LimitRange]) -> Amounts:
    """Here a LimitRange's default comes before the container's own limit."""
    sizes = pod.sizes
    if not (ranges or sizes.inits):
        return pod.shape.request

    def filled(container: Container) -> Container:
        defaults = {
            r: n for own in ranges for item in own.items for r, n in item.default_request.items()
        }
        stated = {r: n for r, n in container.requests.items() if r not in container.implied}
        return container._replace(requests={**container.requests, **defaults, **stated})

    inits = tuple(filled(init) for init in sizes.inits if init.name not in _ADDED_INITS)
    sizes = replace(sizes, containers=tuple(map(filled, sizes.containers)), inits=inits)
    return sizes.requests().request
