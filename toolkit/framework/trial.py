"""The one way to ask "what if": release and place pods, then keep all of it or none."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Self

from toolkit.cluster.pods import PodState
from toolkit.framework.placer import Placer
from toolkit.kernels.arrays import Bools
from toolkit.model.pods import Grant

_start_of = attrgetter("start")


class Trial:
    """In a `with` block it rolls back, unless it was committed. Trials can be nested."""

    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._before: list[tuple[PodState, int, Grant | None]] = []  # where each pod was
        self._starts = list(map(_start_of, placer.samplers))  # of their searches for nodes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.roll_back()

    def place(self, pod: PodState, among: Bools | None = None) -> bool:
        """Book a pod that has no node on its best one, if it fits anywhere."""
        if placed := self._placer.place(pod, among):
            self._before.append((pod, -1, None))
        return placed

    def book(self, pod: PodState, node: int, grant: Grant | None) -> None:
        """Put a pod that has no node on that one, whether or not it fits."""
        self._before.append((pod, -1, None))
        self._placer.cluster.book(pod, node, grant)

    def fits(self, pods: Iterable[PodState], wanted: int) -> bool:
        """Place `wanted` of some pods, in order, skipping misfits. Returns whether so many fit."""
        for pod in pods:
            if wanted <= 0:
                break
            wanted -= self.place(pod)
        return wanted <= 0

    def release(self, pods: Iterable[PodState]) -> None:
        """Take those of `pods` that have a node off it."""
        for pod in [pod for pod in pods if pod.node >= 0]:
            self._before.append((pod, pod.node, pod.grant))
            self._placer.cluster.release(pod)

    def absorb(self, later: "Trial") -> None:
        """Its moves are from now on kept or undone with these."""
        self._before += later._before  # noqa: SLF001

    def commit(self) -> None:
        self._before.clear()
        self._starts = list(map(_start_of, self._placer.samplers))

    def roll_back(self) -> None:
        cluster = self._placer.cluster
        while self._before:
            pod, node, grant = self._before.pop()
            if node < 0:
                cluster.release(pod)
            else:
                cluster.book(pod, node, grant)
        for sampler, start in zip(self._placer.samplers, self._starts):
            sampler.start = start


def would_fit(placer: Placer, pods: Iterable[PodState], wanted: int) -> bool:
    with Trial(placer) as trial:
        return trial.fits(pods, wanted)
