"""Which jobs wait for a user's scheduler, as pods come and go."""

from collections.abc import Callable, Iterator

from toolkit.cluster.changes import Watcher
from toolkit.cluster.pods import PENDING, Gang, PodState, State
from toolkit.model.reasons import Code, Reason
from toolkit.schedulers.custom.careers import Careers, Job, Subject
from toolkit.schedulers.custom.line import Line
from toolkit.schedulers.moves import Gathering, Moves
from toolkit.schedulers.ordering import Order, expected_time, keys_from
from toolkit.schedulers.scheduler import Lineup

PLUGIN = "gang"
MAX_IDLE_SWEEPS = 3  # with no more pods placed: a policy may preempt and restart in a circle
_UNDEFINED = Reason(PLUGIN, Code.UNDEFINED, "PodGroup not found")


def precheck(pod: PodState) -> Reason | None:
    if pod.gang is None or pod.gang.spec is None:
        return None
    valid, minimum = len(pod.gang.members) + len(pod.gang.succeeded), pod.gang.spec.min_member
    if valid >= minimum:
        return None
    text = f"Not enough valid tasks for gang-scheduling, valid: {valid}, min: {minimum}"
    return Reason(PLUGIN, Code.MEMBERS, text)


def _obstacle(pod: PodState) -> Reason | None:
    """Why the pod's job is left out of a sweep."""
    return _UNDEFINED if pod.gang and pod.gang.spec is None else precheck(pod)


class JobBoard(Watcher):
    """The jobs that have a pod to try."""

    def __init__(self, moves: Moves, order: Order | None) -> None:
        self._moves, self._order, self.line = moves, order, Line()
        self._jobs: dict[Subject, Job] = {}
        self._changed: dict[Subject, None] = {}
        self._again = False

    def begin(self) -> None:
        self.careers = Careers(self._moves.roster)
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

    def sweeps(
        self, sweep: Callable[[list[Job]], Iterator[None]], *, at_least_one: bool
    ) -> Iterator[None]:
        """As many as can still start something. Each is given the jobs that are new."""
        self._again, placed = True, self._moves.placer.cluster.placed
        most, idle = -1, 0
        while at_least_one or self._changed or (self._again and self._jobs):
            at_least_one = self._again = self._moves.awaits_company = False
            yield from sweep(self.fresh_jobs() if self._changed else [])
            most, idle = (len(placed), 0) if len(placed) > most else (most, idle + 1)
            if idle == MAX_IDLE_SWEEPS:
                return

    def fresh_jobs(self) -> list[Job]:
        changed, self._changed, moves = self._changed, {}, self._moves
        fresh = []
        for subject in changed:
            self.drop(subject)
            members = subject.unstarted if isinstance(subject, Gang) else (subject,)
            if not (pods := [pod for pod in members if moves.can_try(pod)]):
                continue
            if reason := _obstacle(pods[0]):
                for pod in pods:
                    moves.block(pod, reason)
            else:
                self._jobs[subject] = job = Job(subject, pods, self.careers)
                fresh.append(job)
        self.set_keys(fresh)
        for job in fresh:
            job.need = moves.needs.of_some(job.pods, job.shortfall())
            job.shortest = min(map(expected_time, job.pods))
            self.line.add(job)
        return fresh

    def drop(self, subject: Subject) -> None:
        if job := self._jobs.pop(subject, None):
            self.line.remove(job)

    def set_keys(self, jobs: list[Job]) -> None:
        if self._order is None:
            for job in jobs:
                job.key = (job.stamp,)
        elif jobs:
            for job, key in zip(jobs, keys_from(self._order, jobs)):
                job.key = key

    def waiting(self, job: Job) -> Job | None:
        """As it now waits, if it does."""
        return self._jobs.get(job.subject)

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
                places[pod] = "outside" if _obstacle(pod) else "active"
        return list(places.items())
