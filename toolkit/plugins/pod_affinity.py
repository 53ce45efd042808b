"""InterPodAffinity: pods that want to be near other pods, or far from them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from toolkit.cluster.changes import Change
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.found import Found
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Score, Toll
from toolkit.kernels.arrays import Ints
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code, Reason
from toolkit.model.selectors import PodAffinity, PodTerm, selects
from toolkit.model.settings import AffinityArguments
from toolkit.plugins.neighbours import (
    NEIGHBOUR_CHANGES,
    Census,
    Label,
    anchors,
    has_label,
    in_domain,
    labels_of,
)

NAME = "InterPodAffinity"
AFFINITY = Reason(NAME, Code.NEIGHBOURS, "node(s) didn't match pod affinity rules")
ANTI_AFFINITY = Reason(NAME, Code.NEIGHBOURS, "node(s) didn't match pod anti-affinity rules", True)
REPELLED = ANTI_AFFINITY._replace(text="node(s) didn't satisfy existing pods anti-affinity rules")

FORBIDS, REQUIRES = "forbids", "requires"
Stance = int | str  # one of those two, or the weight of a preference
Credit = tuple[int, str, Ints]  # a weight, a topology key, and how many pods on each node earn it


class TermLedger(Ledger):
    """How many of the placed pods on each node have each term."""

    def __init__(self, cluster: Cluster) -> None:
        self._size = cluster.size
        self.owners: dict[tuple[PodTerm, Stance], Ints] = {}
        self.by_anchor: dict[Label, list[tuple[PodTerm, Stance]]] = {}

    def book(self, pod: PodState) -> None:
        for owners in self._owners_of(pod.pod.affinity) if pod.pod.affinity else ():
            owners[pod.node] += 1

    def release(self, pod: PodState) -> None:
        for owners in self._owners_of(pod.pod.affinity) if pod.pod.affinity else ():
            owners[pod.node] -= 1

    def book_found(self, found: Found) -> None:
        for pod, _, nodes in found.settled.groups:
            for owners in self._owners_of(pod.affinity) if pod.affinity else ():
                np.add.at(owners, nodes, 1)

    def _owners_of(self, affinity: PodAffinity) -> list[Ints]:
        terms: list[tuple[PodTerm, Stance]] = [(term, FORBIDS) for term in affinity.forbidden]
        terms += [(term, REQUIRES) for term in affinity.required]
        terms += [(term, weight) for weight, term in affinity.preferred]
        for held in terms:
            if held not in self.owners:
                self.owners[held] = np.zeros(self._size, dtype=np.int64)
                for label in anchors(held[0].selector, self._crowd):
                    self.by_anchor.setdefault(label, []).append(held)
        return [self.owners[held] for held in terms]

    def _crowd(self, label: Label) -> int:
        return len(self.by_anchor.get(label, ()))


class InterPodAffinity(Plugin):
    name = NAME
    arguments = AffinityArguments()
    changes = NEIGHBOUR_CHANGES
    local = False
    selects_pods = True
    is_constraint = True

    def is_needed(self) -> bool:
        return self.cluster.contents.has_affinity

    def prepare(self) -> None:
        self._census, self._terms = self.cluster.ledger(Census), self.cluster.ledger(TermLedger)
        self._namespaces: dict[str, object] = {}
        if any(event.change.kind == "Namespace" for event in self.cluster.contents.events):
            self.changes |= {Change.OBJECT}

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
        return self._census.count(terms, terms[0].selector, partial(self._meets, terms))

    def _meets(self, terms: tuple[PodTerm, ...], pod: Pod) -> bool:
        return all(self._matches(term, pod) for term in terms)

    def check(self, pod: PodState) -> Check:
        cluster, spec = self.cluster, pod.pod
        theirs = [
            (stance, term, self._terms.owners[term, stance])
            for label in labels_of(spec)
            for term, stance in self._terms.by_anchor.get(label, ())
            if self._matches(term, spec)
        ]
        if not (theirs or spec.affinity):
            return NOTHING
        if self._namespaces != cluster.of_kind("Namespace"):
            self._namespaces = dict(cluster.of_kind("Namespace"))
            self._census.forget_counts()
        filters = list(self._own_filters(spec))
        for stance, term, owners in theirs:
            if stance == FORBIDS:
                spare = -in_domain(cluster, term.topology_key, owners)
                filters += Filter.of_toll(Toll(REPELLED, spare, partial(_forbids, term)))
        preferred = spec.affinity.preferred if spec.affinity else ()
        credits = [(w, term.topology_key, self._matching_all(term)) for w, term in preferred]
        if credits or not self.arguments.ignore_preferred_terms_of_existing_pods:
            hard = {FORBIDS: 0, REQUIRES: self.arguments.hard_pod_affinity_weight}
            weighted = (
                (hard[s] if isinstance(s, str) else s, t.topology_key, n) for s, t, n in theirs
            )
            credits += [(weight, key, owners) for weight, key, owners in weighted if weight]
        return Check(filters, self._score(credits))

    def _own_filters(self, pod: Pod) -> Iterator[Filter]:
        if pod.affinity and pod.affinity.required:
            toll = self._attraction(pod, pod.affinity.required)
            passes = (
                toll.spare >= 0
            ).__getitem__  # kept even if all pass: a friend may be a victim
            yield Filter(passes, AFFINITY, relents=True, tolls=lambda: [toll])
        for term in pod.affinity.forbidden if pod.affinity else ():
            rivals = in_domain(self.cluster, term.topology_key, self._matching_all(term))
            yield from Filter.of_toll(Toll(ANTI_AFFINITY, -rivals, partial(self._is_rival, term)))

    def _is_rival(self, term: PodTerm, other: PodState) -> int:
        return self._matches(term, other.pod)

    def _attraction(self, pod: Pod, terms: tuple[PodTerm, ...]) -> Toll:
        friends, keys = self._matching_all(*terms), [term.topology_key for term in terms]
        near = np.array([in_domain(self.cluster, key, friends) for key in keys])
        spare, needed = near.min(axis=0) - 1, friends > 0
        if self._meets(
            terms, pod
        ):  # with no friend elsewhere, it is or becomes the first of its kind
            labelled = np.array([has_label(self.cluster, key) for key in keys])
            counted = friends * labelled.any(axis=0)
            is_first = labelled.all(axis=0) & (counted == counted.sum())
            spare, needed = np.where(is_first, 0, spare), needed & ~is_first
        return Toll(AFFINITY, spare, lambda other: -self._meets(terms, other.pod), needed)

    def _score(self, credits: list[Credit]) -> Score | None:
        earned = [(weight, in_domain(self.cluster, key, pods)) for weight, key, pods in credits]
        if not any(counts.any() for _, counts in earned):
            return None
        raw: Ints = np.sum([weight * counts for weight, counts in earned], axis=0)
        return Score(raw.__getitem__, normalise=_stretched)


def _forbids(term: PodTerm, pod: PodState) -> int:
    return pod.pod.affinity.forbidden.count(term) if pod.pod.affinity else 0


def _stretched(raw: Ints) -> Ints:
    points: Ints = (100 * ((raw - raw.min()) / max(raw.max() - raw.min(), 1))).astype(np.int64)
    return points
