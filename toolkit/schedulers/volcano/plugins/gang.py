"""`gang`: a job starts only with its minimum, and only its surplus may be evicted."""

from collections import Counter

from toolkit.cluster.pods import PodState
from toolkit.model.reasons import Code, Reason
from toolkit.schedulers.volcano.jobs import (
    COUNTING,
    GATED,
    PENDING,
    PIPELINED,
    PLACED,
    SUCCEEDED,
    Job,
    Status,
)
from toolkit.schedulers.volcano.parts import Part

_VALID = (*COUNTING, PENDING, GATED, PIPELINED)


class GangPart(Part):
    name = "gang"

    def job_key(self, job: Job) -> bool:
        return job.count >= job.spec.min_member

    def is_ready(self, job: Job, *more: Status) -> bool:
        count = job.count + sum([job.counts[status] for status in more]) if more else job.count
        return count >= job.spec.min_member and job.has_roles((*COUNTING, *more))

    def invalidity(self, job: Job) -> Reason | None:
        if not job.has_roles(_VALID):
            text = "Not enough valid pods of each task for gang-scheduling"
        elif (valid := sum([job.counts[status] for status in _VALID])) < job.spec.min_member:
            text = f"Not enough valid tasks for gang-scheduling, valid: {valid}, "
            text += f"min: {job.spec.min_member}"
        else:
            return None
        return Reason(self.name, Code.MEMBERS, text)

    def preemptable(self, evictor: PodState, suspects: list[PodState]) -> list[PodState]:
        named, counts = [], Counter[Job]()
        for pod in suspects:
            counts[job := self.books.job_of[pod]] += 1
            if counts[job] <= job.counts[PLACED] + job.counts[SUCCEEDED] - job.spec.min_member:
                named.append(pod)
        return named

    reclaimable = preemptable
