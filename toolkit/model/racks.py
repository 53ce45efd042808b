"""How nodes are gathered in racks and blocks, and what gangs ask of that, for three schedulers."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from toolkit.model.selectors import Selector

NODE_LAYER = "NodeTopologyLayer"


@dataclass(frozen=True, slots=True)
class NetworkLayers:
    """Koordinator's."""

    kind: ClassVar[str] = "ClusterNetworkTopology"

    key: str
    layers: tuple[tuple[str, tuple[str, ...]], ...]  # above the nodes, widest first, with labels


class LayerWish(NamedTuple):
    layer: str
    must_gather: bool
    multiple: int


@dataclass(frozen=True, slots=True)
class HyperNode:
    kind: ClassVar[str] = "HyperNode"

    key: str
    tier: int
    tier_name: str
    children: tuple[str, ...]
    # Its own nodes.
    names: tuple[str, ...]
    patterns: tuple[str, ...]
    selectors: tuple[Selector, ...]


class TierWish(NamedTuple):
    """A PodGroup's `networkTopology`."""

    is_hard: bool
    tier: int | None
    tier_name: str


@dataclass(frozen=True, slots=True)
class Levels:
    """Kueue's."""

    kind: ClassVar[str] = "Topology"

    key: str
    labels: tuple[str, ...]  # widest first


class LevelWish(NamedTuple):
    """With no `level`, its pods may go anywhere."""

    level: str = ""
    is_required: bool = False
    slice_level: str = ""
    slice_size: int = 1
