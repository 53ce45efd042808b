"""Volcano's Job: tasks that make one gang, may wait for each other, and have policies."""

from dataclasses import dataclass
from typing import NamedTuple

from toolkit.model.gangs import VOLCANO_GROUP, GangSpec
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import ENDED, Plan, Progress, Workload

ENDINGS = ("CompleteJob", "AbortJob", "TerminateJob")
RESTARTS = ("RestartJob", "RestartTask", "RestartPod")


class Task(NamedTuple):
    pods: Replicas
    min_available: int
    after: tuple[str, ...]
    after_any: bool
    on_loss: str  # an action, if a policy has one
    on_completion: str


@dataclass(frozen=True, kw_only=True)
class VolcanoJob(Workload):
    tasks: dict[str, Task]
    gang: GangSpec
    max_retry: int

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return tuple(task.pods for task in self.tasks.values())

    def _losses(self, seen: Progress, *actions: str) -> set[int]:
        tasks = [task for task in self.tasks.values() if task.on_loss in actions]
        return {age for task in tasks for age in seen.losses(task.pods)}

    def plan(self, seen: Progress) -> Plan:
        if self._losses(seen, *ENDINGS) or len(self._losses(seen, *RESTARTS)) >= self.max_retry:
            return ENDED
        restarts, pods = len(self._losses(seen, "RestartJob")), {}
        for name, task in self.tasks.items():
            own = len(set(seen.losses(task.pods))) * (task.on_loss == "RestartTask")
            pods[name] = task.pods._replace(attempt=restarts + own)
            is_complete = 0 < len(task.pods.numbers) == seen.tally(pods[name]).finished
            if is_complete and task.on_completion in ENDINGS:
                return ENDED
        ready = {n: seen.tally(pods[n]).started >= t.min_available for n, t in self.tasks.items()}
        wanted = [
            pods[name]
            for name, task in self.tasks.items()
            if not task.after or (any if task.after_any else all)(ready[n] for n in task.after)
        ]
        if (api := seen.pod_group_api) is None:
            return Plan(tuple(wanted))
        return self.as_gang(wanted, self.gang, api, seen.gang_key(VOLCANO_GROUP))
