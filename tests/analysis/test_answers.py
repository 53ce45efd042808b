"""What an operator asks: audit, causes in plain words, fixes, capacity, what-if and the report."""

import json
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

import toolkit
from tests.support import DUMPS, changed
from toolkit import build
from toolkit.analysis.questions.subjects import waiting_in
from toolkit.cli.commands import main

GPU = "nvidia.com/gpu"
VERDICTS = {"small": 6, "storage": 10, "kueue": 3, "volcano": 9, "koordinator": 8}


def items_of(name):
    return json.loads((DUMPS / f"{name}.json").read_text())["items"]


def named(items, kind, name):
    return next(o for o in items if (o["kind"], o["metadata"]["name"]) == (kind, name))


def fix_with(found, words):
    (fix,) = [fix for fix in found.fixes if words in fix.summary]
    return fix


@pytest.mark.parametrize("name", VERDICTS)
def test_the_audit_agrees_on_a_real_dump_and_on_its_anonymised_copy(name, tmp_path):
    scenario = toolkit.load(items_of(name))
    scenario.save(tmp_path / "hidden.json", anonymise=True)
    for own in (scenario, toolkit.load(tmp_path / "hidden.json")):
        assert toolkit.audit(own).to_dict() == {"agree": VERDICTS[name], "differ": {}}


@pytest.mark.parametrize("name", VERDICTS)
def test_the_audit_differs_where_a_verdict_was_tampered_with(name):
    items = items_of(name)
    for condition in (c for o in items for c in o.get("status", {}).get("conditions", ())):
        if condition.get("type") in ("PodScheduled", "QuotaReserved") and condition.get("message"):
            condition["message"] = "0/1 nodes are available: 1 Insufficient example.com/fpga."
    assert toolkit.audit(toolkit.load(items)).agree == 0


def test_where_we_differ_the_cause_is_unknown_but_a_what_if_is_answered():
    items = items_of("small")
    for node in ("gpu-1", "gpu-2"):
        named(items, "Node", node)["spec"]["taints"] = []
    found = toolkit.diagnose(toolkit.load(items), "ml/no-toleration")
    assert found.cause == "unknown" and "3 node(s) had untolerated taint(s)" in found.explanation
    assert str(found).startswith("We give the cluster's own reason for ")
    edited = toolkit.load(items_of("small")).with_changes(named(items, "Node", "gpu-1"))
    beside = toolkit.load(items_of("small"), build.nodes(1, name="new", gpus=8))
    assert [toolkit.diagnose(own, "ml/no-toleration").cause for own in (edited, beside)] == [
        "none"
    ] * 2


@pytest.mark.parametrize("name", VERDICTS)
def test_all_that_waits_in_a_dump_has_a_cause_and_a_way_out_that_works(name):
    scenario = toolkit.load(items_of(name))
    result = toolkit.simulate(scenario)
    names = [own.label(result) for own in waiting_in(result)]
    assert names
    for own in names:
        found = toolkit.diagnose(scenario, own)
        assert found.cause not in ("none", "unknown") and (found.fixes or found.advice), own
        for fix in found.fixes:
            assert (
                toolkit.diagnose(scenario.with_changes(fix.apply, fix.delete), own).cause == "none"
            )


@pytest.mark.parametrize(
    ("dump", "name", "words"),
    [
        ("small", "wrong-zone", "zone=zone-d (there is zone-a, zone-b, zone-c)"),
        ("small", "no-toleration", "nvidia.com/gpu=present:NoSchedule, on gpu-1, gpu-2"),
        ("small", "shop/cache", "pods with app=cache, by kubernetes.io/hostname"),
        ("small", "ml/train", "8 GPUs, and the 6 nodes that it may use have 6 free"),
        ("volcano", "preprocess", "a task with dependsOn"),
        ("volcano", "eval", "keeps out vision/finetune, research/pretrain."),
        ("koordinator", "ml/elastic", "may have stranded ml/elastic-2"),
    ],
)
def test_the_explanation_names_the_thing(dump, name, words):
    assert words in toolkit.diagnose(toolkit.load(items_of(dump)), name).explanation


