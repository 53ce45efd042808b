"""What every action is."""

from collections.abc import Iterator

from toolkit.schedulers.volcano.jobs import Job
from toolkit.schedulers.volcano.session import Session


class Action:
    name = ""

    def __init__(self, session: Session) -> None:
        self.session = session

    def job_changed(self, job: Job, *, is_active: bool) -> None:
        """It `is_active` if it is admitted and valid. Any ticket that it had is void."""

    def run(self) -> Iterator[None]:
        """It yields after each decision."""
        raise NotImplementedError
