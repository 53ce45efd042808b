"""The inputs of the benchmarks. All are seeded."""

import json
import random
from pathlib import Path

import toolkit
from tests.benchmarks.yardstick import trace_arrays
from toolkit import build
from toolkit.formats.kinds.objects import Parsed
from toolkit.formats.text.yaml_text import write_yaml
from toolkit.formats.traces.making import Maker, Size
from toolkit.model.events import Event, Timeline
from toolkit.model.units import SECOND

DUMP = Path(__file__).parents[1] / "dumps" / "small.json"


def resampled(nodes, pods, *, finishes=False, distinct=False):
    """Nodes and pods drawn from the Alibaba trace, or the trace itself where a count is None."""
    draw, maker = random.Random(0), Maker("benchmark")
    sizes, requests = (table[:, :3].tolist() for table in (trace_arrays()[0].T, trace_arrays()[1]))
    sizes = draw.choices(sizes, k=nodes) if nodes else sizes
    requests = draw.choices(requests, k=pods) if pods else requests
    items = [maker.node(f"n{i}", Size(*size)) for i, size in enumerate(sizes)]
    for i, (cpu, memory, gpus) in enumerate(requests):
        duration = draw.randint(600, 7200) * SECOND if finishes else None
        items.append(maker.pod(f"p{i}", Size(cpu, memory + i * distinct, gpus), duration=duration))
    if not finishes:
        return toolkit.Scenario(items)
    # Arrivals that keep about three pods on each node. The largest pods starve, in a backlog.
    gap = 3900 * SECOND // (3 * len(sizes))
    events = tuple(Event(i * gap, item.value) for i, item in enumerate(items[len(sizes) :]))
    return toolkit.Scenario([*items[: len(sizes)], Parsed({"kind": "Timeline"}, Timeline(events))])


