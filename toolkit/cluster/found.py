"""The settled pods in one run."""

from typing import NamedTuple

from toolkit.cluster import log
from toolkit.cluster.pods import RUNNING, PodState
from toolkit.model.settled import Settled


class Found(NamedTuple):
    settled: Settled
    pods: list[PodState]  # oldest first

    @classmethod
    def running(cls, settled: Settled) -> "Found":
        """Each on its node, but with no age yet."""
        pods = [PodState(spec, spec.priority or 0, 0) for spec in settled.pods]
        for pod, node in zip(pods, settled.nodes):
            pod.state, pod.node, pod.start = RUNNING, node, 0
        return cls(settled, pods)

    @property
    def keys(self) -> list[str]:
        return self.settled.derived("keys", lambda: [pod.key for pod in self.settled.pods])

    @property
    def records(self) -> list[log.Record]:
        """Two for each pod: its creation, and its start."""

        def records() -> list[log.Record]:
            made: list[log.Record] = []
            for pod, node in zip(self.settled.pods, self.settled.nodes):
                made.append((0, log.CREATED, pod.key, -1, (pod, pod.priority)))
                made.append((0, log.STARTED, pod.key, node, None))
            return made

        return self.settled.derived("records", records)
