"""LeaderWorkerSet: groups of a leader and its workers, each a gang under Volcano."""

from dataclasses import dataclass

from toolkit.model.gangs import GangSpec, PodGroup
from toolkit.model.pods import Pod
from toolkit.model.programs import VOLCANO
from toolkit.model.sharing.kueue import PodSet
from toolkit.workloads.replicas import Counted, Replicas
from toolkit.workloads.workload import Plan, Progress, Workload, pod_sets_of

GROUP, GROUP_KEY, SUBGROUP, SUBGROUP_KEY = "$group", "$group-key", "$subgroup", "$subgroup-key"


@dataclass(frozen=True, kw_only=True)
class LeaderWorkerSet(Workload):
    makes = ("StatefulSet", "Pod")
    waits_at_gate = True
    scales = False

    leader: Pod
    worker: Pod
    groups: int
    size: int
    subgroup_size: int
    leader_first: bool
    exclusive_topology: str
    restart_policy: str
    queue: str

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        workers = range(self.groups * (self.size - 1))
        return Replicas(self.leader, range(self.groups)), Replicas(self.worker, workers)

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        """Of one group."""
        return pod_sets_of([Replicas.one(self.leader), Replicas(self.worker, range(1, self.size))])

    def group_of(self, pod: Pod) -> str:
        return f"{self.title}-{pod.labels.get('leaderworkerset.sigs.k8s.io/group-index')}"

    def plan(self, seen: Progress) -> Plan:
        pods: list[Replicas] = []
        gangs: list[PodGroup] = []
        spec = GangSpec(1 if self.leader_first else self.size, queue=self.queue)
        for number in range(self.groups):
            plan = Plan(self._group(number, seen))
            if seen.pod_group_api == VOLCANO:
                plan = self.as_gang(plan.pods, spec, VOLCANO, f"{self.key}-{number}")
            pods += plan.pods
            gangs += plan.groups
        return Plan(tuple(pods), tuple(gangs))

    def _group(self, number: int, seen: Progress) -> tuple[Replicas, ...]:
        key, per = f"{self.key}-{number}", self.subgroup_size
        unique = key.replace("/", "_")
        blanks = {GROUP: str(number), GROUP_KEY: unique, SUBGROUP: "0", SUBGROUP_KEY: f"{unique}-0"}
        leader = Replicas.one(self.leader).renamed(key).filled(blanks)
        offset = -1 if (self.size - 1) % per == 0 and self.size % per else 0
        own = {SUBGROUP: Counted("", offset, per), SUBGROUP_KEY: Counted(f"{unique}-", offset, per)}
        workers = Replicas(self.worker, range(1, self.size)).renamed(key).filled(blanks).filled(own)
        attempt = len(seen.losses(leader))
        if self.restart_policy == "RecreateGroupAfterStart":
            attempt += seen.late_losses(workers)
        elif self.restart_policy not in ("None", "Default"):
            attempt += len(seen.losses(workers))
        leader, workers = leader._replace(attempt=attempt), workers._replace(attempt=attempt)
        if (self.leader_first or self.exclusive_topology) and not seen.tally(leader).started:
            return (leader,)
        if self.exclusive_topology:
            workers = workers._replace(beside=seen.place_of(leader, self.exclusive_topology))
        return leader, workers
