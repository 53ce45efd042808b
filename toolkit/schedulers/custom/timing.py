"""Two actors for users' policies: one wakes a scheduler, and one sets how fast jobs run."""

from collections.abc import Callable
from heapq import heappop, heappush
from math import inf
from numbers import Real

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.cluster.roster import Roster
from toolkit.engine.actor import NEVER, Actor
from toolkit.model.errors import InputError
from toolkit.schedulers.custom.careers import Careers, Job, Subject
from toolkit.schedulers.custom.faults import FunctionError
from toolkit.schedulers.custom.functions import NodesView
from toolkit.schedulers.ordering import name_of

MAX_IDLE_RINGS = 1000  # in a row with no change and no end in sight, after which timers lapse
Speed = Callable[[Job, NodesView], float]


class Alarm(Actor):
    def __init__(self, roster: Roster) -> None:
        self._clock, self._cluster = roster.clock, roster.cluster
        self._times: list[int] = []
        self._idle_rings, self._idle_since = 0, -1
        self.has_rung = False

    def set(self, time: int) -> None:
        if time not in self._times:
            heappush(self._times, time)
            self.due = self._times[0]

    def act(self) -> tuple[()]:
        heappop(self._times)
        is_idle = self._idle_since == self._clock.last_change
        is_idle = is_idle and not any(pod.due >= 0 for pod in self._cluster.placed)
        self._idle_rings, self._idle_since = (
            (self._idle_rings + 1) * is_idle,
            self._clock.last_change,
        )
        if self._idle_rings < MAX_IDLE_RINGS:
            self.has_rung = True
            self._clock.edits += 1
        self.due = self._times[0] if self._times else NEVER
        return ()


class Pacer(Actor):
    """A job's rate is asked for whenever one of its pods has started."""

    def __init__(self, roster: Roster, speed: Speed) -> None:
        self._roster, self._speed, self._careers = roster, speed, Careers(roster)
        self._moved: dict[Subject, None] = dict.fromkeys(self._careers.running)
        self.due = 0
        roster.watchers.add(self)

    def pod_started(self, pod: PodState) -> None:
        self._moved[pod.gang or pod], self.due = None, self._roster.clock.now

    def act(self) -> tuple[()]:
        moved, self._moved, self.due = self._moved, {}, NEVER
        for job in filter(None, map(self._careers.running.get, moved)):
            rate = self._rate_of(job)
            for pod in (pod for pod in job.pods if pod.rate != rate):
                self._roster.pace(pod, rate)
        return ()

    def _rate_of(self, job: Job) -> float:
        title = f"the speed {name_of(self._speed)}"
        nodes = NodesView(self._roster.cluster, np.unique([pod.node for pod in job.pods]))
        try:
            rate = self._speed(job, nodes)
        except Exception as error:
            raise FunctionError(title, error) from error
        if not isinstance(rate, Real) or not 1e-6 <= float(rate) < inf:
            raise InputError(f"{title} must return a number above 0, not {rate!r:.70}")
        return float(rate)
