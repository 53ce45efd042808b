"""Which scheduler each pod goes to: the policy as it runs on one scenario."""

from dataclasses import replace

from toolkit.formats.contents import Contents
from toolkit.model.gangs import PLUGINS_LABEL, VOLCANO_ANNOTATION
from toolkit.model.pods import DEFAULT_SCHEDULER
from toolkit.model.programs import VOLCANO
from toolkit.model.settings import GANG_PLUGIN, SchedulerConfig, VolcanoConfig
from toolkit.policies import catalogue
from toolkit.policies.configured import configured
from toolkit.policies.policy import Configs, Policy
from toolkit.policies.volcano import configured_volcano

_BY_SCHEDULER_NAME = {
    DEFAULT_SCHEDULER: "kube",
    "koord-scheduler": "koordinator",
    "volcano": "volcano",
    "scheduler-plugins-scheduler": "coscheduling",
}
_BY_GANG_LABEL = {VOLCANO_ANNOTATION: "volcano", PLUGINS_LABEL: "coscheduling"}
_KOORDINATORS_PLUGINS = {"NodeNUMAResource", "Reservation", "LoadAwareScheduling", "DeviceShare"}


def policy_for(contents: Contents, chosen: str | Policy, assume: bool = False) -> Policy:
    base = chosen if isinstance(chosen, Policy) else catalogue.policy(chosen)
    base = replace(base, assume=True) if assume else base
    kubes = contents.ever(SchedulerConfig)
    volcanos = contents.ever(VolcanoConfig)
    configs: Configs = (*kubes, *volcanos)
    if base.configs == configs:  # it comes from a result
        return base
    if not base.follows_names:
        base = _with_its_config(base, configs)
    elif any(names := contents.scheduler_names):
        base = _by_names(base, [name or DEFAULT_SCHEDULER for name in names], configs)
    else:
        base = _with_its_config(_as(base, _reader_of_gangs(contents)), configs)
    return replace(base, configs=configs)


def _with_its_config(base: Policy, given: Configs) -> Policy:
    """Of several, it takes the one that names its scheduler, or else the first."""
    if base.program.name == VOLCANO:
        its = next((config for config in given if isinstance(config, VolcanoConfig)), None)
        return configured_volcano(base, its, catalogue.KUBE_RULES) if its else base
    configs = [config for config in given if isinstance(config, SchedulerConfig)]
    own = [c for c in configs if any(p.name in base.program.answers_to for p in c.profiles)]
    return configured(base, (own or configs)[0]) if configs else base


def _reader_of_gangs(contents: Contents) -> str:
    labels = {pod.membership.declared_by for pod in contents.samples if pod.membership}
    return _BY_GANG_LABEL.get(labels.pop(), "koordinator") if len(labels) == 1 else "koordinator"


def _as(auto: Policy, name: str) -> Policy:
    """A named policy, with all that the user has changed in `auto`."""
    named, stock = catalogue.POLICIES[name], {rule.name for rule in catalogue.KOORDINATOR_RULES}
    weights = dict(auto.weights)
    rules = [rule._replace(weight=weights.get(rule.name, rule.weight)) for rule in named.rules]
    return replace(
        auto,
        name=name + auto.name.removeprefix("auto") if auto.name.startswith("auto") else auto.name,
        rules=(*rules, *[rule for rule in auto.rules if rule.name not in stock]),
        arguments=named.arguments,
        settings=replace(auto.settings, node_reservation=named.settings.node_reservation),
        scheduler=named.scheduler,
        program=named.program,
        shortcut=named.shortcut,
        speaks_volcano=named.speaks_volcano,
        post_filters=named.post_filters,
        follows_names=False,
    )


def _program_behind(config: SchedulerConfig) -> str:
    sets = [changes for profile in config.profiles for changes in profile.plugins.values()]
    enabled = {name for changes in sets for name, _ in changes.enabled}
    named = {_BY_SCHEDULER_NAME.get(profile.name) for profile in config.profiles}
    if "koordinator" in named or enabled & _KOORDINATORS_PLUGINS:
        return "koordinator"
    return "coscheduling" if "coscheduling" in named or GANG_PLUGIN in enabled else "kube"


def _by_names(auto: Policy, names: list[str], configs: Configs) -> Policy:
    """The first scheduler also takes, as a guess, the pods of any that we do not know."""
    known = {name: _as(auto, policy) for name, policy in _BY_SCHEDULER_NAME.items()}
    known[VOLCANO] = _with_its_config(known[VOLCANO], configs)
    for config in (own for own in reversed(configs) if isinstance(own, SchedulerConfig)):
        policy = configured(_as(auto, _program_behind(config)), config)
        known |= dict.fromkeys([profile.name for profile in config.profiles], policy)
    named = [name if name in known else DEFAULT_SCHEDULER for name in names]
    used = {name: known[name] for name in sorted(named, key=lambda n: n != DEFAULT_SCHEDULER)}
    first, *_ = used.values()
    peers = {name: policy for name, policy in used.items() if policy is not first}
    everyone = [first, *peers.values()]
    programs = " + ".join(dict.fromkeys(policy.program.name for policy in everyone))
    reserves = any(policy.settings.node_reservation for policy in everyone)
    return replace(
        first,
        name=programs + auto.name.removeprefix("auto")
        if auto.name.startswith("auto")
        else auto.name,
        settings=replace(first.settings, node_reservation=reserves),
        profiles={
            **first.profiles,
            **{name: peer.named_profile(name) for name, peer in peers.items()},
        },
        peers=peers,
        known_schedulers=frozenset(known),
    )
