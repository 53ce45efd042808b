"""Finds a pod its node, by the policy's filters and scores, and keeps the books."""

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from hashlib import blake2b

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.framework.cache import FEW_NODES, Row, Table, filters_of
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin
from toolkit.framework.sampling import Sampler
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.events import Object
from toolkit.model.pods import Grant
from toolkit.policies.policy import Policy, Rule

MAX_ROWS, MAX_CELLS = 256, 50_000_000
_NO_GRANT = Grant()


class Need:
    """Room for `count` pods like `pod`. Equal needs are one object."""

    __slots__ = ("count", "fit", "lacking", "pod", "while_changes", "while_freed")

    def __init__(self, pod: PodState, count: int) -> None:
        self.pod, self.count = PodState(pod.pod, pod.priority, 0), count
        self.fit: Filter | None = None  # the filter that counts room, once it has been looked for
        self.lacking = False
        self.while_changes = self.while_freed = -1  # for how long `lacking` is known to hold


class Placer:
    def __init__(
        self, cluster: Cluster, policy: Policy, seed: int | None = None, *, cached: bool = True
    ) -> None:
        seed = 0 if seed is None and policy.random_ties else seed
        self.cluster, self.seed, self.cached = cluster, seed, cached
        made = ((rule, rule.plugin(cluster)) for rule in policy.rules)
        self.plugins = [(rule, plugin) for rule, plugin in made if plugin.is_needed()]
        self._local = [(rule, plugin) for rule, plugin in self.plugins if plugin.local]
        self._others = [(rule, plugin) for rule, plugin in self.plugins if not plugin.local]
        self._shortcut = (
            policy.shortcut(cluster, policy.rules) if policy.shortcut and cached else None
        )
        covered = self._shortcut.covers if self._shortcut else ()
        self._covered = [pair for pair in self._local if pair[0] in covered]
        self._uncovered = [pair for pair in self._local if pair[0] not in covered]
        self._bookkeepers = [p for _, p in self.plugins if type(p).book is not Plugin.book]
        self._by_labels = any(plugin.reads_labels for _, plugin in self._local)
        percentage = cluster.settings.percentage_of_nodes
        self.sampler = None if percentage in (None, 100) else Sampler(cluster, percentage or 0)
        self._takes_first_best = not self._others and not self.sampler and seed is None
        highest = 100 * sum(rule.weight for rule, _ in self._local)
        self._dtype = np.int16 if highest < 2**15 else np.int64  # argmax is bound by memory
        self._rows: OrderedDict[Hashable, Row] = OrderedDict()
        self._max_rows = min(MAX_ROWS, MAX_CELLS // (cluster.size + 1) + 1)
        self._table: Table | None = None
        self._needs: dict[Hashable, Need] = {}
        self._freed: list[int] = []  # each node on which room has appeared, in order
        self.failure: str | None = None  # why the last `place` failed, unless no node fitted

    def likeness(self, pod: PodState) -> Hashable:
        """Equal for pods that the local rules cannot tell apart."""
        if self._by_labels:
            return pod.shape, pod.priority, pod.pod.namespace, *pod.pod.labels.items()
        return pod.shape, pod.priority

    def row(self, pod: PodState) -> Row:
        key = self.likeness(pod) if self._by_labels else (pod.shape, pod.priority)
        if (row := self._rows.get(key)) is None:
            row = self._new_row(key, pod)
        elif not self.cached:
            row.forget()
        elif not row.table and self._shortcut and row.is_worth_a_table():
            rows = self._max_rows // 2
            self._table = self._table or Table(self.cluster, self._shortcut, rows, self._dtype)
            self._table.adopt(row, pod.shape)
        row.refresh()
        return row

    def _new_row(self, key: Hashable, pod: PodState) -> Row:
        while len(self._rows) >= self._max_rows:
            oldest, row = self._rows.popitem(last=False)
            if row.table:  # these are read again and again, and are at most half of the rows
                self._rows[oldest] = row
        base = self._shortcut.totals(pod.shape) if self._shortcut else None
        checks = _checks(self._uncovered if base else self._local, pod)
        row = self._rows[key] = Row(self.cluster, checks, base, self._dtype)
        return row

    def checks(self, pod: PodState) -> list[tuple[Rule, Check]]:
        """What every rule says of the pod, in the policy's order."""
        row = self.row(pod)
        found = dict(row.checks + _checks((self._covered if row.base else []) + self._others, pod))
        return [(rule, found[rule]) for rule, _ in self.plugins if rule in found]

    def place(self, pod: PodState, among: Bools | None = None) -> bool:
        """Book the pod on its best node, if it has one."""
        self.failure = None
        if not self.cluster.size:
            return False
        row = self.row(pod)
        if self._takes_first_best and row.is_final and among is None:
            node = int(row.totals.argmax())
        else:
            node = self._choose(pod, row, among)
        if node < 0 or row.total_at[node] < 0:
            return False
        grant = _NO_GRANT
        for reserve in row.reserves:
            reserved = reserve(node, grant)
            if isinstance(reserved, str):
                self.failure = reserved
                return False
            grant = reserved
        self.book(pod, node, None if grant is _NO_GRANT else grant)
        return True

    def _choose(self, pod: PodState, row: Row, among: Bools | None) -> int:
        extra = _checks(self._others, pod)
        if not (extra or row.relative or row.errors or self.sampler) and among is None:
            if self.seed is None or (best := row.totals.max()) < 0:
                return int(row.totals.argmax())
            return self._one_of(np.flatnonzero(row.totals == best), pod)
        nodes = np.flatnonzero(row.totals >= 0 if among is None else among & (row.totals >= 0))
        for rule in filters_of(extra):
            nodes = nodes[rule.passes(nodes)] if len(nodes) else nodes
        if self.sampler:
            nodes = self.sampler.sample(nodes)
        if len(nodes) < 2:  # a lone node is not scored
            return int(nodes[0]) if len(nodes) else -1
        for error in row.errors:
            if failure := error(nodes):
                self.failure = failure
                return -1
        totals = row.totals[nodes].astype(np.int64)
        others = [(rule.weight, c.score) for rule, c in extra if rule.weight and c.score]
        for weight, score in row.relative + others:
            totals += weight * score.on(nodes)
        return self._one_of(nodes[totals == totals.max()], pod)

    def _one_of(self, equals: Ints, pod: PodState) -> int:
        if self.seed is None:
            return int(equals[0])
        # A hash, not a stream of numbers: attempts that are skipped then shift nothing.
        draw = blake2b(f"{self.seed} {pod.age}".encode(), digest_size=8).digest()
        return int(equals[int.from_bytes(draw) % len(equals)])

    def book(self, pod: PodState, node: int, grant: Grant | None) -> None:
        pod.node, pod.grant = node, grant
        self.cluster.charge(pod.shape, node)
        self.cluster.placed[pod] = None
        for plugin in self._bookkeepers:
            plugin.book(pod)

    def release(self, pod: PodState, *, ran: bool) -> None:
        for plugin in self._bookkeepers:
            plugin.release(pod, ran=ran)
        del self.cluster.placed[pod]
        self.cluster.refund(pod.shape, pod.node)
        self._freed.append(pod.node)
        pod.node, pod.grant = -1, None

    def put(self, value: Object) -> None:
        """Apply or delete an object that is neither a pod nor a PodGroup."""
        if (node := self.cluster.put(value)) is not None:
            self._rows.clear()
            self._table = None
            self._freed.append(node)
            self.cluster.changes.append(node)
            for _, plugin in self.plugins:
                plugin.node_changed(node)
            if self._shortcut:
                self._shortcut.node_changed(node)

    def need(self, pod: PodState, count: int = 1) -> Need:
        key = self.likeness(pod), count
        if key not in self._needs:
            self._needs[key] = Need(pod, count)
        return self._needs[key]

    def misfit(self, pod: PodState) -> Need:
        """The need of a pod that has just failed, with what the attempt showed about it."""
        need = self.need(pod)
        self.lacks(need)
        return need

    def need_for(self, pods: Sequence[PodState], count: int) -> Need | None:
        """Something without which `count` of `pods` cannot be placed, if there is such a thing."""
        if len(pods) == 1:
            return self.need(pods[0], max(count, 1))
        alike: dict[Hashable, list[PodState]] = {}
        for pod in pods:
            alike.setdefault(self.likeness(pod), []).append(pod)
        commonest = max(alike.values(), key=len, default=[])
        count = max(count, 1) - (len(pods) - len(commonest))
        return self.need(commonest[0], count) if commonest and count > 0 else None

    def lacks(self, need: Need) -> bool:
        """True only if the room is certainly not there. False promises nothing."""
        freed, since = self._freed, need.while_freed
        now = len(freed)
        if 0 <= since < now < since + FEW_NODES:
            fits = (need.fit or self._fit(need)).one
            while since < now and fits and not fits(freed[since]):  # no other node has gained room
                since += 1
            need.while_freed = since
        if since == now or need.while_changes == len(self.cluster.changes):
            return need.lacking
        if not self.cluster.size:
            return True
        row = self.row(need.pod)
        need.lacking = row.total_at[row.totals.argmax()] < 0
        may_be_short = not need.lacking and need.count > 1 and not self.sampler
        if may_be_short and (count_copies := (need.fit or self._fit(need)).copies):
            copies = np.minimum(count_copies(), need.count)
            room = copies.sum() if row.relents else copies[row.totals >= 0].sum()
            need.lacking = bool(room < need.count)
        need.while_changes = len(self.cluster.changes)
        need.while_freed = now if need.lacking and not row.relents else -1
        return need.lacking

    def _fit(self, need: Need) -> Filter:
        filters = filters_of(_checks(self._local, need.pod))
        anywhere = Filter(self.cluster.present.__getitem__, "")
        need.fit = next((rule for rule in filters if rule.copies), anywhere)
        return need.fit


def _checks(plugins: list[tuple[Rule, Plugin]], pod: PodState) -> list[tuple[Rule, Check]]:
    return [(rule, c) for rule, plugin in plugins if (c := plugin.check(pod)) is not NOTHING]
