"""The filters as a pod meets them on nodes where room is kept for others."""

from collections.abc import Sequence
from functools import reduce
from typing import cast

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.cache import Cache
from toolkit.framework.plugin import Filter, Toll
from toolkit.framework.profile import filters_of
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Pod
from toolkit.model.reasons import Reason


def with_nominees(cluster: Cluster, cache: Cache, pod: PodState, own: list[Filter]) -> list[Filter]:
    """The pod must pass its `own` filters without the nominated pods, and with them too."""
    filters = [_with_less_room(cluster, pod, rule) if rule.copies else rule for rule in own]
    if not len(nodes := entangled(cluster, pod, own)):
        return filters

    is_entangled = np.zeros(cluster.size, dtype=np.bool_)
    is_entangled[nodes] = True

    def verdicts(asked: Ints) -> dict[Reason, Bools]:
        found: dict[Reason, Bools] = {}
        for place in np.flatnonzero(is_entangled[asked]):
            for reason in _beside_rivals(cluster, cache, pod, int(asked[place])):
                found.setdefault(reason, np.zeros(len(asked), dtype=np.bool_))[place] = True
        return found

    def passes(asked: Index) -> Bools:
        chosen = np.arange(cluster.size)[asked]
        return ~np.logical_or.reduce([chosen < 0, *verdicts(chosen).values()])  # type: ignore[no-any-return]

    return [*filters, Filter(passes, verdicts)]


def entangled(cluster: Cluster, pod: PodState, filters: Sequence[Filter]) -> Ints:
    """The nodes on which nominated pods may stand in its way by more than their requests."""
    nominations, spec = cluster.nominations, pod.pod
    has_storage = spec.mounts or spec.disks or spec.claims
    if has_storage or not all(rule.is_fixed or rule.copies for rule in filters):
        nodes = list(nominations.on)
    elif spec.minds_others or cluster.contents.has_affinity:
        near = (node for rival, node in nominations.nodes.items() if _may_meet(spec, rival.pod))
        nodes = list(dict.fromkeys(near))
    else:
        nodes = []
    return np.array([node for node in nodes if nominations.rivals(pod, node)], dtype=np.int64)


def _may_meet(pod: Pod, other: Pod) -> bool:
    """Whether a hard rule of one about its neighbours could select the other."""
    is_spread = pod.minds_others and pod.namespace == other.namespace
    return is_spread or _reaches(pod, other) or _reaches(other, pod)


def _reaches(pod: Pod, other: Pod) -> bool:
    terms = (*pod.affinity.required, *pod.affinity.forbidden) if pod.affinity else ()
    return any(t.namespace_selector is not None or other.namespace in t.namespaces for t in terms)


def _with_less_room(cluster: Cluster, pod: PodState, fit: Filter) -> Filter:
    own_reasons, known = fit.reasons, cluster.nominations.derived
    if found := known.get((pod, fit)):
        return cast(Filter, found)
    assert fit.tolls and callable(own_reasons)
    own, kept = fit.tolls(), cluster.nominations.kept_from
    tolls = [Toll(why, spare - kept(pod, str(name)), name) for why, spare, name, _ in own]
    passes = reduce(np.minimum, [toll.spare for toll in tolls]) >= 0

    def reasons(nodes: Ints) -> dict[Reason, Bools]:
        short = [(t, o) for t, o in zip(tolls, own) if np.count_nonzero(t.spare < 0)]
        newly = {t.reason: ((t.spare < 0) & (o.spare >= 0))[nodes] for t, o in short}
        return {**newly, **own_reasons(nodes)}

    found = known[pod, fit] = fit._replace(
        passes=passes.__getitem__, reasons=reasons, tolls=lambda: tolls
    )
    return found


def _beside_rivals(cluster: Cluster, cache: Cache, pod: PodState, node: int) -> list[Reason]:
    stand_ins = [PodState(p.pod, p.priority, p.age) for p in cluster.nominations.rivals(pod, node)]
    for stand_in in stand_ins:
        cluster.book(stand_in, node, None)
    here, reasons = np.array([node]), []
    for rule in filters_of(cache.checks(pod)):
        if not rule.passes(here)[0]:
            reasons = list(rule.rejections(here))
            break
    for stand_in in stand_ins:
        cluster.release(stand_in)
    return reasons
