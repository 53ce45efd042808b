"""The plugin itself: what each node sees, and the verdicts that pods with equal claims share."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from toolkit.cluster.changes import ROOM_CHANGES, Change
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.nodes import Index
from toolkit.cluster.pods import PodState
from toolkit.formats.gaps import Gaps
from toolkit.framework.plugin import NOTHING, Check, Filter, Plugin, Stage
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Grant
from toolkit.model.reasons import Code, Reason
from toolkit.model.selectors import NodeTerm, Requirement
from toolkit.model.storage.devices import (
    Allocation,
    DeviceClaim,
    DeviceClass,
    DeviceId,
    DeviceSlice,
    DeviceWish,
    Where,
)
from toolkit.plugins.devices.ledger import DeviceLedger
from toolkit.plugins.devices.search import CLAIM, Choice, Offer, Search, SearchError

NAME = "DynamicResources"
NO_DEVICES = Reason(NAME, Code.STORAGE, "cannot allocate all claims")
ELSEWHERE = Reason(NAME, Code.STORAGE, "resourceclaim not available on the node")
_UNSEARCHED, _FOUND, _NOT_FOUND, _ERROR = range(4)


class DynamicResources(Plugin):
    name = NAME
    changes = ROOM_CHANGES | {Change.OBJECT}
    local = False
    is_storage = True

    def is_needed(self) -> bool:
        contents = self.cluster.contents
        return contents.uses_devices and not Gaps(contents).devices

    def prepare(self) -> None:
        self._ledger = self.cluster.ledger(DeviceLedger)

    def check(self, pod: PodState) -> Check:
        if not pod.pod.claims:
            return NOTHING
        found = [self._ledger.claim_for(entry, pod.key) for entry in pod.pod.claims]
        claims = list({claim.key: claim for claim in found if claim}.values())
        allocated = {c.key: given for c in claims if (given := self._ledger.allocation_of(c))}
        wanted = [claim for claim in claims if claim.key not in allocated]
        if text := self._missing_claim(pod, found) or self._missing_class(wanted):
            return Check([Filter.nowhere(Reason(NAME, Code.STORAGE, text), Stage.POD)])
        derived, make = self.cluster.derived, partial(Pools, self.cluster, self._ledger)
        pools = derived((NAME, Pools), make, DeviceSlice.kind, DeviceClass.kind)
        pools.heed(derived(NAME, self._given_devices, DeviceClaim.kind))
        searches = pools.searches(tuple(claim.wish for claim in wanted))

        def error(nodes: Ints) -> Reason | None:
            if (failure := searches.first_error(nodes)) is None:
                return None
            text = failure.text.replace(CLAIM, wanted[failure.claim].key)
            return Reason(NAME, Code.STORAGE, f'running "{NAME}" filter plugin: {text}')

        def reserve(node: int, grant: Grant) -> Grant:
            choices, name = searches.choices[node], self.cluster.nodes.names[node]
            new = [(c.key, _allocation(choices, n, name)) for n, c in enumerate(wanted)]
            shared = [(key, given) for key, given in allocated.items() if key in self._ledger.made]
            return grant._replace(devices=(*shared, *new))

        filters = [Filter(searches.succeed, NO_DEVICES, error=error)] if wanted else []
        for allocation in allocated.values():
            filters += Filter.fixed(pools.within(allocation.where), ELSEWHERE)
        return Check(filters, reserve=reserve)

    def _given_devices(self) -> set[DeviceId]:
        claims = self._ledger.of_kind(DeviceClaim).values()
        return {id_ for claim in claims if claim.allocation for id_ in claim.allocation.taken}

    @staticmethod
    def _missing_claim(pod: PodState, found: Sequence[DeviceClaim | None]) -> str | None:
        """Really such a pod is not tried, and has no message."""
        for entry, claim in zip(pod.pod.claims, found):
            if claim is None:
                kind = "resourceclaim" if entry.claim else "resourceclaimtemplate"
                return f'{kind} "{entry.claim or entry.template}" not found'
        return None

    def _missing_class(self, claims: list[DeviceClaim]) -> str | None:
        for option in (o for claim in claims for options in claim.wish.requests for o in options):
            if option.device_class not in self._ledger.of_kind(DeviceClass):
                return f"request {option.name}: device class {option.device_class} does not exist"
        return None


class Pools:
    """The devices that each node sees, until a node, a slice or a class changes."""

    def __init__(self, cluster: Cluster, ledger: DeviceLedger) -> None:
        self._nodes, self.ledger, self.size = cluster.nodes, ledger, cluster.size
        self.offers: defaultdict[int, list[Offer]] = defaultdict(list)
        self.seen_by: dict[DeviceId, list[int]] = {}
        self._given: set[DeviceId] = set()
        self._searches: dict[tuple[DeviceWish, ...], Searches] = {}
        pools: defaultdict[tuple[str, str], list[DeviceSlice]] = defaultdict(list)
        for part in ledger.of_kind(DeviceSlice).values():
            pools[part.pool].append(part)
        for parts in pools.values():
            newest = max(part.generation for part in parts)
            current = [part for part in parts if part.generation == newest]
            for part in current:
                self._offer(part, len(current) >= part.slice_count)

    def _offer(self, part: DeviceSlice, is_whole: bool) -> None:
        if part.node:
            nodes = [self._nodes.index[part.node]] if part.node in self._nodes.index else []
        else:
            nodes = np.flatnonzero(self.within(part.where)).tolist()
        self.seen_by |= {device.id: nodes for device in part.devices}
        offers = [Offer(device, part, is_whole) for device in part.devices]
        for node in nodes:
            self.offers[node] += offers

    def heed(self, given: set[DeviceId]) -> None:
        """The devices that the claims' own status holds now."""
        if given is not self._given:
            self.ledger.touched += given ^ self._given
            self._given = given

    def within(self, where: Where) -> Bools:
        return np.asarray(np.all([self._nodes.present, *map(self._nodes.matching, where)], axis=0))

    def is_taken(self, device: DeviceId) -> bool:
        return device in self._given or self.ledger.taken.get(device, 0) > 0

    def searches(self, wishes: tuple[DeviceWish, ...]) -> "Searches":
        if wishes not in self._searches:
            self._searches[wishes] = Searches(self, wishes)
        return self._searches[wishes]


