"""Volcano's allocate action: in each sweep, jobs take turns to place their pods."""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush

from toolkit.cluster.pods import PodState
from toolkit.framework.needs import Need
from toolkit.model.events import Object
from toolkit.model.reasons import Code, Reason
from toolkit.schedulers.jobs import Job, JobBoard, Key
from toolkit.schedulers.moves import Gathering, Moves
from toolkit.schedulers.ordering import Order
from toolkit.schedulers.scheduler import Lineup, Scheduler
from toolkit.schedulers.volcano.jobs import VolcanoJobs, missing_roles

Heap = list[tuple[Key, Job]]


class _Progress:
    """How far a job has come in one sweep."""

    def __init__(self, job: Job) -> None:
        self.untried = job.untried[::-1]
        self.failed_roles: set[str] = set()
        self.missing_roles = missing_roles(job.gang) if job.gang else {}


class Volcano(Scheduler):
    def __init__(self, moves: Moves, order: Order | None) -> None:
        super().__init__(moves)
        self._rules = VolcanoJobs(moves.placer.cluster)
        self._board = JobBoard(moves, order, self._rules)
        # Jobs that have failed, by what they lack, so that a sweep can pass over all of a kind.
        self._backlog: dict[Need | None, Heap] = {}

    def begin(self) -> None:
        self._review_all()
        self._board.begin()
        self.moves.roster.watchers.add(self)

    def object_changed(self, value: Object) -> None:
        if value.kind in ("Queue", "PriorityClass"):
            self._review_all()

    def _review_all(self) -> None:
        self._rules.read_queues()
        for gang in self.moves.roster.gangs.values():
            self._board.touch(gang)

    def precheck(self, pod: PodState) -> Reason | None:
        return self._rules.precheck(pod)

    def lineup(self) -> Lineup:
        return self._board.lineup()

    def act(self) -> Iterator[None]:
        yield from self._board.sweeps(self._sweep)
        self.turn_ended()

    def _sweep(self, fresh: list[Job]) -> Iterator[None]:
        moves, board = self.moves, self._board
        turns: Heap = [(job.key, job) for job in fresh]
        heapify(turns)
        for need in list(self._backlog):
            self._offer_next(need, turns)
        failed: list[Job] = []
        progress: dict[Job, _Progress] = {}
        while turns:
            job = heappop(turns)[1]
            if job.place:  # it came from the backlog
                job.place = None
                if self._is_hopeless(job.need):
                    failed.append(job)
                    continue
                self._offer_next(job.need, turns)
                moves.count_retries(1)
            state = progress[job] = progress.get(job) or _Progress(job)
            if self._allocate(job, state) and state.untried:
                board.set_keys([job])
                heappush(turns, (job.key, job))
            elif left := [pod for pod in job.untried if pod.can_be_tried]:
                job.untried = left
                job.need = moves.needs.of_some(left, job.shortfall())
                board.set_keys([job])
                failed.append(job)
            else:
                board.drop(job.subject)
            yield
        if self._backlog and (skipped := sum(map(len, self._backlog.values()))):
            moves.skipped(skipped)
        for job in failed:
            job.place = "backlog"
            heappush(self._backlog.setdefault(job.need, []), (job.key, job))

    def _is_hopeless(self, need: Need | None) -> bool:
        return self.moves.summarises and need is not None and self.moves.needs.lacks(need)

    def _offer_next(self, need: Need | None, turns: Heap) -> None:
        """Move the first job that waits for `need` into this sweep, if it stands a chance."""
        waiting = self._backlog.get(need, [])
        while waiting and not self._board.is_current(waiting[0][1]):
            heappop(waiting)
        if not waiting:
            self._backlog.pop(need, None)
        elif not self._is_hopeless(need):
            heappush(turns, heappop(waiting))

    def _allocate(self, job: Job, state: _Progress) -> bool:
        """Place pods until the job is ready, and start them; or else take them all back."""
        gathering = Gathering(self.moves)
        while state.untried:
            pod = state.untried.pop()
            if (role := pod.pod.role) in state.failed_roles:
                text = f"skipped: another pod of the task {role} found no node"
                self.moves.fail(pod, Reason("", Code.UNTRIED, text))
            elif gathering.hold(pod):
                if (missing := state.missing_roles.pop(role, 0)) > 1:
                    state.missing_roles[role] = missing - 1
                if job.shortfall() <= 0 and not state.missing_roles:
                    gathering.start()
                    return True
            elif role:
                state.failed_roles.add(role)
        self._board.give_up(job, gathering)
        return False
