"""One cycle: the heads of the queues get their offers, and are settled one after another."""

from collections.abc import Iterator
from enum import Enum, auto
from math import inf

from toolkit.model.sharing.kueue import ANY, Allotment
from toolkit.schedulers.kueue.accounts import Account, Queue, Usage
from toolkit.schedulers.kueue.flavors import FIT, NO_FIT, Assigner, Offer
from toolkit.schedulers.kueue.jobs import Job
from toolkit.schedulers.kueue.victims import Victim


class Outcome(Enum):
    ADMITTED = auto()
    PREEMPTS = auto()
    REFUSED = auto()
    OVERLAPS = "Workload has overlapping preemption targets with another workload"
    OUTRUN = "Workload no longer fits after processing another workload"


def settle(offers: list[Offer], assigner: Assigner) -> list[tuple[Offer, Outcome]]:
    viable = [offer for offer in offers if offer.is_viable]
    if not viable or (len(viable) == 1 and not any(map(_reserves, offers))):  # order cannot matter
        return [(offer, _unopposed(offer)) for offer in offers]
    return _Cycle(assigner).settle(offers)


def _unopposed(offer: Offer) -> Outcome:
    return (
        Outcome.ADMITTED
        if offer.grade is FIT
        else Outcome.PREEMPTS
        if offer.victims
        else Outcome.REFUSED
    )


def _reserves(offer: Offer) -> bool:
    is_blocked = offer.grade is not NO_FIT and not offer.is_viable
    return is_blocked and offer.queue.spec.preemption.elsewhere != ANY


class _Cycle:
    """It only decides: at its end the books are as they were."""

    def __init__(self, assigner: Assigner) -> None:
        self._assigner, self._racks = assigner, assigner.racks
        self._claimed: dict[Job, Victim] = {}
        self._booked: list[tuple[Queue, Usage, list[Allotment]]] = []

    def settle(self, offers: list[Offer]) -> list[tuple[Offer, Outcome]]:
        by_age = sorted(offers, key=lambda offer: (-offer.job.priority, offer.job.age))
        in_order = _by_tournament(by_age) if self._assigner.strategies else _by_level(by_age)
        outcomes = [(offer, self._outcome(offer)) for offer in in_order]
        for queue, usage, allotments in self._booked:
            queue.add(usage, -1)
            self._racks.book(allotments, -1)
        return outcomes

    def _outcome(self, offer: Offer) -> Outcome:
        if not offer.is_viable:
            if _reserves(offer):
                self._book(offer, _reservation(offer))
            return Outcome.REFUSED
        if any(victim.job in self._claimed for victim in offer.victims):
            return Outcome.OVERLAPS
        gone = [*self._claimed.values(), *offer.victims]
        for victim in gone:
            victim.book(self._racks, -1)
        fits = offer.queue.has_room(offer.usage) and self._has_place(offer)
        for victim in gone:
            victim.book(self._racks, 1)
        if not fits:
            return Outcome.OUTRUN
        self._claimed |= {victim.job: victim for victim in offer.victims}
        self._book(offer, offer.usage)
        return _unopposed(offer)

    def _has_place(self, offer: Offer) -> bool:
        assigner = self._assigner
        flavors = ((assigner.topology_flavor(own), own) for own in offer.allotments if own.places)
        is_free = all(self._racks.has_room(flavor, own) for flavor, own in flavors if flavor)
        return is_free or not assigner.place(offer)

    def _book(self, offer: Offer, usage: Usage) -> None:
        offer.queue.add(usage)
        self._racks.book(offer.allotments)
        self._booked.append((offer.queue, usage, offer.allotments))


def _reservation(offer: Offer) -> Usage:
    """What a blocked head keeps others from borrowing."""
    reserved = {}
    for cell, amount in offer.usage.items():
        nominal, limit, _ = offer.queue.quotas[cell]
        left = nominal - offer.queue.used[cell]
        room = left + (inf if limit is None else limit) if offer.level else max(left, 0)
        reserved[cell] = int(min(amount, room))
    return reserved


def _by_level(by_age: list[Offer]) -> Iterator[Offer]:
    return iter(sorted(by_age, key=lambda offer: offer.level))


def _by_tournament(by_age: list[Offer]) -> Iterator[Offer]:
    """It is held anew after each, with the usage that those before have added."""
    left = {offer.queue: (position, offer) for position, offer in enumerate(by_age)}

    def winner(account: Account) -> tuple[int, Offer] | None:
        if isinstance(account, Queue):
            return left.get(account)
        entrants = [(child, own) for child in account.children if (own := winner(child))]
        ranked = [(_standing(child, own[1]), own) for child, own in entrants]
        return min(ranked)[1] if ranked else None

    while left:
        best = winner(next(iter(left)).root)
        assert best is not None
        yield left.pop(best[1].queue)[1]


def _standing(child: Account, offer: Offer) -> tuple[bool, tuple[bool, float]]:
    usage = {} if offer.grade is NO_FIT else offer.usage
    offer.queue.add(usage)
    standing = child.is_over(usage), child.share()
    offer.queue.add(usage, -1)
    return standing
