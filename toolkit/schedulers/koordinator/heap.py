"""The legacy queue: a heap that compares keys as they are now, and is never sorted again."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from toolkit.cluster.pods import Entry
from toolkit.schedulers.kube.queue import ACTIVE, Queue
from toolkit.schedulers.moves import Moves


class LiveQueue(Queue):
    """Place i has the children 2i + 1 and 2i + 2. Nothing moves when a key changes."""

    def __init__(self, moves: Moves) -> None:
        super().__init__(moves)
        self.live_key: Callable[[Any], tuple[Any, ...]] = self._key
        self._heap: list[Entry] = []
        self._places: dict[Entry, int] = {}

    def fill(self, entries: Sequence[Entry]) -> None:
        self.activate(entries)

    def activate(self, entries: Sequence[Entry]) -> None:
        for entry in sorted(entries, key=attrgetter("stamp")):
            if entry.place is not None:
                self.remove(entry)
            entry.place, entry.heap_item = ACTIVE, (entry.stamp,)
            self._heap.append(entry)
            self._rise(len(self._heap) - 1)

    def remove(self, entry: Entry) -> None:
        if entry.place is ACTIVE:
            self._take_from(self._places[entry])
        super().remove(entry)

    def next_active(self) -> Entry | None:
        return self._take_from(0) if self._heap else None

    def active(self) -> list[Entry]:
        return sorted(self._heap, key=self._key)

    def _take_from(self, place: int) -> Entry:
        heap = self._heap
        entry, last = heap[place], heap.pop()
        del self._places[entry]
        if last is not entry:
            heap[place] = last
            if self._sink(place) == place:
                self._rise(place)
        return entry

    def _rise(self, place: int) -> None:
        heap, key = self._heap, self.live_key
        entry, own = heap[place], key(heap[place])
        while place and own < key(heap[parent := (place - 1) // 2]):
            heap[place], self._places[heap[parent]], place = heap[parent], place, parent
        heap[place], self._places[entry] = entry, place

    def _sink(self, place: int) -> int:
        heap, key = self._heap, self.live_key
        entry, own = heap[place], key(heap[place])
        while (child := 2 * place + 1) < len(heap):
            least = key(heap[child])
            if child + 1 < len(heap) and (right := key(heap[child + 1])) < least:
                child, least = child + 1, right
            if not least < own:
                break
            heap[place], self._places[heap[child]], place = heap[child], place, child
        heap[place], self._places[entry] = entry, place
        return place
