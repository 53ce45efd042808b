"""KubeSchedulerConfiguration."""

from collections.abc import Callable, Iterator
from typing import Any

from toolkit.formats.fields import Field
from toolkit.formats.kinds.constraints import read_node_wishes, read_spread
from toolkit.formats.kinds.gangs import MATCH_POLICIES
from toolkit.formats.kinds.load import read_load_arguments
from toolkit.formats.kinds.sharing.elastic_quota import QUOTA_ARGUMENTS, read_quota_arguments
from toolkit.formats.kinds.unmodelled import doubt
from toolkit.model.doubts import Doubt, Scope
from toolkit.model.pods import DEFAULT_SCHEDULER
from toolkit.model.settings import (
    GANG_PLUGIN,
    AffinityArguments,
    BalanceArguments,
    FitArguments,
    GangArguments,
    NodeAffinityArguments,
    NumaArguments,
    PluginSet,
    ProfileConfig,
    SchedulerConfig,
    Scoring,
    SpreadArguments,
)
from toolkit.model.units import SECOND

Overrides = Iterator[tuple[str, Any]]
EXTENDERS = "Scheduler extenders are not modelled"
_WITHOUT_EFFECT = ("DefaultPreemption", "VolumeBinding", "DynamicResources")
# Of the plugins that can keep a pod pending by their arguments.
_KNOWN_ARGUMENTS = {
    "NodeResourcesFit": "scoringStrategy ignoredResources ignoredResourceGroups",
    "NodeAffinity": "addedAffinity",
    "ElasticQuota": QUOTA_ARGUMENTS,
    "PodTopologySpread": "defaultConstraints defaultingType",
    "NodeNUMAResource": "defaultCPUBindPolicy scoringStrategy numaScoringStrategy",
    GANG_PLUGIN: "defaultTimeout defaultMatchPolicy skipCheckScheduleCycle controllerWorkers "
    "enablePreemption awareNetworkTopology permitWaitingTimeSeconds podGroupBackoffSeconds "
    "podGroupRejectPercentage",
}
_STRATEGIES = ("LeastAllocated", "MostAllocated")


def read_config(config: Field) -> SchedulerConfig:
    given = list(config["profiles"]) or [Field(None, config, "profiles")]
    profiles = tuple(_profile(profile, config) for profile in given)
    if len({profile.name for profile in profiles}) < len(profiles):
        raise config["profiles"].error("two of them have the same schedulerName")
    unchecked = tuple(_left_to_extenders(config["extenders"]))
    return SchedulerConfig(profiles, unchecked, tuple(_extenders(config["extenders"])))


def _profile(profile: Field, config: Field) -> ProfileConfig:
    settings = dict(_seconds(config, podInitialBackoffSeconds="initial_backoff", low=1))
    settings |= _seconds(config, podMaxBackoffSeconds="max_backoff", low=1)
    if percentage := profile["percentageOfNodesToScore"] or config["percentageOfNodesToScore"]:
        settings["percentage_of_nodes"] = percentage.integer(high=100)
    arguments = {}
    for plugin in profile["pluginConfig"]:
        if (name := plugin["name"].required().text()) in _ARGUMENTS:
            arguments[name] = _ARGUMENTS[name](plugin["args"])
            _doubt_strangers(name, plugin["args"])
        elif name not in _WITHOUT_EFFECT:
            config.note(f"The arguments of the plugin {name} are not modelled")
    plugins = {
        point: PluginSet(
            tuple(item["name"].required().text() for item in changes["disabled"]),
            tuple(
                (item["name"].required().text(), item["weight"].integer(high=10**6) or 1)
                for item in changes["enabled"]
            ),
        )
        for point, changes in profile["plugins"].items()
    }
    name = profile["schedulerName"].text() or DEFAULT_SCHEDULER
    return ProfileConfig(name, plugins, arguments, settings)


def _doubt_strangers(plugin: str, arguments: Field) -> None:
    known = ("apiVersion", "kind", *_KNOWN_ARGUMENTS.get(plugin, "").split())
    for key in arguments.mapping() if plugin in _KNOWN_ARGUMENTS else ():
        if key not in known:
            what = f"The plugin {plugin} is configured with {key}"
            arguments.doubt(doubt(arguments, what, "That argument is not modelled"))


def _extenders(extenders: Field) -> Iterator[Doubt]:
    for number, extender in enumerate(extenders, 1):
        extender.note(EXTENDERS)
        if extender["filterVerb"].text() or extender["bindVerb"].text():
            names = [resource["name"].text() for resource in extender["managedResources"]]
            scopes: list[Scope | None] = [Scope("resource", name) for name in names]
            for scope in scopes or [None]:
                yield doubt(
                    extender, f"The scheduler's extender {number} may refuse it", EXTENDERS, scope
                )


