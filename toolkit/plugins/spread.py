"""PodTopologySpread: pods of a kind are kept even across zones, racks or nodes."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Score, Toll
from toolkit.kernels.arrays import Bools, Floats, Ints, highest, lowest
from toolkit.model.events import Plain
from toolkit.model.nodes import HOSTNAME, ZONE
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code, Reason
from toolkit.model.selectors import Requirement, Selector, Spread, selects
from toolkit.model.settings import SpreadArguments
from toolkit.plugins.neighbours import (
    NEIGHBOUR_CHANGES,
    Areas,
    ByKind,
    Census,
    Label,
    anchors,
    areas_by,
    labels_of,
)
from toolkit.plugins.node_affinity import allowed_nodes
from toolkit.plugins.taints import tolerated_nodes
from toolkit.workloads.deployment import SCALABLE
from toolkit.workloads.workload import Workload

_TEXT = "node(s) didn't match pod topology spread constraints"
SKEWED = Reason("PodTopologySpread", Code.NEIGHBOURS, _TEXT, curable=True)
UNLABELLED = Reason(SKEWED.plugin, Code.FORBIDDEN, f"{_TEXT} (missing required label)")
SYSTEM_DEFAULTS = Spread(None, HOSTNAME, 3), Spread(None, ZONE, 5)


class _Skew:
    """One constraint, made ready for one kind of pod."""

    def __init__(
        self, constraint: Spread, pod: Pod, areas: Areas, peers: Ints, counting: Bools
    ) -> None:
        """`peers` is kept up to date. Only those on the `counting` nodes count."""
        self._constraint, self._pod, self._areas = constraint, pod, areas
        self._peers, self._counting = peers, counting

    @cached_property
    def _counted_areas(self) -> Ints:
        return np.bincount(self._areas.codes[self._counting]).nonzero()[0]

    @cached_property
    def _fixed(self) -> tuple[list[Filter], int, Callable[[PodState], int]]:
        selector, pod = self._constraint.selector, self._pod
        itself = selector is not None and selects(selector, pod.labels)
        share = partial(_share_of, selector, pod.namespace, self._counting)
        return Filter.fixed(self._areas.labelled, UNLABELLED), itself, share

    def filters(self) -> list[Filter]:
        (labelled, itself, share), counted = self._fixed, self._counted_areas
        counts = self._areas.sums(self._peers * self._counting)
        low = lowest(counts[counted]) if len(counted) >= self._constraint.min_domains else 0
        spare = (self._constraint.max_skew - itself + low - counts)[self._areas.codes]
        return labelled + Filter.of_toll(Toll(SKEWED, spare, share), relents=True)

    def costs(self, nodes: Ints) -> Floats:
        """Of the feasible nodes that are scored."""
        areas, base = self._areas, self._constraint.max_skew - 1
        if self._constraint.topology_key == HOSTNAME:
            costs: Floats = self._peers[nodes] * math.log(len(nodes) + 2) + base
            return costs if areas.are_nodes else costs * areas.labelled[nodes]
        codes = areas.codes[nodes]
        weight = math.log(np.count_nonzero(np.bincount(codes)) + 2)
        costs = np.bincount(areas.codes, self._peers * self._counting) * weight + base
        costs[0] = 0
        return costs[codes]


class PodTopologySpread(Plugin):
    name = SKEWED.plugin
    arguments = SpreadArguments()
    changes = NEIGHBOUR_CHANGES
    local = False
    selects_pods = True
    is_constraint = True

    def is_needed(self) -> bool:
        return bool(self.cluster.contents.services) or any(
            pod.spread or (pod.owner and pod.owner.kind in SCALABLE)
            for pod in self.cluster.contents.samples
        )

    def prepare(self) -> None:
        self._census = self.cluster.ledger(Census)
        contents = self.cluster.contents
        self._services = contents.settled.latest(
            self.name, contents.services, lambda: _by_anchor(contents.services)
        )
        self._kinds = ByKind(self.cluster, self._made_ready)

    def counts_peers(self, pod: PodState) -> bool:
        return bool(self._kinds.get(pod.pod)[0])

    def check(self, pod: PodState) -> Check:
        hard, check = self._kinds.get(pod.pod)
        return Check([f for skew in hard for f in skew.filters()], check.score) if hard else check

    def _made_ready(self, pod: Pod) -> tuple[list[_Skew], Check]:
        """Its hard constraints, and the check of the others."""
        constraints = pod.spread or self._defaults(pod)
        hard = [constraint for constraint in constraints if constraint.hard]
        soft = [constraint for constraint in constraints if not constraint.hard]
        skews = self._skews(pod, hard, self._labelled(hard)) if hard else []
        return skews, Check(score=self._score(pod, soft)) if soft else NOTHING

    def _defaults(self, pod: Pod) -> tuple[Spread, ...]:
        """Pods behind a Service, or of a ReplicaSet or StatefulSet, are spread unasked."""
        selector = self._owner_selector(pod)
        services = self.cluster.of_kind("Service")
        for key in (key for label in labels_of(pod) for key in self._services.get(label, ())):
            if key in services and key.startswith(f"{pod.namespace}/"):
                own = services[key].selector
                selector += own if selects(own, pod.labels) else ()
        listed = self.arguments.default_constraints
        defaults = SYSTEM_DEFAULTS if listed is None else listed
        return tuple([Spread(selector, *item[1:]) for item in defaults]) if selector else ()

    def _owner_selector(self, pod: Pod) -> Selector:
        if pod.owner is None or pod.owner.kind not in SCALABLE:
            return ()
        kind, key, _ = pod.owner
        owner: Workload | Plain | None = self.cluster.of_kind(kind).get(key)
        if owner is None and kind == "ReplicaSet" and (tag := pod.labels.get("pod-template-hash")):
            owner = self.cluster.of_kind("Deployment").get(key.removesuffix(f"-{tag}"))
            if owner and owner.selector:
                return (*owner.selector, Requirement("pod-template-hash", "In", (tag,)))
        return (owner and owner.selector) or ()

    def _labelled(self, constraints: list[Spread]) -> Bools:
        labelled = self.cluster.nodes.present
        for constraint in constraints:
            labelled = labelled & areas_by(self.cluster, constraint.topology_key).labelled
        return labelled

    def _skews(self, pod: Pod, constraints: list[Spread], labelled: Bools) -> list[_Skew]:
        cluster, skews = self.cluster, []
        for constraint in constraints:
            counting, selector = labelled, constraint.selector or None
            if constraint.honours_affinity:
                counting = counting & allowed_nodes(cluster, pod.shape)
            if constraint.honours_taints:
                counting = counting & tolerated_nodes(cluster.nodes, pod.shape.tolerations)
            test = partial(_is_peer, selector or (), pod.namespace)
            peers = self._census.count((selector, pod.namespace), selector, test)
            areas = areas_by(cluster, constraint.topology_key)
            skews.append(_Skew(constraint, pod, areas, peers, counting))
        return skews

    def _score(self, pod: Pod, constraints: list[Spread]) -> Score:
        by_system = not pod.spread and self.arguments.default_constraints is None
        labelled = self._labelled([] if by_system else constraints)
        first, *others = self._skews(pod, constraints, labelled)

        def costs(nodes: Ints) -> Ints:
            raw = first.costs(nodes)
            for skew in others:
                raw += skew.costs(nodes)
            return (raw + 0.5).astype(np.int64)

        def points(feasible: Index) -> Ints:
            assert not isinstance(feasible, slice)
            kept = labelled[feasible]
            if np.count_nonzero(kept) == len(kept):
                return costs(feasible)
            raw = np.full(len(kept), -1)
            raw[kept] = costs(feasible[kept])
            return raw

        return Score(points, normalise=_fewest_first)


def _by_anchor(services: list[Plain]) -> dict[Label, dict[str, None]]:
    """The keys of those that may select a pod with that label."""
    filed: dict[Label, dict[str, None]] = {}
    for service in services:
        (label,) = anchors(service.selector, lambda own: len(filed.get(own, ())))
        filed.setdefault(label, {})[service.key] = None
    return filed


def _is_peer(selector: Selector, namespace: str, other: Pod) -> bool:
    return (
        other.namespace == namespace and selects(selector, other.labels) and not other.terminating
    )


def _share_of(selector: Selector | None, namespace: str, counting: Bools, other: PodState) -> int:
    return bool(selector and counting[other.node] and _is_peer(selector, namespace, other.pod))


def _fewest_first(raw: Ints) -> Ints:
    """Nodes that were set aside, marked -1, score 0."""
    low, high = lowest(raw), highest(raw)
    if high <= 0:
        return 100 * (raw + 1)
    if low >= 0:
        return (high + low - raw) * 100 // high
    kept = raw >= 0
    points: Ints = (high + lowest(raw[kept]) - raw) * 100 // high * kept
    return points
