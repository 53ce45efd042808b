"""Jobs that wait, in order within each queue, filed by kind so that a kind can be passed over."""

from collections.abc import Callable, Hashable, Iterator
from heapq import heapify, heappop, heappush
from typing import Any

from toolkit.schedulers.volcano.jobs import Job, Key, QueueBook

Heap = list[tuple[Key, Job]]


class Backlog:
    """A job stands in one backlog at most: that of its latest ticket."""

    def __init__(self) -> None:
        self._kinds: dict[QueueBook, dict[Hashable, Heap]] = {}

    def file(self, job: Job, kind: Hashable) -> None:
        job.ticket = ticket = job.key, job
        heappush(self._kinds.setdefault(job.queue, {}).setdefault(kind, []), ticket)

    def queues(self) -> list[QueueBook]:
        return [queue for queue, kinds in self._kinds.items() if kinds and queue.spec]

    def walk(self, queue: QueueBook, is_hopeless: Callable[[Any], bool]) -> "Walk":
        return Walk(self._kinds[queue], is_hopeless)


class Walk:
    """Takes one queue's jobs out in order. Once a kind is hopeless, the rest of it stays."""

    def __init__(self, kinds: dict[Hashable, Heap], is_hopeless: Callable[[Any], bool]) -> None:
        self._kinds, self._is_hopeless = kinds, is_hopeless
        self.passed_over = 0
        heads = ((self._head(kind), kind) for kind in list(kinds))
        self._next: list[tuple[Any, ...]] = [(*head, kind) for head, kind in heads if head]
        heapify(self._next)

    def _head(self, kind: Hashable) -> tuple[Key, Job] | None:
        heap = self._kinds[kind]
        while heap and heap[0][1].ticket is not heap[0]:
            heappop(heap)
        if not heap:
            del self._kinds[kind]
        elif self._is_hopeless(kind):
            self.passed_over += len(heap)
        else:
            return heap[0]
        return None

    def again(self, job: Job) -> None:
        """Give a job that has been taken another turn, by its present key."""
        heappush(self._next, (job.key, job))

    def __iter__(self) -> Iterator[Job]:
        return self

    def __next__(self) -> Job:
        while self._next:
            _, job, *filed = heappop(self._next)
            for kind in filed:
                if self._head(kind) is None:
                    break
                job = heappop(self._kinds[kind])[1]
                job.ticket = None
                if head := self._head(kind):
                    heappush(self._next, (*head, kind))
            else:
                assert isinstance(job, Job)
                return job
        raise StopIteration
