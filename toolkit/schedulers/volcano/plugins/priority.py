"""`priority`: higher jobs and pods go first, and may preempt lower ones."""

from toolkit.cluster.pods import PodState
from toolkit.schedulers.volcano.jobs import Job
from toolkit.schedulers.volcano.parts import Part


class Priority(Part):
    name = "priority"

    def job_key(self, job: Job) -> int:
        return -job.priority

    def pod_key(self, pod: PodState) -> int:
        return -(pod.priority if (own := pod.pod.volcano.priority) is None else own)

    def preemptable(self, evictor: PodState, suspects: list[PodState]) -> list[PodState]:
        own = self.books.job_of[evictor]

        def is_lower(pod: PodState) -> bool:
            job = self.books.job_of[pod]
            return (
                self.pod_key(pod) > self.pod_key(evictor)
                if job is own
                else job.priority < own.priority
            )

        return list(filter(is_lower, suspects))
