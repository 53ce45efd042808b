"""The training operator's jobs: roles that make one gang, and of which some end the job."""

from dataclasses import dataclass
from typing import Literal

from toolkit.model.gangs import GangSpec
from toolkit.model.sharing.kueue import PodSet
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import ENDED, Plan, Progress, Workload

Ending = Literal["all", "any", "first"]


@dataclass(frozen=True, kw_only=True)
class TrainingJob(Workload):
    roles: tuple[Replicas, ...]
    gang: GangSpec
    deciding: Replicas | None  # the role that ends it
    ending: Ending  # which of that role's pods must have finished
    cleans_up: bool

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return self.roles

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        ranks = {name: rank for rank, name in enumerate(("chief", "master", "ps", "worker"))}
        return tuple(sorted(super().pod_sets, key=lambda own: ranks.get(own.name, len(ranks))))

    def plan(self, seen: Progress) -> Plan:
        done = seen.tally(self.deciding).succeeded if self.deciding else ()
        whole = self.deciding is not None and len(done) == len(self.deciding.numbers)
        ended = bool(done) and {"all": whole, "any": True, "first": 0 in done}[self.ending]
        if ended and self.cleans_up:
            return ENDED
        api = seen.pod_group_api
        plan = self.as_gang(self.roles, self.gang, api) if api else Plan(self.roles)
        return plan._replace(ended=ended)
