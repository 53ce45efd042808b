"""How time and memory grow when one thing is ten times as large."""

import tracemalloc
from functools import partial
from statistics import median

import toolkit
from tests.benchmarks import workloads
from tests.benchmarks.measuring import seconds
from tests.benchmarks.targets import slider_step, synthetic
from toolkit.model.units import SECOND

FINISHES = 200


def run(make, size, policy="kube"):
    return lambda k: partial(toolkit.simulate, make(size * k), policy)


def diagnosis(k):
    return partial(toolkit.diagnose, workloads.full_cluster_and_gang(1000 * k, 64 * k), "train")


GROWTH = {  # each gives its work at k times the size
    "nodes, from 2,000": run(lambda n: workloads.resampled(n, 5000), 2000),
    "pods, from 5,000": run(lambda n: workloads.resampled(20_000, n), 5000),
    "pods of different shapes, from 8,000": run(
        lambda n: workloads.resampled(1500, n, distinct=True), 8000
    ),
    "pods that finish, and nodes, from 15,000": run(
        lambda n: workloads.resampled(n // 30, n, finishes=True), 15_000
    ),
    "a slider's nodes and pods, from 100": lambda k: slider_step(100 * k),
    "cpusets and nodes, from 1,000": run(workloads.cpusets, 1000, "koordinator"),
    "gangs of eight and nodes, from 500": run(workloads.gangs_of_eight, 500, "volcano"),
    "diagnosed gang and nodes, from 64": diagnosis,
    "synthetic jobs, from 5,000": lambda k: partial(synthetic, 5000 * k),
    "apps with anti-affinity, from 800": run(workloads.helm_apps, 800),
    "waiters on anti-affinity, from 1,000": run(workloads.waiting_on_anti_affinity, 1000),
    "gang one node short, from 4,096": run(workloads.one_node_short, 4096, "koordinator-fair"),
    "preemptors and nodes, from 500": run(workloads.preemptors, 500),
    **{
        f"gang size, from 1,000, {policy}": run(workloads.one_gang, 1000, policy)
        for policy in ("koordinator", "koordinator-fair", "coscheduling", "volcano")
    },
    **{
        f"backlog, from 1,000, {policy}": run(workloads.backlog, 1000, policy)
        for policy in ("koordinator", "volcano")
    },
}


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(make):
    """The factors of time and of memory. The sizes take turns, so that a busy stall slows both."""
    small, large = make(1), make(10)
    time = median(seconds(large) / seconds(small) for _ in range(3))
    return time, peak_bytes(large) / peak_bytes(small)


def finish_cost(waiting, gang_size, policy):
    """Seconds for each finish, once the backlog has settled."""
    run = toolkit.Simulation(workloads.backlog(waiting, gang_size, FINISHES), policy)

    count = FINISHES - 10 if policy in ("kube", "koordinator", "volcano") else 10
    run.agenda.run_until((1000 + 20 * 9) * SECOND)
    return seconds(lambda: run.agenda.run_until((1000 + 20 * (9 + count)) * SECOND)) / count


def report():
    print(f"\n{'ten times the':45}{'time':>8}{'memory':>8}")
    for name, make in GROWTH.items():
        time, memory = growth(make)
        print(f"{name:45}{time:7.1f}×{memory:7.1f}×", flush=True)
    print(f"\n{'ms for one finish, with so many pods waiting':45}{'1,000':>8}{'10,000':>8}")
    for policy, size in (
        ("kube", 1),
        ("koordinator", 4),
        ("volcano", 4),
        ("coscheduling", 4),
        ("koordinator-fair", 4),
    ):
        costs = "".join(f"{1000 * finish_cost(n, size, policy):8.2f}" for n in (1000, 10_000))
        print(f"{policy + ', in gangs of 4' * (size > 1):45}{costs}", flush=True)
