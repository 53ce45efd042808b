"""Persistent volumes, the claims to them, and what says where they can be had."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from toolkit.model.selectors import NodeTerm, Selector, selects

ONE_POD = "ReadWriteOncePod"
NO_PROVISIONER = "kubernetes.io/no-provisioner"


@dataclass(frozen=True, slots=True)
class VolumeClaim:
    kind: ClassVar[str] = "PersistentVolumeClaim"

    key: str
    size: int
    access_modes: frozenset[str]
    volume_mode: str
    storage_class: str | None  # None takes the default class; "" is no class
    attributes_class: str = ""
    selector: Selector = ()
    volume: str = ""  # that it names, or is bound to
    is_bound: bool = False
    is_lost: bool = False
    is_leaving: bool = False
    selected_node: str = ""
    owner: str = ""  # the key of the pod whose ephemeral volume it is

    @property
    def name(self) -> str:
        return self.key.partition("/")[2]


@dataclass(frozen=True, slots=True)
class Volume:
    kind: ClassVar[str] = "PersistentVolume"

    key: str
    size: int
    access_modes: frozenset[str]
    volume_mode: str
    storage_class: str
    attributes_class: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    nodes: tuple[NodeTerm, ...] | None = None  # None is all
    driver: str = ""  # of a CSI volume
    handle: str = ""
    claim: str = ""  # the key of the one that it is kept for
    is_available: bool = True

    def suits(self, claim: VolumeClaim) -> bool:
        return (
            self.is_available
            and not self.claim
            and self.storage_class == (claim.storage_class or "")
            and self.size >= claim.size
            and self.access_modes >= claim.access_modes
            and self.volume_mode == claim.volume_mode
            and self.attributes_class == claim.attributes_class
            and selects(claim.selector, self.labels)
        )


@dataclass(frozen=True, slots=True)
class StorageClass:
    kind: ClassVar[str] = "StorageClass"

    key: str
    provisioner: str
    waits: bool  # for its first consumer
    is_default: bool
    topologies: tuple[Selector, ...]  # none allows all
    created: float

    @property
    def can_provision(self) -> bool:
        return self.provisioner not in ("", NO_PROVISIONER)

    def provisioned(self, claim: VolumeClaim, place: Selector) -> Volume:
        """A new volume, tied to the nodes at some `place`, if there is one."""
        return Volume(
            f"pvc-{claim.key.replace('/', '.')}",
            claim.size,
            claim.access_modes,
            claim.volume_mode,
            self.key,
            nodes=(NodeTerm(place, ()),) if place else None,
            driver=self.provisioner,
            handle=claim.key,
        )


@dataclass(frozen=True, slots=True)
class CsiNode:
    kind: ClassVar[str] = "CSINode"

    key: str
    limits: Mapping[str, int]  # by driver
    topology_keys: Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class CsiDriver:
    kind: ClassVar[str] = "CSIDriver"

    key: str
    reports_capacity: bool


@dataclass(frozen=True, slots=True)
class StorageCapacity:
    kind: ClassVar[str] = "CSIStorageCapacity"

    key: str
    storage_class: str
    nodes: Selector | None  # None is no node
    largest: int


@dataclass(frozen=True, slots=True)
class Attachment:
    kind: ClassVar[str] = "VolumeAttachment"

    key: str
    node: str
    volume: str


class Mount(NamedTuple):
    """A pod's use of a claim. One with a template has a claim of its own, made with the pod."""

    name: str  # of the claim, or else of the volume or the template
    template: VolumeClaim | None = None
    is_ephemeral: bool = False

    def claim_of(self, pod: str) -> str:
        namespace, _, name = pod.partition("/")
        if self.template is None:
            return f"{namespace}/{self.name}"
        return f"{pod}-{self.name}" if self.is_ephemeral else f"{namespace}/{self.name}-{name}"


class Disk(NamedTuple):
    """One that a pod names itself. Two pods on a node can share it only if both may."""

    identity: tuple[str, ...]
    is_shareable: bool


VOLUME_KINDS = frozenset(
    kind.kind
    for kind in (VolumeClaim, Volume, StorageClass, CsiNode, CsiDriver, StorageCapacity, Attachment)
)
