"""Volcano's Job: tasks that make one gang, and that may wait for each other."""

from dataclasses import dataclass
from typing import NamedTuple

from toolkit.model.gangs import VOLCANO_GROUP, GangSpec
from toolkit.workloads.workload import Plan, Progress, Replicas, Workload, for_api


class Task(NamedTuple):
    pods: Replicas
    min_available: int
    after: tuple[str, ...]
    after_any: bool


@dataclass(frozen=True, kw_only=True)
class VolcanoJob(Workload):
    tasks: dict[str, Task]
    gang: GangSpec

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return tuple(task.pods for task in self.tasks.values())

    def plan(self, seen: Progress) -> Plan:
        ready = {
            name: seen.tally(task.pods).started >= task.min_available
            for name, task in self.tasks.items()
        }
        pods = [
            task.pods
            for task in self.tasks.values()
            if not task.after or (any if task.after_any else all)(ready[n] for n in task.after)
        ]
        if (api := seen.pod_group_api) is None:
            return Plan(tuple(pods))
        return self.as_gang(pods, for_api(self.gang, api), api, seen.gang_key(VOLCANO_GROUP))
