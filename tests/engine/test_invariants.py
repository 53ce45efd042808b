"""Laws that hold for every scenario."""

import pickle
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given

import toolkit
from tests.scenarios import (
    gang_objects,
    gang_scenarios,
    mixed_scenarios,
    neighbourly_scenarios,
    numa_scenarios,
    randoms,
)
from tests.support import SCHEDULERS, records
from toolkit.cluster import log
from toolkit.framework.trial import would_fit
from toolkit.model.nodes import Bind
from toolkit.plugins.numa.books import Books
from toolkit.schedulers import moves

KOORDINATORS = SCHEDULERS[1:4]
every_scheduler = pytest.mark.parametrize("policy", SCHEDULERS)


def states(result):
    """The replayed cluster after each record."""
    replay = result.replay()
    return (replay.advance(position + 1) for position in range(result.end))


@every_scheduler
@given(scenario=gang_scenarios)
def test_no_node_is_ever_overfull(policy, scenario):
    result, used = toolkit.simulate(scenario, policy, until=1500), Counter()
    sizes = {
        n["metadata"]["name"]: int(n["status"]["allocatable"]["cpu"])
        for n in scenario.objects
        if n["kind"] == "Node"
    }
    cpus = {pod.key: pod.shape.request["cpu"] // 1000 for pod in scenario.contents.templates}
    holders = {}
    for row in result.events.itertuples():
        if row.event in ("held", "started") and row.subject not in holders:
            holders[row.subject] = row.node
            used[row.node] += cpus[row.subject]
            assert used[row.node] <= sizes[row.node]
        elif row.event in ("released", "timed out", "finished", "preempted"):
            used[holders.pop(row.subject)] -= cpus[row.subject]


@pytest.mark.parametrize("policy", SCHEDULERS[1:])
@given(scenario=gang_scenarios)
def test_a_gang_first_starts_whole(policy, scenario):
    for job in toolkit.simulate(scenario, policy).history.jobs:
        starts = sorted(life.start for life in job.lives if life.start is not None)
        assert not starts or starts.count(starts[0]) >= job.minimum


@pytest.mark.parametrize("policy", ["koordinator", "volcano"])
@given(scenario=gang_scenarios)
def test_no_pod_waits_and_no_complete_gang_is_left_beside_room(policy, scenario):
    result = toolkit.simulate(scenario, policy)
    for time in sorted({record[0] / 1e6 for record in result.log}):
        state = result.at(time)
        assert all(life.state != "waiting" for life in state.history.pods.values())
        replay = state.replay().advance(state.end)
        for job in state.history.jobs:
            if job.start is None and state.history.specs.get(job.key):
                pods = [replay.pods[life.pod.key] for life in job.lives]
                assert not would_fit(replay.placer, pods, job.minimum)


@every_scheduler
@given(scenario=gang_scenarios | neighbourly_scenarios)
def test_the_same_input_gives_the_same_log_cached_or_not(policy, scenario):
    again = toolkit.load(scenario.objects)
    for seed in (None, 7):
        first, second = (
            records(scenario, policy, seed=seed, until=900),
            records(again, policy, seed=seed, cached=False, until=900),
        )
        steps = [
            [r[:4] for r in run if r[1] in (log.STARTED, log.FINISHED)] for run in (first, second)
        ]
        assert steps[0] == steps[1]


@every_scheduler
@given(draw=randoms)
def test_a_summarised_backlog_starts_the_same_pods(policy, draw):
    scenario = toolkit.load(
        gang_objects(draw, gangs=25 if policy in ("kube", "koordinator", "volcano") else 6)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(moves, "RETRIES_IN_FULL", -1)
        quick = records(scenario, policy, seed=3)
    slow = records(scenario, policy, cached=False, seed=3)
    assert [r for r in quick if r[1] == log.STARTED] == [r for r in slow if r[1] == log.STARTED]


@every_scheduler
@given(scenario=gang_scenarios | neighbourly_scenarios)
def test_at_is_the_run_up_to_then(policy, scenario):
    result = toolkit.simulate(scenario, policy, until=500)
    for time in (0, 21, 400):
        read, run = (
            result.at(time).to_dict(),
            toolkit.simulate(scenario, policy, until=time).to_dict(),
        )
        assert (read["pods"], read["gangs"]) == (run["pods"], run["gangs"])


@pytest.mark.parametrize("policy", KOORDINATORS)
@given(scenario=numa_scenarios)
def test_each_cpu_has_one_owner_and_none_is_reserved(policy, scenario):
    for replay in states(toolkit.simulate(scenario, policy, until=400)):
        taken = [topology.reserved for topology in replay.cluster.nodes.topologies]
        for pod in replay.cluster.placed:
            cpus = pod.grant.cpus if pod.grant else 0
            assert not cpus & taken[pod.node]
            taken[pod.node] |= cpus


@pytest.mark.parametrize("policy", KOORDINATORS)
@given(scenario=numa_scenarios)
def test_everything_returns_when_all_pods_have_left(policy, scenario):
    doomed = [{"kind": "Pod", "name": pod.name} for pod in scenario.contents.templates]
    run = toolkit.Simulation(scenario.with_changes([toolkit.build.at(45, delete=doomed)]), policy)
    books, cpu = run.roster.cluster.ledger(Books), run.roster.cluster.resource("cpu")
    for strict in Bind:
        books.count_usable(strict)
    before = books.table.copy()
    run.run()
    assert (books.table == before).all()
    assert not books.pinned.any() and (cpu.free == cpu.allocatable).all()


@pytest.mark.parametrize("policy", KOORDINATORS[:2])
@given(scenario=numa_scenarios)
def test_cached_cpusets_equal_uncached_ones(policy, scenario):
    runs = (records(scenario, policy, cached=c, until=120) for c in (True, False))
    cached, uncached = ([r for r in run if r[1] == log.STARTED] for run in runs)
    assert cached == uncached


@pytest.mark.parametrize("policy", ["kube", "koordinator", "coscheduling", "volcano"])
@given(scenario=neighbourly_scenarios)
def test_no_lone_pod_is_left_beside_room_for_longer_than_a_backoff(policy, scenario):
    result = toolkit.simulate(scenario, policy, until=600)
    moved = (log.STARTED, log.HELD, log.RELEASED, log.TIMED_OUT, log.FINISHED, log.DELETED)
    times = sorted(
        {r[0] / 1e6 for r in result.log if r[1] in (*moved, log.APPLIED, log.REMOVED, log.CREATED)}
    )
    for time in (time for time, later in pairwise([*times, 600]) if later - time > 11):
        state = result.at(time + 11)
        replay = state.replay().advance(state.end)
        for pod in replay.pods.values():
            standing = state.history.standings.get(pod.key)
            if pod.node < 0 and not pod.pod.membership and (not standing or standing.admitted):
                assert not would_fit(replay.placer, [pod], 1), (pod.key, time)


@every_scheduler
@given(scenario=mixed_scenarios)
def test_a_result_is_the_same_once_it_has_been_inspected_and_pickled(policy, scenario):
    result = toolkit.simulate(scenario, policy, until=40)
    before = result.to_dict(), repr(result), toolkit.metrics(result)
    again = pickle.loads(pickle.dumps(result))
    assert (again.to_dict(), repr(again)) == before[:2]
    assert toolkit.metrics(again) == pytest.approx(before[2], nan_ok=True)
    assert again.events.equals(result.events) and again.at(20).to_dict() == result.at(20).to_dict()
