"""The actor that holds pods to their quotas, reports on those, and may take borrowed room back."""

from toolkit.cluster import log
from toolkit.cluster.changes import Change
from toolkit.cluster.columns import start_of
from toolkit.cluster.pods import LIVE, RUNNING, PodState, State
from toolkit.engine.actor import NEVER, Actor
from toolkit.model.disruption import Cause, Removal
from toolkit.model.events import Object
from toolkit.model.nodes import Node
from toolkit.model.reasons import Reason
from toolkit.model.sharing.elastic_quota import ElasticQuota, QuotaArguments
from toolkit.model.sharing.queues import QueueState, Standing
from toolkit.schedulers.koordinator.quotas.books import PLUGIN, Book, QuotaBooks, is_preemptible
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.moves import Moves


class QuotaKeeper(Actor):
    def __init__(self, moves: Moves, queue: Queue) -> None:
        self._roster, self._cluster, self._queue = moves.roster, moves.placer.cluster, queue
        self._books = self._cluster.ledger(QuotaBooks)
        self._books.arguments = moves.placer.profile.arguments.get(PLUGIN, QuotaArguments())
        self._over_since: dict[str, int] = {}
        self._verdicts: dict[str, Standing] = {}  # on jobs, since it last acted
        self._read_quotas()
        self._roster.watchers.add(self)
        for placer in (moves.placer, *moves.placer.others.values()):
            placer.gate = self._refusal

    def _refusal(self, pod: PodState) -> Reason | None:
        refusal, book = self._books.refusal(pod), self._books.of(pod)
        if book and not book.is_built_in:
            obstacle = refusal and refusal._replace(text=refusal.brief, curable=False)
            key, message = (pod.gang or pod.pod.owner or pod).key, refusal.text if refusal else ""
            self._verdicts[key] = Standing(
                book.spec.key, not refusal, pod.pod.owner, message, obstacle
            )
            self.due = self._roster.clock.now
        return refusal

    # Changes. Each of them may alter a runtime.

    def _read_quotas(self) -> None:
        pods = self._roster.pods.values()
        self._books.read_quotas(pod for pod in pods if pod.state in LIVE and not pod.pod.refusal)
        self.pod_started(None)

    def object_changed(self, value: Object) -> None:
        if value.kind in (ElasticQuota.kind, Node.kind):
            self._read_quotas()

    def pod_added(self, pod: PodState) -> None:
        self._books.discount(pod)
        if pod.state in LIVE and not pod.pod.refusal:
            self._books.count(pod)
        self.pod_started(pod)

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        self.pod_added(pod)

    def pod_left(self, pod: PodState, was: State) -> None:
        self.pod_added(pod)

    def pod_started(self, pod: PodState | None) -> None:
        self.due = self._roster.clock.now
        self._queue.wake_on(Change.QUOTA)

    def act(self) -> tuple[()]:
        roster, books, now = self._roster, self._books, self._roster.clock.now
        for key, standing in self._verdicts.items():
            roster.report(log.QUEUED, key, standing)
        self._verdicts.clear()
        books.settle()
        is_used = bool(self._cluster.contents.ever(ElasticQuota))
        shown = {
            k: b
            for k, b in books.books.items()
            if is_used and (not b.is_built_in or +b.asked or k in roster.reported[log.QUEUE])
        }
        roster.report_queues(
            ElasticQuota.kind, {name: _state_of(book) for name, book in shown.items()}
        )
        watched = (
            book for book in shown.values() if books.arguments.takes_back and not book.is_built_in
        )
        self._over_since = {
            b.spec.key: self._over_since.get(b.spec.key, now)
            for b in watched
            if not b.children and _is_over(b)
        }
        self.due = min(self._over_since.values(), default=NEVER) + books.arguments.delay
        for name in [
            n for n, since in self._over_since.items() if since + books.arguments.delay <= now
        ]:
            del self._over_since[name]
            self.due = min(self._over_since.values(), default=NEVER) + books.arguments.delay
            self._take_back(books.books[name])
        return ()

    def _take_back(self, book: Book) -> None:
        roster, books, out = self._roster, self._books, []
        pods = [
            p
            for p in self._cluster.placed
            if p.state is RUNNING and books.of(p) is book and is_preemptible(p)
        ]
        for pod in sorted(pods, key=lambda pod: (pod.priority, -start_of(pod), -pod.bound)):
            if _is_over(book):
                books.release(pod)
                out.append(pod)
        was_enough, doomed = not _is_over(book), []
        for pod in reversed(out):
            books.book(pod)
            if _is_over(book) or not was_enough:
                books.release(pod)
                doomed.append(pod)
        words = f"Its quota {book.spec.key} had used more than its runtime for too long."
        for pod in doomed:
            books.book(pod)
        for pod in doomed:
            if all(map(roster.budgets.allowed, roster.budgets.covering(pod))):
                roster.end(pod, log.DELETED, removal=Removal(Cause.QUOTA, words=words))


def keepers(moves: Moves, queue: Queue) -> list[Actor]:
    """One, if there will be any quota."""
    return [QuotaKeeper(moves, queue)] if moves.placer.cluster.contents.ever(ElasticQuota) else []


def _is_over(book: Book) -> bool:
    return any(book.used[name] > book.runtime.get(name, 0) for name in book.most)


def _state_of(book: Book) -> QueueState:
    own = {name: book.used[name] - sum(c.used[name] for c in book.children) for name in book.most}
    if book.is_built_in:
        return QueueState(ElasticQuota.kind, own)
    share = {name: book.runtime.get(name, 0) for name in book.most}
    return QueueState(ElasticQuota.kind, own, share, book.most, book.spec.parent, book.spec.least)
