"""What a plugin of Volcano may do, and how the answers of all that are configured combine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import RUNNING, PodState
from toolkit.kernels.arrays import Bools
from toolkit.model.reasons import Reason
from toolkit.model.settings import VolcanoPlugin
from toolkit.schedulers.volcano.books import Books
from toolkit.schedulers.volcano.jobs import PIPELINED, Job, Key, QueueBook, Status


class Objection(NamedTuple):
    message: str  # the real one, if there is any
    reason: Reason  # in plain words. It is curable if other jobs' claims alone are the cause


class Turns(NamedTuple):
    """How a job can take its turn on some of the nodes."""

    rehearse: Callable[[Bools], bool]  # whether it would work
    take: Callable[[Bools | None], None]


class Part:
    """It overrides only what it has a say in."""

    name = ""

    def __init__(self, books: Books, cluster: Cluster, settings: VolcanoPlugin) -> None:
        self.books, self.cluster, self.settings = books, cluster, settings

    def open(self) -> None:
        """A session begins."""

    def queue_key(self, queue: QueueBook, rival: QueueBook) -> Key:
        """Its place beside one other queue. The lowest key goes first, here and below."""
        return ()

    def job_key(self, job: Job) -> Any: ...

    def pod_key(self, pod: PodState) -> Any: ...

    def is_ready(self, job: Job, *more: Status) -> bool:
        """With the pods of `more` statuses counted too."""
        return True

    def invalidity(self, job: Job) -> Reason | None: ...

    def objection(self, job: Job) -> Objection | None:
        """To enqueueing it."""

    def no_room(self, queue: QueueBook, amounts: Mapping[str, int]) -> Callable[[], Reason] | None:
        """If the queue may not take so much more: how to say why."""

    def is_entitled(self, queue: QueueBook, amounts: Mapping[str, int]) -> bool:
        """To reclaim so much from other queues."""
        return True

    def lead(self, job: Job, turns: Turns) -> Reason | None:
        """Have a job with a `networkTopology` take its turn, or say why it has none."""

    def kinship(self, queue: QueueBook, other: QueueBook) -> int:
        return 0

    def preemptable(self, evictor: PodState, suspects: list[PodState]) -> list[PodState]:
        return suspects

    def reclaimable(self, evictor: PodState, suspects: list[PodState]) -> list[PodState]:
        return suspects


_SWITCHES = {
    "queue_key": "enableQueueOrder",
    "job_key": "enableJobOrder",
    "pod_key": "enableTaskOrder",
    "is_ready": "enableJobReady",
    "objection": "enableJobEnqueued",
    "no_room": "enabledAllocatable",
    "preemptable": "enablePreemptable",
    "reclaimable": "enableReclaimable",
}


class Tiers:
    def __init__(self, tiers: Sequence[Sequence[Part]]) -> None:
        self._tiers = tiers
        self.opens, self.no_room, self.invalidity = map(
            self._all, ("open", "no_room", "invalidity")
        )
        self.is_entitled, self.kinship = self._all("is_entitled"), self._all("kinship")
        self.leads = self._all("lead")
        self.objections = next(filter(None, self.by_tier("objection")), [])
        self._queue_keys, self._job_keys = self._all("queue_key"), self._all("job_key")
        self._pod_keys, self._is_ready = self._all("pod_key"), self._all("is_ready")
        self.has_quorum = bool(self._is_ready)

    def by_tier(self, method: str) -> list[list[Callable[..., Any]]]:
        def has_a_say(part: Part) -> bool:
            is_off = _SWITCHES.get(method) in part.settings.switched_off
            return getattr(type(part), method) is not getattr(Part, method) and not is_off

        return [[getattr(part, method) for part in tier if has_a_say(part)] for tier in self._tiers]

    def _all(self, method: str) -> list[Callable[..., Any]]:
        return [bound for tier in self.by_tier(method) for bound in tier]

    def is_ready(self, job: Job, *more: Status) -> bool:
        for test in self._is_ready:  # noqa: SIM110 (it is asked after each pod)
            if not test(job, *more):
                return False
        return True

    def job_key(self, job: Job) -> Key:
        return *[key(job) for key in self._job_keys], job.stamp

    def goes_before(self, queue: QueueBook, rival: QueueBook) -> bool:
        own = [*[key(queue, rival) for key in self._queue_keys], queue.age]
        return own < [*[key(rival, queue) for key in self._queue_keys], rival.age]

    def first_of(self, queues: Iterable[QueueBook]) -> QueueBook:
        first, *others = queues
        for queue in others:
            first = queue if self.goes_before(queue, first) else first
        return first

    def in_order(self, pods: list[PodState]) -> list[PodState]:
        """The number that ends names like `job-worker-2` counts only if all have one."""
        if len(pods) < 2:
            return pods
        stems = [pod.key.partition("/")[2].rpartition("-") for pod in pods]
        numbered = all("-" in stem and n.isdecimal() and len(n) < 19 for stem, _, n in stems)
        columns: list[Any] = [list(map(key, pods)) for key in self._pod_keys]
        columns += [[int(number) for _, _, number in stems]] if numbered else []
        return [row[-1] for row in sorted(zip(*columns, [pod.age for pod in pods], pods))]

    def line_of(self, job: Job, status: Status) -> list[PodState]:
        """Its pods of that status that may be tried, in order."""
        statuses = job.statuses
        if job.line is None:
            job.line = self.in_order(
                [
                    pod
                    for pod, own in statuses.items()
                    if own <= PIPELINED and pod.state is not RUNNING
                ]
            )
        return [pod for pod in job.line if statuses.get(pod) is status and not pod.pod.gated]
