"""Preemption's laws, and how victims show in results."""

import pytest
from hypothesis import given

import toolkit
from tests.framework.test_trial import everything_seen
from tests.scenarios import crowded_scenarios
from tests.support import SCHEDULERS, changed, column, config, pods_of, records
from toolkit import build, plot
from toolkit.cluster import log
from toolkit.framework.preemption import Search, reprieve
from toolkit.framework.trial import Trial
from toolkit.framework.verdicts import Verdicts

PREEMPTING = [name for name in SCHEDULERS if name != "volcano"]


def preemptions(result):
    """The replayed cluster just before each, with the preemptor, its node and its victims."""
    replay = result.replay()
    for position, (_, event, key, node, _) in enumerate(result.log):
        if event == log.NOMINATED and node >= 0:
            pods, victims = replay.advance(position).pods, []
            for _, later, victim, _, removal in result.log[position + 1 :]:
                if later != log.DELETED or removal.by != key:
                    break
                victims.append(pods[victim])
            yield replay, pods[key], node, victims


def fits(replay, pod, node):
    return node in Verdicts(replay.placer, pod).feasible


@pytest.mark.parametrize("policy", PREEMPTING)
@given(scenario=crowded_scenarios)
def test_no_victim_has_a_priority_as_high_as_its_preemptors(policy, scenario):
    history = toolkit.simulate(scenario, policy).history
    for victim in history.victims:
        assert victim.priority < history.pods[victim.removal.by].priority


@given(scenario=crowded_scenarios)
def test_the_victims_make_room_and_none_could_have_been_spared(scenario):
    for replay, pod, node, victims in preemptions(toolkit.simulate(scenario, "kube")):
        assert victims
        for spared in (None, *victims):
            with Trial(replay.placer) as trial:
                trial.release(victim for victim in victims if victim is not spared)
                assert fits(replay, pod, node) == (spared is None)


@given(scenario=crowded_scenarios)
def test_the_kernel_agrees_with_a_trial_on_each_node_and_leaves_no_trace(scenario):
    result = toolkit.simulate(scenario, "kube")
    replay = result.replay()
    for position, (_, event, key, _, _) in enumerate(result.log):
        if event != log.FAILED:
            continue
        pod, before = replay.advance(position).pods[key], everything_seen(replay)
        search = Search(Verdicts(replay.placer, pod))
        victims = search.victims() if search.hopeful.any() else None
        for node in search.nodes:
            suspects = search.pods(node, search.suspects)
            with Trial(replay.placer) as trial:
                trial.release(suspects)
                assert fits(replay, pod, node) == search.hopeful[node]
            if search.hopeful[node]:
                doomed = reprieve(replay.placer, [suspects], search.fitting)
                assert doomed == set(search.pods(node, victims))
        assert everything_seen(replay) == before


@pytest.mark.parametrize("policy", ["kube", "koordinator"])
@given(scenario=crowded_scenarios)
def test_skipping_hopeless_attempts_skips_no_preemptor(policy, scenario):
    def outcomes(cached):
        kept = (log.STARTED, log.DELETED, log.FINISHED)
        return [r for r in records(scenario, policy, cached=cached) if r[1] in kept]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("toolkit.schedulers.moves.RETRIES_IN_FULL", -1)
        assert outcomes(True) == outcomes(False)


def full_cluster():
    train = build.gang("train", 2, gpus=4, priority=1, duration=600)
    return toolkit.load(build.nodes(2, gpus=4), train)


def submitted():
    return full_cluster().with_changes(build.at(100, build.pods("urgent", gpus=2, priority=9)))


