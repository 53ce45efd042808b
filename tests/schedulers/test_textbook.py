"""The preemptive and fair policies on their worked examples, and the seams under them."""

import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import toolkit
from tests.support import changed, needs_traces
from toolkit import build

GPU = "nvidia.com/gpu"


def table(*rows):
    return pd.DataFrame(rows, columns=["submission_time", "duration", "num_gpu"])


def run(gpus, rows, policy):
    return toolkit.simulate(toolkit.load_trace(table(*rows), nodes=1, gpus_per_node=gpus), policy)


def column(result, name):
    return toolkit.jobs(result).sort_index()[name].tolist()


def mine(function):
    return toolkit.policy("kube").with_scheduler(function)


@pytest.mark.parametrize(
    ("policy", "ends"),
    [("srtf", [17, 5, 26, 10]), ("sjf", [8, 12, 26, 17]), ("fifo", [8, 12, 21, 26])],
)
def test_shortest_remaining_time_first(policy, ends):
    assert column(run(1, [(0, 8, 1), (1, 4, 1), (2, 9, 1), (3, 5, 1)], policy), "end") == ends


@pytest.mark.parametrize(
    ("rank", "ends"),
    [
        (lambda job: job.attained * job.request(GPU), [5, 14, 16]),
        (lambda job: job.attained, [4, 16, 14]),
        (lambda job: job.remaining * job.request(GPU), [2, 10, 16]),
        (lambda job: job.remaining, [2, 16, 8]),
    ],
)
def test_a_round_each_second(rank, ends):
    def rounds(instant):
        toolkit.run_the_first(instant, rank)
        if instant.running:
            instant.wake_at(instant.now + 1)

    assert column(run(2, [(0, 2, 2), (0, 8, 1), (0, 6, 2)], mine(rounds)), "end") == ends


def test_tiresias_drops_a_job_to_the_second_class_at_the_very_time():
    result = run(8, [(0, 3000, 8), (10, 100, 4)], "tiresias")
    assert (column(result, "start"), column(result, "end")) == ([0, 2250], [3100, 2350])
    assert column(result, "preemptions") == [1, 0] and column(result, "queued") == [100, 2240]


def test_dominant_resource_fairness():
    tasks = [
        changed(pod, metadata__namespace=tenant)
        for tenant, cpu, memory in (("a", 1, "4G"), ("b", 3, "1G"))
        for pod in build.pods("task", 9, cpu=cpu, memory=memory)
    ]
    events = toolkit.simulate(
        toolkit.load(build.nodes(1, cpu=9, memory="18G"), tasks), "drf"
    ).events
    assert "".join(events[events.event == "started"].subject.str[0]) == "ababa"


@pytest.mark.parametrize(
    ("policy", "starts"),
    [
        ("fifo", [0, 10, 20, 30, 30]),
        ("conservative", [0, 10, 20, 30, 0]),
        ("easy", [0, 10, 25, 0, 10]),
    ],
)
def test_backfilling(policy, starts):
    rows = [(0, 10, 3), (0, 10, 2), (0, 10, 4), (0, 25, 1), (0, 5, 1)]
    assert column(run(4, rows, policy), "start") == starts


ROWS = st.lists(
    st.tuples(st.integers(0, 20), st.integers(1, 15), st.integers(1, 4)), min_size=1, max_size=9
)


@given(ROWS)
def test_conservative_gives_each_job_the_first_span_that_is_free_when_it_comes(rows):
    rows, used, starts = sorted(rows, key=lambda row: row[0]), [0] * 200, []
    for arrival, duration, gpus in rows:
        starts.append(
            next(t for t in range(arrival, 200) if max(used[t : t + duration]) + gpus <= 4)
        )
        for time in range(starts[-1], starts[-1] + duration):
            used[time] += gpus
    assert column(run(4, rows, "conservative"), "start") == starts


@pytest.mark.parametrize("policy", ["srtf", "tiresias", "drf", "conservative"])
@given(ROWS)
def test_every_job_does_all_its_work_and_no_more(policy, rows):
    found = toolkit.jobs(run(4, [(1000 * a, 1000 * d, g) for a, d, g in rows], policy)).sort_index()
    assert (found.completion - found.queued).tolist() == [1000 * row[1] for row in rows]


def test_conservative_moves_reservations_up_when_a_job_ends_early():
    jobs = table((0, 10, 4), (0, 10, 4)).assign(estimate=100)
    assert column(
        toolkit.simulate(toolkit.load_trace(jobs, nodes=1, gpus_per_node=4), "conservative"),
        "start",
    ) == [0, 10]


def test_an_overhead_is_work_and_is_counted_as_lost():
    seen = []

    def swap(instant):
        for job in instant.running if instant.now == 10 else ():
            instant.preempt(job, overhead=5)
            seen.append((job.attained, job.remaining, job.preemptions, job.created))
        for job in reversed(list(instant.jobs)):
            instant.start(job)

    result = run(2, [(0, 30, 2), (10, 10, 2)], mine(swap))
    assert seen == [(10, 25, 1, 0)] and column(result, "end") == [45, 20]
    assert column(result, "slowdown") == [1.5, 1] and toolkit.metrics(result)["lost"] == 10


