"""Volcano's Job: tasks that make one gang, may wait for each other, and have policies."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from toolkit.model.gangs import VOLCANO_GROUP, GangSpec
from toolkit.model.nodes import Amounts
from toolkit.model.programs import VOLCANO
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
    written: Amounts  # the requests that its template states, without those that limits imply
    priority_class: str  # its template's own


@dataclass(frozen=True, kw_only=True)
class VolcanoJob(Workload):
    tasks: dict[str, Task]
    gang: GangSpec
    max_retry: int
    states_minimum: bool

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return tuple(task.pods for task in self.tasks.values())

    def after(self, old: Workload) -> Workload:
        if self.states_minimum or not isinstance(old, VolcanoJob):
            return self
        return replace(self, gang=replace(self.gang, min_member=old.gang.min_member))

    def min_resources(self, priority_of: Callable[[str], int]) -> dict[str, int]:
        """The sum over `minAvailable` pods, those of the highest priority first."""
        tasks = sorted(self.tasks.values(), key=lambda task: -priority_of(task.priority_class))
        counts = [(task, len(task.pods.numbers)) for task in tasks]
        if self.gang.min_member >= sum(task.min_available for task in tasks):
            counts = [(task, task.min_available) for task in tasks] + [
                (t, n - t.min_available) for t, n in counts
            ]
        left, total = self.gang.min_member, Counter[str]()
        for task, count in counts:
            left -= (taken := max(min(count, left), 0))
            total.update({name: taken * amount for name, amount in task.written.items()})
        return dict(+total)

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
        key = seen.gang_key(VOLCANO_GROUP)
        if api != VOLCANO:
            return self.as_gang(wanted, self.gang, api, key)
        gang = replace(self.gang, min_resources=self.min_resources(seen.priority_of))
        plan = self.as_gang(wanted, gang, api, key)
        if (
            0
            < sum(seen.tally(own).finished for own in wanted)
            == sum(len(own.numbers) for own in pods.values())
        ):
            return Plan(plan.pods, ended=True)
        return plan._replace(paused=not seen.is_admitted(key))
