"""A controller's new pod: a name that is free, and what its dumped siblings show of it."""

import itertools
from dataclasses import replace
from functools import lru_cache

from toolkit.cluster.pods import LIVE
from toolkit.cluster.roster import Roster
from toolkit.model.gangs import Membership, membership_in
from toolkit.model.pods import Pod, Shape
from toolkit.model.selectors import NodeTerm, Requirement, Selector
from toolkit.workloads.dumped import Dumped
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import Plan, Workload


def free_key(
    roster: Roster, workload: Workload, replicas: Replicas, number: int, spare: int
) -> str:
    """A cluster's random names never clash. Where ours do, they go on from the number `spare`."""
    key, numbers = replicas.key_of(number), itertools.count(spare)
    while holder := roster.pods.get(key):
        is_own = roster.cluster.contents.family.controller_of(holder.pod.owner) == workload.ref
        if is_own and holder.state not in LIVE:
            break
        is_counted = is_own and workload.ranks_pods
        key = replicas.key_of(next(numbers)) if is_counted else f"{key}-{workload.kind.lower()}"
    return key


def new_pod(replicas: Replicas, number: int, key: str) -> Pod:
    pod = replicas.pod(number, key)
    if replicas.node or (replicas.beside and (number or not replicas.leader)):
        return pod._replace(shape=_held_to(pod.shape, replicas.beside, replicas.node))
    return pod


@lru_cache(maxsize=1024)
def _held_to(shape: Shape, beside: Selector, node: str) -> Shape:
    named = (NodeTerm((), (Requirement("metadata.name", "In", (node,)),)),)
    required = named if node else shape.required_nodes
    return replace(shape, node_selector=shape.node_selector + beside, required_nodes=required)


def like_its_siblings(pod: Pod, dumped: Dumped, plan: Plan, *, writes_groups: bool) -> Pod:
    """With the scheduler and the gang that the operator has given those."""
    scheduler = (dumped.sample and dumped.sample.scheduler) or pod.scheduler
    membership = _membership(pod.membership, dumped, plan, writes_groups)
    if (scheduler, membership) == (pod.scheduler, pod.membership):
        return pod
    return pod._replace(scheduler=scheduler, membership=membership)


def _membership(
    planned: Membership | None, dumped: Dumped, plan: Plan, writes_groups: bool
) -> Membership | None:
    given = dumped.groups
    if len(given) > 1 or len(plan.groups) > 1:
        named = (g for g in given if planned and f"{g.key}-".startswith(f"{planned.gang}-"))
        return next(map(membership_in, named), planned if writes_groups else None)
    if dumped.sample and dumped.sample.membership:
        return dumped.sample.membership
    if given:
        return membership_in(given[0])
    is_operators = planned is not None and any(g.key == planned.gang for g in plan.groups)
    return None if is_operators and not writes_groups else planned
