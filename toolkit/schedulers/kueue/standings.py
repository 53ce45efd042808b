"""What Kueue says of its jobs and queues, as the log has it."""

from collections import Counter

from toolkit.cluster import log
from toolkit.cluster.roster import Roster
from toolkit.model.disruption import Cause, Removal
from toolkit.model.reasons import Code, Reason
from toolkit.model.sharing.kueue import ClusterQueue, Cohort
from toolkit.model.sharing.queues import QueueState, Standing
from toolkit.model.units import format_duration
from toolkit.schedulers.kueue.accounts import Account, Queue, by_resource
from toolkit.schedulers.kueue.cycle import Outcome
from toolkit.schedulers.kueue.flavors import Offer
from toolkit.schedulers.kueue.jobs import Job
from toolkit.schedulers.kueue.layout import Barrier, Layout
from toolkit.schedulers.kueue.victims import Victim

NAME = "Kueue"


class Standings:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._layout: Layout | None = None
        self.changed: dict[str, None] = {}  # the queues whose use has
        self._states: dict[str, QueueState] = {}  # as that layout began
        self._preemptions: Counter[str] = Counter()
        self._gists: dict[Job, object] = {}  # of the refusal that was logged last
        self._unlogged: dict[Job, tuple[Offer, Outcome]] = {}
        self._untried: dict[Job, Queue] = {}
        self._just_evicted: set[Job] = set()

    def _report(
        self, job: Job, queue: str, message: str = "", obstacle: Reason | None = None
    ) -> None:
        self._gists.pop(job, None)
        self._unlogged.pop(job, None)
        self._untried.pop(job, None)
        admission = None if obstacle else job.admission
        flavors = {own.name: own.flavors for own in admission.allotments} if admission else {}
        count = self._preemptions[job.key] + job.earlier_preemptions
        standing = Standing(queue, not obstacle, job.owner, message, obstacle, flavors, count)
        self._roster.report(log.QUEUED, job.key, standing)

    def admitted(self, job: Job) -> None:
        assert job.admission is not None
        self._report(job, job.admission.queue)

    def kept_out(self, job: Job, barrier: Barrier) -> None:
        queue, message, words = barrier
        self._just_evicted.discard(job)
        text = f"Kueue says: {message}{f' ({words})' * bool(words)}" if message else words
        self._report(job, queue, message, Reason(NAME, Code.QUEUE, text))

    def lined_up(self, job: Job, queue: Queue) -> None:
        if job in self._just_evicted:
            self._just_evicted.remove(job)
        else:
            self._untried[job] = queue

    def report_untried(self) -> None:
        for job, queue in [pair for pair in self._untried.items() if pair[0].line]:
            others = "the head of its StrictFIFO queue" if queue.spec.is_strict else "a like job in"
            text = f"Kueue has not tried it: it waits behind {others} {queue.name}"
            self._report(job, queue.name, "", Reason(NAME, Code.QUOTA, text))
        self._untried.clear()

    def refused(self, offer: Offer, outcome: Outcome) -> None:
        """If only its figures are new, they are logged when the run stops."""
        gist = outcome, offer.grade, offer.short, offer.lacks_place
        if self._gists.get(offer.job) == gist:
            self._unlogged[offer.job] = offer, outcome
        else:
            self._log_refusal(offer, outcome)
            self._gists[offer.job] = gist

    def flush(self) -> None:
        for offer, outcome in list(self._unlogged.values()):
            self._log_refusal(offer, outcome)

    def _log_refusal(self, offer: Offer, outcome: Outcome) -> None:
        job, queue, message = offer.job, offer.queue.name, str(offer)
        if job.objection:
            message = f"resources didn't satisfy LimitRange constraints: {job.objection}"
        elif outcome is Outcome.PREEMPTS:
            message += f". Pending the preemption of {len(offer.victims)} workload(s)"
        elif outcome is not Outcome.REFUSED:
            message = outcome.value
        code = Code.RACKS if offer.lacks_place else Code.QUOTA
        text = f"Kueue holds it back in the queue {queue}: {message}"
        self._report(job, queue, message, Reason(NAME, code, text))

    def preempted(self, victim: Victim, offer: Offer) -> tuple[Removal, str]:
        job, queue = offer.job, offer.queue
        self._preemptions[victim.job.key] += 1
        if victim.queue is queue:
            cause, why = Cause.PREEMPTION, "prioritization in the ClusterQueue"
            words = f"has priority {job.priority:,} against its {victim.job.priority:,} in"
        else:
            cause, why = Cause.RECLAIM, "reclamation within the cohort"
            words = f"needs quota that its queue {victim.queue.name} had borrowed, for"
        words = f"{job.key} {words} the queue {queue.name}"
        removal = Removal(
            cause, job.key, (victim.job.priority, job.priority), suspends=True, words=words
        )
        return removal, f"Preempted to accommodate a workload (UID: {job.key}) due to {why}"

    def evicted(self, job: Job, removal: Removal, message: str) -> None:
        assert job.admission is not None
        self._just_evicted.add(job)
        obstacle = Reason(NAME, Code.QUOTA, f"Kueue has evicted it: {removal}")
        self._report(job, job.admission.queue, message, obstacle)

    def report_queues(self, layout: Layout) -> None:
        if self._layout is not layout:
            self._layout = layout
            cohorts = {_name(own): _state(own) for own in layout.cohorts.values()}
            self._roster.report_queues(Cohort.kind, cohorts)
            self._states = {name: _state(own) for name, own in layout.queues.items()}
            self._roster.report_queues(ClusterQueue.kind, self._states)
        for name in self.changed:
            known = self._states[name]
            sums = by_resource(layout.queues[name].used)
            used = {resource: sums[resource] for resource in known.used}
            self._roster.report(log.QUEUE, name, QueueState(known.kind, used, *known[2:]))
        self.changed = {}


def stopped(job: Job) -> tuple[Removal, str]:
    words = "its pods were changed" if job.is_outdated else "its queue was set to HoldAndDrain"
    return Removal(Cause.QUOTA, suspends=True, words=words), ""


def timed_out(timeout: int) -> tuple[Removal, str]:
    words = f"its pods were not all ready {format_duration(timeout)} after its admission"
    return Removal(Cause.QUOTA, suspends=True, words=words), "Exceeded the PodsReady timeout"


def _name(account: Account) -> str:
    """A cohort often has the name of one of its queues."""
    return account.name if isinstance(account, Queue) else f"cohort/{account.name}"


def _state(account: Account) -> QueueState:
    is_queue = isinstance(account, Queue)
    cells = list(account.quotas if is_queue else account.total)
    used, share, limit = (
        dict(by_resource({cell: amounts[cell] for cell in cells}))
        for amounts in (account.used, account.total, account.most)
    )
    parent = _name(account.parent) if account.parent else ""
    if not is_queue:
        return QueueState(Cohort.kind, {}, share, limit, parent)
    held = {resource: amount for resource, amount in by_resource(account.used).items() if amount}
    return QueueState(ClusterQueue.kind, used | held, share, limit, parent)
