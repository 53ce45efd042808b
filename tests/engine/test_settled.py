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
from toolkit.cluster import found
from toolkit.cluster.pods import PodState
from toolkit.formats import parts
from toolkit.plugins import neighbours, terms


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


def tainted(scenario):
    node = next(raw for raw in scenario.objects if raw["metadata"]["name"] == node_of(scenario))
    node["spec"] = {"taints": [{"key": "broken", "effect": "NoExecute"}]}
    return scenario.with_changes(node)


def guarded(scenario):
    """Some have left before the first search for victims, and budgets cover the others."""
    spaces = {raw["metadata"]["namespace"] for raw in running(scenario)}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget"}
    budget["spec"] = {"maxUnavailable": 1, "selector": {}}
    budgets = [budget | {"metadata": {"name": "all", "namespace": own}} for own in sorted(spaces)]
    return urgent(scenario.with_changes([*budgets, build.at(0, delete=running(scenario)[::7])]))


def remade(scenario):
    """In the first instant, so that a workload which had all its pods has none."""
    sets = [raw for raw in scenario.objects if raw["kind"] in ("Deployment", "StatefulSet")][:9]
    return scenario.with_changes([build.at(0, delete=sets), build.at(0, sets)])


def lost_then_scaled(scenario):
    return scaled(scenario.with_drained(node_of(scenario)))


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
    "tainted": tainted,
    "guarded": guarded,
    "remade": remade,
    "more nodes, one drained": lambda own: own.with_nodes(node_of(own), 2).with_drained(
        [f"{node_of(own)}-new-0", node_of(own)]
    ),
    "lost, then scaled": lost_then_scaled,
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


def with_other_traits(scenario):
    nodes = [raw for raw in scenario.objects if raw["kind"] == "Node"]
    for number, node in enumerate(nodes):
        node["metadata"]["labels"]["topology.kubernetes.io/zone"] = f"z{number % 2}"
        node["spec"] = {"unschedulable": True} if number % 7 == 0 else {}
        node["status"]["images"] = []
    return nodes


@pytest.mark.parametrize("change", [lambda nodes: nodes, lambda nodes: build.at(0, nodes)])
def test_what_follows_from_the_nodes_is_not_shared_once_they_differ(change):
    def log_of(scenario):
        return [own[:4] for own in toolkit.simulate(scenario.with_cpu_ratio(1.5)).log]

    used, fresh = toolkit.load(objects("big")), toolkit.load(objects("big"))
    before, changes = log_of(used), change(with_other_traits(used))
    assert log_of(used.with_changes(changes)) == log_of(fresh.with_changes(changes)) != before
    assert log_of(used) == before


def test_counts_of_neighbours_that_are_dropped_are_made_again(monkeypatch):
    scenario = WHAT_IFS["urgent"](toolkit.load(objects("big")).with_cpu_ratio(1.5))
    before = toolkit.simulate(scenario, until=15).log
    for module in (neighbours, terms):
        monkeypatch.setattr(module, "MAX_COUNTS", 1)
    assert toolkit.simulate(scenario, until=15).log == before


def test_a_workload_that_is_deleted_and_applied_again_at_once_makes_its_pods_again():
    scenario = toolkit.load(objects("big")).with_cpu_ratio(100)
    before, after = (toolkit.simulate(own).pods["state"] for own in (scenario, remade(scenario)))
    assert (after != "deleted").sum() >= (before != "deleted").sum()


def test_a_scenario_that_was_sent_to_another_process_knows_its_own():
    scenario = toolkit.load(objects("big"))
    before = toolkit.simulate(scenario).to_dict()
    sent = pickle.loads(pickle.dumps(scenario))
    assert sent.with_cpu_ratio(2).contents.settled is sent.contents.settled
    assert toolkit.simulate(sent).to_dict() == before


def test_a_run_gives_a_state_only_to_those_that_it_touches(monkeypatch):
    scenario, made = toolkit.load(objects("big")).with_cpu_ratio(100), []
    monkeypatch.setattr(found, "PodState", lambda *own: made.append(own[0]) or PodState(*own))
    toolkit.simulate(scenario)
    assert 0 < len(made) < len(scenario.contents.settled.given) / 2
    assert not any(pod.owner.kind == "DaemonSet" for pod in made)


def test_results_that_share_their_quiet_pods_keep_their_own_victims():
    scenario = toolkit.load(objects("big"))
    before = toolkit.simulate(scenario)
    states = before.pods["state"]
    after = toolkit.simulate(WHAT_IFS["drain"](scenario))
    assert (after.pods["state"].reindex(states.index) != states).any()
    assert toolkit.simulate(scenario).pods["state"].equals(states)
    assert before.pods["state"].equals(states)


def test_a_lost_pod_of_a_dumped_deployment_stays_in_the_result_beside_its_successor():
    scenario = toolkit.load(objects("big")).with_cpu_ratio(100)
    lost = next(
        raw["metadata"]
        for raw in running(scenario)
        if raw["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet"
    )
    key, owner = f"{lost['namespace']}/{lost['name']}", lost["ownerReferences"][0]["name"]
    before = toolkit.simulate(scenario).pods
    after = toolkit.simulate(
        scenario.with_changes(build.at(5, delete={"kind": "Pod", "metadata": lost}))
    ).pods
    (new,) = after.index.difference(before.index)
    assert after.at[key, "state"] == "deleted"
    assert owner in new
