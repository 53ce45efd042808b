"""ImageLocality: prefer nodes that have the pod's images, the more so the commoner those are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Plugin, Score
from toolkit.kernels.arrays import Ints

SMALLEST, LARGEST = 23 * 2**20, 1000 * 2**20  # bytes; the latter for each container
Holders = dict[str, tuple[Ints, Ints]]
_NOWHERE = np.zeros((2, 0), dtype=np.int64)
_UNSCORED = Check(score=Score(0))


class ImageLocality(Plugin):
    name = "ImageLocality"

    def check(self, pod: PodState) -> Check:
        holders, images = self.cluster.nodes.derived(self.name, self._holders), pod.shape.images
        if holders.keys().isdisjoint(images):
            return _UNSCORED
        return self.cluster.nodes.of_traits(
            (self.name, images), lambda: self._check(images, holders)
        )

    def _check(self, images: Sequence[str], holders: Holders) -> Check:
        total = np.zeros(self.cluster.size, dtype=np.int64)
        count = np.count_nonzero(self.cluster.nodes.present)
        for nodes, sizes in [holders[image] for image in images if image in holders]:
            total[nodes] += (sizes * (len(nodes) / count)).astype(np.int64)
        span = LARGEST * len(images) - SMALLEST
        points = np.minimum(np.maximum(total - SMALLEST, 0), span) * 100 // span
        return Check(score=Score.fixed(points))

    def _holders(self) -> Holders:
        """For each image, the nodes that list it, and its size on each."""
        lists = [node.images if node else {} for node in self.cluster.nodes]
        # What-ifs seldom change them, or only add nodes.
        first, known = self.cluster.contents.settled.derived(
            self.name, lambda: (lists, _with_nodes({}, lists, 0))
        )
        if lists[: len(first)] != first:
            return _with_nodes({}, lists, 0)
        return _with_nodes(known, lists, len(first))


def _with_nodes(known: Holders, lists: Sequence[Mapping[str, int]], start: int) -> Holders:
    added = defaultdict[str, list[int]](list)
    for number, images in enumerate(lists[start:], start):
        for image, size in images.items():
            added[image] += number, size
    holders = dict(known)
    for image, pairs in added.items():
        nodes, sizes = np.hstack([known.get(image, _NOWHERE), np.reshape(pairs, (-1, 2)).T])
        holders[image] = nodes, sizes
    return holders
