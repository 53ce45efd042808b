"""Preemption inside a quota."""

from collections.abc import Iterator

import numpy as np

from toolkit.cluster.columns import Column, request_of
from toolkit.framework.post_filters import NOT_HELPFUL, DefaultPreemption, Misfit
from toolkit.framework.preemption import Search
from toolkit.kernels.arrays import Bools
from toolkit.model.reasons import QUOTE
from toolkit.model.sharing.elastic_quota import DEFAULT, ElasticQuota
from toolkit.schedulers.koordinator.quotas.books import PLUGIN, Book, QuotaBooks, is_preemptible

MAX_NAMED = 50  # the real message names every node, and so can run to megabytes


def _book_of(misfit: Misfit) -> Book | None:
    if not misfit.cluster.of_kind(ElasticQuota.kind):
        return None
    books = misfit.cluster.ledger(QuotaBooks)
    book = books.of(misfit.pod)
    return None if book and book.spec.key == DEFAULT and books.arguments.spares_default else book


class QuotaPreemption(DefaultPreemption):
    name = PLUGIN

    def remark(self, misfit: Misfit) -> str | None:
        return f"preemption: {misfit.ineligibility or misfit.tally(self._counts(misfit))}"

    def _counts(self, misfit: Misfit) -> Iterator[tuple[str, int]]:
        searched = np.flatnonzero(misfit.searched).tolist()
        if len(searched) > MAX_NAMED:
            yield f"No victims found for preemptor pod {QUOTE}", len(searched)
        for node in () if len(searched) > MAX_NAMED else searched:
            name = misfit.cluster.nodes.names[node]
            yield f"No victims found on node {name} for preemptor pod {QUOTE}", 1
        yield NOT_HELPFUL, misfit.verdicts.node_count - len(searched)

    def search(self, misfit: Misfit) -> Search | None:
        if (book := _book_of(misfit)) is None:
            return None
        books = misfit.cluster.ledger(QuotaBooks)
        column = Column(
            ("quota", books.version),
            lambda p: own.code if (own := books.of(p)) and is_preemptible(p) else -1,
        )
        return Search(misfit.verdicts, misfit.searched, (column, book.code))

    def victims(self, misfit: Misfit, search: Search, protected: Bools | None) -> Bools:
        """Nothing checks that they are enough for the quota."""
        book = _book_of(misfit)
        assert book is not None
        sums, stays_over = [], np.zeros(len(search.nodes), dtype=np.bool_)
        for name, amount in () if book.is_built_in else book.request_of(misfit.pod).items():
            shares = search.table(request_of(name)) * search.suspects
            spare = book.runtime.get(name, 0) - book.used[name] - amount + shares.sum(axis=0)
            sums.append((spare, shares))
            stays_over |= spare < 0
        is_fault = stays_over & search.is_crowded()  # upstream would remove such a pod twice
        victims: Bools = search.victims(protected, sums) & ~is_fault
        return victims
