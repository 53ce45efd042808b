"""The integer program behind `optimum`: how many pods of each of S shapes go on each node."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from toolkit.kernels.arrays import Bools, Ints

# HiGHS overruns its time limit on large models, so their size is capped first.
MAX_EXACT, MAX_POOLED = 4_000, 100_000  # shapes × nodes, and shapes × kinds of node
OPTIMAL, TIME_LIMIT, BOUND_ONLY = "optimal", "time limit", "bound only"


class Kind(NamedTuple):
    """Jobs that are alike."""

    needed: int
    pods: tuple[tuple[int, int], ...]  # each shape, and how many pods have it


class Problem(NamedTuple):
    requests: Ints  # (R, S)
    worth: Ints  # (S,)
    free: Ints  # (R, N)
    allowed: Bools  # (S, N)
    jobs: Mapping[Kind, int]


def solve(problem: Problem, time_limit: float) -> tuple[int | None, int, str]:
    """The value, the bound and the status."""
    if not problem.allowed.any() or not problem.worth.any():
        return 0, 0, OPTIMAL
    # In units of the requests' common divisor, the solver's tolerance cannot hide an overflow.
    divisors = np.maximum(np.gcd.reduce(problem.requests, axis=1), 1)[:, None]
    requests, free = problem.requests // divisors, problem.free // divisors
    unit = int(np.gcd.reduce(problem.worth))
    problem = problem._replace(requests=requests, free=free, worth=problem.worth // unit)
    if problem.allowed.size > MAX_EXACT:
        return None, unit * _pooled_bound(problem), BOUND_ONLY
    found = _program(problem, free, _copies(problem), whole=True, time_limit=time_limit)
    if found.x is None:
        return None, unit * _pooled_bound(problem), BOUND_ONLY
    bound = math.floor(-found.mip_dual_bound + 1e-6)
    placed = found.x[: problem.allowed.size].round().astype(np.int64).reshape(problem.allowed.shape)
    if (requests @ placed > free).any():
        return None, unit * bound, BOUND_ONLY
    value = int(problem.worth @ placed.sum(axis=1))
    return unit * value, unit * max(bound, value), OPTIMAL if value >= bound else TIME_LIMIT


def _copies(problem: Problem) -> Ints:
    """(S, N): how many pods of each shape each node could take alone."""
    copies = np.where(problem.allowed, np.iinfo(np.int32).max, 0)
    for asked, free in zip(problem.requests, problem.free):
        copies[asked > 0] = np.minimum(copies[asked > 0], free // asked[asked > 0, None])
    return copies


def _pooled_bound(problem: Problem) -> int:
    """The linear relaxation, with nodes that are alike as one; if too many differ, all as one."""
    resources = len(problem.free)
    traits = np.vstack([problem.free, np.packbits(problem.allowed, axis=0)])
    _, firsts, counts = np.unique(traits, axis=1, return_index=True, return_counts=True)
    alike = problem._replace(free=problem.free[:, firsts], allowed=problem.allowed[:, firsts])
    pools = np.vstack([alike.free, _copies(alike)]).astype(np.float64) * counts
    if alike.allowed.size > MAX_POOLED:
        pools = pools.sum(axis=1, keepdims=True)
    found = _program(problem, pools[:resources], pools[resources:], whole=False)
    return math.floor(-float(found.fun) * (1 + 1e-9) + 1e-6)


def _program(problem: Problem, free: Any, copies: Any, *, whole: bool, **options: float) -> Any:
    """Variables: pods by shape and node; then for each kind, its jobs and their pods by shape."""
    from scipy import optimize, sparse

    shapes, nodes = copies.shape
    upper = copies.ravel().tolist()
    # Each row is at most 0. The first S say that a shape's placed pods are its admitted ones.
    cells = [(s, s * nodes + n, 1) for s in range(shapes) for n in range(nodes)]
    rows = shapes
    for kind, count in problem.jobs.items():
        admitted, quorum = len(upper), rows
        upper.append(count)
        cells.append((quorum, admitted, kind.needed))
        for rows, (shape, size) in enumerate(kind.pods, quorum + 1):
            members = len(upper)
            upper.append(count * size)
            cells += (
                (shape, members, -1),
                (quorum, members, -1),
                (rows, members, 1),
                (rows, admitted, -size),
            )
        rows += 1
    row, column, value = zip(*cells)
    gangs = sparse.coo_array((value, (row, column)), shape=(rows, len(upper)), dtype=np.float64)
    scale = np.maximum(problem.requests.max(axis=1, keepdims=True) / 1e4, 1)
    room = sparse.coo_array(sparse.kron(problem.requests / scale, sparse.eye_array(nodes)))
    room.resize((room.shape[0], len(upper)))
    lowest = np.where(np.arange(rows) < shapes, 0, -np.inf)
    return optimize.milp(
        -np.pad(np.repeat(problem.worth, nodes), (0, len(upper) - copies.size)),
        integrality=np.full(len(upper), whole),
        bounds=optimize.Bounds(0, upper),
        constraints=[
            optimize.LinearConstraint(gangs, lowest, 0),
            optimize.LinearConstraint(room, ub=(free / scale).ravel()),
        ],
        options={"mip_rel_gap": 0, **options},
    )
