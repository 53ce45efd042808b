"""The `kube` policy beside the real kube-scheduler. TOOLKIT_REAL_SEEDS counts the clusters."""

import os
import random
from contextlib import ExitStack
from copy import deepcopy
from time import sleep

import pytest

import toolkit
from tests.loopback import wait_until
from tests.real.clusters import APPS, random_node, random_pod, random_profile, service
from tests.real.control_plane import PROGRAMS, control_plane
from tests.storage import HOST, random_storage
from tests.support import budget, changed, config, require
from toolkit import build

SEEDS = int(os.environ.get("TOOLKIT_REAL_SEEDS", "8"))
CLASSES = {"low": 1, "middle": 10, "high": 100, "top": 1000}
POD = {"apiVersion": "v1", "kind": "Pod"}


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
                assert ours.message.startswith(f"{theirs} no new claims")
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
                assert ours.message.startswith(f"{theirs} ")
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


def crowd(draw, real, nodes):
    """Running pods, each with its own start, and budgets with a status. Returns them as stored."""
    for number in range(7 * len(nodes)):
        pod = changed(
            random_pod(draw, f"r{number}"), spec__priorityClassName=draw.choice([*CLASSES][:3])
        )
        if number >= len(nodes):  # no cluster has two pods on one host port
            changed(pod, spec__containers__0__ports=[])
        real.create(changed(pod, spec__nodeName=nodes[number % len(nodes)]["metadata"]["name"]))
        start = f"2025-03-01T{draw.randint(10, 20)}:{number:02}:00Z"
        real.set_status(pod, {"phase": "Running", "startTime": start})
    budgets = [budget(app, minAvailable=1) for app in draw.sample(APPS, 2)]
    for item in budgets:
        real.create(item)
        real.set_status(item, {"observedGeneration": 1, "disruptionsAllowed": draw.randint(0, 2)})
    return up_to_date(real, budgets)


def terminating(real):
    return {name for name, pod in real.pods().items() if "deletionTimestamp" in pod["metadata"]}


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_it_takes_the_same_victims(real, seed):
    """With no kubelet a victim only begins to terminate, and so shows who was chosen."""
    draw, preemptions = random.Random(seed), 0
    nodes = [random_node(draw, number) for number in range(7)]
    objects = [*nodes, *[build.priority_class(*pair) for pair in CLASSES.items()]]
    with ExitStack() as cleanup:
        for item in objects:
            real.create(item)
            cleanup.callback(real.delete, item)
        budgets = crowd(draw, real, nodes)
        for item in budgets:
            cleanup.callback(real.delete, item)
        cleanup.callback(lambda: [real.delete(POD | pod) for pod in real.pods().values()])
        cleanup.enter_context(real.scheduler({}, preempts=True))
        for number in range(25):
            pod = changed(random_pod(draw, number), spec__priorityClassName=draw.choice([*CLASSES]))
            pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] = draw.choice("23567")
            running = [POD | pod for pod in real.pods().values()]
            scenario = toolkit.load(objects, budgets, running, pod)
            ours = toolkit.explain(scenario, pod["metadata"]["name"], "kube")
            real.create(pod)
            theirs = wait_until(lambda pod=pod: decision(real, pod))
            node = real.get(pod)["status"].get("nominatedNodeName")
            assert node == ours.preempts_on
            assert (theirs in ours.nodes) == bool(ours.best)
            if not (ours.best or node):
                assert theirs == ours.message
            victims = (
                {key.partition("/")[2] for key in ours.nodes[node]["victims"]} if node else set()
            )
            wait_until(lambda victims=victims: len(terminating(real)) >= len(victims))
            sleep(0.1)  # for any more to show
            assert terminating(real) == victims
            for name in (pod["metadata"]["name"], *victims):
                real.delete(POD | {"metadata": {"name": name}})
            preemptions += bool(node)
            sleep(0.1)  # for its cache to hear of that
    assert preemptions
