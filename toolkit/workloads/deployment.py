"""Deployment, ReplicaSet, ReplicationController and StatefulSet: a number of pods that stay."""

from dataclasses import dataclass

from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import Plan, Progress, Workload


@dataclass(frozen=True, kw_only=True)
class ReplicaSet(Workload):
    pods: Replicas
    ordered: bool = False  # a StatefulSet makes each pod once the one before runs

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return (self.pods,)

    def plan(self, seen: Progress) -> Plan:
        wanted = self.pods.first(seen.tally(self.pods).started + 1) if self.ordered else self.pods
        return self.ungrouped(wanted, seen)


@dataclass(frozen=True, kw_only=True)
class Deployment(ReplicaSet):
    makes = ("ReplicaSet",)

    def plan(self, seen: Progress) -> Plan:
        """What a dumped one lacks goes to its largest ReplicaSet. A rollout does not advance."""
        sets = [child.pods for child in seen.children if isinstance(child, ReplicaSet)]
        largest = max(sets, key=lambda pods: len(pods.numbers), default=None)
        pods = largest if largest and largest.numbers else self.pods
        return self.ungrouped(pods._replace(numbers=self.pods.numbers), seen)