def test_a_victim_shows_everywhere():
    result = toolkit.simulate(submitted(), "kube")
    assert result.pods.preemptedBy.dropna().to_dict() == {"default/train-0": "default/urgent-0"}
    assert result.pods.start["default/urgent-0"] == 100
    (victim,) = result.to_dict()["victims"]
    assert (victim["time"], victim["node"], victim["cause"]) == (100, "node-0", "preemption")
    assert "priority 9 against its 1" in victim["why"] and "Of 2 nodes" in victim["why"]
    assert result.events.query("event == 'preempted'").message.tolist() == [victim["why"]]
    assert "preempted on node-0 at 100 s" in repr(result)
    assert "preempted: default/urgent-0" in str(plot.gantt(result).figure.to_dict())
    assert "preempted" in toolkit.scrub(result).set(time=100).report.text()
    change = toolkit.diff(toolkit.simulate(full_cluster(), "kube"), result).to_dict()
    assert change["stopped"] == ["default/train-0"]
    assert change["preempted"] == {"default/train-0": "default/urgent-0"}
    assert "was preempted at 100 s" in toolkit.diagnose(submitted(), "train", "kube").explanation


def test_a_broken_gang_is_a_finding_with_the_time_that_its_survivors_hold():
    (found,) = toolkit.simulate(submitted(), "koordinator").to_dict()["findings"]
    assert (found["kind"], found["time"], found["until"]) == ("broken gang", 100, 600)
    assert found["details"]["idle"] == {"nvidia.com/gpu": 4 * 500}
    assert "2,000 GPU-seconds" in found["text"]


def test_explain_names_the_victims_on_each_node():
    running = [build.pods(f"low{n}", cpu=4, node=f"node-{n}", priority=5 - n) for n in range(2)]
    scenario = toolkit.load(build.nodes(2, cpu=4), *running, build.pods("p", priority=9))
    found = toolkit.explain(scenario, "p-0", "kube")
    victims = column(found.to_dict()["nodes"], "victims")
    assert victims == {"node-0": ["default/low0-0"], "node-1": ["default/low1-0"]}
    assert "preempts low1-0 on node-1" in repr(found)


@pytest.mark.parametrize("name", ["auto", *PREEMPTING])
def test_it_can_be_switched_off_whatever_the_configuration_says(name):
    enabling = config(plugins={"postFilter": {"enabled": [{"name": "DefaultPreemption"}]}})
    scenario = submitted().with_changes(enabling)
    assert len(toolkit.simulate(scenario, name).victims) == 1
    assert toolkit.simulate(scenario, toolkit.policy(name, preemption=False)).victims.empty


def test_a_terminating_victim_takes_its_own_time():
    (old,) = build.pods("old", cpu=4, node="node-0")
    changed(old, metadata__deletionTimestamp="2025-03-01T09:00:30Z")
    changed(old, metadata__deletionGracePeriodSeconds=30)
    pods = pods_of(build.nodes(1, cpu=4), old, build.pods("p", priority=9), policy="kube")
    assert (pods["p-0"]["start"], pods["old-0"]["preemptedBy"]) == (30, None)


def test_a_node_is_scored_without_the_pod_that_is_nominated_to_it():
    nominee = build.pods("nominee", cpu=8, priority=5)[0] | {
        "status": {"nominatedNodeName": "node-1"}
    }
    spread = {"maxSkew": 9, "topologyKey": "kubernetes.io/hostname"}
    spread |= {"whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"a": "b"}}}
    (pod := build.pods("new", priority=5)[0])["spec"]["topologySpreadConstraints"] = [spread]
    scenario = toolkit.load(build.nodes(2), build.pods("old", cpu=4, node="node-0"), pod, nominee)
    assert toolkit.simulate(scenario, "kube").pods["node"]["default/new-0"] == "node-1"


def test_a_nominee_counts_in_a_spread_that_the_configuration_asks_for():
    labels = {"app": "web"}
    nominee = build.pods("nominee", labels=labels)[0] | {"status": {"nominatedNodeName": "node-0"}}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}}
    spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname"}
    spread["whenUnsatisfiable"] = "DoNotSchedule"
    arguments = {"defaultingType": "List", "defaultConstraints": [spread]}
    scenario = toolkit.load(
        build.nodes(2),
        build.pods("other", cpu=4, node="node-1"),
        build.pods("new", labels=labels),
        nominee,
        service | {"spec": {"selector": labels}},
        config(pluginConfig=[{"name": "PodTopologySpread", "args": arguments}]),
    )
    nodes = toolkit.simulate(scenario, "kube").pods["node"]
    assert (nodes["default/new-0"], nodes["default/nominee-0"]) == ("node-1", "node-0")
