"""The most that any scheduler could admit at once, by integer programming."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from toolkit.analysis.studies.program import BOUND_ONLY, Kind, Problem, solve
from toolkit.analysis.studies.usage import amount_of, check_resource
from toolkit.cluster.pods import RUNNING, PodState
from toolkit.cluster.roster import Roster
from toolkit.formats.arguments import positive_number
from toolkit.framework.placer import Placer
from toolkit.model.nodes import Node, Topology
from toolkit.model.pods import CpuWish
from toolkit.model.settings import FitArguments
from toolkit.model.shown import Shown
from toolkit.model.units import GPU, PODS, display_unit
from toolkit.plugins.resources import NodeResourcesFit
from toolkit.policies import catalogue
from toolkit.policies.routing import policy_for
from toolkit.results.result import Result
from toolkit.run import Simulation, check_scenario
from toolkit.scenario import Scenario

_KEPT_RULES = ("NodeUnschedulable", "TaintToleration", "NodeAffinity")
RELAXED = (
    "It ignores time, priority, gang groups, ports, pod affinity, spreading, NUMA zones and the "
    "amplified cost of pinned CPUs, and pools the GPU cards of each node."
)


@dataclass(frozen=True, repr=False)
class Optimum(Shown):
    """What `optimum` returns. `status` is `optimal`, `time limit` or `bound only`.

    No admission can exceed `bound`. `value` is the best that was found; it is None for a scenario
    that is too large, or has a rule that the program leaves out.

    >>> import toolkit
    >>> optimum(toolkit.example("two-jobs")).to_dict()["status"]
    'optimal'
    """

    resource: str
    value: float | None
    bound: float
    status: str
    _jobs: tuple[tuple[int, dict[str, float]], ...]  # how many pods each needs, and their worth

    def admitted(self, result: Result) -> float:
        """What a run has admitted by the same count: only gangs that have their minimum.

        >>> import toolkit
        >>> scenario = toolkit.example("two-jobs")
        >>> optimum(scenario).admitted(toolkit.simulate(scenario, "kube"))
        0.0
        """
        running = {key for key, life in result.history.pods.items() if life.state is RUNNING}
        worths = (
            (needed, [pods[key] for key in pods if key in running]) for needed, pods in self._jobs
        )
        return math.fsum(math.fsum(worth) for needed, worth in worths if len(worth) >= needed)

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values, with the constraints that were relaxed."""
        figures = {"value": self.value, "bound": self.bound, "status": self.status}
        return {"resource": self.resource, **figures, "notes": [RELAXED]}


def optimum(scenario: Scenario, *, resource: str | None = None, time_limit: float = 10) -> Optimum:
    """The most of `resource` that the pods pending at time 0 could be given, gangs whole.

    By default that is GPUs, or CPUs where no pod asks for GPUs. Running pods stay where they
    are. Past the size that docs/research.md states, only the bound is worked out.

    >>> import toolkit
    >>> optimum(toolkit.example("two-jobs")).value
    4.0
    """
    check_scenario(scenario)
    kube = policy_for(scenario.contents, "kube")
    rules = tuple(rule._replace(weight=0) for rule in kube.rules if rule.name in _KEPT_RULES)
    with_gangs = catalogue.POLICIES["koordinator"].program  # so that operators write PodGroups
    run = Simulation(scenario, replace(kube, rules=rules, program=with_gangs, profiles={}), until=0)
    resource, placer = check_resource(run.result, resource), run.schedulers[0].moves.placer
    jobs, scale = _pending_jobs(run.roster), display_unit(resource)[0]
    value, bound, status = solve(
        _problem(placer, jobs, resource), positive_number(time_limit, "time_limit", 10**6)
    )
    if kube.doubts or kube.profiles or _is_relaxed(run.roster, jobs):
        value, status = None, BOUND_ONLY
    per_unit = scale * _fineness(resource)
    worths = tuple(
        (n, {p.key: amount_of(p.shape, resource) / scale for p in pods}) for n, pods in jobs
    )
    return Optimum(
        resource, None if value is None else value / per_unit, bound / per_unit, status, worths
    )


def _is_relaxed(roster: Roster, jobs: list[tuple[int, list[PodState]]]) -> bool:
    """Whether a rule that the program leaves out could put its best out of reach."""
    contents, pending = roster.cluster.contents, [pod for _, pods in jobs for pod in pods]
    present = [*pending, *roster.cluster.placed]
    specs = [pod.gang.spec for pod in pending if pod.gang and pod.gang.spec]
    return bool(
        contents.doubts
        or any(pod.pod.doubts or pod.shape.ports for pod in pending)
        or any(pod.pod.mounts or pod.pod.disks or pod.pod.claims for pod in pending)
        or any(spread.hard for pod in pending for spread in pod.pod.spread)
        or any(pod.pod.affinity and pod.pod.affinity.required for pod in pending)
        or any(pod.pod.affinity and pod.pod.affinity.forbidden for pod in present)
        or any(pod.shape.gpu_share or pod.shape.cpu_wish != CpuWish() for pod in present)
        or any(node.numa_policy or node.bind or node.reserved for node in contents.ever(Node))
        or any(t.numa_policy or t.full_cores_only for t in contents.ever(Topology))
        or any(spec.group or sum(spec.min_per_role.values()) for spec in specs)
    )


def _fineness(resource: str) -> int:
    return 1000 if resource == GPU else 1  # shares of a card are whole numbers then


def _pending_jobs(roster: Roster) -> list[tuple[int, list[PodState]]]:
    jobs = [(1, [pod]) for pod in roster.pods.values() if pod.can_be_tried and not pod.gang]
    for gang in roster.gangs.values():
        if gang.spec and (pods := [pod for pod in gang.unstarted if pod.can_be_tried]):
            begun = gang.running or gang.succeeded  # some schedulers then ask for no quorum
            jobs.append((1 if begun else max(gang.spec.min_member, 1), pods))
    return jobs


def _problem(placer: Placer, jobs: list[tuple[int, list[PodState]]], resource: str) -> Problem:
    cluster, likeness_of = placer.cluster, placer.rules.likeness
    examples = {likeness_of(pod): pod for _, pods in jobs for pod in pods}
    numbers: dict[Hashable, int] = {likeness: n for n, likeness in enumerate(examples)}
    shapes = [pod.shape for pod in examples.values()]
    fit = placer.profile.arguments.get(NodeResourcesFit.name, FitArguments())
    asked = {name for shape in shapes for name in shape.request} | {GPU, PODS}
    names = sorted(name for name in asked if not fit.ignores(name))

    def amounts(name: str) -> list[int]:
        return [round(amount_of(shape, name) * _fineness(name)) for shape in shapes]

    free = np.array([cluster.resource(name).free * _fineness(name) for name in names])
    for pod in cluster.placed if GPU in names else ():
        free[names.index(GPU), pod.node] -= pod.shape.gpu_share
    makeups = (Counter(numbers[likeness_of(pod)] for pod in pods) for _, pods in jobs)
    kinds = Counter(Kind(n, tuple(sorted(makeup.items()))) for (n, _), makeup in zip(jobs, makeups))
    allowed = [placer.cache.row(pod).totals >= 0 for pod in examples.values()]
    return Problem(
        requests=np.array([amounts(name) for name in names], dtype=np.int64),
        worth=np.array(amounts(resource), dtype=np.int64),
        free=np.maximum(free, 0),
        allowed=np.array(allowed, dtype=np.bool_).reshape(len(shapes), cluster.size),
        jobs=kinds,
    )
