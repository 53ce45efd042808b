"""The clock, changes in mid-run, the log and the findings."""

import os
import signal

import pytest

import toolkit
from tests.support import SCHEDULERS, changed, column, config, pods_of, posix_only
from toolkit import build
from toolkit.schedulers import moves


def gangs_in_turns(slots, sizes, **options):
    gangs = [build.gang(name, size, **options) for name, size in sizes.items()]
    return toolkit.load(build.nodes(1, cpu=slots), build.in_turns(*gangs))


def finding(result, kind):
    return next((f for f in result.to_dict()["findings"] if f["kind"] == kind), None)


def test_fractions_of_a_second_add_up_exactly():
    pods = pods_of(
        build.nodes(1, cpu=1), build.pods("a", duration=0.1), build.at(0.3, build.pods("b"))
    )
    assert (pods["a-0"]["end"], pods["b-0"]["start"]) == (0.1, 0.3)


def test_a_deleted_node_takes_its_pods_and_a_new_one_wakes_the_rest():
    events = build.at(10, delete=build.nodes(1)), build.at(20, build.nodes(1, name="new"))
    pods = pods_of(build.nodes(1, cpu=1), build.pods("p", 2), *events)
    assert column(pods, "state") == {"p-0": "deleted", "p-1": "running"}
    assert (pods["p-1"]["node"], pods["p-1"]["start"]) == ("new-0", 20)


@pytest.mark.parametrize("policy", SCHEDULERS)
def test_a_pod_applied_again_keeps_its_node_and_gives_back_room(policy):
    shrink = build.at(30, build.pods("big", cpu=1))
    pods = pods_of(
        build.nodes(1, cpu=2), build.pods("big", cpu=2), build.pods("small"), shrink, policy=policy
    )
    assert column(pods, "start") == {"big-0": 0, "small-0": 30}


@pytest.mark.parametrize("policy", SCHEDULERS)
def test_lifting_a_gate_lets_the_pod_in(policy):
    gated = changed(build.pods("p")[0], spec__schedulingGates=[{"name": "quota"}])
    result = toolkit.simulate(
        toolkit.load(build.nodes(1), gated, build.at(9, build.pods("p"))), policy
    )
    assert "scheduling gates" in result.at(0).pods.reason.iloc[0]
    assert result.pods.start.iloc[0] == 9


def test_a_seed_spreads_ties_and_repeats():
    sources = build.nodes(50), build.pods("p")
    nodes = [pods_of(*sources, seed=seed)["p-0"]["node"] for seed in (*range(8), 0)]
    assert len(set(nodes)) > 3 and nodes[0] == nodes[-1]


def test_a_deadlock_says_who_holds_what_and_waits_for_what():
    result = toolkit.simulate(gangs_in_turns(4, {"a": 3, "b": 3}, strict=False), "koordinator-fair")
    deadlock = finding(result, "deadlock")
    assert (deadlock["time"], deadlock["until"]) == (0, 600)
    stake = deadlock["details"]["default/a"]
    assert stake["pods"] == {"default/a-0": "node-0", "default/a-1": "node-0"}
    assert stake["lacks"] == {"cpu": 1000}
    assert finding(result.at(100), "idle")["details"]["default/b"]["cpu"] == 2000 * 100
    assert any("deadlock" in note for note in result.notes)


def test_gangs_that_could_never_fit_are_no_deadlock():
    assert not finding(toolkit.simulate(gangs_in_turns(4, {"a": 5, "b": 5}), "kube"), "deadlock")


@pytest.mark.parametrize("policy", ["koordinator-legacy", "koordinator-fair", "coscheduling"])
def test_a_livelock_is_reported_and_an_idle_month_is_skipped(policy):
    scenario = gangs_in_turns(2, {"a": 3}).with_changes(
        [build.at("30d", build.nodes(1, name="new"))]
    )
    result = toolkit.simulate(scenario, policy)
    assert finding(result, "livelock")["gangs"] == ["default/a"]
    assert result.gangs.running.tolist() == [3] and len(result.log) < 10_000


@pytest.mark.parametrize("policy", ["kube", "koordinator", "volcano"])
def test_retries_without_holds_are_no_livelock(policy):
    scenario = gangs_in_turns(2, {"a": 3}).with_changes([build.at("30d", build.pods("late"))])
    assert not finding(toolkit.simulate(scenario, policy), "livelock")


def test_a_gang_starved_beside_an_idle_node():
    *early, late = build.gang("a", 2)
    old = build.pods("old", cpu=2, node="node-0", duration=120)
    scenario = toolkit.load(build.nodes(1, cpu=2), old, early, build.at(60, late))
    starved = finding(toolkit.simulate(scenario, "koordinator-fair"), "starved")
    assert (starved["gangs"], starved["time"], starved["until"]) == (["default/a"], 120, 450)
    assert not finding(toolkit.simulate(scenario, "koordinator-legacy"), "starved")


def test_overtaking_is_what_pull_request_1996_cures():
    legacy, fair = (toolkit.simulate(toolkit.example("hand-over"), p) for p in SCHEDULERS[3:1:-1])
    assert finding(legacy, "overtaken")["details"] == {"by": ["default/b"], "count": 1}
    assert not finding(fair, "overtaken")


