"""The quota of a tree of cohorts and queues, and how much of it is in use."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from math import inf
from operator import attrgetter

from toolkit.model.sharing.kueue import Cell, ClusterQueue, Cohort, cohort_tree
from toolkit.schedulers.kueue.jobs import Job

Usage = Mapping[Cell, int]
Share = tuple[bool, float]  # one with a weight of 0 ranks above all others


class Account:
    """A cohort's or a queue's. All its figures are by cell."""

    def __init__(self, spec: Cohort | ClusterQueue, parent: "Account | None") -> None:
        self.name, self.weight, self.parent, self.quotas = (
            spec.key,
            spec.weight,
            parent,
            spec.quotas,
        )
        self.children: list[Account] = []
        self.line: list[Account] = [self, *(parent.line if parent else ())]
        self.root, self.height = self.line[-1], 0
        self.queues: list[Queue] = []  # all under it
        self.total = defaultdict(int, {cell: own.nominal for cell, own in spec.quotas.items()})
        self.kept: defaultdict[Cell, int] = defaultdict(int)  # what it never lends
        self.used: defaultdict[Cell, int] = defaultdict(int)
        self.known_free: dict[Queue, dict[Cell, int]] = {}  # at a root, until its use changes
        self._may_borrow = {
            cell: own.borrowing_limit
            for cell, own in spec.quotas.items()
            if own.borrowing_limit is not None
        }

    def lend(self) -> None:
        """Offer its quota to its parent, once its children have offered theirs."""
        for cell, quota in self.quotas.items():
            if quota.lending_limit is not None:
                self.kept[cell] = max(self.total[cell] - quota.lending_limit, 0)
        if parent := self.parent:
            parent.children.append(self)
            parent.queues += self.queues
            parent.height = max(parent.height, self.height + 1)
            for cell, total in self.total.items():
                parent.total[cell] += total - self.kept[cell]

    def add(self, usage: Usage, sign: int = 1) -> None:
        self.root.known_free.clear()
        for cell, amount in usage.items():
            amount *= sign
            for account in self.line:
                before = account.used[cell]
                account.used[cell] = after = before + amount
                if kept := account.kept[cell]:
                    amount = max(after - kept, 0) - max(before - kept, 0)

    def spare(self, cell: Cell) -> int:
        return max(self.kept[cell] - self.used[cell], 0)

    def free(self, cell: Cell) -> int:
        """Below 0 where more is in use than may be."""
        if self.parent is None:
            return self.total[cell] - self.used[cell]
        kept, used, above = self.kept[cell], self.used[cell], self.parent.free(cell)
        if cell in self._may_borrow:
            above = min(above, self.total[cell] - max(used, kept) + self._may_borrow[cell])
        return above + kept - used if kept > used else above

    @cached_property
    def most(self) -> defaultdict[Cell, int]:
        """What it could use if nobody else used any."""
        if self.parent is None:
            return self.total
        most: defaultdict[Cell, int] = defaultdict(int)
        for cell, above in list(self.parent.most.items()):
            limit = self.total[cell] + self._may_borrow.get(cell, inf)
            most[cell] = int(min(self.kept[cell] + above, limit))
        return most

    def is_over(self, cells: Iterable[Cell]) -> bool:
        for cell in cells:  # noqa: SIM110, since a generator takes thrice as long
            if self.used[cell] > self.total[cell]:
                return True
        return False

    def level(self, cell: Cell, amount: int) -> tuple[int, bool]:
        """From how high it would borrow, and whether that is below the root."""
        for account in self.line:
            if account.used[cell] + amount <= account.total[cell]:
                break
            amount -= account.spare(cell)
        return account.height, account.parent is not None

    def share(self) -> Share:
        """Of what its parent can lend, the largest part that it borrows, by its weight."""
        if self.parent is None:
            return False, 0
        borrowed: dict[str, int] = {}
        for cell, used in self.used.items():
            if used > self.total[cell]:
                borrowed[cell[1]] = borrowed.get(cell[1], 0) + used - self.total[cell]
        lendable = self.parent.by_resource
        share = max((1000 * n / lendable[r] for r, n in borrowed.items() if lendable[r]), default=0)
        return (False, share / self.weight) if self.weight else (share > 0, share)

    @cached_property
    def by_resource(self) -> defaultdict[str, int]:
        return by_resource(self.most)

    def branches(self, other: "Account") -> tuple["Account", "Account"]:
        """The two children of their lowest common ancestor, its own first."""
        return next(
            pair for pair in zip(self.line[::-1], other.line[::-1]) if pair[0] is not pair[1]
        )


class Queue(Account):
    def __init__(self, spec: ClusterQueue, parent: Account | None, *, is_active: bool) -> None:
        super().__init__(spec, parent)
        self.spec, self.is_active, self.queues = spec, is_active, [self]
        self.jobs: dict[Job, Usage] = {}  # the admitted ones

    @property
    def lowest_priority(self) -> float:
        return min(map(attrgetter("priority"), self.jobs), default=inf)

    def all_free(self) -> dict[Cell, int]:
        if (found := self.root.known_free.get(self)) is None:
            found = self.root.known_free[self] = {cell: self.free(cell) for cell in self.quotas}
        return found

    def has_room(self, usage: Usage) -> bool:
        return all(amount <= max(self.free(cell), 0) for cell, amount in usage.items())


def by_resource(amounts: Usage) -> defaultdict[str, int]:
    sums: defaultdict[str, int] = defaultdict(int)
    for (_, resource), amount in amounts.items():
        sums[resource] += amount
    return sums


def open_accounts(
    cohorts: Mapping[str, Cohort], queues: Mapping[str, ClusterQueue], inactive: set[str]
) -> tuple[dict[str, Account], dict[str, Queue]]:
    tree, above = cohort_tree(cohorts, queues), dict[str, Account]()
    for name in tree.family("")[1:]:
        spec = cohorts.get(name) or Cohort(name, "", {})
        above[name] = Account(spec, above.get(tree.parents[name]))
    leaves = {
        name: Queue(spec, above.get(spec.parent), is_active=name not in inactive)
        for name, spec in queues.items()
    }
    for account in (*leaves.values(), *reversed(above.values())):
        account.lend()
    return above, leaves
