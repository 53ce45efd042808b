"""The controllers of volumes: they make claims from templates, bind them, and clear them away."""

from dataclasses import replace

from toolkit.cluster.pods import DELETED, PodState, State
from toolkit.engine.actor import NEVER, Actor
from toolkit.engine.api import Api
from toolkit.model.events import Object, Ref
from toolkit.model.storage.volumes import StorageClass, Volume, VolumeClaim
from toolkit.plugins.volumes.ledger import VolumeLedger


class VolumeController(Actor):
    def __init__(self, api: Api) -> None:
        self._api, self._clock = api, api.roster.clock
        self._ledger = api.roster.cluster.ledger(VolumeLedger)
        self._claims: dict[str, VolumeClaim] = {}  # as last seen
        self._unbound: dict[str, None] = {}
        self._arrived: list[PodState] = []
        self._assumed: list[tuple[str, Volume]] = []
        self._doomed: dict[str, VolumeClaim] = {}  # deleted, but perhaps still in use
        self._is_acting = False

    def pod_added(self, pod: PodState) -> None:
        if any(mount.template for mount in pod.pod.mounts) and not pod.pod.ended:
            self._arrived.append(pod)
            self.due = self._clock.now

    def pod_started(self, pod: PodState) -> None:
        if pod.grant and pod.grant.volumes:
            self._assumed += pod.grant.volumes
            self.due = self._clock.now

    def pod_left(self, pod: PodState, was: State) -> None:
        for mount in pod.pod.mounts:
            claim = self._claims.get(mount.claim_of(pod.key))
            if claim and (claim.is_leaving or (claim.owner == pod.key and pod.state is DELETED)):
                self._doomed[claim.key], self.due = claim, self._clock.now

    def object_changed(self, value: Object) -> None:
        if type(value) is VolumeClaim:
            self._claims[value.key] = value
            self._unbound |= {} if value.is_bound else {value.key: None}
        elif self._is_acting or value.kind not in (
            VolumeClaim.kind,
            Volume.kind,
            StorageClass.kind,
        ):
            return
        elif value.kind == VolumeClaim.kind and value.key in self._claims:
            self._doomed[value.key] = self._claims.pop(value.key)
        self.due = NEVER if self._is_acting else self._clock.now

    def act(self) -> tuple[()]:
        self.due, self._is_acting = NEVER, True
        for key, volume in self._assumed:
            if (claim := self._claims.get(key)) and not claim.is_bound:
                self._bind(claim, volume)
        for claim in self._doomed.values():
            self._remove(claim)
        for pod in self._arrived:
            self._make_claims(pod)
        self._assumed, self._doomed, self._arrived = [], {}, []
        self._settle_claims()
        self._is_acting = False
        return ()

    def _bind(self, claim: VolumeClaim, volume: Volume) -> None:
        known = self._ledger.of_kind(Volume)
        while (old := known.get(volume.key)) and not old.is_available:
            volume = replace(volume, key=f"{volume.key}-2")  # made for a claim of the same name
        self._api.apply(replace(volume, claim=claim.key))
        self._api.apply(replace(claim, volume=volume.key, is_bound=True, selected_node=""))

    def _remove(self, claim: VolumeClaim) -> None:
        if self._ledger.users[claim.key]:
            self._api.apply(replace(claim, is_leaving=True))
            return
        if self._claims.get(claim.key, claim) is not claim:
            return  # it has been made again
        if self._claims.pop(claim.key, None):
            self._api.apply(Ref(claim.kind, claim.key))
        if claim.is_bound and (volume := self._ledger.of_kind(Volume).get(claim.volume)):
            self._api.apply(replace(volume, claim="", is_available=False))

    def _make_claims(self, pod: PodState) -> None:
        for mount in pod.pod.mounts if pod.state is not DELETED else ():
            if mount.template and (key := mount.claim_of(pod.key)) not in self._claims:
                owner = pod.key if mount.is_ephemeral else ""
                self._api.apply(replace(mount.template, key=key, owner=owner))

    def _settle_claims(self) -> None:
        """Give each unbound claim its default class, and bind those that wait for no pod."""
        claims = (self._claims.get(key) for key in self._unbound)
        unbound = [claim for claim in claims if claim and not claim.is_bound]
        self._unbound = dict.fromkeys(claim.key for claim in unbound)
        classes = self._ledger.of_kind(StorageClass).values()
        defaults = [item for item in classes if item.is_default]
        default = min(defaults, key=lambda item: (-item.created, item.key), default=None)
        volumes = self._ledger.of_kind(Volume).values() if unbound else ()
        kept = {volume.claim: volume for volume in volumes if volume.claim}
        for claim in unbound:
            if claim.storage_class is None and default and not claim.volume:
                self._api.apply(claim := replace(claim, storage_class=default.key))
            if volume := self._volume_for(claim, kept.get(claim.key)):
                self._bind(claim, volume)

    def _volume_for(self, claim: VolumeClaim, kept: Volume | None) -> Volume | None:
        volumes: dict[str, Volume] = self._ledger.of_kind(Volume)
        if kept and claim.volume in ("", kept.key) and kept.size >= claim.size:
            return kept
        if claim.volume:
            named = volumes.get(claim.volume)
            return named if named and named.suits(replace(claim, selector=())) else None
        if (storage_class := self._ledger.class_of(claim)) and storage_class.waits:
            return None
        assumed = {volume.key for volume in self._ledger.assumed.values()}
        suited = [v for v in volumes.values() if v.suits(claim) and v.key not in assumed]
        if suited:
            return min(suited, key=lambda volume: (len(volume.access_modes), volume.size))
        if storage_class is None or not storage_class.can_provision:
            return None
        first = next(iter(storage_class.topologies), ())
        return storage_class.provisioned(
            claim, tuple(r._replace(values=r.values[:1]) for r in first)
        )
