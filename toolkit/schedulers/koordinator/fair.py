"""Koordinator's pull request 1996: a gang that fails goes to the back of the queue, whole."""

from collections.abc import Sequence
from typing import Any

from toolkit.cluster.pods import Entry, Gang, PodState
from toolkit.engine.world import World
from toolkit.kernels.order import fair_keys
from toolkit.schedulers.koordinator import groups
from toolkit.schedulers.koordinator.cycles import Cycles
from toolkit.schedulers.kube.queue import Keys


class Fair(Cycles):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._turns: dict[Gang, int] = {}  # until a gang is first spoiled, its turn is its age
        self._marks: dict[PodState, int] = {}

    def own_keys(self) -> Keys:
        return self._keys

    def _keys(self, entries: Sequence[Entry]) -> list[tuple[Any, ...]]:
        pods = [entry.pods[0] for entry in entries]
        gangs = [pod.gang for pod in pods]
        keys = fair_keys(
            priority=[pod.priority for pod in pods],
            sub_priority=[pod.pod.sub_priority for pod in pods],
            mark=[self._marks.get(pod, -1) for pod in pods],
            short=[bool(g and groups.shortfall(self.world, g, g.satisfied)) for g in gangs],
            gang=[gang.key if gang else "" for gang in gangs],
            cycle=[self.cycles[p.gang].of_pods.get(p, 0) if p.gang else 0 for p in pods],
            stamp=[pod.stamp for pod in pods],
        )
        return list(zip(*[key.tolist() for key in keys]))

    def take_turn(self, pod: PodState, gang: Gang) -> None:
        self._marks[pod] = self._turns.get(gang, gang.age)

    def spoil(self, gang: Gang) -> None:
        if not self.cycles[gang].spoiled:
            turn = self.world.stamps()
            for other in self.companions(gang):
                cycle = self.cycles[other]
                cycle.number += cycle.spoiled
                cycle.spoiled, self._turns[other] = True, turn

    def pod_released(self, pod: PodState, gang: Gang) -> None:
        if self.is_strict(gang):
            self.spoil(gang)
        self.take_turn(pod, gang)

    def gang_changed(self, gang: Gang) -> None:
        self._turns.pop(gang, None)
        super().gang_changed(gang)

    def forget(self, gang: Gang) -> None:
        self._turns.pop(gang, None)
        super().forget(gang)
