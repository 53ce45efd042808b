"""Volcano's loop: sessions of the configured actions, until one changes nothing."""

from collections.abc import Iterator

from toolkit.cluster import log
from toolkit.cluster.pods import PodState
from toolkit.model.programs import VOLCANO
from toolkit.model.reasons import Reason
from toolkit.model.settings import VolcanoConfig
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.ordering import Order
from toolkit.schedulers.scheduler import Lineup, Scheduler
from toolkit.schedulers.volcano.actions.allocate import Allocate
from toolkit.schedulers.volcano.actions.backfill import Backfill
from toolkit.schedulers.volcano.actions.enqueue import Enqueue
from toolkit.schedulers.volcano.actions.preempt import Preempt
from toolkit.schedulers.volcano.actions.reclaim import Reclaim
from toolkit.schedulers.volcano.books import Books
from toolkit.schedulers.volcano.jobs import LIGHT, PENDING, Job
from toolkit.schedulers.volcano.messages import report, state_of
from toolkit.schedulers.volcano.parts import Tiers
from toolkit.schedulers.volcano.plugins.capacity import Capacity
from toolkit.schedulers.volcano.plugins.conformance import Conformance
from toolkit.schedulers.volcano.plugins.drf import Drf
from toolkit.schedulers.volcano.plugins.gang import GangPart
from toolkit.schedulers.volcano.plugins.network import NetworkTopology
from toolkit.schedulers.volcano.plugins.overcommit import Overcommit
from toolkit.schedulers.volcano.plugins.priority import Priority
from toolkit.schedulers.volcano.plugins.proportion import Proportion
from toolkit.schedulers.volcano.session import Session

ACTIONS = {part.name: part for part in (Enqueue, Allocate, Backfill, Preempt, Reclaim)}
# Those that place pods are rules of the policy.
PLUGINS = {
    p.name: p
    for p in (
        Priority,
        GangPart,
        Conformance,
        Overcommit,
        Drf,
        Proportion,
        Capacity,
        NetworkTopology,
    )
}


class Volcano(Scheduler):
    def __init__(self, moves: Moves, order: Order | None) -> None:
        super().__init__(moves)
        config: VolcanoConfig = moves.placer.profile.arguments[VOLCANO]
        self._books = books = Books(moves)
        self._tiers = Tiers(
            [
                [PLUGINS[p.name](books, moves.placer.cluster, p) for p in tier if p.name in PLUGINS]
                for tier in config.tiers
            ]
        )
        self._session = Session(moves, books, self._tiers, order, self._refile)
        off = () if moves.may_preempt else (Preempt.name, Reclaim.name)
        names = [name for name in config.actions if name in ACTIONS and name not in off]
        made = {name: ACTIONS[name](self._session) for name in dict.fromkeys(names)}
        self._actions, self._distinct = [made[name] for name in names], list(made.values())
        self._admits_all = Enqueue.name not in made

    def begin(self) -> None:
        self._books.begin()
        index, pods = self.moves.placer.cluster.nodes.index, self._books.job_of
        self._session.nominated = {
            p: index[p.pod.nominated] for p in pods if p.pod.nominated in index
        }

    def admit(self) -> None:
        self._begin_session()
        for _ in next((a.run() for a in self._actions if type(a) is Enqueue), ()):
            pass
        self._end_session()

    def act(self) -> Iterator[None]:
        """One session. If that changes anything, controllers react and another follows."""
        before = self._clock.version + self._clock.edits
        self._begin_session()
        for action in self._actions:
            yield from action.run()
        self._end_session()
        self.seen = before

    def close(self) -> None:
        for job in self._books.jobs.values():
            job.ticket = None
        vars(self._session).clear()
        super().close()

    def _begin_session(self) -> None:
        books = self._books
        for job in list(books.changed):
            job.phase = job.next_phase()
            self._refile(job)
        books.changed.clear()
        self._session.open()
        books.demand_changed = False

    def _refile(self, job: Job) -> None:
        """After any change to it, its phase included."""
        session, books = self._session, self._books
        if self._admits_all and not job.is_admitted:
            job.phase = "Inqueue"
        books.reckon(job)
        job.ticket = job.need = None
        job.priority = session.cluster.priority_class(job.spec.priority_class).value
        waits = job.counts[PENDING] or job.counts[LIGHT] or not job.is_admitted
        job.key = session.key_of(job) if waits else ()
        is_there = job.queue.spec is not None
        is_active = bool(waits and is_there and job.is_admitted and not self._invalidity(job))
        for action in self._distinct:
            action.job_changed(job, is_active=is_active)
        session.outcome(job)
        if job.gang and job.gang.is_admitted != (is_admitted := job.is_admitted and is_there):
            self.moves.roster.admit(job.gang, is_admitted=is_admitted)

    def _end_session(self) -> None:
        session, books = self._session, self._books
        for job, outcome in session.outcomes.items():
            report(session, job, outcome)
        session.close()
        for queue in books.changed_queues:
            self.moves.roster.report(log.QUEUE, queue.name, state_of(queue) if queue.spec else None)
        books.changed_queues.clear()

    def _invalidity(self, job: Job) -> Reason | None:
        return next(filter(None, [test(job) for test in self._tiers.invalidity]), None)

    def precheck(self, pod: PodState) -> Reason | None:
        job = self._books.job_of.get(pod)
        return self._invalidity(job) if job and job.queue.name else None

    def lineup(self) -> Lineup:
        jobs = [
            job for job in self._books.jobs.values() if job.counts[PENDING] or job.counts[LIGHT]
        ]
        places = {}
        for job in self._session.jobs_in_order(jobs):
            is_out = (
                not job.queue.spec
                or self._invalidity(job)
                or (job.standing and not job.standing.admitted)
            )
            for pod in self._tiers.line_of(job, PENDING) + self._tiers.line_of(job, LIGHT):
                places[pod] = "outside" if is_out else "active"
        return list(places.items())
