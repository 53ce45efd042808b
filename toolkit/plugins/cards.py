"""GPU cards: a share must fit on one card, and a whole GPU needs a card that nobody uses."""

from functools import partial

import numpy as np

from toolkit.cluster.cluster import Cluster, Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Filter, Plugin, Score
from toolkit.kernels.arrays import Bools
from toolkit.kernels.packing import WHOLE
from toolkit.model.errors import InputError
from toolkit.model.nodes import Node
from toolkit.model.pods import Grant, Shape
from toolkit.model.units import GPU, MAX_CARDS

NO_CARD = f"node(s) had no {GPU} card with enough free"


def cards_of(shape: Shape) -> tuple[int, int]:
    """How many cards, and how many thousandths of each."""
    return (1, shape.gpu_share) if shape.gpu_share else (shape.request.get(GPU, 0), WHOLE)


class GpuCards(Plugin):
    name = "GpuCards"

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._held: dict[PodState, tuple[int, ...]] = {}
        if not self.is_needed():
            return
        most = max(
            [node.allocatable.get(GPU, 0) for node in cluster.contents.ever(Node)], default=0
        )
        if most > MAX_CARDS:
            raise InputError(f"{GPU}: shares are tracked on at most {MAX_CARDS} cards a node")
        self.sizes = cluster.resource(GPU).allocatable
        self.cards = WHOLE * (np.arange(max(most, 1), dtype=np.int64) < self.sizes[:, None])

    def is_needed(self) -> bool:
        return any(shape.gpu_share for shape in self.cluster.contents.shapes)

    def score(self, shape: Shape) -> Score | None:
        return None

    def card_for(self, shape: Shape, node: int, fitting: list[int]) -> int:
        """For a share: the fullest card that it fits on."""
        return min(fitting, key=self.cards[node].tolist().__getitem__)

    def check(self, pod: PodState) -> Check:
        count, share = cards_of(pod.shape)
        if not count:
            return Check(score=self.score(pod.shape))

        def passes(nodes: Index) -> Bools:
            enough: Bools = (self.cards[nodes] >= share).sum(axis=1) >= count
            return enough

        def one(node: int) -> bool:
            return len(self._fitting(node, share)) >= count

        rule = Filter(passes, NO_CARD, one)
        return Check([rule], self.score(pod.shape), partial(self._reserve, pod.shape))

    def _fitting(self, node: int, share: int) -> list[int]:
        return [card for card, free in enumerate(self.cards[node].tolist()) if free >= share]

    def _reserve(self, shape: Shape, node: int, grant: Grant) -> Grant:
        """A pod that was given as running may not fit; it then takes the emptiest cards."""
        count, share = cards_of(shape)
        fitting = self._fitting(node, share)
        if len(fitting) < count:
            fitting = np.argsort(-self.cards[node], kind="stable").tolist()
        elif share < WHOLE:
            fitting = [self.card_for(shape, node, fitting)]
        return grant._replace(cards=tuple(fitting[:count]))

    def book(self, pod: PodState) -> None:
        count, share = cards_of(pod.shape)
        if count:
            grant = pod.grant if pod.grant and len(pod.grant.cards) == count else None
            self._held[pod] = (grant or self._reserve(pod.shape, pod.node, Grant())).cards
            for card in self._held[pod]:
                self.cards[pod.node, card] -= share

    def release(self, pod: PodState, *, ran: bool) -> None:
        for card in self._held.pop(pod, ()):
            self.cards[pod.node, card] += cards_of(pod.shape)[1]

    def node_changed(self, node: int) -> None:
        self.cards[node] = WHOLE * (np.arange(self.cards.shape[1]) < self.sizes[node])
        for pod, held in self._held.items():
            if pod.node == node:
                self.cards[node, list(held)] -= cards_of(pod.shape)[1]
