"""`backfill`: pods that request nothing are placed, whatever their queue's limits and state."""

from collections.abc import Iterator

from toolkit.schedulers.volcano.actions.action import Action
from toolkit.schedulers.volcano.jobs import LIGHT, Job
from toolkit.schedulers.volcano.session import Session, Statement


class Backfill(Action):
    name = "backfill"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._jobs: dict[Job, None] = {}

    def job_changed(self, job: Job, *, is_active: bool) -> None:
        self._jobs.pop(job, None)
        if is_active and job.counts[LIGHT]:
            self._jobs[job] = None

    def run(self) -> Iterator[None]:
        session = self.session
        for job in session.jobs_in_order(self._jobs):
            outcome, statement = session.outcome(job), Statement(session)
            for pod in session.tiers.line_of(job, LIGHT):
                outcome.said[pod] = None
                if not statement.place(pod):
                    session.moves.misfit(pod)
                    outcome.misfit = outcome.misfit or (pod.pod.name, session.moves.last_misfit)
            statement.commit() if session.tiers.is_ready(job) else session.kept.append(statement)
            yield
