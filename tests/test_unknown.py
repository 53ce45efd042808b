"""What the simulator cannot know, it calls unknown; and a dump keeps its own clock."""

import math

import pytest

import toolkit
from tests.support import DUMPS, annotated, changed, column, config, pods_of, volcano_config
from toolkit import build, plot
from toolkit.formats.kinds.known import RESOURCES
from toolkit.formats.kinds.objects import MODELLED_KINDS

CLAIM = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
KUEUE = {"kueue.x-k8s.io/queue-name": "team"}


def thing(version, kind, name="it", **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def web(**paths):
    return changed(build.pods("web", duration=60)[0], **paths)


def record(*asked, time="2026-01-01T10:00:00Z", missing=()):
    fields = {"time": time, "asked": [*asked, *missing], "missing": list(missing)}
    return {"apiVersion": "scheduling.toolkit/v1", "kind": "Dump"} | fields


def reservation(node, phase="Available"):
    status = {"nodeName": node, "phase": phase}
    return thing("scheduling.koordinator.sh/v1alpha1", "Reservation", status=status)


def extended(**extender):
    return config() | {"extenders": [extender]}


def in_queue(name):
    group = thing("scheduling.volcano.sh/v1beta1", "PodGroup", spec={"minMember": 1, "queue": name})
    return [group, annotated(web(), "scheduling.k8s.io/group-name", "it")]


def queue(**fields):
    return thing("scheduling.volcano.sh/v1beta1", "Queue", "team", **fields)


RANGE = thing("v1", "LimitRange", spec={"limits": [{"type": "Pod", "max": {"cpu": "1"}}]})
MINE = {"enabled": [{"name": "Mine"}]}
DOUBTFUL = {
    "PersistentVolumeClaim": [web(spec__volumes=CLAIM)],
    "ResourceClaim": [web(spec__resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])],
    "extender": [web(), extended(filterVerb="filter")],
    "plugin": [web(), config(plugins={"filter": MINE})],
    "Reservation": [web(), reservation("node-0")],
    "LimitRange": [web(), RANGE],
    "ElasticQuota": [web(), thing("scheduling.x-k8s.io/v1alpha1", "ElasticQuota")],
    "LocalQueue": [web(metadata__labels=KUEUE)],
    "RuntimeClass": [web(spec__runtimeClassName="kata")],
    "lacks resourcequotas": [web(), record(missing=["resourcequotas"])],
    "queue": in_queue("team"),
    "plugin sla": [web(), volcano_config("enqueue, allocate", {"name": "sla"})],
    "action shuffle": [web(), volcano_config("allocate, shuffle")],
    "argument x": [web(), volcano_config("allocate", {"name": "gang", "arguments": {"x": 1}})],
    "with speed": [web(), config(pluginConfig=[{"name": "Coscheduling", "args": {"speed": 1}}])],
}


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_it_is_unknown_also_once_saved_unless_assumed(cause, tmp_path):
    policy = (
        "volcano" if cause.startswith(("queue", "plugin ", "action", "argument")) else "koordinator"
    )
    scenario = toolkit.load(build.nodes(1), DOUBTFUL[cause])
    pod = toolkit.simulate(scenario, policy).to_dict()["pods"]["default/web-0"]
    assert (pod["state"], pod["node"], pod["start"], pod["end"]) == (
        "unknown",
        "node-0",
        None,
        None,
    )
    assert cause in pod["reason"]
    assert toolkit.explain(scenario, "web-0", policy).unknown == pod["reason"]
    found = toolkit.diagnose(scenario, "web-0", policy)
    assert found.cause == "unknown" and cause in found.explanation and not found.fixes
    assert toolkit.diagnose(scenario, "web-0", policy, assume=True).cause == "none"
    assert toolkit.simulate(scenario, policy, assume=True).pods.state.tolist() == ["finished"]
    for anonymise in (False, True):
        scenario.save(path := tmp_path / "case.yaml", anonymise)
        assert toolkit.simulate(toolkit.load(path), policy).pods.state.tolist() == ["unknown"]


@pytest.mark.parametrize(
    ("objects", "state"),
    [
        ([web(spec__volumes=CLAIM, spec__nodeName="node-0")], "finished"),
        ([changed(build.pods("web", cpu=99)[0], spec__volumes=CLAIM)], "pending"),
        ([web(spec__volumes=[{"name": "tmp", "emptyDir": {}}])], "finished"),
        ([web(), extended(prioritizeVerb="score")], "finished"),
        ([web(), extended(filterVerb="f", managedResources=[{"name": "a.io/b"}])], "finished"),
        ([web(), config(plugins={"score": MINE})], "finished"),
        ([web(), config(plugins={"filter": {"enabled": [{"name": "Reservation"}]}})], "finished"),
        ([web(), reservation("elsewhere")], "finished"),
        ([web(), reservation("node-0", "Failed")], "finished"),
        ([web(status__phase="Pending"), RANGE], "finished"),
        ([web(metadata__labels=KUEUE), record("localqueues.kueue.x-k8s.io")], "finished"),
    ],
)
def test_what_cannot_keep_it_pending_leaves_it_known(objects, state):
    assert pods_of(build.nodes(1), objects)["web-0"]["state"] == state


def test_a_cluster_with_no_queue_differs_from_a_dump_without_them():
    objects = build.nodes(1), in_queue("team"), record("queues.scheduling.volcano.sh")
    assert pods_of(*objects, policy="volcano")["web-0"]["reason"] == "Its queue team does not exist"


def half_known_gang():
    group, first, second = build.gang("train", 2, cpu=8)
    return toolkit.load(
        build.nodes(1), group, changed(first, spec__volumes=CLAIM), second, build.at(9, web())
    )


