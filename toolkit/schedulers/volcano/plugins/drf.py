"""`drf`: the job with the lowest dominant share of the cluster goes first."""

from toolkit.cluster.pods import PodState
from toolkit.kernels.shares import dominant_share_one
from toolkit.schedulers.volcano.jobs import Job, Sums, add
from toolkit.schedulers.volcano.parts import Part

_TOLERANCE = 1e-6


class Drf(Part):
    name = "drf"

    def job_key(self, job: Job) -> float:
        return dominant_share_one(job.held, self.books.total) if job.held else 0.0

    def preemptable(self, evictor: PodState, suspects: list[PodState]) -> list[PodState]:
        books, named = self.books, []
        add(wanted := books.job_of[evictor].held.copy(), books.amounts_of(evictor.shape))
        own, left = dominant_share_one(wanted, books.total), dict[Job, Sums]()
        for pod in suspects:
            job = books.job_of[pod]
            add(left.setdefault(job, job.held.copy()), books.amounts_of(pod.shape), -1)
            if own <= dominant_share_one(left[job], books.total) + _TOLERANCE:
                named.append(pod)
        return named
