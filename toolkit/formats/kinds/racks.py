"""The objects that describe racks, and the fields by which gangs ask for them."""

import re
from collections.abc import Callable

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_name, read_selector
from toolkit.model.events import Object
from toolkit.model.racks import (
    NODE_LAYER,
    HyperNode,
    LayerWish,
    Levels,
    LevelWish,
    NetworkLayers,
    TierWish,
)

GANG_LAYERS = "gang.scheduling.koordinator.sh/network-topology-spec"
REQUIRED, PREFERRED, ANYWHERE, SLICES = (
    f"kueue.x-k8s.io/podset-{word}-topology"
    for word in ("required", "preferred", "unconstrained", "slice-required")
)
SLICE_SIZE = "kueue.x-k8s.io/podset-slice-size"
LEVEL_KEYS = frozenset({REQUIRED, PREFERRED, ANYWHERE, SLICES})
# A repeated group that repeats inside can take Python for ever, though never Go.
_NESTED_REPEAT = re.compile(r"\([^()]*[*+|}][^()]*\)+[*+{]")


def _read_layers(item: Field) -> NetworkLayers:
    listed = item["spec"]["networkTopologySpec"]
    by_name = {layer["topologyLayer"].required().text(): layer for layer in listed}
    chain = [NODE_LAYER]
    while chain[-1] in by_name and (parent := by_name[chain[-1]]["parentTopologyLayer"].text()):
        if parent in chain or parent not in by_name:
            raise listed.error(f"the parent {parent} of {chain[-1]} is missing, or closes a cycle")
        chain.append(parent)
    return NetworkLayers(
        read_name(item), tuple((n, by_name[n]["labelKey"].texts()) for n in chain[:0:-1])
    )


def read_layer_wishes(annotations: Field) -> tuple[LayerWish, ...] | None:
    def read(annotation: Field) -> tuple[LayerWish, ...] | None:
        return tuple(
            LayerWish(
                rule["layer"].text(),
                rule["strategy"].text() == "MustGather",
                rule["podCountMultiple"].integer() or 1,
            )
            for rule in annotation.json()["gatherStrategy"]
        )

    return annotations[GANG_LAYERS].tolerated(read, None)


def _read_hyper_node(item: Field) -> HyperNode:
    spec, children, names, patterns, selectors = item["spec"], [], [], [], []
    for member in spec["members"]:
        is_node, selector = (
            member["type"].choice(("Node", "HyperNode")) == "Node",
            member["selector"],
        )
        if name := selector["exactMatch"]["name"].text():
            names.append(name) if is_node else children.append(name)
        if is_node and (pattern := selector["regexMatch"]["pattern"]).text():
            patterns.append(_pattern(pattern))
        if is_node and (labels := read_selector(selector["labelMatch"])):
            selectors.append(labels)
    tier, members = (
        spec["tier"].required().integer(high=1000),
        (tuple(names), tuple(patterns), tuple(selectors)),
    )
    return HyperNode(read_name(item), tier, spec["tierName"].text(), tuple(children), *members)


def _pattern(given: Field) -> str:
    try:
        re.compile(given.text())
    except (re.error, RecursionError, OverflowError) as error:
        raise given.error(f"is not a regular expression ({error})") from None
    if _NESTED_REPEAT.search(given.text()):
        raise given.error("repeats a group that has a repeat or a choice in it; list the nodes")
    return given.text()


def read_tier_wish(given: Field) -> TierWish | None:
    if not given:
        return None
    is_hard, tier = (
        given["mode"].choice(("hard", "soft"), "hard") == "hard",
        given["highestTierAllowed"],
    )
    return TierWish(is_hard, tier.integer() if tier else None, given["highestTierName"].text())


def _read_levels(item: Field) -> Levels:
    levels = item["spec"]["levels"]
    if not (labels := tuple(level["nodeLabel"].required().text() for level in levels)):
        raise levels.error("needs at least one level")
    return Levels(read_name(item), labels)


def read_level_wish(annotations: Field) -> LevelWish | None:
    required, slices = annotations[REQUIRED].text(), annotations[SLICES].text()
    level = required or annotations[PREFERRED].text()
    if not (level or slices or annotations[ANYWHERE].flag()):
        return None
    size = annotations[SLICE_SIZE].required().integer(low=1) if slices else 1
    return LevelWish(level, bool(required), slices, size)


RACK_READERS: dict[tuple[str, str], Callable[[Field], Object]] = {
    ("scheduling.koordinator.sh", NetworkLayers.kind): _read_layers,
    ("topology.volcano.sh", HyperNode.kind): _read_hyper_node,
    ("kueue.x-k8s.io", Levels.kind): _read_levels,
}
