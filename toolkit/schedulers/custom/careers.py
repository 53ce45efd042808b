"""Each job over a whole run: when it came, which of its pods run, and what it has lost."""

from collections import Counter
from functools import cached_property
from operator import attrgetter

from toolkit.cluster.changes import Watcher
from toolkit.cluster.pods import RUNNING, Entry, Gang, PodState, State
from toolkit.cluster.roster import Roster
from toolkit.model.pods import NODE_OWNERS
from toolkit.model.units import SECOND
from toolkit.schedulers.custom.faults import checked_resource

Subject = Gang | PodState


class Careers(Watcher):
    def __init__(self, roster: Roster) -> None:
        self.clock, self.cluster = roster.clock, roster.cluster
        self.created: dict[Subject, int] = {}
        self._roster = roster
        self.preemptions: Counter[Subject] = Counter()
        self.overheads: Counter[Subject] = Counter()
        for pod in roster.pods.values():
            self.pod_added(pod)
        roster.watchers.pod_added.append(self.pod_added)

    @cached_property
    def running(self) -> dict[Subject, "Job"]:
        """In the order of their latest starts. They are followed only once a policy asks."""
        self.running = {}
        pods = (pod for pod in self._roster.pods.values() if pod.state is RUNNING)
        for pod in sorted(pods, key=attrgetter("bound")):
            self.pod_started(pod)
        self._roster.watchers.pod_started.append(self.pod_started)
        self._roster.watchers.pod_left.append(self.pod_left)
        return self.running

    def pod_added(self, pod: PodState) -> None:
        self.created.setdefault(pod.gang or pod, self.clock.now)

    def pod_started(self, pod: PodState) -> None:
        if job := self.running.get(subject := pod.gang or pod):
            job.members.append(pod)
            job.sizes.clear()
        elif not (pod.pod.owner and pod.pod.owner.kind in NODE_OWNERS):
            self.running[subject] = Job(subject, [pod], self)

    def pod_left(self, pod: PodState, was: State) -> None:
        job = self.running.get(pod.gang or pod) if was is RUNNING else None
        if job and job.members == [pod]:
            del self.running[job.subject]
        elif job and pod in job.members:
            job.members.remove(pod)
            job.sizes.clear()


class Job(Entry):
    """A gang or a lone pod: those of its pods that wait, or else those that run.

    Any change to a waiting one makes a new one, which equals the old.
    """

    __slots__ = ("_careers", "gang", "key", "members", "shortest", "sizes", "subject")

    def __init__(self, subject: Subject, pods: list[PodState], careers: Careers) -> None:
        Entry.__init__(self, pods[0].priority, subject.age)
        self.subject, self.members, self._careers = subject, pods, careers
        self.gang = subject if isinstance(subject, Gang) else None
        self.key: tuple[object, ...] = ()
        self.shortest: float = 0  # the least time that one of its waiting pods is expected to run
        self.sizes: dict[str, int] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and other.subject is self.subject

    def __hash__(self) -> int:
        return hash(self.subject)

    def __repr__(self) -> str:
        return f"Job {self.name}"

    @property
    def pods(self) -> list[PodState]:
        return self.members

    @property
    def name(self) -> str:
        return self.subject.key

    @property
    def tenant(self) -> str:
        return self.members[0].pod.tenant

    @property
    def created(self) -> float:
        return self._careers.created.get(self.subject, 0) / SECOND

    @property
    def preemptions(self) -> int:
        return self._careers.preemptions[self.subject]

    @property
    def rate(self) -> float:
        return self.members[0].rate

    @property
    def duration(self) -> float:
        """Seconds that it asked for, or else will run; infinity if it never ends."""
        specs = [pod.pod for pod in self.members]
        times = [own.duration if own.estimate is None else own.estimate for own in specs]
        return float("inf") if None in times else max(filter(None, times), default=0) / SECOND

    @property
    def attained(self) -> float:
        """Seconds of work that it has done, overhead included."""
        careers, pod = self._careers, self.members[0]
        done = pod.worked + (careers.clock.now - pod.start) * pod.rate * (pod.state is RUNNING)
        return (done + careers.overheads.get(self.subject, 0)) / SECOND

    @property
    def remaining(self) -> float:
        """Seconds of work that it truly has left, overhead included."""
        now, most = self._careers.clock.now, 0
        for pod in self.members:
            if pod.pod.duration is None:
                return float("inf")
            most = max(most, pod.pod.duration - pod.work_done(now))
        return most / SECOND

    def request(self, resource: str) -> int:
        """What its pods ask for together."""
        if resource not in self.sizes:
            checked_resource(self._careers.cluster, resource)
            self.sizes[resource] = sum(pod.shape.request.get(resource, 0) for pod in self.members)
        return self.sizes[resource]

    def shortfall(self) -> int:
        """How many more of its pods need a node. One that succeeded still counts."""
        gang = self.gang
        if gang is None or gang.spec is None:
            return 0
        return gang.spec.min_member - gang.running - len(gang.waiting) - len(gang.succeeded)