def test_a_users_filter_is_a_constraint_and_a_lack_of_shares_a_shortage():
    def never(pod, nodes):
        return nodes.free("cpu") < 0

    scenario = toolkit.load(build.nodes(1, gpus=1), build.pods("p", 3, gpus=0.4))
    found = toolkit.diagnose(scenario, "p-0", toolkit.policy("kube").with_filter(never))
    assert (found.cause, "your filter never" in found.explanation) == ("constraint", True)
    found = toolkit.diagnose(scenario, "p-2")
    assert (found.cause, "0.4 GPUs in shares" in found.explanation) == ("shortage", True)


def test_a_cut_timeout_and_a_gang_below_its_minimum_are_named():
    gang = build.gang("g", 3, cpu=8, timeout=3600)
    gang[1]["spec"]["nodeName"] = "node-0"
    words = toolkit.diagnose(toolkit.load(build.nodes(1), gang), "g", "coscheduling").explanation
    assert "1 pod, below its minimum of 3" in words and "3,600 s is cut to 900 s" in words


def test_a_placement_that_the_kubelet_would_refuse_is_named():
    node, zones = build.nodes(1, sockets=2, cores=2)
    zones["topologyPolicies"] = ["SingleNUMANodeContainerLevel"]
    for cpu, is_refused in ((4, False), (6, True)):
        found = toolkit.diagnose(toolkit.load(node, zones, build.pods("p", cpu=cpu)), "p-0", "kube")
        assert ("The kubelet of node-0 would refuse" in found.explanation) == is_refused


def test_a_verdict_that_turns_on_a_tie_says_so():
    picky = changed(build.pods("picky", cpu=8)[0], spec__nodeSelector={"disk": "ssd"})
    nodes = build.nodes(1, cpu=8), build.nodes(1, name="ssd", cpu=8, labels={"disk": "ssd"})
    scenario = toolkit.load(*nodes, build.pods("first", cpu=8), picky)
    starts = sum(toolkit.simulate(scenario, seed=n).pods.start.count() == 2 for n in range(20))
    found = toolkit.diagnose(scenario, "picky-0")
    assert 0 < starts < 20 and f"starts under {starts} of 20 seeds" in found.explanation
    assert "tie" not in toolkit.diagnose(scenario, "first-0").explanation


@pytest.mark.parametrize("under", ["kueue", "koordinator", "volcano"])
def test_more_quota_and_another_queue_are_offered(under):
    queues = [build.queue(name, under, gpus=n, max_gpus=n) for name, n in (("a", 2), ("b", 6))]
    job = build.job("big", 5, queue="a", under=under, gpus=1)
    found = toolkit.diagnose(toolkit.load(build.nodes(2, gpus=4), *queues, job), "big")
    assert fix_with(found, "Raise the quota").summary.endswith(f"{GPU} from 2 to 5")
    assert "kubectl patch" in fix_with(found, "Raise the quota").script()
    assert fix_with(found, "Move it to the queue b")


def test_waiting_is_offered_with_its_time():
    early = build.pods("early", cpu=16, node="node-0", duration=90)
    found = toolkit.diagnose(toolkit.load(build.nodes(1), early, build.pods("p")), "p-0")
    assert [fix.summary for fix in found.fixes] == [
        "Wait until 90 s, for the end of default/early-0"
    ]


def test_added_nodes_are_enough_for_an_older_gang_too():
    gangs = [build.gang(name, 4, gpus=4) for name in "ab"]
    found = toolkit.diagnose(toolkit.load(build.nodes(1, gpus=4), *gangs), "b")
    assert fix_with(found, "Add ").summary == "Add 7 nodes like node-0"


