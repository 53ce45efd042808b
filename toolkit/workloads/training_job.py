"""Kubeflow's PyTorchJob and TFJob: roles that make one gang."""

from dataclasses import dataclass

from toolkit.model.gangs import GangSpec
from toolkit.workloads.workload import Plan, Progress, Replicas, Workload, for_api


@dataclass(frozen=True, kw_only=True)
class TrainingJob(Workload):
    roles: tuple[Replicas, ...]
    gang: GangSpec

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return self.roles

    def plan(self, seen: Progress) -> Plan:
        if (api := seen.pod_group_api) is None:
            return Plan(self.roles)
        return self.as_gang(list(self.roles), for_api(self.gang, api), api)
