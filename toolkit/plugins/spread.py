"""PodTopologySpread: pods of a kind are kept even across zones, racks or nodes."""

import math
from functools import partial

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Score, Toll
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.events import Plain
from toolkit.model.nodes import HOSTNAME, ZONE
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code, Reason
from toolkit.model.selectors import Requirement, Selector, Spread, selects
from toolkit.model.settings import SpreadArguments
from toolkit.plugins.neighbours import (
    NEIGHBOUR_CHANGES,
    Census,
    Label,
    anchors,
    has_label,
    in_domain,
    labels_of,
)
from toolkit.plugins.node_affinity import allowed_nodes
from toolkit.plugins.taints import HARD, untolerated
from toolkit.workloads.deployment import SCALABLE
from toolkit.workloads.workload import Workload

_TEXT = "node(s) didn't match pod topology spread constraints"
SKEWED = Reason("PodTopologySpread", Code.NEIGHBOURS, _TEXT, curable=True)
UNLABELLED = Reason(SKEWED.plugin, Code.FORBIDDEN, f"{_TEXT} (missing required label)")
SYSTEM_DEFAULTS = Spread(None, HOSTNAME, 3), Spread(None, ZONE, 5)


class PodTopologySpread(Plugin):
    name = SKEWED.plugin
    arguments = SpreadArguments()
    changes = NEIGHBOUR_CHANGES
    local = False
    selects_pods = True
    is_constraint = True

    def __init__(self, cluster: Cluster, arguments: SpreadArguments | None = None) -> None:
        super().__init__(cluster, arguments)
        self._services: dict[Label, dict[str, None]] = {}  # the keys of those that may select it
        for service in cluster.contents.ever(Plain):
            if service.kind == "Service" and service.selector:
                (label,) = anchors(service.selector, lambda own: len(self._services.get(own, ())))
                self._services.setdefault(label, {})[service.key] = None

    def is_needed(self) -> bool:
        return bool(self._services) or any(
            pod.spread or (pod.owner and pod.owner.kind in SCALABLE)
            for pod in self.cluster.contents.samples
        )

    def prepare(self) -> None:
        self._census = self.cluster.ledger(Census)

    def check(self, pod: PodState) -> Check:
        constraints = pod.pod.spread or self._defaults(pod.pod)
        if not constraints:
            return NOTHING
        soft = [constraint for constraint in constraints if not constraint.hard]
        filters = self._filters(pod.pod, [c for c in constraints if c.hard])
        return Check(filters, self._score(pod.pod, soft) if soft else None)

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
        return tuple([item._replace(selector=selector) for item in defaults]) if selector else ()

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

    def _peers(self, pod: Pod, constraint: Spread) -> Ints:
        selector, namespace = constraint.selector or None, pod.namespace
        test = partial(_is_peer, selector or (), namespace)
        return self._census.count((selector, namespace), selector, test)

    def _labelled(self, constraints: list[Spread]) -> Bools:
        labelled = self.cluster.nodes.present.copy()
        for constraint in constraints:
            labelled &= has_label(self.cluster, constraint.topology_key)
        return labelled

    def _counting(self, pod: Pod, constraint: Spread, labelled: Bools) -> Bools:
        if constraint.honours_affinity:
            labelled = labelled & allowed_nodes(self.cluster, pod.shape)
        if constraint.honours_taints:
            labelled = labelled & (
                untolerated(self.cluster.nodes, pod.shape.tolerations, HARD) == 0
            )
        return labelled

    def _filters(self, pod: Pod, constraints: list[Spread]) -> list[Filter]:
        cluster, labelled, filters = self.cluster, self._labelled(constraints), []
        for constraint in constraints:
            key, counting = constraint.topology_key, self._counting(pod, constraint, labelled)
            counts = in_domain(cluster, key, self._peers(pod, constraint) * counting)
            domains = np.count_nonzero(np.bincount(cluster.nodes.label(key)[0][counting]))
            low = counts[counting].min() if domains >= constraint.min_domains else 0
            itself = constraint.selector is not None and selects(constraint.selector, pod.labels)
            filters += Filter.fixed(has_label(cluster, key), UNLABELLED)
            share = partial(_share_of, constraint.selector, pod.namespace, counting)
            toll = Toll(SKEWED, constraint.max_skew - (counts + itself - low), share)
            filters += Filter.of_toll(toll, relents=True)
        return filters

    def _score(self, pod: Pod, constraints: list[Spread]) -> Score:
        cluster = self.cluster
        by_system = not pod.spread and self.arguments.default_constraints is None
        labelled = self._labelled([] if by_system else constraints)

        def points(feasible: Index) -> Ints:
            kept = labelled[feasible]
            raw = np.zeros(len(kept))
            for constraint in constraints:
                key, counts = constraint.topology_key, self._peers(pod, constraint)
                codes = cluster.nodes.label(key)[0][feasible]
                size = np.count_nonzero(kept if key == HOSTNAME else np.bincount(codes[kept]))
                if key != HOSTNAME:
                    counts = in_domain(
                        cluster, key, counts * self._counting(pod, constraint, labelled)
                    )
                cost = counts[feasible] * math.log(size + 2) + (constraint.max_skew - 1)
                raw += cost * (codes > 0)
            return np.where(kept, np.floor(raw + 0.5).astype(np.int64), -1)

        return Score(points, normalise=_fewest_first)


def _is_peer(selector: Selector, namespace: str, other: Pod) -> bool:
    return (
        other.namespace == namespace and selects(selector, other.labels) and not other.terminating
    )


def _share_of(selector: Selector | None, namespace: str, counting: Bools, other: PodState) -> int:
    return bool(selector and counting[other.node] and _is_peer(selector, namespace, other.pod))


def _fewest_first(raw: Ints) -> Ints:
    """Nodes that were set aside, marked -1, score 0."""
    kept = raw >= 0
    highest = int(raw.max())
    if highest <= 0:
        return 100 * kept.astype(np.int64)
    points: Ints = 100 * (highest + raw[kept].min() - raw) // highest * kept
    return points
