"""A gang in the cluster as a run left it: its members, how many would fit, and what is free."""

import copy
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np

from toolkit.analysis.fixes.lineage import Lineage
from toolkit.analysis.questions.cpu_sums import numa_rule
from toolkit.analysis.questions.subjects import Subject
from toolkit.cluster.pods import LIVE, RUNNING, WAITING, PodState
from toolkit.formats.text.wrappers import Raw
from toolkit.framework.plugin import Plugin
from toolkit.framework.trial import Trial, would_fit
from toolkit.framework.verdicts import Verdicts
from toolkit.kernels.amplification import amplify_one
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.notes import some_of
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code, Reason
from toolkit.model.sharing.queues import Standing
from toolkit.model.units import CPU, PODS
from toolkit.plugins.taints import CORDON
from toolkit.results.history import Life
from toolkit.results.replay import Replay
from toolkit.results.result import Result
from toolkit.workloads.workload import Workload


class Ends:
    """The cluster as a run left it, perhaps without some filters. Cases can share these."""

    def __init__(self, result: Result) -> None:
        self._result, self.lineage = result, Lineage(result.scenario.contents)
        self._shared: dict[frozenset[str], Replay] = {}

    def fresh(self, without: frozenset[str]) -> Replay:
        result = self._result
        policy = result.policy.without_filters(without) if without else result.policy
        return Replay(result.scenario.contents, policy, result.log).advance(result.end)

    def shared(self, without: frozenset[str] = frozenset()) -> Replay:
        if without not in self._shared:
            self._shared[without] = self.fresh(without)
        return self._shared[without]


