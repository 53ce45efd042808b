"""mpi-operator's MPIJob: workers, a launcher, and a PodGroup that follows the job."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from toolkit.model.gangs import GangSpec
from toolkit.model.programs import SCHEDULER_PLUGINS
from toolkit.model.sharing.kueue import PodSet
from toolkit.model.units import whole_units
from toolkit.workloads.job import Waves
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import ENDED, Plan, Progress, Workload, pod_sets_of

Thousandths = Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class MPIJob(Workload):
    makes = ("Job",)

    launcher: Waves
    workers: Replicas
    launcher_cost: Thousandths
    worker_cost: Thousandths
    gang: GangSpec  # all but its resources
    given_resources: Thousandths | None
    waits_for_workers: bool
    cleans_up: bool

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return self.workers, self.launcher.pods

    def min_resources(self, priority_of: Callable[[str], int]) -> Thousandths | None:
        """What the operator takes `minMember` pods to need."""
        minimum, workers = self.gang.min_member, len(self.workers.numbers)
        if self.given_resources is not None or minimum == 0:
            return self.given_resources
        worker_rank, launcher_rank = (priority_of(r.template.priority_class) for r in self.replicas)
        launchers = 1
        if minimum <= workers and worker_rank > launcher_rank:
            launchers = minimum - 1  # the operator trims whichever it sorted second
        else:
            workers = min(workers, minimum - 1)
        total: dict[str, int] = {}
        for count, cost in ((launchers, self.launcher_cost), (workers, self.worker_cost)):
            for resource, amount in cost.items() if count else ():
                total[resource] = total.get(resource, 0) + count * amount
        return total

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        return pod_sets_of([self.launcher.pods, self.workers])

    def plan(self, seen: Progress) -> Plan:
        job = self.launcher.as_job(self.launcher.pods.template.key, seen)
        has_failed = job.failed_at(seen) is not None
        ended = has_failed or job.is_complete(seen)
        if ended and self.cleans_up:
            return ENDED
        # Once suspended, it has its launcher's Job already.
        waits = self.waits_for_workers and not (seen.was_suspended or seen.tally(job.pods).made)
        is_early = waits and seen.tally(self.workers).running < len(self.workers.numbers)
        pods = (self.workers,) if is_early or has_failed else (self.workers, job.pods)
        needs = self.min_resources(seen.priority_of) or {}
        spec = replace(self.gang, min_resources={r: whole_units(r, n) for r, n in needs.items()})
        plan = self.as_gang(pods, spec, seen.pod_group_api or SCHEDULER_PLUGINS)
        return plan._replace(ended=ended, review_at=None if ended else job.deadline)
