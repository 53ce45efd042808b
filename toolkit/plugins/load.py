"""LoadAwareScheduling: Koordinator goes by what nodes report that they use, not by requests."""

import math
from collections.abc import Callable, Hashable
from functools import partial

import numpy as np

from toolkit.cluster.changes import ROOM_CHANGES, Change
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Filter, Plugin, Score, Stage
from toolkit.kernels.arrays import Bools, Ints
from toolkit.kernels.load import load_score, over_threshold
from toolkit.model.nodes import NodeReport
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code, Reason
from toolkit.model.settings import LoadArguments
from toolkit.model.units import CPU, MEMORY, SECOND

NAME = "LoadAwareScheduling"
RESOURCES = CPU, MEMORY
EXPIRED = Reason(NAME, Code.LOAD, "node(s) nodeMetric expired", True)
TOO_BUSY = [EXPIRED._replace(text=f"node(s) {name} usage exceed threshold") for name in RESOURCES]
_UNSTATED = 250, 200 * 2**20
_PRIORITIES = {9: "prod", 7: "mid", 5: "batch", 3: "free"}  # by their thousands
Estimate = tuple[int, ...]  # of each of RESOURCES


def class_of(pod: Pod, priority: int) -> str:
    named = pod.labels.get("koordinator.sh/priority-class")
    found = _PRIORITIES.get(priority // 1000) if named is None else named.removeprefix("koord-")
    if found in _PRIORITIES.values():
        return str(found)
    qos = pod.labels.get("koordinator.sh/qosClass")
    return "batch" if qos == "BE" or (qos is None and pod.sizes.is_best_effort) else "prod"


def estimate_of(pod: Pod, kind: str, factors: Estimate) -> Estimate:
    """What it is expected to use."""
    limits, found = pod.sizes.limits(), []
    for resource, factor, unstated in zip(RESOURCES, factors, _UNSTATED):
        name = resource if kind == "prod" else f"kubernetes.io/{kind}-{resource}"
        limit = limits.get(name, 0)
        if stated := max(pod.shape.request.get(name, 0), limit):
            found.append(min(math.floor(stated * factor / 100 + 0.5), limit or 2**56))
        else:
            found.append(unstated * (kind in ("prod", "batch")))
    return tuple(found)


class LoadLedger(Ledger):
    """`load[resource, node]` is the reported usage, and what that does not show of pods yet."""

    def __init__(self, cluster: Cluster, estimate: Callable[[PodState], Estimate]) -> None:
        self._cluster, self._estimate, contents = cluster, estimate, cluster.contents
        self.load = np.zeros((len(RESOURCES), cluster.size), dtype=np.int64)
        self.reports: list[NodeReport | None] = [None] * cluster.size
        self._added: list[dict[PodState, Estimate]] = [{} for _ in range(cluster.size)]
        self._given_at = {e.change.key: e.at for e in contents.events if type(e.change) is Pod}

    def book(self, pod: PodState) -> None:
        if not self._cluster.weighs_victims:  # their load does not fall with their removal
            self._added[pod.node][pod] = added = self._unreported(pod)
            self.load[:, pod.node] += added

    def release(self, pod: PodState) -> None:
        if not self._cluster.weighs_victims:
            self.load[:, pod.node] -= self._added[pod.node].pop(pod)

    def _unreported(self, pod: PodState) -> Estimate:
        report, estimate = self.reports[pod.node], self._estimate(pod)
        if report is None or pod.key not in report.pods:
            return estimate
        contents = self._cluster.contents
        since = self._given_at.get(pod.key, 0) if pod.pod.node else pod.start
        scheduled = (contents.time_zero or 0) + (since / SECOND if since >= 0 else math.inf)
        if pod.pod.node:
            scheduled = contents.scheduled_at.get(pod.key) or scheduled
        is_young = scheduled > report.time - report.interval
        used = (report.pods[pod.key].get(name, 0) for name in RESOURCES)
        return tuple(max(expected - n, 0) * is_young for expected, n in zip(estimate, used))

    def read_reports(self) -> None:
        reports = self._cluster.of_kind(NodeReport.kind)
        for node, name in enumerate(self._cluster.nodes.names):
            if (report := reports.get(name)) is not self.reports[node]:
                self.reports[node], usage = report, (report and report.usage) or {}
                added = self._added[node] = {p: self._unreported(p) for p in self._added[node]}
                self.load[:, node] = np.sum(
                    [[usage.get(r, 0) for r in RESOURCES], *added.values()], 0
                )


class LoadAwareScheduling(Plugin):
    name = NAME
    arguments = LoadArguments()
    changes = ROOM_CHANGES | {Change.OBJECT}
    is_constraint = True

    def is_needed(self) -> bool:
        return bool(self.cluster.contents.ever(NodeReport))

    def prepare(self) -> None:
        self._estimates: dict[Hashable, Estimate] = {}
        self._ledger = self.cluster.ledger(partial(LoadLedger, estimate=self._estimate))
        self._arrivals = {id(event.change): event.at for event in self.cluster.contents.events}

    def _estimate(self, pod: PodState) -> Estimate:
        key = pod.shape, pod.pod.sizes, class_of(pod.pod, pod.priority)
        if key not in self._estimates:
            self._estimates[key] = estimate_of(pod.pod, key[2], self.arguments.factors)
        return self._estimates[key]

    def likeness(self, pod: PodState) -> Hashable:
        return self._estimate(pod), _is_daemon(pod.pod)

    def check(self, pod: PodState) -> Check:
        size, limits, expired, reported, guessed = self.cluster.derived(
            id(self), self._nodes, NodeReport.kind
        )
        load, own = self._ledger.load, np.array(self._estimate(pod))[:, None]

        def points(nodes: Index) -> Ints:
            marks = load_score(load[:, nodes] + own, size[:, nodes], self.arguments.weights)
            return marks * (reported[nodes] & ~expired[nodes])

        def is_below(resource: int, applies: Bools, nodes: Index) -> Bools:
            total, limit = load[resource, nodes] + own[resource], limits[resource, nodes]
            return ~(over_threshold(total, size[resource, nodes], limit) & applies[nodes])

        filters = []
        if not _is_daemon(pod.pod):
            refused = expired & limits.any(axis=0) & self.arguments.filters_expired
            filters = Filter.fixed(~refused, EXPIRED)
            for stage, applies in (
                (Stage.NODES, reported & ~guessed),
                (Stage.GUESSES, reported & guessed),
            ):
                for resource, why in enumerate(TOO_BUSY) if applies.any() else ():
                    filters.append(Filter(partial(is_below, resource, applies), why, stage=stage))
        return Check(filters, Score(points))

    def _nodes(self) -> tuple[Ints, Ints, Bools, Bools, Bools]:
        """Their sizes and thresholds; whether their reports have expired, and have a usage; and
        whether their thresholds are only the chart's.
        """
        self._ledger.read_reports()
        size, limits = np.zeros((2, len(RESOURCES), self.cluster.size), dtype=np.int64)
        for number, node in enumerate(self.cluster.nodes):
            if node:
                own = node.usage_thresholds or dict(zip(RESOURCES, self.arguments.thresholds))
                size[:, number] = [node.raw.get(r, node.allocatable.get(r, 0)) for r in RESOURCES]
                limits[:, number] = [own.get(name, 0) for name in RESOURCES]
        reports = self._ledger.reports
        expired = np.array(
            [r is not None and self._has_expired(r) for r in reports], dtype=np.bool_
        )
        reported = np.array(
            [r is not None and r.usage is not None for r in reports], dtype=np.bool_
        )
        unstated = np.array(
            [not (n and n.usage_thresholds) for n in self.cluster.nodes], dtype=np.bool_
        )
        is_unconfigured = self.arguments is LoadAwareScheduling.arguments
        return size, limits, expired, reported, unstated & is_unconfigured

    def _has_expired(self, report: NodeReport) -> bool:
        """Its age is fixed as it arrives, since a real node goes on reporting."""
        arrival = (self.cluster.contents.time_zero or 0) + self._arrivals.get(
            id(report), 0
        ) / SECOND
        return bool(arrival - report.time >= self.arguments.expiry)


def _is_daemon(pod: Pod) -> bool:
    return pod.owner is not None and pod.owner.kind == "DaemonSet"
