"""NodeVolumeLimits: a node can attach only so many volumes of each CSI driver."""

from functools import partial

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Filter
from toolkit.kernels.arrays import Ints
from toolkit.model.reasons import Code, Reason
from toolkit.model.storage.volumes import CsiNode
from toolkit.plugins.volumes.rule import Mounted, VolumeRule

TOO_MANY = Reason("NodeVolumeLimits", Code.STORAGE, "node(s) exceed max volume count", True)
_NO_LIMIT = 2**62


class NodeVolumeLimits(VolumeRule):
    name = TOO_MANY.plugin

    def is_needed(self) -> bool:
        contents = self.cluster.contents
        return contents.uses_volumes and any(node.limits for node in contents.ever(CsiNode))

    def check_claims(self, pod: PodState, mounted: Mounted) -> Check:
        attached, new = self.ledger.attached(), dict[str, Ints]()
        for volume in set(self.ledger.ids_of(pod)):
            counts = new.setdefault(volume[0], np.zeros(self.cluster.size, dtype=np.int64))
            counts += 1
            counts[[node for node, pods in attached.pods[volume].items() if pods]] -= 1
        filters = []
        for driver, counts in new.items():
            limits = self.cluster.derived(
                (self.name, driver), partial(self._limits, driver), CsiNode.kind
            )
            fits = (counts == 0) | (attached.counts[driver] + counts <= limits)
            filters += Filter.fixed(fits, TOO_MANY)
        return Check(filters)

    def _limits(self, driver: str) -> Ints:
        known = map(self.ledger.of_kind(CsiNode).get, self.cluster.nodes.names)
        return np.array(
            [node.limits.get(driver, _NO_LIMIT) if node else _NO_LIMIT for node in known]
        )
