"""The pods that a dump finds running. They are most of it, and few what-ifs touch them."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np

from toolkit.kernels.arrays import Ints
from toolkit.model.events import Ref
from toolkit.model.pods import Pod, Shape, in_common

T = TypeVar("T")
_MODEST = 2**42  # a million such requests cannot overflow a sum
_LAST = 2**24  # more than there are pods


def is_settled(pod: Pod) -> bool:
    """Whether it only takes its room, until something removes it."""
    if pod.phase != "Running" or pod.priority is None:
        return False
    has_more = pod.grant or pod.mounts or pod.disks or pod.claims or not _is_plain(pod.shape)
    will_end = pod.terminating or pod.duration is not None
    return not (has_more or will_end or (pod.membership and pod.membership.spec))


@lru_cache(maxsize=1)  # replicas come one after another
def _is_plain(shape: Shape) -> bool:
    return not shape.gpu_share and max(shape.request.values(), default=0) <= _MODEST


def rank_in_input(settled_before: Any, others_before: int = _LAST) -> Any:
    """Negative, and rising in the order of the input. The default is for a settled pod."""
    return (settled_before - _LAST) * (_LAST + 1) + others_before - _LAST


class Alike(NamedTuple):
    """Pods that differ only in their names, nodes and times."""

    pod: Pod
    keys: list[str]
    nodes: Ints


class Settled:
    """A scenario shares this with its what-ifs, and with it all that is worked out from it."""

    def __init__(self, given: Sequence[Pod], node_names: list[str]) -> None:
        """Each is on one of the nodes, which keep their numbers in the what-ifs."""
        self.given, self.node_names = given, node_names
        self._derived: dict[Hashable, Any] = {}
        self._latest: dict[Hashable, tuple[Sequence[object], Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy works out for itself what it needs."""
        return Settled, (self.given, self.node_names)

    def derived(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Whoever gets it must not change it."""
        if key not in self._derived:
            self._derived[key] = work_out()
        found: T = self._derived[key]
        return found

    def latest(self, key: Hashable, inputs: Sequence[object], work_out: Callable[[], T]) -> T:
        """The same for what also follows from `inputs`, which most what-ifs leave as they are."""
        if (known := self._latest.get(key)) is None or known[0] != inputs:
            known = self._latest[key] = inputs, work_out()
        found: T = known[1]
        return found

    def has_any(self, keys: Iterable[str]) -> bool:
        return any(map(self.numbers.__contains__, keys))

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each one's place among `pods`, by its key."""
        return {pod.key: number for number, pod in enumerate(self.pods)}

    @cached_property
    def places(self) -> Ints:
        """Of `pods`, among those `given`."""
        return np.array([pod.created for pod in self.given]).argsort(kind="stable")

    @cached_property
    def pods(self) -> list[Pod]:
        """Oldest first."""
        return list(map(self.given.__getitem__, self._places))

    def count_older(self, created: float, given_before: int) -> int:
        """Than an object that comes after so many of them in the input."""
        low = bisect_left(self._created, created)
        return bisect_left(self._places, given_before, low, bisect_right(self._created, created))

    @cached_property
    def _created(self) -> list[float]:
        return [pod.created for pod in self.pods]

    @cached_property
    def _places(self) -> list[int]:
        return list(self.places.tolist())

    @cached_property
    def nodes(self) -> Ints:
        """Of `pods`."""
        return self._given_nodes[self.places]

    @cached_property
    def in_gangs(self) -> list[int]:
        """Their numbers, in order."""
        return [number for number, pod in enumerate(self.pods) if pod.membership]

    def in_gangs_among(self, some: range) -> list[int]:
        numbers = self.in_gangs
        return numbers[bisect_left(numbers, some.start) : bisect_left(numbers, some.stop)]

    def column(self, read: Callable[[Pod], int]) -> Ints:
        """For each of `pods`, something that replicas have in common."""
        values = np.array([read(group.pod) for group in self.groups], dtype=np.int64)
        return values.repeat([len(group.keys) for group in self.groups])[self.places]

    @cached_property
    def _given_nodes(self) -> Ints:
        numbers = {name: number for number, name in enumerate(self.node_names)}
        return np.array([numbers[pod.node or ""] for pod in self.given], dtype=np.int64)

    @cached_property
    def groups(self) -> list[Alike]:
        """A dump lists replicas next to each other."""
        groups, stop = [], 0
        for _, run in groupby(self.given, in_common):
            keys = [pod.key for pod in run]
            start, stop = stop, stop + len(keys)
            groups.append(Alike(self.given[start], keys, self._given_nodes[start:stop]))
        return groups

    @cached_property
    def by_owner(self) -> dict[Ref | None, list[Alike]]:
        found: dict[Ref | None, list[Alike]] = {}
        for group in self.groups:
            found.setdefault(group.pod.owner, []).append(group)
        return found
