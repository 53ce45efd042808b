"""Volcano's Queues, and its configuration."""

from collections.abc import Iterator

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_amounts, read_created, read_name
from toolkit.formats.kinds.unmodelled import doubt
from toolkit.formats.limits import MAX_INT32
from toolkit.model.doubts import Scope
from toolkit.model.programs import VOLCANO
from toolkit.model.settings import VolcanoConfig, VolcanoPlugin
from toolkit.model.sharing.queues import ROOT, Queue
from toolkit.model.units import CPU, MEMORY

UNKNOWN_PARTS = "That part of Volcano's configuration is not modelled"
ACTIONS = ("enqueue", "allocate", "backfill", "preempt", "reclaim")
SCORES = (
    *("leastrequested", "mostrequested", "balancedresource", "nodeaffinity", "tainttoleration"),
    *("imagelocality", "podaffinity", "podtopologyspread"),
)
_PACKING = ("binpack.cpu", "binpack.memory", "binpack.resources")
# Each plugin's arguments. A list of resources also allows a weight for each of them.
PLUGINS = {
    **dict.fromkeys(("priority", "gang", "conformance", "drf", "proportion", "predicates"), ()),
    "overcommit": ("overcommit-factor",),
    "capacity": ("ancestorReclaimLevel",),
    "nodeorder": tuple(f"{score}.weight" for score in SCORES),
    "network-topology-aware": (
        "weight",
        *[f"hypernode.{key}" for key in _PACKING],
        *("hypernode.binpack.normal-pod.enable", "hypernode.binpack.normal-pod.fading"),
    ),
    "binpack": ("binpack.weight", *_PACKING),
}
SWITCHES = (
    *("enableJobOrder", "enableTaskOrder", "enableQueueOrder", "enableJobReady"),
    *("enableJobEnqueued", "enablePredicate", "enableNodeOrder", "enabledAllocatable"),
    *("enablePreemptable", "enableReclaimable"),
)
HIERARCHY = "enableHierarchy"
_QUEUE_FIELDS = frozenset({"weight", "capability", "guarantee", "deserved", "priority", "parent"})


def read_queue(item: Field) -> Queue:
    spec, name = item["spec"], read_name(item)
    spec.check_spelling(_QUEUE_FIELDS)
    capability = read_amounts(spec["capability"])
    for field in ("affinity", *["capability"] * (name == ROOT)):
        if spec[field].value:
            scope = None if name == ROOT else Scope("queue", name)
            what, unmodelled = (
                f"The queue {name} has one",
                f"A Queue's {field} is not modelled here",
            )
            item.doubt(doubt(item, what, unmodelled, scope, program=VOLCANO))
    return Queue(
        name,
        read_created(item),
        spec["weight"].integer() or 1,
        spec["priority"].integer(low=-MAX_INT32),
        item["status"]["state"].text() or "Open",
        {r: n for r, n in capability.items() if n or r not in (CPU, MEMORY)},
        read_amounts(spec["guarantee"]["resource"]),
        read_amounts(spec["deserved"]),
        "" if name == ROOT else spec["parent"].text() or ROOT,
        spec["reclaimable"].flag(True),
    )


def read_volcano_config(config: Field) -> VolcanoConfig:
    actions = tuple(filter(None, map(str.strip, config["actions"].text().split(","))))
    tiers = tuple(tuple(map(_plugin, tier["plugins"])) for tier in config["tiers"])
    doubts = (
        doubt(config, f"Volcano is configured with {what}", UNKNOWN_PARTS, program=VOLCANO)
        for what in _strange_parts(config, actions)
    )
    return VolcanoConfig(actions, tiers, tuple(doubts))


def is_argument(plugin: str, key: str) -> bool:
    known = PLUGINS.get(plugin, ())
    return key in known or any(key.startswith(f"{k}.") for k in known if k.endswith("resources"))


def _plugin(plugin: Field) -> VolcanoPlugin:
    name = plugin["name"].required().text()
    given = {key: own for key, own in plugin["arguments"].items() if own and is_argument(name, key)}
    arguments = {key: _argument(key, own) for key, own in given.items()}
    off = frozenset(switch for switch in SWITCHES if not plugin[switch].flag(True))
    return VolcanoPlugin(name, arguments, off, plugin[HIERARCHY].flag())


def _argument(key: str, given: Field) -> float | tuple[str, ...]:
    if key.endswith("resources"):
        return tuple(filter(None, map(str.strip, given.text().split(","))))
    if key.endswith(".enable"):
        return given.flag()
    is_fraction = key.endswith(("factor", "fading"))
    return given.quantity() / 1000 if is_fraction else given.integer(high=10**6)


def _strange_parts(config: Field, actions: tuple[str, ...]) -> Iterator[str]:
    yield from (f"the action {name}" for name in actions if name not in ACTIONS)
    for action in config["configurations"]:
        yield from (f"the argument {key}" for key in action["arguments"].mapping())
    plugins = [plugin for tier in config["tiers"] for plugin in tier["plugins"]]
    for plugin in plugins:
        if (name := plugin["name"].text()) not in PLUGINS:
            yield f"the plugin {name}"
            continue
        arguments = plugin["arguments"].mapping()
        yield from (
            f"the argument {key} of {name}" for key in arguments if not is_argument(name, key)
        )
        known = ("name", "arguments", *SWITCHES)
        for key, switch in ((k, own) for k, own in plugin.items() if k not in known):
            if key != HIERARCHY or (name != "capacity" and switch.flag()):
                yield f"the switch {key} of {name}"
    if {"preempt", "reclaim"} & set(actions) and not any(
        p["name"].value == "gang" for p in plugins
    ):
        yield "evictions but no gang plugin"
