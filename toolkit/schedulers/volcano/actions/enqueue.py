"""`enqueue`: a job is admitted unless a plugin objects to its minResources."""

from collections.abc import Iterator

from toolkit.schedulers.volcano.actions.action import Action
from toolkit.schedulers.volcano.backlog import Backlog
from toolkit.schedulers.volcano.jobs import Job
from toolkit.schedulers.volcano.session import Session

_NEW = None


class Enqueue(Action):
    name = "enqueue"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._backlog = Backlog()

    def job_changed(self, job: Job, *, is_active: bool) -> None:
        if not job.is_admitted:
            self._backlog.file(job, _NEW)

    def run(self) -> Iterator[None]:
        session = self.session
        for queue in session.in_order(self._backlog.queues()):
            refused: list[Job] = []
            kinds: set[object] = set()  # claims only grow, so what is refused once stays refused
            for job in self._backlog.walk(queue, kinds.__contains__):
                tests = session.tiers.objections if job.min_resources else ()
                if objection := next(filter(None, (test(job) for test in tests)), None):
                    session.outcome(job).objection = objection
                    session.moves.count_retries(1)
                    refused.append(job)
                    kinds.update([_kind_of(job)] * session.moves.summarises)
                else:
                    job.phase = "Inqueue"
                    session.moves.clock.edits += 1  # its status, for which another session follows
                    session.refile(job)
            for job in refused:
                self._backlog.file(job, _kind_of(job))
        yield from ()


def _kind_of(job: Job) -> object:
    return tuple(job.min_resources.items())
