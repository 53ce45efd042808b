"""Times as ratios to P, which is measured just before and just after, since machines drift."""

import gc
import resource
import time
from functools import cache

from tests.benchmarks.yardstick import plain_loop, trace_arrays


def seconds(work):
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def yardstick():
    arrays = cache(trace_arrays)()
    return seconds(lambda: plain_loop(*arrays))


def in_p(work, repeats=5):
    """The best time of `work` over the best P, taken in turns. Long work is repeated less."""
    ours, plain = [], [yardstick()]
    while len(ours) < repeats and sum(ours) < 8:
        ours.append(seconds(work))
        plain.append(yardstick())
    return min(ours) / min(plain)


def peak_megabytes():
    """Of this process, with the interpreter and the input. Linux counts in kB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
