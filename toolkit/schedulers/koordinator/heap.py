"""The legacy queue: a heap that compares keys as they are now, and is never sorted again."""

from collections.abc import Callable, Collection, Sequence
from heapq import heappop, heappush
from operator import attrgetter
from typing import Any

from toolkit.cluster.pods import Entry, Gang
from toolkit.schedulers.kube.queue import ACTIVE, Queue
from toolkit.schedulers.moves import Moves

Item = tuple[Any, ...]  # a pod's key while its group holds nothing, and then the pod
KeyOf = Callable[[Item], Item]
_stamp_of = attrgetter("stamp")


class LiveQueue(Queue):
    """Place i has the children 2i + 1 and 2i + 2. Nothing moves when a key changes.

    Until a hold or an edit may have changed a key, the heap is *sound*, and `heapq` makes the very
    same moves. From then on they are made by hand, until it is empty.
    """

    def __init__(self, moves: Moves) -> None:
        super().__init__(moves)
        self.holds_any: Callable[[Gang], bool] = lambda gang: False
        self.holders: Collection[Entry] = ()
        self._always_by_hand = not (moves.takes_all and moves.placer.profile.cached)
        self._heap: list[Item] = []
        self._places: dict[Entry, int] | None = None  # None while it is sound
        self._edits = 0  # the clock's, when it was last empty

    def fill(self, entries: Sequence[Entry]) -> None:
        self.activate(entries)

    def bring_back(self, entries: list[Entry]) -> None:
        self.activate(entries)

    def activate(self, entries: Sequence[Entry]) -> None:
        heap = self._heap
        if not heap:
            self._places, self._edits = None, self._clock.edits
        key = self._key_by_hand()
        for entry in sorted(entries, key=_stamp_of):
            if entry.place is not None:
                self.remove(entry)
                key = self._key_by_hand()
            entry.place, entry.heap_item = ACTIVE, (entry.stamp,)
            if key is None:
                heappush(heap, _item_of(entry))
            else:
                heap.append(_item_of(entry))
                self._rise(len(heap) - 1, key)

    def remove(self, entry: Entry) -> None:
        if entry.place is ACTIVE:
            place, key = self._unsound()[entry], self._key_by_hand() or tuple
            if self._take_from(place, key) == place:
                self._rise(place, key)
        super().remove(entry)

    def next_active(self) -> Entry | None:
        if not (heap := self._heap):
            return None
        entry: Entry = heap[0][-1]
        if len(heap) > 1 and (key := self._key_by_hand()):
            self._take_from(0, key)
        else:
            heappop(heap)
        return entry

    def active(self) -> list[Entry]:
        return sorted([item[-1] for item in self._heap], key=self.key)

    # Keys.

    def _key_by_hand(self) -> KeyOf | None:
        """The cheapest way to each item's key as it is now. None leaves it to `heapq`."""
        if self._edits != self._clock.edits or self._always_by_hand:
            self._unsound()
            return self._key_afresh
        if self.holders:
            self._unsound()
            return self._live_key
        return None if self._places is None else tuple

    def _live_key(self, item: Item) -> Item:
        """The scalar twin of `legacy_keys`. Two pods of a group that waits are equal."""
        if (gang := item[-1].gang) is None:
            return item
        if gang.spec and gang.spec.group:
            waits = self.holds_any(gang)
            return (item[0], item[1], False, ",".join(gang.spec.group)) if waits else item
        return (item[0], item[1], False, gang.key) if gang.waiting else item

    def _key_afresh(self, item: Item) -> Item:
        return self._live_key(_item_of(item[-1]))

    # By hand.

    def _unsound(self) -> dict[Entry, int]:
        """Give up `heapq`. Returns each entry's place."""
        if self._places is None:
            self._places = {item[-1]: place for place, item in enumerate(self._heap)}
        return self._places

    def _take_from(self, place: int, key: KeyOf) -> int:
        """The last item takes the place, and sinks. Returns where it comes to rest, or -1."""
        heap, places = self._heap, self._unsound()
        item = heap.pop()
        if place == (size := len(heap)):
            return -1
        own = key(item)
        while (child := 2 * place + 1) < size:
            least = key(heap[child])
            if child + 1 < size and (right := key(heap[child + 1])) < least:
                child, least = child + 1, right
            if not least < own:
                break
            heap[place] = risen = heap[child]
            places[risen[-1]], place = place, child
        heap[place], places[item[-1]] = item, place
        return place

    def _rise(self, place: int, key: KeyOf) -> None:
        heap, places = self._heap, self._unsound()
        item = heap[place]
        own = key(item)
        while place and own < key(sunk := heap[parent := (place - 1) // 2]):
            heap[place], places[sunk[-1]], place = sunk, place, parent
        heap[place], places[item[-1]] = item, place


def _item_of(pod: Any) -> Item:
    return -pod.priority, -pod.pod.sub_priority, True, pod.stamp, pod
