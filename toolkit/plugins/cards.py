"""GPU cards: a share must fit on one card, and a whole GPU needs a card that nobody uses."""

from functools import partial
from operator import attrgetter

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Filter, Plugin, Score
from toolkit.kernels.arrays import Bools
from toolkit.kernels.packing import WHOLE
from toolkit.model.errors import InputError
from toolkit.model.nodes import Node
from toolkit.model.pods import Grant, Shape
from toolkit.model.reasons import Code, Reason
from toolkit.model.units import GPU, MAX_CARDS

NO_CARD = Reason("GpuCards", Code.ROOM, f"node(s) had no {GPU} card with enough free", True, (GPU,))


def cards_of(shape: Shape) -> tuple[int, int]:
    """How many cards, and how many thousandths of each."""
    return (1, shape.gpu_share) if shape.gpu_share else (shape.request.get(GPU, 0), WHOLE)


class CardLedger(Ledger):
    """`free[node, card]` is in thousandths."""

    def __init__(self, cluster: Cluster) -> None:
        most = max([n.allocatable.get(GPU, 0) for n in cluster.contents.ever(Node)], default=0)
        if most > MAX_CARDS:
            raise InputError(f"{GPU}: shares are tracked on at most {MAX_CARDS} cards a node")
        self.sizes, self._cluster = cluster.resource(GPU).allocatable, cluster
        self.free = WHOLE * (np.arange(max(most, 1), dtype=np.int64) < self.sizes[:, None])

    def fitting(self, node: int, share: int) -> list[int]:
        return [card for card, free in enumerate(self.free[node].tolist()) if free >= share]

    def fullest(self, node: int, cards: list[int]) -> int:
        return min(cards, key=self.free[node].tolist().__getitem__)

    def book(self, pod: PodState) -> None:
        count, share = cards_of(pod.shape)
        if len(cards := pod.grant.cards if pod.grant else ()) != count:
            cards = self._found_running(pod.node, count, share)
            pod.grant = (pod.grant or Grant())._replace(cards=cards)  # so that it keeps them
        for card in cards:
            self.free[pod.node, card] -= share

    def _found_running(self, node: int, count: int, share: int) -> tuple[int, ...]:
        """Such a pod may not fit; it then takes the emptiest cards."""
        cards = self.fitting(node, share)
        if len(cards) < count:
            cards = np.argsort(-self.free[node], kind="stable").tolist()
        elif share < WHOLE:
            cards = [self.fullest(node, cards)]
        return tuple(cards[:count])

    def release(self, pod: PodState) -> None:
        for card in pod.grant.cards if pod.grant else ():
            self.free[pod.node, card] += cards_of(pod.shape)[1]

    def node_changed(self, node: int) -> None:
        self.free[node] = WHOLE * (np.arange(self.free.shape[1]) < self.sizes[node])
        for pod in self._cluster.placed:
            if pod.node == node and pod.grant:
                self.free[node, list(pod.grant.cards)] -= cards_of(pod.shape)[1]


class GpuCards(Plugin):
    name = NO_CARD.plugin

    def is_needed(self) -> bool:
        return any(map(attrgetter("gpu_share"), self.cluster.contents.shapes))

    def prepare(self) -> None:
        self.ledger = self.cluster.ledger(CardLedger)
        self.cards, self.sizes = self.ledger.free, self.ledger.sizes

    def score(self, shape: Shape) -> Score | None:
        return None

    def card_for(self, shape: Shape, node: int, fitting: list[int]) -> int:
        """For a share: the fullest card that it fits on."""
        return self.ledger.fullest(node, fitting)

    def check(self, pod: PodState) -> Check:
        count, share = cards_of(pod.shape)
        if not count:
            return Check(score=self.score(pod.shape))

        def passes(nodes: Index) -> Bools:
            enough: Bools = (self.cards[nodes] >= share).sum(axis=1) >= count
            return enough

        def one(node: int) -> bool:
            return len(self.ledger.fitting(node, share)) >= count

        rule = Filter(passes, NO_CARD, one)
        return Check([rule], self.score(pod.shape), partial(self._reserve, pod.shape))

    def _reserve(self, shape: Shape, node: int, grant: Grant) -> Grant:
        count, share = cards_of(shape)
        cards = self.ledger.fitting(node, share)
        cards = [self.card_for(shape, node, cards)] if share < WHOLE else cards[:count]
        return grant._replace(cards=tuple(cards))
