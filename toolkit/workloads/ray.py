"""RayCluster, RayService and RayJob: a head and groups of workers, and perhaps a submitter."""

from collections.abc import Mapping
from dataclasses import dataclass

from toolkit.model.gangs import GangSpec
from toolkit.model.programs import VOLCANO
from toolkit.model.sharing.kueue import PodSet
from toolkit.workloads.job import Waves
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import ENDED, Plan, Progress, Workload

HOST_LABEL = "ray.io/replica-host-index"


@dataclass(frozen=True, kw_only=True)
class RayCluster(Workload):
    groups: tuple[Replicas, ...]  # the head first
    stated: Mapping[str, int]  # each group's pods, before its bounds are applied
    gang: GangSpec  # under Volcano
    other_gang: GangSpec | None  # under the others, where its label asks for one

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return self.groups

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        sets = super().pod_sets
        return tuple(own._replace(pods=self.stated.get(own.name, own.pods)) for own in sets)

    def plan(self, seen: Progress) -> Plan:
        return self._as_planned(self.groups_now(seen), seen)

    def groups_now(self, seen: Progress) -> tuple[Replicas, ...]:
        """A replica that loses one of its hosts makes them all anew."""
        return tuple(
            pods._replace(attempt=len(seen.losses(pods)))
            if HOST_LABEL in pods.template.labels
            else pods
            for pods in self.groups
        )

    def _as_planned(self, pods: tuple[Replicas, ...], seen: Progress) -> Plan:
        if (api := seen.pod_group_api) == VOLCANO:
            return self.as_gang(pods, self.gang, VOLCANO, self.key.replace("/", "/ray-") + "-pg")
        return self.as_gang(pods, self.other_gang, api) if api and self.other_gang else Plan(pods)


@dataclass(frozen=True, kw_only=True)
class RayJob(RayCluster):
    """A RayService is one without a submitter."""

    makes = ("RayCluster", "Job")
    keeps_surplus = True  # an upgrade runs two clusters

    submitter: Waves | None = None
    shutdown_after: int | None = None

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return (*self.groups, self.submitter.pods) if self.submitter else self.groups

    def plan(self, seen: Progress) -> Plan:
        cluster = next((c for c in seen.children if isinstance(c, RayCluster)), self)
        groups = cluster.groups_now(seen)
        if self.submitter is None:
            return self._as_planned(groups, seen)
        job = self.submitter.as_job(self.key, seen)
        is_up = all(seen.tally(pods).running == len(pods.numbers) for pods in groups)
        over = seen.tally(job.pods).last_success if job.is_complete(seen) else job.failed_at(seen)
        if over is None:
            is_due = is_up or seen.tally(job.pods).made
            return self._as_planned((*groups, job.pods) if is_due else groups, seen)
        plan = self._as_planned((*groups, job.pods) if job.is_complete(seen) else groups, seen)
        if self.shutdown_after is None:
            return plan
        end = over + self.shutdown_after
        return ENDED if seen.age >= end else plan._replace(review_at=end)
