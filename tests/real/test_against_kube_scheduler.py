"""The `kube` policy beside the real kube-scheduler. TOOLKIT_REAL_SEEDS counts the clusters."""

import os
import random
from contextlib import ExitStack
from copy import deepcopy
from time import sleep

import pytest

import toolkit
from tests.loopback import wait_until
from tests.real.clusters import random_node, random_pod, random_profile, service
from tests.real.control_plane import PROGRAMS, control_plane
from tests.storage import HOST, random_storage
from tests.support import changed, config, require

SEEDS = int(os.environ.get("TOOLKIT_REAL_SEEDS", "8"))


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


@pytest.mark.parametrize("seed", range(SEEDS))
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


def up_to_date(real, objects):
    return [real.get(item) for item in objects]


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_it_gives_the_same_volumes_and_devices(real, seed):
    draw, messages = random.Random(seed), set()
    nodes = [random_node(draw, f"{number}s{seed}") for number in range(6)]
    storage, ask = random_storage(draw, [node["metadata"]["name"] for node in nodes], f"s{seed}")
    with ExitStack() as cleanup:
        for item in (*nodes, *storage):
            real.create(item)
        for node in nodes:
            cleanup.callback(real.delete, node)
        cleanup.enter_context(real.controllers("persistentvolume-binder"))
        volumes = [item for item in storage if item["kind"] == "PersistentVolume"]
        wait_until(
            lambda: all(v["status"]["phase"] == "Available" for v in up_to_date(real, volumes))
        )
        cleanup.enter_context(real.scheduler({}))
        scenario = toolkit.load(nodes, storage)
        for number in range(25):
            *claims, pod = ask(random_pod(draw, number))
            scenario, name = scenario.with_changes(claims), pod["metadata"]["name"]
            ours = toolkit.explain(scenario.with_changes([pod]), name, "kube")
            for item in claims:
                real.create(item)
            sleep(0.05)  # for its cache to hear of the claims first
            real.create(pod)
            theirs = wait_until(lambda pod=pod: decision(real, pod))
            if ours.best is None:
                assert theirs.startswith(ours.message)
                messages.add(ours.message)
                real.delete(pod)
                continue
            cleanup.callback(real.delete, pod)
            assert (
                theirs in ours.nodes
                and ours.nodes[theirs]["total"] == ours.nodes[ours.best]["total"]
            )
            there = changed(deepcopy(pod), spec__nodeSelector={HOST: theirs})
            predicted = toolkit.simulate(scenario.with_changes([there]), "kube").claim_rows
            bound = [o for o in scenario.objects if o["kind"].endswith(("Claim", "Volume"))]
            placed = pod | {"spec": pod["spec"] | {"nodeName": theirs}}
            scenario = scenario.with_changes([*up_to_date(real, bound), placed])
            assert toolkit.simulate(scenario, "kube").claim_rows == predicted
    assert any("volume" in text or "claims" in text for text in messages)
