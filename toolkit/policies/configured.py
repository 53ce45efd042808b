"""A policy with a KubeSchedulerConfiguration applied."""

from dataclasses import replace
from typing import Any

from toolkit.formats.kinds.known import KNOWN_PLUGINS, MODELLED_PLUGINS, STOCK_PLUGINS
from toolkit.framework.profile import Rule
from toolkit.model.doubts import Doubt
from toolkit.model.settings import (
    GANG_PLUGIN,
    FitArguments,
    PluginSet,
    ProfileConfig,
    SchedulerConfig,
)
from toolkit.plugins.resources import NodeResourcesFit
from toolkit.policies import catalogue
from toolkit.policies.policy import Policy

_KNOWN = {rule.name: rule for rule in catalogue.KOORDINATOR_RULES if rule.name != "GpuCards"}
_CANNOT_REFUSE = ("queueSort", "preScore", "score", "postFilter", "postBind")


def configured(base: Policy, config: SchedulerConfig) -> Policy:
    """A pod that names none of its profiles gets the first."""
    first, *others = (_with_profile(base, config, profile) for profile in config.profiles)
    named = {profile.name: own for profile, own in zip(config.profiles[1:], others)}
    return replace(
        first, profiles=named, notes=tuple(n for own in (first, *others) for n in own.notes)
    )


def _with_profile(base: Policy, config: SchedulerConfig, profile: ProfileConfig) -> Policy:
    rules = {rule.name: rule for rule in base.rules}
    everywhere, filters, scores = (
        profile.plugins.get(point, PluginSet()) for point in ("multiPoint", "filter", "score")
    )
    for changes, fields in (
        (everywhere, ("filters", "weight")),
        (filters, ("filters",)),
        (scores, ("weight",)),
    ):
        _change(rules, changes, fields)
    for name, weight in base.weights:
        rules |= {name: rules[name]._replace(weight=weight)} if name in rules else {}
    enabled = {name for changes in profile.plugins.values() for name, _ in changes.enabled}
    notes = [
        f"The plugin {name} is not modelled"
        for name in sorted(enabled - MODELLED_PLUGINS - STOCK_PLUGINS)
    ]
    refusing = {
        name
        for point, changes in profile.plugins.items()
        if point not in _CANNOT_REFUSE
        for name, _ in changes.enabled
    }
    doubts = [
        Doubt(f"The configuration enables the plugin {name}, which is not modelled")
        for name in sorted(refusing - KNOWN_PLUGINS)
    ]
    names = [own.name for own in config.profiles] if base.program.answers_to else []
    knows_gangs = base.program.pod_group_api is not None
    if GANG_PLUGIN in (everywhere.disabled if knows_gangs else enabled):
        notes.append("The policy, not the configuration, decides how gangs are scheduled")
    return replace(
        base,
        rules=tuple(rule for rule in rules.values() if rule.filters or rule.weight),
        post_filters=tuple(p for p in base.post_filters if _is_on(p.name, profile, "postFilter")),
        arguments=_arguments(base, config, profile),
        settings=replace(base.settings, **profile.settings),
        program=base.program._replace(answers_to=(*base.program.answers_to, *names)),
        notes=tuple(dict.fromkeys((*base.notes, *notes))),
        doubts=(*config.doubts, *doubts),
    )


def _is_on(plugin: str, profile: ProfileConfig, point: str) -> bool:
    """For one that is on unless a configuration says otherwise."""
    is_on = True
    for changes in filter(None, map(profile.plugins.get, ("multiPoint", point))):
        is_on &= plugin not in changes.disabled and "*" not in changes.disabled
        is_on |= plugin in dict(changes.enabled)
    return is_on


def _arguments(base: Policy, config: SchedulerConfig, profile: ProfileConfig) -> dict[str, Any]:
    arguments = {**base.arguments, **profile.arguments}
    if config.left_to_extenders:  # they replace the plugin's own list
        fit = arguments.get(NodeResourcesFit.name, FitArguments())
        arguments[NodeResourcesFit.name] = fit._replace(ignored_resources=config.left_to_extenders)
    return arguments


def _change(rules: dict[str, Rule], changes: PluginSet, fields: tuple[str, ...]) -> None:
    """Switch rules off and on in `fields`. A user's own rules are not the configuration's."""

    def switch(rule: Rule, weight: int) -> None:
        scores = rule.name not in _KNOWN or _KNOWN[rule.name].weight > 0
        rules[rule.name] = rule._replace(
            filters=bool(weight) if "filters" in fields else rule.filters,
            weight=weight * scores if "weight" in fields else rule.weight,
        )

    for name in _KNOWN.keys() & rules.keys():
        if name in changes.disabled or "*" in changes.disabled:
            switch(rules[name], 0)
    for name, weight in changes.enabled:
        if name in _KNOWN:
            switch(rules.get(name, _KNOWN[name]._replace(weight=0, filters=False)), weight)
