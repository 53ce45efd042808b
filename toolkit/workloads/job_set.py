"""JobSet, and the TrainJob that is one: Jobs that may wait for each other, and restart together."""

from dataclasses import dataclass
from typing import NamedTuple

from toolkit.model.gangs import GangSpec
from toolkit.model.sharing.kueue import PodSet
from toolkit.workloads.job import Waves
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import ENDED, Plan, Progress, Workload, pod_sets_of

JOB, JOB_KEY, INDEX, GLOBAL_INDEX, ATTEMPT = "$job", "$job-key", "$index", "$global", "$attempt"


class Entry(NamedTuple):
    waves: Waves
    copies: int
    after: tuple[tuple[str, bool], ...]  # entries, and whether each must be complete or only ready
    exclusive_topology: str


@dataclass(frozen=True, kw_only=True)
class JobSet(Workload):
    makes = ("Job", "JobSet")
    scales = False

    entries: dict[str, Entry]
    targets: tuple[str, ...]  # the entries whose Jobs make it succeed
    needs_all: bool
    max_restarts: int
    pod_group: GangSpec | None = None  # a TrainJob's

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return tuple(
            pods._replace(numbers=range(entry.copies * len(pods.numbers)))
            for entry in self.entries.values()
            for pods in [entry.waves.pods]
        )

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        jobs = [(own, own.waves.pods.first(own.waves.parallelism)) for own in self.entries.values()]
        return pod_sets_of(
            pods._replace(numbers=range(own.copies * len(pods.numbers))) for own, pods in jobs
        )

    def plan(self, seen: Progress) -> Plan:
        attempt, since, jobs = 0, -1, self._jobs(seen, 0)
        while failures := {job.failed_at(seen, since) for own in jobs.values() for job in own} - {
            None
        }:
            attempt, since = attempt + 1, min(age for age in failures if age is not None)
            if attempt > self.max_restarts:
                return ENDED
            jobs = self._jobs(seen, attempt)
        complete = [job.is_complete(seen) for name in self.targets for job in jobs[name]]
        if complete and (all if self.needs_all else any)(complete):
            return ENDED
        pods = [
            self._now(job, entry, seen)
            for name, entry in self.entries.items()
            if all(
                other.is_complete(seen) or (not whole and other.is_ready(seen))
                for before, whole in entry.after
                for other in jobs[before]
            )
            or any(seen.tally(job.pods).made for job in jobs[name])
            for job in jobs[name]
        ]
        api, deadlines = (
            seen.pod_group_api,
            (entry.waves.deadline for entry in self.entries.values()),
        )
        plan = (
            self.as_gang(pods, self.pod_group, api) if self.pod_group and api else Plan(tuple(pods))
        )
        ahead = [age for d in deadlines if d is not None and (age := max(since, 0) + d) > seen.age]
        return plan._replace(review_at=min(ahead, default=None))

    def _jobs(self, seen: Progress, attempt: int) -> dict[str, list[Waves]]:
        jobs: dict[str, list[Waves]] = {name: [] for name in self.entries}
        count = 0
        for name, entry in self.entries.items():
            for number in range(entry.copies if entry.waves.pods.numbers else 0):
                job = entry.waves.as_job(key := f"{entry.waves.pods.template.key}-{number}", seen)
                blanks = {JOB: key.partition("/")[2], JOB_KEY: key.replace("/", "_")}
                blanks |= {INDEX: str(number), GLOBAL_INDEX: str(count), ATTEMPT: str(attempt)}
                pods = job.pods.filled(blanks)._replace(
                    attempt=attempt, leader=entry.waves.pods.leader
                )
                jobs[name].append(job._replace(pods=pods))
                count += 1
        return jobs

    @staticmethod
    def _now(job: Waves, entry: Entry, seen: Progress) -> Replicas:
        pods = job.now(seen)
        if not entry.exclusive_topology:
            return pods
        if not seen.tally(pods).started:
            return pods.first(1)
        return pods._replace(beside=seen.place_of(pods, entry.exclusive_topology))
