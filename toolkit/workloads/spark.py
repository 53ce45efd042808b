"""SparkApplication: a driver, which makes its executors once it runs."""

from dataclasses import dataclass

from toolkit.model.gangs import GangSpec
from toolkit.model.programs import VOLCANO
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import ENDED, Plan, Progress, Workload


@dataclass(frozen=True, kw_only=True)
class SparkApplication(Workload):
    makes = ("Pod",)
    scales = False
    keeps_surplus = True  # by dynamic allocation

    driver: Replicas
    executors: Replicas
    pod_group: GangSpec | None

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return self.driver, self.executors

    def plan(self, seen: Progress) -> Plan:
        driver = seen.tally(self.driver)
        if driver.finished or seen.losses(self.driver):
            return ENDED
        pods, api = self.replicas if driver.started else (self.driver,), seen.pod_group_api
        if api is None or self.pod_group is None:
            return Plan(pods)
        key = self.key.replace("/", "/spark-") if api == VOLCANO else self.key
        return self.as_gang(pods, self.pod_group, api, f"{key}-pg")
