"""Which placed pods use each claim and disk, and the bindings that their placing has assumed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Ints
from toolkit.model.storage.volumes import Attachment, Disk, StorageClass, Volume, VolumeClaim

VolumeId = tuple[str, str]  # a CSI driver, and its handle


class VolumeLedger(Ledger):
    """Once a pod starts, the volume controller writes its assumed bindings into the objects."""

    def __init__(self, cluster: Cluster) -> None:
        self._objects, self._edits = cluster.objects, cluster.edits
        self._index, self._zeros = cluster.nodes.index, np.zeros(cluster.size, dtype=np.int64)
        self.users: defaultdict[str, dict[PodState, None]] = defaultdict(dict)  # by claim
        self.disks: defaultdict[Disk, Ints] = defaultdict(self._zeros.copy)
        self.assumed: dict[str, Volume] = {}  # by claim
        self._assumers: Counter[str] = Counter()
        self._ids: dict[PodState, set[VolumeId]] = {}
        self._attached: Attached | None = None
        self._edits_seen = -1

    def of_kind(self, kind: Any) -> dict[str, Any]:
        return self._objects.get(kind.kind, {})

    def volume_of(self, claim: VolumeClaim) -> Volume | None:
        bound: Volume | None = self.of_kind(Volume).get(claim.volume) if claim.is_bound else None
        return bound or self.assumed.get(claim.key)

    def class_of(self, claim: VolumeClaim) -> StorageClass | None:
        return self.of_kind(StorageClass).get(claim.storage_class or "")

    def book(self, pod: PodState) -> None:
        for key, volume in pod.grant.volumes if pod.grant else ():
            self.assumed[key] = volume
            self._assumers[key] += 1
        for disk in pod.pod.disks:
            self.disks[disk][pod.node] += 1
        for mount in pod.pod.mounts:
            self.users[mount.claim_of(pod.key)][pod] = None
        if pod.pod.mounts:
            self._ids[pod] = set(self.ids_of(pod))
            if self._attached:
                self._attached.change(self._ids[pod], pod.node, 1)

    def release(self, pod: PodState) -> None:
        for key, _ in pod.grant.volumes if pod.grant else ():
            self._assumers[key] -= 1
            if not self._assumers[key]:
                del self.assumed[key]
        for disk in pod.pod.disks:
            self.disks[disk][pod.node] -= 1
        for mount in pod.pod.mounts:
            self.users[mount.claim_of(pod.key)].pop(pod, None)
        if (ids := self._ids.pop(pod, None)) and self._attached:
            self._attached.change(ids, pod.node, -1)

    def ids_of(self, pod: PodState) -> Iterator[VolumeId]:
        """The CSI volumes that it has, or would be given."""
        for mount in pod.pod.mounts:
            if (claim := self.of_kind(VolumeClaim).get(mount.claim_of(pod.key))) is None:
                continue
            if volume := self.volume_of(claim):
                yield from [(volume.driver, volume.handle)] if volume.driver else ()
            elif storage_class := self.class_of(claim):
                yield storage_class.provisioner, claim.key

    def attached(self) -> "Attached":
        """Counted anew after any object has changed."""
        if self._attached is None or self._edits_seen != len(self._edits):
            self._attached, self._edits_seen = Attached(self._zeros), len(self._edits)
            for pod in self._ids:
                self._ids[pod] = set(self.ids_of(pod))
                self._attached.change(self._ids[pod], pod.node, 1)
            for item in self.of_kind(Attachment).values():
                if (volume := self.of_kind(Volume).get(item.volume)) and item.node in self._index:
                    self._attached.keep((volume.driver, volume.handle), self._index[item.node], 1)
        return self._attached


class Attached:
    def __init__(self, zeros: Ints) -> None:
        self.counts: defaultdict[str, Ints] = defaultdict(zeros.copy)  # distinct volumes, by driver
        self.pods: defaultdict[VolumeId, Counter[int]] = defaultdict(Counter)  # on each node
        self._keepers: Counter[tuple[VolumeId, int]] = Counter()  # pods and VolumeAttachments

    def change(self, ids: set[VolumeId], node: int, by: int) -> None:
        for volume in ids:
            self.pods[volume][node] += by
            self.keep(volume, node, by)

    def keep(self, volume: VolumeId, node: int, by: int) -> None:
        before = self._keepers[volume, node]
        self._keepers[volume, node] += by
        self.counts[volume[0]][node] += (before + by > 0) - (before > 0)
