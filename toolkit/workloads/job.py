"""The batch Job, and the JobSet that holds several."""

from dataclasses import dataclass
from typing import NamedTuple

from toolkit.workloads.workload import Plan, Progress, Replicas, Workload


class Waves(NamedTuple):
    """A pod for each completion owed, `parallelism` at a time."""

    pods: Replicas
    parallelism: int

    def now(self, seen: Progress) -> Replicas:
        return self.pods.first(seen.tally(self.pods).finished + self.parallelism)


@dataclass(frozen=True, kw_only=True)
class Job(Workload):
    waves: Waves

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return (self.waves.pods,)

    def plan(self, seen: Progress) -> Plan:
        return self.ungrouped(self.waves.now(seen), seen)


@dataclass(frozen=True, kw_only=True)
class JobSet(Workload):
    entries: tuple[tuple[Waves, int], ...]  # each Job, and how many copies of it there are

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return tuple(
            waves.pods._replace(numbers=range(copies * len(waves.pods.numbers)))
            for waves, copies in self.entries
        )

    def plan(self, seen: Progress) -> Plan:
        jobs = (
            waves._replace(pods=waves.pods.renamed(f"{waves.pods.template.key}-{number}"))
            for waves, copies in self.entries
            for number in range(copies if waves.pods.numbers else 0)
        )
        return Plan(tuple(job.now(seen) for job in jobs))
