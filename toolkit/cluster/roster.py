"""The pods and gangs of a run. Each step in a pod's life is taken here, logged, and told."""

from collections.abc import Mapping
from typing import Any

from toolkit.cluster import log
from toolkit.cluster.budgets import Budgets
from toolkit.cluster.changes import Watchers
from toolkit.cluster.clock import Clock
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.found import PodsByKey, pods_by_key, records_of, unsettled
from toolkit.cluster.pods import DELETED, FINISHED, PENDING, RUNNING, WAITING, Gang, PodState
from toolkit.model.disruption import Budget, Removal
from toolkit.model.gangs import GangSpec
from toolkit.model.pods import Pod
from toolkit.model.reasons import Reason
from toolkit.model.sharing.queues import QueueState, Standing


class Roster:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.clock, self.watchers = cluster, Clock(), Watchers()
        self.pods = pods_by_key(cluster.found)
        self.gangs: dict[str, Gang] = {}
        self.log: list[log.Record] = []
        self.starts = 0
        self.reported: dict[log.Event, dict[str, Any]] = {log.QUEUE: {}, log.QUEUED: {}}
        self.budgets = Budgets(cluster, self.pods)
        if cluster.contents.ever(Budget):
            self.watchers.add(self.budgets)

    def close(self) -> None:
        """Once the run is over, break its circles of references, so that it is freed at once."""
        self.watchers.clear()
        for gang in self.gangs.values():
            for pod in (*gang.members, *gang.succeeded):
                pod.gang = None
        self.pods.clear()
        self.cluster.close()

    def report(self, event: log.Event, key: str, state: QueueState | Standing | None) -> None:
        """Log the state of a queue or the standing of a job, if it has changed."""
        if self.reported[event].get(key) != state:
            self.reported[event][key] = state
            self.log.append((self.clock.now, event, key, -1, state))

    def report_queues(self, kind: str, states: Mapping[str, QueueState]) -> None:
        """All that there are of one kind."""
        known = self.reported[log.QUEUE].items()
        gone = dict.fromkeys(name for name, state in known if state and state.kind == kind)
        for name, state in {**gone, **states}.items():
            self.report(log.QUEUE, name, state)

    # Pods.

    def create(self, spec: Pod) -> PodState:
        clock, by_class = self.clock, self.cluster.priority_class(spec.priority_class)
        priority = by_class.value if spec.priority is None else spec.priority
        if spec.preempts is None and not by_class.preempts:
            spec = spec._replace(preempts=False)
        pod = self.pods[spec.key] = PodState(spec, priority, clock.stamps())
        self.log.append((clock.now, log.CREATED, spec.key, -1, (spec, priority)))
        if spec.membership:
            self.join(pod)
        if spec.phase and spec.ended:
            self.end(pod, log.FINISHED, succeeded=spec.phase == "Succeeded")
        elif spec.node:
            self.bind(pod, spec.node)
        for tell in self.watchers.pod_added:
            tell(pod)
        return pod

    def take_in(self, span: range) -> None:
        """What `create` would do for those of the settled pods, which are booked already."""
        found, clock, count = self.cluster.found, self.clock, len(span)
        assert isinstance(self.pods, PodsByKey)
        self.pods.enter(span, clock.stamps(count), len(self.log))
        for number in found.settled.in_gangs_among(span):
            self.join(found[number])
        self.log += records_of(found.settled)[2 * span.start : 2 * span.stop]
        clock.version, clock.edits = clock.version + count, clock.edits + count
        self.starts += count
        for tell in self.watchers.pods_found:
            tell(span)

    def pending(self) -> list[PodState]:
        return [pod for pod in unsettled(self.pods) if pod.state is PENDING]

    def bind(self, pod: PodState, node: str) -> None:
        """Start a pod on the node that it names, whether or not it fits."""
        self.cluster.book(pod, self.cluster.nodes.index[node], pod.pod.grant)
        self.start(pod)

    def hold(self, pod: PodState) -> None:
        """A pod that has been booked on a node waits there."""
        pod.state, pod.start, pod.bound = WAITING, self.clock.now, len(self.log)
        if pod.gang:
            pod.gang.waiting[pod] = None
        self.log.append((self.clock.now, log.HELD, pod.key, pod.node, pod.grant))

    def start(self, pod: PodState) -> None:
        """A pod that has been booked on a node runs."""
        clock = self.clock
        now = pod.start = clock.last_change = clock.now
        pod.state, pod.bound = RUNNING, len(self.log)
        clock.version += 1
        self.starts += 1
        if gang := pod.gang:
            gang.waiting.pop(pod, None)
            del gang.unstarted[pod]
            gang.running += 1
            gang.satisfied = True
        self.log.append((now, log.STARTED, pod.key, pod.node, pod.grant))
        for tell in self.watchers.pod_started:
            tell(pod)

    def pace(self, pod: PodState, rate: float) -> None:
        """A running pod goes on at another rate."""
        now = self.clock.now
        pod.worked, pod.rate = pod.work_done(now) - round((now - pod.start) * rate), rate
        for tell in self.watchers.pod_paced:
            tell(pod)

    def nominate(self, pod: PodState, node: int) -> None:
        self.log.append((self.clock.now, log.NOMINATED, pod.key, node, None))
        self.cluster.nominate(pod, node)

    def drop_hold(self, pod: PodState, reason: Reason, event: log.Event = log.RELEASED) -> None:
        """A waiting pod is pending again. Its scheduler releases the booking, and knows."""
        self.log.append((self.clock.now, event, pod.key, pod.node, reason))
        pod.state, pod.start = PENDING, -1
        if pod.gang:
            del pod.gang.waiting[pod]

    def interrupt(self, pod: PodState, reason: Reason) -> None:
        """End a pod's stay on its node. It queues again, with the work that it has left."""
        was, clock = pod.state, self.clock
        if was is WAITING:
            self.drop_hold(pod, reason)
        else:
            self.log.append((clock.now, log.RELEASED, pod.key, pod.node, reason))
            pod.worked, pod.state, pod.start, pod.rate = pod.work_done(clock.now), PENDING, -1, 1
            if gang := pod.gang:
                gang.running -= 1
                gang.unstarted = {p: None for p in gang.members if p.state is not RUNNING}
        self.cluster.release(pod, ran=was is RUNNING)
        clock.version += 1
        clock.last_change = clock.now
        for left in self.watchers.pod_left:
            left(pod, was)
        for added in self.watchers.pod_added:
            added(pod)

    def end(
        self,
        pod: PodState,
        event: log.Event,
        *,
        succeeded: bool = False,
        removal: Removal | None = None,
    ) -> None:
        """Finish or delete a live pod. One that was given as ended was never there to leave."""
        was, pod.removal = pod.state, removal
        clock = self.clock
        self.log.append((clock.now, event, pod.key, pod.node, removal))
        if pod.node >= 0:
            self.cluster.release(pod, ran=was is RUNNING)
        if pod.gang:
            self.leave(pod, pod.gang)
            if succeeded:
                pod.gang.succeeded[pod] = None
        pod.state = DELETED if event is log.DELETED else FINISHED
        clock.version += 1
        clock.last_change = clock.now
        for tell in () if pod.pod.phase and pod.pod.ended else self.watchers.pod_left:
            tell(pod, was)

    def forget(self, pod: PodState) -> None:
        """One that has ended no longer counts for its gang."""
        if pod.gang:
            pod.gang.succeeded.pop(pod, None)
        for tell in self.watchers.pod_forgotten:
            tell(pod)

    # Gangs.

    def admit(self, gang: Gang, *, is_admitted: bool) -> None:
        gang.is_admitted = is_admitted
        for tell in self.watchers.gang_admitted if is_admitted else ():
            tell(gang)

    def gang(self, key: str) -> Gang:
        if (gang := self.gangs.get(key)) is None:
            gang = self.gangs[key] = Gang(key)
        return gang

    def join(self, pod: PodState) -> None:
        assert pod.pod.membership is not None
        gang = pod.gang = self.gang(pod.pod.membership.gang)
        gang.members[pod] = None
        if pod.state is RUNNING:
            gang.running += 1
            gang.satisfied = True
        else:
            gang.unstarted[pod] = None
        if gang.spec is None and pod.pod.membership.spec is not None:
            self.define(gang, pod.pod.membership.spec, pod.age)

    def leave(self, pod: PodState, gang: Gang) -> None:
        del gang.members[pod]
        gang.unstarted.pop(pod, None)
        gang.waiting.pop(pod, None)
        gang.running -= pod.state is RUNNING
        if not gang.members and gang.spec is not None and not gang.by_pod_group:
            self.define(gang, None)

    def define(self, gang: Gang, spec: GangSpec | None, age: int = -1) -> None:
        if gang.spec is None or spec is None:
            gang.age, gang.satisfied = age, spec is not None and gang.running > 0
        gang.spec = spec
        if spec is None or spec.phase:
            gang.is_admitted = spec is not None and spec.phase != "Pending"
        self.log.append((self.clock.now, log.DEFINED, gang.key, -1, spec))
