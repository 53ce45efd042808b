"""VolumeRestrictions: claims must exist, and some volumes serve one pod at a time."""

from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import NOTHING, Check, Filter, Stage
from toolkit.model.reasons import Code, Reason
from toolkit.model.storage.volumes import ONE_POD
from toolkit.plugins.volumes.rule import VolumeRule

NAME = "VolumeRestrictions"
NO_DISK = Reason(NAME, Code.STORAGE, "node(s) had no available disk", curable=True)
IN_USE = NO_DISK._replace(
    text=f"node(s) unavailable due to PersistentVolumeClaim with {ONE_POD} access mode already "
    "in-use by another pod"
)


class VolumeRestrictions(VolumeRule):
    name = NAME

    def check(self, pod: PodState) -> Check:
        if not (pod.pod.mounts or pod.pod.disks):
            return NOTHING
        filters = []
        for disk in pod.pod.disks:
            rivals = self.ledger.disks[disk._replace(is_shareable=False)]
            if not disk.is_shareable:
                rivals = rivals + self.ledger.disks[disk._replace(is_shareable=True)]
            filters += Filter.fixed(rivals == 0, NO_DISK)
        for _, key, claim in self.claims_of(pod):
            if claim is None:
                text = f'persistentvolumeclaim "{key.partition("/")[2]}" not found'
                return Check([Filter.nowhere(Reason(NAME, Code.STORAGE, text), Stage.POD)])
            if ONE_POD in claim.access_modes and self.ledger.users[key]:
                filters.append(Filter.nowhere(IN_USE))
        return Check(filters)
