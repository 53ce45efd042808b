"""Deployment, ReplicaSet and StatefulSet: a number of pods that stay."""

from dataclasses import dataclass

from toolkit.workloads.workload import Plan, Progress, Replicas, Workload


@dataclass(frozen=True, kw_only=True)
class Deployment(Workload):
    pods: Replicas
    ordered: bool = False  # a StatefulSet makes each pod once the one before runs

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return (self.pods,)

    def plan(self, seen: Progress) -> Plan:
        wanted = self.pods.first(seen.tally(self.pods).started + 1) if self.ordered else self.pods
        return self.ungrouped(wanted, seen)
