"""AppWrapper: other objects, made together."""

from dataclasses import dataclass

from toolkit.model.pods import Pod
from toolkit.model.sharing.kueue import PodSet
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import Plan, Progress, Workload, pod_sets_of


@dataclass(frozen=True, kw_only=True)
class AppWrapper(Workload):
    scales = False

    pods: tuple[Pod, ...]  # those among its components; the others are its `parts`

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        inner = [r for part in self.parts if isinstance(part, Workload) for r in part.replicas]
        return (*map(Replicas.one, self.pods), *inner)

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        inner = [own for part in self.parts if isinstance(part, Workload) for own in part.pod_sets]
        name, sets = (
            self.key.partition("/")[2],
            [*inner, *pod_sets_of(map(Replicas.one, self.pods))],
        )
        return tuple(PodSet(f"{name}-{k}", own.template, own.pods) for k, own in enumerate(sets))

    def plan(self, seen: Progress) -> Plan:
        return Plan(tuple(map(Replicas.one, self.pods)))
