"""What the input leaves unsaid of volumes and devices. The rules then pass a pod, as a guess."""

from collections.abc import Iterator
from functools import cached_property

from toolkit.formats.contents import Contents
from toolkit.formats.kinds.known import RESOURCES
from toolkit.model.pods import Pod
from toolkit.model.storage import cel
from toolkit.model.storage.devices import (
    DEVICE_KINDS,
    DeviceClaim,
    DeviceClaimTemplate,
    DeviceClass,
)
from toolkit.model.storage.volumes import Mount, StorageClass, Volume, VolumeClaim

_FETCH = "`toolkit dump` fetches them"
_CLAIMS, _VOLUMES, _CLASSES = (
    next(name for (_, known), name in RESOURCES.items() if known == kind.kind)
    for kind in (VolumeClaim, Volume, StorageClass)
)
_OF_DRIVERS = ("csinodes.storage.k8s.io", "csistoragecapacities.storage.k8s.io")
_OF_DEVICES = [name for (_, kind), name in RESOURCES.items() if kind in DEVICE_KINDS]


class Gaps:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    def _lacks(self, *resources: str) -> bool:
        """Whether the input has none of these, or a dump was refused one."""
        return all(map(self._contents.may_lack, resources)) or self._was_refused(*resources)

    def _was_refused(self, *resources: str) -> bool:
        return any(not dump.missing.isdisjoint(resources) for dump in self._contents.dumps)

    @cached_property
    def _of_all_claims(self) -> str:
        if self._lacks(_CLAIMS, _VOLUMES, _CLASSES):
            return f"the input lacks claims, volumes or StorageClasses: {_FETCH}"
        return ""

    @cached_property
    def _of_claims(self) -> dict[str, str]:
        contents, found = self._contents, {}
        volumes = {volume.key for volume in contents.ever(Volume)}
        for claim in contents.ever(VolumeClaim):
            found[claim.key] = ""
            if claim.is_lost or claim.is_leaving:
                continue
            if claim.is_bound and claim.volume not in volumes and not contents.is_whole(_VOLUMES):
                found[claim.key] = f"its volume is not in the input: {_FETCH}"
            elif not claim.is_bound:
                found[claim.key] = self._of_unbound_claims
        return found

    @cached_property
    def _of_unbound_claims(self) -> str:
        lacks = self._lacks(_VOLUMES, _CLASSES)
        return f"the input has no volume or StorageClass: {_FETCH}" if lacks else ""

    def of_mount(self, mount: Mount, pod: str) -> str:
        """Why its claim cannot be judged, if that is so."""
        to_be_made = self._of_unbound_claims if mount.template else ""
        return self._of_all_claims or self._of_claims.get(mount.claim_of(pod), to_be_made)

    @cached_property
    def devices(self) -> str:
        """Why no ResourceClaim can be judged, if that is so."""
        contents = self._contents
        if self._lacks(*_OF_DEVICES):
            return f"the input lacks ResourceClaims, DeviceClasses or ResourceSlices: {_FETCH}"
        wishes = [claim.wish for claim in contents.ever(DeviceClaim)]
        wishes += [template.wish for template in contents.ever(DeviceClaimTemplate)]
        options = [option for wish in wishes for options in wish.requests for option in options]
        selects = any(o.selectors for o in options) or any(
            c.selectors for c in contents.ever(DeviceClass)
        )
        return (
            cel.INSTALL[0].lower() + cel.INSTALL[1:] if selects and not cel.is_installed() else ""
        )

    def about(self, pod: Pod) -> Iterator[str]:
        for mount in pod.mounts:
            if why := self.of_mount(mount, pod.key):
                name = mount.claim_of(pod.key).partition("/")[2]
                yield f"It mounts the PersistentVolumeClaim {name}, but {why}"
            elif self._was_refused(*_OF_DRIVERS):
                yield f"It mounts a volume, but the dump was refused the CSI objects: {_FETCH}"
        for entry in pod.claims if pod.claims and self.devices else ():
            yield f"It uses the ResourceClaim {entry.claim or entry.name}, but {self.devices}"
