"""What a user's scheduler is given at each instant."""

from collections.abc import Iterator

from toolkit.cluster.nodes import ALL
from toolkit.cluster.pods import PodState
from toolkit.framework.needs import Need
from toolkit.kernels.arrays import Bools
from toolkit.model.reasons import Code, Reason
from toolkit.model.units import SECOND
from toolkit.schedulers.custom.forecast import Forecast
from toolkit.schedulers.custom.functions import NodesView
from toolkit.schedulers.custom.line import Line
from toolkit.schedulers.jobs import Job, JobBoard
from toolkit.schedulers.moves import Gathering, Moves


class Instant:
    """A job has `name`, `priority`, `duration` and `request`."""

    def __init__(
        self, moves: Moves, board: JobBoard, line: Line, forecasts: list[Forecast]
    ) -> None:
        """`forecasts` outlive the instant: one for the first reservation, one for the second..."""
        self._moves, self._board, self._line, self._forecasts = moves, board, line, forecasts
        self._protected: list[Job] = []
        self._reserved: list[Forecast] = []  # for the first few of those jobs
        self._refused: set[Need | None] = set()  # no room that outlasts the reservations

    @property
    def now(self) -> float:
        """In seconds."""
        return self._moves.clock.now / SECOND

    @property
    def nodes(self) -> NodesView:
        return NodesView(self._moves.placer.cluster, ALL)

    @property
    def jobs(self) -> Iterator[Job]:
        """The jobs that wait, in the policy's order."""
        return self._line.walk()

    @property
    def hopefuls(self) -> Iterator[Job]:
        """`jobs`, passing at no cost over those that surely have no room now."""
        return filter(self._board.is_current, self._line.hopefuls(self._moves.needs.lacks))

    def reserve(self, job: Job) -> None:
        """For the rest of this instant, start nothing that is expected to delay `job`.

        It is expected to start at the first time that leaves earlier reservations alone.
        """
        self._check(job)
        if job not in self._protected:
            self._protected.append(job)

    def start(self, job: Job) -> bool:
        """Start all of the job's pods that fit, if those make up its minimum."""
        self._check(job)
        moves = self._moves
        if job in self._protected or (job.failures and job.need and moves.needs.lacks(job.need)):
            return False
        if self._protected and len(self._reserved) < len(self._protected):
            self._make_reservations()
        forecasts = self._reserved
        outlasts = bool(forecasts)
        for forecast in forecasts:
            outlasts = outlasts and forecast.outlasts(job.untried)
        if outlasts and job.need in self._refused:
            return False
        gathering = Gathering(moves)
        for pod in job.pods:
            if forecasts:
                self._hold_beside_reservations(pod, gathering)
            else:
                gathering.hold(pod)
        if gathering.holders and job.shortfall() <= 0:
            gathering.start()
            self._board.drop(job.subject)
            if len(gathering.holders) < len(job.pods):
                self._board.touch(job.subject)
            return True
        job.failures += 1
        if outlasts and job.need and job.need.count == len(job.pods):  # its pods are all alike
            self._refused.add(job.need)
        for forecast in forecasts:
            for pod in gathering.holders:
                forecast.forget(pod)
        self._board.give_up(job, gathering)
        return False

    def _check(self, job: Job) -> None:
        if not isinstance(job, Job) or not self._board.is_current(job):
            raise ValueError(f"{job!r:.70} is not a job that waits")

    def _make_reservations(self) -> None:
        """They are worked out only once something might get in their way."""
        for job in self._protected[len(self._reserved) :]:
            if len(self._forecasts) == len(self._reserved):
                self._forecasts.append(Forecast(self._moves))
            forecast = self._forecasts[len(self._reserved)]
            forecast.reserve(job, [pod for earlier in self._reserved for pod in earlier.reserved])
            self._reserved.append(forecast)

    def _hold_beside_reservations(self, pod: PodState, gathering: Gathering) -> None:
        allowed: Bools | None = None
        for job, forecast in zip(self._protected, self._reserved):
            if (clear := forecast.allows(pod)) is None:
                continue
            allowed = clear if allowed is None else allowed & clear
            free = self._moves.placer.of(pod).cache.row(pod).totals >= 0
            if free.any() and not (free & allowed).any():
                self._moves.block(pod, Reason("", Code.QUEUE, f"it would delay {job.name}"))
                return
        if gathering.hold(pod, allowed):
            for forecast in self._reserved:
                forecast.add(pod)
