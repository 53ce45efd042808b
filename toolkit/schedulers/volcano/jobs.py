"""Volcano's jobs: which are valid, and their order and that of their pods."""

from collections import Counter

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import Gang, PodState
from toolkit.formats.kinds.known import VOLCANO_QUEUES
from toolkit.model.gangs import DEFAULT_QUEUE
from toolkit.model.reasons import Code, Reason
from toolkit.schedulers.jobs import PLUGIN, Job, JobRules, Key, Subject

_SHORT_OF_ROLES = Reason(
    PLUGIN, Code.MEMBERS, "Not enough valid pods of each task for gang-scheduling"
)


class VolcanoJobs(JobRules):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._queue_ages: dict[str, int] = {}

    def read_queues(self) -> None:
        contents = self._cluster.contents
        names = dict.fromkeys([DEFAULT_QUEUE, *self._cluster.of_kind("Queue")])
        unseen = [name for name in contents.named_queues if name not in names]
        if unseen and contents.may_lack(VOLCANO_QUEUES):  # their pods are then unknown
            names |= dict.fromkeys(unseen)
        self._queue_ages = {name: age for age, name in enumerate(names)}

    def precheck(self, pod: PodState) -> Reason | None:
        if (gang := pod.gang) and (roles := _role_minimums(gang)):
            have = Counter(other.pod.role for other in (*gang.members, *gang.succeeded))
            if roles - have:
                return _SHORT_OF_ROLES
        return super().precheck(pod)

    def obstacle(self, pod: PodState) -> Reason | None:
        if pod.gang and pod.gang.spec and pod.gang.spec.queue not in self._queue_ages:
            return Reason("", Code.QUEUE, f'queue "{pod.gang.spec.queue}" not found')
        return super().obstacle(pod)

    def make_job(self, subject: Subject, pods: list[PodState]) -> Job:
        if not isinstance(subject, Gang) or subject.spec is None:
            return super().make_job(subject, pods)
        priority = self._cluster.priority_class(subject.spec.priority_class).value
        return Job(subject, _in_task_order(pods) if len(pods) > 1 else pods, priority)

    def key(self, job: Job) -> Key:
        spec = job.gang.spec if job.gang else None
        ready = job.gang is not None and job.shortfall() <= 0 and not missing_roles(job.gang)
        return self._queue_ages[spec.queue] if spec else 0, -job.priority, ready, job.stamp


def _role_minimums(gang: Gang) -> Counter[str] | None:
    spec = gang.spec
    if spec is None or not 0 < sum(spec.min_per_role.values()) <= spec.min_member:
        return None
    return Counter(spec.min_per_role)


def missing_roles(gang: Gang) -> dict[str, int]:
    if not (roles := _role_minimums(gang)):
        return {}
    placed = [pod for pod in gang.members if pod.node >= 0]
    return roles - Counter(pod.pod.role for pod in (*placed, *gang.succeeded))


def _in_task_order(pods: list[PodState]) -> list[PodState]:
    """By priority, then by the number that ends names like `job-worker-2`, then by age."""
    parts = [pod.pod.name.split("-") for pod in pods]
    numbered = all(len(part) >= 3 and part[-1].isdecimal() and len(part[-1]) < 19 for part in parts)
    keys = {pod: int(part[-1]) if numbered else 0 for pod, part in zip(pods, parts)}
    return sorted(pods, key=lambda pod: (-pod.priority, keys[pod], pod.age))
