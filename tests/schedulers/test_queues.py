"""Queues, quotas and racks under Kueue, Koordinator and Volcano."""

import json
from copy import deepcopy

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import toolkit
from tests.cases.test_cases import CASES
from tests.support import DUMPS, changed
from toolkit import build
from toolkit.results.queues import states_over_time

GPU, RACK = "nvidia.com/gpu", "example.com/rack"
SYSTEMS = ("kueue", "koordinator", "volcano")
KUEUE = "kueue.x-k8s.io/v1beta2"


def teams(under, **options):
    """`a` borrows all 8 GPUs, and a minute later `b` wants its 4."""
    queues = [build.queue(name, under, gpus=4, **options) for name in "ab"]
    early = [build.job(f"a{n}", 2, queue="a", under=under, gpus=1) for n in range(4)]
    late = build.job("b0", 2, queue="b", under=under, gpus=1)
    return toolkit.load(build.nodes(2, gpus=4), *queues, early, build.at(60, late))


def use(result):
    queues = result.to_dict()["queues"]
    return [queues[name]["used"].get(GPU, 0) for name in "ab"]


def kinds(result):
    return [finding.kind for finding in result.all_findings]


def workload(result, name):
    rows = result.to_dict()["workloads"]
    return next(row for key, row in rows.items() if key.endswith(f"/{name}"))


@pytest.mark.parametrize("under", SYSTEMS)
def test_an_owner_gets_borrowed_room_back(under):
    result = toolkit.simulate(teams(under))
    assert use(result) == [6, 2]
    assert len(result.victims) == 2 and "never returned" not in kinds(result)


@pytest.mark.parametrize("under", SYSTEMS)
def test_room_that_never_comes_back_is_a_finding(under):
    result = toolkit.simulate(teams(under, gives_back=False))
    assert use(result) == [8, 0]
    found = next(own for own in result.all_findings if own.kind == "never returned")
    assert (found.details["queue"], found.details["borrowers"]) == ("b", ["a"])


@pytest.mark.parametrize("under", SYSTEMS)
def test_with_quota_lets_a_held_job_start(under):
    job = build.job("big", 6, queue="a", under=under, gpus=1)
    scenario = toolkit.load(
        build.nodes(2, gpus=4), build.queue("a", under, gpus=4, max_gpus=4), job
    )
    assert toolkit.diagnose(scenario, "big").cause == "quota"
    assert toolkit.diagnose(scenario.with_quota("a", {GPU: 6}), "big").cause == "none"


def test_a_quota_in_several_flavors_must_be_named():
    scenario = toolkit.load(DUMPS / "kueue.json").with_quota("ads", {f"a100/{GPU}": 1})
    with pytest.raises(toolkit.InputError, match=f"write a100/{GPU} or t4/{GPU}"):
        scenario.with_quota("ads", {GPU: 6})


def test_the_dump_gets_kueues_own_reasons_and_use():
    items = json.loads((DUMPS / "kueue.json").read_text())["items"]
    result, told = toolkit.simulate(toolkit.load(items)), 0
    for item in items:
        if item["kind"] == "Workload" and "admission" not in item["status"]:
            row = workload(result, item["metadata"]["ownerReferences"][0]["name"])
            said = [c for c in item["status"].get("conditions", ()) if c["type"] == "QuotaReserved"]
            assert row["admitted"] is False
            assert row["reason"] == said[0]["message"] if said else "not tried" in row["reason"]
            told += len(said)
        if item["kind"] == "ClusterQueue":
            totals = [r for f in item["status"]["flavorsReservation"] for r in f["resources"]]
            used = result.to_dict()["queues"][item["metadata"]["name"]]["used"]
            assert used[GPU] == sum(int(r["total"]) for r in totals if r["name"] == GPU)
            assert used["cpu"] == 1000 * sum(int(r["total"]) for r in totals if r["name"] == "cpu")
    assert told == 3 and workload(result, "thesis")["preemptions"] == 1


def test_a_mistyped_quota_label_is_a_finding():
    job = build.job("big", 6, queue="vison", under="koordinator", gpus=1)
    queue = build.queue("vision", "koordinator", gpus=1, max_gpus=1)
    result = toolkit.simulate(toolkit.load(build.nodes(2, gpus=4), queue, job))
    assert workload(result, "big")["running"] == 6
    assert any("is vision meant?" in note for note in result.notes)


