"""Which claims have devices, and which placed pods use each."""

from collections import Counter, defaultdict
from typing import Any

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.model.storage.devices import (
    Allocation,
    ClaimEntry,
    DeviceClaim,
    DeviceClaimTemplate,
    DeviceId,
)


class DeviceLedger(Ledger):
    """An allocation that the run makes is in its users' grants, and goes with the last of them."""

    def __init__(self, cluster: Cluster) -> None:
        self._objects = cluster.objects
        self.users: defaultdict[str, dict[PodState, None]] = defaultdict(dict)  # by claim
        self.made: dict[str, Allocation] = {}
        self._sharers: Counter[str] = Counter()
        self.taken: Counter[DeviceId] = Counter()  # by those in `made`
        self.touched: list[DeviceId] = []  # each that was taken or given back, in order

    def of_kind(self, kind: Any) -> dict[str, Any]:
        return self._objects.get(kind.kind, {})

    def claim_for(self, entry: ClaimEntry, pod: str) -> DeviceClaim | None:
        """One from a template is no object: it lasts just as long as its pod."""
        key = entry.claim_of(pod)
        if entry.claim:
            return self.of_kind(DeviceClaim).get(key)
        template = self.of_kind(DeviceClaimTemplate).get(
            f"{pod.partition('/')[0]}/{entry.template}"
        )
        return DeviceClaim(key, template.wish, owner=pod) if template else None

    def allocation_of(self, claim: DeviceClaim) -> Allocation | None:
        return claim.allocation or self.made.get(claim.key)

    def book(self, pod: PodState) -> None:
        for entry in pod.pod.claims:
            self.users[entry.claim_of(pod.key)][pod] = None
        for key, allocation in pod.grant.devices if pod.grant else ():
            self._sharers[key] += 1
            if key not in self.made:
                self.made[key] = allocation
                self.taken.update(allocation.taken)
                self.touched += allocation.taken

    def release(self, pod: PodState) -> None:
        for entry in pod.pod.claims:
            self.users[entry.claim_of(pod.key)].pop(pod, None)
        for key, _ in pod.grant.devices if pod.grant else ():
            self._sharers[key] -= 1
            if not self._sharers[key]:
                freed = self.made.pop(key).taken
                self.taken.subtract(freed)
                self.touched += freed
