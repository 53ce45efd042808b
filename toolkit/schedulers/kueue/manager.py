"""Kueue as an actor: it lines jobs up, runs cycles until none changes anything, and evicts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from toolkit.cluster import log
from toolkit.cluster.pods import RUNNING, PodState, State
from toolkit.engine.actor import Actor
from toolkit.engine.api import Api
from toolkit.model.disruption import MAX_ROUNDS, Removal
from toolkit.model.events import Object
from toolkit.schedulers.kueue import standings
from toolkit.schedulers.kueue.accounts import Queue
from toolkit.schedulers.kueue.cycle import Outcome, settle
from toolkit.schedulers.kueue.flavors import NO_FIT, Offer
from toolkit.schedulers.kueue.intake import Intake
from toolkit.schedulers.kueue.jobs import Admission, Job
from toolkit.schedulers.kueue.layout import KINDS, Layout
from toolkit.schedulers.kueue.line import Line
from toolkit.schedulers.kueue.racks import Racks
from toolkit.schedulers.kueue.readiness import Readiness

_MAX_SCANS = 64  # cycles in a row in which only unfinished scans move on


class Kueue(Actor):
    def __init__(self, api: Api) -> None:
        self._roster, self._clock, self._cluster = api.roster, api.roster.clock, api.roster.cluster
        self._intake = api.webhook = Intake(api, self._notify)
        self._roster.watchers.add(self._intake)
        self._racks = Racks(self._cluster, self._pinned)
        self._layout = Layout(self._cluster, self._racks, {})
        self._standings, self._readiness = standings.Standings(api.roster), Readiness(self._clock)
        self._lines = defaultdict[str, Line](Line)  # all of these by queue
        self._awake: set[str] = set()  # not all of whose jobs are parked
        self._stirred: dict[str, None] = {}  # whose tree may have a head to try
        self._to_unpark: set[str] = set()
        self._booked: dict[Job, Admission] = {}
        self._waiting: dict[Job, None] = {}
        self._news: dict[Job, None] = {}
        self._edits: list[Object] = []
        self._rounds: Counter[str] = Counter()  # of preemption, by each job in this instant
        self._rounds_at = 0

    def _pinned(self) -> Iterable[PodState]:
        return (pod for job in self._booked if job.seats for pod in job.pods)

    # Changes.

    def _notify(self, job: Job | None) -> None:
        if job:
            self._news[job] = None
        self.due = self._clock.now

    def object_changed(self, value: Object) -> None:
        if value.kind in KINDS and (value.kind != "Node" or self._layout.assigner.has_racks):
            self._edits.append(value)
            self._notify(None)

    def event_applied(self) -> None:
        if self._readiness.renew():
            self._notify(None)

    def pod_started(self, pod: PodState) -> None:
        if job := self._intake.members.get(pod):
            job.unstarted.discard(pod)
            if not job.unstarted:
                self._readiness.forget(job)
                self.due = self.due if self.due <= self._clock.now else self._readiness.due

    def pod_left(self, pod: PodState, was: State) -> None:
        if was is RUNNING and self._layout.with_racks:
            self._to_unpark.update(self._layout.with_racks)
            self._notify(None)

    # Its turn.

    def act(self) -> tuple[()]:
        if self._rounds_at != self._clock.now:
            self._rounds, self._rounds_at = Counter(), self._clock.now
        self._racks.refresh()
        self._intake.take_in_dump()
        if self._edits:
            self._read_objects()
        for job in self._readiness.overdue():
            self._time_out(job)
        self._run_to_rest()
        while self._to_unpark:
            self._unpark()
            self._run_to_rest()
        self._standings.report_untried()
        self._standings.report_queues(self._layout)
        self.due = self._readiness.due
        return ()

    def conclude(self) -> None:
        self._standings.flush()

    def close(self) -> None:
        vars(self._intake).clear()
        super().close()

    def _read_objects(self) -> None:
        old, edits, self._edits = self._layout, self._edits, []
        new = self._layout = Layout(self._cluster, self._racks, old.kins)
        self._to_unpark.update(*[own.concerned(edit) for own in (old, new) for edit in edits])
        self._readiness.patience = new.config.patience
        self._standings.changed = dict.fromkeys(new.queues)
        for job, admission in self._booked.items():
            if queue := new.queues.get(admission.queue):
                queue.add(admission.usage)
                queue.jobs[job] = admission.usage
        self._news = dict.fromkeys([*self._booked, *self._waiting, *self._news])

    def _run_to_rest(self) -> None:
        scans = 0
        while self._news or self._stirred:
            while self._news:
                news, self._news = self._news, {}
                for job in news:
                    self._review(job)
            stirred, self._stirred = self._stirred, {}
            if not (heads := list(self._heads(stirred))):
                continue
            for offer, outcome in settle(heads, self._layout.assigner):
                self._follow(offer, outcome)
            scans = 0 if self._stirred else scans + 1
            if scans < _MAX_SCANS:
                self._stirred |= {offer.queue.name: None for offer in heads if offer.job.scans}

    def _heads(self, names: Iterable[str]) -> Iterator[Offer]:
        """Of all the queues in the trees of those."""
        for queue in self._layout.relatives(names) if self._awake else ():
            if queue.name not in self._awake:
                continue
            if (job := self._lines[queue.name].head()) is None:
                self._awake.remove(queue.name)
            elif job.objection:
                yield Offer(job, queue, NO_FIT)
            else:
                yield self._layout.assigner.offer(job, queue)

    def _unpark(self) -> None:
        names, self._to_unpark = sorted(self._to_unpark), set()
        for queue in self._layout.relatives(names):
            if (line := self._lines.get(queue.name)) and line.has_parked:
                line.unpark()
                self._awake.add(queue.name)
                self._stirred[queue.name] = None

    def _follow(self, offer: Offer, outcome: Outcome) -> None:
        job, queue = offer.job, offer.queue
        line, job.scans = self._lines[queue.name], offer.scans
        if outcome is Outcome.ADMITTED:
            self._admit(job, Admission.of(queue.name, tuple(offer.allotments)))
            return
        self._standings.refused(offer, outcome)
        if outcome is Outcome.PREEMPTS and self._rounds[job.key] < MAX_ROUNDS:
            self._rounds[job.key] += 1
            job.scans, line.favourite = {}, None if queue.spec.is_strict else job
            for victim in offer.victims:
                self._evict(victim.job, *self._standings.preempted(victim, offer))
        elif outcome in (Outcome.REFUSED, Outcome.PREEMPTS) and not (
            queue.spec.is_strict or job.scans
        ):
            line.park(job)
            self._stirred[queue.name] = None

    # A job's course.

    def _review(self, job: Job) -> None:
        """Bring the books and the lines up to date with it."""
        if job.is_over:
            self._end(job)
        elif job.admission is None:
            self._line_up(job)
        elif job.is_outdated or self._layout.drains(job):
            self._evict(job, *standings.stopped(job))
        else:
            self._hold(job, job.admission)

    def _end(self, job: Job) -> None:
        self._to_unpark.add(job.line)
        self._leave_line(job)
        self._release(job)
        self._readiness.renew()
        if job.admission and job.record:
            self._standings.admitted(job)

    def _hold(self, job: Job, admission: Admission) -> None:
        """It runs. It may be one from a dump, or need fewer pods than it did."""
        is_new = job not in self._booked
        if not admission.queue:
            admission = self._layout.as_found(job)
        needs = {own.name: job.still_needs(own) for own in job.pod_sets}
        if is_new or any(needs[own.name] < own.pods for own in admission.allotments):
            kept = (
                own._replace(pods=min(own.pods, needs[own.name])) for own in admission.allotments
            )
            self._release(job)
            self._book(job, Admission.of(admission.queue, tuple(kept)))
        if is_new and admission.queue:
            job.priority = self._layout.priority_of(job) or 0
            self._standings.admitted(job)
            if job.unstarted and job.record:
                self._readiness.expect(job, self._layout.since(job.record.admitted_at))

    def _line_up(self, job: Job) -> None:
        was_in, job.is_outdated = job.line, False
        self._leave_line(job)
        self._waiting[job] = None
        found = self._layout.route(job)
        if not isinstance(found, Queue):
            self._standings.kept_out(job, found)
        elif not self._readiness.is_pausing(job):
            job.line, self._stirred[found.name] = found.name, None
            self._lines[found.name].add(job)
            self._awake.add(found.name)
            if was_in != found.name:
                self._standings.lined_up(job, found)
                self._wake_deep_tree(found)

    def _wake_deep_tree(self, queue: Queue) -> None:
        """Under a cohort that has a parent, Kueue unparks for any arrival or admission."""
        if len(queue.line) > 2:
            self._to_unpark.add(queue.name)

    def _leave_line(self, job: Job) -> None:
        self._waiting.pop(job, None)
        if job.line:
            self._lines[job.line].remove(job)
            self._stirred[job.line], job.line = None, ""

    def _admit(self, job: Job, admission: Admission) -> None:
        self._leave_line(job)
        self._book(job, admission)
        job.admitted_at, job.scans = (self._clock.now, self._clock.stamps()), {}
        self._clock.last_change = self._clock.now
        self._standings.admitted(job)
        self._wake_deep_tree(self._layout.queues[admission.queue])
        if job.workload or job.pods:
            self._readiness.expect(job, self._clock.now)
        self._intake.enforce(job)

    def _book(self, job: Job, admission: Admission) -> None:
        job.admission = self._booked[job] = admission
        self._count(job, admission, 1)

    def _release(self, job: Job) -> None:
        if job.is_over or job.admission is None:
            self._readiness.forget(job)
        if admission := self._booked.pop(job, None):
            self._count(job, admission, -1)
            self._to_unpark.add(admission.queue)
            self._stirred[admission.queue] = None

    def _count(self, job: Job, admission: Admission, sign: int) -> None:
        self._racks.book(admission.allotments, sign)
        if queue := self._layout.queues.get(admission.queue):
            queue.add(admission.usage, sign)
            queue.jobs.update({job: admission.usage}) if sign > 0 else queue.jobs.pop(job)
            self._standings.changed[queue.name] = None

    def _evict(self, job: Job, removal: Removal, message: str) -> None:
        self._standings.evicted(job, removal, message)
        job.admission = None
        self._release(job)
        for pod in [pod for pod in job.pods if pod.node >= 0 or not job.workload]:
            self._roster.end(pod, log.DELETED, removal=removal)
        self._clock.last_change = self._clock.now
        self._intake.enforce(job)
        self._notify(job)

    def _time_out(self, job: Job) -> None:
        """Its pods are late, or else its pause after that is over."""
        if job.admission:
            self._evict(job, *standings.timed_out(self._readiness.timeout))
            self._readiness.pause(job)
        self._notify(job)
