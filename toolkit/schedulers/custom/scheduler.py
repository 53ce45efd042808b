"""A user's plain function as the gang scheduler: it is called at each instant, and starts jobs."""

from collections.abc import Callable, Iterator

from toolkit.cluster.pods import PodState
from toolkit.model.errors import InputError
from toolkit.model.events import Object
from toolkit.model.reasons import Code, Reason
from toolkit.schedulers.custom.forecast import Forecast
from toolkit.schedulers.custom.instant import Instant
from toolkit.schedulers.custom.line import Line
from toolkit.schedulers.jobs import Job, JobBoard
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.ordering import Order, name_of
from toolkit.schedulers.scheduler import Lineup, Scheduler

_NOT_ITS_TURN = Reason("", Code.QUEUE, "waits for its turn in the queue")


class FunctionScheduler(Scheduler):
    def __init__(
        self, moves: Moves, order: Order | None, decide: Callable[[Instant], object]
    ) -> None:
        super().__init__(moves)
        self._decide, self._line = decide, Line()
        self._board = JobBoard(moves, order, self._line)
        self._forecasts: list[Forecast] = []

    def begin(self) -> None:
        self._board.begin()
        self.moves.roster.watchers.add(self)

    def object_changed(self, value: Object) -> None:
        self._forecasts.clear()

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        self._forecasts.clear()

    def precheck(self, pod: PodState) -> Reason | None:
        return self._line.precheck(pod)

    def lineup(self) -> Lineup:
        return self._board.lineup()

    def act(self) -> Iterator[None]:
        yield from self._board.sweeps(self._sweep)
        self.turn_ended()

    def _sweep(self, fresh: list[Job]) -> Iterator[None]:
        moves = self.moves
        for job in fresh:
            job.need = moves.needs.of_some(job.pods, job.shortfall())
            self._line.add(job)
        if not self._line.jobs:
            return
        try:
            self._decide(Instant(moves, self._board, self._line, self._forecasts))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the scheduler {name_of(self._decide)} raised {error!r}") from error
        for job in fresh:
            for pod in job.pods if not job.failures and self._board.is_current(job) else ():
                moves.block(pod, _NOT_ITS_TURN)
        yield
