"""The fewest pods of lower priority whose removal makes room, by resources alone."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from toolkit.analysis.questions.case import Case
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Bools
from toolkit.model.units import PODS

Vector = tuple[int, ...]
MAX_COMBINATIONS = 5000  # on one node; beyond them the choice there is greedy


def fewest_victims(case: Case, removable: Sequence[PodState], allowed: Bools) -> list[PodState]:
    """For as many pods like the first misfit as the gang still needs. Empty if none would do."""
    assert case.misfit is not None
    resources = [name for name, amount in case.misfit.shape.request.items() if amount] + [PODS]
    need = tuple(case.cost(case.misfit, name) for name in resources)
    free = np.array([case.free(name) for name in resources]).T.tolist()
    scarce = case.scarce()
    on_node: dict[int, list[PodState]] = {node: [] for node in np.flatnonzero(allowed).tolist()}
    for pod in sorted(
        removable, key=lambda pod: (pod.priority, [pod.shape.request.get(r, 0) for r in scarce])
    ):
        on_node.get(pod.node, []).append(pod)
    alike = {case.replay.placer.rules.likeness(pod): pod for pod in removable}
    sizes = {key: tuple(case.cost(pod, name) for name in resources) for key, pod in alike.items()}
    wanted = max(case.minimum or 1, 1) - case.fit
    covers = cache(_covers)

    # A knapsack over nodes: cheapest[k] is the fewest victims that make room for k more pods.
    cheapest = np.full(wanted + 1, np.inf)
    cheapest[0] = 0
    steps = []
    for node, pods in on_node.items():
        vectors = tuple(sizes[case.replay.placer.rules.likeness(pod)] for pod in pods)
        options = covers(tuple(free[node]), need, vectors, wanted)
        before, choice = cheapest.copy(), np.zeros(wanted + 1, dtype=np.int64)
        for more, cover in enumerate(options, 1):
            total = before[np.maximum(np.arange(wanted + 1) - more, 0)] + len(cover)
            choice[total < cheapest] = more
            cheapest = np.minimum(cheapest, total)
        steps.append((pods, options, choice))
    victims: list[PodState] = []
    for pods, options, choice in reversed(steps if np.isfinite(cheapest[wanted]) else []):
        if more := int(choice[wanted]):
            victims += [pods[position] for position in options[more - 1]]
            wanted = max(wanted - more, 0)
    return victims


def _covers(free: Vector, need: Vector, victims: tuple[Vector, ...], most: int) -> list[list[int]]:
    """On one node: which victims to remove for 1, 2, ... more pods than fit there now."""
    fitting, found = min(room // amount for room, amount in zip(free, need)), []
    for count in range(fitting + 1, fitting + most + 1):
        gap = np.array(
            [count * amount - room for room, amount in zip(free, need)], dtype=np.float64
        )
        if not victims or (np.sum(victims, axis=0, dtype=np.float64) < gap).any():
            break
        found.append(_smallest_cover(gap, victims))
    return found


def _smallest_cover(gap: np.ndarray, victims: tuple[Vector, ...]) -> list[int]:
    sizes, left = np.array(victims, dtype=np.float64), gap.copy()
    greedy: list[int] = []
    while (left > 0).any():
        gain = (np.minimum(sizes, np.maximum(left, 0)) / np.maximum(gap, 1)).sum(axis=1)
        gain[greedy] = -1
        greedy.append(int(gain.argmax()))
        left -= sizes[greedy[-1]]
    stock = Counter(victims)
    for size in range(len(greedy) - 1, 0, -1):
        if comb(len(stock) + size - 1, size) > MAX_COMBINATIONS:
            break
        tries = (c for c in combinations_with_replacement(stock, size) if Counter(c) <= stock)
        better = next((c for c in tries if all(map(float.__le__, gap, map(sum, zip(*c))))), None)
        if better is None:
            break
        places = {kind: [i for i, other in enumerate(victims) if other == kind] for kind in better}
        greedy = [places[kind].pop(0) for kind in better]
    return greedy
