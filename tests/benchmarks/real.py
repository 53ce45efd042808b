"""The real kube-scheduler on the same trace, where it is installed."""

import re
import shutil
import time
from functools import partial
from statistics import median

import toolkit
from tests.benchmarks.measuring import in_p, yardstick
from tests.benchmarks.targets import trace
from tests.real.control_plane import PROGRAMS, control_plane

ALGORITHM = "scheduler_scheduling_algorithm_duration_seconds"
TARGET = 100


def figure(metrics, name):
    return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", metrics, flags=re.MULTILINE)))


def report():
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        print(f"\nThe real scheduler is skipped: {', '.join(missing)} is not on PATH.")
        return
    scenario = trace()
    pods = sum(item["kind"] == "Pod" for item in scenario.objects)
    before = [yardstick() for _ in range(3)]
    with control_plane(niceness=19) as real:
        for item in scenario.objects:
            real.create(item)
        with real.scheduler({}) as scheduler:
            while figure(metrics := scheduler.text("GET", "/metrics"), f"{ALGORITHM}_count") < pods:
                time.sleep(1)
    each = figure(metrics, f"{ALGORITHM}_sum") / figure(metrics, f"{ALGORITHM}_count")
    theirs = each * pods / median(before + [yardstick() for _ in range(3)])
    ours = in_p(partial(toolkit.simulate, scenario, "kube"))
    print(
        f"\nkube-scheduler's filtering and scoring: {1000 * each:.1f} ms a pod, {theirs:.0f} P "
        f"({figure(metrics, 'process_cpu_seconds_total'):.0f} s of CPU). Ours: {ours:.2f} P, "
        f"{theirs / ours:.0f} times faster: {'met' if theirs / ours >= TARGET else 'MISSED'}"
    )