def test_the_log_has_each_step_in_the_schedulers_words():
    result = toolkit.simulate(
        gangs_in_turns(4, {"a": 3, "b": 3}, strict=False, timeout=40), "koordinator-fair", 40
    )
    events = result.events.query("subject == 'default/a-0'")
    assert list(zip(events.time, events.event)) == [
        (0, "created"),
        (0, "held"),
        (40, "timed out"),
        (40, "held"),
        (40, "started"),
    ]
    failed = result.events.query("event == 'failed'").iloc[0]
    assert (failed.gang, failed.message) == (
        "default/a",
        "0/1 nodes are available: 1 Insufficient cpu.",
    )


@pytest.mark.parametrize("policy", SCHEDULERS)
def test_stepping_gives_the_same_events_as_running(policy):
    run, stepped = toolkit.Simulation(toolkit.example("hand-over"), policy), []
    assert sorted(run.queue.pod) == [f"default/{name}" for name in ("a-0", "a-1", "b-0", "b-1")]
    while not run.done:
        stepped += run.step().message.tolist()
    whole = toolkit.simulate(toolkit.example("hand-over"), policy)
    assert stepped == whole.events.message.tolist()[-len(stepped) :]
    assert run.result.to_dict() == whole.to_dict()


def test_the_event_budget_gives_the_result_so_far():
    scenario = toolkit.load(build.nodes(1, cpu=1), build.pods("p", 30, duration=10))
    result = toolkit.simulate(scenario, "kube", max_events=200)
    assert "budget of 200 events" in result.notes[0]
    assert {"finished", "pending"} <= set(result.pods.state)
    with pytest.raises(toolkit.InputError, match="only goes up to"):
        result.at(10_000)


@pytest.mark.parametrize("policy", ["kube", "koordinator", "volcano"])
def test_a_backlog_is_counted_rather_than_searched(policy):
    scenario = toolkit.load(build.nodes(1, cpu=1), build.pods("p", 1500, duration=20))
    result = toolkit.simulate(scenario, policy, until=20_000)
    assert len(result.log) < 12 * 1500
    waiting = result.pods.query("state == 'pending'")
    assert len(waiting) == 499
    assert waiting.reason.iloc[0].startswith(
        ("0/1 nodes are available: 1 Insufficient cpu. ", "pod group is not ready")
    )


@pytest.mark.parametrize("policy", ["kube", "koordinator"])
def test_a_pod_can_be_deleted_or_changed_inside_a_batch(policy, monkeypatch):
    monkeypatch.setattr(moves, "RETRIES_IN_FULL", -1)
    pods = build.pods("p", 6, cpu=2, duration=100)
    events = build.at(150, delete=[pods[3]]), build.at(160, build.pods("p", 5, cpu=1)[4])
    starts = column(pods_of(build.nodes(1, cpu=3), pods, *events, policy=policy), "start")
    assert starts == {"p-0": 0, "p-1": 100, "p-2": 200, "p-3": None, "p-4": 160, "p-5": 300}


@pytest.fixture
def interruptible():
    """A job that a shell starts in the background ignores Ctrl-C."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@posix_only
def test_ctrl_c_stops_between_decisions_and_the_run_can_go_on(interruptible):
    scenario = toolkit.load(build.nodes(2), build.pods("p", 20))
    run = toolkit.Simulation(scenario)
    run.roster.watchers.pod_started.append(
        lambda pod: pod.key.endswith("-5") and os.kill(os.getpid(), signal.SIGINT)
    )
    with pytest.raises(KeyboardInterrupt):
        run.run()
    assert run.result.pods.state.tolist().count("running") == 6
    assert run.run().to_dict() == toolkit.simulate(scenario).to_dict()


@pytest.mark.parametrize("policy", SCHEDULERS[1:4])
def test_without_updates_a_podgroup_and_its_pods_must_be_made_again(policy):
    old = toolkit.policy(policy, podgroup_updates=False)
    stuck, lowered = build.gang("a", 3, min_member=5), build.gang("a", 3)

    def running(policy, *events):
        return toolkit.simulate(
            toolkit.load(build.nodes(1), stuck, *events), policy
        ).gangs.running.sum()

    assert running(policy, build.at(10, lowered[0])) == 3
    assert running(old, build.at(10, lowered[0])) == 0
    assert running(old, build.at(10, lowered[0], delete=stuck[:1])) == 0
    assert running(old, build.at(10, lowered, delete=stuck)) == 3


def test_sampling_stops_at_its_quota_and_resumes_there():
    nodes = [*build.nodes(120, cpu=4), *build.nodes(1, name="huge", cpu=400)]
    sampled = pods_of(nodes, build.pods("p", 2), config(percentageOfNodesToScore=10), policy="kube")
    assert column(sampled, "node") == {"p-0": "node-0", "p-1": "huge-0"}
    assert pods_of(nodes, build.pods("p"), policy="kube")["p-0"]["node"] == "huge-0"


@pytest.mark.parametrize(
    "options",
    [{"until": -1}, {"until": float("nan")}, {"seed": "x"}, {"policy": "volcan"}, {"policy": None}],
)
def test_bad_arguments(options):
    with pytest.raises(toolkit.InputError, match=next(iter(options))):
        toolkit.simulate(toolkit.example(), **options)


@pytest.mark.parametrize("policy", SCHEDULERS)
def test_the_clock_goes_on_after_a_quiet_hour_that_ends_between_two_flushes(policy):
    scenario = toolkit.load(
        build.nodes(1, cpu=4),
        build.pods("long", cpu=3, duration=20_000, priority=1),
        build.pods("waits", cpu=3, duration=10),
        build.at(7207, build.pods("late", cpu=1, duration=50_000)),
    )
    assert toolkit.simulate(scenario, policy).pods["state"].tolist() == ["finished"] * 3
