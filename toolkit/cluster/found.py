"""The settled pods in one run. Most are never touched, and so never get a state of their own."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any

from toolkit.cluster import log
from toolkit.cluster.nodes import scalar_view
from toolkit.cluster.pods import RUNNING, PodState
from toolkit.formats.parts import Parts
from toolkit.model.pods import Pod
from toolkit.model.settled import Settled


class Found:
    """They are numbered by age, and enter the run in spans, between the other objects."""

    def __init__(self, settled: Settled) -> None:
        self.settled = settled
        self.gone: set[int] = set()  # released at some time, be it only in a trial
        self._pods: list[PodState | None] = [None] * len(settled.given)
        self._nodes = scalar_view(settled.nodes)
        self._firsts, self._dates = [0], [(0, 0)]  # each span's start, and what dates its pods

    def __getitem__(self, number: int) -> PodState:
        if (pod := self._pods[number]) is None:
            spec = self.settled.pods[number]
            pod = self._pods[number] = PodState(spec, spec.priority or 0, 0)
            pod.state, pod.node, pod.start = RUNNING, self._nodes[number], 0
            self._date(pod, number)
        return pod

    def __iter__(self) -> Iterator[PodState]:
        return map(self.__getitem__, range(len(self._pods)))

    def note_release(self, pod: PodState) -> None:
        number = self.settled.numbers.get(pod.key)
        if number is not None and self._pods[number] is pod:
            self.gone.add(number)

    def staying(self) -> list[PodState]:
        return [self[number] for number in range(len(self._pods)) if number not in self.gone]

    def departures(self) -> Iterator[tuple[Pod, int]]:
        """Each that is gone, as it was found and with its node then."""
        return ((self.settled.pods[number], self._nodes[number]) for number in sorted(self.gone))

    def enter(self, span: range, age: int, record: int) -> None:
        self._firsts.append(span.start)
        self._dates.append((age - span.start, record + 1 - 2 * span.start))
        if any(early := self._pods[span.start : span.stop]):
            for number, pod in zip(span, early):
                if pod:
                    self._date(pod, number)

    def clear(self) -> None:
        self._pods.clear()

    def _date(self, pod: PodState, number: int) -> None:
        age, record = self._dates[bisect_right(self._firsts, number) - 1]
        pod.age = pod.stamp = age + number
        pod.bound = record + 2 * number


class PodsByKey(MutableMapping[str, PodState]):
    """A dictionary in which a span of settled pods takes one entry."""

    def __init__(self, found: Found) -> None:
        self._found, self._numbers = found, found.settled.numbers
        self._others: dict[str, PodState] = {}
        self._order: dict[str | range, None] = {}
        self._instead: dict[str, PodState | None] = {}  # of a settled pod. None: it was deleted

    def enter(self, span: range, age: int, record: int) -> None:
        self._found.enter(span, age, record)
        self._order[span] = None

    def unsettled(self) -> Iterable[PodState]:
        gone = (self._found[number] for number in sorted(self._found.gone))
        return *self._others.values(), *filter(None, self._instead.values()), *gone

    def _is_in_a_span(self, key: str) -> bool:
        return key in self._numbers and self._instead.get(key, True) is not None

    def __contains__(self, key: object) -> bool:
        return key in self._others or self._is_in_a_span(str(key))

    def __getitem__(self, key: str) -> PodState:
        if self._is_in_a_span(key):
            return self._instead.get(key) or self._found[self._numbers[key]]
        return self._others[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if self._is_in_a_span(key) else self._others.get(key, default)

    def __setitem__(self, key: str, pod: PodState) -> None:
        if self._is_in_a_span(key):
            self._instead[key] = pod
        else:
            self._others[key], self._order[key] = pod, None

    def __delitem__(self, key: str) -> None:
        if self._is_in_a_span(key):
            self._instead[key] = None
        else:
            del self._others[key], self._order[key]

    def __iter__(self) -> Iterator[str]:
        specs = self._found.settled.pods
        for entry in self._order:
            if isinstance(entry, str):
                yield entry
            else:
                yield from filter(self._is_in_a_span, [specs[number].key for number in entry])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def clear(self) -> None:
        for entries in (self._others, self._order, self._instead):
            entries.clear()


def pods_by_key(found: Found) -> MutableMapping[str, PodState]:
    return PodsByKey(found) if found.settled.given else {}


def unsettled(pods: Mapping[str, PodState]) -> Iterable[PodState]:
    """It may leave out those that still run where they were found."""
    return pods.unsettled() if isinstance(pods, PodsByKey) else pods.values()


def records_of(settled: Settled) -> list[log.Record]:
    """Two for each pod: its creation, and its start."""

    def records() -> list[log.Record]:
        made: list[log.Record] = []
        for pod, node in zip(settled.pods, settled.nodes.tolist()):
            made.append((0, log.CREATED, pod.key, -1, (pod, pod.priority)))
            made.append((0, log.STARTED, pod.key, node, None))
        return made

    return settled.derived("records", records)


def spans_in(records: Sequence[log.Record], parts: Parts) -> dict[int, range]:
    """By where in a run's log the records of each begin."""
    spans, position = {}, 0
    for span in parts.oldest_first if parts.settled.given else ():
        if isinstance(span, range):
            position = records.index(records_of(parts.settled)[2 * span.start], position)
            spans[position] = span
            position += 2 * len(span)
    return spans
