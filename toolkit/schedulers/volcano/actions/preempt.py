"""`preempt`: a starving job takes room from others in its queue, and then from itself."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.profile import filters_of
from toolkit.schedulers.volcano.actions.evicting import Evicting
from toolkit.schedulers.volcano.jobs import Job
from toolkit.schedulers.volcano.session import Statement


class Preempt(Evicting):
    name, vote = "preempt", "preemptable"

    def run(self) -> Iterator[None]:
        for _, of_queue in groupby(self.starving(), attrgetter("queue")):
            jobs = [job for job in of_queue if not job.spec.tiers]
            for within in (False, True):
                for job in jobs:
                    self.serve(job, partial(self._find_room, job, within), for_good=within)
                    yield

    def _find_room(self, job: Job, within: bool, pod: PodState, statement: Statement) -> bool:
        session, amounts = self.session, self.session.books.amounts_of(pod.shape)
        if self._waits_for_its_node(pod):
            return False

        def is_suspect(other: Job, suspect: PodState) -> bool:
            is_small_enough = len(amounts) > 1 or not any(suspect.shape.request.values())
            return other.queue is job.queue and (other is job) == within and is_small_enough

        def is_allowed() -> bool:
            return not session.no_room(job.queue, amounts)

        return any(
            self.clear(pod, node, self.suspects(node, is_suspect), statement, is_allowed)
            for node in self._best_first(pod)
        )

    def _waits_for_its_node(self, pod: PodState) -> bool:
        """So a pod that has lost its room there may never preempt again."""
        session = self.session
        if (node := session.nominated.get(pod)) is None:
            return False
        leaving = (p for p, (there, _, _) in session.leaving.items() if there == node)
        if any(other.pod.is_victim and other.priority < pod.priority for other in leaving):
            return True
        filters = filters_of(session.moves.placer.cache.checks(pod))
        here = np.array([node])
        return pod in session.tried and all(rule.copies or rule.passes(here)[0] for rule in filters)

    def _best_first(self, pod: PodState) -> list[int]:
        nodes = self.resolvable(pod)
        totals = np.zeros(len(nodes))
        for rule, check in self.session.moves.placer.cache.checks(pod) if len(nodes) else ():
            totals += rule.weight * check.score.on(nodes) if check.score else 0
        return list(nodes[np.argsort(-totals, kind="stable")].tolist())
