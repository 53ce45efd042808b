"""VolumeZone: a bound volume's zone and region labels must suit the node's."""

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Filter
from toolkit.kernels.arrays import Bools
from toolkit.model.reasons import Code, Reason
from toolkit.model.selectors import Requirement
from toolkit.plugins.volumes.rule import Mounted, VolumeRule

WRONG_ZONE = Reason("VolumeZone", Code.STORAGE, "node(s) had no available volume zone")
_CURRENT, _BETA = "topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/"
ZONE_LABELS = [prefix + level for prefix in (_CURRENT, _BETA) for level in ("zone", "region")]


class VolumeZone(VolumeRule):
    name = WRONG_ZONE.plugin

    def check_claims(self, pod: PodState, mounted: Mounted) -> Check:
        volumes = [self.ledger.volume_of(claim) for _, claim in mounted if claim.is_bound]
        labels = [(k, v.labels[k]) for v in volumes if v for k in ZONE_LABELS if k in v.labels]
        return Check([f for pair in labels for f in Filter.fixed(self._suited(*pair), WRONG_ZONE)])

    def _suited(self, key: str, joined: str) -> Bools:
        nodes, values = self.cluster.nodes, tuple(joined.split("__"))
        own, current = (
            nodes.selected((Requirement(label, "In", values),))
            for label in (key, key.replace(_BETA, _CURRENT))
        )
        has_none = ~np.any([nodes.label(label)[0] for label in ZONE_LABELS], axis=0)
        suited: Bools = has_none | np.where(nodes.label(key)[0] > 0, own, current)
        return suited
