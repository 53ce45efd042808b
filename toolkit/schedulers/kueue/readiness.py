"""`waitForPodsReady`: a job whose pods are late is evicted, and pauses before it queues again."""

from heapq import heappop, heappush
from math import inf

from toolkit.cluster.clock import Clock
from toolkit.engine.actor import NEVER
from toolkit.model.disruption import MAX_ROUNDS
from toolkit.model.sharing.kueue import Patience
from toolkit.schedulers.kueue.jobs import Job


class Readiness:
    def __init__(self, clock: Clock) -> None:
        self._clock, self.timeout = clock, 0
        self.patience: Patience | None = None
        self._timers: dict[Job, int] = {}  # the end of a wait for pods, or of a pause
        self._order: list[tuple[int, int, Job]] = []  # those as a heap, with some that are stale
        self._in_vain: dict[Job, int] = {}  # timeouts since a job ended or an event came
        self._spared: dict[Job, int] = {}  # timers that would only repeat those

    @property
    def due(self) -> int:
        while self._order and self._timers.get(self._order[0][2]) != self._order[0][0]:
            heappop(self._order)
        return self._order[0][0] if self._order else NEVER

    def _set(self, job: Job, time: int) -> None:
        self._timers[job] = time
        heappush(self._order, (time, self._clock.stamps(), job))

    def expect(self, job: Job, since: int) -> None:
        """A dumped job that is late already shows that its cluster does not wait like this."""
        if self.patience and (deadline := since + self.patience.timeout) > self._clock.now:
            if self._in_vain.get(job, 0) >= MAX_ROUNDS:
                self._spared[job] = deadline
            else:
                self._set(job, deadline)
            self.timeout = self.patience.timeout

    def forget(self, job: Job) -> None:
        self._timers.pop(job, None)
        self._spared.pop(job, None)

    def renew(self) -> bool:
        """Something has happened. Returns whether that sets a timer going again."""
        spared, self._spared, self._in_vain = self._spared, {}, {}
        for job, time in spared.items():
            self._set(job, max(time, self._clock.now))
        return bool(spared)

    def overdue(self) -> list[Job]:
        now = self._clock.now
        jobs = [job for job, time in self._timers.items() if time <= now] if self.due <= now else []
        for job in jobs:
            del self._timers[job]
        return jobs

    def pause(self, job: Job) -> None:
        patience, now = self.patience or Patience(), self._clock.now
        self._in_vain[job] = self._in_vain.get(job, 0) + 1
        self._set(job, now + min(patience.first_pause << job.timeouts, patience.longest_pause))
        job.is_active = patience.requeues is None or job.timeouts < patience.requeues
        job.timeouts += 1
        if not patience.keeps_age:
            job.age = now, inf, self._clock.stamps()

    def is_pausing(self, job: Job) -> bool:
        return job in self._timers
