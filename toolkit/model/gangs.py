"""What defines a gang: a PodGroup, or the annotations of its pods."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from toolkit.kernels.quorum import Match
from toolkit.model.events import Ref
from toolkit.model.nodes import Amounts
from toolkit.model.racks import LayerWish, TierWish

DEFAULT_QUEUE = "default"

# The labels and annotations by which a pod can name its gang.
KOORDINATOR_LABEL = "pod-group.scheduling.sigs.k8s.io"
PLUGINS_LABEL = "scheduling.x-k8s.io/pod-group"
VOLCANO_ANNOTATION = "scheduling.k8s.io/group-name"
LIGHT_LABEL = "pod-group.scheduling.sigs.k8s.io/name"
KOORDINATOR_ANNOTATION = "gang.scheduling.koordinator.sh/name"
KOORDINATOR_READS = (KOORDINATOR_LABEL, LIGHT_LABEL, KOORDINATOR_ANNOTATION)

# The API group of the PodGroup that each of the first three names.
KOORDINATOR_GROUP, VOLCANO_GROUP = "scheduling.sigs.k8s.io", "scheduling.volcano.sh"
_GROUP_NAMED_BY = {
    KOORDINATOR_LABEL: KOORDINATOR_GROUP,
    PLUGINS_LABEL: "scheduling.x-k8s.io",
    VOLCANO_ANNOTATION: VOLCANO_GROUP,
}


@dataclass(frozen=True, slots=True)
class GangSpec:
    min_member: int
    timeout: int = 0  # 0 leaves it to the scheduler
    total_number: int = 0
    strict: bool = True
    match: Match | None = None
    group: tuple[str, ...] = ()  # the sorted keys of the gangs that start together, if several
    min_resources: Amounts = field(default_factory=dict)
    queue: str = DEFAULT_QUEUE
    priority_class: str = ""
    min_per_role: Mapping[str, int] = field(default_factory=dict)
    layers: tuple[LayerWish, ...] | None = None  # Koordinator's network topology
    tiers: TierWish | None = None  # Volcano's
    phase: str | None = None  # only Volcano's PodGroups have one, if only an empty one
    total: int = field(init=False, repr=False, compare=False)  # the members of one schedule cycle

    def __post_init__(self) -> None:
        object.__setattr__(self, "total", max(self.total_number, self.min_member))


@dataclass(frozen=True, slots=True)
class PodGroup:
    kind: ClassVar[str] = "PodGroup"

    key: str
    spec: GangSpec
    created: float = float("inf")
    group: str = ""  # its API group. An operator's has none: it suits whichever scheduler runs
    owner: Ref | None = None


@dataclass(frozen=True, slots=True)
class Membership:
    """How a pod names its gang."""

    gang: str
    declared_by: str  # the label or annotation
    spec: GangSpec | None = None  # where the pod defines the gang itself

    @property
    def group(self) -> str:
        """The API group of the PodGroup that it names."""
        return _GROUP_NAMED_BY.get(self.declared_by, "")


def membership_in(group: PodGroup) -> Membership:
    labels = (label for label, api_group in _GROUP_NAMED_BY.items() if api_group == group.group)
    return Membership(group.key, next(labels, PLUGINS_LABEL))
