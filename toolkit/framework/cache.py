"""The score cache: a row for each shape of pod, kept until something makes it wrong."""

from collections import OrderedDict
from collections.abc import Hashable

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.framework.profile import Checks, Profile, Rules, checks_of
from toolkit.framework.rows import Row, Table

MAX_ROWS, MAX_CELLS = 256, 50_000_000


class Cache:
    def __init__(self, cluster: Cluster, rules: Rules, profile: Profile) -> None:
        self._cluster, self.rules, self._cached = cluster, rules, profile.cached
        make = profile.shortcut if profile.cached else None
        self._shortcut = make(cluster, rules.local) if make else None
        covered = self._shortcut.covers if self._shortcut else ()
        self._covered = [pair for pair in rules.local if pair[0].name in covered]
        self._uncovered = [pair for pair in rules.local if pair[0].name not in covered]
        self._outdated_by = {change for _, plugin in rules.local for change in plugin.changes}
        highest = 100 * sum(rule.weight for rule, _ in rules.local)
        self._dtype: type = np.int16 if highest < 2**15 else np.int64  # argmax is bound by memory
        if any(plugin.has_fractions for _, plugin in rules.plugins):
            self._dtype = np.float64
        self._rows: OrderedDict[Hashable, Row] = OrderedDict()
        self._max_rows = min(MAX_ROWS, MAX_CELLS // (cluster.size + 1) + 1)
        self._table: Table | None = None
        self._selects_pods = all(plugin.selects_pods for _, plugin in rules.non_local)
        self._places = {rule.name: place for place, (rule, _) in enumerate(rules.plugins)}
        self._last_asked: object = None
        self._last_checks: Checks = []
        self._edits, self._edits_seen = cluster.edits, len(cluster.edits)

    def row(self, pod: PodState) -> Row:
        """Up to date."""
        if self._edits_seen != len(self._edits):
            self._heed_edits()
        key = self.rules.likeness(pod) if self.rules.discerning else (pod.shape, pod.priority)
        if (row := self._rows.get(key)) is None:
            row = self._new_row(key, pod)
        elif not self._cached:
            row.forget()
        elif not row.table and self._shortcut and row.is_worth_a_table():
            rows = self._max_rows // 2
            self._table = self._table or Table(self._cluster, self._shortcut, rows, self._dtype)
            self._table.adopt(row, pod.shape)
        row.refresh()
        return row

    def checks(self, pod: PodState) -> Checks:
        """What every rule says of the pod, in the profile's order."""
        near, far = self.local_checks(self.row(pod), pod), self.non_local_checks(pod)
        return self._in_order(near + far) if far else near

    def local_checks(self, row: Row, pod: PodState) -> Checks:
        """Even those for which the shortcut stands in its row."""
        if row.all_checks is None or not self._cached:
            covered = checks_of(self._covered, pod) if row.base else []
            row.all_checks = self._in_order(row.checks + covered)
        return row.all_checks

    def non_local_checks(self, pod: PodState) -> Checks:
        """One attempt asks several times."""
        if not (rules := self.rules.non_local):
            return []
        state = pod, pod.pod, len(self._cluster.touched), len(self._edits)
        if not (self._cached and self._last_asked == state and self._selects_pods):
            self._last_asked, self._last_checks = state, checks_of(rules, pod)
        return self._last_checks

    def _in_order(self, checks: Checks) -> Checks:
        return sorted(checks, key=lambda pair: self._places[pair[0].name])

    def _heed_edits(self) -> None:
        for change, node in set(self._edits[self._edits_seen :]):
            if node >= 0 or change in self._outdated_by:
                self._rows.clear()
                self._table = None
            if node >= 0 and self._shortcut:
                self._shortcut.node_changed(node)
        self._edits_seen = len(self._edits)

    def _new_row(self, key: Hashable, pod: PodState) -> Row:
        while len(self._rows) >= self._max_rows:
            oldest, row = self._rows.popitem(last=False)
            if row.table:  # these are read again and again, and are at most half of the rows
                self._rows[oldest] = row
        base = self._shortcut.totals(pod.shape) if self._shortcut else None
        checks = checks_of(self._uncovered if base else self.rules.local, pod)
        row = self._rows[key] = Row(self._cluster, checks, base, self._dtype)
        for rule, check in checks if row.filters else ():
            row.cures = row.cures.union(*[self.rules.cures(rule, f) for f in check.filters])
        return row
