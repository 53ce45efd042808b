"""The jobs that wait for a user's scheduler, in order."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator
from heapq import heapify, heappop, heapreplace
from operator import attrgetter

from toolkit.framework.needs import Need
from toolkit.schedulers.custom.careers import Job

_key = attrgetter("key")


class Line:
    """It may be walked while jobs leave it."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self._by_need: dict[Need | None, list[Job]] = {}

    def add(self, job: Job) -> None:
        for line in (self.jobs, self._by_need.setdefault(job.need, [])):
            insort(line, job, key=_key)

    def remove(self, job: Job) -> None:
        for line in (self.jobs, self._by_need[job.need]):
            del line[bisect_left(line, job.key, key=_key)]
        if not self._by_need[job.need]:
            del self._by_need[job.need]

    def walk(self) -> Iterator[Job]:
        position = 0
        while position < len(self.jobs):
            job = self.jobs[position]
            yield job
            position = bisect_right(self.jobs, job.key, key=_key)

    def hopefuls(self, lacks: Callable[[Need], bool]) -> Iterator[Job]:
        """Passing at no cost over those that surely have no room. Some may have left since."""
        lines = [line for need, line in self._by_need.items() if not (need and lacks(need))]
        heads = [(line[0].key, line[0], line) for line in lines]
        heapify(heads)
        while heads:
            key, job, line = heads[0]
            if not (hopeless := job.need is not None and lacks(job.need)):
                yield job
            position = bisect_right(line, key, key=_key)
            if hopeless or position == len(line):
                heappop(heads)
            else:
                heapreplace(heads, (line[position].key, line[position], line))
