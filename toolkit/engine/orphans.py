"""The pods of a dump that a workload owns, until its controller has taken each for one it wants."""

from collections import deque
from collections.abc import Iterable

from toolkit.cluster.pods import LIVE, PodState
from toolkit.engine.scaling import keepers_first
from toolkit.model.pods import Pod
from toolkit.workloads.replicas import ANY, BY_NAME, BY_NODE, BY_OWNER, Replicas
from toolkit.workloads.workload import Workload


class Orphans:
    def __init__(self, pods: Iterable[PodState]) -> None:
        self.left = {pod.key: pod for pod in pods}
        self._owners = len({pod.pod.owner for pod in self.left.values() if pod.state in LIVE})
        self._sorted: dict[str, dict[str, deque[PodState]]] = {}

    def take(self, replicas: Replicas, number: int) -> PodState | None:
        """One with a fixed name counts even if it has ended. Others count only while they live."""
        way, value = replicas.known_by
        if way == BY_NAME:
            return self.left.pop(replicas.key_of(number), None)
        line = self._by(way).get(value)
        for _ in range(replicas.done or 0) if line and number == 0 else ():
            if line and line[0].pod.phase == "Succeeded":
                self.left.pop(line.popleft().key, None)
        while line:
            pod = line.popleft()
            is_done = replicas.done is not None and pod.pod.phase == "Succeeded"
            is_live = pod.state in LIVE and not pod.pod.terminating
            if (is_done or is_live) and pod.key in self.left:
                return self.left.pop(pod.key)
        return None

    def surplus(self, planned: Iterable[Replicas], workload: Workload) -> list[PodState]:
        """Once all that it wants are taken: the live ones that it would delete."""
        pods: list[PodState] = []
        for replicas in planned:
            way, value = replicas.known_by
            if way not in (BY_NAME, BY_OWNER, BY_NODE):
                pods += self._by(way).get(value, ())
        for replicas in workload.replicas:
            if replicas.known_by[0] == BY_NAME and not replicas.single:
                pods += (pod for pod in self.left.values() if _is_beyond(pod.key, replicas))
        live = (p for p in pods if p.state in LIVE and _is_dumped(p.pod) and p.key in self.left)
        return [
            self.left.pop(pod.key)
            for pod in list(dict.fromkeys(live))[workload.surge(self._owners) :]
        ]

    def _by(self, way: str) -> dict[str, deque[PodState]]:
        if way not in self._sorted:
            lines = self._sorted[way] = {}
            ranked = keepers_first(self.left.values())
            for pod in sorted(ranked, key=lambda pod: pod.pod.phase != "Succeeded"):
                lines.setdefault(_known_as(pod.pod, way), deque()).append(pod)
        return self._sorted[way]


NO_ORPHANS = Orphans(())


def _is_dumped(pod: Pod) -> bool:
    """One without a status was written by hand, and stands whatever its owner says."""
    return bool(pod.phase) and not pod.terminating


def _is_beyond(key: str, replicas: Replicas) -> bool:
    stem, _, number = key.rpartition("-")
    return (
        stem == replicas.template.key and number.isdecimal() and int(number) not in replicas.numbers
    )


def _known_as(pod: Pod, way: str) -> str:
    if way == BY_OWNER:
        return pod.owner.key if pod.owner else ""
    if way == BY_NODE:
        named = (r.values[0] for t in pod.shape.required_nodes or () for r in t.names if r.values)
        return pod.node or next(named, "")
    return "" if way == ANY else pod.labels.get(way, "")
