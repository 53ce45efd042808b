"""RayCluster: a head and groups of workers, one gang under Volcano."""

from dataclasses import dataclass

from toolkit.model.gangs import GangSpec
from toolkit.model.programs import VOLCANO
from toolkit.workloads.workload import Plan, Progress, Replicas, Workload


@dataclass(frozen=True, kw_only=True)
class RayCluster(Workload):
    groups: tuple[Replicas, ...]  # the head first
    gang: GangSpec

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return self.groups

    def plan(self, seen: Progress) -> Plan:
        if seen.pod_group_api != VOLCANO:
            return Plan(self.groups)
        key = self.key.replace("/", "/ray-") + "-pg"
        return self.as_gang(list(self.groups), self.gang, VOLCANO, key)
