"""The GPU packing experiment of Weng and others, "Beware of Fragmentation" (USENIX ATC 2023)."""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.formats.arguments import positive_number, whole_number
from toolkit.formats.collector import collector_paused
from toolkit.formats.limits import MAX_PODS
from toolkit.framework.placer import Placer
from toolkit.kernels.packing import WHOLE
from toolkit.model.doubts import Doubt
from toolkit.model.errors import InputError
from toolkit.model.nodes import Node
from toolkit.model.pods import Pod
from toolkit.model.shown import Shown
from toolkit.model.units import GPU
from toolkit.plugins.cards import cards_of
from toolkit.policies.catalogue import STORAGE_RULES
from toolkit.policies.policy import Policy
from toolkit.policies.routing import policy_for
from toolkit.progress import Progress
from toolkit.results.unknowns import ASSUME
from toolkit.run import check_scenario
from toolkit.scenario import Scenario


@dataclass(frozen=True, repr=False)
class Packing(Shown):
    """What `pack` returns: `allocated[k]` percent of the GPUs, once k percent were asked for.

    >>> import toolkit
    >>> len(pack(toolkit.example("two-jobs"), demand=1).allocated)
    101
    """

    policy: str
    allocated: tuple[float, ...]

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values."""
        return {"policy": self.policy, "allocated": list(self.allocated)}


def pack(
    scenario: Scenario,
    policy: str | Policy = "fgd",
    seed: int = 0,
    demand: float = 1.3,
    assume: bool = False,
) -> Packing:
    """Offer the pods to the empty cluster in a random order, up to `demand` times its GPUs.

    Once all have been offered, more are drawn from them. Gangs and times are ignored, and a pod
    that fits nowhere is dropped.

    >>> import toolkit
    >>> pack(toolkit.example("two-jobs"), "best-fit")
    best-fit allocates 100% of the GPUs at a demand of 130%
    """
    check_scenario(scenario)
    draw = random.Random(whole_number(seed, "seed"))
    demand, chosen = (
        positive_number(demand, "demand", 10),
        policy_for(scenario.contents, policy, assume),
    )
    doubts = [*chosen.doubts, *[d for pod in scenario.contents.templates for d in pod.doubts]]
    if scenario.contents.uses_volumes or scenario.contents.uses_devices:
        doubts.append(Doubt("It leaves out volumes and claims"))
    if doubts and not chosen.assume:
        raise InputError(f"the packing would be a guess. {doubts[0].reason}; {ASSUME}")
    chosen = chosen.without_filters(STORAGE_RULES)
    nodes = [item for item in scenario.items if type(item.value) is Node]
    draw.shuffle(nodes)  # ties go to the first node
    others = [item for item in scenario.items if type(item.value) is not Node]
    cluster = Cluster(Scenario(nodes + others).contents, chosen.settings)
    capacity = WHOLE * int(cluster.resource(GPU).allocatable.sum())
    pods = _arrivals(cluster.contents.templates, demand * capacity, draw)
    placer, placed = Placer(cluster, chosen, seed if chosen.random_ties else None), []
    with collector_paused(), Progress(chosen.name, len(pods)) as progress:
        for number, pod in enumerate(pods):
            placed.append(placer.place(PodState(pod, pod.priority or 0, number)))
            progress.update(number, "pods")
    sizes = np.array([_size(pod) for pod in pods]) * 100 / capacity
    steps, last = np.floor(sizes.cumsum() + 0.5).astype(np.int64), round(100 * demand)
    counts = np.bincount(steps, minlength=last + 1)
    means = np.bincount(steps, (sizes * placed).cumsum(), last + 1) / np.maximum(counts, 1)
    filled = np.maximum.accumulate(
        means[: last + 1]
    )  # a percent that no step lands on keeps the last
    return Packing(chosen.name, tuple(filled.round(4).tolist()))


def _size(pod: Pod) -> int:
    count, share = cards_of(pod.shape)
    return count * share


def _arrivals(pods: list[Pod], limit: float, draw: random.Random) -> list[Pod]:
    if not limit or not any(map(_size, pods)):
        raise InputError(f"pack needs nodes that have {GPU}, and pods that ask for it")
    shuffled, arrivals, asked = draw.sample(pods, len(pods)), [], 0
    while (
        asked := asked + _size(pod := shuffled.pop() if shuffled else draw.choice(pods))
    ) <= limit:
        arrivals.append(pod)
        if len(arrivals) > MAX_PODS:
            raise InputError(f"that demand takes more than the limit of {MAX_PODS:,} pods")
    return arrivals
