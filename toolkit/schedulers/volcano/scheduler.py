"""Volcano's allocate action with its gang and priority plugins: jobs take turns in a sweep."""

from collections import Counter
from collections.abc import Iterator
from heapq import heapify, heappop, heappush

from toolkit.cluster.pods import Gang, PodState
from toolkit.engine.world import World
from toolkit.framework.placer import Need
from toolkit.model.gangs import DEFAULT_QUEUE, VOLCANO_ANNOTATION
from toolkit.results.unknowns import VOLCANO_QUEUES
from toolkit.schedulers.jobs import ByJob, Job, Key
from toolkit.workloads.workload import VOLCANO

Heap = list[tuple[Key, Job]]


class Volcano(ByJob):
    flavour = VOLCANO
    reads, answers_to = (VOLCANO_ANNOTATION,), ("volcano",)
    caveat = (
        "A stock Volcano also loads its overcommit, proportion and drf plugins, which check "
        "minResources and share the cluster among queues and jobs; they are not modelled"
    )

    def __init__(self, world: World) -> None:
        super().__init__(world)
        # Jobs that have failed, by what they lack, so that a sweep can pass over all of a kind.
        self._backlog: dict[Need | None, Heap] = {}
        self._queue_ages: dict[str, int] = {}

    def begin(self) -> None:
        self.object_changed("Queue")
        super().begin()

    def object_changed(self, kind: str) -> None:
        if kind in ("Queue", "PriorityClass"):
            names = dict.fromkeys([DEFAULT_QUEUE, *self.world.cluster.of_kind("Queue")])
            contents = self.world.cluster.contents
            unseen = [name for name in contents.named_queues if name not in names]
            if unseen and contents.may_lack(VOLCANO_QUEUES):  # their pods are then unknown
                names |= dict.fromkeys(unseen)
            self._queue_ages = {name: age for age, name in enumerate(names)}
            for gang in self.world.gangs.values():
                self.touch(gang)

    def precheck(self, pod: PodState) -> str | None:
        if (gang := pod.gang) and (roles := _role_minimums(gang)):
            have = Counter(other.pod.role for other in (*gang.members, *gang.succeeded))
            if roles - have:
                return "Not enough valid pods of each task for gang-scheduling"
        return super().precheck(pod)

    def obstacle(self, pod: PodState) -> str | None:
        if pod.gang and pod.gang.spec and pod.gang.spec.queue not in self._queue_ages:
            return f'queue "{pod.gang.spec.queue}" not found'
        return super().obstacle(pod)

    def make_job(self, subject: Gang | PodState, pods: list[PodState]) -> Job:
        if not isinstance(subject, Gang) or subject.spec is None:
            return super().make_job(subject, pods)
        priority = self.world.class_value(subject.spec.priority_class)
        return Job(subject, _in_task_order(pods) if len(pods) > 1 else pods, priority)

    def own_key(self, job: Job) -> Key:
        spec = job.gang.spec if job.gang else None
        ready = job.gang is not None and job.shortfall() <= 0 and not _missing_roles(job.gang)
        return self._queue_ages[spec.queue] if spec else 0, -job.priority, ready, job.stamp

    def sweep(self, fresh: list[Job]) -> Iterator[None]:
        world = self.world
        turns: Heap = [(job.key, job) for job in fresh]
        heapify(turns)
        for need in list(self._backlog):
            self._offer_next(need, turns)
        failed: list[Job] = []
        progress: dict[Job, _Turns] = {}
        while turns:
            job = heappop(turns)[1]
            if job.place:  # it came from the backlog
                job.place = None
                if self._is_hopeless(job.need):
                    failed.append(job)
                    continue
                self._offer_next(job.need, turns)
                world.count_retries(1)
            state = progress[job] = progress.get(job) or _Turns(job)
            if self._turn(job, state) and state.untried:
                self.set_keys([job])
                heappush(turns, (job.key, job))
            elif left := [pod for pod in job.untried if pod.can_be_tried]:
                job.untried = left
                job.need = world.placer.need_for(left, job.shortfall())
                self.set_keys([job])
                failed.append(job)
            else:
                del self.jobs[job.subject]
            yield
        if skipped := sum(map(len, self._backlog.values())):
            world.retried(skipped)
        for job in failed:
            job.place = "backlog"
            heappush(self._backlog.setdefault(job.need, []), (job.key, job))

    def _is_hopeless(self, need: Need | None) -> bool:
        return self.world.summarises and need is not None and self.world.placer.lacks(need)

    def _offer_next(self, need: Need | None, turns: Heap) -> None:
        """Move the first job that waits for `need` into this sweep, if it stands a chance."""
        waiting = self._backlog.get(need, [])
        while waiting and not self.is_current(waiting[0][1]):
            heappop(waiting)
        if not waiting:
            self._backlog.pop(need, None)
        elif not self._is_hopeless(need):
            heappush(turns, heappop(waiting))

    def _turn(self, job: Job, state: "_Turns") -> bool:
        """Place pods until the job is ready, and start them; or else undo."""
        world, holders = self.world, []
        while state.untried:
            pod = state.untried.pop()
            if pod.pod.role in state.failed_roles:
                world.fail(pod, f"skipped: another pod of the task {pod.pod.role} found no node")
            elif world.hold(pod):
                holders.append(pod)
                if (missing := state.missing_roles.pop(pod.pod.role, 0)) > 1:
                    state.missing_roles[pod.pod.role] = missing - 1
                if job.shortfall() <= 0 and not state.missing_roles:
                    for holder in holders:
                        world.start(holder)
                    return True
            elif pod.pod.role:
                state.failed_roles.add(pod.pod.role)
        if holders:
            self.drop_holds(job, holders)
        return False


class _Turns:
    """How far a job has come in one sweep."""

    def __init__(self, job: Job) -> None:
        self.untried = job.untried[::-1]
        self.failed_roles: set[str] = set()
        self.missing_roles = _missing_roles(job.gang) if job.gang else {}


def _role_minimums(gang: Gang) -> Counter[str] | None:
    spec = gang.spec
    if spec is None or not 0 < sum(spec.min_per_role.values()) <= spec.min_member:
        return None
    return Counter(spec.min_per_role)


def _missing_roles(gang: Gang) -> dict[str, int]:
    if not (roles := _role_minimums(gang)):
        return {}
    placed = [pod for pod in gang.members if pod.node >= 0]
    return roles - Counter(pod.pod.role for pod in (*placed, *gang.succeeded))


def _in_task_order(pods: list[PodState]) -> list[PodState]:
    """By priority, then by the number that ends names like `job-worker-2`, then by age."""
    parts = [pod.pod.name.split("-") for pod in pods]
    numbered = all(len(part) >= 3 and part[-1].isdecimal() and len(part[-1]) < 19 for part in parts)
    keys = {pod: int(part[-1]) if numbered else 0 for pod, part in zip(pods, parts)}
    return sorted(pods, key=lambda pod: (-pod.priority, keys[pod], pod.age))
