"""A part for schedulers that have no queue of pods, and sweep over whole jobs."""

from collections.abc import Callable, Iterator
from typing import Any

from toolkit.cluster.changes import Watcher
from toolkit.cluster.pods import PENDING, Entry, Gang, PodState, State
from toolkit.model.reasons import Code, Reason
from toolkit.model.units import SECOND
from toolkit.schedulers.moves import Gathering, Moves
from toolkit.schedulers.ordering import Order, expected_time, keys_from
from toolkit.schedulers.scheduler import Lineup

Key = tuple[Any, ...]
Subject = Gang | PodState
PLUGIN = "gang"
_UNDEFINED = Reason(PLUGIN, Code.UNDEFINED, "PodGroup not found")


class Job(Entry):
    """A gang or a lone pod, as it was when it last changed: any change makes a new one."""

    __slots__ = ("gang", "key", "subject", "untried")

    def __init__(self, subject: Subject, pods: list[PodState], priority: int) -> None:
        Entry.__init__(self, priority, subject.age)
        self.subject, self.untried = subject, pods
        self.gang = subject if isinstance(subject, Gang) else None
        self.key: Key = ()

    @property
    def pods(self) -> list[PodState]:
        return self.untried

    @property
    def name(self) -> str:
        return self.subject.key

    @property
    def duration(self) -> float:
        """Seconds that it asked for, or else will run; infinity if it never ends."""
        return max(map(expected_time, self.untried)) / SECOND

    def request(self, resource: str) -> int:
        """What its pending pods ask for together."""
        return sum(pod.shape.request.get(resource, 0) for pod in self.untried)

    def shortfall(self) -> int:
        """How many more of its pods need a node. One that succeeded still counts."""
        gang = self.gang
        if gang is None or gang.spec is None:
            return 0
        return gang.spec.min_member - gang.running - len(gang.waiting) - len(gang.succeeded)


class JobRules:
    """What a scheduler may change about its jobs."""

    def make_job(self, subject: Subject, pods: list[PodState]) -> Job:
        return Job(subject, pods, pods[0].priority)

    def key(self, job: Job) -> Key:
        return (job.stamp,)

    def precheck(self, pod: PodState) -> Reason | None:
        if pod.gang is None or pod.gang.spec is None:
            return None
        valid, minimum = len(pod.gang.members) + len(pod.gang.succeeded), pod.gang.spec.min_member
        if valid >= minimum:
            return None
        text = f"Not enough valid tasks for gang-scheduling, valid: {valid}, min: {minimum}"
        return Reason(PLUGIN, Code.MEMBERS, text)

    def obstacle(self, pod: PodState) -> Reason | None:
        """Why the pod's job is left out of a sweep."""
        return _UNDEFINED if pod.gang and pod.gang.spec is None else self.precheck(pod)

    def job_gone(self, job: Job) -> None:
        """It has started, or changed."""


class JobBoard(Watcher):
    """The jobs that have a pod to try."""

    def __init__(self, moves: Moves, order: Order | None, rules: JobRules) -> None:
        self._moves, self._order, self._rules = moves, order, rules
        self._jobs: dict[Subject, Job] = {}
        self._changed: dict[Subject, None] = {}
        self._again = False

    def begin(self) -> None:
        for pod in self._moves.roster.pods.values():
            self.pod_added(pod)
        self._moves.roster.watchers.add(self)

    def touch(self, subject: Subject) -> None:
        self._changed[subject] = None

    def pod_added(self, pod: PodState) -> None:
        self._changed[pod.gang or pod] = None

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        self._changed[pod.gang or pod] = None

    def pod_left(self, pod: PodState, was: State) -> None:
        if was is PENDING or (pod.gang and pod.gang.unstarted):
            self._changed[pod.gang or pod] = None

    def gang_changed(self, gang: Gang) -> None:
        self._changed[gang] = None

    def pod_started(self, pod: PodState) -> None:
        if self._moves.awaits_company:
            self._again, self._moves.awaits_company = True, False

    def sweeps(self, sweep: Callable[[list[Job]], Iterator[None]]) -> Iterator[None]:
        """As many as can still start something. Each is given the jobs that are new."""
        self._again = True
        while self._changed or (self._again and self._jobs):
            self._again = self._moves.awaits_company = False
            yield from sweep(self._fresh_jobs() if self._changed else [])

    def _fresh_jobs(self) -> list[Job]:
        changed, self._changed, moves = self._changed, {}, self._moves
        fresh = []
        for subject in changed:
            self.drop(subject)
            members = subject.unstarted if isinstance(subject, Gang) else (subject,)
            if not (pods := [pod for pod in members if moves.can_try(pod)]):
                continue
            if reason := self._rules.obstacle(pods[0]):
                for pod in pods:
                    moves.block(pod, reason)
            else:
                self._jobs[subject] = job = self._rules.make_job(subject, pods)
                fresh.append(job)
        self.set_keys(fresh)
        return fresh

    def drop(self, subject: Subject) -> None:
        if job := self._jobs.pop(subject, None):
            self._rules.job_gone(job)

    def set_keys(self, jobs: list[Job]) -> None:
        if self._order is None:
            for job in jobs:
                job.key = self._rules.key(job)
        elif jobs:
            for job, key in zip(jobs, keys_from(self._order, jobs)):
                job.key = key

    def is_current(self, job: Job) -> bool:
        return self._jobs.get(job.subject) is job

    def give_up(self, job: Job, gathering: Gathering) -> None:
        if gathering.holders and job.gang and job.gang.spec:
            found = f"{len(gathering.holders)} of {len(job.gang.members)} tasks found a node"
            text = f"pod group is not ready, {found}, {job.gang.spec.min_member} minAvailable"
            self._moves.reject(job.gang, reason := Reason(PLUGIN, Code.REJECTED, text, True))
            gathering.give_up(reason)

    def lineup(self) -> Lineup:
        jobs = sorted(self._jobs.values(), key=lambda job: job.key)
        places = {pod: "active" for job in jobs for pod in job.pods if pod.can_be_tried}
        for pod in filter(self._moves.can_try, self._moves.roster.pods.values()):
            if pod not in places:
                places[pod] = "outside" if self._rules.obstacle(pod) else "active"
        return list(places.items())
