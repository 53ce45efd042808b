"""Koordinator just before its pull request 1996: only a gang that holds a node is favoured."""

from collections.abc import Sequence
from typing import Any

from toolkit.cluster.pods import Entry, Gang
from toolkit.kernels.order import legacy_keys
from toolkit.schedulers.koordinator.cycles import Cycles
from toolkit.schedulers.kube.queue import Keys


class Legacy(Cycles):
    def own_keys(self) -> Keys:
        return self._keys

    def _keys(self, entries: Sequence[Entry]) -> list[tuple[Any, ...]]:
        pods = [entry.pods[0] for entry in entries]
        keys = legacy_keys(
            priority=[pod.priority for pod in pods],
            sub_priority=[pod.pod.sub_priority for pod in pods],
            group_waits=[pod.gang is not None and self._waits(pod.gang) for pod in pods],
            group=[",".join(pod.gang.group) if pod.gang else "" for pod in pods],
            stamp=[pod.stamp for pod in pods],
        )
        return list(zip(*[key.tolist() for key in keys]))

    def _waits(self, gang: Gang) -> bool:
        return any(other.waiting for other in self.companions(gang))

    def spoil(self, gang: Gang) -> None:
        if self._waits(gang):
            for other in self.companions(gang):
                self.cycles[other].spoiled = True
