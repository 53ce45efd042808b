"""All the workloads' controllers as one actor, which tells each about its pods."""

from collections.abc import Callable
from functools import cached_property

from toolkit.cluster.pods import LIVE, RUNNING, Gang, PodState, State
from toolkit.engine.actor import NEVER, Actor
from toolkit.engine.api import Api
from toolkit.engine.controller import Controller
from toolkit.model.events import Object, Ref
from toolkit.model.nodes import Node
from toolkit.model.pods import Pod
from toolkit.model.sharing.quotas import LimitRange, ResourceQuota
from toolkit.workloads.workload import Workload

PodGroupApi = Callable[[Pod], str | None]  # whose PodGroups the scheduler of a pod reads


class Controllers(Actor):
    def __init__(self, api: Api, pod_group_api: PodGroupApi) -> None:
        self._api, self._roster, self._pod_group_api = api, api.roster, pod_group_api
        self._contents = api.roster.cluster.contents
        self._controllers: dict[Ref, Controller] = {}
        self._owners: dict[PodState, Controller] = {}
        self._adopting: list[Controller] = []  # once all that the input gives is there
        self._asleep: dict[Controller, None] = {}  # it has all its pods, and has yet to adopt them
        self._unsettled: dict[Controller, None] = {}
        self._reviews: dict[Controller, int] = {}
        self._refused: dict[Controller, None] = {}

    def object_changed(self, value: Object) -> None:
        if value.kind in (ResourceQuota.kind, LimitRange.kind):
            self._retry_refused(value.key)
        if isinstance(value, Workload) and self._contents.is_active(value):
            self._apply(value)
        elif value.kind == Node.kind:
            for controller in self._controllers.values():
                if controller.workload.follows_nodes:
                    if self._asleep.pop(controller, True) is None:
                        self._adopting.append(controller)
                    self._review_soon(controller)
        elif type(value) is Ref:
            for ref in [ref for ref in self._controllers if value.names(ref)]:
                self._wake(self._controllers[ref])
                (controller := self._controllers.pop(ref)).clear()
                self._unsettled.pop(controller, None)
                self._reviews.pop(controller, None)
                self._refused.pop(controller, None)

    def _apply(self, workload: Workload) -> None:
        if controller := self._controllers.get(workload.ref):
            self._wake(controller)
            controller.update(workload)
        else:
            apis = (self._pod_group_api(replicas.template) for replicas in workload.replicas)
            controller = Controller(workload, self._api, next(filter(None, apis), None))
            self._controllers[workload.ref] = controller
            if workload.ref in self._contents.dumped and not self._roster.clock.now:
                self._adopting.append(controller)
                self._review_soon(controller)
                return
        self._reconcile(controller)

    def gang_admitted(self, gang: Gang) -> None:
        top = self._contents.family.controller_of(gang.owner)
        if top and (controller := self._controllers.get(top)) and controller not in self._asleep:
            self._review_soon(controller)

    def pod_started(self, pod: PodState) -> None:
        if (controller := self._owners.get(pod)) and pod in controller.own:
            controller.pod_started(pod)
            if controller.workload.minds_starts:
                self._review_soon(controller)

    def pod_left(self, pod: PodState, was: State) -> None:
        if self._refused:
            self._retry_refused(pod.key)
        if pod.pod.node and (top := self._contents.family.controller_of(pod.pod.owner)):
            self._take_over(pod, self._controllers.get(top))
        controller = self._owners.get(pod) if pod.state in LIVE else self._owners.pop(pod, None)
        if controller and pod in controller.own:
            controller.pod_left(pod, was)
            self._review_soon(controller)

    def _take_over(self, dumped: PodState, controller: Controller | None) -> None:
        """A pod is leaving that its controller may not have followed so far."""
        if controller:
            self._wake(controller)
            if controller.number(dumped):
                self._owners[dumped] = controller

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
            if not now and self._has_nothing_to_do(controller):
                self._asleep[controller] = self._unsettled.pop(controller, None)
            else:
                controller.adopt(self._contents.dumped[controller.workload.ref])
        self._unsettled |= {owner: None for owner, time in self._reviews.items() if time <= now}
        unsettled, self._unsettled = self._unsettled, {}
        oldest_first = (own for own in self._controllers.values() if own in unsettled)
        for controller in list(oldest_first) if self._refused else unsettled:
            self._reconcile(controller)
        self.due = now if self._unsettled else min(self._reviews.values(), default=NEVER)
        return ()

    def _has_nothing_to_do(self, controller: Controller) -> bool:
        """One whose pods the Timeline may change stays awake, or it would not be told."""
        dumped = self._contents.dumped[controller.workload.ref]
        if not dumped.settled or (self._in_events and not self._in_events.isdisjoint(dumped.keys)):
            return False
        for spec in dumped.others:
            pod = self._roster.pods[spec.key]
            if pod.state is not RUNNING or pod.pod.terminating or not pod.pod.node:
                return False
        return controller.workload.is_content_with(dumped.keys, controller)

    @cached_property
    def _in_events(self) -> set[str]:
        return {event.change.key for event in self._contents.events if event.change.kind == "Pod"}

    def _wake(self, controller: Controller) -> None:
        """It adopts its pods as it would have at time 0, when they all ran."""
        if self._asleep.pop(controller, True):
            return
        controller.adopt(self._contents.dumped[controller.workload.ref])
        index = self._roster.cluster.nodes.index
        moved = {p: (p.state, p.node, p.start) for p in controller.orphans() if p.node < 0}
        for pod in moved:
            pod.state, pod.node, pod.start = RUNNING, index[pod.pod.node or ""], 0
        controller.reconcile()
        self._take_newcomers(controller)
        for pod, present in moved.items():
            pod.state, pod.node, pod.start = present

    def _reconcile(self, controller: Controller) -> None:
        self._reviews.pop(controller, None)
        if (time := controller.reconcile()) is not None and time > self._roster.clock.now:
            self._reviews[controller], self.due = time, min(self.due, time)
        self._refused.pop(controller, None)
        if controller.refusal:
            self._refused[controller] = None
        if any(pod.node >= 0 for pod in self._take_newcomers(controller)):  # some run already
            self._review_soon(controller)
        for tell in self._roster.watchers.workload_ended:
            if controller.has_ended:
                tell(controller.workload.ref)

    def _take_newcomers(self, controller: Controller) -> list[PodState]:
        pods, controller.newcomers = controller.newcomers, []
        self._owners |= dict.fromkeys(pods, controller)
        return pods
