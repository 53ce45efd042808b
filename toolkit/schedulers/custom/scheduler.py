"""A user's plain function as the gang scheduler: it is called at each instant, and starts jobs."""

from collections.abc import Callable, Iterator

from toolkit.cluster.pods import PodState
from toolkit.model.events import Object
from toolkit.model.reasons import Code, Reason
from toolkit.schedulers.custom.board import JobBoard, precheck
from toolkit.schedulers.custom.careers import Job
from toolkit.schedulers.custom.faults import FunctionError
from toolkit.schedulers.custom.instant import Instant, Lasting
from toolkit.schedulers.custom.timing import Alarm
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.ordering import Order, name_of
from toolkit.schedulers.scheduler import Lineup, Scheduler

_NOT_ITS_TURN = Reason("", Code.QUEUE, "waits for its turn in the queue")


class FunctionScheduler(Scheduler):
    def __init__(
        self, moves: Moves, order: Order | None, decide: Callable[[Instant], object]
    ) -> None:
        super().__init__(moves)
        self._decide, self._board = decide, JobBoard(moves, order)
        self._lasting = Lasting([], Alarm(moves.roster), {})

    def begin(self) -> None:
        self._board.begin()
        self.helpers.append(self._lasting.alarm)
        self.moves.roster.watchers.add(self)

    def object_changed(self, value: Object) -> None:
        self._drop_forecasts()

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        self._drop_forecasts()

    def pod_paced(self, pod: PodState) -> None:
        self._drop_forecasts()

    def _drop_forecasts(self) -> None:
        while self._lasting.forecasts:
            self._lasting.forecasts.pop().close()

    def precheck(self, pod: PodState) -> Reason | None:
        return precheck(pod)

    def lineup(self) -> Lineup:
        return self._board.lineup()

    def act(self) -> Iterator[None]:
        yield from self._board.sweeps(self._sweep, at_least_one=self._lasting.alarm.has_rung)
        self.turn_ended()

    def close(self) -> None:
        self._drop_forecasts()
        vars(self._board.careers).pop("running", None)
        super().close()

    def _sweep(self, fresh: list[Job]) -> Iterator[None]:
        moves, alarm = self.moves, self._lasting.alarm
        if not (self._board.line.jobs or alarm.has_rung):
            return
        alarm.has_rung = False
        try:
            self._decide(Instant(moves, self._board, self._lasting))
        except FunctionError:
            raise
        except Exception as error:
            raise FunctionError(f"the scheduler {name_of(self._decide)}", error) from error
        for job in fresh:
            for pod in job.pods if not job.failures and self._board.is_current(job) else ():
                moves.block(pod, _NOT_ITS_TURN)
        yield
