"""A user's plain function as the gang scheduler: it is called at each instant, and starts jobs."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from heapq import heapify, heappop, heapreplace
from operator import attrgetter

from toolkit.cluster.cluster import ALL
from toolkit.cluster.pods import PodState
from toolkit.engine.world import World
from toolkit.framework.placer import Need
from toolkit.model.errors import InputError
from toolkit.model.units import SECOND
from toolkit.schedulers.custom.forecast import Forecast
from toolkit.schedulers.custom.functions import NodesView
from toolkit.schedulers.jobs import ByJob, Job
from toolkit.schedulers.ordering import name_of
from toolkit.workloads.workload import SCHEDULER_PLUGINS

NOT_ITS_TURN = "waits for its turn in the queue"
_key = attrgetter("key")


class FunctionScheduler(ByJob):
    flavour = SCHEDULER_PLUGINS

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.line: list[Job] = []  # in order
        self.lines: dict[Need | None, list[Job]] = {}  # the same, by what each needs
        self.forecast: Forecast | None = None

    def object_changed(self, kind: str) -> None:
        self.forecast = None

    def pod_changed(self, pod: PodState, *, freed_room: bool) -> None:
        super().pod_changed(pod, freed_room=freed_room)
        self.forecast = None

    def job_gone(self, job: Job) -> None:
        for line in (self.line, self.lines[job.need]):
            del line[bisect_left(line, job.key, key=_key)]
        if not self.lines[job.need]:
            del self.lines[job.need]

    def sweep(self, fresh: list[Job]) -> Iterator[None]:
        world, decide = self.world, self.world.policy.decide
        for job in fresh:
            job.need = world.placer.need_for(job.pods, job.shortfall())
            for line in (self.line, self.lines.setdefault(job.need, [])):
                insort(line, job, key=_key)
        if not self.line or decide is None:
            return
        try:
            decide(Instant(self))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the scheduler {name_of(decide)} raised {error!r}") from error
        for job in fresh:
            for pod in job.pods if not job.failures and self.is_current(job) else ():
                world.block(pod, NOT_ITS_TURN)
        yield


class Instant:
    """What the function is given. A job has `name`, `priority`, `duration` and `request`."""

    def __init__(self, scheduler: FunctionScheduler) -> None:
        self._scheduler, self._world = scheduler, scheduler.world
        self._protected: Job | None = None
        self._forecast: Forecast | None = None
        self._refused: set[Need | None] = set()  # no room that outlasts the reservation

    @property
    def now(self) -> float:
        """In seconds."""
        return self._world.now / SECOND

    @property
    def nodes(self) -> NodesView:
        return NodesView(self._world.cluster, ALL)

    @property
    def jobs(self) -> Iterator[Job]:
        """The jobs that wait, in the policy's order."""
        line, position = self._scheduler.line, 0
        while position < len(line):
            job = line[position]
            yield job
            position = bisect_right(line, job.key, key=_key)

    @property
    def hopefuls(self) -> Iterator[Job]:
        """`jobs`, passing at no cost over those that surely have no room now."""
        lacks = self._world.placer.lacks
        lines = [(n, line) for n, line in self._scheduler.lines.items() if not (n and lacks(n))]
        heads = [(line[0].key, line[0], line) for _, line in lines]
        heapify(heads)
        while heads:
            key, job, line = heads[0]
            hopeless = job.need is not None and lacks(job.need)
            if not hopeless and self._scheduler.is_current(job):
                yield job
            position = bisect_right(line, key, key=_key)
            if hopeless or position == len(line):
                heappop(heads)
            else:
                heapreplace(heads, (line[position].key, line[position], line))

    def reserve(self, job: Job) -> None:
        """For the rest of this instant, start nothing that is expected to delay `job`."""
        self._check(job)
        self._protected, self._forecast = job, None
        self._refused.clear()

    def start(self, job: Job) -> bool:
        """Start all of the job's pods that fit, if those make up its minimum."""
        self._check(job)
        world = self._world
        if job is self._protected or (job.failures and job.need and world.placer.lacks(job.need)):
            return False
        forecast = self._reservation()
        outlasts = forecast is not None and forecast.outlasts(job.pods)
        if outlasts and job.need in self._refused:
            return False
        holders = [pod for pod in job.pods if self._hold(pod, forecast)]
        if not holders or job.shortfall() > 0:
            job.failures += 1
            if outlasts and job.need and job.need.count == len(job.pods):  # its pods are all alike
                self._refused.add(job.need)
            for pod in holders:
                if forecast:
                    forecast.forget(pod)
            if holders:
                self._scheduler.drop_holds(job, holders)
            return False
        for pod in holders:
            world.start(pod)
        self._scheduler.drop(job.subject)
        if len(holders) < len(job.pods):
            self._scheduler.touch(job.subject)
        return True

    def _check(self, job: Job) -> None:
        if not isinstance(job, Job) or not self._scheduler.is_current(job):
            raise ValueError(f"{job!r:.70} is not a job that waits")

    def _reservation(self) -> Forecast | None:
        """Worked out only once something might get in its way."""
        if self._protected and not self._forecast:
            scheduler = self._scheduler
            self._forecast = scheduler.forecast = scheduler.forecast or Forecast(self._world)
            self._forecast.reserve(self._protected)
        return self._forecast

    def _hold(self, pod: PodState, forecast: Forecast | None) -> bool:
        world, allowed = self._world, forecast.allows(pod) if forecast else None
        if allowed is not None and self._protected:
            free = world.placer.row(pod).totals >= 0
            if free.any() and not (free & allowed).any():
                world.block(pod, f"it would delay {self._protected.name}")
                return False
        if (held := world.hold(pod, allowed)) and forecast:
            forecast.add(pod)
        return held
