"""The batch Job."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from toolkit.model.sharing.kueue import PodSet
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
        if not (lost := seen.losses(self.pods)) and self.deadline is None:
            return None
        losses = [age for age in lost if age > since]
        ages = losses[max(self.failures_left, 0) :][:1]
        if self.deadline is not None and not self.is_complete(seen):
            ages += [age for age in [max(since, 0) + self.deadline] if age <= seen.age]
        return min(ages, default=None)


@dataclass(frozen=True, kw_only=True)
class Job(Workload):
    waves: Waves
    has_completions: bool = True
    least: int | None = None  # with how few pods Kueue may admit it

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return (self.waves.pods,)

    @cached_property
    def pod_sets(self) -> tuple[PodSet, ...]:
        pods = self.waves.pods.first(self.waves.parallelism)
        return (PodSet("main", pods.template, len(pods.numbers), self.least),)

    def owes(self, admitted: int) -> int | None:
        return len(self.waves.pods.numbers) if self.has_completions else admitted

    def resumed(self, pods: int | None) -> Workload:
        if pods is None:
            return super().resumed(pods)
        waves = self.waves._replace(parallelism=pods)
        if not self.has_completions:
            waves = waves._replace(pods=waves.pods._replace(numbers=range(pods)))
        return replace(self, suspended=False, waves=waves)

    @property
    def minds_starts(self) -> bool:
        return False

    def is_content_with(self, pods: Sequence[str]) -> bool:
        is_plain = self.waves.deadline is None and not (self.suspended or self.parts)
        return is_plain and self.waves.pods.first(self.waves.parallelism).are(pods)

    def plan(self, seen: Progress) -> Plan:
        if self.waves.failed_at(seen) is not None:
            return ENDED
        review_at = None if self.waves.is_complete(seen) else self.waves.deadline
        plan = self.ungrouped(self.waves.now(seen), seen)
        return plan if review_at is None else plan._replace(review_at=review_at)
