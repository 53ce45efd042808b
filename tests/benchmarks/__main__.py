"""`make bench`. ARGS picks parts (targets, growth, real, browser), or targets by their words."""

import importlib
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import toolkit
from tests.benchmarks.measuring import yardstick
from tests.benchmarks.targets import TARGETS, measure

PARTS = ("growth", "browser", "real")


def import_time(code):
    def once():
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True)
        return time.perf_counter() - start

    return min(once() for _ in range(7))


def report_targets(names):
    print(f"P is {min(yardstick() for _ in range(3)):.2f} s.\n")
    print(f"{'work':50}{'P':>8}{'target':>8}{'peak MB':>9}")
    for name in names:
        # A fresh process for each, so that its peak memory is its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            ratio, peak = pool.submit(measure, name).result()
        most, megabytes, _ = TARGETS[name]
        met = ratio <= (most or ratio) and peak <= (megabytes or peak)
        verdict = "" if not (most or megabytes) else "met" if met else "MISSED"
        print(f"{name:50}{ratio:8.3g}{most or '-':>8}{peak:9.0f}  {verdict}", flush=True)


def report_imports():
    numpy = import_time("import numpy")
    bare, used = (
        import_time(f"import toolkit{more}") / numpy for more in ("", "; toolkit.simulate")
    )
    verdict = "met" if bare <= 2 else "MISSED"
    print(f"import toolkit: {bare:.1f} times import numpy, {verdict}; with the engine: {used:.1f}")


if __name__ == "__main__":
    os.environ["TOOLKIT_PROGRESS"] = "0"
    wanted = sys.argv[1:] or ["targets", *PARTS]
    try:
        if chosen := [n for n in TARGETS if "targets" in wanted or any(w in n for w in wanted)]:
            report_targets(chosen)
        if "targets" in wanted:
            report_imports()
        for part in (part for part in PARTS if part in wanted):
            importlib.import_module(f"tests.benchmarks.{part}").report()
    except toolkit.InputError as error:
        sys.exit(str(error))
