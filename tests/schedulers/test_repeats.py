"""Retries that are copied, and misfits that are known, leave the log of a run that makes each."""

import json
import random
from dataclasses import replace

import pytest

import toolkit
from tests.support import annotated, changed, config
from toolkit import build
from toolkit.cluster import log
from toolkit.model.gangs import PodGroup
from toolkit.model.pods import Pod
from toolkit.schedulers import moves
from toolkit.schedulers.koordinator import loners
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


def without_lone_failures(result):
    """Those of pods in no gang, or in a gang of one."""
    gangs = {group.key: group.spec for group in result.scenario.contents.ever(PodGroup)}
    pods = result.scenario.contents.ever(Pod)
    lone = {p.key for p in pods if not p.membership or gangs[p.membership.gang].total == 1}
    summarised = {(log.RETRIED, ""), *[(log.FAILED, key) for key in lone]}
    return [own for own in result.log if own[1:3] not in summarised]


def count_failures(result):
    return sum(own[4] if own[1] is log.RETRIED else own[1] is log.FAILED for own in result.log)


@pytest.mark.parametrize("policy", HOLDING)
def test_the_log_and_the_result_are_those_of_the_full_run(policy, leaps):
    for number in range(25):
        draw = random.Random(number)
        options = {"until": draw.choice([None, 290, 1234, 1234]), "seed": draw.choice([None, 4])}
        quick, slow = quick_and_slow(toolkit.load(crowded_gangs(draw)), policy, **options)
        assert without_lone_failures(quick) == without_lone_failures(slow), number
        assert quick.to_dict() == slow.to_dict(), number
    assert len(leaps) > 20


@pytest.mark.parametrize("policy", HOLDING)
def test_only_the_failures_of_lone_pods_are_summarised(policy, leaps):
    for number in range(10):
        scenario = toolkit.load(crowded_gangs(random.Random(number), lone_pods=True))
        quick, slow = quick_and_slow(scenario, policy, until=1234)
        assert without_lone_failures(quick) == without_lone_failures(slow), number
    assert leaps


def gangs_of_one(draw):
    """A backlog of them among larger gangs. Some gain a member, lose theirs or are edited."""
    objects = build.nodes(2, cpu=5) + build.gang("long", 1, cpu=2, duration=900)
    for number in range(draw.randint(6, 14)):
        name, size, start = f"g{number}", draw.choice([1, 1, 1, 3]), draw.choice([0, 0, 3, 47])
        options = {"cpu": draw.choice([2, 4]), "duration": draw.choice([40, 95, 333])}
        options["priority"] = draw.choice([0, 0, 0, 0, 0, 5])
        group, *pods = build.gang(name, size, **options)
        spare = build.gang(name, size + 1, **options)[-1]
        objects.append(build.at(start, [group, *pods]))
        raised = changed(json.loads(json.dumps(pods[0])), spec__priority=3)
        edits = [{"apply": own} for own in (spare, group, raised)] + [{"delete": pods[:1]}]
        for edit in draw.sample(edits, draw.choice([0, 0, 1, 2])):
            objects.append(build.at(draw.choice([60, 111, 200, 420]), **edit))
    return objects


@pytest.mark.parametrize("policy", HOLDING[1:])
def test_a_gang_of_one_that_is_passed_over_keeps_its_turn(policy, leaps, monkeypatch):
    passed_over = 0
    for number in range(40):
        scenario, seed = toolkit.load(gangs_of_one(random.Random(number))), number % 2 or None
        quick = toolkit.simulate(scenario, policy, seed=seed)
        with monkeypatch.context() as patch:
            patch.setattr(loners.Loners, "include", lambda *_: False)
            slow = toolkit.simulate(scenario, policy, seed=seed)
        assert without_lone_failures(quick) == without_lone_failures(slow), number
        assert count_failures(quick) == count_failures(slow), number
        assert quick.pods.equals(slow.pods), number
        passed_over += sum(own[4] for own in quick.log if own[1] is log.RETRIED)
    assert passed_over > 500


def test_a_pod_whose_priority_is_raised_goes_first_whether_or_not_it_was_in_a_batch(leaps):
    pods = build.pods("job", 6, cpu=2, duration=100, priority=0)
    raised = changed(json.loads(json.dumps(pods[-1])), spec__priority=3)
    scenario = toolkit.load(build.nodes(1, cpu=3), pods, build.at(200, raised))
    for result in quick_and_slow(scenario, "kube"):
        starts = [own[2] for own in result.log if own[1] is log.STARTED]
        assert starts == [f"default/job-{number}" for number in (0, 1, 5, 2, 3, 4)]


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