def test_removal_takes_what_is_replaced_and_spares_budgets_and_gangs():
    def removed(*more):
        bare = build.pods("bare", cpu=8, node="node-0", priority=1)
        gang = build.gang("g", 2, cpu=8, node="node-1", priority=0)
        web = build.pods("web", cpu=8, node="node-0", priority=2, labels={"app": "web"})[0]
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": True}
        web["metadata"]["ownerReferences"] = [owner]
        mine = changed(build.pods("p", cpu=8, priority=9)[0], spec__preemptionPolicy="Never")
        scenario = toolkit.load(build.nodes(2), bare, gang, web, mine, *more)
        return [own["name"] for own in fix_with(toolkit.diagnose(scenario, "p-0"), "Remove").delete]

    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    assert removed() == ["web-0"]
    assert removed({"kind": "PodDisruptionBudget", "metadata": {"name": "b"}, "spec": spec}) == [
        "bare-0"
    ]


@pytest.mark.parametrize(
    ("objects", "copies", "limit"),
    [
        (build.pods("p", gpus=3), 2, GPU),
        (build.pods("p", cpu=12, gpus=1), 2, "cpu"),
        (build.gang("g", 3, gpus=1), 2, GPU),
        (build.gang("g", 3, min_member=1, gpus=1), 2, GPU),
        (build.mpijob("m", 4, gpus=1), 2, GPU),
        (build.pods("p", gpus=5), 0, GPU),
        (
            [
                build.job("j", 2, queue="a", under="kueue", gpus=1),
                *build.queue("a", "kueue", gpus=7),
            ],
            3,
            "quota",
        ),
    ],
)
def test_capacity_counts_whole_copies(objects, copies, limit):
    cluster = toolkit.load(build.nodes(2, gpus=4), build.nodes(3, name="plain"))
    found = toolkit.capacity(cluster, objects)
    assert (found.copies, found.limit) == (copies, limit)


def test_capacity_displaces_nothing_and_does_not_guess():
    cluster = toolkit.load(build.nodes(2), build.pods("low", cpu=16, node="node-0"))
    assert toolkit.capacity(cluster, build.pods("p", cpu=8, priority=9)).copies == 2
    stranger = changed(build.pods("p")[0], spec__schedulerName="elsewhere")
    assert toolkit.capacity(cluster, stranger).copies is None
    with pytest.raises(toolkit.InputError, match="no pod or workload"):
        toolkit.capacity(cluster, build.nodes(1))


def what_if(*options):
    done = CliRunner().invoke(main, ["what-if", str(DUMPS / "small.json"), "--json", *options])
    return json.loads(done.stdout) if done.exit_code == 0 else done.stderr


def test_what_if_prints_a_diff():
    assert len(what_if("--add-nodes", "gpu-2=1")["started"]) >= 2
    assert what_if("--drain", "worker-1")["evicted"]
    assert len(what_if("--delete", "shop/deployment/cache")["stopped"]) == 2
    assert len(what_if("--delete", "cache")["stopped"]) == 2
    assert len(what_if("--replicas", "shop/cache=1")["stopped"]) == 1
    assert "NAME=NUMBER" in what_if("--replicas", "cache") and "needs a change" in what_if()
    assert "nothing-here" in what_if("--delete", "nothing-here")


def test_a_diff_counts_changed_start_times():
    early = build.pods("early", cpu=16, node="node-0", duration=90)
    scenario = toolkit.load(build.nodes(1), early, build.pods("p"))
    change = toolkit.diff(*map(toolkit.simulate, (scenario, scenario.with_cpu_ratio(2))))
    assert change.to_dict()["retimed"] == {"default/p-0": [90, 0]}