def test_a_hard_topology_without_its_plugin_is_a_finding():
    cases = [c for c in CASES if "networkTopology" in str(c) and '"hard"' in json.dumps(c)]
    assert cases
    for case in cases[:6]:
        has_plugin = "network-topology-aware" in str(case["objects"])
        bare = [o for o in case["objects"] if "network-topology-aware" not in str(o)]
        for objects, expected in ((case["objects"], not has_plugin), (bare, True)):
            result = toolkit.simulate(toolkit.load(objects), "volcano")
            assert ("ignored topology" in kinds(result)) == expected, case["name"]


def test_a_cycle_of_cohorts_is_named_and_makes_pods_unknown():
    cohorts = [
        {"apiVersion": KUEUE, "kind": "Cohort", "metadata": {"name": a}, "spec": {"parentName": b}}
        for a, b in (("all", "top"), ("top", "all"))
    ]
    pods = toolkit.simulate(teams("kueue").with_changes(cohorts)).to_dict()["pods"]
    assert pods["default/b0-0"]["state"] == "unknown"
    assert "form a cycle" in pods["default/b0-0"]["reason"]


def every_kind():
    """Each first workload of the recorded cases, labelled for Kueue."""
    found = {}
    for case in (case for case in CASES if case["name"].startswith("workloads")):
        for item in toolkit.load(case["objects"]).items if "objects" in case else ():
            if getattr(item.value, "can_queue", False) and not item.value.owner:
                found.setdefault(item.value.full_kind, (case, item))
    return found


def test_kueue_holds_and_admits_every_kind_that_it_manages():
    kinds_seen = every_kind()
    assert len(kinds_seen) >= 10
    for case, item in kinds_seen.values():
        held = changed(deepcopy(item.raw), metadata__labels={"kueue.x-k8s.io/queue-name": "a"})
        runtimes = [o for o in case["objects"] if o["kind"].endswith(("Runtime", "Class"))]
        flavor, queue, local = build.queue("a", "kueue", gpus=999)
        local["metadata"]["namespace"] = item.value.key.partition("/")[0]
        objects = [*build.nodes(9, cpu=999, memory="9Ti", gpus=99), *runtimes, flavor, local, held]
        later = build.at(60, queue)
        scenario = toolkit.load(objects, changed(deepcopy(queue), spec__stopPolicy="Hold"), later)
        before, after = (
            toolkit.simulate(scenario, "kube", until).to_dict()["workloads"][item.value.title]
            for until in (59, 60)
        )
        assert (before["admitted"], before["running"]) == (False, 0), item.value.title
        assert after["admitted"] and after["running"] + after["pending"], item.value.title


def test_an_evicted_job_keeps_what_it_has_finished():
    waves = changed(
        build.job("a0", 8, queue="a", under="kueue", gpus=1, duration=40), spec__completions=16
    )
    late = build.job("b0", 2, queue="b", under="kueue", gpus=1, duration=10)
    queues = [build.queue(name, "kueue", gpus=4) for name in "ab"]
    result = toolkit.simulate(
        toolkit.load(build.nodes(2, gpus=4), *queues, waves, build.at(60, late))
    )
    row = workload(result, "a0")
    assert (row["finished"], row["preemptions"], result.time) == (16, 1, 110)


def test_a_job_whose_pods_never_start_gives_way_after_half_an_hour():
    stuck = build.job("stuck", 1, queue="a", under="kueue", gpus=8)
    small = build.job("small", 1, queue="a", under="kueue", gpus=1)
    scenario = toolkit.load(build.nodes(2, gpus=4), build.queue("a", "kueue", gpus=8), stuck, small)
    assert toolkit.simulate(scenario).to_dict()["pods"]["default/small-0"]["start"] == 1800
    alone = toolkit.simulate(scenario.with_changes(delete=[small]))
    assert workload(alone, "stuck")["admitted"]


def test_kueues_configuration_is_read_from_its_config_map_and_saved_without_its_servers(tmp_path):
    config = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
    config |= {"waitForPodsReady": {"timeout": "5m"}, "webhook": {"host": "private.example.org"}}
    holder = {"kind": "ConfigMap", "metadata": {"name": "k"}, "data": {"c": yaml.dump(config)}}
    jobs = [build.job(f"j{n}", 1, queue="a", under="kueue", gpus=n) for n in (8, 1)]
    scenario = toolkit.load(build.nodes(1, gpus=4), build.queue("a", "kueue", gpus=8), jobs, holder)
    scenario.save(path := tmp_path / "saved.json")
    assert "private" not in path.read_text()
    assert toolkit.simulate(toolkit.load(path)).to_dict()["pods"]["default/j1-0"]["start"] == 300


JOBS = st.lists(
    st.tuples(st.integers(0, 300), st.sampled_from("abc"), st.integers(1, 4), st.integers(1, 2)),
    min_size=1,
    max_size=10,
)


