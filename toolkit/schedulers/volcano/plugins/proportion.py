"""`proportion`: queues share the cluster by weight, and none may hold more than its share."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.kernels.shares import CRUMB, dominant_share_one, share_by_weight
from toolkit.model.reasons import Code, Reason
from toolkit.model.units import PODS
from toolkit.schedulers.volcano.jobs import Key, QueueBook, Sums, add
from toolkit.schedulers.volcano.plugins.sharing import (
    Sharing,
    first_over,
    guarantee_of,
    in_words,
    set_ceilings,
)


class Proportion(Sharing):
    name = "proportion"
    _version = -1

    def open(self) -> None:
        books = self.books
        if self._version != books.version:
            self._version = books.version
            set_ceilings(books.present, books.total)
        if books.demand_changed:
            busy = [queue for queue in books.present if queue.jobs]
            shares = dict(zip(busy, self._shares(busy)))
            for queue in books.present:
                if (
                    deserved := shares.get(queue, dict.fromkeys(books.total, 0.0))
                ) != queue.deserved:
                    queue.deserved, books.changed_queues[queue] = deserved, None

    def _shares(self, queues: list[QueueBook]) -> list[dict[str, float]]:
        total = self.books.total
        if not queues:
            return []
        if len(queues) == 1:  # with nobody to share with, one round settles it
            (queue,), own = queues, guarantee_of(queues[0])
            most = (queue.ceiling or {}).items()
            return [{r: max(min(n, total[r], queue.asked[r]), own.get(r, 0)) for r, n in most}]

        def table(amounts_of: Callable[[QueueBook], Mapping[str, float] | None]) -> np.ndarray:
            rows = (amounts_of(queue) or {} for queue in queues)
            return np.array(
                [[row.get(name, 0) for name in total] for row in rows], dtype=np.float64
            )

        deserved = share_by_weight(
            list(total.values()),
            [queue.spec.weight if queue.spec else 1 for queue in queues],
            table(lambda queue: queue.asked),
            table(lambda queue: queue.ceiling),
            table(guarantee_of),
            [name != PODS for name in total],
        )
        return [dict(zip(total, row)) for row in deserved.tolist()]

    def queue_key(self, queue: QueueBook, rival: QueueBook) -> Key:
        share = dominant_share_one(queue.held, queue.deserved or {})
        return -queue.spec.priority if queue.spec else 0, share

    def no_room(self, queue: QueueBook, amounts: Mapping[str, int]) -> Callable[[], Reason] | None:
        if not queue.is_open:
            return partial(self.closed, queue)
        resource = first_over(queue.held, amounts, queue.deserved or {})
        return partial(self._over_its_share, queue, resource) if resource else None

    def _over_its_share(self, queue: QueueBook, resource: str) -> Reason:
        share, total = (queue.deserved or {}).get(resource, 0), self.books.total.get(resource, 0)
        is_capped = share >= (queue.ceiling or {}).get(resource, 0)
        words = f"may hold {in_words(resource, share)}"
        words += (
            ", by its capability or others' guarantees" if is_capped else ", its share by weight"
        )
        code = Code.ROOM if share >= total else Code.QUOTA if is_capped else Code.SHARE
        text = f"With it, its queue {queue.name} would hold too much: it {words}"
        return Reason(self.name, code, text, False, (resource,))

    def is_entitled(self, queue: QueueBook, amounts: Mapping[str, int]) -> bool:
        return not self.no_room(queue, amounts)

    def reclaimable(self, evictor: PodState, suspects: list[PodState]) -> list[PodState]:
        named, left = [], dict[QueueBook, Sums]()
        for pod in suspects:
            queue = self.books.job_of[pod].queue
            held, deserved = left.setdefault(queue, queue.held.copy()), queue.deserved or {}
            if any(amount >= deserved.get(name, 0) + CRUMB for name, amount in held.items()):
                add(held, self.books.amounts_of(pod.shape), -1)
                named.append(pod)
        return named
