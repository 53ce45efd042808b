"""A policy as it runs on one scenario: with its KubeSchedulerConfiguration applied."""

from dataclasses import replace
from typing import Any

from toolkit.formats.contents import Contents
from toolkit.formats.kinds.known import KNOWN_PLUGINS, MODELLED_PLUGINS, STOCK_PLUGINS
from toolkit.framework.profile import Rule
from toolkit.model.doubts import Doubt
from toolkit.model.settings import GANG_PLUGIN, FitArguments, PluginSet, SchedulerConfig
from toolkit.plugins.resources import NodeResourcesFit
from toolkit.policies import catalogue
from toolkit.policies.policy import Policy

_KNOWN = {rule.name: rule for rule in catalogue.KOORDINATOR_RULES if rule.name != "GpuCards"}
_CANNOT_REFUSE = ("queueSort", "preScore", "score", "postFilter", "postBind")


def policy_for(contents: Contents, chosen: str | Policy, assume: bool = False) -> Policy:
    """Of several configurations, it takes the one that names its scheduler, or else the first."""
    base = chosen if isinstance(chosen, Policy) else catalogue.policy(chosen)
    base = replace(base, assume=True) if assume else base
    configs = contents.ever(SchedulerConfig)
    own = [config for config in configs if config.scheduler in base.program.answers_to]
    return _configured(base, (own or configs)[0]) if configs else base


def _configured(base: Policy, config: SchedulerConfig) -> Policy:
    rules = {rule.name: rule for rule in base.rules}
    everywhere, filters, scores = (
        config.plugins.get(point, PluginSet()) for point in ("multiPoint", "filter", "score")
    )
    for changes, fields in (
        (everywhere, ("filters", "weight")),
        (filters, ("filters",)),
        (scores, ("weight",)),
    ):
        _change(rules, changes, fields)
    for name, weight in base.weights:
        rules |= {name: rules[name]._replace(weight=weight)} if name in rules else {}
    enabled = {name for changes in config.plugins.values() for name, _ in changes.enabled}
    notes = [
        f"The plugin {name} is not modelled"
        for name in sorted(enabled - MODELLED_PLUGINS - STOCK_PLUGINS)
    ]
    refusing = {
        name
        for point, changes in config.plugins.items()
        if point not in _CANNOT_REFUSE
        for name, _ in changes.enabled
    }
    doubts = [
        Doubt(f"The configuration enables the plugin {name}, which is not modelled")
        for name in sorted(refusing - KNOWN_PLUGINS)
    ]
    knows_gangs = base.program.pod_group_api is not None
    if GANG_PLUGIN in (everywhere.disabled if knows_gangs else enabled):
        notes.append("The policy, not the configuration, decides how gangs are scheduled")
    return replace(
        base,
        rules=tuple(rule for rule in rules.values() if rule.filters or rule.weight),
        arguments=_arguments(base, config),
        settings=replace(base.settings, **config.settings),
        notes=tuple(dict.fromkeys((*base.notes, *notes))),
        doubts=(*config.doubts, *doubts),
    )


def _arguments(base: Policy, config: SchedulerConfig) -> dict[str, Any]:
    arguments = {**base.arguments, **config.arguments}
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
