"""P: the time that plain NumPy takes to place the Alibaba trace, with one full pass a pod."""

import csv

import numpy as np

from toolkit.formats.traces import public


def trace_files():
    origin, files = public.TRACES["alibaba-2023"]
    return [public.fetch(origin, file) for file in files]


def amounts(path, gpu_column, slots):
    """A row for each line: millicores, bytes, GPUs and pod slots."""
    with path.open(newline="") as file:
        lines = list(csv.DictReader(file))
    table = np.array([[line[c] for c in ("cpu_milli", "memory_mib", gpu_column)] for line in lines])
    return np.column_stack([table.astype(np.int64) * [1, 2**20, 1], np.full(len(lines), slots)])


def trace_arrays():
    nodes, pods = trace_files()
    return amounts(nodes, "gpu", 110).T.copy(), amounts(pods, "num_gpu", 1)


def plain_loop(sizes, pods):
    """Each pod's node, or -1: LeastAllocated plus BalancedAllocation, and the first of equals."""
    taken, scored, nodes = np.zeros_like(sizes), sizes[:2], []
    for pod in pods:
        with_pod = taken + pod[:, None]
        feasible = (with_pod <= sizes).all(axis=0)
        total = ((scored - with_pod[:2]) * 100 // scored).sum(axis=0) // 2
        cpu, memory = with_pod[:2] / scored
        if pod[:2].any():
            total = total + ((1 - np.abs((cpu - memory) / 2)) * 100).astype(np.int64)
        best = int(np.where(feasible, total, -1).argmax())
        if feasible[best]:
            taken[:, best] += pod
        nodes.append(best if feasible[best] else -1)
    return nodes
