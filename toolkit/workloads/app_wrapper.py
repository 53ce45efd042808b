"""AppWrapper: other objects, made together."""

from dataclasses import dataclass

from toolkit.model.pods import Pod
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import Plan, Progress, Workload


@dataclass(frozen=True, kw_only=True)
class AppWrapper(Workload):
    pods: tuple[Pod, ...]  # those among its components; the others are its `parts`

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        inner = [r for part in self.parts if isinstance(part, Workload) for r in part.replicas]
        return (*map(Replicas.one, self.pods), *inner)

    def plan(self, seen: Progress) -> Plan:
        return Plan(tuple(map(Replicas.one, self.pods)))
