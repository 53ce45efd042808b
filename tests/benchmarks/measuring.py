"""Times as ratios to P, which is measured just before and just after, since machines drift."""

import gc
import resource
import time
from functools import cache
from statistics import median

from tests.benchmarks.yardstick import plain_loop, trace_arrays

_arrays = cache(trace_arrays)


def seconds(work):
    gc.collect()
    start = time.process_time()
    kept = work()  # freeing it is no part of the work
    spent = time.process_time() - start
    del kept
    return spent


def yardstick():
    arrays = _arrays()
    return seconds(lambda: plain_loop(*arrays))


def in_p(work, repeats=9):
    """The median of several runs, each over the P around it. Long work is repeated less."""
    ratios, spent, before = [], 0, yardstick()
    while len(ratios) < repeats and (len(ratios) < 3 or spent < 8):
        spent += (ours := seconds(work))
        after = median(yardstick() for _ in range(1 if ours < 2 else 3))
        ratios.append(2 * ours / (before + after))
        before = after
    return median(ratios)


def peak_megabytes():
    """Of this process, with the interpreter and the input. Linux counts in kB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
