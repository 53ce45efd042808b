"""Each speed target: its name, what it may take in P and in MB, and how to set the work up."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import toolkit
from tests.benchmarks import big_dump, workloads
from tests.benchmarks.measuring import in_p, peak_megabytes
from tests.benchmarks.packing import PUBLISHED
from tests.benchmarks.yardstick import plain_loop, trace_arrays

HOLDING = "coscheduling", "koordinator-legacy", "koordinator-fair"
SCRATCH = tempfile.TemporaryDirectory()


def run(make, policy, *arguments, **options):
    return lambda: partial(toolkit.simulate, make(*arguments, **options), policy)


def trace():
    return toolkit.load_trace("alibaba-2023", whole_gpus=True)


def checked_trace():
    scenario = trace()
    nodes = [life.node for life in toolkit.simulate(scenario, "kube").history.lives]
    assert nodes == plain_loop(*trace_arrays()), "the placements differ from the plain loop's"
    return scenario


def trace_with_rdma():
    objects = trace().objects
    for item in objects:
        if item["kind"] == "Node":
            item["status"]["allocatable"]["rdma/hca"] = "1000"
        elif item["kind"] == "Pod":
            item["spec"]["containers"][0]["resources"].setdefault("limits", {})["rdma/hca"] = "1"
    return toolkit.load(objects)


def slider_step(nodes=100):
    scenario = workloads.slider(nodes)
    return lambda: toolkit.simulate(scenario.with_cpu_ratio(1.5))


def loading(suffix):
    path = Path(SCRATCH.name, f"dump.{suffix}")
    # Written in another process, so that writing it does not count towards the peak.
    writer = multiprocessing.get_context("spawn").Process(target=workloads.write_dump, args=(path,))
    writer.start()
    writer.join()
    return partial(toolkit.load, path)


def packing(policy):
    return lambda: partial(toolkit.pack, toolkit.load_trace("alibaba-2023-gpu-nodes"), policy)


def itp(policy):
    return run(toolkit.load_trace, policy, "itp-cluster04", nodes=80)


def venus(policy):
    path = Path(os.environ.get("TOOLKIT_TRACES", ""), "helios-venus-2020", "jobs.csv")
    return partial(toolkit.simulate, toolkit.load_trace(path, nodes=135), policy)


def synthetic(jobs=100_000):
    result = toolkit.simulate(toolkit.synthetic_trace(jobs), "easy")
    return result, toolkit.metrics(result)


def dump_of(nodes):
    path = Path(SCRATCH.name, f"{nodes}.json")
    with path.open("wb") as file:
        command = [sys.executable, big_dump.__file__, f"--nodes={nodes}"]
        subprocess.run(command, stdout=file, check=True)
    return path


def unshared(scenario):
    """As it is once loaded: no run has worked anything out for it."""
    return toolkit.Scenario(scenario.items)


ON_A_DUMP = {  # its target at 500 and at 5,000 nodes, and the work
    "simulate": (0.8, 8, lambda own: toolkit.simulate(unshared(own))),
    "a slider's next step": (0.4, 1.3, lambda own: toolkit.simulate(own.with_cpu_ratio(1.25))),
    "diagnose": (5, 25, lambda own: toolkit.diagnose(unshared(own), "default/train")),
    "save": (4, 40, lambda own: own.save(Path(SCRATCH.name, "saved.json"), overwrite=True)),
}


def on_a_dump(nodes, work):
    scenario = toolkit.load(dump_of(nodes))
    toolkit.simulate(scenario)
    return partial(work, scenario)


def all_on_a_dump(nodes):
    def work(path):
        scenario = toolkit.load(path)
        return [step(scenario) for *_, step in ON_A_DUMP.values()]

    return partial(work, dump_of(nodes))


def dump_targets(nodes, column, loading, megabytes):
    name = f"a dump of {nodes:,} nodes"
    return {
        f"{name}: load": (loading, None, lambda: partial(toolkit.load, dump_of(nodes))),
        **{
            f"{name}: {step}": (row[column], None, partial(on_a_dump, nodes, row[-1]))
            for step, row in ON_A_DUMP.items()
        },
        f"{name}: all of these": (None, megabytes, partial(all_on_a_dump, nodes)),
    }


TARGETS = {
    "the trace, kube": (0.3, None, run(checked_trace, "kube")),
    "the trace, one more resource": (0.6, None, run(trace_with_rdma, "kube")),
    "the trace, koordinator": (0.75, None, run(trace, "koordinator")),
    "the trace, all shapes different": (
        1.5,
        None,
        run(workloads.resampled, "kube", None, None, distinct=True),
    ),
    "a slider's step": (0.05, None, slider_step),
    "cpusets on 1,000 nodes": (2, None, run(workloads.cpusets, "koordinator")),
    "150,000 pods with finishes, 5,000 nodes": (
        20,
        1000,
        run(workloads.resampled, "kube", 5000, 150_000, finishes=True),
    ),
    "150,000 pods, 50,000 nodes": (15, 1500, run(workloads.resampled, "kube", 50_000, 150_000)),
    "500 preemptors on 500 full nodes": (0.6, None, run(workloads.preemptors, "kube")),
    "500 gangs of eight, volcano": (0.5, None, run(workloads.gangs_of_eight, "volcano")),
    "5,000 gangs of eight, volcano": (5, None, run(workloads.gangs_of_eight, "volcano", 5000)),
    "5,000 jobs in 50 queues of Kueue": (10, None, run(workloads.shared_by_kueue, "kube")),
    "the same at 98% load": (None, None, run(workloads.shared_by_kueue, "kube", 5000, 0.98)),
    "50,000 jobs in the same queues": (None, None, run(workloads.shared_by_kueue, "kube", 50_000)),
    "Venus, fifo": (6, None, partial(venus, "fifo")),
    "Venus, tiresias": (15, None, partial(venus, "tiresias")),
    "100,000 synthetic jobs: made, run and measured": (45, None, lambda: synthetic),
    "loading 50 MB of JSON": (1.5, None, partial(loading, "json")),
    "loading 50 MB of YAML": (20, 400, partial(loading, "yaml")),
    "diagnose, 64 pods on 1,000 nodes": (
        5,
        None,
        lambda: partial(toolkit.diagnose, workloads.full_cluster_and_gang(), "train"),
    ),
    "800 apps whose selectors begin alike": (1.5, None, run(workloads.helm_apps, "kube")),
    "1,000 pods that wait on anti-affinity": (
        3,
        None,
        run(workloads.waiting_on_anti_affinity, "kube"),
    ),
    **{
        f"4,096 one node short, {name}": (5, None, run(workloads.one_node_short, name))
        for name in HOLDING
    },
    **{
        f"ITP, {name}": (10, None, itp(name))
        for name in ("kube", "koordinator", "volcano", "fifo", "sjf", "easy", *HOLDING)
    },
    **dump_targets(500, 0, 4, 500),
    **dump_targets(5000, 1, 40, 3200),
    **{f"pack, {name}": (10 if name == "fgd" else 5, None, packing(name)) for name in PUBLISHED},
}


def measure(name):
    most, _, set_up = TARGETS[name]
    work = set_up()
    return in_p(work, repeats=9 if most else 1), peak_megabytes()
