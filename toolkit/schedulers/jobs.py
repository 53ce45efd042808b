"""What schedulers share that have no pod queue and look at whole jobs: a gang, or a lone pod."""

from collections.abc import Iterator
from typing import Any

from toolkit.cluster.pods import Entry, Gang, PodState
from toolkit.engine.world import World
from toolkit.model.units import SECOND
from toolkit.schedulers.ordering import expected_time, keys_from
from toolkit.schedulers.scheduler import Scheduler

Key = tuple[Any, ...]


class Job(Entry):
    """As it was when it last changed: any change makes a new one."""

    __slots__ = ("gang", "key", "subject", "untried")

    def __init__(self, subject: Gang | PodState, pods: list[PodState], priority: int) -> None:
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


class ByJob(Scheduler):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.jobs: dict[Gang | PodState, Job] = {}  # those with a pod to try
        self._changed: dict[Gang | PodState, None] = {}
        self._sweep: Iterator[None] | None = None
        self._due = True

    # What a subclass decides.

    def sweep(self, fresh: list[Job]) -> Iterator[None]:
        """Look at the jobs, yielding after each decision. `fresh` are new since the last sweep."""
        raise NotImplementedError

    def make_job(self, subject: Gang | PodState, pods: list[PodState]) -> Job:
        return Job(subject, pods, pods[0].priority)

    def job_gone(self, job: Job) -> None:
        """It has started, or changed."""

    def own_key(self, job: Job) -> Key:
        return (job.stamp,)

    def obstacle(self, pod: PodState) -> str | None:
        """Why the pod's job is left out of a sweep."""
        if pod.gang and pod.gang.spec is None:
            return "PodGroup not found"
        return self.precheck(pod)

    def precheck(self, pod: PodState) -> str | None:
        if pod.gang is None or pod.gang.spec is None:
            return None
        valid, minimum = len(pod.gang.members) + len(pod.gang.succeeded), pod.gang.spec.min_member
        if valid < minimum:
            return f"Not enough valid tasks for gang-scheduling, valid: {valid}, min: {minimum}"
        return None

    # Changes.

    def touch(self, subject: Gang | PodState) -> None:
        self._changed[subject] = None
        self._due = True

    def pod_added(self, pod: PodState) -> None:
        self.touch(pod.gang or pod)

    def pod_changed(self, pod: PodState, *, freed_room: bool) -> None:
        self.touch(pod.gang or pod)

    def pod_left(self, pod: PodState, was: str) -> None:
        self.touch(pod.gang or pod)

    def gang_changed(self, gang: Gang) -> None:
        self.touch(gang)

    def run_timers(self) -> None:
        self._due = True

    def is_stuck(self) -> bool:
        return True

    # Sweeps.

    def decide(self) -> bool:
        while self._sweep is not None or self._due:
            if self._sweep is None:
                self._due = False
                self._sweep = self.sweep(self._fresh_jobs())
            for _ in self._sweep:
                return True
            self._sweep = None
        return False

    def _fresh_jobs(self) -> list[Job]:
        changed, self._changed = self._changed, {}
        fresh = []
        for subject in changed:
            self.drop(subject)
            members = subject.unstarted if isinstance(subject, Gang) else (subject,)
            if not (pods := [pod for pod in members if pod.can_be_tried]):
                continue
            if message := self.obstacle(pods[0]):
                for pod in pods:
                    self.world.block(pod, message)
            else:
                self.jobs[subject] = job = self.make_job(subject, pods)
                fresh.append(job)
        self.set_keys(fresh)
        return fresh

    def drop(self, subject: Gang | PodState) -> None:
        if job := self.jobs.pop(subject, None):
            self.job_gone(job)

    def set_keys(self, jobs: list[Job]) -> None:
        order = self.world.policy.order
        keys = keys_from(order, jobs) if order and jobs else map(self.own_key, jobs)
        for job, key in zip(jobs, keys):
            job.key = key

    def is_current(self, job: Job) -> bool:
        return self.jobs.get(job.subject) is job

    def drop_holds(self, job: Job, holders: list[PodState]) -> None:
        if job.gang and job.gang.spec:
            pods = len(job.gang.members)
            message = (
                f"pod group is not ready, {len(holders)} of {pods} tasks found a node, "
                f"{job.gang.spec.min_member} minAvailable"
            )
            self.world.reject(job.gang, message)
            for pod in holders:
                self.world.undo(pod, message)

    def lineup(self) -> list[tuple[PodState, str]]:
        jobs = sorted(self.jobs.values(), key=lambda job: job.key)
        queued = {pod: "active" for job in jobs for pod in job.pods if pod.can_be_tried}
        others = [pod for pod, _ in super().lineup() if pod not in queued]
        return [
            *queued.items(),
            *[(p, "outside" if self.obstacle(p) else "active") for p in others],
        ]