def web_loses_its_node(kind="Deployment"):
    """Its dumped pod is preempted from the large node, and its successor runs on the small one."""
    template = build.pods("web", cpu=2, labels={"app": "web"})[0]
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    version = "batch/v1" if kind == "Job" else "apps/v1"
    web = {"apiVersion": version, "kind": kind, "metadata": {"name": "web"}, "spec": spec}
    owner = {"apiVersion": version, "kind": kind, "name": "web", "controller": True}
    if kind == "Deployment":
        owner |= {"kind": "ReplicaSet", "name": "web-5d8f"}
    pod = build.pods("web-x", cpu=2, labels={"app": "web"}, node="large-0")[0]
    return toolkit.load(
        build.nodes(1, name="large", cpu=8),
        build.nodes(1, name="small", cpu=2),
        web,
        changed(pod, metadata__ownerReferences=[owner]),
        build.pods("urgent", cpu=8, priority=9),
        build.pods("late", cpu=6),
    )


@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet", "Job"])
def test_the_successor_of_a_spared_pod_is_no_loss(kind):
    scenario = web_loses_its_node(kind)
    before, after = map(toolkit.simulate, (scenario, scenario.with_nodes("large-0", 1)))
    change = toolkit.diff(before, after)
    assert change.to_dict()["spared"] == {"default/web-x-0": change.stopped[0]}
    assert str(change) == "1 started (late-0), 1 spared (web-x-0), 1 moved (urgent-0)"
    assert not toolkit.diff(after, before).spared


def test_a_victim_with_no_successor_is_spared_too():
    low = build.pods("low", cpu=16, node="node-0")
    scenario = toolkit.load(build.nodes(1), low, build.pods("urgent", priority=9))
    change = toolkit.diff(*map(toolkit.simulate, (scenario, scenario.with_cpu_ratio(2))))
    assert (change.started, change.spared) == (("default/low-0",), {"default/low-0": None})
    assert str(change) == "1 spared (low-0)"


def test_a_victim_whose_namesake_finds_a_node_is_not_spared():
    urgent = build.at(10, build.pods("urgent", cpu=16, priority=9))
    low = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "low"}}
    low["spec"] = {"template": build.pods("low", cpu=2)[0]}
    scenario = toolkit.load(build.nodes(1), low, urgent)
    roomier = scenario.with_changes(build.at(20, build.nodes(1, name="new")))
    change = toolkit.diff(*map(toolkit.simulate, (scenario, roomier)))
    assert (change.started, change.spared) == (("default/low-0",), {})


def test_a_fix_that_spares_a_victim_displaces_nothing():
    fixes = toolkit.diagnose(web_loses_its_node(), "late-0").fixes
    (more_nodes,) = (fix for fix in fixes if fix.summary.startswith("Add 1 node"))
    assert not more_nodes.displaces


def test_a_report_is_whole_keeps_names_as_text_and_overwrites_only_its_own(tmp_path):
    hostile = build.gang("<img src=x onerror=alert(1)>", 2, cpu=999)
    hostile[1]["spec"]["containers"][0]["env"] = [{"name": "TOKEN", "value": "hunter2"}]
    scenario, page = toolkit.load(items_of("volcano"), hostile), tmp_path / "page.html"
    for _ in range(2):
        toolkit.report(scenario, page)
    text, tags = page.read_text(), set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(text)
    assert not tags & {"img", "script", "link", "a"} and "hunter2" not in text
    for words in ("9 of 9", "Pools", "speech/tts", "kubectl patch", "it is cordoned", "&lt;img"):
        assert words in text
    page.write_text(text + "my own remark")
    with pytest.raises(toolkit.InputError, match="not as the toolkit wrote it"):
        toolkit.report(scenario, page)


def test_a_deployment_adopts_a_replica_set_that_only_names_it():
    spec = {"replicas": 2, "template": build.pods("web")[0]}
    deployment = {"kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
    metadata = {"name": "web-1", "ownerReferences": [{"kind": "Deployment", "name": "web"}]}
    replica_set = {"kind": "ReplicaSet", "metadata": metadata, "spec": spec}
    assert len(toolkit.simulate(toolkit.load(build.nodes(1), deployment, replica_set)).pods) == 2
