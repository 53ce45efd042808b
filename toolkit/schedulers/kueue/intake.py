"""Kueue's webhooks: which jobs it manages, and what it does to them and their pods."""

from collections.abc import Callable
from dataclasses import replace
from math import inf

from toolkit.cluster.changes import Watcher
from toolkit.cluster.pods import FINISHED, LIVE, PENDING, PodState, State
from toolkit.engine.api import Api
from toolkit.model.events import Object, Ref
from toolkit.model.pods import Pod, Shape
from toolkit.model.sharing.kueue import (
    ADMITTED_BY,
    POD_SET_LABEL,
    PRIORITY_LABEL,
    QUEUE_LABEL,
    Allotment,
    Flavor,
    KueueConfig,
    LocalQueue,
    Place,
    PodSet,
    Record,
    Submission,
)
from toolkit.schedulers.kueue.jobs import Admission, Job
from toolkit.workloads.workload import Workload

_UNRECORDED = Admission("", (), {})  # of a job that the input shows running, without a record


class Intake(Watcher):
    def __init__(self, api: Api, notify: Callable[[Job | None], None]) -> None:
        """`notify` is told of each job that is new or has changed."""
        self._api, self._notify, self._cluster = api, notify, api.roster.cluster
        self._clock, self._contents = api.roster.clock, self._cluster.contents
        self.jobs: dict[Ref, Job] = {}
        self.members: dict[PodState, Job] = {}
        self._gated: dict[Ref, Workload] = {}  # those whose pods wait at a gate
        self._strays: list[PodState] = []  # dumped pods, which may come before their owners
        self._shapes: dict[tuple[object, ...], Shape] = {}
        records = [value for value in self._contents.unsettled if type(value) is Record]
        self._records = {owner: record for record in records for owner in record.owners}
        self._unclaimed = {record.key: record for record in records}

    # Jobs.

    def workload(self, workload: Workload) -> Workload:
        ref, submission = workload.ref, self._submission(workload)
        above = self._contents.family.line_of(workload.owner)
        if not submission.queue or any(own in self.jobs or own in self._gated for own in above):
            return workload
        if workload.waits_at_gate:
            self._gated[ref] = replace(workload, submission=submission)
            return workload
        if (job := self.jobs.get(ref)) is None:
            job = self._add(
                ref, workload.title, ref, submission, workload.pod_sets, workload.created
            )
            job.is_over |= workload.ended
            if not (job.record or workload.suspended) and ref in self._contents.dumped:
                job.admission = _UNRECORDED
        elif job.workload and _sizes(job.workload.pod_sets) != _sizes(workload.pod_sets):
            job.pod_sets, job.record, job.is_outdated = workload.pod_sets, None, True
        job.workload, job.submission = workload, submission
        self._notify(job)
        return workload if job.is_over else self._as_allowed(job)

    def _submission(self, workload: Workload) -> Submission:
        ref, given = workload.ref, workload.submission
        config = self._cluster.of_kind(KueueConfig.kind).get("")
        if not workload.can_queue or (
            config and config.kinds and ref.kind.lower() not in config.kinds
        ):
            return Submission()
        if known := self.jobs.get(ref):
            return given if given.queue else known.submission
        if record := self._records.get(ref):
            return given._replace(queue=record.queue)
        default = f"{ref.key.partition('/')[0]}/default"
        is_new = ref not in self._contents.dumped and not workload.ended
        if not given.queue and is_new and default in self._cluster.of_kind(LocalQueue.kind):
            return given._replace(queue="default")
        return given

    def _add(
        self,
        ref: Ref,
        key: str,
        owner: Ref | None,
        submission: Submission,
        pod_sets: tuple[PodSet, ...],
        created: float,
    ) -> Job:
        now, namespace = self._clock.now, ref.key.partition("/")[0]
        age = now, inf if now else created, self._clock.stamps()
        job = self.jobs[ref] = Job(key, namespace, owner, submission, pod_sets, age)
        if (record := self._records.get(ref)) and self._unclaimed.pop(record.key, None):
            job.believe(record)
        self._notify(job)
        return job

    def _as_allowed(self, job: Job) -> Workload:
        assert job.workload is not None
        if job.admission is None or job.is_outdated:
            return job.workload if job.workload.suspended else replace(job.workload, suspended=True)
        return job.workload.resumed(job.allowed)

    def enforce(self, job: Job) -> None:
        """Let it start or make it stop, as it now stands."""
        job.open_seats()
        if job.workload:
            self._api.steer(self._as_allowed(job))
        for pod in [pod for pod in job.pods if pod.pod.kueue.has_gate and job.admission]:
            self._api.apply_pod(pod.pod, is_admitted=True)

    def workload_ended(self, ref: Ref) -> None:
        for job in filter(None, map(self.jobs.get, self._contents.family.line_of(ref))):
            if job.workload and (not job.pods or (ref == job.owner and not job.workload.parts)):
                job.is_over = True
                self._notify(job)

    def object_changed(self, value: Object) -> None:
        if type(value) is Record and self._clock.now:
            self._unclaimed[value.key] = value
            self._notify(None)
        elif type(value) is Ref:
            known = [value] if value in self.jobs else [*self.jobs, *self._gated]
            for ref in filter(value.names, known):
                self._gated.pop(ref, None)
                if job := self.jobs.pop(ref, None):
                    job.is_over = True
                    self._notify(job)

    def take_in_dump(self) -> None:
        """The pods that the input gives, and then the records whose jobs it lacks."""
        strays, self._strays = self._strays, []
        for pod in (pod for pod in strays if pod.state in LIVE):
            job = self._job_of(pod.pod) or self._job_by_record(pod.pod)
            if job and not job.workload and not (job.record or pod.pod.kueue.has_gate):
                job.admission = job.admission or _UNRECORDED
            if job:
                self._join(job, pod)
        for record in list(self._unclaimed.values()):
            self._stand_in(record)

    def _job_by_record(self, pod: Pod) -> Job | None:
        owners = self._contents.family.line_of(pod.owner)
        records = [self._records[owner] for owner in owners if owner in self._records]
        return self._stand_in(records[0]) if records else None

    def _stand_in(self, record: Record) -> Job | None:
        ref, owner = Ref(record.kind, record.key), next(iter(record.owners), None)
        if self._unclaimed.pop(record.key, None):
            title = record.key.replace("/", "/workload/")
            self._add(ref, title, owner, Submission(), (), record.created).believe(record)
        return self.jobs.get(ref)

    # Pods.

    def _job_of(self, pod: Pod) -> Job | None:
        owners = self._contents.family.line_of(pod.owner)
        for owner in owners:
            if owner in self.jobs:
                return self.jobs[owner]
        top = next((self._gated[owner] for owner in owners if owner in self._gated), None)
        submission = Submission(pod.labels.get(QUEUE_LABEL, ""), pod.labels.get(PRIORITY_LABEL, ""))
        group = top.group_of(pod) if top else None
        ref = Ref("group", group) if group else Ref(pod.kind, pod.key)
        if (job := self.jobs.get(ref)) and not job.is_over:
            return job
        if not (top or (submission.queue and not any(o in self._records for o in owners))):
            return None
        if record := self._records.get(Ref(pod.kind, pod.key)):
            self._records[ref] = record
        pod_sets = top.pod_sets if top and group else (PodSet("main", pod, 1),)
        maker, submission = (top.ref, top.submission) if top else (pod.owner, submission)
        return self._add(ref, ref.key, maker, submission, pod_sets, pod.created)

    def pod(self, pod: Pod) -> Pod:
        wish = pod.kueue
        is_past = pod.node or (
            pod.phase and not (wish.has_gate and pod.key in self._api.roster.pods)
        )
        if is_past or pod.refusal or (job := self._job_of(pod)) is None:
            return pod
        if job.admission is None:
            others = wish.has_other_gates if wish.has_gate else pod.gated
            return pod._replace(
                gated=True, kueue=wish._replace(has_gate=True, has_other_gates=others)
            )
        if wish.has_gate:
            pod = pod._replace(gated=wish.has_other_gates, kueue=wish._replace(has_gate=False))
        if (own := job.allotment_of(pod)) is None:
            return pod
        given = job.pod_set_of(pod).template.shape if job.record and job.workload else pod.shape
        shape = self._shape(pod.shape, given, own, job.seat(pod.key, own.name))
        labels = {**pod.labels, ADMITTED_BY: job.admission.queue, POD_SET_LABEL: own.name}
        return pod._replace(shape=shape, labels=labels)

    def _shape(self, shape: Shape, original: Shape, own: Allotment, place: Place) -> Shape:
        """The `original` is from before Kueue wrote an earlier flavor into a dumped job."""
        known = self._cluster.of_kind(Flavor.kind)
        flavors = [known[name] for name in dict.fromkeys(own.flavors.values()) if name in known]
        if (key := (shape, original, place, *flavors)) not in self._shapes:
            selector = [*original.node_selector, *[r for f in flavors for r in f.labels], *place]
            tolerations = [*original.tolerations, *[t for f in flavors for t in f.tolerations]]
            self._shapes[key] = replace(
                shape,
                node_selector=tuple(dict.fromkeys(selector)),
                tolerations=tuple(dict.fromkeys(tolerations)),
            )
        return self._shapes[key]

    def pods_found(self, span: range) -> None:
        for number in span:
            self.pod_added(self._api.roster.cluster.found[number])

    def pod_added(self, pod: PodState) -> None:
        if pod.state not in LIVE or pod.pod.refusal or pod in self.members:
            return
        if pod.pod.phase or pod.pod.node:
            self._strays.append(pod)
            self._notify(None)
        elif job := self._job_of(pod.pod):
            self._join(job, pod)

    def _join(self, job: Job, pod: PodState) -> None:
        self.members[pod], job.pods[pod] = job, None
        if pod.state is PENDING:
            job.unstarted.add(pod)
        if job.record and pod.pod.phase:
            job.keep_seat(pod.pod)
            self._notify(job)

    def pod_left(self, pod: PodState, was: State) -> None:
        if pod.state not in LIVE and (job := self.members.pop(pod, None)):
            job.lose(pod)
            job.succeeded += pod.state is FINISHED
            job.is_over |= not (job.workload or job.pods)
            self._notify(job)


def _sizes(pod_sets: tuple[PodSet, ...]) -> list[object]:
    return [(own.name, own.pods, own.template.shape.request) for own in pod_sets]
