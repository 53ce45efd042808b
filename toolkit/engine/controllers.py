"""All the workloads' controllers as one actor, which tells each about its pods."""

from collections.abc import Callable
from operator import attrgetter

import numpy as np

from toolkit.cluster.pods import LIVE, RUNNING, Gang, PodState, State
from toolkit.engine.actor import NEVER, Actor
from toolkit.engine.api import Api
from toolkit.engine.controller import Controller, usable_nodes
from toolkit.model.events import Object, Ref
from toolkit.model.nodes import Node
from toolkit.model.pods import Pod
from toolkit.model.sharing.quotas import LimitRange, ResourceQuota
from toolkit.workloads.workload import Workload

_node_of = attrgetter("node")
_LIMITS = ResourceQuota.kind, LimitRange.kind
PodGroupApi = Callable[[Pod], str | None]  # whose PodGroups the scheduler of a pod reads


class Controllers(Actor):
    """A workload at rest *sleeps*: it gets no controller until something happens to it."""

    def __init__(self, api: Api, pod_group_api: PodGroupApi) -> None:
        self._api, self._roster, self._pod_group_api = api, api.roster, pod_group_api
        self._contents = api.roster.cluster.contents
        self._workloads: dict[Ref, Workload] = {}  # as first applied, and in that order
        self._controllers: dict[Ref, Controller] = {}
        self._deleted: set[Ref] = set()  # what the input had of them went with them
        self._owners: dict[PodState, Controller] = {}
        self._adopting: list[Controller] = []  # once all that the input gives is there
        self._unsettled: dict[Controller, None] = {}
        self._reviews: dict[Controller, int] = {}
        self._refused: dict[Controller, None] = {}

    def object_changed(self, value: Object) -> None:
        if isinstance(value, Workload):
            self._apply(value)
        elif value.kind == Node.kind:
            self._follow_nodes(value)
        elif value.kind in _LIMITS:
            self._retry_refused(value.key)
        elif type(value) is Ref:
            for ref in [ref for ref in self._workloads if value.names(ref)]:
                controller = self._awake(ref)
                del self._workloads[ref], self._controllers[ref]
                self._deleted.add(ref)
                controller.clear()
                self._unsettled.pop(controller, None)
                self._reviews.pop(controller, None)
                self._refused.pop(controller, None)

    def _apply(self, workload: Workload) -> None:
        ref, now = workload.ref, self._roster.clock.now
        if not (now or ref in self._workloads) and self._may_sleep(workload):
            self._workloads[ref] = workload
        elif not self._contents.is_active(workload):
            return
        elif ref in self._workloads:
            (controller := self._awake(ref)).update(workload)
            self._reconcile(controller)
        elif ref in self._contents.dumped and not (now or ref in self._deleted):
            self._adopt_soon(workload)
        else:
            self._reconcile(self._controller_for(workload, born=now))

    def _controller_for(self, workload: Workload, born: int = 0) -> Controller:
        apis = (self._pod_group_api(replicas.template) for replicas in workload.replicas)
        controller = Controller(workload, self._api, next(filter(None, apis), None), born)
        self._workloads[workload.ref], self._controllers[workload.ref] = workload, controller
        return controller

    def _adopt_soon(self, workload: Workload) -> None:
        self._adopting.append(controller := self._controller_for(workload))
        self._review_soon(controller)

    def _follow_nodes(self, changed: Object) -> None:
        is_early = not self._roster.clock.now and type(changed) is not Ref
        for workload in [own for own in self._workloads.values() if own.follows_nodes]:
            if controller := self._controllers.get(workload.ref):
                self._review_soon(controller)
            elif not (is_early and self._may_sleep(workload)):
                self._adopt_soon(workload)

    def _may_sleep(self, workload: Workload) -> bool:
        if self._contents.at_rest.get(workload.ref) is not workload:
            return False
        if not workload.follows_nodes:
            return True
        dumped, cluster = self._contents.dumped[workload.ref], self._roster.cluster
        bare = usable_nodes(cluster, workload.replicas[0].template.shape)
        bare[np.concatenate([group.nodes for group in dumped.settled])] = False
        bare[[cluster.nodes.index[pod.node or ""] for pod in dumped.others]] = False
        return not bare.any()

    def _awake(self, ref: Ref) -> Controller:
        """One that slept adopts its pods as it would have at time 0, when they all ran."""
        if controller := self._controllers.get(ref):
            return controller
        controller = self._controller_for(self._workloads[ref])
        controller.adopt(self._contents.dumped[ref])
        index = self._roster.cluster.nodes.index
        moved = {p: (p.state, p.node, p.start) for p in controller.orphans() if p.node < 0}
        for pod in moved:
            pod.state, pod.node, pod.start = RUNNING, index[pod.pod.node or ""], 0
        controller.reconcile()
        self._take_newcomers(controller)
        for pod, present in moved.items():
            pod.state, pod.node, pod.start = present
        return controller

    def gang_admitted(self, gang: Gang) -> None:
        top = self._contents.family.controller_of(gang.owner)
        if top and (controller := self._controllers.get(top)):
            self._review_soon(controller)

    def pod_started(self, pod: PodState) -> None:
        if (controller := self._owners.get(pod)) and pod in controller.own:
            controller.pod_started(pod)
            if controller.workload.minds_starts:
                self._review_soon(controller)

    def pod_left(self, pod: PodState, was: State) -> None:
        if self._refused:
            self._retry_refused(pod.key)
        top = self._contents.family.controller_of(pod.pod.owner) if pod.pod.node else None
        if top in self._workloads and (adopter := self._awake(top)).number(pod):
            self._owners[pod] = adopter
        controller = self._owners.get(pod) if pod.state in LIVE else self._owners.pop(pod, None)
        if controller and pod in controller.own:
            controller.pod_left(pod, was)
            self._review_soon(controller)

    def _retry_refused(self, key: str) -> None:
        """Those in the namespace of that object."""
        namespace = key[: key.index("/") + 1]
        for controller in self._refused:
            if controller.workload.key.startswith(namespace):
                self._review_soon(controller)

    def _review_soon(self, controller: Controller) -> None:
        self._unsettled[controller], self.due = None, self._roster.clock.now

    def act(self) -> tuple[()]:
        now = self._roster.clock.now
        while self._adopting:
            controller = self._adopting.pop()
            controller.adopt(self._contents.dumped[controller.workload.ref])
        self._unsettled |= {owner: None for owner, time in self._reviews.items() if time <= now}
        unsettled, self._unsettled = self._unsettled, {}
        in_order = filter(None, map(self._controllers.get, self._workloads))
        oldest_first = (own for own in in_order if own in unsettled)
        for controller in list(oldest_first) if self._refused else unsettled:
            self._reconcile(controller)
        self.due = now if self._unsettled else min(self._reviews.values(), default=NEVER)
        return ()

    def _reconcile(self, controller: Controller) -> None:
        self._reviews.pop(controller, None)
        if (time := controller.reconcile()) is not None and time > self._roster.clock.now:
            self._reviews[controller], self.due = time, min(self.due, time)
        self._refused.pop(controller, None)
        if controller.refusal:
            self._refused[controller] = None
        if controller.newcomers and max(map(_node_of, self._take_newcomers(controller))) >= 0:
            self._review_soon(controller)  # some run already
        for tell in self._roster.watchers.workload_ended:
            if controller.has_ended:
                tell(controller.workload.ref)

    def _take_newcomers(self, controller: Controller) -> list[PodState]:
        pods, controller.newcomers = controller.newcomers, []
        self._owners |= dict.fromkeys(pods, controller)
        return pods