class Searches:
    """A node is searched when first asked about, and again once one of its devices has moved."""

    def __init__(self, pools: Pools, wishes: tuple[DeviceWish, ...]) -> None:
        self._pools, self._wishes, self._seen = pools, wishes, len(pools.ledger.touched)
        self._outcomes = np.full(pools.size, _UNSEARCHED)
        self.choices: defaultdict[int, list[Choice]] = defaultdict(list)
        self._errors: dict[int, SearchError] = {}

    def _outcomes_on(self, nodes: Index) -> Ints:
        pools, touched = self._pools, self._pools.ledger.touched
        for device in touched[self._seen :]:
            self._outcomes[pools.seen_by.get(device, [])] = _UNSEARCHED
        self._seen, asked = len(touched), np.arange(pools.size)[nodes]
        for node in asked[self._outcomes[asked] == _UNSEARCHED].tolist():
            self._outcomes[node] = self._search(node)
        return self._outcomes[asked]

    def _search(self, node: int) -> int:
        pools, classes = self._pools, self._pools.ledger.of_kind(DeviceClass)
        try:
            found = Search(self._wishes, pools.offers.get(node, ()), classes, pools.is_taken).run()
        except SearchError as error:
            self._errors[node] = error
            return _ERROR
        self.choices[node] = found or []
        return _NOT_FOUND if found is None else _FOUND

    def succeed(self, nodes: Index) -> Bools:
        found: Bools = self._outcomes_on(nodes) == _FOUND
        return found

    def first_error(self, nodes: Ints) -> SearchError | None:
        failed = nodes[self._outcomes_on(nodes) == _ERROR]
        return self._errors[int(failed[0])] if len(failed) else None


def _allocation(choices: list[Choice], claim: int, node: str) -> Allocation:
    own = [choice for choice in choices if choice.claim == claim]
    where = tuple(dict.fromkeys(terms for choice in own for terms in choice.offer.slice.where))
    if any(choice.offer.slice.node for choice in own):
        where = ((NodeTerm((), (Requirement("metadata.name", "In", (node,)),)),),)
    taken = frozenset(choice.offer.device.id for choice in own if not choice.option.is_admin)
    return Allocation(tuple(choice.offer.device.id for choice in own), taken, where)
