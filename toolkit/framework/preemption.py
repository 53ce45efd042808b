"""For a pod that fits nowhere: where would removing pods of lower priority help, and whom?"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import zip_longest

import numpy as np

from toolkit.cluster.columns import PRIORITY, Column, request_of
from toolkit.cluster.pods import PodState
from toolkit.cluster.residents import Residents
from toolkit.framework.nominees import entangled
from toolkit.framework.placer import Placer
from toolkit.framework.plugin import Filter, Toll
from toolkit.framework.trial import Trial
from toolkit.framework.verdicts import Verdicts
from toolkit.kernels.arrays import Bools, Ints
from toolkit.kernels.victims import choose_victims
from toolkit.model.reasons import Reason


class Search:
    """Tables here are (K, n): the pods on each of `nodes`, the most important first.

    Filters that are sums go to the kernel. Only nodes that fail another kind need a trial.
    """

    def __init__(
        self,
        verdicts: Verdicts,
        searched: Bools | None = None,
        only: tuple[Column, int] | None = None,
    ) -> None:
        """Of the pods of lower priority, it suspects `only` those with that value in a column."""
        self.placer, self.pod, self._verdicts = verdicts.placer, verdicts.pod, verdicts
        cluster = self.placer.cluster
        self.searched = verdicts.curable_nodes() if searched is None else searched
        self.nodes: Ints = np.zeros(0, dtype=np.int64)  # those with suspects
        self.failures: list[tuple[Reason, Ints]] = []  # even with all suspects gone
        self.hopeful, self._by_trial = np.zeros((2, cluster.size), dtype=np.bool_)
        self._sums: list[tuple[Ints, Ints]] = []  # what each toll has to spare then, and its shares
        if cluster.contents.has_priorities and self.residents.any_below(self.pod.priority):
            self._find_suspects(only)
        if len(self.nodes):
            self._look()

    @cached_property
    def residents(self) -> Residents:
        return self.placer.cluster.ledger(Residents)

    def table(self, column: Column) -> Ints:
        cells = self.residents.table(column, self.searched, self.pod.priority)
        return cells[: self._depth].take(self.nodes, 1)[::-1]

    def columns(self, nodes: int | Sequence[int] | Ints) -> Ints:
        """Where the tables have those nodes, which must be among `self.nodes`."""
        return self.nodes.searchsorted(nodes)

    def _find_suspects(self, only: tuple[Column, int] | None) -> None:
        priority = self.pod.priority
        priorities = self.residents.table(PRIORITY, self.searched, priority)
        nodes = ((priorities[0] < priority) & self.searched).nonzero()[0]
        lower = priorities.take(nodes, 1) < priority
        self.nodes, self._depth = nodes, int(np.count_nonzero(np.logical_or.reduce(lower, 1)))
        self.suspects = lower[: self._depth][::-1].copy()
        if only:
            suspects = self.suspects & (self.table(only[0]) == only[1])
            has_any = np.logical_or.reduce(suspects)
            self.nodes, self.suspects = nodes[has_any], suspects[:, has_any]

    def _look(self) -> None:
        filters, own = self._verdicts.filters, self._verdicts.own_filters
        self.hopeful[self.nodes] = True
        for rule in filters[: len(own)]:
            self._add_up(rule.tolls()) if rule.tolls else self._look_at(rule)
        for node in entangled(self.placer.cluster, self.placer.cache, self.pod, own):
            if self.hopeful[node]:
                self._by_trial[node], self.hopeful[node] = True, False
        for nodes in self._groups(self._by_trial):
            with _weighing(self.placer) as trial:
                trial.release(pod for node in nodes for pod in self.pods(node, self.suspects))
                verdicts = Verdicts(self.placer, self.pod, nodes)
            self.failures += verdicts.rejected.items()
            self.hopeful[verdicts.feasible] = True

    def _add_up(self, tolls: Sequence[Toll]) -> None:
        nodes = self.nodes
        hopeful = self.hopeful[nodes]
        for toll in tolls:
            is_short = hopeful & ((spare := toll.spare[nodes]) < 0)
            if toll.holders is not None or np.count_nonzero(is_short):
                having = is_short if toll.holders is None else hopeful & toll.holders[nodes]
                shares = self._shares(toll, having)
                spare += np.add.reduce(shares * self.suspects)
                self._sums.append((spare, shares))
                self._fail(toll.reason, nodes[hopeful & (spare < 0)])

    def _shares(self, toll: Toll, wanted: Bools) -> Ints:
        if isinstance(name := toll.share, str):
            return self.table(request_of(name))
        shares = np.zeros(self.suspects.shape, dtype=np.int64)
        for n in wanted.nonzero()[0].tolist():
            shares[self.suspects[:, n], n] = [*map(name, self.pods(self.nodes[n], self.suspects))]
        return shares

    def _look_at(self, rule: Filter) -> None:
        """Where it passes now, it will with fewer pods."""
        nodes = self.hopeful.nonzero()[0]
        failed = nodes[~rule.passes(nodes)] if len(nodes) else nodes
        for reason, rejected in rule.rejections(failed).items() if len(failed) else ():
            if reason.curable:
                self._by_trial[rejected], self.hopeful[rejected] = True, False
            else:
                self._fail(reason, rejected)

    def _fail(self, reason: Reason, nodes: Ints) -> None:
        if len(nodes):
            self.failures.append((reason, nodes))
            self.hopeful[nodes] = False

    def _groups(self, chosen: Bools) -> Iterable[Ints]:
        """Nodes can share a trial, unless a verdict on one depends on the pods of another."""
        nodes = chosen.nonzero()[0]
        return nodes[:, None] if not len(nodes) or not self._verdicts.is_local else [nodes]

    def pods(self, node: int, chosen: Bools) -> list[PodState]:
        """Those of one node that a table picks."""
        rows = chosen[:, self.columns(node)].nonzero()[0]
        return self.residents.at(int(node), (self._depth - 1 - rows).tolist())

    def victims(
        self, protected: Bools | None = None, more: Sequence[tuple[Ints, Ints]] = ()
    ) -> Bools:
        """On each of the `hopeful` nodes. `more` are sums that a suspect must also keep to."""
        victims = self._victims_by([*self._sums, *more], protected)
        for nodes in self._groups(self._by_trial & self.hopeful):
            first = np.zeros_like(victims) if protected is None else protected
            lines = [self.pods(n, first) + self.pods(n, self.suspects & ~first) for n in nodes]
            doomed = reprieve(self.placer, lines, self.fitting)
            for node, n in zip(nodes, self.columns(nodes)):
                victims[:, n] &= bool(more)
                suspects = self.pods(node, self.suspects)
                victims[self.suspects[:, n], n] |= [pod in doomed for pod in suspects]
        return victims

    def _victims_by(self, sums: Sequence[tuple[Ints, Ints]], protected: Bools | None) -> Bools:
        if not sums:
            return np.zeros(self.suspects.shape, np.bool_)
        spare, shares = map(np.array, zip(*sums))
        return choose_victims(spare, shares, self.suspects & self.hopeful[self.nodes], protected)

    def is_crowded(self) -> Bools:
        """(n,): whether it would not fit beside some one suspect, even with all others gone."""
        tight = [(self.suspects & (shares > spare)).any(axis=0) for spare, shares in self._sums]
        crowded: Bools = np.logical_or.reduce([self._by_trial[self.nodes], *tight])
        return crowded

    def fitting(self, nodes: Ints) -> Ints:
        return Verdicts(self.placer, self.pod, nodes).feasible


def reprieve(
    placer: Placer, lines: Sequence[Sequence[PodState]], fitting: Callable[[Ints], Ints]
) -> set[PodState]:
    """Remove each node's line of pods, and put them back in order. Returns those that must go."""
    places = {pod: (pod.node, pod.grant) for line in lines for pod in line}
    doomed: set[PodState] = set()
    with _weighing(placer) as trial:
        trial.release(places)
        for step in zip_longest(*lines):
            pods = list(filter(None, step))
            for pod in pods:
                trial.book(pod, *places[pod])
            fits = set(fitting(np.array([pod.node for pod in pods])).tolist())
            doomed.update(failed := [pod for pod in pods if pod.node not in fits])
            trial.release(failed)
    return doomed


@contextmanager
def _weighing(placer: Placer) -> Iterator[Trial]:
    placer.cluster.weighs_victims = True
    try:
        with Trial(placer) as trial:
            yield trial
    finally:
        placer.cluster.weighs_victims = False
