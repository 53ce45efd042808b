"""The pods that a dump finds running. They are most of it, and few what-ifs touch them."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from toolkit.kernels.arrays import Ints
from toolkit.model.events import Ref
from toolkit.model.pods import Pod

T = TypeVar("T")
_MODEST = 2**42  # a million such requests cannot overflow a sum
_OWN = "key", "created", "node", "started"
_in_common = itemgetter(*[place for place, name in enumerate(Pod._fields) if name not in _OWN])


def is_settled(pod: Pod) -> bool:
    """Whether it only takes its room, until something removes it."""
    is_given = pod.phase == "Running" and pod.node and pod.priority is not None
    has_more = pod.grant or pod.mounts or pod.disks or pod.claims or pod.shape.gpu_share
    has_more = has_more or max(pod.shape.request.values(), default=0) > _MODEST
    will_end = pod.terminating or pod.duration is not None
    return bool(is_given and not (has_more or will_end or (pod.membership and pod.membership.spec)))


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
        self.ids = frozenset(map(id, given))
        self._derived: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy's pods have other ids."""
        return Settled, (self.given, self.node_names)

    def derived(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Whoever gets it must not change it."""
        if key not in self._derived:
            self._derived[key] = work_out()
        found: T = self._derived[key]
        return found

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset([pod.key for pod in self.given])

    @cached_property
    def ages(self) -> list[tuple[float, int]]:
        """In order: when each was created, and its place among those `given`."""
        return sorted([(pod.created, place) for place, pod in enumerate(self.given)])

    @cached_property
    def places(self) -> Ints:
        return np.array([place for _, place in self.ages], dtype=np.int64)

    @cached_property
    def pods(self) -> list[Pod]:
        """Oldest first."""
        return [self.given[place] for _, place in self.ages]

    @cached_property
    def nodes(self) -> list[int]:
        """Of `pods`."""
        numbers: list[int] = self._given_nodes[self.places].tolist()
        return numbers

    @cached_property
    def _given_nodes(self) -> Ints:
        numbers = {name: number for number, name in enumerate(self.node_names)}
        return np.array([numbers[pod.node or ""] for pod in self.given], dtype=np.int64)

    @cached_property
    def groups(self) -> list[Alike]:
        """A dump lists replicas next to each other."""
        parts = list(map(_in_common, self.given))
        starts = [n for n, own in enumerate(parts) if not n or own != parts[n - 1]]
        keys = [pod.key for pod in self.given]
        return [
            Alike(self.given[start], keys[start:stop], self._given_nodes[start:stop])
            for start, stop in zip(starts, [*starts[1:], len(parts)])
        ]

    @cached_property
    def by_owner(self) -> dict[Ref | None, list[Alike]]:
        found: dict[Ref | None, list[Alike]] = {}
        for group in self.groups:
            found.setdefault(group.pod.owner, []).append(group)
        return found
