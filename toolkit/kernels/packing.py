"""The scores of Weng and others, "Beware of Fragmentation" (USENIX ATC 2023).

`cards` is (N, C): the free thousandths of each GPU, and 0 for a card that a node lacks.
T counts the typical pods.
"""

from typing import NamedTuple

import numpy as np

from toolkit.kernels.arrays import Bools, Floats, Ints

WHOLE = 1000
CPU_SCALE, GPU_SCALE = 128_000, 8 * WHOLE  # the largest node of the paper's trace


class Typical(NamedTuple):
    """(T,) each. A pod without GPUs has 0 cards."""

    cpu: Ints
    cards: Ints
    share: Ints
    pods: Ints


def _percent(fraction: Floats) -> Ints:
    return (100 * fraction).astype(np.int64).clip(0, 100)


def best_fit(free_cpu: Ints, free_gpu: Ints, cpu: int, gpu: int) -> Ints:
    return _percent(1 - (free_cpu - cpu) / CPU_SCALE / 2 - (free_gpu - gpu) / GPU_SCALE / 2)


def dot_product(free_cpu: Ints, free_gpu: Ints, cpu: int, gpu: int) -> Ints:
    products = free_cpu / CPU_SCALE * (cpu / CPU_SCALE) + free_gpu / GPU_SCALE * (gpu / GPU_SCALE)
    return _percent(1 - products / 2)


def gpu_packing(cards: Ints, sizes: Ints, count: int, share: int) -> Ints:
    """Best a card that is in use, then a node that is in use, then the smallest idle node."""
    tightest = np.where(cards >= share, cards, WHOLE).min(axis=1)
    on_used_node = np.where(tightest < WHOLE, 100 - tightest // 100, max(50 - count, 33))
    idle = cards.sum(axis=1) == sizes * WHOLE
    return np.where(idle, np.maximum(33 - sizes, sizes).clip(max=100), on_used_node)


def gpu_clustering(free_gpu: Ints, alike: Ints, gpu_pods: Ints) -> Ints:
    """Best among pods of its own class. `alike` and `gpu_pods` count those on each node."""
    company = np.where(alike > 0, np.where(alike == gpu_pods, 75, 50), 25 * (gpu_pods == 0))
    points: Ints = np.maximum(25 * (GPU_SCALE - free_gpu) // GPU_SCALE, 0) + company
    return points


def fragmentation_descent(
    free_cpu: Ints, cards: Ints, allowed: Bools, typical: Typical, cpu: int, count: int, share: int
) -> Ints:
    """How much less free GPU the typical pods could not use, were the pod placed: 50 is no change.

    `allowed` is (N, T). The result is (N, C) for a share of a card, -1 where it does not fit that
    card, and otherwise (N, 1).
    """
    small = cards[:, :, None] < typical.share  # (N, C, T)
    crumbs, fitting = (cards[:, :, None] * small).sum(axis=1), (~small).sum(axis=1)
    total = cards.sum(axis=1)

    def unusable(cpu_left: Ints, total: Ints, crumbs: Ints, fitting: Ints) -> Floats:
        takes = allowed & (typical.cards > 0) & (cpu_left[:, None] >= typical.cpu)
        usable = takes[:, None, :] & (fitting >= typical.cards)
        weighted: Floats = (
            np.where(usable, crumbs, total[:, None, None]) @ typical.pods / typical.pods.sum()
        )
        return weighted

    before = unusable(free_cpu, total, crumbs[:, None], fitting[:, None])
    if count and share < WHOLE:
        left = (cards - share)[:, :, None]
        shrunk = left < typical.share
        crumbs_after = crumbs[:, None] - cards[:, :, None] * small + left * shrunk
        fitting_after = fitting[:, None] - (shrunk & ~small)
    else:
        crumbs_after, fitting_after = crumbs[:, None], fitting[:, None] - count
    after = unusable(free_cpu - cpu, total - count * share, crumbs_after, fitting_after)
    points = _percent(1 / (1 + np.exp(np.minimum(after - before, 1e5) / WHOLE)))
    return np.where(cards >= share, points, -1) if count and share < WHOLE else points
