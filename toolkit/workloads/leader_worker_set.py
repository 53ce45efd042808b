"""LeaderWorkerSet: groups of a leader and its workers, each a gang under Volcano."""

from dataclasses import dataclass

from toolkit.model.gangs import GangSpec, PodGroup
from toolkit.model.pods import Pod
from toolkit.model.programs import VOLCANO
from toolkit.workloads.workload import Plan, Progress, Replicas, Workload


@dataclass(frozen=True, kw_only=True)
class LeaderWorkerSet(Workload):
    leader: Pod
    worker: Pod
    groups: int
    size: int
    leader_first: bool

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        workers = range(self.groups * (self.size - 1))
        return Replicas(self.leader, range(self.groups)), Replicas(self.worker, workers)

    def plan(self, seen: Progress) -> Plan:
        pods: list[Replicas] = []
        gangs: list[PodGroup] = []
        spec = GangSpec(1 if self.leader_first else self.size)
        for number in range(self.groups):
            key = f"{self.key}-{number}"
            group = [Replicas.one(self.leader).renamed(key)]
            if not self.leader_first or seen.tally(group[0]).started:
                group.append(Replicas(self.worker, range(1, self.size)).renamed(key))
            is_gang = seen.pod_group_api == VOLCANO
            plan = self.as_gang(group, spec, VOLCANO, key) if is_gang else None
            pods += plan.pods if plan else group
            gangs += plan.groups if plan else ()
        return Plan(tuple(pods), tuple(gangs))
