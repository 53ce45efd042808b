"""InterPodAffinity: pods that want to be near other pods, or far from them."""

from collections.abc import Iterator

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Score
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Pod
from toolkit.model.selectors import PodTerm, selects
from toolkit.plugins.neighbours import Census, Label, anchors, has_label, in_domain, labels_of

AFFINITY = "node(s) didn't match pod affinity rules"
ANTI_AFFINITY = "node(s) didn't match pod anti-affinity rules"
REPELLED = "node(s) didn't satisfy existing pods anti-affinity rules"

Credit = tuple[int, str, Ints]  # a weight, a topology key, and how many pods on each node earn it


class InterPodAffinity(Plugin):
    name = "InterPodAffinity"
    local = False

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._census = Census(cluster)
        self._namespaces: dict[str, object] = {}
        # How many placed pods on each node have a term, with its weight, or None if it forbids.
        self._owners: dict[tuple[PodTerm, int | None], Ints] = {}
        self._terms: dict[Label, list[tuple[PodTerm, int | None]]] = {}

    def is_needed(self) -> bool:
        return any(pod.affinity for pod in self.cluster.contents.templates)

    def book(self, pod: PodState) -> None:
        self._change(pod, 1)

    def release(self, pod: PodState, *, ran: bool) -> None:
        self._change(pod, -1)

    def _change(self, pod: PodState, by: int) -> None:
        self._census.change(pod, by)
        if not (affinity := pod.pod.affinity):
            return
        hard_weight = self.cluster.settings.hard_affinity_weight
        terms: list[tuple[PodTerm, int | None]] = [(term, None) for term in affinity.forbidden]
        terms += [(term, hard_weight) for term in affinity.required if hard_weight]
        terms += [(term, weight) for weight, term in affinity.preferred]
        for weighted in terms:
            if weighted not in self._owners:
                self._owners[weighted] = np.zeros(self.cluster.size, dtype=np.int64)
                for label in anchors(weighted[0].selector):
                    self._terms.setdefault(label, []).append(weighted)
            self._owners[weighted][pod.node] += by

    def _matches(self, term: PodTerm, pod: Pod) -> bool:
        if term.selector is None or not selects(term.selector, pod.labels):
            return False
        if pod.namespace in term.namespaces or term.namespace_selector is None:
            return pod.namespace in term.namespaces
        namespace = self.cluster.of_kind("Namespace").get(pod.namespace)
        labels = {**(namespace.labels if namespace else {})}
        labels["kubernetes.io/metadata.name"] = pod.namespace
        return selects(term.namespace_selector, labels)

    def _matching_all(self, *terms: PodTerm) -> Ints:
        def test(pod: Pod) -> bool:
            return all(self._matches(term, pod) for term in terms)

        return self._census.count(terms, anchors(terms[0].selector), test)

    def check(self, pod: PodState) -> Check:
        cluster, spec = self.cluster, pod.pod
        theirs = [
            (weight, term.topology_key, self._owners[term, weight])
            for label in labels_of(spec)
            for term, weight in self._terms.get(label, ())
            if self._matches(term, spec)
        ]
        if not (theirs or spec.affinity):
            return NOTHING
        if self._namespaces != cluster.of_kind("Namespace"):
            self._namespaces = dict(cluster.of_kind("Namespace"))
            self._census.forget_counts()
        filters = list(self._own_filters(spec))
        for weight, key, owners in theirs:
            if weight is None:
                filters += Filter.fixed(in_domain(cluster, key, owners) == 0, REPELLED)
        preferred = spec.affinity.preferred if spec.affinity else ()
        credits = [(w, term.topology_key, self._matching_all(term)) for w, term in preferred]
        if credits or not cluster.settings.ignore_placed_preferences:
            credits += [(weight, key, owners) for weight, key, owners in theirs if weight]
        return Check(filters, self._score(credits))

    def _own_filters(self, pod: Pod) -> Iterator[Filter]:
        if pod.affinity and pod.affinity.required:
            yield from Filter.fixed(self._attracted(pod, pod.affinity.required), AFFINITY)
        for term in pod.affinity.forbidden if pod.affinity else ():
            rivals = in_domain(self.cluster, term.topology_key, self._matching_all(term))
            yield from Filter.fixed(rivals == 0, ANTI_AFFINITY)

    def _attracted(self, pod: Pod, terms: tuple[PodTerm, ...]) -> Bools:
        friends = self._matching_all(*terms)
        near = np.array([in_domain(self.cluster, term.topology_key, friends) for term in terms])
        if not near.any() and all(
            self._matches(term, pod) for term in terms
        ):  # the first of a kind
            near = np.array([has_label(self.cluster, term.topology_key) for term in terms])
        return np.asarray(near.all(axis=0))

    def _score(self, credits: list[Credit]) -> Score | None:
        earned = [(weight, in_domain(self.cluster, key, pods)) for weight, key, pods in credits]
        if not any(counts.any() for _, counts in earned):
            return None
        raw: Ints = np.sum([weight * counts for weight, counts in earned], axis=0)
        return Score(raw.__getitem__, normalise=_stretched)


def _stretched(raw: Ints) -> Ints:
    marks: Ints = (100 * ((raw - raw.min()) / max(raw.max() - raw.min(), 1))).astype(np.int64)
    return marks
