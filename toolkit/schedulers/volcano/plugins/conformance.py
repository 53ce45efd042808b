"""`conformance`: the cluster's own pods are not evicted."""

from toolkit.cluster.pods import PodState
from toolkit.formats.contents import SYSTEM_CLASSES
from toolkit.schedulers.volcano.parts import Part

_CRITICAL = {item.key for item in SYSTEM_CLASSES}


class Conformance(Part):
    name = "conformance"

    def preemptable(self, evictor: PodState, suspects: list[PodState]) -> list[PodState]:
        ordinary = (pod for pod in suspects if pod.pod.priority_class not in _CRITICAL)
        return [pod for pod in ordinary if pod.pod.namespace != "kube-system"]

    reclaimable = preemptable
