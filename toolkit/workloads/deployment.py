"""Deployment, ReplicaSet, ReplicationController and StatefulSet: a number of pods that stay."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolkit.model.disruption import Portion
from toolkit.model.pods import Pod
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import Plan, Progress, Workload

SCALABLE = ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")
_QUARTER = Portion(25, is_percent=True)


@dataclass(frozen=True, kw_only=True)
class ReplicaSet(Workload):
    waits_at_gate = True

    pods: Replicas

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return (self.pods,)

    @property
    def minds_starts(self) -> bool:
        return self.pods.in_order

    def is_content_with(self, pods: Sequence[str]) -> bool:
        return not (self.suspended or self.parts) and self.pods.are(pods)

    def keeps_any(self, count: int) -> bool:
        return self.ranks_pods and not self.suspended and count <= len(self.pods.numbers)

    def plan(self, seen: Progress) -> Plan:
        pods = self.pods
        if pods.in_order:
            started = seen.tally(pods).started
            pods = pods.first(started + seen.running_from(pods, started) + 1)
        return self.ungrouped(pods, seen)


@dataclass(frozen=True, kw_only=True)
class Deployment(ReplicaSet):
    makes = ("ReplicaSet",)

    max_surge: Portion = _QUARTER

    def group_of(self, pod: Pod) -> None:
        return None

    def surge(self, owners: int) -> int:
        return self.max_surge.of(len(self.pods.numbers)) if owners > 1 else 0

    def plan(self, seen: Progress) -> Plan:
        """What a dumped one lacks goes to its largest ReplicaSet. A rollout does not advance."""
        pods, most = self.pods, 0
        for child in seen.children:
            if isinstance(child, ReplicaSet) and len(child.pods.numbers) > most:
                pods, most = child.pods, len(child.pods.numbers)
        if pods.numbers != self.pods.numbers:
            pods = pods._replace(numbers=self.pods.numbers)
        return self.ungrouped(pods, seen)
