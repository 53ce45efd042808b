"""What is true of a scenario's objects taken together."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, groupby
from math import inf
from operator import attrgetter
from typing import Any, TypeVar

from toolkit.formats.fields import Field, Root
from toolkit.formats.kinds.dumps import newest_timestamp
from toolkit.formats.kinds.known import RESOURCES
from toolkit.formats.kinds.objects import Parsed, describe, type_of
from toolkit.formats.limits import MAX_PODS
from toolkit.formats.namesakes import check_unambiguous, gang_namesakes
from toolkit.formats.parts import Parts, whatever_the_nodes
from toolkit.formats.text.wrappers import Raw, unwrap
from toolkit.model.doubts import Doubt, Dump
from toolkit.model.errors import InputError
from toolkit.model.events import Event, Object, Plain, Ref, Timeline
from toolkit.model.gangs import PodGroup
from toolkit.model.nodes import Node, Topology
from toolkit.model.pods import Pod, PriorityClass, Shape
from toolkit.model.sharing.kueue import (
    ClusterQueue,
    Cohort,
    Flavor,
    LocalQueue,
    Record,
    cohort_tree,
)
from toolkit.model.storage.devices import DeviceClaim
from toolkit.model.storage.volumes import VolumeClaim
from toolkit.model.trees import Tree
from toolkit.model.units import MAX_SECONDS, SECOND
from toolkit.workloads.dumped import NOTHING_DUMPED, Dumped, dumped_by_workload
from toolkit.workloads.family import Family
from toolkit.workloads.volcano_job import VolcanoJob
from toolkit.workloads.workload import Workload

T = TypeVar("T")
_doubts_of, _claims_of = attrgetter("doubts"), attrgetter("claims")
_traits_of = attrgetter("key", "labels", "taints", "unschedulable", "images")
_storage_of = attrgetter("mounts", "disks")
_SYSTEM_CLASSES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
SYSTEM_CLASSES = [PriorityClass(name, value, False) for name, value in _SYSTEM_CLASSES.items()]


def with_applied(item: Parsed) -> Iterator[Raw]:
    """An object, and if it is a Timeline, those that it applies."""
    yield item.raw
    for event in item.raw["events"] if type(item.value) is Timeline else ():
        yield from unwrap(Field(event)["apply"])


def contents_of(parts: Parts) -> "Contents":
    contents = Contents(parts)
    is_renamed = parts.settled.given and contents.namesakes  # some pods get another gang's name
    return Contents(parts.one_by_one()) if is_renamed else contents


class Contents:
    def __init__(self, parts: Parts) -> None:
        self.parts, self.settled, self.others = parts, parts.settled, parts.others
        self.facts = parts.facts
        self.unsettled = [item.value for item in self.others if item.value is not None]
        self._ever: dict[type, list[Any]] = {}
        self._file(self.unsettled)
        self.first_nodes, self.first_topologies = self.ever(Node), self.ever(Topology)  # at time 0
        events = [event for timeline in self.ever(Timeline) for event in timeline.events]
        self.dumps = self.ever(Dump)
        pods: list[Pod] = self._ever.get(Pod, [])
        self.terminating = [pod for pod in pods if pod.deadline is not None]
        self.events: list[Event] = sorted([*self._departures(), *events], key=attrgetter("at"))
        self._file(event.change for event in self.events)
        self.workloads = self.ever(Workload)  # type: ignore[type-abstract]
        if (count := self._most_pods) > MAX_PODS:
            limit = f"the limit of {MAX_PODS:,}"
            raise InputError(f"the scenario's {count:,} pods are more than {limit}")
        check_unambiguous(self.ever(Ref), [*self.workloads, *self.ever(PodGroup)])

    def _file(self, values: Iterable[Object]) -> None:
        for kind, run in groupby(values, type):
            self._ever.setdefault(kind, []).extend(run)

    @property
    def items(self) -> tuple[Parsed, ...]:
        return self.parts.items

    @cached_property
    def values(self) -> list[Object]:
        return [item.value for item in self.items if item.value is not None]

    @cached_property
    def time_zero(self) -> float | None:
        """In seconds since 1970: as a dump recorded it, or else the last that anything happened."""
        if self.dumps:
            return max(dump.time for dump in self.dumps)
        newest = newest_timestamp(item.raw for item in self.items)
        if newest is not None or not self.terminating:
            return newest
        pods = [item for item in self.items if type(item.value) is Pod and item.value.deadline]
        metadata = [Root(item.raw, describe(item.raw), item.origin)["metadata"] for item in pods]
        return max(
            own["deletionTimestamp"].timestamp() - own["deletionGracePeriodSeconds"].integer()
            for own in metadata
        )

    def _grace_left(self, pod: Pod) -> float:
        return (pod.deadline or 0) - (self.time_zero or 0)

    def _departures(self) -> Iterator[Event]:
        for pod in self.terminating:
            if 0 <= (left := self._grace_left(pod)) <= MAX_SECONDS:
                yield Event(round(left * SECOND), Ref("Pod", pod.key))

    @cached_property
    def stuck(self) -> list[Pod]:
        """The terminating pods whose grace period was over before time 0. They stay."""
        return [pod for pod in self.terminating if self._grace_left(pod) < 0]

    @cached_property
    def doubts(self) -> list[Doubt]:
        return [doubt for item in self.others if item.doubts for doubt in item.doubts]

    @whatever_the_nodes
    def has_doubtful_pods(self) -> bool:
        return self.uses_volumes or self.uses_devices or any(map(_doubts_of, self.samples))

    @whatever_the_nodes
    def uses_volumes(self) -> bool:
        return VolumeClaim in self._ever or any(map(any, map(_storage_of, self.samples)))

    @whatever_the_nodes
    def uses_devices(self) -> bool:
        return DeviceClaim in self._ever or any(map(_claims_of, self.samples))

    @cached_property
    def uses_kueue(self) -> bool:
        return any(kind in self._ever for kind in (ClusterQueue, LocalQueue, Flavor, Record))

    @cached_property
    def cohorts(self) -> Tree:
        return cohort_tree({own.key: own for own in self.ever(Cohort)}, {})

    @whatever_the_nodes
    def scheduler_names(self) -> list[str]:
        """Those that pods give, with "" for none."""
        return list(dict.fromkeys(map(attrgetter("scheduler"), self._naming_schedulers())))

    def _naming_schedulers(self) -> list[Pod]:
        """A dumped workload's own pods show what its operator writes there."""
        fresh = [
            w
            for w in self.workloads
            if self.is_active(w) and not self.dumped.get(w.ref, NOTHING_DUMPED).keys
        ]
        return self.sample_pods + [r.template for w in fresh for r in w.replicas]

    @whatever_the_nodes
    def has_durations(self) -> bool:
        return any(pod.duration is not None for pod in self.samples)

    @whatever_the_nodes
    def has_priorities(self) -> bool:
        """Whether two pods can ever differ in priority."""
        stated = set(map(attrgetter("priority", "priority_class"), self.samples))
        values = {name if value is None else value for value, name in stated}
        changes_class = any(event.change.kind == PriorityClass.kind for event in self.events)
        return len(values) > 1 or changes_class

    @whatever_the_nodes
    def scheduled_at(self) -> dict[str, float | None]:
        """For each pod that has a `PodScheduled` condition, since when that has been true."""
        found: dict[str, float | None] = {}
        for item in self.items:
            if type(item.value) is Pod:
                conditions = Root(item.raw, describe(item.raw), item.origin)["status"]["conditions"]
                for own in (c for c in conditions if c["type"].value == "PodScheduled"):
                    time = own["lastTransitionTime"].tolerated(Field.timestamp, inf)
                    found[item.value.key] = (
                        time if time < inf and str(own["status"].value) == "True" else None
                    )
        return found

    @whatever_the_nodes
    def has_affinity(self) -> bool:
        return any(map(attrgetter("affinity"), self.samples))

    @whatever_the_nodes
    def selected_labels(self) -> list[str]:
        """The keys by which anything selects pods."""
        terms = [
            term
            for own in filter(None, set(map(attrgetter("affinity"), self.samples)))
            for term in (*own.required, *own.forbidden, *[term for _, term in own.preferred])
        ]
        spreads = chain.from_iterable(set(map(attrgetter("spread"), self.samples)))
        choosers: list[Any] = [*terms, *spreads, *self.workloads, *self.ever(Plain)]
        keys = {wanted.key for own in choosers for wanted in own.selector or ()}
        return sorted(keys | {"pod-template-hash"})

    @whatever_the_nodes
    def has_victims(self) -> bool:
        return any(map(attrgetter("is_victim"), self.sample_pods))

    @whatever_the_nodes
    def namesakes(self) -> dict[tuple[str, str], str]:
        """The gangs that cannot go by their PodGroup's key: theirs, by that key and API group."""
        keys = {own.key for own in self.ever(VolcanoJob)}
        rivals = [own for own in self.workloads if own.key in keys and self.is_live(own)]
        return gang_namesakes(self.ever(PodGroup), rivals, self.samples)

    @cached_property
    def resources(self) -> set[str | None]:
        """The kinds, such as `jobs.batch`, of which there is or will be an object."""
        return {
            RESOURCES.get(type_of(raw)) for item in self.others for raw in with_applied(item)
        } | {"pods" for _ in self.settled.given[:1]}

    @whatever_the_nodes
    def named_queues(self) -> list[str]:
        specs = [group.spec for group in self.ever(PodGroup)]
        specs += [workload.gang for workload in self.workloads if hasattr(workload, "gang")]
        alone = (pod.volcano.queue for pod in self.samples if not pod.membership)
        return list(dict.fromkeys([*[spec.queue for spec in specs], *alone]))

    def has_none(self, resource: str) -> bool:
        """Whether the cluster is known to have no object of a kind."""
        return self.is_whole(resource) and resource not in self.resources

    def is_whole(self, resource: str) -> bool:
        """Whether a dump records that it has all the objects of a kind."""
        return any(resource in dump.complete for dump in self.dumps)

    def may_lack(self, resource: str) -> bool:
        """Whether a kind is absent from the input, with no word that the cluster has none."""
        return resource not in self.resources and not self.has_none(resource)

    def ever(self, kind: type[T]) -> list[T]:
        """The values of one class, whether there from the start or applied later."""
        if kind is Pod and self.settled.given:
            everything: list[Any] = [*self.values, *[event.change for event in self.events]]
            return [value for value in everything if type(value) is kind]
        return [*chain(*[found for other, found in self._ever.items() if issubclass(other, kind)])]

    @whatever_the_nodes
    def _made(self) -> list[Pod]:
        made = [r.template for w in self.workloads if not w.ended for r in w.replicas]
        return made + [r.leader for w in self.workloads for r in w.replicas if r.leader]

    @whatever_the_nodes
    def templates(self) -> list[Pod]:
        """A pod for each that can ever exist, or for each set of replicas."""
        return self.ever(Pod) + self._made

    @whatever_the_nodes
    def sample_pods(self) -> list[Pod]:
        """The given pods, with one settled pod for each set of replicas."""
        if not self.settled.given:
            return self.ever(Pod)
        applied = [event.change for event in self.events if type(event.change) is Pod]
        return self.parts.sample_pods + applied

    @whatever_the_nodes
    def samples(self) -> list[Pod]:
        """The templates, likewise: enough to tell whether any pod has some trait."""
        return self.sample_pods + self._made

    @whatever_the_nodes
    def shapes(self) -> Counter[Shape]:
        """How many of the templates have each."""
        counts = Counter([pod.shape for pod in self.samples])
        for group in self.settled.groups:
            counts[group.pod.shape] += len(group.keys) - 1
        return counts

    @whatever_the_nodes
    def services(self) -> list[Plain]:
        return [own for own in self.ever(Plain) if own.kind == "Service" and own.selector]

    @whatever_the_nodes
    def node_traits(self) -> list[object]:
        """All that the nodes have at time 0 besides their resources."""
        return [self.node_names, *map(_traits_of, self.first_nodes)]

    @whatever_the_nodes
    def node_names(self) -> list[str]:
        """Every name that a node has, will have or is said to have, in the order of the input."""
        names = [node.key for node in self.ever(Node)] + [t.key for t in self.ever(Topology)]
        return list(dict.fromkeys(names + [pod.node for pod in self.samples if pod.node]))

    def is_active(self, workload: Workload) -> bool:
        """Whether it has a controller of its own, rather than being part of a parent's plan."""
        planner = self.family.controller_of(workload.ref)
        return not workload.ended and planner in (None, workload.ref)

    def is_live(self, workload: Workload) -> bool:
        """Whether all its pods are still to be made."""
        return workload.ref not in self.dumped and self.is_active(workload)

    @whatever_the_nodes
    def family(self) -> Family:
        return self.settled.latest(Family, self.workloads, lambda: Family(self.workloads))

    @whatever_the_nodes
    def dumped(self) -> dict[Ref, Dumped]:
        """For each workload of which the input has more."""
        if not self.workloads:
            return {}
        owned = [own for own in self.unsettled if isinstance(own, Pod | PodGroup) and own.owner]
        return self.settled.latest(
            Dumped,
            [self.family, *owned],
            lambda: dumped_by_workload(self.family, self.settled, owned),
        )

    @whatever_the_nodes
    def at_rest(self) -> dict[Ref, Workload]:
        """Those that have just the pods that they want, all running and in no Timeline."""
        changing = {event.change.key for event in self.events if event.change.kind == "Pod"}
        workloads = (own for own in self.unsettled if isinstance(own, Workload))
        given = ((own, self.dumped.get(own.ref, NOTHING_DUMPED)) for own in workloads)
        return {
            own.ref: own
            for own, dumped in given
            if dumped.settled
            and all(pod.node and not (pod.terminating or pod.ended) for pod in dumped.others)
            and not (changing and not changing.isdisjoint(dumped.keys))
            and self.is_active(own)
            and own.is_content_with(dumped.keys)
        }

    def _count_pods(self, workloads: Iterable[Workload]) -> int:
        """Those that are given, and the most that `workloads` could make."""
        sizes: dict[Ref, int] = {}
        for workload in workloads:
            size = sum([len(replicas.numbers) for replicas in workload.replicas])
            sizes[workload.ref] = max(size, sizes.get(workload.ref, 0))
        return len(self._ever.get(Pod, ())) + len(self.settled.given) + sum(sizes.values())

    @whatever_the_nodes
    def _most_pods(self) -> int:
        """Exact only past the limit, since it takes long to tell which workloads are live."""
        count = self._count_pods(self.workloads)
        return (
            count if count <= MAX_PODS else self._count_pods(filter(self.is_live, self.workloads))
        )
