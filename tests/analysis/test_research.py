"""Metrics, demand, the optimum, sweeps and intervals."""

import itertools
import math
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from hypothesis import given
from nbclient import NotebookClient

import toolkit
from tests.scenarios import randoms
from tests.support import SCHEDULERS, changed
from toolkit import build
from toolkit.analysis.studies import program


def test_metrics_of_a_run_that_can_be_checked_by_eye():
    """Of 8 GPUs, `a` takes 2 for 100 s. `b` needs all 8, so it waits, and then runs for 20 s."""
    objects = (
        build.nodes(2, gpus=4),
        build.pods("a", gpus=2, duration=100),
        build.gang("b", 2, gpus=4, duration=20),
    )
    figures = toolkit.metrics(toolkit.load(*objects))
    wanted = {
        "jobs": 2,
        "wait_mean": 50,
        "wait_p95": 95,
        "completion_mean": 110,
        "slowdown_mean": 3.5,
        "makespan": 120,
    }
    wanted |= {
        "utilisation": 360 / 960,
        "fragmentation": 200 / 600,
        "fairness": 49 / 74,
        "held_idle": 0,
    }
    assert {name: figures[name] for name in wanted} == pytest.approx(wanted)


def test_metrics_and_comparisons_of_an_empty_scenario():
    assert toolkit.compare(toolkit.load([]))["jobs"].tolist() == [0] * 6


def test_demand():
    jobs = pd.DataFrame({"submit": [0, 100, 100], "duration": [50, 25, 25], "gpus": [8, 24, 8]})
    found = toolkit.demand(toolkit.load_trace(jobs, nodes=2))
    assert (found.load, found.never_fit) == ({"nvidia.com/gpu": 0.75}, ("default/job-1",))


def tiny(draw):
    sizes = [(draw.randint(2, 6), draw.randint(1, 4)) for _ in range(2)]
    gangs = [
        (n := draw.randint(1, 3), draw.randint(1, n), draw.randint(1, 3), draw.randint(1, 2))
        for _ in range(3)
    ]
    nodes = [
        build.nodes(1, name=f"n{i}", cpu=cpu, gpus=gpus) for i, (cpu, gpus) in enumerate(sizes)
    ]
    made = [
        build.gang(f"g{i}", n, min_member=least, cpu=cpu, gpus=gpus)
        for i, (n, least, cpu, gpus) in enumerate(gangs)
    ]
    return sizes, gangs, toolkit.load(*nodes, *made)


def brute_force(sizes, gangs):
    options = [
        [
            c
            for c in itertools.product(range(n + 1), repeat=2)
            if sum(c) == 0 or least <= sum(c) <= n
        ]
        for n, least, *_ in gangs
    ]
    return max(
        sum(sum(counts) * gang[3] for counts, gang in zip(choice, gangs))
        for choice in itertools.product(*options)
        if all(
            sum(c[node] * g[2 + r] for c, g in zip(choice, gangs)) <= sizes[node][r]
            for node in (0, 1)
            for r in (0, 1)
        )
    )


