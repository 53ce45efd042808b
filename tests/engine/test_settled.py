"""A dump's running pods are booked at once, and shared with its what-ifs. No answer changes."""

import json
import pickle
import random
from functools import cache

import pytest

import toolkit
from tests.benchmarks import big_dump
from tests.support import DUMPS
from toolkit import build
from toolkit.formats import parts


@cache
def objects(name):
    if name != "big":
        return json.loads((DUMPS / f"{name}.json").read_text())["items"]
    draw = random.Random(0)
    made = [json.loads(text) for text in big_dump.Cluster(20, draw, json.dumps).objects()]
    for item in made:  # so that the running pods' ages interleave with all others'
        item["metadata"]["creationTimestamp"] = f"2026-01-05T08:{draw.randrange(60):02}:00Z"
    return made


def running(scenario):
    return [raw for raw in scenario.objects if raw["kind"] == "Pod" and raw["spec"].get("nodeName")]


def node_of(scenario):
    return running(scenario)[-1]["spec"]["nodeName"]


def relabelled(scenario):
    pod = running(scenario)[-2]
    pod["metadata"]["labels"] = {"app": "another"}
    return scenario.with_changes(build.at(5, pod, delete=running(scenario)[-9::3]))


def scaled(scenario):
    sets = [raw for raw in scenario.objects if raw["kind"] in ("Deployment", "StatefulSet")][:40]
    for number, raw in enumerate(sets):
        raw["spec"]["replicas"] = max(raw["spec"].get("replicas", 1) + number % 3 - 1, 0)
    return scenario.with_changes([build.at(7, sets[1:]), build.at(9, delete=sets[:1])])


def urgent(scenario):
    pods = build.pods("urgent", 12, cpu=30, priority=10**6, duration=20)
    return scenario.with_changes([build.at(3, pods)])


WHAT_IFS = {
    "as given": lambda own: own,
    "ratio": lambda own: own.with_cpu_ratio(1.5),
    "drain": lambda own: own.with_drained(node_of(own)),
    "more nodes": lambda own: own.with_nodes(node_of(own), 2),
    "a pod less": lambda own: own.with_changes(delete=running(own)[-1]),
    "a node less": lambda own: own.with_changes(delete={"kind": "Node", "name": node_of(own)}),
    "a node is lost": lambda own: own.with_changes(
        build.at(0, build.nodes(1, name="new"), delete={"kind": "Node", "name": node_of(own)})
    ),
    "relabelled": relabelled,
    "scaled": scaled,
    "urgent": urgent,
}


def answers(name, policy, what_if):
    scenario = toolkit.load(objects(name))
    toolkit.simulate(scenario, policy, until=0)  # whatever it leaves behind is then shared
    result = toolkit.simulate(WHAT_IFS[what_if](scenario), policy, until=15)
    return len(scenario.contents.settled.given), [own[:4] for own in result.log], result.to_dict()


@pytest.mark.parametrize(
    ("name", "policy", "what_if"),
    [
        *[(n, "auto", own) for n in ("big", "small", "volcano", "kueue") for own in WHAT_IFS],
        *[("big", p, "urgent") for p in ("koordinator", "volcano", "coscheduling", "srtf")],
        *[(name, "auto", "drain") for name in ("koordinator", "storage")],
    ],
)
def test_the_log_is_that_of_booking_them_one_by_one(name, policy, what_if, monkeypatch):
    count, *at_once = answers(name, policy, what_if)
    monkeypatch.setattr(parts, "is_settled", lambda _: False)
    none, *one_by_one = answers(name, policy, what_if)
    assert not none and (count or name == "storage")
    assert at_once == one_by_one


def test_what_ifs_that_leave_them_alone_share_them():
    scenario = toolkit.load(objects("big"))
    for name in ("ratio", "drain", "more nodes", "urgent"):
        assert WHAT_IFS[name](scenario).contents.settled is scenario.contents.settled
    assert scenario.with_min_member(1).contents.settled is scenario.contents.settled


def test_a_scenario_that_was_sent_to_another_process_knows_its_own():
    scenario = toolkit.load(objects("big"))
    before = toolkit.simulate(scenario).to_dict()
    sent = pickle.loads(pickle.dumps(scenario))
    assert sent.with_cpu_ratio(2).contents.settled is sent.contents.settled
    assert toolkit.simulate(sent).to_dict() == before