class Case:
    """The subject in the cluster as the run left it, with its own holds given back."""

    def __init__(self, result: Result, subject: Subject, ends: Ends | None = None) -> None:
        self.result, self.subject, self._ends = result, subject, ends or Ends(result)
        self.minimum = subject.minimum(result)
        self.members = [life for life in subject.lives(result) if life.state in LIVE]
        self.standing = subject.standing(result)
        if self.standing and not (self.members or self.standing.admitted):
            self.members = self._members_to_be(self.standing)
            self.minimum = self.minimum if subject.is_gang else max(len(self.members), 1)
        self.running = sum(life.state is RUNNING for life in self.members)
        self.needed = max(self.minimum or 0, 1) - self.running
        self.lineage = self._ends.lineage
        self.suspended = [] if self.members or self.standing else self._suspended_owners()
        self.is_paused = bool(self.suspended) and subject.workload is not None
        self.replay = self._end_state()
        self.unstarted = self._prepare(self.replay)
        self.misfit: PodState | None = None
        self.verdicts: Verdicts | None = None
        self.failure: Reason | None = None  # of an attempt that ended in an error
        self.numa, self.fit = (
            numa_rule(self.replay.placer, next(iter(self.unstarted), None)),
            self.running,
        )
        with Trial(placer := self.replay.placer) as trial:
            for pod in self.unstarted:
                if trial.place(pod):
                    self.fit += 1
                elif self.misfit is None:
                    self.misfit, self.verdicts = pod, Verdicts(placer, pod)
                    self.failure = placer.failure
                    self.message = str(self.failure or self.verdicts.summary())

    @cached_property
    def workload(self) -> Workload | None:
        """The one that makes its pods, if that is in the input."""
        family, refusals = self.result.scenario.contents.family, self.result.history.refusals
        refs = [self.subject.workload, self.standing and self.standing.owner]
        refs += [life.pod.owner for life in self.members[:1]]
        refs += [ref for ref, own in refusals.items() if own.gang == self.subject.key]
        tops = (family.controller_of(ref) for ref in refs if ref)
        return next((family.workloads[ref] for ref in tops if ref in family.workloads), None)

    @property
    def titles(self) -> list[str]:
        return [self.workload.title] if self.workload else []

    @property
    def refused(self) -> int:
        """How many of its pods the API server turns away."""
        return refusal.pods if (refusal := self.subject.refusal(self.result)) else 0

    def whole(self) -> "Case":
        """As if it needed all its pods."""
        twin = copy.copy(self)
        twin.minimum, twin.needed = len(self.members), len(self.unstarted)
        return twin

    def _members_to_be(self, standing: Standing) -> list[Life]:
        """The pods that a workload will make once it is admitted."""
        workloads = self.result.scenario.contents.family.workloads
        workload = workloads.get(standing.owner) if standing.owner else None
        pods = [
            own.template._replace(key=f"{own.template.key}-{number}")
            for own in (workload.pod_sets if workload else ())
            for number in range(own.pods)
        ]
        classes = self._ends.shared().cluster.priority_class
        return [Life(pod, pod.priority or classes(pod.priority_class).value, 0) for pod in pods]

    def _suspended_owners(self) -> list[Raw]:
        def gangs_of(workload: Workload) -> list[str]:
            members = (replicas.template.membership for replicas in workload.replicas)
            return [workload.key, *[member.gang for member in members if member]]

        return [
            item.raw
            for item in self.result.scenario.contents.others
            if isinstance(item.value, Workload) and item.value.suspended
            if self.subject.key in gangs_of(item.value)
        ]

    def stuck(self) -> list[Pod]:
        """The pods that should have left long ago, from nodes on which it lacks room."""
        rejected = self.verdicts.rejected if self.verdicts else {}
        full = {int(n) for why, nodes in rejected.items() if why.resources for n in nodes}
        index, live = self.replay.cluster.nodes.index, self.replay.pods
        stuck = self.result.scenario.contents.stuck
        return [pod for pod in stuck if pod.key in live and index.get(pod.node or "") in full]

    def _end_state(self, without: frozenset[str] = frozenset()) -> Replay:
        """Its own, if it has holds to give back."""
        holds = any(life.state is WAITING for life in self.members)
        return self._ends.fresh(without) if holds else self._ends.shared(without)

    def _prepare(self, replay: Replay) -> list[PodState]:
        pods = [
            replay.pods.get(life.pod.key) or PodState(life.pod, life.priority, 0)
            for life in self.members
            if life.state is not RUNNING
        ]
        for pod in pods:
            if pod.node >= 0:
                replay.cluster.release(pod)
        return pods

    def fits_without(self, is_left_out: Callable[[Plugin], bool]) -> bool:
        plugins = self.replay.placer.of(self.unstarted[0]).rules.plugins
        relaxed = self._end_state(frozenset(r.name for r, plugin in plugins if is_left_out(plugin)))
        return would_fit(relaxed.placer, self._prepare(relaxed), self.needed)

    def claims(self) -> str:
        """The names of the first misfit's."""
        pods = [self.misfit.pod] if self.misfit else []
        keys = [mount.claim_of(pod.key) for pod in pods for mount in pod.mounts]
        keys += [entry.claim_of(pod.key) for pod in pods for entry in pod.claims]
        return some_of([key.partition("/")[2] for key in keys]) or "its disk"

    def allowed(self) -> Bools:
        """The nodes that the first misfit may use, were they empty."""
        allowed = self.replay.cluster.nodes.present.copy()
        barring = Code.FORBIDDEN, Code.STORAGE, Code.OWN_RULE
        for reason, nodes in self.verdicts.rejected.items() if self.verdicts else ():
            allowed[nodes] &= reason.curable or reason.code not in barring
        return allowed

    def lacking(self) -> list[str]:
        """As `scarce`, but on the nodes that are large enough for it, if any is."""
        if not (self.verdicts and self.misfit):
            return []
        cluster, counts = self.replay.cluster, Counter[str]()
        sizes = [cluster.resource(r).allocatable >= n for r, n in self.misfit.shape.request.items()]
        large = np.logical_and.reduce([cluster.nodes.present, *sizes])
        for reason, nodes in self.verdicts.rejected.items():
            counts.update(dict.fromkeys(reason.resources, int(large[nodes].sum())))
        return [name for name, count in counts.most_common() if count] or self.scarce()

    def scarce(self) -> list[str]:
        """The resources for which nodes turn the first misfit away, the commonest first."""
        if not (self.verdicts and self.misfit):
            return []
        asked = (PODS, *self.misfit.shape.request)
        return [name for name in self.verdicts.scarce() if name in asked]

    def free(self, resource: str) -> Ints:
        """(N,), with pinned CPUs at their amplified cost, and nothing on cordoned nodes."""
        cluster, numa = self.replay.cluster, self.numa if resource == CPU else None
        free = cluster.resource(resource).free - (numa.books.surplus if numa else 0)
        room: Ints = np.maximum(free, 0) * cluster.nodes.present
        if self.misfit and not any(t.tolerates(CORDON) for t in self.misfit.shape.tolerations):
            room[[bool(node and node.unschedulable) for node in cluster.nodes]] = 0
        return room

    def cost(self, pod: PodState, resource: str) -> int:
        """On the node where it is lowest."""
        present, numa = self.replay.cluster.nodes.present, self.numa
        amount = 1 if resource == PODS else pod.shape.request.get(resource, 0)
        if resource != CPU or numa is None or not present.any():
            return amount
        pins = numa.demand(pod.shape, pod.priority).wish
        return amplify_one(amount, numa.books.node_ratio[present].min()) if pins else amount
