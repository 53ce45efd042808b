"""What applying or deleting an object does to a run."""

import weakref

from toolkit.cluster import log
from toolkit.cluster.pods import DELETED, FINISHED, LIVE, PENDING, RUNNING, PodState
from toolkit.engine.controllers import Controllers
from toolkit.engine.world import World
from toolkit.model.events import Object, Ref
from toolkit.model.gangs import PodGroup
from toolkit.model.nodes import Node, Topology
from toolkit.model.pods import Pod
from toolkit.schedulers.scheduler import Scheduler
from toolkit.workloads.workload import Workload


class Changes:
    """Stands in for the API server: it changes the world, then tells whoever watches."""

    def __init__(self, world: World, flavour: str | None) -> None:
        self.world = world
        self.watcher = Scheduler(world)  # one that hears nothing, until time 0 is complete
        # Without a cycle, a run is freed at once.
        self.controllers = Controllers(weakref.proxy(self), flavour)

    def apply(self, value: Object) -> None:
        if type(value) is Pod:
            self.apply_pod(value)
        elif type(value) is PodGroup:
            self._apply_pod_group(value)
        elif type(value) is Ref:
            self._delete(value)
        else:
            self._put(value, log.APPLIED)
            if isinstance(value, Workload) and self.world.cluster.contents.is_live(value):
                self.controllers.apply(value)
            elif type(value) in (Node, Topology):
                self.watcher.node_changed()

    def _put(self, value: Object, event: str) -> None:
        self.world.log.append((self.world.now, event, value.key, -1, value))
        self.world.placer.put(value)
        self.world.class_values.clear()
        self.watcher.object_changed(value.kind)

    def _delete(self, ref: Ref) -> None:
        world = self.world
        if ref.kind == "Pod":
            if (pod := world.pods.get(ref.key)) and pod.state is not DELETED:
                self.delete_pod(pod)
        elif ref.kind == PodGroup.kind:
            self._delete_pod_group(ref.key)
        else:
            self._put(ref, log.REMOVED)
            self.controllers.delete(ref)
            if ref.kind == Node.kind:  # Kubernetes collects the pods of a node that is gone
                node = world.cluster.index.get(ref.key)
                for pod in [pod for pod in world.cluster.placed if pod.node == node]:
                    if pod.node == node:  # a deletion can release the pod's siblings
                        self.delete_pod(pod)

    def apply_pod(self, spec: Pod) -> PodState:
        old = self.world.pods.get(spec.key)
        if old is not None and old.state in LIVE:
            if old.state is RUNNING or _gang_of(spec) == _gang_of(old.pod):
                self._replace(old, spec)
                return old
            self.end(old, log.DELETED)
        if old is not None and old.gang:
            old.gang.succeeded.pop(old, None)
        pod = self.world.create(spec)
        self.watcher.pod_added(pod)
        return pod

    def _replace(self, pod: PodState, spec: Pod) -> None:
        world, old, node, grant = self.world, pod.pod, pod.node, pod.grant
        if spec.ended:
            self.end(pod, log.FINISHED, succeeded=spec.phase == "Succeeded")
            return
        if node >= 0:
            world.placer.release(pod, ran=True)
        pod.pod, pod.shape = spec, spec.shape
        if spec.priority is not None or spec.priority_class != old.priority_class:
            by_class = world.class_value(spec.priority_class)
            pod.priority = by_class if spec.priority is None else spec.priority
        world.log.append((world.now, log.CHANGED, pod.key, node, (spec, pod.priority)))
        if node >= 0:
            world.placer.book(pod, node, grant)
        if pod.state is RUNNING and spec.duration not in (None, old.duration):
            world.expect_end(pod, max(pod.start + (spec.duration or 0), world.now))
        if _gang_of(spec) != _gang_of(old):
            self._move_to_its_gang(pod)
        if pod.state is PENDING and spec.node:
            world.bind(pod, spec.node)
        self.watcher.pod_changed(pod, freed_room=node >= 0 and spec.shape is not old.shape)

    def _move_to_its_gang(self, pod: PodState) -> None:
        if left := pod.gang:
            self.world.leave(pod, left)
            pod.gang = None
            self.watcher.gang_changed(left)
        if pod.pod.membership:
            self.world.join(pod)

    def end(self, pod: PodState, event: str, *, succeeded: bool = False) -> None:
        was = pod.state
        self.world.end(pod, event, succeeded=succeeded)
        self.watcher.pod_left(pod, was)
        self.controllers.pod_left(pod, was)

    def delete_pod(self, pod: PodState) -> None:
        if pod.state is not FINISHED:
            self.end(pod, log.DELETED)
            return
        self.world.log.append((self.world.now, log.DELETED, pod.key, -1, None))
        pod.state = DELETED
        if pod.gang:
            pod.gang.succeeded.pop(pod, None)

    def _apply_pod_group(self, group: PodGroup) -> None:
        world = self.world
        gang = world.gang(group.key)
        if gang.by_pod_group and not world.settings.podgroup_updates:
            world.log.append((world.now, log.IGNORED, gang.key, -1, group.spec))
            return
        world.define(gang, group.spec, world.stamps() if gang.spec is None else gang.age)
        gang.by_pod_group = True
        self.watcher.gang_changed(gang)

    def _delete_pod_group(self, key: str) -> None:
        gang = self.world.gangs.get(key)
        if gang is not None and gang.by_pod_group:
            gang.by_pod_group = False
            self.world.define(gang, None)
            self.watcher.gang_changed(gang)
            if not self.world.settings.podgroup_updates:
                del self.world.gangs[key]  # the old scheduler lost the members with the PodGroup


def _gang_of(pod: Pod) -> str | None:
    return pod.membership.gang if pod.membership else None
