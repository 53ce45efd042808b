"""Retries that are copied, and misfits that are known, leave the log of a run that makes each."""

import json
import random
from dataclasses import replace

import pytest

import toolkit
from tests.support import annotated, changed, config
from toolkit import build
from toolkit.cluster import log
from toolkit.schedulers import moves
from toolkit.schedulers.kube import permit, repeats

HOLDING = "coscheduling", "koordinator-legacy", "koordinator-fair"
GANG = "gang.scheduling.koordinator.sh/"


def crowded_gangs(draw, *, lone_pods=False):
    """Gangs that partly fit beside a long job, with groups, timeouts, priorities and edits."""
    objects = build.nodes(draw.randint(1, 3), cpu=draw.choice([3, 5, 7]))
    objects += build.gang("long", 1, cpu=2, duration=draw.choice([333, 700, 4000]))
    names, later = [f"g{number}" for number in range(draw.randint(2, 6))], []
    priorities = draw.choice([[None], [None], [0, 0, 5]])
    for name in names:
        group, *pods = items = _gang(draw, name, names, draw.choice(priorities))
        (later if draw.random() < 0.25 else objects).append(items)
        if draw.random() < 0.3:
            pod = json.loads(json.dumps(draw.choice(pods)))
            edit = draw.choice([{"apply": group}, {"delete": [pod]}, {"delete": [group]}, {}])
            edit = edit or {"apply": changed(pod, spec__priority=3)}
            objects.append(build.at(draw.choice([90, 333, 655]), **edit))
    objects += [build.at(draw.choice([3, 47, 333, 500]), items) for items in later]
    if lone_pods:
        objects += build.pods("lone", 2, cpu=draw.choice([3, 6]), duration=100)
    return objects + _settings(draw)


def _gang(draw, name, names, priority):
    size = draw.choice([1, 2, 3, 4, 4, 6])
    group, *pods = items = build.gang(
        name,
        size,
        min_member=draw.choice([size, size, size, max(size - 1, 1), size + 1]),
        strict=draw.random() < 0.85,
        timeout=draw.choice([None, 7, 25]),
        cpu=draw.choice([2, 2, 3, 4]),
        priority=priority,
        duration=draw.choice([None, 140, 415]),
    )
    if draw.random() < 0.15:
        keys = sorted({f"default/{own}" for own in (name, draw.choice(names))})
        annotated(group, GANG + "groups", json.dumps(keys))
    if draw.random() < 0.15:
        annotated(
            group, GANG + "match-policy", draw.choice(["only-waiting", "waiting-and-running"])
        )
    if draw.random() < 0.15:
        changed(group, spec__minResources={"cpu": len(pods)})
    return items


def _settings(draw):
    if draw.random() < 0.7:
        return []
    arguments = {"podGroupBackoffSeconds": draw.choice([0, 15])}
    settings = config(pluginConfig=[{"name": "Coscheduling", "args": arguments}])
    return [settings | {"podMaxBackoffSeconds": draw.choice([4, 7, 10])}]


@pytest.fixture
def leaps(monkeypatch):
    """Those that are taken, once retries are summarised from the first."""
    taken, skip = [], repeats.Repeats.skip

    def counted(*arguments):
        taken.extend([1] * (has_skipped := skip(*arguments)))
        return has_skipped

    monkeypatch.setattr(moves, "RETRIES_IN_FULL", -1)
    monkeypatch.setattr(repeats.Repeats, "skip", counted)
    return taken


def quick_and_slow(scenario, policy, **options):
    cached = toolkit.policy(policy)
    return [
        toolkit.simulate(scenario, p, **options) for p in (cached, replace(cached, cached=False))
    ]


@pytest.mark.parametrize("policy", HOLDING)
def test_the_log_and_the_result_are_those_of_the_full_run(policy, leaps):
    for number in range(25):
        draw = random.Random(number)
        options = {"until": draw.choice([None, 290, 1234, 1234]), "seed": draw.choice([None, 4])}
        quick, slow = quick_and_slow(toolkit.load(crowded_gangs(draw)), policy, **options)
        assert quick.log == slow.log, number
        assert quick.to_dict() == slow.to_dict(), number
    assert len(leaps) > 20


@pytest.mark.parametrize("policy", HOLDING)
def test_only_the_failures_of_lone_pods_are_summarised(policy, leaps):
    def rest(result):
        lone = {(log.RETRIED, ""), (log.FAILED, "default/lone-0"), (log.FAILED, "default/lone-1")}
        return [record for record in result.log if record[1:3] not in lone]

    for number in range(10):
        scenario = toolkit.load(crowded_gangs(random.Random(number), lone_pods=True))
        quick, slow = quick_and_slow(scenario, policy, until=1234)
        assert rest(quick) == rest(slow), number
    assert leaps


def two_spinning_gangs():
    gangs = [build.gang(name, 4, cpu=2) for name in "ab"]
    return toolkit.load(build.nodes(1, cpu=3), *gangs)


@pytest.mark.parametrize("policy", HOLDING)
def test_a_hopeless_run_is_cut_off_at_the_same_hold(policy, leaps, monkeypatch):
    monkeypatch.setattr(permit, "MANY_HOLDS", 200)
    quick, slow = quick_and_slow(two_spinning_gangs(), policy)
    assert leaps and quick.horizon < 2000e6
    assert (quick.log, quick.cut_offs) == (slow.log, slow.cut_offs)


@pytest.mark.parametrize("policy", HOLDING)
def test_a_step_is_one_decision_and_the_run_can_go_on_from_it(policy, leaps):
    run = toolkit.Simulation(two_spinning_gangs(), policy, until=900)
    while run.roster.clock.now < 200e6:
        run.agenda.step()
    assert not leaps
    assert run.run().log == quick_and_slow(run.scenario, policy, until=900)[1].log
    assert leaps


def test_a_leap_keeps_near_the_budget_of_events(leaps):
    result = toolkit.simulate(two_spinning_gangs(), "koordinator-fair", max_events=2000)
    assert leaps and result.cut_short and len(result.log) < 2400


@pytest.mark.parametrize("percentage", [10, 100])
def test_no_round_is_copied_where_the_search_for_nodes_moves_on(percentage, leaps):
    scenario = two_spinning_gangs().with_changes(config(percentageOfNodesToScore=percentage))
    toolkit.simulate(scenario, "koordinator-fair", until=900)
    assert bool(leaps) == (percentage == 100)


def test_a_users_order_is_asked_in_each_round(leaps):
    policy = replace(toolkit.policy("koordinator-fair"), order=lambda queue: queue.failures % 7)
    toolkit.simulate(two_spinning_gangs(), policy, until=900)
    assert not leaps
