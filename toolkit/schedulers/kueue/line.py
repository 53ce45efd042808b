"""A queue's waiting jobs. Those that must fare alike are parked, and return, together."""

from bisect import insort
from heapq import heapify, heappop, heappush
from operator import attrgetter

from toolkit.schedulers.kueue.jobs import Job

_age = attrgetter("age")


class Line:
    def __init__(self) -> None:
        self._kins: dict[int, list[Job]] = {}  # each with the oldest first
        self._parked: set[int] = set()
        self._heap: list[tuple[int, tuple[int, float, int], int, Job]] = []  # some are stale
        self.favourite: Job | None = None  # a preemptor, which stays the head

    @property
    def has_parked(self) -> bool:
        return bool(self._parked)

    def add(self, job: Job) -> None:
        insort(self._kins.setdefault(job.kin, []), job, key=_age)
        self._offer_first(job.kin)

    def remove(self, job: Job) -> None:
        self._kins[job.kin].remove(job)
        self.favourite = None if self.favourite is job else self.favourite
        if self._kins[job.kin]:
            self._offer_first(job.kin)
        else:
            del self._kins[job.kin]

    def _offer_first(self, kin: int) -> None:
        if kin not in self._parked:
            heappush(self._heap, _entry(self._kins[kin][0]))

    def head(self) -> Job | None:
        heap = self._heap
        while heap and not self.favourite:
            _, age, _, job = heap[0]
            jobs = self._kins.get(job.kin)
            if jobs and jobs[0] is job and job.age is age and job.kin not in self._parked:
                return job
            heappop(heap)
        return self.favourite

    def park(self, job: Job) -> None:
        self._parked.add(job.kin)
        self.favourite = None

    def unpark(self) -> None:
        self._parked.clear()
        self._heap = [_entry(jobs[0]) for jobs in self._kins.values()]
        heapify(self._heap)


def _entry(job: Job) -> tuple[int, tuple[int, float, int], int, Job]:
    return -job.priority, job.age, id(job), job
