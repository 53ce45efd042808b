"""ImageLocality: prefer nodes that have the pod's images, the more so the commoner those are."""

from collections.abc import Mapping, Sequence

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Plugin, Score

SMALLEST, LARGEST = 23 * 2**20, 1000 * 2**20  # bytes; the latter for each container
Holders = dict[str, dict[int, int]]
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

    def _holders(self) -> Holders:
        """For each image, its size on each node that lists it."""
        lists = [node.images if node else {} for node in self.cluster.nodes]
        # What-ifs seldom change them, or only add nodes.
        first, known = self.cluster.contents.settled.derived(
            self.name, lambda: (lists, _with_nodes({}, lists, 0))
        )
        if lists[: len(first)] != first:
            return _with_nodes({}, lists, 0)
        return _with_nodes(known, lists, len(first))


def _with_nodes(known: Holders, lists: Sequence[Mapping[str, int]], start: int) -> Holders:
    added: Holders = {}
    for number, images in enumerate(lists[start:], start):
        for image, size in images.items():
            added.setdefault(image, {})[number] = size
    return known | {image: known.get(image, {}) | sizes for image, sizes in added.items()}
