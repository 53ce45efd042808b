"""Whom a job evicts for its quota: by priority and ownership, or by fair shares."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from toolkit.model.sharing.kueue import ANY, FINAL_SHARE, LOWER_OR_NEWER, NEVER, Cell
from toolkit.schedulers.kueue.accounts import Account, Queue, Usage
from toolkit.schedulers.kueue.jobs import Job
from toolkit.schedulers.kueue.racks import Racks


class Victim(NamedTuple):
    job: Job
    queue: Queue

    def book(self, racks: Racks, sign: int) -> None:
        """Take what it holds off the books, or put it back."""
        assert self.job.admission is not None
        self.queue.add(self.job.admission.usage, sign)
        racks.book(self.job.admission.allotments, sign)


class Search:
    """It leaves the books as it found them."""

    def __init__(
        self,
        job: Job,
        queue: Queue,
        usage: Usage,
        short: Collection[Cell],
        racks: Racks,
        can_place: Callable[[], bool] | None = None,
    ) -> None:
        self.job, self.queue, self.usage, self.short = job, queue, usage, short
        self.racks, self.can_place, self.policy = racks, can_place, queue.spec.preemption

    def victims(self, strategies: tuple[str, ...]) -> list[Victim]:
        return self._fair(strategies) if strategies else self._classic()

    def _candidates(self, queue: Queue) -> list[Victim]:
        policy = self.policy.at_home if queue is self.queue else self.policy.elsewhere
        if policy == NEVER or not queue.is_active:
            return []
        priority, age, short = self.job.priority, self.job.age, self.short
        return [
            Victim(job, queue)
            for job, held in queue.jobs.items()
            if policy == ANY
            or job.priority < priority
            or (policy == LOWER_OR_NEWER and job.priority == priority and job.age > age)
            if not held.keys().isdisjoint(short)
        ]

    def _order(self, victim: Victim) -> tuple[bool, int, int, float]:
        time, stamp = victim.job.admitted_at
        return victim.queue is self.queue, victim.job.priority, -time, -stamp

    def _borrowers(self) -> list[Queue]:
        others = self.queue.root.queues if self.policy.elsewhere != NEVER else ()
        return [own for own in others if own is not self.queue and own.is_over(self.short)]

    def _has_room(self, *, may_borrow: bool = True) -> bool:
        queue, usage = self.queue, self.usage
        if not may_borrow and any(queue.used[c] + n > queue.total[c] for c, n in usage.items()):
            return False
        return queue.has_room(usage) and (self.can_place is None or self.can_place())

    def _fewest(self, removed: list[Victim], *, may_borrow: bool = True) -> list[Victim]:
        """Those of the removed that cannot stay, once there is room."""
        needed = removed[-1:]
        for victim in reversed(removed[:-1]):
            victim.book(self.racks, 1)
            if not self._has_room(may_borrow=may_borrow):
                victim.book(self.racks, -1)
                needed.append(victim)
        self._restore(needed)
        return needed

    def _restore(self, removed: Iterable[Victim]) -> None:
        for victim in removed:
            victim.book(self.racks, 1)

    # The classic search.

    def _classic(self) -> list[Victim]:
        own, queue, policy = self._candidates(self.queue), self.queue, self.policy
        owned_up_to = self._lowest_owner()
        if not (own or owned_up_to or policy.while_borrowing):
            return []
        outranked: list[Victim] = []
        others: list[Victim] = []
        for borrower in filter(self._still_borrows, self._borrowers()):
            is_outranked = owned_up_to and owned_up_to not in borrower.line
            (outranked if is_outranked else others).extend(self._candidates(borrower))
        is_full = any(queue.used[cell] >= queue.total[cell] for cell in self.short)
        if not (outranked or others) or (is_full and not policy.while_borrowing):
            passes = [True]
        else:
            passes = [True, False] if outranked or policy.while_borrowing else [False, True]
        for may_borrow in passes:
            allowed = [v for v in others if not may_borrow or self._may_evict_to_borrow(v.job)]
            lots = (v for lot in (outranked, allowed, own) for v in sorted(lot, key=self._order))
            if victims := self._pass(lots, may_borrow=may_borrow):
                return victims
        return []

    def _lowest_owner(self) -> Account | None:
        """Below the root, the first on its line whose own quota has room for the request."""
        usage = self.usage
        for account in self.queue.line[:-1]:
            if all(account.used[cell] + n <= account.total[cell] for cell, n in usage.items()):
                return account
            usage = {cell: max(n - account.spare(cell), 0) for cell, n in usage.items()}
        return None

    def _still_borrows(self, other: Queue) -> bool:
        """It, and each cohort above it that is not above the preemptor too."""
        return all(own.is_over(self.short) for own in other.line if own not in self.queue.line)

    def _may_evict_to_borrow(self, job: Job) -> bool:
        limit = self.policy.up_to_priority
        is_low = job.priority < self.job.priority and (limit is None or job.priority <= limit)
        return self.policy.while_borrowing and is_low

    def _pass(self, candidates: Iterable[Victim], *, may_borrow: bool) -> list[Victim]:
        removed = []
        for victim in candidates:
            if victim.queue is self.queue or self._still_borrows(victim.queue):
                victim.book(self.racks, -1)
                removed.append(victim)
                if self._has_room(may_borrow=may_borrow):
                    return self._fewest(removed, may_borrow=may_borrow)
        self._restore(removed)
        return []

    # Fair sharing.

    def _fair(self, strategies: tuple[str, ...]) -> list[Victim]:
        queue, removed = self.queue, []
        lines = {
            own: sorted(self._candidates(own), key=self._order, reverse=True)
            for own in (queue, *self._borrowers())
        }
        queue.add(self.usage)  # shares count the request, and room does not
        for victim in self._by_shares(lines, strategies):
            victim.book(self.racks, -1)
            removed.append(victim)
            queue.add(self.usage, -1)
            if self._has_room():
                return self._fewest(removed)
            queue.add(self.usage)
        queue.add(self.usage, -1)
        self._restore(removed)
        return []

    def _by_shares(
        self, lines: dict[Queue, list[Victim]], strategies: tuple[str, ...]
    ) -> Iterator[Victim]:
        """Each line has its first candidate last."""
        is_entitled, aside = not self.queue.is_over(self.short), dict[Queue, list[Victim]]()
        while target := self._greediest(self.queue.root, lines):
            while lines[target]:
                victim = lines[target].pop()
                if target is self.queue or is_entitled or self._is_fair(victim, strategies[0]):
                    yield victim
                    break
                aside.setdefault(target, []).insert(0, victim)
        while strategies[1:] and (target := self._greediest(self.queue.root, aside)):
            if self._is_fair(victim := aside.pop(target)[-1], strategies[1]):
                yield victim

    def _greediest(self, account: Account, lines: dict[Queue, list[Victim]]) -> Queue | None:
        if isinstance(account, Queue):
            return account if lines.get(account) else None
        found = {
            child: target
            for child in account.children
            if child in self.queue.line or child.is_over(list(child.used))
            if (target := self._greediest(child, lines))
        }
        in_order = sorted(found, key=lambda child: self._order(lines[found[child]][-1]))
        best = max(
            in_order, key=lambda child: (child.share(), child is not found[child]), default=None
        )
        return found[best] if best else None

    def _is_fair(self, victim: Victim, strategy: str) -> bool:
        ours, theirs = self.queue.branches(victim.queue)
        if strategy != FINAL_SHARE:
            return ours.share() < theirs.share()
        victim.book(self.racks, -1)
        is_fair = ours.share() <= theirs.share()
        victim.book(self.racks, 1)
        return is_fair
