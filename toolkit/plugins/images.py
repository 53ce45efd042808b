"""ImageLocality: prefer nodes that have the pod's images, the more so the commoner those are."""

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Plugin, Score

SMALLEST, LARGEST = 23 * 2**20, 1000 * 2**20  # bytes; the latter for each container
_UNSCORED = Check(score=Score(0))


class ImageLocality(Plugin):
    name = "ImageLocality"

    def check(self, pod: PodState) -> Check:
        holders = self.cluster.nodes.derived(self.name, self._holders)
        if not holders or not (known := [holders[i] for i in pod.shape.images if i in holders]):
            return _UNSCORED
        total = np.zeros(self.cluster.size, dtype=np.int64)
        for sizes in known:
            spread = len(sizes) / int(self.cluster.nodes.present.sum())
            total[list(sizes)] += (np.array(list(sizes.values())) * spread).astype(np.int64)
        largest = LARGEST * len(pod.shape.images)
        points = 100 * (total.clip(SMALLEST, largest) - SMALLEST) // (largest - SMALLEST)
        return Check(score=Score.fixed(points))

    def _holders(self) -> dict[str, dict[int, int]]:
        """For each image, its size on each node that lists it."""
        holders: dict[str, dict[int, int]] = {}
        for number, node in enumerate(self.cluster.nodes):
            for image, size in node.images.items() if node else ():
                holders.setdefault(image, {})[number] = size
        return holders
