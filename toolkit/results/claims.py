"""What each claim has: a PersistentVolumeClaim its volume, and a ResourceClaim its devices."""

from typing import Any

from toolkit.model.storage.devices import DeviceClaim
from toolkit.model.storage.volumes import VolumeClaim
from toolkit.plugins.devices.ledger import DeviceLedger
from toolkit.plugins.volumes.ledger import VolumeLedger
from toolkit.results.replay import Replay


def claims_in(replay: Replay) -> dict[str, dict[str, Any]]:
    volumes, devices = replay.cluster.ledger(VolumeLedger), replay.cluster.ledger(DeviceLedger)
    found: dict[str, dict[str, Any]] = {}
    for key, claim in volumes.of_kind(VolumeClaim).items():
        assumed = volumes.assumed.get(key)
        found[key] = {"volume": claim.volume if claim.is_bound else assumed and assumed.key}
    own = (devices.claim_for(e, key) for key, pod in replay.pods.items() for e in pod.pod.claims)
    for claim in (*devices.of_kind(DeviceClaim).values(), *filter(None, own)):
        allocation = devices.allocation_of(claim)
        names = [name for _, _, name in allocation.devices] if allocation else []
        found.setdefault(claim.key, {})["devices"] = names
    return found
