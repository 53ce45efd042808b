"""The `kube` policy beside the real kube-scheduler. TOOLKIT_REAL_SEEDS counts the clusters."""

import os
import random
from contextlib import ExitStack

import pytest

import toolkit
from tests.loopback import wait_until
from tests.real.clusters import random_node, random_pod, random_profile, service
from tests.real.control_plane import PROGRAMS, control_plane
from tests.support import config, require


@pytest.fixture(scope="module")
def real():
    require(*PROGRAMS)
    with control_plane() as plane:
        yield plane


def decision(real, pod):
    """Its node or its message, once there is one."""
    found = real.get(pod)
    messages = [condition.get("message") for condition in found["status"].get("conditions", ())]
    return found["spec"].get("nodeName") or next(filter(None, messages), None)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TOOLKIT_REAL_SEEDS", "8"))))
def test_its_choice_is_among_our_best(real, seed):
    draw, outcomes = random.Random(seed), set()
    profile = random_profile(draw)
    objects = [
        service("web"),
        *(random_node(draw, number) for number in range(draw.randint(5, 10))),
    ]
    scenario = toolkit.load(objects, config(**profile))
    with ExitStack() as cleanup:
        for item in objects:
            real.create(item)
            cleanup.callback(real.delete, item)
        cleanup.enter_context(real.scheduler(profile))
        for pod in (random_pod(draw, number) for number in range(50)):
            ours = toolkit.explain(scenario.with_changes([pod]), pod["metadata"]["name"], "kube")
            real.create(pod)
            theirs = wait_until(lambda pod=pod: decision(real, pod))
            outcomes.add(ours.best is None)
            if ours.best is None:
                assert theirs.startswith(ours.message)
                real.delete(pod)  # or it could be retried later
                continue
            cleanup.callback(real.delete, pod)
            nodes = ours.to_dict()["nodes"]
            assert theirs in nodes and nodes[theirs]["total"] == nodes[ours.best]["total"]
            # It breaks ties at random, so we follow it.
            scenario = scenario.with_changes([pod | {"spec": pod["spec"] | {"nodeName": theirs}}])
    assert outcomes == {True, False}
