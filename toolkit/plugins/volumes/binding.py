"""VolumeBinding: bound volumes must reach the node, and waiting claims must find one there."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.plugin import Check, Filter, Stage
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.pods import Grant
from toolkit.model.reasons import Code, Reason
from toolkit.model.selectors import Requirement
from toolkit.model.storage.volumes import (
    CsiDriver,
    CsiNode,
    StorageCapacity,
    StorageClass,
    Volume,
    VolumeClaim,
)
from toolkit.plugins.volumes.rule import Mounted, VolumeRule

NAME = "VolumeBinding"
_because = partial(Reason, NAME, Code.STORAGE)
UNBOUND = _because("pod has unbound immediate PersistentVolumeClaims")
OUT_OF_REACH = _because("node(s) didn't match PersistentVolume's node affinity")
NO_VOLUME = _because("node(s) didn't find available persistent volumes to bind")
NO_CAPACITY = _because("node(s) did not have enough free storage")
GONE = _because("node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")


class Offers(NamedTuple):
    """Each pair of a volume that suits a claim and a node that it reaches, smallest first."""

    volumes: list[Volume]
    numbers: dict[str, int]  # their positions, by key
    volume: Ints
    node: Ints


class VolumeBinding(VolumeRule):
    name = NAME

    def check_claims(self, pod: PodState, mounted: Mounted) -> Check:
        if refusal := self._refusal(pod, mounted):
            return Check([Filter.nowhere(refusal, Stage.POD)])
        nowhere = np.zeros(self.cluster.size, dtype=np.bool_)
        failing = dict.fromkeys((OUT_OF_REACH, GONE, NO_VOLUME, NO_CAPACITY), nowhere)
        claims, assumed, waiting = {claim.key: claim for _, claim in mounted}, [], []
        for claim in claims.values():
            if volume := self.ledger.volume_of(claim):
                failing[OUT_OF_REACH] = failing[OUT_OF_REACH] | ~self._reach(volume)
                assumed += [] if claim.is_bound else [(claim.key, volume)]
            elif claim.is_bound:
                failing[GONE] = ~nowhere
            else:
                waiting.append(claim)
        choices = self._choose(sorted(waiting, key=lambda claim: claim.size), failing)
        passes = ~np.any(list(failing.values()), axis=0)
        filters = Filter.fixed(passes, lambda nodes: {r: on[nodes] for r, on in failing.items()})

        def reserve(node: int, grant: Grant) -> Grant:
            chosen = [(c.key, self._volume_on(node, c, *choice)) for c, choice in choices.items()]
            return grant._replace(volumes=(*assumed, *chosen))

        return Check(filters, reserve=reserve if assumed or choices else None)

    def _refusal(self, pod: PodState, mounted: Mounted) -> Reason | None:
        for mount, claim in mounted:
            named = f'persistentvolumeclaim "{claim.name}"'
            if claim.is_lost:
                return _because(f'{named} bound to non-existent persistentvolume "{claim.volume}"')
            if claim.is_leaving:
                return _because(f"{named} is being deleted")
            if mount.is_ephemeral and claim.owner != pod.key:
                text = f"PVC {claim.key} was not created for pod {pod.key} (pod is not owner)"
                return _because(text)
        for _, claim in mounted:
            storage_class = self.ledger.class_of(claim)
            if not (claim.is_bound or (storage_class and storage_class.waits and not claim.volume)):
                return UNBOUND
        return None

    def _reach(self, volume: Volume) -> Bools:
        nodes = self.cluster.nodes
        return nodes.present if volume.nodes is None else nodes.matching(volume.nodes)

    def _choose(
        self, waiting: list[VolumeClaim], failing: dict[Reason, Bools]
    ) -> dict[VolumeClaim, tuple[Offers, Ints]]:
        """For each claim, its volume on each node. One past the last must be provisioned."""
        choices: dict[VolumeClaim, tuple[Offers, Ints]] = {}
        for claim in waiting:
            if claim.selected_node:
                elsewhere = ~self.cluster.nodes.named([claim.selected_node])
                failing[NO_VOLUME] = failing[NO_VOLUME] | elsewhere
        for claim in waiting:
            like = replace(claim, key="", owner="")
            offers = self.cluster.derived((NAME, like), partial(self._offers, like), Volume.kind)
            none, is_free = len(offers.volumes), np.ones(len(offers.volumes), dtype=np.bool_)
            kept = (offers.numbers.get(volume.key, none) for volume in self.ledger.assumed.values())
            is_free[[number for number in kept if number < none]] = False
            usable = is_free[offers.volume]
            for earlier, chosen in choices.values():
                same = [offers.numbers.get(volume.key, -1) for volume in earlier.volumes]
                usable &= np.array([*same, -1])[chosen[offers.node]] != offers.volume
            choice = np.full(self.cluster.size, none)
            np.minimum.at(choice, offers.node[usable], offers.volume[usable])
            choices[claim] = offers, choice
            undecided = (choice == none) & ~failing[NO_VOLUME] & ~failing[NO_CAPACITY]
            allowed, roomy = self._provisionable(claim)
            failing[NO_VOLUME] = failing[NO_VOLUME] | (undecided & ~allowed)
            failing[NO_CAPACITY] = failing[NO_CAPACITY] | (undecided & allowed & ~roomy)
        return choices

    def _offers(self, claim: VolumeClaim) -> Offers:
        known = () if claim.selected_node else self.ledger.of_kind(Volume).values()
        volumes = sorted((volume for volume in known if volume.suits(claim)), key=lambda v: v.size)
        reached = [self._reached(volume) for volume in volumes]
        numbers = np.repeat(np.arange(len(volumes)), list(map(len, reached)))
        nodes = np.concatenate([np.zeros(0, dtype=np.int64), *reached])
        return Offers(volumes, {v.key: n for n, v in enumerate(volumes)}, numbers, nodes)

    def _reached(self, volume: Volume) -> Ints:
        key = NAME, volume.nodes
        return self.cluster.nodes.derived(key, lambda: np.flatnonzero(self._reach(volume)))

    def _provisionable(self, claim: VolumeClaim) -> tuple[Bools, Bools]:
        """Where its class can make a volume, and where the driver has room for that."""
        storage_class = self.ledger.class_of(claim)
        assert storage_class is not None
        key, kinds = (NAME, storage_class), (CsiDriver.kind, StorageCapacity.kind)
        allowed, largest = self.cluster.derived(key, partial(self._supply, storage_class), *kinds)
        return allowed, largest >= claim.size

    def _supply(self, storage_class: StorageClass) -> tuple[Bools, Ints]:
        nodes = self.cluster.nodes
        allowed = np.any([nodes.selected(t) for t in storage_class.topologies or [()]], axis=0)
        driver = self.ledger.of_kind(CsiDriver).get(storage_class.provisioner)
        reports = driver is not None and driver.reports_capacity
        largest = np.full(self.cluster.size, -1 if reports else 2**63 - 1)
        for item in self.ledger.of_kind(StorageCapacity).values() if reports else ():
            if item.storage_class == storage_class.key and item.nodes is not None:
                there = nodes.selected(item.nodes)
                largest[there] = np.maximum(largest[there], min(item.largest, 2**63 - 1))
        return allowed & storage_class.can_provision, largest

    def _volume_on(self, number: int, claim: VolumeClaim, offers: Offers, choice: Ints) -> Volume:
        if choice[number] < len(offers.volumes):
            return offers.volumes[int(choice[number])]
        node, storage_class = self.cluster.nodes[number], self.ledger.class_of(claim)
        assert node is not None and storage_class is not None
        drivers = self.ledger.of_kind(CsiNode).get(node.key)
        keys = drivers.topology_keys.get(storage_class.provisioner) if drivers else None
        keys = keys or dict.fromkeys(r.key for term in storage_class.topologies for r in term)
        place = tuple(Requirement(k, "In", (node.labels[k],)) for k in keys if k in node.labels)
        return storage_class.provisioned(claim, place)
