"""Room without which an attempt is sure to fail, so that a backlog is not tried pod by pod."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from toolkit.cluster.changes import Change
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import ALL
from toolkit.cluster.pods import PodState
from toolkit.framework.cache import Cache
from toolkit.framework.plugin import Filter
from toolkit.framework.profile import Rules, checks_of, filters_of
from toolkit.framework.rows import FEW_NODES
from toolkit.kernels.arrays import Ints
from toolkit.model.reasons import Code, Reason


class Need:
    """Room for `count` pods like `pod`. Equal needs are one object."""

    __slots__ = (
        "count",
        "fit",
        "lacking",
        "pod",
        "possible",
        "refused_at",
        "while_freed",
        "while_touched",
    )

    def __init__(self, pod: PodState, count: int) -> None:
        self.pod, self.count = PodState(pod.pod, pod.priority, 0), count
        self.fit: Filter | None = None  # the filter that counts room, once it has been looked for
        self.lacking = False
        self.while_touched = self.while_freed = -1  # for how long `lacking` is known to hold
        self.refused_at: tuple[int, int] | None = None  # by other pods, as the cluster then stood
        self.possible: tuple[int, Ints] | None = None  # its nodes, after so many edits


class Needs:
    def __init__(
        self,
        cluster: Cluster,
        rules: Rules,
        cache: Cache,
        others: Mapping[str, "Needs"],
        *,
        samples: bool,
    ) -> None:
        """Where a scheduler `samples` nodes, even attempts that fail change later ones."""
        self._cluster, self._rules, self._cache, self._samples = cluster, rules, cache, samples
        self._others = others  # of further profiles
        self._needs: dict[Hashable, Need] = {}
        self._read_objects = any(Change.OBJECT in plugin.changes for _, plugin in rules.local)
        self._edits_seen, self._freed = len(cluster.edits), cluster.freed

    def of(self, pod: PodState, count: int = 1) -> Need:
        if self._others and (own := self._others.get(pod.pod.scheduler)):
            return own.of(pod, count)
        key = self._rules.likeness(pod), count, pod.pod.preempts
        if key not in self._needs:
            self._needs[key] = Need(pod, count)
        return self._needs[key]

    def of_misfit(self, pod: PodState) -> Need:
        """For one that has just found no node. Pods that keep it out keep its like out too."""
        if self._others and (own := self._others.get(pod.pod.scheduler)):
            return own.of_misfit(pod)
        need, spec, cluster = self.of(pod), pod.pod, self._cluster
        if self.lacks(need) or self._samples or cluster.nominations.on:
            return need
        has_storage = spec.mounts or spec.disks or spec.claims
        far = (plugin for _, plugin in self._rules.non_local)
        if not all(own.selects_pods or (own.is_storage and not has_storage) for own in far):
            return need
        labels = tuple(map(spec.labels.get, cluster.contents.selected_labels))
        key = need, spec.namespace, spec.owner, spec.affinity, spec.spread, labels
        if key not in self._needs:
            self._needs[key] = Need(pod, 1)
        self._needs[key].refused_at = len(cluster.touched), len(cluster.edits)
        return self._needs[key]

    def of_some(self, pods: Sequence[PodState], count: int) -> Need | None:
        """Something without which `count` of `pods` cannot be placed, if there is such a thing."""
        if len(pods) == 1:
            return self.of(pods[0], max(count, 1))
        alike: dict[Hashable, list[PodState]] = {}
        for pod in pods:
            alike.setdefault(self._rules.likeness(pod), []).append(pod)
        commonest = max(alike.values(), key=len, default=[])
        count = max(count, 1) - (len(pods) - len(commonest))
        return self.of(commonest[0], count) if commonest and count > 0 else None

    def lacks(self, need: Need) -> bool:
        """True only if the room is certainly not there. False promises nothing."""
        if self._others and (own := self._others.get(need.pod.pod.scheduler)):
            return own.lacks(need)
        if (at := need.refused_at) and at == (len(self._cluster.touched), len(self._cluster.edits)):
            return True
        if self._read_objects and self._edits_seen != len(self._cluster.edits):
            self._forget()
        freed, since = self._freed, need.while_freed
        if since == (now := len(freed)):
            return need.lacking
        if 0 <= since < now < since + FEW_NODES:
            fits = (need.fit or self._fit(need)).one
            while since < now and fits and not fits(freed[since]):  # no other node has gained room
                since += 1
            need.while_freed = since
            if since == now:
                return need.lacking
        if need.while_touched == len((cluster := self._cluster).touched):
            return need.lacking
        if not cluster.size:
            return True
        row = self._cache.row(need.pod)
        need.lacking = row.total_at[row.totals.argmax()] < 0
        may_be_short = not need.lacking and need.count > 1 and not self._samples
        if may_be_short and (count_copies := (need.fit or self._fit(need)).copies):
            copies = np.minimum(count_copies(), need.count)
            room = copies.sum() if row.relents else copies[row.totals >= 0].sum()
            need.lacking = bool(room < need.count)
        need.while_touched = len(cluster.touched)
        need.while_freed = now if need.lacking and not row.relents else -1
        return need.lacking

    def is_too_large(self, pod: PodState) -> bool:
        """Whether no node could take it, whichever pods left. False promises nothing."""
        return not len(self.possible_nodes(pod))

    def possible_nodes(self, pod: PodState) -> Ints:
        """No other could take it, whichever pods left."""
        if self._others and (own := self._others.get(pod.pod.scheduler)):
            return own.possible_nodes(pod)
        need, cluster = self.of(pod), self._cluster
        if need.possible is None or need.possible[0] != len(cluster.edits):
            possible = cluster.nodes.present.copy()
            for rule in filters_of(self._cache.local_checks(self._cache.row(pod), pod)):
                if rule.is_fixed and not rule.tolls:
                    possible &= rule.passes(ALL)
                for toll in rule.tolls() if rule.copies and rule.tolls else ():
                    resource = cluster.resource(str(toll.share))
                    possible &= toll.spare >= resource.free - resource.allocatable
            need.possible = len(cluster.edits), possible.nonzero()[0]
        return need.possible[1]

    def _forget(self) -> None:
        self._edits_seen = len(self._cluster.edits)
        for need in self._needs.values():
            need.while_touched = need.while_freed = -1

    def _fit(self, need: Need) -> Filter:
        filters = filters_of(checks_of(self._rules.local, need.pod))
        anywhere = Filter(self._cluster.nodes.present.__getitem__, Reason("", Code.NO_NODE, ""))
        need.fit = next((rule for rule in filters if rule.copies), anywhere)
        return need.fit
