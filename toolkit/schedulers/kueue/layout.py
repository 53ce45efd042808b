"""Kueue's objects as they now stand: its accounts, and the queue that each job belongs in."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from toolkit.cluster.cluster import Cluster
from toolkit.formats.kinds.sharing.kueue_records import UNWELCOME
from toolkit.model.events import Object
from toolkit.model.nodes import Node
from toolkit.model.pods import PriorityClass
from toolkit.model.racks import Levels
from toolkit.model.selectors import selects
from toolkit.model.sharing.kueue import (
    DRAIN,
    FINAL_SHARE,
    INITIAL_SHARE,
    OPEN,
    Allotment,
    ClusterQueue,
    Cohort,
    Flavor,
    KueueConfig,
    LocalQueue,
    Patience,
    Record,
    WorkloadClass,
)
from toolkit.model.sharing.quotas import LimitRange
from toolkit.model.units import PODS, SECOND
from toolkit.schedulers.kueue.accounts import Queue, open_accounts
from toolkit.schedulers.kueue.flavors import Assigner
from toolkit.schedulers.kueue.jobs import Admission, Job
from toolkit.schedulers.kueue.racks import Racks

_OWN = (ClusterQueue, Cohort, Flavor, LocalQueue, WorkloadClass, KueueConfig, Levels)
KINDS = frozenset({"Namespace", *[own.kind for own in (*_OWN, LimitRange, PriorityClass, Node)]})
_NAME_LABEL = "kubernetes.io/metadata.name"


class Barrier(NamedTuple):
    """Why a job stands in no line."""

    queue: str
    message: str  # Kueue's own, if it has one
    words: str = ""


class Layout:
    def __init__(self, cluster: Cluster, racks: Racks, kins: dict[Hashable, int]) -> None:
        """`kins` numbers the kinds of job, and outlasts it."""
        self.kins = kins
        self._cluster, self._records = cluster, cluster.contents.ever(Record)
        specs: dict[str, ClusterQueue] = cluster.of_kind(ClusterQueue.kind)
        self.config = cluster.of_kind(KueueConfig.kind).get("") or self._shown_config(
            specs.values()
        )
        self.assigner = Assigner(cluster, racks, self.config.strategies)
        self._faults = {name: own for name, spec in specs.items() if (own := self._fault(spec))}
        self.cohorts, self.queues = open_accounts(
            cluster.of_kind(Cohort.kind), specs, {*self._faults}
        )
        racked = {name for name, flavor in self.assigner.flavors.items() if flavor.topology}
        self.with_racks = [name for name, spec in specs.items() if racked & {*spec.flavors}]

    def _shown_config(self, specs: Iterable[ClusterQueue]) -> KueueConfig:
        """What a dump gives away of it."""
        is_fair = any(spec.shows_fair_share for spec in specs)
        waits = not self._records or any(record.tracks_readiness for record in self._records)
        return KueueConfig((FINAL_SHARE, INITIAL_SHARE) * is_fair, Patience() if waits else None)

    def _fault(self, spec: ClusterQueue) -> str:
        for name in spec.flavors:
            if (flavor := self.assigner.flavors.get(name)) is None:
                return f"its ResourceFlavor {name} does not exist"
            if flavor.topology and flavor.topology not in self._cluster.of_kind(Levels.kind):
                return f"the Topology {flavor.topology} of its flavor {name} does not exist"
        return "" if spec.stop == OPEN else f"its stopPolicy is {spec.stop}"

    def concerned(self, edit: Object) -> list[str]:
        """The queues whose trees try their parked jobs again after it."""
        match edit.kind:
            case ClusterQueue.kind:
                known = self.queues.get(edit.key)
                return [queue.name for queue in known.root.queues] if known else []
            case Cohort.kind:
                cohort = self.cohorts.get(edit.key)
                return [queue.name for queue in cohort.root.queues] if cohort else []
            case Flavor.kind:
                return [name for name, own in self.queues.items() if edit.key in own.spec.flavors]
            case LocalQueue.kind | WorkloadClass.kind | PriorityClass.kind | "Namespace":
                return []
        return list(self.queues)

    def relatives(self, names: Iterable[str]) -> list[Queue]:
        """All the queues in the trees of those."""
        roots = {self.queues[name].root: None for name in names if name in self.queues}
        return [queue for root in roots for queue in root.queues]

    def since(self, timestamp: float) -> int:
        """As a time of the run."""
        return round(min(timestamp - (self._cluster.contents.time_zero or 0), 0) * SECOND)

    # Jobs.

    def _local_queue(self, job: Job) -> LocalQueue | None:
        return self._cluster.of_kind(LocalQueue.kind).get(f"{job.namespace}/{job.submission.queue}")

    def priority_of(self, job: Job) -> int | None:
        """None if its class is missing."""
        if job.record and job.record.priority is not None:
            return job.record.priority
        if name := job.submission.priority_class:
            own = self._cluster.of_kind(WorkloadClass.kind).get(name)
            return own.value if own else None
        for pod in (own.template for own in job.pod_sets if own.template.priority_class):
            known = self._cluster.of_kind(PriorityClass.kind).get(pod.priority_class)
            return known.value if known else pod.priority
        return self._cluster.priority_class("").value

    def _weigh(self, job: Job) -> None:
        ranges = self._cluster.of_kind(LimitRange.kind).items()
        job.weigh([own for key, own in ranges if key.startswith(f"{job.namespace}/")], self.kins)

    def route(self, job: Job) -> Queue | Barrier:
        local, name = self._local_queue(job), job.submission.queue
        target = local.cluster_queue if local else ""
        if (priority := self.priority_of(job)) is None:
            return Barrier(
                target, "", "Its priority class does not exist, so Kueue does not queue it"
            )
        if not job.is_active:
            return Barrier(target, "", "Its Workload is deactivated")
        if local is None:
            return Barrier("", f"LocalQueue {name} doesn't exist")
        if local.stop != OPEN:
            return Barrier(
                target, f"LocalQueue {name} is inactive", f"its stopPolicy is {local.stop}"
            )
        if (queue := self.queues.get(target)) is None:
            return Barrier(target, f"ClusterQueue {target} doesn't exist")
        if fault := self._faults.get(target):
            return Barrier(target, f"ClusterQueue {target} is inactive", fault)
        if not self._is_welcome(job, queue.spec):
            hint = "a queue without a namespaceSelector takes none" * (
                queue.spec.namespaces is None
            )
            return Barrier(target, UNWELCOME, hint)
        job.priority = priority
        self._weigh(job)
        return queue

    def _is_welcome(self, job: Job, spec: ClusterQueue) -> bool:
        if not (selector := spec.namespaces):
            return selector is not None
        known = self._cluster.of_kind("Namespace").get(job.namespace)
        if known is None and self._records:  # the dump lacks namespaces, so goes by the record
            if job.record and job.record.is_unwelcome:
                return False
            selector = tuple(own for own in selector if own.key == _NAME_LABEL)
        return selects(selector, {**(known.labels if known else {}), _NAME_LABEL: job.namespace})

    def drains(self, job: Job) -> bool:
        queue = self.queues.get(job.admission.queue) if job.admission else None
        local = self._local_queue(job)
        return DRAIN in (queue and queue.spec.stop, local and local.stop)

    def as_found(self, job: Job) -> Admission:
        """What a job holds that runs without a record: the first flavors that suit its pods."""
        local = self._local_queue(job)
        if not (queue := local and self.queues.get(local.cluster_queue)) or not queue.is_active:
            return Admission("", (), {})
        self._weigh(job)
        allotments = []
        for (pod_set, pods, each), choices in zip(job.demands, self.assigner.choices(job, queue)):
            flavors = {
                resource: min(choice.flavors, key=lambda flavor: bool(flavor[1]))[0]
                for choice in choices
                if not isinstance(choice, str) and choice.flavors
                for resource in choice.resources
            }
            allotments.append(Allotment(pod_set.name, pods, flavors, {**each, PODS: 1}, {}))
        return Admission.of(queue.name, tuple(allotments))
