"""A profile: the rules by which a scheduler chooses nodes, as a value and as plugins in a run."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple, Self

from toolkit.cluster.changes import Change, Changes
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin
from toolkit.framework.shortcut import Shortcut
from toolkit.model.pods import DEFAULT_SCHEDULER, Pod
from toolkit.model.settings import Settings


class Rule(NamedTuple):
    name: str
    plugin: Callable[[Cluster, Any], Plugin]
    weight: int = 0  # 0 leaves its score out
    filters: bool = True


Plugins = list[tuple[Rule, Plugin]]
Checks = list[tuple[Rule, Check]]


@dataclass(frozen=True, kw_only=True)
class Profile:
    rules: tuple[Rule, ...]
    arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)  # by plugin
    settings: Settings = Settings()
    shortcut: Callable[[Cluster, Plugins], Shortcut | None] | None = None
    speaks_volcano: bool = False  # a node's curable reasons add up, and the message has its words
    random_ties: bool = False  # even without a seed
    cached: bool = True  # without, it is the slow reference that tests compare with
    # By `schedulerName`, for the pods that do not get this one.
    profiles: Mapping[str, Self] = field(default_factory=dict, hash=False)

    def named_profile(self, scheduler_name: str) -> Self:
        return self.profiles.get(scheduler_name or DEFAULT_SCHEDULER, self)

    def of(self, pod: Pod) -> Self:
        return self.named_profile(pod.scheduler)


class Rules:
    """The plugins of a profile that a scenario needs."""

    def __init__(self, cluster: Cluster, profile: Profile) -> None:
        made = ((r, r.plugin(cluster, profile.arguments.get(r.name))) for r in profile.rules)
        self.plugins: Plugins = [(rule, plugin) for rule, plugin in made if plugin.is_needed()]
        for _, plugin in self.plugins:
            plugin.prepare()
        self.local = [(rule, plugin) for rule, plugin in self.plugins if plugin.local]
        self.non_local = [(rule, plugin) for rule, plugin in self.plugins if not plugin.local]
        self.discerning = [p for _, p in self.local if type(p).likeness is not Plugin.likeness]
        self._changes = {rule.name: plugin.changes for rule, plugin in self.plugins}

    def likeness(self, pod: PodState) -> Hashable:
        """Equal for pods that the local rules of no profile can tell apart."""
        if self.discerning:
            more = [plugin.likeness(pod) for plugin in self.discerning]
            return pod.shape, pod.priority, pod.pod.scheduler, *more
        return pod.shape, pod.priority, pod.pod.scheduler

    def heed(self, change: Change) -> bool:
        return any(change in changes for changes in self._changes.values())

    def cures(self, rule: Rule, rejecting: Filter) -> Changes:
        """What could make one of a rule's filters relent."""
        changes = self._changes[rule.name]
        return changes if rejecting.relents else changes - {Change.POD_STARTED}


def checks_of(plugins: Plugins, pod: PodState) -> Checks:
    return [(rule, c) for rule, plugin in plugins if (c := plugin.check(pod)) is not NOTHING]


def filters_of(checks: Iterable[tuple[Rule, Check]]) -> list[Filter]:
    """In the order in which their reasons count."""
    filters = [f for rule, check in checks if rule.filters for f in check.filters]
    return sorted(filters, key=attrgetter("stage")) if len(filters) > 1 else filters
