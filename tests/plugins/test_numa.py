import json

import pytest

import toolkit
from tests.support import annotated, changed, column, pods_of
from toolkit import build
from toolkit.plugins.numa.books import Books

RATIOS = "node.koordinator.sh/resource-amplification-ratio"
STATUS = "scheduling.koordinator.sh/resource-status"


def running(name, cpus, cpuset=None, zone=None):
    status = {"cpuset": cpuset} if cpuset else {}
    status |= (
        {} if zone is None else {"numaNodeResources": [{"node": zone, "resources": {"cpu": cpus}}]}
    )
    return annotated(build.pods(name, cpu=cpus, node="node-0")[0], STATUS, json.dumps(status))


def test_explain_writes_out_the_sum():
    nodes = build.nodes(1, cores=8, ratio=2, numa_policy="Restricted")
    pods = (
        running("db", 12, "0-11", 0),
        running("web", 10, zone=1),
        *build.pods("new", cpu=16, pinned=True),
    )
    explanation = toolkit.explain(toolkit.load(nodes, pods), "new-0")
    node = explanation.to_dict()["nodes"]["node-0"]
    zones = node["cpu"].pop("zones")
    assert node["reasons"] == ["Insufficient amplified cpu"]
    assert node["cpu"] == {
        "raw": 32000, "ratio": 2.0, "amplified": 64000, "reserved": 0, "shared": 10000,
        "pinned": 12000, "pinned_cost": 24000, "left": 30000, "needs": 32000, "free_cpus": 20,
    }  # fmt: skip
    assert [(z["amplified"], z["shared"], z["pinned_cost"], z["left"]) for z in zones.values()] == [
        (32000, 0, 24000, 8000),
        (32000, 10000, 0, 22000),
    ]
    assert "12 × 2 = 24" in repr(explanation) and "12 × 2 = 24" in explanation._repr_html_()


def test_without_amplified_accounting_the_cores_are_oversold():
    sources = (
        build.nodes(1, ratio=2, cores=4),
        build.pods("db", cpu=14, pinned=True),
        build.pods("web", 9, cpu=2),
    )
    old = toolkit.policy(amplified_accounting=False)
    counts = [
        list(column(pods_of(*sources, policy=p), "state").values()).count("running")
        for p in ("koordinator", old)
    ]
    assert counts == [1 + 2, 1 + 9]


@pytest.mark.parametrize("policy", ["koordinator", "koordinator-fair"])
def test_a_failed_gang_leaves_the_zones_as_it_found_them(policy):
    nodes = build.nodes(1, ratio=1.5, numa_policy="SingleNUMANode")
    scenario = toolkit.load(
        nodes, running("old", 2, "0-1"), build.gang("big", 9, cpu=2, pinned=True)
    )
    run = toolkit.Simulation(scenario, policy, until=0)
    before = run.roster.cluster.ledger(Books).table.copy()
    assert "held" in set(run.run().events.event)
    assert (run.roster.cluster.ledger(Books).table == before).all()


def test_a_new_ratio_starts_from_the_raw_figures():
    amplified = toolkit.load(build.nodes(2, cpu=24, ratio={"cpu": 2, "memory": 1.5}))
    first, second = amplified.with_cpu_ratio(3).with_cpu_ratio(1.15, nodes="node-0").objects
    assert first["status"]["allocatable"] == {"cpu": "27599m", "memory": "96Gi", "pods": "110"}
    assert second["status"]["allocatable"]["cpu"] == "72"
    assert amplified.with_cpu_ratio(1).objects[0]["status"]["allocatable"]["cpu"] == "24"


def test_zones_that_were_reported_amplified_follow_a_new_ratio():
    node, topology = build.nodes(1, ratio=2, numa_policy="SingleNUMANode")
    annotated(topology, RATIOS, '{"cpu":2}')
    for zone in topology["zones"]:
        zone["resources"][0]["allocatable"] = "16"
    scenario = toolkit.load([node, topology], build.pods("p")).with_cpu_ratio(1.5)
    for version in (scenario, toolkit.load(scenario.objects)):
        zone = toolkit.explain(version, "p-0").to_dict()["nodes"]["node-0"]["cpu"]["zones"]["0"]
        assert (zone["raw"], zone["amplified"]) == (8000, 12000)


