"""The batch Job."""

from dataclasses import dataclass
from typing import NamedTuple

from toolkit.workloads.replicas import BY_OWNER, Replicas
from toolkit.workloads.workload import ENDED, Plan, Progress, Workload


class Waves(NamedTuple):
    """A pod for each completion owed, `parallelism` at a time."""

    pods: Replicas
    parallelism: int
    failures_left: int = 6
    deadline: int | None = None

    def as_job(self, key: str, seen: Progress) -> "Waves":
        """Those of the Job with that key. If the input has it, it stands for itself."""
        for child in seen.children:
            if isinstance(child, Job) and child.key == key:
                pods = child.waves.pods._replace(known_by=(BY_OWNER, key))
                return child.waves._replace(pods=pods.first(0) if child.ended else pods)
        return self._replace(pods=self.pods.renamed(key)._replace(known_by=(BY_OWNER, key)))

    def now(self, seen: Progress) -> Replicas:
        return self.pods.first(seen.tally(self.pods).finished + self.parallelism)

    def is_ready(self, seen: Progress) -> bool:
        tally = seen.tally(self.pods)
        return tally.running + tally.finished >= min(self.parallelism, len(self.pods.numbers))

    def is_complete(self, seen: Progress) -> bool:
        return seen.tally(self.pods).finished >= len(self.pods.numbers)

    def failed_at(self, seen: Progress, since: int = -1) -> int | None:
        """When it had lost too many pods or run out of time, if it was made at the age `since`."""
        losses = [age for age in seen.losses(self.pods) if age > since]
        ages = losses[max(self.failures_left, 0) :][:1]
        if self.deadline is not None and not self.is_complete(seen):
            ages += [age for age in [max(since, 0) + self.deadline] if age <= seen.age]
        return min(ages, default=None)


@dataclass(frozen=True, kw_only=True)
class Job(Workload):
    waves: Waves

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return (self.waves.pods,)

    def plan(self, seen: Progress) -> Plan:
        if self.waves.failed_at(seen) is not None:
            return ENDED
        review_at = None if self.waves.is_complete(seen) else self.waves.deadline
        return self.ungrouped(self.waves.now(seen), seen)._replace(review_at=review_at)
