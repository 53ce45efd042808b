"""The jobs that wait for a user's scheduler, in order."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Mapping
from heapq import heapify, heappop, heapreplace
from math import inf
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

    def hopefuls(
        self, lacks: Callable[[Need], bool], longest: Mapping[Need | None, float]
    ) -> Iterator[Job]:
        """Without those that lack room, or run longer than their need may. Some may have left."""
        heads = []
        for need, line in self._by_need.items():
            if not (need and lacks(need)):
                most = longest.get(need, inf)
                for job in line:
                    if job.shortest <= most:
                        heads.append((job.key, job, line))
                        break
        heapify(heads)
        while heads:
            key, job, line = heads[0]
            if job.need and lacks(job.need):
                heappop(heads)
                continue
            yield job
            position, most = bisect_right(line, key, key=_key), longest.get(job.need, inf)
            while position < len(line) and line[position].shortest > most:
                position += 1
            if position == len(line):
                heappop(heads)
            else:
                heapreplace(heads, (line[position].key, line[position], line))