def test_a_memory_ratio_widens_the_zones():
    for ratio, state in ((1, "pending"), (1.5, "running")):
        nodes = build.nodes(1, ratio={"memory": ratio}, numa_policy="SingleNUMANode")
        assert pods_of(nodes, build.pods("p", memory="40Gi"))["p-0"]["state"] == state


def test_a_failed_reservation_tries_no_other_node():
    pods = running("db", 15, "0-14"), *build.pods("new", cpu=2, pinned=True)
    spare = build.nodes(1, name="spare", sockets=1, cores=1, memory="1Gi")
    nodes = (
        changed(build.nodes(1, cores=4)[0], status__allocatable__cpu="200"),
        build.nodes(1, cores=4)[1],
    )
    new = pods_of(nodes, spare, pods)["new-0"]
    assert new["state"] == "pending" and new["reason"].startswith(
        'running Reserve plugin "NodeNUMAResource"'
    )


def test_a_reservation_counts_only_under_koordinator():
    node = annotated(
        build.nodes(1, cpu=4)[0], "node.koordinator.sh/reservation", '{"reservedCPUs":"0-1"}'
    )
    states = [
        pods_of(node, build.pods("p", cpu=3), policy=p)["p-0"]["state"]
        for p in ("kube", "koordinator")
    ]
    assert states == ["running", "pending"]


def test_eight_zones_on_many_nodes():
    nodes = build.nodes(300, sockets=8, cores=1, numa_policy="Restricted")
    assert pods_of(nodes, build.pods("p", cpu=10, pinned=True))["p-0"]["cpuset"] == "0-9"


@pytest.mark.parametrize(
    ("position", "key", "value"),
    [
        (0, RATIOS, '{"cpu": NaN}'),
        (0, RATIOS, '{"cpu": "1.5"}'),
        (0, RATIOS, '{"cpu": 1e999}'),
        (0, RATIOS, "1.5"),
        (0, "node.koordinator.sh/raw-allocatable", "{cpu: 2}"),
        (1, "node.koordinator.sh/cpu-topology", '{"detail": [{"id": 0}, {"id": 0}]}'),
        (1, "node.koordinator.sh/reservation", '{"reservedCPUs": "3-1"}'),
        (1, "node.koordinator.sh/reservation", '{"reservedCPUs": "0-999999999"}'),
        (2, "scheduling.koordinator.sh/numa-topology-spec", '{"numaTopologyPolicy": "Single"}'),
        (2, "scheduling.koordinator.sh/resource-spec", "{"),
    ],
)
def test_a_broken_annotation_is_named(position, key, value):
    objects = [*build.nodes(1, cores=2), *build.pods("p")]
    item = annotated(objects[position], key, value)
    with pytest.raises(
        toolkit.InputError, match=f"{item['kind']} .*{item['metadata']['name']}: .*{key}"
    ):
        toolkit.load(objects)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"numa_policy": "Single"}, "numa-topology-policy"),
        ({"sockets": 9}, "limit of 8"),
        ({"ratio": float("inf")}, "ratio"),
    ],
)
def test_bad_nodes(options, message):
    with pytest.raises(toolkit.InputError, match=message):
        toolkit.load(build.nodes(1, **options))


def test_unknown_reported_policies_and_bind_labels_are_tolerated():
    node, topology = build.nodes(1, cores=2, labels={"node.koordinator.sh/cpu-bind-policy": "Odd"})
    topology["topologyPolicies"] = ["RestrictedPodLevel"]
    pod = pods_of([node, topology], build.pods("p"))["p-0"]
    assert (pod["state"], pod["cpuset"], pod["numa"]) == ("running", None, None)


def test_an_unknown_bind_policy_of_a_pod_gives_no_cpuset_and_a_note():
    scenario = toolkit.load(build.nodes(1, cores=2), build.pods("p", pinned="Sideways"))
    pod = toolkit.simulate(scenario).to_dict()["pods"]["default/p-0"]
    assert (pod["state"], pod["cpuset"]) == ("running", None)
    assert "requiredCPUBindPolicy" in scenario.notes[0]
