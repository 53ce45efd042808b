"""InterPodAffinity: pods that want to be near other pods, or far from them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from toolkit.cluster.changes import Change
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Score, Toll
from toolkit.kernels.arrays import Ints, highest, lowest
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code, Reason
from toolkit.model.selectors import PodAffinity, PodTerm, selects
from toolkit.model.settings import AffinityArguments
from toolkit.plugins.neighbours import NEIGHBOUR_CHANGES, Areas, ByKind, Census, areas_by
from toolkit.plugins.terms import FORBIDS, REQUIRES, TermLedger

NAME = "InterPodAffinity"
AFFINITY = Reason(NAME, Code.NEIGHBOURS, "node(s) didn't match pod affinity rules")
ANTI_AFFINITY = Reason(NAME, Code.NEIGHBOURS, "node(s) didn't match pod anti-affinity rules", True)
REPELLED = ANTI_AFFINITY._replace(text="node(s) didn't satisfy existing pods anti-affinity rules")

_NO_AFFINITY = PodAffinity((), (), ())


class _Ties(NamedTuple):
    """What bears on one kind of pod. The counts of pods on each node are kept up to date."""

    bans: list[tuple[Reason, Areas, Ints, Callable[[PodState], int]]]  # with a pod's share in each
    credits: list[tuple[int, Areas, Ints]]  # with their weights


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
        self._kinds = ByKind(self.cluster, self._ties, self._census, self._terms)
        self._namespaces: dict[str, object] = {}
        self._namespaces_version = 0
        if any(event.change.kind == "Namespace" for event in self.cluster.contents.events):
            self.changes |= {Change.OBJECT}

    def _matches(self, term: PodTerm, pod: Pod) -> bool:
        if term.selector is None or not selects(term.selector, pod.labels):
            return False
        if (is_named := pod.namespace in term.namespaces) or term.namespace_selector is None:
            return is_named
        namespace = self.cluster.of_kind("Namespace").get(pod.namespace)
        labels = {**(namespace.labels if namespace else {})}
        labels["kubernetes.io/metadata.name"] = pod.namespace
        return selects(term.namespace_selector, labels)

    def _matching_all(self, *terms: PodTerm) -> Ints:
        if self._namespaces != self.cluster.of_kind("Namespace"):
            self._namespaces = dict(self.cluster.of_kind("Namespace"))
            self._namespaces_version += 1
        test = partial(self._meets, terms) if terms[1:] else partial(self._matches, terms[0])
        return self._census.count((terms, self._namespaces_version), terms[0].selector, test)

    def _meets(self, terms: tuple[PodTerm, ...], pod: Pod) -> bool:
        return all(self._matches(term, pod) for term in terms)

    def check(self, pod: PodState) -> Check:
        spec = pod.pod
        bans, credits = self._kinds.get(spec)
        if not (bans or credits or spec.affinity):
            return NOTHING
        filters = []
        if spec.affinity and spec.affinity.required:
            toll = self._attraction(spec, spec.affinity.required)
            passes = (toll.spare >= 0).__getitem__  # kept if all pass: a friend may be a victim
            filters.append(Filter(passes, AFFINITY, relents=True, tolls=lambda: [toll]))
        for reason, areas, pods, share in bans:
            filters += Filter.of_toll(Toll(reason, -areas.around(pods), share))
        return Check(filters, _score(credits) if credits else None)

    def _ties(self, pod: Pod) -> _Ties:
        ties, (_, forbidden, preferred) = _Ties([], []), pod.affinity or _NO_AFFINITY

        def areas(term: PodTerm) -> Areas:
            return areas_by(self.cluster, term.topology_key)

        for term in forbidden:
            rivals = self._matching_all(term)
            ties.bans.append((ANTI_AFFINITY, areas(term), rivals, partial(self._is_rival, term)))
        for weight, term in preferred:
            ties.credits.append((weight, areas(term), self._matching_all(term)))
        hard = self.arguments.hard_pod_affinity_weight
        heeds_theirs = preferred or not self.arguments.ignore_preferred_terms_of_existing_pods
        for term, stance in self._terms.near(pod):
            if not self._matches(term, pod):
                continue
            owners = self._terms.owners(term, stance)
            if stance == FORBIDS:
                ties.bans.append((REPELLED, areas(term), owners, partial(_forbids, term)))
            elif heeds_theirs and (weight := hard if stance == REQUIRES else int(stance)):
                ties.credits.append((weight, areas(term), owners))
        return ties

    def _is_rival(self, term: PodTerm, other: PodState) -> int:
        return self._matches(term, other.pod)

    def _attraction(self, pod: Pod, terms: tuple[PodTerm, ...]) -> Toll:
        friends = self._matching_all(*terms)
        areas = [areas_by(self.cluster, term.topology_key) for term in terms]
        near = np.array([own.around(friends) for own in areas])
        spare, needed = near.min(axis=0) - 1, friends > 0
        if self._meets(terms, pod):  # with no friend elsewhere, it is the first of its kind
            labelled = np.array([own.labelled for own in areas])
            counted = friends * labelled.any(axis=0)
            is_first = labelled.all(axis=0) & (counted == counted.sum())
            spare, needed = np.where(is_first, 0, spare), needed & ~is_first
        return Toll(AFFINITY, spare, lambda other: -self._meets(terms, other.pod), needed)


def _score(credits: list[tuple[int, Areas, Ints]]) -> Score | None:
    raw: Ints | None = None
    for weight, areas, pods in credits:
        if np.count_nonzero(counts := areas.around(pods)):
            raw = weight * counts if raw is None else raw + weight * counts
    return None if raw is None else Score(raw.__getitem__, None, _stretched)


def _forbids(term: PodTerm, pod: PodState) -> int:
    return pod.pod.affinity.forbidden.count(term) if pod.pod.affinity else 0


def _stretched(raw: Ints) -> Ints:
    low = lowest(raw)
    points: Ints = (100 * ((raw - low) / max(highest(raw) - low, 1))).astype(np.int64)
    return points