def arriving(jobs, under, edit=lambda job: job):
    return [
        build.at(
            time, edit(build.job(f"j{n}", size, queue=team, under=under, gpus=gpus, duration=200))
        )
        for n, (time, team, size, gpus) in enumerate(jobs)
    ]


@pytest.mark.parametrize("under", SYSTEMS)
@given(JOBS, st.lists(st.tuples(st.integers(0, 4), st.integers(0, 6)), min_size=3, max_size=3))
def test_no_queue_passes_its_limit_and_a_run_with_reclaim_ends(under, jobs, quotas):
    limits = {name: owned + more + 1 for name, (owned, more) in zip("abc", quotas)}
    queues = [build.queue(n, under, gpus=q[0], max_gpus=limits[n]) for n, q in zip("abc", quotas)]
    scenario = toolkit.load(build.nodes(3, gpus=4), *queues, arriving(jobs, under))
    result = toolkit.simulate(scenario, max_events=100_000)
    assert result.complete
    for _, states in states_over_time(result.log):
        assert all(states[name].used.get(GPU, 0) <= limits[name] for name in limits.keys() & states)


def racked(under):
    """What describes the racks, and how a Job asks to stay in one."""
    if under == "kueue":
        levels = [{"nodeLabel": label} for label in (RACK, "kubernetes.io/hostname")]
        topology = {"apiVersion": KUEUE, "kind": "Topology", "spec": {"levels": levels}}
        flavor = changed(build.queue("a", under, gpus=0)[0], spec__topologyName="default")
        key, wish = "kueue.x-k8s.io/podset-required-topology", RACK
        return [topology | {"metadata": {"name": "default"}}, flavor], key, wish
    layers = [
        {"topologyLayer": "Rack", "labelKey": [RACK]},
        {"topologyLayer": "NodeTopologyLayer", "parentTopologyLayer": "Rack"},
    ]
    topology = {"kind": "ClusterNetworkTopology", "spec": {"networkTopologySpec": layers}}
    wish = json.dumps({"gatherStrategy": [{"layer": "Rack", "strategy": "MustGather"}]})
    key = "gang.scheduling.koordinator.sh/network-topology-spec"
    return [topology | {"metadata": {"name": "default"}}], key, wish


def in_racks():
    return [build.nodes(2, name=f"r{n}", gpus=3, labels={RACK: f"r{n}"}) for n in range(3)]


def assert_each_in_one_rack(result):
    ran = result.pods.dropna(subset="start").reset_index()
    racks = ran.groupby(ran["pod"].str.split("-").str[0])["node"].agg(lambda n: n.str[:2].nunique())
    assert len(racks) and (racks == 1).all()


@pytest.mark.parametrize("under", ["kueue", "koordinator"])
@given(JOBS)
def test_a_job_that_must_stay_in_one_rack_does(under, jobs):
    objects, key, wish = racked(under)

    def wishing(job):
        job["spec"]["template"]["metadata"]["annotations"][key] = wish
        return job

    queues = [build.queue(name, under, gpus=18, gives_back=False) for name in "abc"]
    timeline = arriving([(0, "a", 2, 2), *jobs], under, wishing)
    scenario = toolkit.load(*in_racks(), *queues, timeline).with_changes(objects)
    assert_each_in_one_rack(toolkit.simulate(scenario))


@given(JOBS)
def test_a_gang_that_must_stay_in_one_hyper_node_does(jobs):
    racks = [
        {"kind": "HyperNode", "metadata": {"name": rack}, "spec": {"tier": 1, "members": [member]}}
        for rack in ("r0", "r1", "r2")
        for member in [{"type": "Node", "selector": {"regexMatch": {"pattern": f"^{rack}"}}}]
    ]
    plugins = [{"name": name} for name in ("gang", "predicates", "network-topology-aware")]
    config = {"actions": "enqueue, allocate", "tiers": [{"plugins": plugins}]}
    timeline = []
    for n, (time, _, size, gpus) in enumerate([(0, "a", 2, 2), *jobs]):
        template = build.job("j", 1, queue="default", under="volcano", gpus=gpus, duration=200)
        tasks = [{"name": "w", "replicas": size, "template": template["spec"]["template"]}]
        spec = {"tasks": tasks, "networkTopology": {"mode": "hard", "highestTierAllowed": 1}}
        job = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "spec": spec}
        timeline.append(build.at(time, job | {"metadata": {"name": f"j{n}"}}))
    scenario = toolkit.load(*in_racks(), racks, [config], timeline)
    assert_each_in_one_rack(toolkit.simulate(scenario, "volcano"))