@given(randoms)
def test_the_optimum_equals_brute_force_and_is_never_below_a_policy(draw):
    sizes, gangs, scenario = tiny(draw)
    best = toolkit.optimum(scenario)
    assert (best.value, best.bound, best.status) == (
        brute_force(sizes, gangs),
        best.value,
        "optimal",
    )
    for policy in (*SCHEDULERS, "fifo", "fgd"):
        assert best.admitted(toolkit.simulate(scenario, policy, until=20)) <= best.value
    for pooled in (program.MAX_POOLED, 0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(program, "MAX_EXACT", 0)
            patch.setattr(program, "MAX_POOLED", pooled)
            bounded = toolkit.optimum(scenario)
        assert bounded.bound >= best.value and (bounded.value is None or not best.bound)


def test_the_optimum_is_exact_to_the_byte():
    pods = build.pods("p", 2, gpus=1, memory=2**35 + 1)
    assert toolkit.optimum(toolkit.load(build.nodes(1, gpus=2, memory=2**36), pods)).value == 1


def small_sweep(**options):
    mine = toolkit.policy("volcano").with_order(lambda queue: queue.duration).named("mine")
    return toolkit.sweep(
        toolkit.synthetic_trace, ["easy", mine], range(3), jobs=[25], load=[1, 2], **options
    )


@pytest.fixture(scope="module")
def dask_client():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_preemptive_policy_of_ones_own_sweeps_alike_on_dask(dask_client):
    def youngest(instant):
        toolkit.run_the_first(instant, lambda job: -job.created, overhead=7)

    policy = toolkit.policy("kube").with_scheduler(youngest)
    serial, on_dask = (
        toolkit.sweep(toolkit.synthetic_trace, [policy], range(2), executor=own, jobs=[40])
        for own in (None, dask_client.get_executor())
    )
    pd.testing.assert_frame_equal(serial, on_dask)
    assert serial.preemptions.min() > 0


def test_a_sweep_is_the_same_serially_in_processes_and_on_dask(dask_client):
    serial = small_sweep()
    assert len(serial) == 12 and serial.error.isna().all()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        pd.testing.assert_frame_equal(small_sweep(executor=pool), serial)
    pd.testing.assert_frame_equal(small_sweep(executor=dask_client.get_executor()), serial)


def test_a_worker_killed_in_mid_sweep_loses_no_run(dask_client, tmp_path):
    once, parent = str(tmp_path / "killed"), os.getpid()

    def make(seed):
        if seed == 3 and os.getpid() != parent and not Path(once).exists():
            Path(once).touch()
            os._exit(9)
        return toolkit.synthetic_trace(20, seed=seed)

    table = toolkit.sweep(make, ["fifo"], range(8), executor=dask_client.get_executor())
    assert Path(once).exists()
    pd.testing.assert_frame_equal(table, toolkit.sweep(make, ["fifo"], range(8)))


def test_a_policy_from_a_notebook_runs_on_dask(dask_client):
    source = f"""
import toolkit
from distributed import Client

def longest_first(queue):
    return -queue.duration

mine = toolkit.policy("fifo").with_order(longest_first)
arguments = toolkit.synthetic_trace(30), [mine], range(2)
with Client({dask_client.scheduler.address!r}) as client:
    table = toolkit.sweep(*arguments, executor=client.get_executor())
print(table.equals(toolkit.sweep(*arguments)), table.error.isna().all())
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    assert (
        NotebookClient(notebook, coalesce_streams=True).execute().cells[0].outputs[-1].text
        == "True True\n"
    )


def test_a_large_scenario_goes_to_a_worker_once():
    class Counting(ThreadPoolExecutor):
        def submit(self, function, digest, plan, task):
            sent.append(plan is not None)
            return super().submit(function, digest, plan, task)

    sent = []
    with Counting(1) as pool:
        table = toolkit.sweep(toolkit.synthetic_trace(400), ["fifo"], range(10), executor=pool)
    assert table.error.isna().all() and len(table) == 10 and 1 <= sum(sent) <= 2


def failing_at(fault):
    def make(n):
        if n == 2:
            raise fault
        return toolkit.example("two-jobs")

    return make


def test_a_failing_run_is_reported_in_its_row():
    table = toolkit.sweep(failing_at(KeyError("oops")), n=range(4))
    assert (
        table.error.fillna("").tolist() == ["", "", "KeyError: 'oops'", ""]
        and table.started.sum() == 3
    )


def test_an_interrupted_sweep_keeps_what_it_had_finished():
    with pytest.warns(UserWarning, match="after 2 of 4"):
        assert toolkit.sweep(failing_at(KeyboardInterrupt), n=range(4)).n.tolist() == [0, 1]


def test_intervals_pair_runs_by_seed():
    luck = [0, 100, 200, 300, 400]
    table = pd.DataFrame(
        {
            "policy": ["a"] * 5 + ["b"] * 5,
            "seed": [*range(5), *range(4, -1, -1)],
            "wait": luck + [n + 1 for n in luck[::-1]],
        }
    )
    plain, paired = (
        toolkit.intervals(table, "wait", baseline=base).iloc[1] for base in (None, "a")
    )
    assert plain.low < 150 < 250 < plain.high and (paired.low, paired["mean"], paired.high) == (
        1,
        1,
        1,
    )


def test_csv_keeps_text_from_becoming_a_formula(tmp_path):
    names = ["=cmd()", "+1", "-x", "@a", " =1", "\tx"]
    toolkit.save_csv(pd.DataFrame({"=n": -1.5}, pd.Index(names, name="job")), tmp_path / "out.csv")
    back = pd.read_csv(tmp_path / "out.csv")
    assert (
        back.job.tolist() == [f"'{name}" for name in names] and back["'=n"].tolist() == [-1.5] * 6
    )


def test_figures_are_of_gpus_wherever_any_are_asked_for():
    scenario = toolkit.load(build.nodes(1, gpus=1), build.pods("a", gpus=1), build.pods("b", 3))
    figures = toolkit.metrics(scenario)
    assert (figures["resource"], figures["utilisation"]) == ("nvidia.com/gpu", 1)


def test_a_run_that_was_cut_short_has_no_mean_wait():
    figures = toolkit.metrics(toolkit.simulate(toolkit.synthetic_trace(), max_events=20))
    assert figures["started"] and math.isnan(figures["wait_mean"])


def test_the_optimum_of_a_relaxation_is_a_bound():
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    pods = [changed(pod, spec__affinity=apart) for pod in build.pods("a", 4)]
    best = toolkit.optimum(toolkit.load(build.nodes(1), pods))
    assert (best.status, best.value, best.bound) == ("bound only", None, 4)
