"""The filters as a pod meets them on nodes where room is kept for others."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.cache import Cache
from toolkit.framework.plugin import Filter, Toll
from toolkit.framework.profile import filters_of
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.reasons import Reason


def with_nominees(cluster: Cluster, cache: Cache, pod: PodState, own: list[Filter]) -> list[Filter]:
    """The pod must pass its `own` filters without the nominated pods, and with them too."""
    filters = [_with_less_room(cluster, pod, rule) if rule.copies else rule for rule in own]
    nodes = entangled(cluster, cache, pod, own)
    return [*filters, _with_rivals(cluster, cache, pod, nodes)] if nodes else filters


def bar_kept_nodes(
    cluster: Cluster, cache: Cache, pod: PodState, own: list[Filter], allowed: Bools
) -> None:
    """The same without reasons: of `allowed`, strike those on which nominees are in its way."""
    for rule in own:
        for toll in rule.tolls() if rule.copies and rule.tolls else ():
            allowed &= toll.spare >= cluster.nominations.kept_from(pod, str(toll.share))
    for node in entangled(cluster, cache, pod, own):
        allowed[node] = allowed[node] and not _beside_rivals(cluster, cache, pod, node)


def _with_rivals(cluster: Cluster, cache: Cache, pod: PodState, nodes: list[int]) -> Filter:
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

    return Filter(passes, verdicts)


def entangled(
    cluster: Cluster, cache: Cache, pod: PodState, filters: Sequence[Filter]
) -> list[int]:
    """The nodes on which nominated pods may stand in its way by more than their requests."""
    nominations, spec = cluster.nominations, pod.pod
    has_storage = spec.mounts or spec.disks or spec.claims
    if has_storage or not all(rule.is_fixed or rule.copies for rule in filters):
        nodes: Iterable[int] = nominations.on
    elif nominations.on and cache.rules.non_local:
        counts_peers = any(plugin.counts_peers(pod) for _, plugin in cache.rules.non_local)
        nodes = nominations.near(spec, counts_peers=counts_peers)
    else:
        return []
    return [node for node in nodes if nominations.rivals(pod, node)]


def _with_less_room(cluster: Cluster, pod: PodState, fit: Filter) -> Filter:
    own_reasons = fit.reasons
    assert fit.tolls and callable(own_reasons)
    own, kept = fit.tolls(), cluster.nominations.kept_from
    tolls = [Toll(why, spare - kept(pod, str(name)), name) for why, spare, name, _ in own]
    passes = reduce(np.minimum, [toll.spare for toll in tolls]) >= 0

    def reasons(nodes: Ints) -> dict[Reason, Bools]:
        short = [(t, o) for t, o in zip(tolls, own) if np.count_nonzero(t.spare < 0)]
        newly = {t.reason: ((t.spare < 0) & (o.spare >= 0))[nodes] for t, o in short}
        return {**newly, **own_reasons(nodes)}

    return fit._replace(passes=passes.__getitem__, reasons=reasons, tolls=lambda: tolls)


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
