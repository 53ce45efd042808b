"""`capacity`: each queue deserves a set amount, borrows freely above it, and may be in a tree."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from math import inf

from toolkit.cluster.pods import PodState
from toolkit.kernels.shares import dominant_share_one
from toolkit.model.reasons import Code, Reason
from toolkit.model.sharing.queues import ROOT
from toolkit.model.trees import Tree
from toolkit.model.units import CPU, MEMORY, PODS
from toolkit.schedulers.volcano.jobs import Key, QueueBook, Sums, add, scaled
from toolkit.schedulers.volcano.plugins.sharing import (
    Sharing,
    first_over,
    guarantee_of,
    in_words,
    set_ceilings,
)


class Capacity(Sharing):
    name = "capacity"
    _version = -1

    def open(self) -> None:
        books = self.books
        if self._version != books.version:
            self._version = books.version
            self._plant()
        self._fault = self._tree.fault
        for parent in (
            queue for queue in books.present if queue.jobs and self._tree.children(queue.name)
        ):
            self._fault = f"a PodGroup is in the queue {parent.name}, which has children"
        parents = (queue for queue in books.present if self._tree.children(queue.name))
        self._at_the_start = {queue: self._share(queue) for queue in parents}

    def _plant(self) -> None:
        books, is_tree = self.books, self.settings.hierarchy
        specs = [queue.spec for queue in books.present if queue.spec and queue.name != ROOT]
        self._tree = Tree(
            {s.key: "" if s.parent == ROOT or not is_tree else s.parent for s in specs}, "queue"
        )
        families = [
            (self._tree.children(""), dict.fromkeys(books.total, inf) if is_tree else books.total)
        ]
        if ROOT in books.queues:
            books.queues[ROOT].ceiling = dict(families[0][1])
        for names, whole in families:
            set_ceilings(queues := [books.queues[name] for name in names], whole)
            families += [(self._tree.children(q.name), q.ceiling or {}) for q in queues]
        for queue in books.present:
            assert queue.spec is not None
            ceiling, own = {} if is_tree else queue.ceiling or {}, guarantee_of(queue)
            stated = {
                r: min(n, ceiling.get(r, inf)) for r, n in scaled(queue.spec.deserved).items()
            }
            queue.deserved = {r: max(stated.get(r, 0), own.get(r, 0)) for r in (*stated, *own)}

    def line_of(self, queue: QueueBook) -> list[QueueBook]:
        return [self.books.queues[name] for name in self._tree.line(queue.name)]

    def members_of(self, queue: QueueBook) -> list[QueueBook]:
        return [self.books.queues[name] for name in self._tree.family(queue.name)]

    def _held(self, queue: QueueBook) -> Sums:
        held: Sums = defaultdict(int)
        for member in self.members_of(queue):
            add(held, member.held)
        return held

    def _share(self, queue: QueueBook) -> tuple[float, bool]:
        if not any((deserved := queue.deserved or {}).values()):
            return 1.0, True
        return dominant_share_one(self._held(queue), deserved), False

    def queue_key(self, queue: QueueBook, rival: QueueBook) -> Key:
        """They are compared where their lines part. A parent's share is that of the start."""
        shared = self.line_of(rival)
        own = next((above for above in self.line_of(queue)[::-1] if above not in shared), queue)
        return -queue.spec.priority if queue.spec else 0, *(
            self._at_the_start.get(own) or self._share(own)
        )

    def kinship(self, queue: QueueBook, other: QueueBook) -> int:
        return len(set(self.line_of(queue)) & set(self.line_of(other)))

    def no_room(self, queue: QueueBook, amounts: Mapping[str, int]) -> Callable[[], Reason] | None:
        return self._no_room(self.line_of(queue), amounts)

    def _no_room(
        self, line: list[QueueBook], amounts: Mapping[str, int]
    ) -> Callable[[], Reason] | None:
        if self._fault:
            return partial(
                Reason, self.name, Code.HALTED, f"No queue has room, since {self._fault}"
            )
        if not line[0].is_open:
            return partial(self.closed, line[0])
        for queue in line:
            if resource := first_over(self._held(queue), amounts, queue.ceiling or {}):
                return partial(self._over_its_ceiling, queue, resource)
        return None

    def _over_its_ceiling(self, queue: QueueBook, resource: str) -> Reason:
        most = (queue.ceiling or {}).get(resource, 0)
        text = f"With it, the queue {queue.name} would be over its limit"
        text += f" of {in_words(resource, most)}"
        code = Code.ROOM if most >= self.books.total.get(resource, 0) else Code.QUOTA
        return Reason(self.name, code, text, False, (resource,))

    def _with_ancestors(self, queue: QueueBook) -> list[QueueBook]:
        return self.line_of(queue)[: 1 + self.settings.arguments.get("ancestorReclaimLevel", 0)]

    def is_entitled(self, queue: QueueBook, amounts: Mapping[str, int]) -> bool:
        return not self._no_room([queue], amounts) and any(
            self._held(own)[name] + amount <= (own.deserved or {}).get(name, 0)
            for own in self._with_ancestors(queue)
            for name, amount in amounts.items()
            if name != PODS
        )

    def reclaimable(self, evictor: PodState, suspects: list[PodState]) -> list[PodState]:
        books, named, left = self.books, [], dict[QueueBook, Sums]()
        wanted, ours = (
            books.amounts_of(evictor.shape),
            self._with_ancestors(books.job_of[evictor].queue),
        )
        for pod in suspects:
            amounts, line = (
                books.amounts_of(pod.shape),
                self._with_ancestors(books.job_of[pod].queue),
            )
            for queue in line:
                left[queue] = left.get(queue) or self._held(queue)
            asked = [name for name in amounts if name != PODS]
            own = [
                queue
                for step, queue in enumerate(line)
                if not step or ours[step : step + 1] != [queue]
            ]
            keeps = all(
                left[line[0]][r] - amounts.get(r, 0) >= n for r, n in guarantee_of(line[0]).items()
            )
            is_spared = set(line[1:]) & set(ours[1:]) and not (
                _deserves(line[0], asked) or _deserves(ours[0], list(wanted))
            )
            if (
                keeps
                and wanted.keys() & asked
                and not is_spared
                and all(_is_open(q, left[q], asked) for q in own)
            ):
                named.append(pod)
                for queue in line:
                    add(left[queue], amounts, -1)
        return named


def _deserves(queue: QueueBook, resources: list[str]) -> bool:
    return any((queue.deserved or {}).get(name) for name in resources)


def _is_open(queue: QueueBook, held: Sums, asked: list[str]) -> bool:
    """To the eviction of a pod that asks for those resources."""
    listed = {r: n for r, n in (queue.deserved or {}).items() if n or r not in (CPU, MEMORY)}
    return not _deserves(queue, asked) or any(held[r] > listed[r] for r in asked if r in listed)
