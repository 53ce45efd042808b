"""The controller of ResourceClaims: it takes back the devices that the input gives to a claim."""

from collections.abc import Callable, Collection
from dataclasses import replace

from toolkit.cluster.pods import PENDING, PodState, State
from toolkit.engine.actor import NEVER, Actor
from toolkit.engine.api import Api
from toolkit.model.events import Object, Ref
from toolkit.model.reasons import Reason
from toolkit.model.storage.devices import DeviceClaim
from toolkit.plugins.devices.ledger import DeviceLedger
from toolkit.plugins.devices.plugin import ELSEWHERE


class DeviceController(Actor):
    def __init__(self, api: Api) -> None:
        self._api, self._clock = api, api.roster.clock
        self._ledger = api.roster.cluster.ledger(DeviceLedger)
        self._changes: dict[str, Object] = {}

    def _given_to(self, pod: PodState) -> list[DeviceClaim]:
        claims = (self._ledger.claim_for(entry, pod.key) for entry in pod.pod.claims if entry.claim)
        return [claim for claim in claims if claim and not self._ledger.users[claim.key]]

    def pod_left(self, pod: PodState, was: State) -> None:
        for claim in self._given_to(pod) if pod.pod.claims else ():
            if claim.owner == pod.key and pod.state is not PENDING:
                self._soon(Ref(claim.kind, claim.key))
            elif claim.allocation and was is not PENDING:
                self._deallocate(claim)

    def pod_refused(self, pod: PodState, reasons: Callable[[], Collection[Reason]]) -> None:
        """If a claim that nobody else has reserved kept it from a node, it may try afresh."""
        given = self._given_to(pod) if pod.pod.claims else ()
        idle = [claim for claim in given if claim.allocation and claim.reserved_for <= {pod.key}]
        idle = [claim for claim in idle if claim.allocation and claim.allocation.where]
        if idle and ELSEWHERE in reasons():
            self._deallocate(idle[0])

    def _deallocate(self, claim: DeviceClaim) -> None:
        self._soon(replace(claim, allocation=None, reserved_for=frozenset()))

    def _soon(self, change: Object) -> None:
        self._changes[change.key], self.due = change, self._clock.now

    def act(self) -> tuple[()]:
        changes, self._changes, self.due = self._changes, {}, NEVER
        for key, change in changes.items():
            if not self._ledger.users[key]:
                self._api.apply(change)
        return ()
