"""Drains, quotas and the what-ifs that scale a cluster or a workload."""

import json

import pytest

import toolkit
from tests.cases.test_cases import CASES
from tests.support import DUMPS, budget, changed, pods_of
from toolkit import InputError, build


def deployment(replicas, cpu=2, name="web"):
    template = build.pods(name, cpu=cpu, labels={"app": name})[0]
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def namespaced(kind, **spec):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "team"}, "spec": spec}


def drain(node):
    return build.at(60) | {"events": [{"at": 60, "drain": node}]}


def test_a_blocked_drain_is_a_finding_until_it_ends():
    scenario = toolkit.load(
        build.nodes(1), deployment(3), budget("web", maxUnavailable=1), drain("node-0")
    )
    result = toolkit.simulate(scenario.with_changes(build.at(120, build.nodes(1, name="new"))))
    (found,) = result.at(90).to_dict()["findings"]
    assert (found["kind"], len(found["details"]["pods"])) == ("blocked drain", 2)
    assert "PodDisruptionBudget default/web" in result.at(90).notes[0]
    assert result.findings.empty and result.victims.cause.tolist() == ["drain"] * 3


def test_the_blank_status_of_a_dry_run_is_not_believed():
    blank = budget("web", minAvailable=1) | {"status": {"disruptionsAllowed": 0, "expectedPods": 0}}
    running = build.pods("web", 2, node="node-0", labels={"app": "web"})
    result = toolkit.simulate(toolkit.load(build.nodes(1), running, blank).with_drained("node-0"))
    assert len(result.victims) == 1


def test_draining_a_real_dump_moves_what_controllers_own():
    scenario = toolkit.load(DUMPS / "small.json")
    before = toolkit.simulate(scenario)
    node = before.pods.node.value_counts().index[0]
    after = toolkit.simulate(scenario.with_drained([node]))
    daemons = {
        p.key for p in scenario.contents.templates if p.owner and p.owner.kind == "DaemonSet"
    }
    there = set(before.pods.query("node == @node and state == 'running'").index)
    assert set(toolkit.diff(before, after).evicted) == there - daemons != set()


def test_new_nodes_come_with_their_daemon_pods():
    scenario = toolkit.load(DUMPS / "small.json")
    pods = [
        p for p in scenario.contents.templates if p.node and p.owner and p.owner.kind == "DaemonSet"
    ]
    like = pods[0].node
    result = toolkit.simulate(scenario.with_nodes(like=like, count=2))
    for name in (f"{like}-new-0", f"{like}-new-1"):
        there = result.pods.query("node == @name").index
        assert sum(key.endswith(name) for key in there) == sum(p.node == like for p in pods) > 0


@pytest.mark.parametrize("replicas", [0, 1, 9])
def test_each_workload_of_a_real_dump_scales(replicas):
    scenario = toolkit.load(DUMPS / "small.json")
    names = [
        w.title for w in scenario.contents.workloads if w.kind in ("Deployment", "StatefulSet")
    ]
    assert names
    for name in names:
        row = toolkit.simulate(scenario.with_replicas(name, replicas)).workloads.loc[name]
        waits_in_order = "statefulset" in name and row.pending == 1
        assert row.pending + row.running == replicas or (waits_in_order and replicas == 9)


def test_an_operators_job_scales_by_its_workers():
    scenario = toolkit.load(build.nodes(1), build.mpijob("mpi", 1)).with_replicas("mpi", 3)
    assert toolkit.simulate(scenario).gangs.loc["default/mpi", "running"] == 4


@pytest.mark.parametrize(
    ("what_if", "words"),
    [
        (lambda s: s.with_drained(["nod-0"]), "node-0"),
        (lambda s: s.with_drained(None), "name of a node"),
        (lambda s: s.with_nodes("nod-0"), "node-0"),
        (lambda s: s.with_nodes("node-0", -1), "count"),
        (lambda s: s.with_replicas("wbe", 1), "web"),
        (lambda s: s.with_replicas("web", 1.5), "replicas"),
        (lambda s: s.with_changes(budget("web", minAvailable="150%")), "minAvailable"),
        (lambda s: s.with_changes(budget("web", minAvailable=1, maxUnavailable=1)), "keep one"),
        (lambda s: s.with_changes(budget("web", minAvailabel=1)), "did you mean"),
        (lambda s: s.with_changes(namespaced("ResourceQuota", scopes=["Best"])), "BestEffort"),
    ],
)
def test_bad_input_is_named(what_if, words):
    with pytest.raises(InputError, match=words):
        what_if(toolkit.load(build.nodes(1), deployment(1)))


def test_a_quota_is_the_cause_in_the_api_servers_words():
    quota = namespaced("ResourceQuota", hard={"requests.cpu": "5"})
    scenario = toolkit.load(build.nodes(1), quota, deployment(3), deployment(1, name="late"))
    words = "exceeded quota: team, requested: requests.cpu=2, used: requests.cpu=4, "
    words += "limited: requests.cpu=5"
    result = toolkit.simulate(scenario)
    assert set(result.workloads.reason) == {words} and any(words in note for note in result.notes)
    for name in ("web", "late"):
        found = toolkit.diagnose(scenario, name)
        assert found.cause == "quota" and words in found.explanation


def test_a_running_pod_counts_towards_a_quota_wherever_it_stands_in_the_input():
    quota, running = namespaced("ResourceQuota", hard={"pods": 1}), build.pods("old", node="node-0")
    pods = pods_of(build.nodes(1), build.pods("new"), quota, running)
    assert "exceeded quota" in pods["new-0"]["reason"]


def test_a_limit_range_refuses_a_request_above_its_default_limit():
    limits = namespaced("LimitRange", limits=[{"type": "Container", "default": {"cpu": 3}}])
    pod = changed(build.pods("p")[0], spec__containers__0__resources={"requests": {"cpu": 4}})
    assert pods_of(build.nodes(1), limits, pod)["p-0"]["reason"].endswith(
        'Invalid value: "4": must be less than or equal to cpu limit of 3'
    )


@pytest.mark.parametrize("anonymise", [False, True])
def test_saving_keeps_all_that_decides_victims(tmp_path, anonymise):
    def outcome(scenario):
        pods = toolkit.simulate(scenario, "kube").pods
        return json.dumps(pods[["state", "start", "end"]].to_numpy().tolist())

    for case in (c for c in CASES if c["name"].startswith(("preemption/", "disruption/"))):
        scenario = toolkit.load(case["objects"])
        scenario.save(tmp_path / "case.json", anonymise=anonymise)
        assert outcome(toolkit.load(tmp_path / "case.json")) == outcome(scenario), case["name"]
