"""What `preempt` and `reclaim` share: starving jobs, the vote on victims, and taking their room."""

from collections import Counter
from collections.abc import Callable
from functools import cmp_to_key

import numpy as np

from toolkit.cluster.changes import Watcher
from toolkit.cluster.pods import FINISHED, PodState, State
from toolkit.cluster.residents import Residents
from toolkit.framework.profile import filters_of
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.disruption import MAX_ROUNDS, Cause, Removal
from toolkit.model.units import PODS
from toolkit.schedulers.volcano.actions.action import Action
from toolkit.schedulers.volcano.jobs import LIGHT, PENDING, PIPELINED, PLACED, SUCCEEDED, Job
from toolkit.schedulers.volcano.session import Session, Statement


def is_starving(job: Job) -> bool:
    return job.counts[PLACED] + job.counts[SUCCEEDED] + job.counts[PIPELINED] < job.spec.min_member


class Evicting(Action, Watcher):
    vote = ""  # the plugins' method
    cause = Cause.PREEMPTION

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        session.evicts = True
        self.jobs: dict[Job, None] = {}
        self.residents = session.cluster.ledger(Residents)
        self._voters = session.tiers.by_tier(self.vote)
        self._rounds: Counter[str] = Counter()  # in which each job has evicted
        session.moves.roster.watchers.add(self)

    def job_changed(self, job: Job, *, is_active: bool) -> None:
        self.jobs.pop(job, None)
        if is_active and (job.counts[PENDING] or job.counts[LIGHT]):
            self.jobs[job] = None

    def pod_left(self, pod: PodState, was: State) -> None:
        if pod.state is FINISHED:
            self._rounds.clear()

    def event_applied(self) -> None:
        self._rounds.clear()

    def starving(self) -> list[Job]:
        """In order, without those whose victims keep coming back."""
        jobs = (
            job for job in self.jobs if is_starving(job) and self._rounds[job.name] < MAX_ROUNDS
        )
        return self.session.jobs_in_order(jobs)

    def serve(
        self, job: Job, find_room: Callable[[PodState, Statement], bool], *, for_good: bool = False
    ) -> None:
        """Unless it is `for_good`, all is undone if the job would not be ready."""
        session, statement, victims = (
            self.session,
            Statement(self.session),
            len(self.session.leaving),
        )
        nominated: dict[PodState, int] = {}
        for pod in session.tiers.line_of(job, PENDING) + session.tiers.line_of(job, LIGHT):
            before = len(session.leaving)
            if not is_starving(job):
                break
            if pod.pod.preempts is not False and find_room(pod, statement):
                nominated |= {pod: pod.node} if len(session.leaving) > before else {}
            elif for_good:
                break
        if for_good or session.tiers.is_ready(job, PIPELINED):
            statement.commit()
            session.nominated |= nominated
            self._rounds[job.name] += len(session.leaving) > victims
            session.outcome(job)
        else:
            statement.undo()

    def resolvable(self, pod: PodState) -> Ints:
        """The nodes that it fails, if at all, only for what removing pods could cure."""
        allowed: Bools = self.session.cluster.nodes.present.copy()
        for rule in filters_of(self.session.moves.placer.cache.checks(pod)):
            nodes = np.flatnonzero(allowed)
            if not rule.copies and len(failed := nodes[~rule.passes(nodes)]):
                for reason, rejected in rule.rejections(failed).items():
                    allowed[rejected] &= reason.curable
        return np.flatnonzero(allowed)

    def suspects(self, node: int, is_suspect: Callable[[Job, PodState], bool]) -> list[PodState]:
        """Of the preemptable pods that ran there when the session began."""
        job_of, first = self.session.books.job_of, self.session.first_record
        return [
            pod
            for pod in self.residents.on(node)
            if (job := job_of.get(pod)) and job.statuses[pod] is PLACED and pod.bound < first
            if job.queue.spec and pod.pod.volcano.preemptable and is_suspect(job, pod)
        ]

    def clear(
        self,
        pod: PodState,
        node: int,
        suspects: list[PodState],
        statement: Statement,
        is_allowed: Callable[[], bool],
    ) -> bool:
        """Evict candidates until the pod fits and `is_allowed`, and pipeline it; or leave all."""
        session, attempt = self.session, Statement(self.session)
        wanted = [
            (session.cluster.resource(r).free_at, n)
            for r, n in {**pod.shape.request, PODS: 1}.items()
            if n
        ]
        if any(
            free[node] < n and free[node] + _sum(suspects, r) < n
            for (free, n), r in zip(wanted, _names(pod))
        ):
            return False
        candidates = self._candidates(pod, self._in_victim_order(pod, suspects))[::-1]
        while not (all(free[node] >= amount for free, amount in wanted) and is_allowed()):
            if not candidates:
                attempt.undo()
                return False
            attempt.evict(victim := candidates.pop(), self._removal(pod, victim))
        attempt.pipeline(pod, node)
        statement.absorb(attempt)
        return True

    def _candidates(self, pod: PodState, suspects: list[PodState]) -> list[PodState]:
        """A voter that names nobody ends only its own tier. The first tier with a yes decides."""
        for voters in self._voters if suspects else ():
            chosen: set[PodState] = set()
            for vote in voters:
                if not (named := set(vote(pod, suspects))):
                    chosen = set()
                    break
                chosen = chosen & named if chosen else named
            if chosen:
                return [suspect for suspect in suspects if suspect in chosen]
        return []

    def _in_victim_order(self, evictor: PodState, pods: list[PodState]) -> list[PodState]:
        tiers, job_of = self.session.tiers, self.session.books.job_of
        own, ranks = job_of[evictor].queue, {pod: n for n, pod in enumerate(tiers.in_order(pods))}

        def compare(first: PodState, second: PodState) -> int:
            a, b = job_of[first], job_of[second]
            if a.queue is not b.queue:
                closer = sum(kin(own, b.queue) - kin(own, a.queue) for kin in tiers.kinship)
                return closer or (1 if tiers.goes_before(a.queue, b.queue) else -1)
            return (
                1
                if (tiers.job_key(a)[:-1], ranks[first]) < (tiers.job_key(b)[:-1], ranks[second])
                else -1
            )

        return sorted(pods, key=cmp_to_key(compare))

    def _removal(self, pod: PodState, victim: PodState) -> Removal:
        ours, theirs = (self.session.books.job_of[one] for one in (pod, victim))
        words = (
            f"The queue {ours.queue.name} took room from {theirs.queue.name}, for {pod.key}."
            if self.cause is Cause.RECLAIM
            else f"{pod.key}, of a starving job of priority {ours.priority:,} against its "
            f"{theirs.priority:,}, took its room on the best node that could be cleared."
        )
        return Removal(self.cause, pod.key, (theirs.priority, ours.priority), words=words)


def _names(pod: PodState) -> list[str]:
    return [name for name, amount in {**pod.shape.request, PODS: 1}.items() if amount]


def _sum(pods: list[PodState], resource: str) -> int:
    return sum(1 if resource == PODS else pod.shape.request.get(resource, 0) for pod in pods)