def test_a_job_gets_only_the_chosen_nodes_and_its_speed_follows_them():
    def on_the_ends(instant):
        for job in instant.jobs:
            instant.start(job, instant.nodes.name != "node-1")

    scenario = toolkit.load(build.nodes(3, racks=2), build.gang("g", 2, cpu=16, duration=100))
    paced = [
        p.with_speed(toolkit.slower_across_racks) for p in (mine(on_the_ends), toolkit.policy())
    ]
    results = [toolkit.simulate(scenario, policy) for policy in paced]
    assert [own.pods.node.tolist()[1] for own in results] == ["node-2", "node-1"]
    assert [own.time for own in results] == [125, 100]


def test_timers_that_never_stop_do_not_hang_a_run():
    result = run(1, [(0, 5, 1)], mine(lambda instant: instant.wake_at(instant.now + 60)))
    assert result.complete and toolkit.metrics(result)["started"] == 0


def test_a_mistake_shows_the_users_line_and_a_near_resource():
    def faulty(instant):
        return instant.nodes.free("gpu")

    with pytest.raises(toolkit.InputError, match=r"did you mean .*nvidia.com/gpu") as caught:
        run(1, [(0, 5, 1)], mine(faulty))
    (shown,) = caught.value._render_traceback_()
    assert shown.endswith('test_textbook.py: return instant.nodes.free("gpu")')


@pytest.mark.parametrize(("policy", "rho"), [("fifo", [1 / 2, 16 / 7]), ("sjf", [16 / 15, 1 / 2])])
def test_finish_time_fairness(policy, rho):
    assert column(run(2, [(0, 30, 2), (0, 10, 2)], policy), "rho") == pytest.approx(rho)


def test_a_killed_job_has_not_completed_and_one_that_never_starts_spoils_the_means():
    pods = build.pods("p", 2, cpu=4, duration=100)
    killed = toolkit.metrics(toolkit.load(build.nodes(1), pods, build.at(10, delete=pods[0])))
    assert (killed["ended"], killed["killed"], killed["completion_mean"]) == (1, 1, 100)
    small = toolkit.metrics(
        toolkit.load(build.nodes(1), pods, build.pods("big", cpu=99, duration=1))
    )
    assert small["started"] == 2 and pd.isna([small["wait_mean"], small["makespan"]]).all()


def test_compare_and_sweep_agree_and_failed_runs_leave_no_mean():
    trace, weighted = (
        toolkit.synthetic_trace(60),
        toolkit.policy("fifo").with_weights(NodeResourcesFit=0),
    )
    compared = toolkit.compare(trace, ["fifo", weighted])
    assert compared.index.is_unique
    assert (
        compared.wait_mean.tolist() == toolkit.sweep(trace, ["fifo", weighted]).wait_mean.tolist()
    )
    swept = toolkit.sweep(lambda seed: toolkit.synthetic_trace(9 * seed), ["fifo"], range(3))
    row = toolkit.intervals(swept, "wait_mean").iloc[0]
    assert row.failed == 1 and pd.isna(row["mean"])


@pytest.mark.parametrize(
    ("policy", "ends", "queued"),
    [
        ("fifo", [3000, 3100, 3120, 3170], [0, 690, 780, 790]),
        ("sjf", [3000, 3120, 3020, 3070], [0, 710, 680, 690]),
        ("srtf", [3203, 2472, 2341, 2392], [162, 21, 0, 11]),
        ("tiresias", [3221, 2441, 2481, 2391], [180, 30, 140, 10]),
    ],
)
def test_the_venus_study_has_its_authors_quirks(policy, ends, queued):
    jobs = table((0, 3000, 8), (2310, 100, 4), (2320, 20, 8), (2330, 50, 1)).assign(vc="a")
    found = toolkit.venus(jobs, {"a": 1}, policy)
    assert (found.end.tolist(), found.queued.tolist()) == (ends, queued)


@needs_traces
@pytest.mark.parametrize("policy", ["fifo", "sjf", "srtf", "tiresias"])
def test_the_venus_study_gives_the_authors_answer_for_every_job(policy):
    folder = Path(os.environ["TOOLKIT_TRACES"], "helios-venus-2020")
    if not folder.is_dir():
        pytest.skip("TOOLKIT_TRACES has no extract of Venus")
    nodes = pd.read_csv(folder / "clusters.csv", index_col="vc").nodes.to_dict()
    theirs = pd.read_csv(folder / "expected" / f"{policy}.csv", dtype={"job_id": str}).set_index(
        "job_id"
    )
    ours = toolkit.venus(folder / "jobs.csv", nodes, policy).loc[theirs.index]
    assert (ours[["start", "end", "queued", "preemptions"]].to_numpy() == theirs.to_numpy()).all()
