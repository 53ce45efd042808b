"""Stands in for the API server: what applying or deleting an object does to a run."""

from dataclasses import replace
from operator import attrgetter
from typing import Protocol

from toolkit.cluster import log
from toolkit.cluster.pods import DELETED, FINISHED, LIVE, PENDING, RUNNING, WAITING, Gang, PodState
from toolkit.cluster.roster import Roster
from toolkit.engine.admission import Admission
from toolkit.model.disruption import Cause, Removal
from toolkit.model.events import Object, Ref
from toolkit.model.gangs import PodGroup
from toolkit.model.nodes import Node
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code, Reason
from toolkit.model.sharing.quotas import LimitRange, ResourceQuota
from toolkit.workloads.workload import Workload


class Webhook(Protocol):
    """It may change a workload or a pod as that is applied."""

    def workload(self, workload: Workload) -> Workload: ...

    def pod(self, pod: Pod) -> Pod: ...


class Api:
    def __init__(self, roster: Roster) -> None:
        self.roster, self._cluster = roster, roster.cluster
        self.webhook: Webhook | None = None
        contents = roster.cluster.contents
        self._namesakes, self._admission = contents.namesakes, None
        if any([contents.ever(ResourceQuota), contents.ever(LimitRange)]):
            self._admission = Admission(self._cluster)
            roster.watchers.add(self._admission)

    def apply(self, value: Object) -> None:
        """Create or replace an object, or delete what a `Ref` names."""
        if type(value) is Pod:
            self.apply_pod(value)
            return
        self.roster.clock.edits += 1
        if type(value) is PodGroup:
            self._apply_pod_group(value)
        elif type(value) is not Ref:
            self._put(value, log.APPLIED)
        elif value.kind == "Pod":
            self._delete_pod(value.key)
        elif value.kind == PodGroup.kind:
            self._delete_pod_group(value)
        else:
            self._put(value, log.REMOVED)
            if value.kind == Node.kind:
                self._clear_node(value.key)

    def _put(self, value: Object, event: log.Event) -> None:
        roster = self.roster
        roster.log.append((roster.clock.now, event, value.key, -1, value))
        self._cluster.put(value)
        if self.webhook and isinstance(value, Workload):
            value = self.webhook.workload(value)
        self.steer(value)

    def steer(self, value: Object) -> None:
        """Have an object's controller act on this version of it."""
        for tell in self.roster.watchers.object_changed:
            tell(value)

    def _clear_node(self, name: str) -> None:
        """Kubernetes collects the pods that are bound to it. One that only waits there is not."""
        node, gone = self._cluster.nodes.index.get(name), f'node "{name}" not found'
        pods = [pod for pod in self._cluster.placed if pod.node == node]
        for pod in sorted(pods, key=attrgetter("age")):
            if pod.state is WAITING:  # its rejection can release its siblings too
                self.roster.interrupt(pod, Reason("", Code.NODE_GONE, gone))
            elif pod.state is RUNNING:
                self.roster.end(pod, log.DELETED, removal=Removal(Cause.NODE_GONE))

    # Pods.

    def admit(self, spec: Pod) -> Pod | Reason:
        """A new pod as it would be stored, or why it would not be."""
        return self._admission.admit(spec) if self._admission else spec

    def apply_pod(self, spec: Pod, *, is_admitted: bool = False) -> PodState:
        """A pod that is refused stays in the run, with its refusal, and is never tried."""
        roster = self.roster
        roster.clock.edits += 1
        if self._namesakes and (member := spec.membership):
            gang = self._namesakes.get((member.gang, member.group), member.gang)
            spec = spec._replace(membership=replace(member, gang=gang))
        if self.webhook:
            spec = self.webhook.pod(spec)
        old = roster.pods.get(spec.key)
        if old is not None and old.state in LIVE:
            if not old.pod.refusal and (
                old.state is RUNNING or _gang_of(spec) == _gang_of(old.pod)
            ):
                self._replace(old, spec)
                return old
            roster.end(old, log.DELETED)
        if old is not None:
            roster.forget(old)
        if self._admission and not is_admitted:
            stored = self._admission.admit(spec)
            spec = stored if isinstance(stored, Pod) else spec._replace(gated=True, refusal=stored)
        return roster.create(spec)

    def _replace(self, pod: PodState, spec: Pod) -> None:
        roster, cluster, old, node, grant = self.roster, self._cluster, pod.pod, pod.node, pod.grant
        if spec.ended:
            roster.end(pod, log.FINISHED, succeeded=spec.phase == "Succeeded")
            return
        if spec.preempts is None:
            spec = spec._replace(preempts=old.preempts)
        if self._admission:
            spec = self._admission.as_before(spec, old)
        if node >= 0:
            cluster.release(pod, ran=True)
        pod.pod, pod.shape = spec, spec.shape
        if spec.priority is not None or spec.priority_class != old.priority_class:
            by_class = cluster.priority_class(spec.priority_class).value
            pod.priority = by_class if spec.priority is None else spec.priority
        roster.log.append((roster.clock.now, log.CHANGED, pod.key, node, (spec, pod.priority)))
        if node >= 0:
            cluster.book(pod, node, grant)
        if _gang_of(spec) != _gang_of(old):
            self._move_to_its_gang(pod)
        if pod.state is PENDING and spec.node:
            roster.bind(pod, spec.node)
        differs = spec.shape is not old.shape or spec.labels != old.labels
        for tell in roster.watchers.pod_changed:
            tell(pod, node >= 0 and differs)

    def _move_to_its_gang(self, pod: PodState) -> None:
        if left := pod.gang:
            self.roster.leave(pod, left)
            pod.gang = None
            self._tell_of(left)
        if pod.pod.membership:
            self.roster.join(pod)

    def _delete_pod(self, key: str) -> None:
        roster, pod = self.roster, self.roster.pods.get(key)
        if pod is not None and pod.state in LIVE:
            roster.end(pod, log.DELETED)
        elif pod is not None and pod.state is FINISHED:
            roster.log.append((roster.clock.now, log.DELETED, pod.key, -1, None))
            pod.state = DELETED
            roster.forget(pod)

    # PodGroups.

    def _apply_pod_group(self, group: PodGroup) -> None:
        roster = self.roster
        key = self._namesakes.get((group.key, group.group)) if self._namesakes else None
        gang = roster.gang(key or group.key)
        if gang.by_pod_group and not self._cluster.settings.podgroup_updates:
            roster.log.append((roster.clock.now, log.IGNORED, gang.key, -1, group.spec))
            return
        roster.define(gang, group.spec, roster.clock.stamps() if gang.spec is None else gang.age)
        gang.by_pod_group, gang.api_group, gang.owner = True, group.group, group.owner
        self._tell_of(gang)

    def _delete_pod_group(self, ref: Ref) -> None:
        roster = self.roster
        gang = roster.gangs.get(self._namesakes.get((ref.key, ref.group), ref.key))
        if gang is not None and gang.by_pod_group and ref.allows(gang.api_group):
            gang.by_pod_group = False
            roster.define(gang, None)
            self._tell_of(gang)
            if not self._cluster.settings.podgroup_updates:
                roster.gangs.pop(gang.key, None)  # the members went with the PodGroup

    def _tell_of(self, gang: Gang) -> None:
        for tell in self.roster.watchers.gang_changed:
            tell(gang)


def _gang_of(pod: Pod) -> str | None:
    return pod.membership.gang if pod.membership else None
