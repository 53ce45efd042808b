"""PodTopologySpread: pods of a kind are kept even across zones, racks or nodes."""

import math
from functools import partial
from operator import attrgetter

import numpy as np

from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Score, Toll
from toolkit.kernels.arrays import Bools, Column, Floats, Ints, highest, lowest
from toolkit.model.events import Plain
from toolkit.model.nodes import HOSTNAME, ZONE
from toolkit.model.pods import Pod, Shape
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
)
from toolkit.plugins.node_affinity import allowed_nodes
from toolkit.plugins.taints import tolerated_nodes
from toolkit.workloads.deployment import SCALABLE
from toolkit.workloads.workload import Workload

_TEXT = "node(s) didn't match pod topology spread constraints"
SKEWED = Reason("PodTopologySpread", Code.NEIGHBOURS, _TEXT, curable=True)
UNLABELLED = Reason(SKEWED.plugin, Code.FORBIDDEN, f"{_TEXT} (missing required label)")
SYSTEM_DEFAULTS = Spread(None, HOSTNAME, 3), Spread(None, ZONE, 5)


class _Scope:
    """The areas of one constraint, and the nodes whose pods count in them."""

    def __init__(self, areas: Areas, counting: Bools) -> None:
        self.areas, self.counting = areas, counting
        self.counted_areas: Ints = np.bincount(areas.codes[counting]).nonzero()[0]
        self.unlabelled = Filter.fixed(areas.labelled, UNLABELLED)
        self._codes = areas.codes * counting

    def sums(self, peers: Ints) -> Floats:
        """For each area. That of area 0 means nothing."""
        sums: Column = np.bincount(self._codes, peers, self.areas.count)
        return sums


class _Skew:
    """One constraint, made ready for one kind of pod."""

    def __init__(self, constraint: Spread, pod: Pod, scope: _Scope, peers: Ints) -> None:
        """`peers` is kept up to date."""
        self._constraint, self._pod, self.scope, self._peers = constraint, pod, scope, peers
        selector = constraint.selector
        self._itself = constraint.hard and selector is not None and selects(selector, pod.labels)

    def filters(self) -> list[Filter]:
        scope, constraint = self.scope, self._constraint
        counts, counted = scope.sums(self._peers).astype(np.int64), scope.counted_areas
        counts[0] = 0
        low = lowest(counts[counted]) if len(counted) >= constraint.min_domains else 0
        if highest(counts) <= (most := low + constraint.max_skew - self._itself):
            return scope.unlabelled
        share = partial(_share_of, constraint.selector, self._pod.namespace, scope.counting)
        toll = Toll(SKEWED, (most - counts)[scope.areas.codes], share)
        return scope.unlabelled + Filter.of_toll(toll, relents=True)

    def costs(self, nodes: Ints) -> Floats:
        """Of the feasible nodes that are scored."""
        areas, base = self.scope.areas, self._constraint.max_skew - 1.0
        if self._constraint.topology_key == HOSTNAME:
            costs: Floats = self._peers[nodes].astype(np.float64)
            costs *= math.log(len(nodes) + 2)
            costs += base
            return costs if areas.are_nodes else costs * areas.labelled[nodes]
        codes, costs = areas.codes[nodes], self.scope.sums(self._peers)
        costs *= math.log(len(np.bincount(codes).nonzero()[0]) + 2)
        costs += base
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
        contents = self.cluster.contents
        if contents.services or any(map(attrgetter("spread"), contents.samples)):
            return True
        owners = filter(None, map(attrgetter("owner"), contents.samples))
        return any(owner.kind in SCALABLE for owner in owners)

    def prepare(self) -> None:
        self._census = self.cluster.ledger(Census)
        contents = self.cluster.contents
        self._services = contents.settled.latest(
            self.name, contents.services, lambda: _by_anchor(contents.services)
        )
        self._kinds = ByKind(self.cluster, self._made_ready, self._census)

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
        skews = self._skews(pod, hard, _keys_of(hard)) if hard else []
        return skews, Check(score=self._score(pod, soft)) if soft else NOTHING

    def _defaults(self, pod: Pod) -> tuple[Spread, ...]:
        """Pods behind a Service, or of a ReplicaSet or StatefulSet, are spread unasked."""
        selector = self._owner_selector(pod)
        services = self.cluster.of_kind("Service")
        for keys in filter(None, map(self._services.get, pod.labels.items())):
            for key in keys:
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

    def _labelled(self, keys: tuple[str, ...]) -> Bools:
        labelled = self.cluster.nodes.present.copy()
        for key in keys:
            labelled &= areas_by(self.cluster, key).labelled
        return labelled

    def _skews(self, pod: Pod, constraints: list[Spread], needed: tuple[str, ...]) -> list[_Skew]:
        """Only nodes that have all the `needed` labels count."""
        skews, namespace = [], pod.namespace
        for constraint in constraints:
            selector = constraint.selector or None
            test = partial(_is_peer, selector or (), namespace)
            peers = self._census.count((selector, namespace), selector, test)
            skews.append(_Skew(constraint, pod, self._scope(constraint, pod.shape, needed), peers))
        return skews

    def _scope(self, constraint: Spread, shape: Shape, needed: tuple[str, ...]) -> _Scope:
        cluster, key = self.cluster, constraint.topology_key
        affinity = constraint.honours_affinity and (shape.node_selector, shape.required_nodes)
        tolerations = shape.tolerations if constraint.honours_taints else None

        def scope() -> _Scope:
            counting = self._labelled(needed)
            if affinity:
                counting &= allowed_nodes(cluster, shape)
            if tolerations is not None:
                counting &= tolerated_nodes(cluster.nodes, tolerations)
            return _Scope(areas_by(cluster, key), counting)

        return cluster.nodes.of_traits((_Scope, key, needed, affinity, tolerations), scope)

    def _score(self, pod: Pod, constraints: list[Spread]) -> Score:
        by_system = not pod.spread and self.arguments.default_constraints is None
        needed = () if by_system else _keys_of(constraints)
        first, *others = self._skews(pod, constraints, needed)
        is_everywhere = not any(skew.scope.unlabelled for skew in (first, *others)) or by_system
        labelled = None if is_everywhere else self._labelled(needed)

        def costs(nodes: Ints) -> Ints:
            raw = first.costs(nodes)
            for skew in others:
                raw += skew.costs(nodes)
            raw += 0.5
            return raw.astype(np.int64)

        def points(feasible: Index) -> Ints:
            assert not isinstance(feasible, slice)
            if labelled is None:
                return costs(feasible)
            kept = labelled[feasible]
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


def _keys_of(constraints: list[Spread]) -> tuple[str, ...]:
    return tuple([constraint.topology_key for constraint in constraints])


def _is_peer(selector: Selector, namespace: str, other: Pod) -> bool:
    return (
        selects(selector, other.labels) and other.namespace == namespace and not other.terminating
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
