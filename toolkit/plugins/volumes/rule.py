"""What the rules for volumes have in common."""

from collections.abc import Iterator

from toolkit.cluster.changes import ROOM_CHANGES, Change
from toolkit.cluster.pods import PodState
from toolkit.formats.gaps import Gaps
from toolkit.framework.plugin import NOTHING, Check, Plugin
from toolkit.model.storage.volumes import Mount, VolumeClaim
from toolkit.plugins.volumes.ledger import VolumeLedger

Mounted = list[tuple[Mount, VolumeClaim]]


class VolumeRule(Plugin):
    changes = ROOM_CHANGES | {Change.OBJECT}
    local = False
    is_storage = True

    def is_needed(self) -> bool:
        return self.cluster.contents.uses_volumes

    def prepare(self) -> None:
        self.ledger, self._gaps = self.cluster.ledger(VolumeLedger), Gaps(self.cluster.contents)

    def claims_of(self, pod: PodState) -> Iterator[tuple[Mount, str, VolumeClaim | None]]:
        """Each with its key. Those of which the input says too little are left out."""
        for mount in pod.pod.mounts:
            if not self._gaps.of_mount(mount, pod.key):
                key = mount.claim_of(pod.key)
                yield mount, key, self.ledger.of_kind(VolumeClaim).get(key)

    def check(self, pod: PodState) -> Check:
        if not pod.pod.mounts:
            return NOTHING
        mounted = [(mount, claim) for mount, _, claim in self.claims_of(pod) if claim]
        return self.check_claims(pod, mounted) if mounted else NOTHING

    def check_claims(self, pod: PodState, mounted: Mounted) -> Check:
        raise NotImplementedError
