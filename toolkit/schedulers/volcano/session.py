"""One session: what its actions have done so far, and the statements by which they do it."""

from collections.abc import Callable, Iterable, Mapping
from functools import cmp_to_key

import numpy as np

from toolkit.cluster import log
from toolkit.cluster.pods import WAITING, PodState
from toolkit.framework.trial import Trial
from toolkit.kernels.arrays import Bools
from toolkit.model.disruption import Removal
from toolkit.model.pods import Grant
from toolkit.model.reasons import Code, Reason
from toolkit.model.units import PODS
from toolkit.plugins.volcano import Lag
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.ordering import Order, keys_from
from toolkit.schedulers.volcano.books import Books
from toolkit.schedulers.volcano.jobs import LEAVING, PIPELINED, PLACED, Job, Key, QueueBook, Status
from toolkit.schedulers.volcano.parts import Objection, Tiers


class Outcome:
    """What one session has to say of a job whose pods it left pending."""

    def __init__(self) -> None:
        self.said: dict[PodState, None] = {}  # those that have a message of their own
        self.taken_back = 0
        self.misfit: tuple[str, int] | None = None  # the first one's name, and its place in the log
        self.failed_roles: set[str] = set()
        self.objection: Objection | None = None


class Session:
    """The scheduler keeps one, and opens and closes it again and again."""

    def __init__(
        self,
        moves: Moves,
        books: Books,
        tiers: Tiers,
        order: Order | None,
        refile: Callable[[Job], None],
    ) -> None:
        self.moves, self.books, self.tiers, self.refile = moves, books, tiers, refile
        self.cluster, self.lag = moves.placer.cluster, moves.placer.cluster.ledger(Lag).of
        self._order = order
        self.nominated: dict[PodState, int] = {}  # for good
        self.evicts = False  # an action needs every job to have been tried
        self.outcomes: dict[Job, Outcome] = {}
        self.served: dict[Job, None] = {}  # those of which a pod has started or been pipelined
        self.tried: set[PodState] = set()  # on nodes
        self.first_record = 0
        self.pipelined: dict[PodState, None] = {}
        self.leaving: dict[PodState, tuple[int, Grant | None, Removal | None]] = {}
        self.kept: list[Statement] = []  # until the close

    @property
    def may_skip(self) -> bool:
        return self.moves.summarises and not self.evicts

    def outcome(self, job: Job) -> Outcome:
        if job not in self.outcomes:
            self.outcomes[job] = Outcome()
        return self.outcomes[job]

    def open(self) -> None:
        self.first_record = len(self.moves.roster.log)
        for pod in self.books.terminating:
            self.leaving[pod] = pod.node, pod.grant, None
            self.add_lag(pod, 1)
            self.cluster.release(pod)
        for prepare in self.tiers.opens:
            prepare()

    def close(self) -> None:
        """Pipelines are forgotten, and victims are gone."""
        for statement in reversed(self.kept):
            statement.undo()
        for pod in self.pipelined:
            self.add_lag(pod, 1)
            self.cluster.release(pod)
            self.books.restate(
                pod, Status.PENDING if any(pod.shape.request.values()) else Status.LIGHT
            )
        for pod, (node, grant, _) in self.leaving.items():
            self.cluster.book(pod, node, grant)
            self.add_lag(pod, -1)
        self.books.changed, self.served = self.served, {}  # all else has been undone
        for pod, (_, _, removal) in self.leaving.items():
            if removal:
                self.moves.roster.end(pod, log.DELETED, removal=removal)
        self.kept, self.pipelined, self.leaving, self.outcomes = [], {}, {}, {}
        self.tried.clear()

    def add_lag(self, pod: PodState, sign: int) -> None:
        for name, amount in {**pod.shape.request, PODS: 1}.items():
            self.lag[name][pod.node] += sign * amount

    def with_room(self, pod: PodState, *, now: bool = False) -> Bools:
        """The nodes that will have room for it, or that have it `now`."""
        fits = self.cluster.nodes.present.copy()
        for name, amount in {**pod.shape.request, PODS: 1}.items():
            free = self.cluster.resource(name).free
            fits &= (free - self.lag[name] if now else free) >= amount if amount else True
        return fits

    def no_room(self, queue: QueueBook, amounts: Mapping[str, int]) -> Callable[[], Reason] | None:
        for test in self.tiers.no_room:
            if why := test(queue, amounts):
                return why  # type: ignore[no-any-return]
        return None

    def key_of(self, job: Job) -> Key:
        if self._order is None:
            return self.tiers.job_key(job)
        # A user's order is a function of pods, so jobs that have none yet follow by age.
        return (0, *keys_from(self._order, [job])[0]) if job.statuses else (1, job.stamp)

    def jobs_in_order(self, jobs: Iterable[Job]) -> list[Job]:
        by_queue: dict[QueueBook, list[Job]] = {}
        for job in jobs:
            by_queue.setdefault(job.queue, []).append(job)
        return [
            job
            for q in self.in_order(list(by_queue))
            for job in sorted(by_queue[q], key=self.key_of)
        ]

    def in_order(self, queues: list[QueueBook]) -> list[QueueBook]:
        def compare(first: QueueBook, second: QueueBook) -> int:
            return -1 if self.tiers.goes_before(first, second) else 1

        return sorted(queues, key=cmp_to_key(compare)) if len(queues) > 1 else queues


