"""A policy as it runs on one scenario: with its KubeSchedulerConfiguration applied."""

from dataclasses import replace

from toolkit.formats.contents import Contents
from toolkit.formats.kinds.known import KNOWN_PLUGINS, MODELLED_PLUGINS, STOCK_PLUGINS
from toolkit.model.doubts import Doubt
from toolkit.model.settings import PluginSet, SchedulerConfig
from toolkit.policies import catalogue
from toolkit.policies.policy import Policy, Rule

_KNOWN = {rule.name: rule for rule in catalogue.KOORDINATOR_RULES if rule.name != "GpuCards"}
_GANG_PLUGIN = "Coscheduling"


_CANNOT_REFUSE = ("queueSort", "preScore", "score", "postFilter", "postBind")


def policy_for(contents: Contents, chosen: str | Policy, assume: bool = False) -> Policy:
    """Of several configurations, it takes the one that names its scheduler, or else the first."""
    base = chosen if isinstance(chosen, Policy) else catalogue.policy(chosen)
    base = replace(base, assume=True) if assume else base
    configs = contents.ever(SchedulerConfig)
    own = [config for config in configs if config.scheduler in base.scheduler.answers_to]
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
    gangs_off = _GANG_PLUGIN in everywhere.disabled
    if (
        _GANG_PLUGIN in enabled
        if base.scheduler is catalogue.POLICIES["kube"].scheduler
        else gangs_off
    ):
        notes.append("The policy, not the configuration, decides how gangs are scheduled")
    return replace(
        base,
        rules=tuple(rule for rule in rules.values() if rule.filters or rule.weight),
        settings=replace(base.settings, **config.settings),
        notes=tuple(dict.fromkeys((*base.notes, *notes))),
        doubts=(*config.doubts, *doubts),
    )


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
