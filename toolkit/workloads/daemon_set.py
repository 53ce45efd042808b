"""DaemonSet: a pod for each node that it may use."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolkit.model.pods import Pod
from toolkit.workloads.replicas import BY_NODE, Replicas
from toolkit.workloads.workload import Plan, Progress, Workload


@dataclass(frozen=True, kw_only=True)
class DaemonSet(Workload):
    follows_nodes = True

    template: Pod

    @property
    def replicas(self) -> tuple[Replicas, ...]:
        return (Replicas.one(self.template),)

    def is_content_with(self, pods: Sequence[str]) -> bool:
        return True

    def plan(self, seen: Progress) -> Plan:
        one, nodes = Replicas.one(self.template), seen.nodes_for(self.template.shape)
        each = (one.renamed(f"{self.key}-{node}") for node in nodes)
        return Plan(tuple(r._replace(node=n, known_by=(BY_NODE, n)) for r, n in zip(each, nodes)))
