"""Koordinator's ElasticQuota, and how quotas share what there is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from toolkit.model.nodes import Amounts
from toolkit.model.pods import Pod
from toolkit.model.trees import Tree

PREFIX = "quota.scheduling.koordinator.sh/"
NAME, PREEMPTIBLE = f"{PREFIX}name", f"{PREFIX}preemptible"
ROOT, DEFAULT, SYSTEM = (f"koordinator-{word}-quota" for word in ("root", "default", "system"))
BUILT_IN = DEFAULT, SYSTEM


@dataclass(frozen=True, slots=True)
class ElasticQuota:
    kind: ClassVar[str] = "ElasticQuota"

    key: str  # its name alone, whatever its namespace
    namespace: str
    most: Amounts  # the resources in it are those that it counts and limits
    least: Amounts
    weights: Amounts | None  # None is its max, as that was at its creation
    lends: bool = True
    parent: str = ""
    namespaces: tuple[str, ...] = ()


class QuotaArguments(NamedTuple):
    has_runtime: bool = True
    checks_parents: bool = False
    takes_back: bool = False
    delay: int = 120_000_000
    scales_min: bool = True
    spares_default: bool = True


def quota_of(pod: Pod, quotas: Mapping[str, ElasticQuota]) -> str:
    if name := pod.labels.get(NAME):
        return name if name in quotas else DEFAULT
    if (own := quotas.get(pod.namespace)) and own.namespace == pod.namespace:
        return own.key
    return next((own.key for own in quotas.values() if pod.namespace in own.namespaces), DEFAULT)


def tree_of(quotas: Iterable[ElasticQuota]) -> Tree:
    return Tree({own.key: own.parent for own in quotas if own.key != ROOT}, "ElasticQuota")


def objections(quotas: Mapping[str, ElasticQuota]) -> Iterator[tuple[str, str]]:
    """What the webhook would refuse, and in which quota."""
    tree = tree_of(quotas.values())
    for own in (quotas[name] for name in tree.parents if name not in BUILT_IN):
        children = [quotas[name] for name in tree.children(own.key)]
        if any(amount > own.most.get(name, -1) for name, amount in own.least.items()):
            yield "its min is above its max", own.key
        if own.parent != tree.parents[own.key]:
            yield "its parent is missing, or it closes a cycle", own.key
        if any(child.most.keys() != own.most.keys() for child in children):
            yield "a child names other resources than it does", own.key
        if any(sum(c.least.get(r, 0) for c in children) > own.least.get(r, 0) for r in own.most):
            yield "its children's mins add up to more than its own", own.key


class Claimant(NamedTuple):
    """One quota, in one resource."""

    least: int
    demand: int
    weight: int
    lends: bool


def runtimes(total: int, siblings: Sequence[Claimant], *, scales_min: bool) -> list[int]:
    """What each may use now. Nothing repairs the rounding."""
    mins, promised = [own.least for own in siblings], sum(own.least for own in siblings)
    if scales_min and promised > max(total, 0):
        mins = [max(total, 0) * least // promised for least in mins]
    given = [min(own.demand, least) if own.lends else least for own, least in zip(siblings, mins)]
    hungry = [place for place, own in enumerate(siblings) if own.demand > mins[place]]
    left = total - sum(given)
    while left > 0 and (weights := sum(siblings[place].weight for place in hungry)) > 0:
        for place in hungry:
            given[place] += int(float(siblings[place].weight) * left / weights + 0.5)
        sated = [place for place in hungry if given[place] >= siblings[place].demand]
        left = sum(given[place] - siblings[place].demand for place in sated)
        for place in sated:
            given[place] = siblings[place].demand
            hungry.remove(place)
    return given
