"""A scenario's objects in their order, with each run of settled pods kept as one part.

A what-if passes those runs on without a look inside, so its cost does not grow with them.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, wraps
from itertools import groupby
from math import inf
from operator import itemgetter
from typing import Any, TypeVar

from toolkit.formats.identity import identity
from toolkit.formats.kinds.objects import Parsed
from toolkit.formats.text.wrappers import Raw
from toolkit.model.doubts import Dump
from toolkit.model.events import Object, Timeline
from toolkit.model.nodes import Node, Topology
from toolkit.model.pods import Pod
from toolkit.model.settings import SchedulerConfig, VolcanoConfig
from toolkit.model.settled import Settled, is_settled, rank_in_input

T = TypeVar("T")
Part = Parsed | list[Parsed]
_OF_NODES = Node, Topology
_NEVER_APPLIED = *_OF_NODES, Timeline, SchedulerConfig, VolcanoConfig, Dump


def whatever_the_nodes(work_out: Callable[[Any], T]) -> cached_property[T]:
    """A cached property that what-ifs share, if they only resize nodes. Its owner has `facts`."""

    @wraps(work_out)
    def shared(owner: Any) -> T:
        if work_out.__qualname__ not in owner.facts:
            owner.facts[work_out.__qualname__] = work_out(owner)
        found: T = owner.facts[work_out.__qualname__]
        return found

    return cached_property(shared)


class Parts:
    def __init__(self, parts: Iterable[Part], settled: Settled) -> None:
        self.facts: dict[str, Any] = {}
        self._parts, self.settled = list(parts), settled
        self.others = [part for part in self._parts if type(part) is Parsed]

    @classmethod
    def of(cls, items: Iterable[Parsed]) -> "Parts":
        items = list(items)
        names = _node_names(items)
        known = set(names)
        values = map(itemgetter(1), items)
        marks = [type(own) is Pod and own.node in known and is_settled(own) for own in values]
        if not any(marks):
            return cls(items, Settled([], names))
        parts: list[Part] = []
        pods: list[Pod] = []
        start = 0
        for are_settled, run in groupby(marks):
            some = items[start : (start := start + len(list(run)))]
            parts += [some] if are_settled else some
            pods += map(itemgetter(1), some) if are_settled else ()
        return cls(parts, Settled(pods, names))

    def __iter__(self) -> Iterator[Part]:
        return iter(self._parts)

    def replaced_by(self, parts: Iterable[Part]) -> "Parts":
        """Those of a what-if. They share the settled pods, if all are there and on their nodes."""
        new, names = Parts(parts, self.settled), self.settled.node_names
        count = sum([len(part) for part in new if type(part) is list])
        if count == len(self.settled.given) and (
            not count or _node_names(new.others)[: len(names)] == names
        ):
            return new
        return Parts.of(new.items)

    def changed(self, change: Callable[[Parsed], Parsed]) -> "Parts":
        """After a change that leaves the settled pods and the nodes alone."""
        return Parts([change(own) if type(own) is Parsed else own for own in self], self.settled)

    def with_nodes_resized(self, resize: Callable[[Parsed], Parsed]) -> "Parts":
        """Each Node and topology keeps all but its resources."""
        parts: list[Any] = self._parts.copy()
        for place in self._node_places:
            parts[place] = resize(parts[place])
        new = Parts(parts, self.settled)
        new.facts = self.facts
        return new

    @whatever_the_nodes
    def _node_places(self) -> list[int]:
        places = enumerate(self)
        return [n for n, own in places if type(own) is Parsed and type(own.value) in _OF_NODES]

    def one_by_one(self) -> "Parts":
        """With no pod taken for settled."""
        return Parts(self.items, Settled([], []))

    @cached_property
    def items(self) -> tuple[Parsed, ...]:
        items: list[Parsed] = []
        for part in self:
            items += part if isinstance(part, list) else [part]
        return tuple(items)

    @cached_property
    def by_identity(self) -> dict[object, Part]:
        return {(type(own) is Parsed and identity(own)) or object(): own for own in self}

    def _values(self) -> Iterator[tuple[int, Object]]:
        """Of the others, each after the number of settled pods that come before it."""
        passed = 0
        for part in self:
            if isinstance(part, list):
                passed += len(part)
            elif part.value is not None:
                yield passed, part.value

    @whatever_the_nodes
    def sample_pods(self) -> list[Pod]:
        """The pods, with one settled pod for each set of replicas."""
        found, groups, count = [], deque(self.settled.groups), 0
        for part in self:
            if not isinstance(part, list):
                if type(part.value) is Pod:
                    found.append(part.value)
                continue
            count += len(part)
            while count > 0:
                found.append(groups[0].pod)
                count -= len(groups.popleft().keys)
        return found

    @property
    def sample_objects(self) -> list[Raw]:
        """One of the settled pods for each set of replicas."""

        def samples() -> list[Raw]:
            wanted = {id(group.pod) for group in self.settled.groups}
            return [item.raw for item in self.items if id(item.value) in wanted] if wanted else []

        return self.settled.derived("objects", samples)

    @whatever_the_nodes
    def ranks(self) -> dict[str, int]:
        """Of the other pods."""
        pods = [(n, own) for n, own in self._values() if type(own) is Pod]
        return {pod.key: rank_in_input(passed, other) for other, (passed, pod) in enumerate(pods)}

    @whatever_the_nodes
    def oldest_first(self) -> list[Object | range]:
        """What is there at time 0 besides the nodes. Classes come before all that has an age.

        A range stands for those of the settled pods.
        """
        aged = [
            (getattr(value, "created", -inf), passed, value)
            for passed, value in self._values()
            if type(value) not in _NEVER_APPLIED
        ]
        aged.sort(key=itemgetter(0))
        count, start = len(self.settled.given), 0
        found: list[Object | range] = []
        for created, passed, value in aged:
            if start < count and start < (older := self.settled.count_older(created, passed)):
                found.append(range(start, start := older))
            found.append(value)
        return [*found, range(start, count)] if start < count else found


def _node_names(items: Sequence[Parsed]) -> list[str]:
    return [item.value.key for item in items if type(item.value) is Node]
