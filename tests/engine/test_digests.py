"""A scaffold for the engine's rebuilding: the event logs of seeded scenarios must not change."""

import hashlib
import json
import os
import random
from pathlib import Path

import pytest

import toolkit
from tests import scenarios
from toolkit.policies.catalogue import POLICIES

STORED = Path(__file__).with_name("digests.json")
FAMILIES = {"gang": 150, "numa": 60, "neighbourly": 90}


def digest(family, seed, policy):
    scenario = toolkit.load(getattr(scenarios, f"{family}_objects")(random.Random(seed)))
    result = toolkit.simulate(scenario, policy, until=900, seed=seed % 3 or None)
    rows = result.events.astype(str).to_numpy().tolist()
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:6]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("policy", POLICIES)
def test_the_logs_are_as_stored(policy, family):
    found = [digest(family, seed, policy) for seed in range(FAMILIES[family])]
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    if os.environ.get("TOOLKIT_STORE_DIGESTS"):
        STORED.write_text(json.dumps(stored | {f"{policy} {family}": " ".join(found)}, indent=0))
    else:
        wanted = stored[f"{policy} {family}"].split()
        assert [seed for seed, pair in enumerate(zip(found, wanted)) if pair[0] != pair[1]] == []
