"""Keeps the jobs and queues in step with the cluster."""

from collections.abc import Hashable
from functools import cache

from toolkit.cluster import pods as states
from toolkit.cluster.changes import Watcher
from toolkit.cluster.pods import Gang, PodState, State
from toolkit.formats.kinds.known import VOLCANO_QUEUES
from toolkit.model.events import Object
from toolkit.model.gangs import DEFAULT_QUEUE, GangSpec
from toolkit.model.nodes import Node
from toolkit.model.pods import PriorityClass, Shape
from toolkit.model.programs import VOLCANO
from toolkit.model.racks import HyperNode
from toolkit.model.sharing.queues import Queue
from toolkit.model.units import PODS
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.volcano.jobs import (
    FAILED,
    GATED,
    HOLDING,
    LEAVING,
    LIGHT,
    PENDING,
    PIPELINED,
    PLACED,
    SUCCEEDED,
    Job,
    QueueBook,
    Status,
    add,
    scaled,
)

_NO_QUEUE = ""  # of a job whose PodGroup is missing
_UNDEFINED = GangSpec(0, queue=_NO_QUEUE)


class Books(Watcher):
    def __init__(self, moves: Moves) -> None:
        self._moves, self._cluster = moves, moves.placer.cluster
        self.jobs: dict[Hashable, Job] = {}
        self.job_of: dict[PodState, Job] = {}
        self.queues: dict[str, QueueBook] = {}
        self.present: list[QueueBook] = []  # oldest first
        self.total: dict[str, float] = {}
        self.changed: dict[Job, None] = {}  # since a session last looked
        self.changed_queues: dict[QueueBook, None] = {}
        self.terminating: dict[PodState, None] = {}
        self.version = 0  # counts the changes to nodes and Queues
        self.demand_changed = True  # what the shares depend on
        self.amounts_of = cache(_amounts_of)
        self._counted: dict[PodState, tuple[dict[str, int], str]] = {}  # its amounts and role

    def begin(self) -> None:
        roster = self._moves.roster
        self._read_queues()
        self._read_nodes()
        for gang in roster.gangs.values():
            self.gang_changed(gang)
        for pod in roster.pods.values():
            self.pod_added(pod)
        roster.watchers.add(self)

    # The cluster.

    def object_changed(self, value: Object) -> None:
        if value.kind in (Queue.kind, Node.kind, PriorityClass.kind, HyperNode.kind):
            self._read_nodes() if value.kind == Node.kind else self._read_queues()
            self.demand_changed, self.version = True, self.version + 1
            self.changed_queues |= dict.fromkeys(self.present)
            self.changed |= dict.fromkeys(self.jobs.values())

    def _read_nodes(self) -> None:
        names = {name for node in self._cluster.nodes if node for name in node.allocatable}
        sums = {
            name: sum(self._cluster.resource(name).allocatable.tolist()) for name in sorted(names)
        }
        self.total = {name: float(amount) for name, amount in scaled(sums).items()}

    def _read_queues(self) -> None:
        contents, given = self._cluster.contents, self._cluster.of_kind(Queue.kind)
        unseen = (
            contents.named_queues if contents.may_lack(VOLCANO_QUEUES) else ()
        )  # and so unknown
        specs = {name: Queue(name) for name in (DEFAULT_QUEUE, *unseen)} | given
        self.present = list(map(self.queue, specs))
        for queue in self.queues.values():
            queue.spec = specs.get(queue.name)
            self.changed_queues[queue] = None
        for age, queue in enumerate(self.present):
            queue.age = age

    def queue(self, name: str) -> QueueBook:
        if name not in self.queues:
            self.queues[name] = QueueBook(name)
        return self.queues[name]

    # Jobs.

    def gang_changed(self, gang: Gang) -> None:
        is_ours = gang.spec and (gang.spec.phase is not None or self._moves.takes_all)
        if job := self.jobs.get(gang) or (self._job_of_gang(gang) if is_ours else None):
            self._define(job, gang.spec or _UNDEFINED)

    def _job_of_gang(self, gang: Gang) -> Job:
        job = self.jobs[gang] = Job(gang.key, gang.age, _UNDEFINED, self.queue(_NO_QUEUE))
        job.gang = gang
        job.queue.jobs += 1
        return job

    def _define(self, job: Job, spec: GangSpec) -> None:
        if job.gang:
            job.stamp, job.owner = job.gang.age, job.gang.owner
        if spec is _UNDEFINED or (spec.phase and spec is not job.spec):
            job.phase = spec.phase or "Pending"
        job.spec, self.changed[job], self.demand_changed = spec, None, True
        job.min_resources = scaled(
            {r: n for r, n in spec.min_resources.items() if n and _is_checked(r)}
        )
        if spec.queue != job.queue.name:
            self._enrol(job, -1)
            job.queue = self.queue(spec.queue)
            self._enrol(job, 1)

    def _enrol(self, job: Job, sign: int) -> None:
        queue, self.changed_queues[job.queue] = job.queue, None
        queue.jobs += sign
        own = job.held, job.asked, job.claim, job.taken
        for sums, amounts in zip((queue.held, queue.asked, queue.claimed, queue.taken), own):
            add(sums, amounts, sign)

    def reckon(self, job: Job) -> None:
        """Bring up to date what it claims, and what it has of that."""
        if not (job.min_resources or job.claim or job.taken):
            return
        is_up = job.phase == "Running" and job.counts[PLACED] >= job.spec.min_member
        wanted = job.min_resources.items()
        claim = {
            r: max(n - job.held[r] - job.gated[r], 0)
            for r, n in wanted
            if is_up or job.phase == "Inqueue"
        }
        taken = {r: min(n, job.held[r]) for r, n in wanted if job.counts[PLACED]}
        for sums, old, new in (
            (job.queue.claimed, job.claim, claim),
            (job.queue.taken, job.taken, taken),
        ):
            add(sums, old, -1)
            add(sums, new)
        job.claim, job.taken = claim, taken

    def _job_for(self, pod: PodState) -> Job | None:
        spec, is_ours = pod.pod, self._moves.owns(pod)
        if pod.gang:
            job = self.jobs.get(pod.gang)
            if job is None and is_ours:
                job = self._job_of_gang(pod.gang)
            if job and job.spec is not (pod.gang.spec or _UNDEFINED):
                self._define(job, pod.gang.spec or _UNDEFINED)
            return job if is_ours or spec.node else None
        if not is_ours or (spec.node and spec.scheduler not in ("", VOLCANO)):
            return None
        if (job := self.jobs.get(spec.owner or pod)) is None and pod.state in states.LIVE:
            own = GangSpec(
                1,
                min_resources=pod.shape.request,
                queue=spec.volcano.queue,
                priority_class=spec.priority_class,
            )
            name = spec.owner.key if spec.owner else pod.key
            job = self.jobs[spec.owner or pod] = Job(name, pod.age, own, self.queue(own.queue))
            job.owner = spec.owner
            job.queue.jobs += 1
            self._define(job, own)
        return job

    # Pods.

    def pod_added(self, pod: PodState) -> None:
        self._drop(pod)
        if pod.pod.terminating and pod.node >= 0:
            self.terminating[pod] = None
        if pod.state is states.DELETED or pod.pod.refusal or not (job := self._job_for(pod)):
            return
        self.job_of[pod], job.line, self.demand_changed = job, None, True
        self._counted[pod] = self.amounts_of(pod.shape), pod.pod.role
        self._count(job, pod, status := _status_of(pod), 1)
        job.statuses[pod] = status

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        self.pod_added(pod)

    def pod_left(self, pod: PodState, was: State) -> None:
        self.terminating.pop(pod, None)
        if pod.state is states.FINISHED and (pod.gang or pod.pod.owner) and pod in self.job_of:
            self.restate(pod, _status_of(pod))
            self.demand_changed = True
        else:
            self._drop(pod)
        if pod.gang and pod.gang.spec is None:
            self.gang_changed(pod.gang)

    def pod_forgotten(self, pod: PodState) -> None:
        self._drop(pod)

    def _drop(self, pod: PodState) -> None:
        if job := self.job_of.pop(pod, None):
            self._count(job, pod, job.statuses.pop(pod), -1)
            del self._counted[pod]
            self.demand_changed = True
            if not (job.gang or job.statuses):
                self._define(self.jobs.pop(job.owner or pod), _UNDEFINED)

    def restate(self, pod: PodState, status: Status) -> Status:
        """Returns the status that it had."""
        job = self.job_of[pod]
        old, job.statuses[pod] = job.statuses[pod], status
        asks = (old > PIPELINED) != (status > PIPELINED)
        self._count(job, pod, old, -1, asks=asks)
        self._count(job, pod, status, 1, asks=asks)
        return old

    def _count(
        self, job: Job, pod: PodState, status: Status, sign: int, *, asks: bool = True
    ) -> None:
        amounts, role = self._counted[pod]
        job.counts[status] += sign
        self.changed[job] = None
        if role:
            job.roles[role, status] += sign
        if status in HOLDING:
            own, all_own, self.changed_queues[job.queue] = job.held, job.queue.held, None
            for name, amount in amounts.items():
                own[name] += sign * amount
                all_own[name] += sign * amount
        elif status is GATED:
            add(job.gated, amounts, sign)
        if asks and status <= PIPELINED:
            add(job.asked, amounts, sign)
            add(job.queue.asked, amounts, sign)


def _is_checked(key: str) -> bool:
    """Of `minResources`. Volcano's controllers also write the keys of a ResourceQuota there."""
    return key != PODS and not key.startswith(("count/", "requests.", "limits."))


def _amounts_of(shape: Shape) -> dict[str, int]:
    return scaled({name: amount for name, amount in shape.request.items() if amount}) | {PODS: 1}


def _status_of(pod: PodState) -> Status:
    if pod.state is states.FINISHED:
        return FAILED if pod.pod.phase == "Failed" else SUCCEEDED
    if pod.pod.terminating:
        return LEAVING
    if pod.node >= 0:
        return PLACED
    if not any(pod.shape.request.values()):
        return LIGHT
    return GATED if pod.pod.gated else PENDING
