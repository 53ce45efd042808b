"""`allocate`: jobs take turns. A job's first turn places its minimum, and each later one a pod."""

from collections.abc import Iterator
from functools import partial

from toolkit.cluster.pods import PodState
from toolkit.framework.needs import Need
from toolkit.kernels.arrays import Bools
from toolkit.schedulers.volcano.actions.action import Action
from toolkit.schedulers.volcano.actions.turn import Turn
from toolkit.schedulers.volcano.backlog import Backlog
from toolkit.schedulers.volcano.jobs import PENDING, PIPELINED, Job, QueueBook
from toolkit.schedulers.volcano.parts import Objection, Turns
from toolkit.schedulers.volcano.session import Session


class Allocate(Action):
    name = "allocate"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._backlog = Backlog()

    def job_changed(self, job: Job, *, is_active: bool) -> None:
        if is_active and job.counts[PENDING]:
            self._backlog.file(job, None)

    def run(self) -> Iterator[None]:
        session, tiers = self.session, self.session.tiers
        walks = {
            q: self._backlog.walk(q, partial(self._is_hopeless, q)) for q in self._backlog.queues()
        }
        lines: dict[Job, list[PodState]] = {}  # the untried pods of each, with the first at its end
        skipped = 0
        while walks:
            walk = walks[queue := tiers.first_of(walks)]
            if (job := next(walk, None)) is None:
                skipped += walks.pop(queue).passed_over
                continue
            if job not in lines:
                lines[job] = tiers.line_of(job, PENDING)[::-1]
            if self._take_turn(job, lines[job]) and lines[job]:
                job.key = session.key_of(job)
                walk.again(job)
            yield
        if skipped:
            session.moves.skipped(skipped)
        for job in (job for job in lines if job.counts[PENDING]):
            job.failures += 1
            session.moves.count_retries(job.failures > 1)
            if job.need is None or not session.may_skip:
                job.need = session.moves.needs.of_some(
                    tiers.line_of(job, PENDING), job.spec.min_member - job.count
                )
            self._backlog.file(job, job.need if tiers.has_quorum else None)

    def _is_hopeless(self, queue: QueueBook, need: Need | None) -> bool:
        session = self.session
        if need is None or not session.may_skip:
            return False
        if session.moves.needs.lacks(need):
            return True
        each = session.books.amounts_of(need.pod.shape)
        return bool(session.no_room(queue, {name: n * need.count for name, n in each.items()}))

    def _rehearse(self, job: Job, untried: list[PodState], among: Bools) -> bool:
        turn = Turn(self.session, job, list(untried), is_rehearsal=True)
        turn.take(among)
        works = bool(
            turn.statement.placed or job.counts[PIPELINED]
        ) and self.session.tiers.is_ready(job, PIPELINED)
        turn.give_up()
        outcome = self.session.outcome(job)
        outcome.objection = None if works else outcome.objection or turn.outcome.objection
        return works

    def _take_turn(self, job: Job, untried: list[PodState]) -> bool:
        """Returns whether it may have another."""
        session, turn = self.session, Turn(self.session, job, untried)
        if not (job.spec.tiers and session.tiers.leads):
            turn.take()
        elif reason := session.tiers.leads[0](
            job, Turns(partial(self._rehearse, job, untried), turn.take)
        ):
            outcome = session.outcome(job)
            outcome.objection = outcome.objection or Objection("", reason)
            return False
        if session.tiers.is_ready(job):
            turn.statement.commit()
            job.need = None
            return True
        turn.give_up(
            keeps_places=job.counts[PIPELINED] > 0 and session.tiers.is_ready(job, PIPELINED)
        )
        return False