def _left_to_extenders(extenders: Field) -> Iterator[str]:
    for resource in (item for extender in extenders for item in extender["managedResources"]):
        if resource["ignoredByScheduler"].flag():
            yield resource["name"].required().text()


def _seconds(arguments: Field, low: int = 0, **settings: str) -> Overrides:
    for key, setting in settings.items():
        if key in arguments:
            yield setting, SECOND * arguments[key].integer(low=low)


def _weights(resources: Field) -> tuple[tuple[str, int], ...]:
    listed = ((r["name"].required().text(), r["weight"].integer(high=100) or 1) for r in resources)
    return tuple(listed) or Scoring().weights


def _scoring(strategy: Field, *others: str) -> Scoring:
    kind = strategy["type"].choice(_STRATEGIES + others, "LeastAllocated")
    points = strategy["requestedToCapacityRatio"]["shape"]
    shape = tuple((p["utilization"].integer(high=100), p["score"].integer(high=10)) for p in points)
    rising = sorted({x for x, _ in shape}) == [x for x, _ in shape]
    if kind in others and not (shape and rising):
        raise points.error("needs at least one point, with rising utilizations")
    return Scoring(kind, _weights(strategy["resources"]), shape)


def _fit(arguments: Field) -> FitArguments:
    return FitArguments(
        _scoring(arguments["scoringStrategy"], "RequestedToCapacityRatio"),
        arguments["ignoredResources"].texts(),
        arguments["ignoredResourceGroups"].texts(),
    )


def _balanced(arguments: Field) -> BalanceArguments:
    return BalanceArguments(tuple(name for name, _ in _weights(arguments["resources"])))


def _pod_affinity(arguments: Field) -> AffinityArguments:
    return AffinityArguments(
        arguments["hardPodAffinityWeight"].integer(1, high=100),
        arguments["ignorePreferredTermsOfExistingPods"].flag(),
    )


def _node_affinity(arguments: Field) -> NodeAffinityArguments:
    return NodeAffinityArguments(*read_node_wishes(arguments["addedAffinity"]))


def _spread(arguments: Field) -> SpreadArguments:
    listed = arguments["defaultConstraints"]
    is_list = arguments["defaultingType"].choice(("System", "List"), "System") == "List"
    if list(listed) and not is_list:
        raise listed.error("needs `defaultingType: List`")
    for constraint in (item for item in listed if item["labelSelector"]):
        raise constraint["labelSelector"].error("must be left out: each pod's owners give it")
    return SpreadArguments(read_spread(listed, {}) if is_list else None)


def _numa(arguments: Field) -> NumaArguments:
    bind, usual = arguments["defaultCPUBindPolicy"], NumaArguments().default_cpu_bind_policy
    return NumaArguments(
        bind.choice(("", "FullPCPUs", "SpreadByPCPUs")) if bind else usual,
        _scoring(arguments["scoringStrategy"]),
        _scoring(arguments["numaScoringStrategy"]),
    )


def _coscheduling(arguments: Field) -> GangArguments:
    given = dict(_seconds(arguments, permitWaitingTimeSeconds="permit_waiting_time"))
    given |= _seconds(arguments, podGroupBackoffSeconds="pod_group_backoff")
    if "defaultTimeout" in arguments and (timeout := arguments["defaultTimeout"].duration()):
        given["default_timeout"] = timeout
    if match := arguments["defaultMatchPolicy"]:
        given["default_match_policy"] = MATCH_POLICIES[match.choice(MATCH_POLICIES)]
    return GangArguments(
        skip_check_schedule_cycle=arguments["skipCheckScheduleCycle"].flag(),
        enable_preemption=arguments["enablePreemption"].flag(),
        pod_group_reject_percentage=arguments["podGroupRejectPercentage"].integer(10, high=100),
        **given,
    )


_ARGUMENTS: dict[str, Callable[[Field], object]] = {
    "NodeResourcesFit": _fit,
    "NodeResourcesBalancedAllocation": _balanced,
    "NodeAffinity": _node_affinity,
    "PodTopologySpread": _spread,
    "InterPodAffinity": _pod_affinity,
    "NodeNUMAResource": _numa,
    "LoadAwareScheduling": read_load_arguments,
    "ElasticQuota": read_quota_arguments,
    GANG_PLUGIN: _coscheduling,
}
