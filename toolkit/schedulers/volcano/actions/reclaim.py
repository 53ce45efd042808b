"""`reclaim`: a starving job of a queue that is entitled to more takes room from other queues."""

from collections.abc import Iterator
from functools import partial

from toolkit.cluster.pods import PodState
from toolkit.model.disruption import Cause
from toolkit.schedulers.volcano.actions.evicting import Evicting
from toolkit.schedulers.volcano.jobs import Job
from toolkit.schedulers.volcano.session import Statement


class Reclaim(Evicting):
    name, vote, cause = "reclaim", "reclaimable", Cause.RECLAIM

    def run(self) -> Iterator[None]:
        for job in self.starving():
            self.serve(job, partial(self._find_room, job))
            yield

    def _find_room(self, job: Job, pod: PodState, statement: Statement) -> bool:
        amounts = self.session.books.amounts_of(pod.shape)
        if not all(test(job.queue, amounts) for test in self.session.tiers.is_entitled):
            return False

        def is_suspect(other: Job, _: PodState) -> bool:
            return other.queue is not job.queue and bool(
                other.queue.spec and other.queue.spec.reclaimable
            )

        return any(
            self.clear(pod, node, suspects, statement, lambda: True)
            for node in self.resolvable(pod).tolist()
            if (suspects := self.suspects(node, is_suspect))  # so an empty node is passed over
        )