class Statement:
    """A trial that keeps Volcano's books too. Unless it is `quiet`, its holds are logged."""

    def __init__(self, session: Session, *, quiet: bool = False) -> None:
        self._session, self._trial, self._quiet = session, Trial(session.moves.placer), quiet
        self._steps: list[tuple[PodState, Status]] = []  # with the status that each had
        self.placed: list[PodState] = []

    def place(self, pod: PodState, among: Bools | None = None) -> bool:
        """On room that is free now if there is any, or else on room that will be."""
        session = self._session
        if not (session.leaving or session.pipelined or session.nominated):
            return self._trial.place(pod, among) and self._hold(pod)
        now = session.with_room(pod, now=True)
        wider = session.cluster.nodes.present if among is None else among
        own = wider & (np.arange(len(now)) == session.nominated.get(pod, -1))
        for nodes in (own, wider & now, wider):
            if self._trial.place(pod, nodes):
                return self._hold(pod) if now[pod.node] else self._pipelined(pod)
        return False

    def _hold(self, pod: PodState) -> bool:
        self._steps.append((pod, self._session.books.restate(pod, PLACED)))
        self.placed.append(pod)
        if not self._quiet:
            self._session.moves.roster.hold(pod)
        return True

    def pipeline(self, pod: PodState, node: int) -> None:
        self._trial.book(pod, node, None)
        self._pipelined(pod)

    def _pipelined(self, pod: PodState) -> bool:
        self._session.add_lag(pod, -1)
        self._session.pipelined[pod] = self._session.served[self._session.books.job_of[pod]] = None
        self._steps.append((pod, self._session.books.restate(pod, PIPELINED)))
        return True

    def evict(self, victim: PodState, removal: Removal) -> None:
        self._session.leaving[victim] = victim.node, victim.grant, removal
        self._session.add_lag(victim, 1)
        self._trial.release([victim])
        self._steps.append((victim, self._session.books.restate(victim, LEAVING)))

    def absorb(self, later: "Statement") -> None:
        self._trial.absorb(later._trial)  # noqa: SLF001
        self._steps += later._steps  # noqa: SLF001

    def commit(self) -> None:
        self._trial.commit()
        for pod in self.placed:
            self._session.served[self._session.books.job_of[pod]] = None
            self._session.nominated.pop(pod, None)
            self._session.moves.roster.start(pod)

    def undo(self) -> None:
        session = self._session
        for pod in self.placed:
            if pod.state is WAITING:
                session.moves.drop_hold(pod, taken_back(pod, session.cluster.nodes.names[pod.node]))
        for pod, _ in self._steps:
            if session.pipelined.pop(pod, pod) is None:
                session.add_lag(pod, 1)
        self._trial.roll_back()
        for pod, status in reversed(self._steps):
            session.books.restate(pod, status)
            if session.leaving.pop(pod, None):
                session.add_lag(pod, -1)


def taken_back(pod: PodState, node: str, until: str = "minAvailable is satisfied") -> Reason:
    text = f"Pod {pod.key} can possibly be assigned to {node}, once {until}"
    return Reason("gang", Code.REJECTED, text, True, brief=f"it has a place, once {until}")
