"""The real kube-scheduler on the same trace and dump, where it is installed."""

import re
import shutil
import time
from statistics import median

import toolkit
from tests.benchmarks.measuring import in_p, yardstick
from tests.benchmarks.targets import dump_of, trace, unshared
from tests.real.control_plane import PROGRAMS, control_plane

ALGORITHM = "scheduler_scheduling_algorithm_duration_seconds"


def figure(metrics, name):
    return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", metrics, flags=re.MULTILINE)))


def time_of_real(objects, pending):
    """In P, for one attempt at each pending pod: its filtering and scoring, and all its CPU."""
    before = [yardstick() for _ in range(3)]
    with control_plane(niceness=19) as real:
        for item in objects:
            real.create(item)
        with real.scheduler({}) as scheduler:
            metrics = ""
            while figure(metrics, f"{ALGORITHM}_count") < pending:
                time.sleep(0.2)
                metrics = scheduler.text("GET", "/metrics")
    each = figure(metrics, f"{ALGORITHM}_sum") / figure(metrics, f"{ALGORITHM}_count")
    p = median(before + [yardstick() for _ in range(3)])
    return each * pending / p, figure(metrics, "process_cpu_seconds_total") / p


def as_manifests(dump):
    """What kube-scheduler reads of a dump, as an API server takes it. All pods are its own."""
    kinds = "PriorityClass", "Node", "Service", "ReplicaSet", "StatefulSet", "Pod"
    given = dump.objects
    items = [item for kind in kinds for item in given if item["kind"] == kind]
    spaces = {item["metadata"].get("namespace", "default") for item in items}
    for name in sorted(spaces - {"default", "kube-system"}):
        yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
    for item in (own for own in items if not own["metadata"]["name"].startswith("system-")):
        del item["metadata"]["resourceVersion"]
        if item["kind"] == "Pod":
            item["spec"]["schedulerName"] = "default-scheduler"
        else:
            item["metadata"].pop("ownerReferences", None)
        if item["kind"] == "Service":
            item["spec"]["clusterIP"] = "None"
        yield item


def report():
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        print(f"\nThe real scheduler is skipped: {', '.join(missing)} is not on PATH.")
        return
    policy, dump = toolkit.policy("kube", preemption=False), toolkit.load(dump_of(500))
    print(f"\n{'in P':30}{'its filters and scores':>24}{'all its CPU':>13}{'ours':>8}")
    for name, scenario, objects in (
        ("the trace", trace(), trace().objects),
        ("a dump of 500 nodes", dump, list(as_manifests(dump))),
    ):
        pending = sum(o["kind"] == "Pod" and "nodeName" not in o["spec"] for o in objects)
        theirs, whole = time_of_real(objects, pending)
        ours = in_p(lambda own=scenario: toolkit.simulate(unshared(own), policy))
        print(f"{name:30}{theirs:24.3g}{whole:13.3g}{ours:8.2f}", flush=True)
