"""Finds a pod its node, by a profile's filters and scores."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from hashlib import blake2b

import numpy as np

from toolkit.cluster.changes import ROOM_CHANGES, Change
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.framework.cache import Cache
from toolkit.framework.needs import Needs
from toolkit.framework.nominees import bar_kept_nodes
from toolkit.framework.plugin import Reserve
from toolkit.framework.profile import Checks, Profile, Rules, checks_of, filters_of
from toolkit.framework.rows import Row
from toolkit.framework.sampling import Sampler
from toolkit.kernels.arrays import Bools, Column, Ints
from toolkit.model.pods import DEFAULT_SCHEDULER, Grant
from toolkit.model.reasons import Reason

_NO_GRANT, _NO_NODES = Grant(), np.zeros(0, dtype=np.int64)


class Placer:
    def __init__(self, cluster: Cluster, profile: Profile, seed: int | None = None) -> None:
        self.cluster, self.profile = cluster, profile
        self._seed = 0 if seed is None and profile.random_ties else seed
        self._nominations = cluster.nominations
        self.rules = Rules(cluster, profile)
        self.cache = Cache(cluster, self.rules, profile)
        percentage = profile.settings.percentage_of_nodes
        self.sampler = None if percentage in (None, 100) else Sampler(cluster, percentage or 0)
        self.others = {
            name: Placer(cluster, replace(other, cached=profile.cached, profiles={}), seed)
            for name, other in profile.profiles.items()
        }
        if DEFAULT_SCHEDULER in self.others:
            self.others[""] = self.others[DEFAULT_SCHEDULER]
        self.samplers = [p.sampler for p in (self, *self.others.values()) if p.sampler]
        needs = {name: other.needs for name, other in self.others.items()}
        self.needs: Needs = Needs(
            cluster, self.rules, self.cache, needs, samples=bool(self.sampler)
        )
        self._takes_first_best = not (self.rules.non_local or self.sampler) and self._seed is None
        self._everywhere = np.arange(cluster.size)
        self._may_err = [pair for pair in self.rules.non_local if not pair[1].selects_pods]
        # Of the last `place` that failed: why, unless no node fitted, and what could help.
        self.failure: Reason | None = None
        self.cures = ROOM_CHANGES
        self.gate: Callable[[PodState], Reason | None] | None = None  # a quota's, before any node

    def close(self) -> None:
        for placer in (self, *self.others.values()):
            for _, plugin in placer.rules.plugins:
                vars(plugin).clear()

    def of(self, pod: PodState) -> "Placer":
        """That of the pod's profile."""
        return self.others.get(pod.pod.scheduler, self)

    def place(self, pod: PodState, among: Bools | None = None) -> bool:
        """Book the pod on its best node, if it has one."""
        if self.others and (own := self.of(pod)) is not self:
            placed = own.place(pod, among)
            self.failure, self.cures = own.failure, own.cures
            return placed
        self.failure = None
        if not self.cluster.size:
            return False
        if self.gate and not self.cluster.weighs_victims and (refusal := self.gate(pod)):
            text = (
                f"0/{np.count_nonzero(self.cluster.nodes.present)} nodes are available: {refusal}."
            )
            self.failure, self.cures = refusal._replace(text=text), frozenset({Change.QUOTA})
            return False
        row = self.cache.row(pod)
        self.cures, reserves = row.cures, row.reserves
        if row.total_at[node := int(row.totals.argmax())] < 0:
            if self._may_err:  # its message would then be another
                self._filtered(_NO_NODES, checks_of(self._may_err, pod))
            return False
        if self._nominations.on:
            allowed = row.totals >= 0 if among is None else among & (row.totals >= 0)
            if np.count_nonzero(allowed & self._nominations.keeps_room):
                self._heed_nominees(pod, row, among := allowed)
                row.refresh()  # it may have been read with a nominee booked
        if not (self._takes_first_best and row.is_final and among is None):
            others = self.cache.non_local_checks(pod)
            reserves = reserves + [c.reserve for rule, c in others if c.reserve and rule.filters]
            if (node := self._choose(pod, row, others, among)) < 0:
                return False
        if reserves:
            return self._reserve(pod, node, reserves)
        self.cluster.book(pod, node, None)
        return True

    def _heed_nominees(self, pod: PodState, row: Row, allowed: Bools) -> None:
        """Leave the nodes that others leave room on, or only its nominated one if that will do."""
        own = filters_of(self.cache.local_checks(row, pod) + self.cache.non_local_checks(pod))
        node = self._nominations.nodes.get(pod, -1)
        tests = own if self.rules.non_local else []  # the row has the others
        has_own = node >= 0 and allowed[node] and all(t.passes(np.array([node]))[0] for t in tests)
        if not has_own or self._nominations.rivals(pod, node):
            bar_kept_nodes(self.cluster, self.cache, pod, own, allowed)
        if has_own and allowed[node]:
            allowed[:node] = allowed[node + 1 :] = False

    def _reserve(self, pod: PodState, node: int, reserves: Sequence[Reserve]) -> bool:
        grant = _NO_GRANT
        for reserve in reserves:
            reserved = reserve(node, grant)
            if isinstance(reserved, Reason):
                self.failure = reserved
                return False
            grant = reserved
        self.cluster.book(pod, node, None if grant is _NO_GRANT else grant)
        return True

    def _choose(self, pod: PodState, row: Row, others: Checks, among: Bools | None) -> int:
        if not (others or row.relative or row.errors or self.sampler) and among is None:
            return self._best(self._everywhere, row.totals, pod)
        nodes = (row.totals >= 0 if among is None else among & (row.totals >= 0)).nonzero()[0]
        nodes = self._filtered(nodes, others)
        if self.sampler:
            nodes = self.sampler.sample(nodes)
        if len(nodes) < 2:  # a lone node is not scored
            return int(nodes[0]) if len(nodes) else -1
        scores = [(rule.weight, c.score) for rule, c in others if rule.weight and c.score]
        for error in row.errors + [score.error for _, score in scores if score.error]:
            if failure := error(nodes):
                self.failure = failure
                return -1
        totals = row.totals[nodes]
        for weight, score in row.relative + scores:
            totals = totals + weight * score.on(nodes)
        return self._best(nodes, totals, pod)

    def _best(self, nodes: Ints, totals: Column, pod: PodState) -> int:
        first = totals.argmax()
        if self._seed is None:
            return int(nodes[first])
        return self.one_of(nodes[totals == totals[first]], pod)

    def _filtered(self, nodes: Ints, checks: Checks) -> Ints:
        for rule, check in checks:
            for test in check.filters if rule.filters else ():
                if test.error and (failure := test.error(nodes)):
                    self.failure, self.cures = failure, self.cures | self.rules.cures(rule, test)
                    return nodes[:0]
                if len(nodes) and len(passed := nodes[test.passes(nodes)]) < len(nodes):
                    nodes = passed
                    self.cures |= self.rules.cures(rule, test)
        return nodes

    def one_of(self, equals: Ints, pod: PodState) -> int:
        """Of nodes that tie."""
        if self._seed is None:
            return int(equals[0])
        # A hash, not a stream of numbers: attempts that are skipped then shift nothing.
        draw = blake2b(f"{self._seed} {pod.age}".encode(), digest_size=8).digest()
        return int(equals[int.from_bytes(draw) % len(equals)])