def test_its_gang_is_unknown_with_it_and_takes_its_room():
    result = toolkit.simulate(half_known_gang())
    assert result.pods.state.tolist() == ["unknown", "unknown", "pending"]
    assert result.gangs.loc["default/train"].tolist() == [2, 2, 0, 0, 2]
    assert "started" not in set(result.events.event) and "2 unknown" in repr(result)


def test_figures_that_rest_on_it_are_missing():
    scenario = half_known_gang()
    figures = toolkit.metrics(scenario)
    assert (figures["started"], figures["unknown"]) == (0, 1)
    assert math.isnan(figures["utilisation"]) and math.isnan(figures["wait_mean"])
    assert toolkit.jobs(scenario).start.isna().all()
    assert toolkit.compare(scenario, ["volcano"], assume=True).utilisation.tolist() == [1]
    change = toolkit.diff(
        toolkit.simulate(toolkit.load(build.nodes(1))), toolkit.simulate(scenario)
    )
    assert (change.started, len(change.unknown)) == ((), 2)


@pytest.mark.parametrize("view", [plot.cluster, plot.gantt, lambda run: plot.node(run, "node-0")])
def test_pictures_cross_it(view):
    assert view(half_known_gang()).figure.data[0].marker.pattern.shape.count("x") == 2


def test_a_dump_of_only_nodes_and_pods_leaves_those_with_claims_unknown():
    objects = toolkit.load(DUMPS / "storage.json").objects
    scenario = toolkit.load([item for item in objects if item["kind"] in ("Node", "Pod")])
    states = toolkit.simulate(scenario).pods.state.value_counts().to_dict()
    assert states == {"running": 10, "unknown": 10}


def test_a_cluster_with_no_claim_differs_from_a_dump_without_them():
    pod = pods_of(build.nodes(1), web(spec__volumes=CLAIM), record("persistentvolumeclaims"))[
        "web-0"
    ]
    assert pod["state"] == "pending" and '"data" not found' in pod["reason"]


def test_a_job_that_kueue_holds_is_not_offered_a_way_round():
    scenario = toolkit.load(DUMPS / "kueue.json")
    held = [o["metadata"] for o in scenario.objects if o["kind"] == "Job" and o["spec"]["suspend"]]
    found = [toolkit.diagnose(scenario, "{namespace}/{name}".format(**job)) for job in held]
    assert {diagnosis.cause for diagnosis in found} == {"quota"}
    assert not any("suspend" in fix.yaml() for diagnosis in found for fix in diagnosis.fixes)
    jobs = toolkit.load([o for o in scenario.objects if "kueue" not in o["apiVersion"]])
    found = [toolkit.diagnose(jobs, "{namespace}/{name}".format(**job)) for job in held]
    assert {(diagnosis.cause, diagnosis.fixes) for diagnosis in found} == {("unknown", ())}


def test_a_dump_asks_for_every_kind_that_is_read():
    own = ("scheduling.toolkit", "kubescheduler.config.k8s.io", "config.kueue.x-k8s.io")
    others = [kind for kind in MODELLED_KINDS if kind not in RESOURCES and kind[0] not in own]
    assert others == [("", "VolcanoSchedulerConfiguration")]  # which comes in a ConfigMap


def terminating(deadline):
    old = changed(
        build.pods("old", cpu=16, node="node-0")[0],
        metadata__creationTimestamp="2026-01-01T09:00:00Z",
        metadata__deletionTimestamp=f"2026-01-01T{deadline}Z",
        metadata__deletionGracePeriodSeconds=30,
    )
    beat = {"type": "Ready", "status": "True", "lastHeartbeatTime": "2026-01-01T10:00:00Z"}
    return [changed(build.nodes(1)[0], status__conditions=[beat]), old, web()]


def test_a_terminating_pod_leaves_when_its_grace_is_over(tmp_path):
    pods = pods_of(objects := terminating("10:00:20"))
    assert (pods["old-0"]["state"], pods["old-0"]["end"]) == ("deleted", 20)
    assert pods["web-0"]["start"] == 20
    assert pods_of(objects, record(time="2026-01-01T10:00:15Z"))["web-0"]["start"] == 5
    found = toolkit.diagnose(scenario := toolkit.load(objects), "web-0")
    assert (found.explanation, found.fixes) == ("It started at 20 s.", ())
    scenario.save(path := tmp_path / "case.yaml", anonymise=True)  # it drops the heartbeat
    for same in (toolkit.load(path), scenario.with_changes(build.nodes(1))):
        assert toolkit.simulate(same).pods.start.tolist() == [0, 20]


def test_one_that_is_overdue_stays_and_is_named():
    objects = terminating("09:30:00")
    assert column(pods_of(objects), "state") == {"old-0": "running", "web-0": "pending"}
    found = toolkit.diagnose(toolkit.load(objects), "web-0")
    assert "Stuck terminating" in found.explanation and "default/old-0" in found.explanation
    assert found.fixes[0].summary.startswith("Clear") and found.fixes[0].script() is None


def test_no_gang_is_overtaken_by_one_that_may_never_start():
    younger = build.gang("doubtful", 1)
    changed(younger[1], spec__volumes=CLAIM)
    scenario = toolkit.load(build.nodes(1), build.gang("large", 2, cpu=99), younger)

    def overtakers(assume):
        found = toolkit.simulate(scenario, assume=assume).findings
        return " ".join(n for row in found[found.kind == "overtaken"].details for n in row["by"])

    assert "default/doubtful" in overtakers(assume=True)
    assert "default/doubtful" not in overtakers(assume=False)
