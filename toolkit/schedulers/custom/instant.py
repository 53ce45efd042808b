"""What a user's scheduler is given at each instant."""

from collections.abc import Iterator
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from toolkit.cluster.nodes import ALL
from toolkit.cluster.pods import PodState
from toolkit.formats.arguments import time_of
from toolkit.framework.needs import Need
from toolkit.kernels.arrays import Bools
from toolkit.model.reasons import Code, Reason
from toolkit.model.units import MAX_SECONDS, SECOND
from toolkit.schedulers.custom.board import JobBoard
from toolkit.schedulers.custom.careers import Job
from toolkit.schedulers.custom.forecast import Forecast
from toolkit.schedulers.custom.functions import NodesView
from toolkit.schedulers.custom.timing import Alarm
from toolkit.schedulers.moves import Gathering, Moves

_NOT_THERE = Reason("", Code.QUEUE, "fits none of the nodes that its scheduler chose")


class Lasting(NamedTuple):
    """What outlives an instant."""

    forecasts: list[Forecast]  # one for the first reservation, one for the second...
    alarm: Alarm
    memory: dict[Any, Any]


class Instant:
    """Its `memory` is a dictionary for the function's own use, which lasts for one run."""

    def __init__(self, moves: Moves, board: JobBoard, lasting: Lasting) -> None:
        self._moves, self._board, self._line = moves, board, board.line
        self._forecasts, self._alarm, self.memory = lasting
        self._protected: list[Job] = []
        self._reserved: list[Forecast] = []  # for the first few of those jobs
        # The reservations leave no room for a job of that need which runs longer than that.
        self._refused: dict[Need | None, float] = {}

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
        found = self._line.hopefuls(self._moves.needs.lacks, self._refused)
        return filter(self._board.is_current, found)

    @property
    def running(self) -> list[Job]:
        """In the order of their latest starts. The pods of DaemonSets are no jobs."""
        return list(self._board.careers.running.values())

    def wake_at(self, time: float) -> None:
        """Call the function at that later time too."""
        if not self.now < time <= MAX_SECONDS:
            raise ValueError(f"wake_at takes a time after now, {self.now:g} s; found {time!r}")
        self._alarm.set(max(round(time * SECOND), self._moves.clock.now + 1))

    def preempt(self, job: Job, overhead: float = 0) -> None:
        """Free its nodes at once. It waits again, with `overhead` more seconds of work to do."""
        careers = self._board.careers
        if not isinstance(job, Job) or job.subject not in careers.running:
            raise ValueError(f"{job!r:.70} is not a job that runs")
        more = time_of(overhead, "overhead") if overhead else 0
        reason = Reason("", Code.PREEMPTED, "preempted, and waits for its turn", missing=more)
        for pod in (pods := list((own := careers.running[job.subject]).pods)):
            self._moves.roster.interrupt(pod, reason)
            pod.worked -= more
        own.members, own.sizes = pods, {}
        careers.preemptions[job.subject] += 1
        careers.overheads[job.subject] += more
        self._board.fresh_jobs()
        self._reserved.clear()
        self._refused.clear()

    def reserve(self, job: Job) -> None:
        """For the rest of this instant, start nothing that is expected to delay `job`.

        It is expected to start at the first time that leaves earlier reservations alone.
        """
        job = self._waiting(job)
        if (
            not self._protected
            and self._forecasts
            and (first := self._forecasts[0]).stands_for(job)
        ):
            self._reserved.append(first)
            self._refused.update(dict.fromkeys(first.refused, first.gap))
        if job not in self._protected:
            self._protected.append(job)

    def start(self, job: Job, nodes: ArrayLike | None = None) -> bool:
        """Start all of the job's pods that fit, if those make up its minimum.

        `nodes` has a boolean for each node: whether the job may use it.
        """
        job, moves = self._waiting(job), self._moves
        among = None if nodes is None else np.asarray(nodes)
        if among is not None and (among.dtype.kind, among.shape) != (
            "b",
            (moves.placer.cluster.size,),
        ):
            raise ValueError(f"nodes: expected a boolean for each of {len(self.nodes)} nodes")
        if job.failures and job.need and moves.needs.lacks(job.need):
            return False
        if self._protected:
            if job in self._protected or job.shortest > self._refused.get(job.need, inf):
                return False
            if len(self._reserved) < len(self._protected):
                self._make_reservations()
            if self._surely_delays(job):
                return False
        forecasts = self._reserved
        gathering = Gathering(moves)
        for pod in job.pods:
            if forecasts:
                self._hold_beside_reservations(pod, gathering, among)
            else:
                gathering.hold(pod, among, None if among is None else _NOT_THERE)
        if gathering.holders and job.shortfall() <= 0:
            gathering.start()
            self._board.drop(job.subject)
            if len(gathering.holders) < len(job.pods):
                self._board.touch(job.subject)
            return True
        job.failures += 1
        are_alike = job.need and job.need.count == len(job.pods)
        if forecasts and among is None and are_alike:
            gap = max([forecast.gap for forecast in forecasts])
            if job.shortest > gap:
                self._refuse(job.need, gap)
        for forecast in forecasts:
            for pod in gathering.holders:
                forecast.forget(pod)
        self._board.give_up(job, gathering)
        return False

    def _waiting(self, job: Job) -> Job:
        if not isinstance(job, Job) or (current := self._board.waiting(job)) is None:
            raise ValueError(f"{job!r:.70} is not a job that waits")
        return current

    def _surely_delays(self, job: Job) -> bool:
        """Whether it has room now, and would keep it into a reservation that leaves it none."""
        for protected, forecast in zip(self._protected, self._reserved):
            if job.need and job.shortest > (gap := forecast.gap) and forecast.lacks(job.need):
                if self._moves.needs.lacks(job.need):
                    return False
                reason = _delaying(protected)
                for pod in job.pods:
                    self._moves.block(pod, reason)
                job.failures += 1
                self._refuse(job.need, gap)
                return True
        return False

    def _refuse(self, need: Need, gap: float) -> None:
        self._refused[need] = gap
        if len(self._reserved) == 1:
            self._reserved[0].refused.append(need)

    def _make_reservations(self) -> None:
        """They are worked out only once something might get in their way."""
        for job in self._protected[len(self._reserved) :]:
            if len(self._forecasts) == len(self._reserved):
                self._forecasts.append(Forecast(self._moves))
            forecast = self._forecasts[len(self._reserved)]
            forecast.reserve(job, [pod for earlier in self._reserved for pod in earlier.reserved])
            self._reserved.append(forecast)

    def _hold_beside_reservations(
        self, pod: PodState, gathering: Gathering, allowed: Bools | None
    ) -> None:
        for job, forecast in zip(self._protected, self._reserved):
            if (clear := forecast.allows(pod)) is None:
                continue
            allowed = clear if allowed is None else allowed & clear
            free = self._moves.placer.of(pod).cache.row(pod).totals >= 0
            if np.count_nonzero(free) and not np.count_nonzero(free & allowed):
                self._moves.block(pod, _delaying(job))
                return
        if gathering.hold(pod, allowed):
            for forecast in self._reserved:
                forecast.add(pod)


def _delaying(job: Job) -> Reason:
    return Reason("", Code.QUEUE, f"it would delay {job.name}")
