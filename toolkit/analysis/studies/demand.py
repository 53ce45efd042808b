"""What a workload asks of its cluster, before any policy is chosen."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from toolkit.analysis.studies.usage import amount_of
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PodState
from toolkit.framework.placer import Placer
from toolkit.framework.trial import would_fit
from toolkit.model.nodes import Node, Topology
from toolkit.model.programs import SCHEDULER_PLUGINS, Program
from toolkit.model.shown import Shown
from toolkit.model.units import GPU
from toolkit.policies import catalogue
from toolkit.policies.policy import Policy
from toolkit.policies.routing import policy_for
from toolkit.results.history import Job
from toolkit.run import check_scenario, simulate
from toolkit.scenario import Scenario


@dataclass(frozen=True, repr=False)
class Demand(Shown):
    """What `demand` returns. A `load` above 1 means that the queue must grow.

    >>> import toolkit
    >>> demand(toolkit.example("two-jobs")).never_fit
    ()
    """

    load: dict[str, float]
    never_fit: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values."""
        return {"load": dict(self.load), "never_fit": list(self.never_fit)}


def demand(
    scenario: Scenario, policy: str | Policy = catalogue.DEFAULT, assume: bool = False
) -> Demand:
    """The offered load of each resource, and the jobs that do not fit even the empty cluster.

    The load is the work asked for, over what the nodes offer between the first arrival and the
    last. If all pods arrive at once, it is their requests over the nodes' allocatable. Neither
    answer rests on a pod's starting, so `assume` leaves them as they are.

    >>> import toolkit
    >>> round(demand(toolkit.synthetic_trace(load=0.8)).load["nvidia.com/gpu"], 1)
    0.8
    """
    check_scenario(scenario)
    chosen, contents = policy_for(scenario.contents, policy, assume), scenario.contents
    # With no rule, every pod starts as it arrives, and so controllers make all their pods.
    with_gangs = Program(pod_group_api=SCHEDULER_PLUGINS)
    unhindered = replace(catalogue.policy("kube"), rules=(), program=with_gangs)
    history = simulate(scenario, unhindered).history
    placer = Placer(
        Cluster(contents, chosen.settings), chosen.without_filters(catalogue.STORAGE_RULES)
    )
    for event in contents.events:
        if type(event.change) in (Node, Topology):
            placer.cluster.put(event.change)
    lives = [life for life in history.lives if not life.pod.ended]
    last = max([life.created for life in lives], default=0)
    span = last - min([life.created for life in lives], default=0)
    shapes = {life.pod.shape: None for life in lives}
    resources = {
        name for shape in shapes for name in (*shape.request, GPU) if amount_of(shape, name)
    }
    times = [
        (last if life.end is None else life.end) - life.created if span else 1 for life in lives
    ]
    load = {}
    for name in sorted(resources):
        work = sum(amount_of(life.pod.shape, name) * time for life, time in zip(lives, times))
        offered = sum(placer.cluster.resource(name).allocatable.tolist()) * (span or 1)
        load[name] = work / offered if offered else float("inf")
    known: dict[Hashable, bool] = {}
    return Demand(load, tuple(job.key for job in history.jobs if not _fits(placer, job, known)))


def _fits(placer: Placer, job: Job, known: dict[Hashable, bool]) -> bool:
    pods = [PodState(life.pod, life.priority, age) for age, life in enumerate(job.lives)]
    key = job.minimum, *[(placer.rules.likeness(p), p.pod.affinity, p.pod.spread) for p in pods]
    if key not in known:
        known[key] = would_fit(placer, pods, job.minimum)
    return known[key]
