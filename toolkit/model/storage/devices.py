"""Devices that pods ask for by claim (dynamic resource allocation)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from toolkit.model.selectors import NodeTerm

DeviceId = tuple[str, str, str]  # driver, pool and name
Attribute = tuple[str, str | int | bool]  # its type, such as "version", and its value
Where = tuple[tuple[NodeTerm, ...], ...]  # a node must match a term of each; none is anywhere


class Device(NamedTuple):
    id: DeviceId
    attributes: Mapping[str, Attribute]  # by `domain/name`
    capacity: Mapping[str, int]  # likewise, in thousandths


@dataclass(frozen=True, slots=True)
class DeviceSlice:
    kind: ClassVar[str] = "ResourceSlice"

    key: str
    pool: tuple[str, str]  # the driver, and the pool's name
    generation: int
    slice_count: int
    node: str  # if its devices are one node's own
    where: Where
    devices: tuple[Device, ...]


@dataclass(frozen=True, slots=True)
class DeviceClass:
    kind: ClassVar[str] = "DeviceClass"

    key: str
    selectors: tuple[str, ...]  # in CEL


class Option(NamedTuple):
    """One way to meet a request."""

    name: str  # `request`, or `request/subrequest`
    device_class: str
    selectors: tuple[str, ...]
    count: int | None  # type: ignore[assignment]  # None is all that match
    is_admin: bool  # it may have taken devices, and takes none


class Constraint(NamedTuple):
    attribute: str  # of which all these devices must have one value
    requests: tuple[str, ...]  # none is all

    def binds(self, option: Option) -> bool:
        names = option.name, option.name.partition("/")[0]
        return not self.requests or any(name in self.requests for name in names)


class DeviceWish(NamedTuple):
    requests: tuple[tuple[Option, ...], ...]  # each with its options, the first preferred
    constraints: tuple[Constraint, ...]


class Allocation(NamedTuple):
    devices: tuple[DeviceId, ...]
    taken: frozenset[DeviceId]  # those of them that no other claim can have
    where: Where


@dataclass(frozen=True, slots=True)
class DeviceClaim:
    kind: ClassVar[str] = "ResourceClaim"

    key: str
    wish: DeviceWish
    allocation: Allocation | None = None  # as the input gives it
    reserved_for: frozenset[str] = frozenset()  # pods' keys
    owner: str = ""  # the pod that it was made for


@dataclass(frozen=True, slots=True)
class DeviceClaimTemplate:
    kind: ClassVar[str] = "ResourceClaimTemplate"

    key: str
    wish: DeviceWish


class ClaimEntry(NamedTuple):
    """One of a pod's `resourceClaims`: it names a claim, or else a template."""

    name: str
    claim: str
    template: str

    def claim_of(self, pod: str) -> str:
        return f"{pod.partition('/')[0]}/{self.claim}" if self.claim else f"{pod}-{self.name}"


DEVICE_KINDS = frozenset(
    kind.kind for kind in (DeviceSlice, DeviceClass, DeviceClaim, DeviceClaimTemplate)
)
