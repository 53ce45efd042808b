"""Why a gang has not started by the end of a run, and how many of its members would fit."""

import copy
import math
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np

from toolkit.analysis.fixes.lineage import Lineage
from toolkit.analysis.questions.cpu_sums import numa_rule
from toolkit.analysis.questions.subjects import Subject
from toolkit.analysis.questions.wording import bare, barrier, unmatched, why_so_few
from toolkit.cluster.found import unsettled
from toolkit.cluster.pods import LIVE, RUNNING, WAITING, PodState
from toolkit.cluster.residents import Residents
from toolkit.formats.edit.manifests import POD_GROUP_VERSIONS
from toolkit.formats.fields import Field
from toolkit.formats.kinds.objects import describe
from toolkit.formats.kinds.unmodelled import LOCAL_QUEUES
from toolkit.formats.text.wrappers import Raw
from toolkit.framework.plugin import Plugin
from toolkit.framework.trial import Trial, would_fit
from toolkit.framework.verdicts import Verdicts
from toolkit.kernels.amplification import amplify_one
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.doubts import Scope
from toolkit.model.notes import counted, some_of
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code, Reason
from toolkit.model.sharing.kueue import QUEUE_LABEL
from toolkit.model.sharing.queues import Standing
from toolkit.model.units import CPU, GPU, PODS, SECOND, format_amount, format_number
from toolkit.plugins.cards import CardLedger, cards_of
from toolkit.plugins.taints import CORDON, NodeUnschedulable
from toolkit.results.history import Life
from toolkit.results.reasons import why_untried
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

    def cause(self) -> tuple[str, str]:
        """The first that applies, and the same in plain words."""
        if (start := self.subject.start(self.result)) is not None and not self.is_paused:
            if doubt := self.subject.doubt(self.result):
                return "unknown", f"It would start, as far as the toolkit can tell. {doubt}"
            return "none", f"It started{f' at {format_number(start / SECOND)} s' * bool(start)}."
        if not self.result.policy.assume and (unseen := self._unseen()):
            return "unknown", unseen
        cause, words = self.obstacle()
        words += self._preemption()
        if stuck := [pod.key for pod in self.stuck()]:
            words += f" Stuck terminating, and still holding room: {some_of(stuck)}."
        return cause, words

    def _preemption(self) -> str:
        """What it has lost to that or to an eviction, or why it takes no room from others."""
        own = {life.pod.key for life in self.subject.lives(self.result)}
        if lost := [life for life in self.result.history.victims if life.pod.key in own]:
            last = lost[-1]
            assert last.removal is not None
            when = f"{format_number((last.end or 0) / SECOND)} s"
            why = str(last.removal).rstrip(".")
            return f" {last.pod.key} was {last.removal.verb} at {when}: {why}."
        pod, cluster = self.misfit, self.replay.cluster
        if pod and pod.pod.preempts is False and cluster.ledger(Residents).any_below(pod.priority):
            return " Pods of lower priority run, but its preemptionPolicy is Never."
        return ""

    def _unseen(self) -> str | None:
        """What is not modelled or not in the input, where that is all that there is to go by."""
        contents, pods = self.result.scenario.contents, [life.pod for life in self.members]
        if any("nodes" in dump.missing for dump in contents.dumps):
            return "The dump lacks nodes: run `toolkit dump` as a user who may list them."
        labels = [Field(raw)["metadata"]["labels"] for raw in self.suspended]
        is_held = any(QUEUE_LABEL in own for own in labels) or any(p.kueue.has_gate for p in pods)
        if is_held and contents.may_lack(LOCAL_QUEUES):
            return "Kueue holds it, and the input has no LocalQueues: `toolkit dump` fetches them."
        if not pods and self.subject.is_gang:
            own = Scope("gang", self.subject.key)
            return next((f"{d.reason}." for d in contents.doubts if d.scope == own), None)
        dumped = [pod.membership for pod in pods if pod.phase and pod.membership]
        version = POD_GROUP_VERSIONS.get(dumped[0].declared_by) if dumped else None
        if self.minimum is None and version:
            resource = f"podgroups.{version.partition('/')[0]}"
            if contents.may_lack(resource):
                lack = f"the input has no {resource}"
                return f"Its PodGroup may exist, but {lack}: `toolkit dump` fetches them."
        return None

    def obstacle(self) -> tuple[str, str]:
        if self.suspended:
            return "suspended", f"{some_of([*map(describe, self.suspended)])} is suspended."
        if refusal := self.subject.refusal(self.result):
            return (
                "quota",
                f"The API server refuses {counted(refusal.pods, 'pod')}: {refusal.reason}.",
            )
        own = self.standing
        if own and own.obstacle and own.obstacle.code is Code.RACKS:
            shortage = self._shortage()
            return (
                "shortage" if shortage else "fragmentation",
                f"{own.obstacle}. {shortage or ''}".strip(),
            )
        if own and own.obstacle and (own.obstacle.code is not Code.ROOM or not own.admitted):
            return "quota", f"{str(own.obstacle).rstrip('.')}. {self._shortage() or ''}".rstrip()
        gated = sum(pod.pod.gated for pod in self.unstarted)
        if gated and len(self.unstarted) - gated < self.needed:
            for pod in (pod.pod for pod in self.unstarted if pod.pod.refusal):
                why = why_untried(pod)
                return "quota" if why.code is Code.QUOTA else "constraint", f"{why}."
            return "suspended", f"Scheduling gates hold back {counted(gated, 'pod')} of it."
        if words := self._storage():
            return "storage", words
        if self.minimum is None:
            return (
                "undefined",
                f"Its pods name the gang, but there is no PodGroup {self.subject.key}.",
            )
        if len(self.members) < max(self.minimum, 1):
            few = why_so_few(self.workload) if self.workload else ""
            return "members", f"It needs {self.minimum} members, and has {len(self.members)}{few}."
        if self.fit - self.running >= self.needed:
            reasons, keys = self.result.reasons, [pod.key for pod in self.unstarted]
            keys = [key for key in keys if key in reasons]
            for why in (reasons[key] for key in keys if reasons[key].code is Code.RACKS):
                return (
                    "fragmentation",
                    f"The room is there, but not in one domain. {why.brief or why}.",
                )
            reason = next((reasons[key].sentence(key) for key in keys), "")
            return "queue", f"There is room for it, but the scheduler keeps it out: {reason}"
        holders = [p for p in unsettled(self.replay.pods) if p.state is WAITING and p.node >= 0]
        with Trial(self.replay.placer) as trial:
            trial.release(holders)
            if holders and trial.fits(self.unstarted, self.needed):
                gangs = {p.pod.membership.gang: None for p in holders if p.pod.membership}
                return "queue", f"It would fit, but {some_of([*gangs])} holds nodes while it waits."
        shortage = self._shortage()
        if words := self._constraint(cordons=bool(shortage)):
            return "constraint", words
        if shortage:
            return "shortage", shortage
        return "fragmentation", self._fragmentation()

    def _fits_without(self, is_left_out: Callable[[Plugin], bool]) -> bool:
        plugins = self.replay.placer.of(self.unstarted[0]).rules.plugins
        relaxed = self._end_state(frozenset(r.name for r, plugin in plugins if is_left_out(plugin)))
        return would_fit(relaxed.placer, self._prepare(relaxed), self.needed)

    def _storage(self) -> str | None:
        if not (self.verdicts and self.misfit) or self.fit - self.running >= self.needed:
            return None
        own = [
            why.text
            for why in (*self.verdicts.rejected, self.failure)
            if why and why.code is Code.STORAGE
        ]
        is_about_pod = self.verdicts.is_about_pod or self.failure
        if not own or not (is_about_pod or self._fits_without(lambda plugin: plugin.is_storage)):
            return None
        where = "" if is_about_pod else " on any node that has room"
        reasons = "; ".join(own[-1:] if self.failure else own)
        return f"It cannot have {self.claims()}{where}: {reasons}."

    def claims(self) -> str:
        """The names of the first misfit's."""
        pods = [self.misfit.pod] if self.misfit else []
        keys = [mount.claim_of(pod.key) for pod in pods for mount in pod.mounts]
        keys += [entry.claim_of(pod.key) for pod in pods for entry in pod.claims]
        return some_of([key.partition("/")[2] for key in keys]) or "its disk"

    def _constraint(self, *, cordons: bool) -> str | None:
        """`cordons` count only where the other nodes have too little room in total."""
        rejected = self.verdicts.rejected if self.verdicts else {}
        own_rules = {why.plugin for why in rejected if why.code is Code.OWN_RULE}

        def is_left_out(plugin: Plugin) -> bool:
            return (plugin.is_constraint or plugin.is_storage or plugin.name in own_rules) and (
                cordons or type(plugin) is not NodeUnschedulable
            )

        if not self.verdicts or not self._fits_without(is_left_out):
            return None
        roomy = self._roomy()
        barred = {why: nodes[roomy[nodes]] for why, nodes in rejected.items() if not why.resources}
        barred = {why: nodes for why, nodes in barred.items() if len(nodes)} or {
            why: nodes for why, nodes in rejected.items() if not why.resources
        }
        broken = dict.fromkeys(barrier(self.verdicts, *pair) for pair in barred.items())
        if missing := unmatched(self.verdicts):
            return f"There is room, but no node has a label that it selects: {'; '.join(missing)}."
        words = f"There is room, but not on nodes that it may use: {'; '.join(broken)}."
        if (usable := int(self.allowed().sum())) and (lacking := self.lacking()):
            words += f" On the {counted(usable, 'node')} that it may use, {lacking[0]} is short."
        asked = self.misfit.shape.request if self.misfit else {}
        for taint in (t for why in self.verdicts.rejected for t in why.taints if t.key in asked):
            adder = "A cluster with ExtendedResourceToleration, as managed ones have, would add"
            return f"{words} {adder} the toleration for {taint.key} itself."
        return words

    def _roomy(self) -> Bools:
        """The nodes that have room for the first misfit, whether or not it may use them."""
        assert self.misfit is not None
        cluster, asked = self.replay.cluster, self.misfit.shape.request.items()
        enough = [cluster.resource(name).free >= n for name, n in asked if n]
        roomy: Bools = np.logical_and.reduce([cluster.nodes.present, *enough])
        return roomy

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

    def _shortage(self) -> str | None:
        asked = [name for pod in self.unstarted for name in pod.shape.request]
        for resource in dict.fromkeys([*self.scarce(), *asked, PODS]):
            if self._need(resource) > sum(self.free(resource).tolist()):
                return self._lack_of(resource)
        if any(pod.shape.gpu_share for pod in self.unstarted):
            cluster = self.replay.cluster
            shares = sorted(math.prod(cards_of(pod.shape)) for pod in self.unstarted)
            cards = np.maximum(cluster.ledger(CardLedger).free, 0)[cluster.nodes.present]
            if (needs := sum(shares[: self.needed])) > (free := int(cards.sum())):
                amount, left = format_amount(GPU, needs / 1000), format_number(free / 1000)
                return f"It needs {amount} in shares, and all cards together have {left} free."
        return None

    def _need(self, resource: str) -> int:
        return sum(sorted(self.cost(pod, resource) for pod in self.unstarted)[: self.needed])

    def _lack_of(self, resource: str) -> str:
        usable = self.allowed()
        free, count = bare(resource, sum(self.free(resource)[usable].tolist())), int(usable.sum())
        nodes = f"the {counted(count, 'node')} that it may use {'has' if count == 1 else 'have'}"
        if count == self.replay.cluster.nodes.present.sum():
            nodes = "all nodes together have"
        needs = format_amount(resource, self._need(resource))
        return f"It needs {needs}, and {f'{nodes} {free} free' if count else 'may use no node'}."

    def _fragmentation(self) -> str:
        assert self.misfit is not None
        for resource in self.lacking():
            free, cost = self.free(resource) * self.allowed(), self.cost(self.misfit, resource)
            total = f"{format_amount(resource, sum(free.tolist()))} are free"
            if not self.allowed()[self.replay.cluster.nodes.present].all():
                total += f" on the {counted(int(self.allowed().sum()), 'node')} that it may use"
            if free.max() < cost:
                most, needs = bare(resource, int(free.max())), bare(resource, cost)
                return f"{total}, but no node has more than {most}; a pod needs {needs}."
            if (pods := int((free // max(cost, 1)).clip(max=self.needed).sum())) < self.needed:
                return f"{total}, but in pieces that hold only {pods} of that size."
        return f"The room is there in total, but not together where a pod needs it: {self.message}"
