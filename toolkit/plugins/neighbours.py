"""How many pods of some description each node has, kept up to date as pods come and go."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from operator import attrgetter
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from toolkit.cluster.changes import ROOM_CHANGES, Change
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.found import Found
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.nodes import Nodes, scalar_view
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Pod
from toolkit.model.selectors import Selector
from toolkit.model.settled import Alike, Settled

T = TypeVar("T")
# A verdict on one node then depends on the pods of others.
NEIGHBOUR_CHANGES = ROOM_CHANGES | {Change.POD_STARTED, Change.NODE_GONE}
MAX_KINDS = 500  # of pod, for which a rule keeps what it has worked out
MAX_COUNTS = 2 * MAX_KINDS  # that a ledger keeps, since each is as large as the cluster
Label = tuple[str, str] | None
_kind_of = attrgetter("shape", "affinity", "spread")


def anchors(selector: Selector | None, crowd: Callable[[Label], int]) -> list[Label]:
    """Labels of which a selected pod must have one: the least crowded. None stands for any pod."""
    choices: list[list[Label]] = [
        [(wanted.key, value) for value in set(wanted.values)]
        for wanted in selector or ()
        if wanted.operator == "In"
    ]
    if len(choices) == 1:
        return choices[0]
    anyone: list[Label] = [] if selector is None else [None]
    return min(choices, key=lambda labels: sum(map(crowd, labels)), default=anyone)


def labels_of(pod: Pod) -> list[Label]:
    return [None, *pod.labels.items()]


class Census(Ledger):
    """Counts are filed under their anchors, so a pod meets only those that might include it."""

    def __init__(self, cluster: Cluster) -> None:
        self._size, self._keys = cluster.size, set(cluster.contents.selected_labels)
        self._last: tuple[object, list[Label]] = None, []
        self._counts: dict[Hashable, Ints] = {}
        self._watching: dict[Label, list[tuple[Callable[[Pod], bool], Any]]] = {}
        self._placed: defaultdict[Label, dict[PodState, None]] = defaultdict(dict)
        self._found: Mapping[Label, list[Alike]] = {}
        self._left: defaultdict[Label, list[tuple[Pod, int]]] = defaultdict(list)  # of those found
        self.version = 0  # it rises when the counts are dropped

    def trim(self) -> None:
        if len(self._counts) > MAX_COUNTS:
            self._counts, self._watching, self.version = {}, {}, self.version + 1

    def count(self, key: Hashable, selector: Selector | None, test: Callable[[Pod], bool]) -> Ints:
        """(N,): the placed pods that pass `test`, all of which meet the selector.

        It is kept up to date for as long as the `version` stays.
        """
        if (counts := self._counts.get(key)) is None:
            counts = self._counts[key] = np.zeros(self._size, dtype=np.int64)
            filed = selector and tuple([own for own in selector if own.key in self._keys])
            for label in anchors(filed, self._crowd):
                self._watching.setdefault(label, []).append((test, scalar_view(counts)))
                for group in self._found.get(label, ()):
                    if test(group.pod):
                        np.add.at(counts, group.nodes, 1)
                for placed in self._placed.get(label, ()):
                    counts[placed.node] += test(placed.pod)
                for pod, node in self._left.get(label, ()):
                    counts[node] -= test(pod)
        return counts

    def _crowd(self, label: Label) -> int:
        return sum([len(own.get(label, ())) for own in (self._placed, self._found, self._watching)])

    def book_found(self, found: Found) -> None:
        self._found = found.settled.derived(Census, lambda: _by_label(found.settled))
        for pod, node in found.departures():
            for label in self._filed_under(pod):
                self._left[label].append((pod, node))

    def book(self, pod: PodState) -> None:
        spec = pod.pod
        for label in self._filed_under(spec):
            self._placed[label][pod] = None
            for test, counts in self._watching.get(label, ()):
                if test(spec):
                    counts[pod.node] += 1

    def release(self, pod: PodState) -> None:
        spec = pod.pod
        for label in self._filed_under(spec):
            if label not in self._placed or self._placed[label].pop(pod, True):
                self._left[label].append((spec, pod.node))
            for test, counts in self._watching.get(label, ()):
                if test(spec):
                    counts[pod.node] -= 1

    def _filed_under(self, pod: Pod) -> list[Label]:
        """None, and those of its labels that the input's selectors ask about."""
        if pod.labels is not self._last[0]:  # replicas share theirs
            asked = [label for label in pod.labels.items() if label[0] in self._keys]
            self._last = pod.labels, [None, *asked]
        return self._last[1]


def _by_label(settled: Settled) -> dict[Label, list[Alike]]:
    filed: dict[Label, list[Alike]] = {}
    for group in settled.groups:
        for label in labels_of(group.pod):
            filed.setdefault(label, []).append(group)
    return filed


class Counting(Protocol):
    version: int

    def trim(self) -> None: ...


class ByKind(Generic[T]):
    """What a rule works out once for all the replicas of a pod.

    It is kept until an object changes, or the version of one of the `ledgers` that it counts by.
    """

    def __init__(self, cluster: Cluster, work_out: Callable[[Pod], T], *ledgers: Counting) -> None:
        self._work_out, self._ledgers = work_out, ledgers
        self._edits, self._version = cluster.edits, -1
        self._known: dict[Hashable, T] = {}
        self._last: tuple[object, T] | None = None  # comparing with it is quicker than hashing

    def get(self, pod: Pod) -> T:
        self._heed_changes()
        kind = _kind_of(pod), pod.owner or pod.namespace
        if self._last is None or self._last[0] != (kind, pod.labels):
            key = kind, *pod.labels.items()
            if (known := self._known.get(key)) is None:
                for ledger in self._ledgers:
                    ledger.trim()
                self._heed_changes()
                known = self._known[key] = self._work_out(pod)
            self._last = (kind, pod.labels), known
        return self._last[1]

    def _heed_changes(self) -> None:
        version = len(self._edits)
        for ledger in self._ledgers:
            version += ledger.version
        if version != self._version or len(self._known) > MAX_KINDS:
            self._version, self._known, self._last = version, {}, None


class Areas:
    """The nodes, grouped by their value of one label. Area 0 has those without it."""

    def __init__(self, nodes: Nodes, key: str) -> None:
        self.codes, values = nodes.label(key)
        self.count = len(values)
        self.labelled: Bools = self.codes > 0
        self.are_nodes = self.count > len(self.codes)  # each node has a value of its own

    def sums(self, per_node: Ints) -> Ints:
        """For each area, and 0 for area 0."""
        sums = np.bincount(self.codes, per_node, self.count).astype(np.int64)
        sums[0] = 0
        return sums

    def around(self, per_node: Ints) -> Ints:
        """(N,): the sum over each node's area. It may be `per_node` itself."""
        return per_node if self.are_nodes else self.sums(per_node)[self.codes]


def areas_by(cluster: Cluster, key: str) -> Areas:
    return cluster.nodes.of_traits((Areas, key), lambda: Areas(cluster.nodes, key))
