"""Why a gang has not started by the end of a run, and how many of its members would fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from toolkit.analysis.fixes.lineage import Lineage
from toolkit.analysis.questions.cpu_sums import numa_rule
from toolkit.cluster.pods import DELETED, LIVE, RUNNING, WAITING, PodState
from toolkit.formats.edit.manifests import POD_GROUP_VERSIONS
from toolkit.formats.fields import Field
from toolkit.formats.kinds.objects import describe
from toolkit.formats.kinds.unmodelled import LOCAL_QUEUES
from toolkit.formats.text.wrappers import Raw
from toolkit.framework.plugin import Plugin
from toolkit.framework.trial import Trial, would_fit
from toolkit.framework.verdicts import Verdicts
from toolkit.kernels.amplification import amplify_one
from toolkit.kernels.arrays import Ints
from toolkit.model.doubts import Scope
from toolkit.model.events import Ref
from toolkit.model.notes import counted, some_of
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code, Reason
from toolkit.model.sharing.kueue import QUEUE_LABEL
from toolkit.model.sharing.queues import Standing
from toolkit.model.sharing.quotas import Refusal
from toolkit.model.units import CPU, PODS, SECOND, display_unit, format_amount, format_number
from toolkit.plugins.taints import CORDON, NodeUnschedulable
from toolkit.results.history import Life
from toolkit.results.reasons import why_untried
from toolkit.results.replay import Replay
from toolkit.results.result import Result
from toolkit.results.workloads import standings_of
from toolkit.scenario import resolve
from toolkit.workloads.workload import Workload


class Subject(NamedTuple):
    """A gang, a pod that has none, or a workload that has none and needs all its pods."""

    key: str
    is_gang: bool
    workload: Ref | None = None

    def lives(self, result: Result) -> list[Life]:
        pods = result.history.pods
        if self.is_gang:
            return [life for life in pods.values() if life.gang == self.key]
        if self.workload:
            lives = [life for life in _owned(result).get(self.workload, ()) if not _is_over(life)]
            return [life for life in lives if not life.removal] or lives
        return [pods[self.key]] if self.key in pods else []

    def minimum(self, result: Result) -> int | None:
        if not self.is_gang:
            return max(sum(life.state in LIVE for life in self.lives(result)), 1)
        spec = result.history.specs.get(self.key)
        return spec.min_member if spec else None

    def _needed(self, result: Result) -> int:
        needed = result.history.minimums.get(self.key) if self.is_gang else None
        return needed or max(len(self.lives(result)), 1)

    def start(self, result: Result) -> int | None:
        """When its minimum had started, be it only by a guess. Victims do not count."""
        ran = [life for life in self.lives(result) if life.start is not None or life.pod.ended]
        starts, needed = (
            sorted(life.start or 0 for life in ran if not life.removal),
            self._needed(result),
        )
        is_whole = len(starts) >= needed and (self.is_gang or not self.refusal(result))
        return starts[needed - 1] if is_whole else None

    def refusal(self, result: Result) -> Refusal | None:
        """Why some of its pods do not even exist."""
        for ref, refusal in result.history.refusals.items():
            owners = result.scenario.contents.family.line_of(ref)
            if refusal.gang == self.key if self.is_gang else self.workload in owners:
                return refusal
        return None

    def standing(self, result: Result) -> Standing | None:
        """With the queue that manages it, if one does."""
        history, lives = result.history, self.lives(result)
        by_owner = standings_of(history, result.scenario.contents)
        owners = [self.workload] if self.workload else [life.pod.owner for life in lives[:1]]
        found = [history.standings.get(self.key), *[by_owner.get(ref) for ref in owners if ref]]
        return min(filter(None, found), key=lambda own: own.admitted, default=None)

    def has_started(self, result: Result) -> bool:
        return self.start(result) is not None

    def doubt(self, result: Result) -> str | None:
        """Why it may not start after all."""
        lives = self.lives(result)
        sure = sum((life.start is not None or life.pod.ended) and not life.doubt for life in lives)
        doubts = sorted(filter(None, (life.doubt for life in lives)), key=len)  # not a partner's
        return doubts[0] if doubts and sure < self._needed(result) else None


def subject_named(result: Result, name: str) -> Subject:
    """A gang, a pod (which stands for its gang), or a workload, perhaps as `job.batch/NAME`."""
    history, workloads, owned = result.history, result.scenario.contents.workloads, _owned(result)
    suspended = {workload.ref for workload in workloads if workload.suspended}
    queued = {own.owner: key for key, own in history.standings.items() if own.owner}
    refs = dict.fromkeys([*owned, *suspended, *history.refusals, *queued])
    owners = {ref.key: ref for ref in reversed(refs)}
    owners |= {w.title: w.ref for w in workloads if w.ref in refs}
    key = resolve("gang or pod", name, [*history.gangs, *history.pods, *owners])
    if key in history.gangs:
        return Subject(key, True)
    owner = None if key in history.pods else owners[key]
    lives = owned.get(owner, []) if owner else [history.pods[key]]
    life = min(lives, key=lambda x: (x.pod.ended, x.start is not None, not x.doubt), default=None)
    if life and life.gang and not (owner in suspended and life.pod.ended):
        return Subject(life.gang, True)
    if owner and not lives and queued.get(owner) in history.gangs:
        return Subject(queued[owner], True)
    return Subject(owner.key if owner else key, False, owner)


def _owned(result: Result) -> dict[Ref, list[Life]]:
    """The pods under each owner, be it in the input or not."""
    family = result.scenario.contents.family
    owned: dict[Ref, list[Life]] = {}
    for life in result.history.pods.values():
        owners, tag = family.line_of(life.pod.owner), life.pod.labels.get("pod-template-hash")
        if tag and [owner.kind for owner in owners] == ["ReplicaSet"]:  # both are missing
            owners = [*owners, Ref("Deployment", owners[0].key.removesuffix(f"-{tag}"))]
        for owner in owners:
            owned.setdefault(owner, []).append(life)
    return owned


def _is_over(life: Life) -> bool:
    """Whether it failed, or was given up before it could start."""
    dropped = life.pod.terminating or (life.start is None and life.state == DELETED)
    return dropped or life.pod.phase == "Failed"


class Case:
    """The subject in the cluster as the run left it, with its own holds given back."""

    def __init__(self, result: Result, subject: Subject) -> None:
        self.result, self.subject = result, subject
        self.minimum = subject.minimum(result)
        self.members = [life for life in subject.lives(result) if life.state in LIVE]
        self.standing = subject.standing(result)
        if self.standing and not (self.members or self.standing.admitted):
            self.members = self._members_to_be(self.standing)
            self.minimum = self.minimum if subject.is_gang else max(len(self.members), 1)
        self.running = sum(life.state is RUNNING for life in self.members)
        self.needed = max(self.minimum or 0, 1) - self.running
        self.lineage = Lineage(result.scenario.contents)
        self.suspended = [] if self.members or self.standing else self._suspended_owners()
        self.is_paused = bool(self.suspended) and subject.workload is not None
        self.replay = result.replay()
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

    def _members_to_be(self, standing: Standing) -> list[Life]:
        """The pods that a workload will make once it is admitted."""
        workloads = self.result.scenario.contents.family.workloads
        workload = workloads.get(standing.owner) if standing.owner else None
        pods = [
            own.template._replace(key=f"{own.template.key}-{number}")
            for own in (workload.pod_sets if workload else ())
            for number in range(own.pods)
        ]
        classes = self.result.replay().advance(self.result.end).cluster.priority_class
        return [Life(pod, pod.priority or classes(pod.priority_class).value, 0) for pod in pods]

    def _suspended_owners(self) -> list[Raw]:
        def gangs_of(workload: Workload) -> list[str]:
            members = (replicas.template.membership for replicas in workload.replicas)
            return [workload.key, *[member.gang for member in members if member]]

        return [
            item.raw
            for item in self.result.scenario.items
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

    def _prepare(self, replay: Replay) -> list[PodState]:
        replay.advance(self.result.end)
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
        cause, words = self._obstacle()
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
        pod, placed = self.misfit, self.replay.cluster.placed
        if pod and pod.pod.preempts is False and any(p.priority < pod.priority for p in placed):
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

    def _obstacle(self) -> tuple[str, str]:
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
            return "members", f"It needs {self.minimum} members, and has {len(self.members)}."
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
        holders = [p for p in self.replay.cluster.placed if p.state is WAITING]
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
        policy, plugins = self.result.policy, self.replay.placer.of(self.unstarted[0]).rules.plugins
        names = {rule.name for rule, plugin in plugins if is_left_out(plugin)}
        relaxed = Replay(
            self.result.scenario.contents, policy.without_filters(names), self.result.log
        )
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
        pod = self.misfit.pod
        keys = [mount.claim_of(pod.key) for mount in pod.mounts]
        keys += [entry.claim_of(pod.key) for entry in pod.claims]
        names = some_of([key.partition("/")[2] for key in keys]) or "its disk"
        where = "" if is_about_pod else " on any node that has room"
        return f"It cannot have {names}{where}: {'; '.join(own[-1:] if self.failure else own)}."

    def _constraint(self, *, cordons: bool) -> str | None:
        """`cordons` count only where the other nodes have too little room in total."""

        def is_left_out(plugin: Plugin) -> bool:
            return (plugin.is_constraint or plugin.is_storage) and (
                cordons or type(plugin) is not NodeUnschedulable
            )

        if not self.verdicts or not self._fits_without(is_left_out):
            return None
        broken = dict.fromkeys(why.text for why in self.verdicts.rejected if not why.resources)
        words = f"There is room, but not on nodes that it may use: {'; '.join(broken)}."
        asked = self.misfit.shape.request if self.misfit else {}
        for taint in (t for why in self.verdicts.rejected for t in why.taints if t.key in asked):
            adder = "A cluster with ExtendedResourceToleration, as managed ones have, would add"
            return f"{words} {adder} the toleration for {taint.key} itself."
        return words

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
            costs = sorted(self.cost(pod, resource) for pod in self.unstarted)
            needs, free = sum(costs[: self.needed]), sum(self.free(resource).tolist())
            if needs > free:
                amount = format_amount(resource, needs)
                return (
                    f"It needs {amount}, and all nodes together have {_bare(resource, free)} free."
                )
        return None

    def _fragmentation(self) -> str:
        assert self.misfit is not None
        for resource in self.scarce():
            free, cost = self.free(resource), self.cost(self.misfit, resource)
            total = f"{format_amount(resource, sum(free.tolist()))} are free"
            if free.max() < cost:
                most, needs = _bare(resource, int(free.max())), _bare(resource, cost)
                return f"{total}, but no node has more than {most}; a pod needs {needs}."
            if (pods := int((free // max(cost, 1)).clip(max=self.needed).sum())) < self.needed:
                return f"{total}, but in pieces that hold only {pods} of that size."
        return f"The room is there in total, but not together where a pod needs it: {self.message}"


def _bare(resource: str, amount: int) -> str:
    return format_number(amount / display_unit(resource)[0])
