"""All the workloads' controllers as one actor, which tells each about its pods."""

from collections.abc import Callable

from toolkit.cluster.pods import LIVE, Gang, PodState, State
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
                    self._review_soon(controller)
        elif type(value) is Ref:
            for ref in [ref for ref in self._controllers if value.names(ref)]:
                (controller := self._controllers.pop(ref)).clear()
                self._unsettled.pop(controller, None)
                self._reviews.pop(controller, None)
                self._refused.pop(controller, None)

    def _apply(self, workload: Workload) -> None:
        if controller := self._controllers.get(workload.ref):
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
        now, pods = self._roster.clock.now, self._roster.pods
        while self._adopting:
            keys, groups = self._contents.dumped[self._adopting[-1].workload.ref]
            self._adopting.pop().adopt([pods[key] for key in keys], groups)
        self._unsettled |= {owner: None for owner, time in self._reviews.items() if time <= now}
        unsettled, self._unsettled = self._unsettled, {}
        oldest_first = (own for own in self._controllers.values() if own in unsettled)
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
        for pod in controller.newcomers:
            self._owners[pod] = controller
            if pod.node >= 0:  # it runs already
                self._review_soon(controller)
        controller.newcomers.clear()
        for tell in self._roster.watchers.workload_ended:
            if controller.has_ended:
                tell(controller.workload.ref)
