import pytest

import toolkit
from tests.support import DUMPS, annotated, changed
from toolkit import build


def minimums(scenario):
    return toolkit.simulate(scenario).gangs.minMember.to_dict()


def test_a_scenario_is_a_value():
    objects = [*build.nodes(1, cpu=2), *build.gang("a", 3)]
    scenario = toolkit.load(objects)
    before = scenario.objects
    objects[0]["status"]["allocatable"]["cpu"] = "64"
    scenario.objects[0].clear()
    toolkit.simulate(scenario.with_cpu_ratio(2).with_min_member(1))
    assert scenario.objects == before


def test_min_member_changes_every_kind_of_definition_and_the_objects_too():
    light = annotated(build.pods("light")[0], "gang.scheduling.koordinator.sh/name", "light")
    annotated(light, "gang.scheduling.koordinator.sh/min-available", "9")
    sources = build.gang("a", 3), light, build.mpijob("mpi", 3), build.at(5, build.gang("late", 3))
    scenario = toolkit.load(build.nodes(1), *sources).with_min_member(2)
    wanted = {f"default/{name}": 2 for name in ("a", "light", "mpi", "late")}
    assert minimums(scenario) == minimums(toolkit.load(scenario.objects)) == wanted


def test_a_later_edit_in_a_timeline_still_applies():
    scenario = toolkit.load(build.gang("a", 3), build.at(5, build.gang("a", 3, min_member=1)[0]))
    result = toolkit.simulate(scenario.with_min_member(2))
    assert [result.at(time).gangs.minMember.iloc[0] for time in (0, 5)] == [2, 1]


def test_a_change_keeps_a_pods_node_and_age():
    old = changed(
        build.pods("p", node="node-1")[0], metadata__creationTimestamp="2020-01-01T00:00:00Z"
    )
    pod = toolkit.load(build.nodes(2), old).with_changes(build.pods("p", cpu=3)).objects[-1]
    assert (pod["spec"]["nodeName"], pod["metadata"]["creationTimestamp"][:4]) == ("node-1", "2020")
    assert pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "3"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.with_cpu_ratio(float("nan")), "ratio"),
        (lambda s: s.with_cpu_ratio("2"), "ratio"),
        (lambda s: s.with_cpu_ratio(2, nodes=["node-9"]), "did you mean 'node-"),
        (lambda s: s.with_min_member(-1), "min_member"),
        (lambda s: s.with_min_member(1.5), "min_member"),
        (lambda s: s.with_min_member(1, "default/trian"), "did you mean 'default/train'"),
        (lambda s: s.with_changes(delete=[{"kind": "Pod", "name": "web-9"}]), "unknown Pod"),
        (lambda s: toolkit.explain(s, "default/trian-0"), "did you mean 'default/train-0'"),
    ],
)
def test_bad_what_ifs(change, message):
    with pytest.raises(toolkit.InputError, match=message):
        change(toolkit.example())


def test_diff():
    results = [toolkit.simulate(toolkit.example("two-jobs"), p) for p in ("kube", "koordinator")]
    assert toolkit.diff(*results).to_dict() == {
        "started": ["default/a-3"],
        "stopped": ["default/b-0", "default/b-1", "default/b-2"],
        "moved": {"default/a-1": ["gpu-2", "gpu-1"], "default/a-2": ["gpu-1", "gpu-2"]},
    }


@pytest.mark.parametrize("policy", ["kube", "koordinator"])
@pytest.mark.parametrize("name", ["small.json", "small.yaml", "small-managed-fields.yaml"])
def test_a_real_dump_gets_the_real_schedulers_messages(name, policy):
    scenario = toolkit.load(DUMPS / name)
    real = {
        f"{pod['metadata']['namespace']}/{pod['metadata']['name']}": condition["message"]
        for pod in scenario.objects
        if pod["kind"] == "Pod" and "nodeName" not in pod["spec"]
        for condition in pod["status"]["conditions"]
    }
    pods = toolkit.simulate(scenario, policy).pods
    assert len(pods) == 38 and len(real) == 6
    ours = pods.query("state == 'pending'").reason.to_dict()
    assert ours.keys() == real.keys()
    for key, message in real.items():
        base = message.partition(" no new claims")[0]
        assert ours[key] == message if policy == "kube" else ours[key].startswith(base)
