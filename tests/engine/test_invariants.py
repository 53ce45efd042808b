"""Laws that hold for every scenario."""

import random
from collections import Counter

import pytest
from hypothesis import given

import toolkit
from tests.scenarios import gang_objects, gang_scenarios, numa_scenarios, randoms
from tests.support import SCHEDULERS
from toolkit import build
from toolkit.analysis.questions.cpu_sums import books_of
from toolkit.cluster import log
from toolkit.engine import world
from toolkit.engine.clock import Clock
from toolkit.engine.world import World
from toolkit.framework import cache, placer
from toolkit.model.nodes import Bind
from toolkit.policies.configured import policy_for
from toolkit.results.stalls import tried

KOORDINATORS = SCHEDULERS[1:4]
every_scheduler = pytest.mark.parametrize("policy", SCHEDULERS)


def records(scenario, policy, *, cached=True, seed=None, until=None):
    run = World(scenario.contents, policy_for(scenario.contents, policy), seed, cached=cached)
    clock = Clock(run, until)
    while clock.step():
        pass
    return run.log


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
        elif row.event in ("released", "timed out", "finished"):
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
                with tried(
                    replay.placer, [replay.pods[life.pod.key] for life in job.lives], job.minimum
                ) as placed:
                    assert len(placed) < job.minimum


@every_scheduler
@given(scenario=gang_scenarios)
def test_the_same_input_gives_the_same_log_cached_or_not(policy, scenario):
    again = toolkit.load(scenario.objects)
    for seed in (None, 7):
        first, second = (
            records(scenario, policy, seed=seed),
            records(again, policy, seed=seed, cached=False),
        )
        moves = [
            [r[:4] for r in run if r[1] in (log.STARTED, log.FINISHED)] for run in (first, second)
        ]
        assert moves[0] == moves[1]


@every_scheduler
@given(draw=randoms)
def test_a_summarised_backlog_starts_the_same_pods(policy, draw):
    scenario = toolkit.load(
        gang_objects(draw, gangs=25 if policy in ("kube", "koordinator", "volcano") else 6)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(world, "RETRIES_IN_FULL", -1)
        quick = records(scenario, policy, seed=3)
    slow = records(scenario, policy, cached=False, seed=3)
    assert [r for r in quick if r[1] == log.STARTED] == [r for r in slow if r[1] == log.STARTED]


@every_scheduler
@given(scenario=gang_scenarios)
def test_at_is_the_run_up_to_then(policy, scenario):
    result = toolkit.simulate(scenario, policy)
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
        taken = [topology.reserved for topology in replay.cluster.topologies]
        for pod in replay.cluster.placed:
            cpus = pod.grant.cpus if pod.grant else 0
            assert not cpus & taken[pod.node]
            taken[pod.node] |= cpus


@pytest.mark.parametrize("policy", KOORDINATORS)
@given(scenario=numa_scenarios)
def test_everything_returns_when_all_pods_have_left(policy, scenario):
    doomed = [{"kind": "Pod", "name": pod.name} for pod in scenario.contents.templates]
    run = toolkit.Simulation(scenario.with_changes([toolkit.build.at(45, delete=doomed)]), policy)
    books, cpu = books_of(run._world.placer), run._world.cluster.resource("cpu")
    for strict in Bind:
        books.count_usable(strict)
    before = books.table.copy()
    run.run()
    assert (books.table == before).all()
    assert not books.pinned.any() and (cpu.free == cpu.allocatable).all()


@pytest.mark.parametrize("policy", KOORDINATORS[:2])
@given(scenario=numa_scenarios)
def test_cached_cpusets_equal_uncached_ones(policy, scenario):
    runs = (records(scenario, policy, cached=c, until=120 * 10**6) for c in (True, False))
    cached, uncached = ([r for r in run if r[1] == log.STARTED] for run in runs)
    assert cached == uncached


@given(draw=randoms)
def test_the_shortcut_equals_the_rules_that_it_covers(draw):
    def amounts(top):
        return {
            "cpu": f"{draw.choice([0, 1, draw.randint(1, top)])}m",
            "memory": draw.choice([0, 1, draw.randint(1, top << 28)]),
        }

    nodes = [
        build.nodes(
            1,
            name=f"n{n}",
            cpu=f"{draw.randint(1, 64000)}m",
            memory=draw.randint(1, 2**45),
            gpus=n % 3,
        )[0]
        for n in range(50)
    ]
    pods = [
        build.pods(
            f"p{n}",
            gpus=n % 2,
            node=f"n{draw.randrange(50)}-0" if n < 40 else None,
            **amounts(30000),
        )[0]
        for n in range(60)
    ]
    for pod in pods[::3]:
        pod["spec"]["containers"].append({"name": "padded"})
    weights = {
        "NodeResourcesFit": draw.randint(0, 3),
        "NodeResourcesBalancedAllocation": draw.randint(0, 3),
    }
    contents, policy = (
        toolkit.load(nodes, pods).contents,
        toolkit.policy("kube").with_weights(**weights),
    )
    quick, plain = (Clock(World(contents, policy, cached=cached)).world for cached in (True, False))
    for key in list(quick.pods)[40:]:
        row, wanted = (
            quick.placer.row(quick.pods[key]),
            plain.placer.row(plain.pods[key]).totals.tolist(),
        )
        one_by_one = [0] * 50
        for first in range(0, 50, 10):
            quick.cluster.changes.extend(range(first, first + 10))
            row.base.few(10, one_by_one)
        assert row.totals.tolist() == one_by_one == wanted


@pytest.mark.parametrize("seed", range(8))
def test_rows_that_catch_up_together_place_as_no_cache_does(seed, monkeypatch):
    draw, blocks, refresh = random.Random(seed), [], cache.Table.refresh
    monkeypatch.setattr(cache.Table, "refresh", lambda table: blocks.append(refresh(table)))
    monkeypatch.setattr(cache, "BLOCK", 7)
    monkeypatch.setattr(placer, "MAX_ROWS", 24)  # fewer than the shapes, so that rows are evicted
    nodes = [
        build.nodes(8, name=f"n{n}", cpu=draw.randint(8, 40), memory="48Gi", gpus=n % 3 * 4)
        for n in range(5)
    ]
    shapes = [
        {"cpu": draw.randint(0, 6), "memory": f"{draw.randint(0, 9)}Gi", "gpus": n % 4 // 2}
        for n in range(30)
    ]
    pods = [
        build.at(n, build.pods(f"p{n}", duration=draw.randint(50, 400), **draw.choice(shapes)))
        for n in range(600)
    ]
    resized = build.at(300, build.nodes(2, name="n1", cpu=64, gpus=8))
    scenario = toolkit.load(*nodes, *pods, resized)
    policy = toolkit.policy("kube").with_weights(NodeResourcesFit=1 + seed % 3)
    quick, plain = (
        [record for record in records(scenario, policy, cached=cached) if record[1] is log.STARTED]
        for cached in (True, False)
    )
    assert quick == plain
    assert len(blocks) > 10


@given(scenario=numa_scenarios)
def test_every_scalar_twin_equals_its_vector_rule(scenario):
    result = toolkit.simulate(scenario, until=10)
    replay = result.replay().advance(result.end)
    nodes = range(replay.cluster.size)
    for pod in replay.pods.values():
        for _, check in replay.placer.checks(pod):
            for rule in (rule for rule in check.filters if rule.one):
                assert rule.passes(slice(None)).tolist() == [rule.one(node) for node in nodes]
            if check.score and check.score.one:
                assert check.score.marks(slice(None)).tolist() == [
                    check.score.one(n) for n in nodes
                ]
