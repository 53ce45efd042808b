"""How time and memory grow when one thing is ten times as large."""

import tracemalloc
from functools import partial
from statistics import median

import toolkit
from tests.benchmarks import workloads
from tests.benchmarks.measuring import seconds
from toolkit.model.units import SECOND

FINISHES = 200
GROWTH = {
    "nodes, from 2,000": (lambda k: workloads.resampled(2000 * k, 5000), "kube"),
    "pods, from 5,000": (lambda k: workloads.resampled(20_000, 5000 * k), "kube"),
    "apps with anti-affinity, from 80": (lambda k: workloads.helm_apps(80 * k), "kube"),
    "waiters on anti-affinity, from 1,000": (
        lambda k: workloads.waiting_on_anti_affinity(1000 * k),
        "kube",
    ),
    "gang one node short, from 4,096": (
        lambda k: workloads.one_node_short(4096 * k),
        "koordinator-fair",
    ),
    "preemptors and nodes, from 500": (lambda k: workloads.preemptors(500 * k), "kube"),
    **{
        f"gang size, from 1,000, {policy}": (lambda k: workloads.one_gang(1000 * k), policy)
        for policy in ("koordinator", "koordinator-fair", "coscheduling", "volcano")
    },
    **{
        f"backlog, from 1,000, {policy}": (lambda k: workloads.backlog(1000 * k), policy)
        for policy in ("koordinator", "volcano")
    },
}


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(make, policy):
    """The factors of time and of memory. The sizes take turns, so that a busy stall slows both."""
    small, large = (partial(toolkit.simulate, make(k), policy) for k in (1, 10))
    time = median(seconds(large) / seconds(small) for _ in range(7))
    return time, peak_bytes(large) / peak_bytes(small)


def finish_cost(waiting, gang_size, policy):
    """Seconds for each finish, once the backlog has settled."""
    run = toolkit.Simulation(workloads.backlog(waiting, gang_size, FINISHES), policy)

    count = FINISHES - 10 if policy in ("kube", "koordinator", "volcano") else 10
    run.agenda.run_until((1000 + 20 * 9) * SECOND)
    return seconds(lambda: run.agenda.run_until((1000 + 20 * (9 + count)) * SECOND)) / count


def report():
    print(f"\n{'ten times the':45}{'time':>8}{'memory':>8}")
    for name, (make, policy) in GROWTH.items():
        time, memory = growth(make, policy)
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