def slider(count=100):
    """So many nodes and five times the pods, most in gangs of 8. At ratio 1.5, nearly all fit."""
    draw = random.Random(0)
    gangs = [
        build.gang(f"g{i}", 8, cpu=draw.choice([2, 4, 8]), memory="4Gi") for i in range(count // 2)
    ]
    return toolkit.load(build.nodes(count, cpu=16), *gangs, build.pods("web", count, cpu=2))


def cpusets(count=1000):
    """Two-zone nodes, and five times as many pods of eight shapes, of which half take a cpuset."""
    draw = random.Random(0)
    nodes = build.nodes(
        count, sockets=2, cores=8, memory="128Gi", ratio=1.5, numa_policy="SingleNUMANode"
    )
    pods = [
        build.pods(
            f"p{i}",
            cpu=(cpu := draw.choice([2, 4, 6, 8])),
            memory=f"{2 * cpu}Gi",
            pinned=i % 2 == 0,
        )
        for i in range(5 * count)
    ]
    return toolkit.load(nodes, *pods)


def backlog(waiting, gang_size=1, finishes=200):
    """A full cluster whose pods finish one by one, each making room for one that waits."""
    nodes = build.nodes(finishes, cpu=gang_size)
    running = [
        build.pods(f"old{i}", cpu=gang_size, node=f"node-{i}", duration=1000 + 20 * i)
        for i in range(finishes)
    ]
    if gang_size == 1:
        return toolkit.load(nodes, *running, build.pods("new", waiting))
    gangs = [build.gang(f"g{i}", gang_size) for i in range(waiting // gang_size)]
    return toolkit.load(nodes, *running, *gangs)


def one_gang(size):
    return toolkit.load(build.nodes(1000, cpu=16), build.gang("big", size, cpu=1, memory="1Gi"))


def full_cluster_and_gang(count=1000, size=64):
    """Nodes with 7 of their 8 GPUs taken, and a gang of pods that need 4 each."""
    running = [
        build.pods(f"job{n}", 7, cpu=8, memory="32Gi", gpus=1, node=f"node-{n}")
        for n in range(count)
    ]
    nodes = build.nodes(count, cpu=64, memory="512Gi", gpus=8)
    return toolkit.load(nodes, *running, build.gang("train", size, cpu=16, gpus=4, priority=1000))


def write_dump(path, megabytes=50):
    """A real dump with its pods repeated, as `kubectl` prints it in the format of the suffix."""
    dump = json.loads(DUMP.read_text())
    pods = [item for item in dump["items"] if item["kind"] == "Pod"]
    write = (
        (lambda d: json.dumps(d, indent=4)) if path.suffix == ".json" else lambda d: write_yaml([d])
    )
    copies = megabytes * 10**6 // len(write(dump | {"items": pods}))
    dump["items"] += [
        pod | {"metadata": pod["metadata"] | {"name": f"{pod['metadata']['name']}-{copy}"}}
        for copy in range(copies)
        for pod in pods
    ]
    path.write_text(write(dump))


def preemptors(count=500, **options):
    """Nodes that are full with four pods, and as many pods that need one victim each."""
    draw = random.Random(0)
    running = [
        build.pods(f"low-{node}-{n}", cpu=2, node=f"node-{node}", priority=draw.randint(1, 9))
        for node in range(count)
        for n in range(4)
    ]
    urgent = build.pods("urgent", count, cpu=2, priority=100, **options)
    return toolkit.load(build.nodes(count, cpu=8), *running, urgent)


def gangs_of_eight(count=500):
    gangs = [build.gang(f"g{number}", 8, gpus=1) for number in range(count)]
    return toolkit.load(build.nodes(count, cpu=64, memory="512Gi", gpus=8), *gangs)


def shared_by_kueue(jobs=5000, load=0.8):
    """50 queues in 5 cohorts on 500 nodes, asked for that share of the GPUs. Some ask most."""
    draw, time = random.Random(0), 0.0
    queues = [item for n in range(50) for item in build.queue(f"q{n}", "kueue", gpus=80)]
    for number, item in enumerate(item for item in queues if item["kind"] == "ClusterQueue"):
        item["spec"]["cohortName"] = f"cohort-{number % 5}"
    events = []
    for number in range(jobs):
        time += draw.expovariate(load * 4000 / (2 * 3.75 * 2100))  # by a job's mean GPU-seconds
        job = build.job(
            f"job{number}",
            draw.choice([1, 1, 2, 4]),
            queue=f"q{min(draw.randrange(50), draw.randrange(50))}",
            under="kueue",
            cpu=4,
            gpus=draw.choice([1, 2, 4, 8]),
            duration=draw.randint(600, 3600),
        )
        events += build.at(round(time), job)["events"]
    nodes = build.nodes(500, cpu=64, memory="512Gi", gpus=8)
    return toolkit.load(nodes, queues, [build.at(0) | {"events": events}])


def _apart(pods, labels):
    """No two of them on one node."""
    term = {"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    return [pod | {"spec": pod["spec"] | {"affinity": apart}} for pod in pods]


def helm_apps(count=800):
    """Apps of 5 pods whose selectors share their first label."""
    labels = [{"app.kubernetes.io/component": "web", "release": f"r{n}"} for n in range(count)]
    apps = [_apart(build.pods(own["release"], 5, labels=own), own) for own in labels]
    return toolkit.load(build.nodes(count * 5 // 8, cpu=16), *apps)


def waiting_on_anti_affinity(count=1000):
    """On 100 nodes, which each take one. They finish one by one."""
    labels = {"app": "alone"}
    pods = [build.pods(f"p{n}", duration=1000 + 7 * n, labels=labels)[0] for n in range(count)]
    return toolkit.load(build.nodes(100), _apart(pods, labels))


def one_node_short(size=4096):
    return toolkit.load(build.nodes(size // 8 - 1, cpu=64, gpus=8), build.gang("big", size, gpus=1))
