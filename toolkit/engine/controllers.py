"""The workloads' controllers: they make and delete pods until those match each one's plan."""

from collections.abc import Callable

from toolkit.cluster import log
from toolkit.cluster.pods import DELETED, FINISHED, LIVE, RUNNING, PodState, State
from toolkit.engine.actor import NEVER, Actor
from toolkit.engine.api import Api
from toolkit.model.events import Object, Ref
from toolkit.model.gangs import PodGroup
from toolkit.model.pods import Pod, PriorityClass
from toolkit.workloads.workload import Plan, Replicas, Tally, Workload

PodGroupApi = Callable[[Pod], str | None]  # whose PodGroups the scheduler of a pod reads


class MadePods:
    """Those of one template."""

    def __init__(self) -> None:
        self.numbers = range(0)
        self.pods: dict[int, PodState] = {}
        self.lost: set[int] = set()  # deleted by someone else, and so owed again
        self.started: set[int] = set()
        self.running = self.finished = 0


class Controller:
    """Of one workload, which sees it as its `Progress`."""

    def __init__(self, workload: Workload, api: Api, pod_group_api: str | None) -> None:
        self.workload, self.pod_group_api, self._cluster = (
            workload,
            pod_group_api,
            api.roster.cluster,
        )
        self.made: dict[tuple[str, bool], MadePods] = {}
        self.groups: dict[str, PodGroup] = {}

    def tally(self, replicas: Replicas) -> Tally:
        made = self.made.get((replicas.template.key, replicas.single))
        if made is None:
            return Tally()
        return Tally(len(made.pods), len(made.started), made.running, made.finished)

    def priority_of(self, priority_class: str) -> int:
        named = self._cluster.of_kind(PriorityClass.kind).get(priority_class)
        return int(named.value) if named else 0

    def gang_key(self, api_group: str) -> str:
        key = self.workload.key
        return self._cluster.contents.namesakes.get((key, api_group), key)


class Controllers(Actor):
    def __init__(self, api: Api, pod_group_api: PodGroupApi) -> None:
        self._api, self._roster, self._pod_group_api = api, api.roster, pod_group_api
        self._controllers: dict[Ref, Controller] = {}
        self._makers: dict[PodState, tuple[Controller, MadePods, int]] = {}
        self._unsettled: dict[Controller, None] = {}

    def object_changed(self, value: Object) -> None:
        if isinstance(value, Workload) and self._roster.cluster.contents.is_live(value):
            if value.ref not in self._controllers:
                apis = (self._pod_group_api(replicas.template) for replicas in value.replicas)
                self._controllers[value.ref] = Controller(
                    value, self._api, next(filter(None, apis), None)
                )
            self._controllers[value.ref].workload = value
            self._reconcile(self._controllers[value.ref])
        elif type(value) is Ref:
            for ref in [ref for ref in self._controllers if value.names(ref)]:
                self._follow(controller := self._controllers.pop(ref), Plan())
                self._unsettled.pop(controller, None)

    def pod_started(self, pod: PodState) -> None:
        if pod in self._makers:
            controller, made, number = self._makers[pod]
            made.started.add(number)
            made.running += 1
            self._review_soon(controller)

    def pod_left(self, pod: PodState, was: State) -> None:
        if pod in self._makers:
            controller, made, number = self._makers[pod]
            made.running -= was is RUNNING
            made.finished += pod.state is FINISHED
            if pod.state is DELETED:
                made.lost.add(number)
            if pod.state not in LIVE:
                del self._makers[pod]
            self._review_soon(controller)

    def _review_soon(self, controller: Controller) -> None:
        self._unsettled[controller], self.due = None, self._roster.clock.now

    def act(self) -> tuple[()]:
        unsettled, self._unsettled, self.due = self._unsettled, {}, NEVER
        for controller in unsettled:
            self._reconcile(controller)
        return ()

    def _reconcile(self, controller: Controller) -> None:
        workload = controller.workload
        self._follow(controller, Plan() if workload.suspended else workload.plan(controller))

    def _follow(self, controller: Controller, plan: Plan) -> None:
        groups = {group.key: group for group in plan.groups}
        for key, group in groups.items():
            old = controller.groups.get(key)
            if (old is None or old.spec != group.spec) and not plan.ended:
                self._api.apply(group)
        wanted = {(replicas.template.key, replicas.single): replicas for replicas in plan.pods}
        for name in [name for name in controller.made if name not in wanted]:
            made = controller.made.pop(name)
            self._remove(made, list(made.pods))
        for name, replicas in wanted.items():
            made = controller.made.setdefault(name, MadePods())
            self._remove(made, _without(made.numbers, replicas.numbers))
            owed = {n for n in made.lost if n in replicas.numbers}
            owed.update(_without(replicas.numbers, made.numbers))
            made.numbers, made.lost = replicas.numbers, set()
            for number in [] if plan.ended else sorted(owed):
                self._make(controller, made, replicas, number)
        for key in [key for key in controller.groups if key not in groups]:
            self._api.apply(Ref(PodGroup.kind, key))
        controller.groups = groups

    def _remove(self, made: MadePods, numbers: list[int]) -> None:
        for number in numbers:
            made.started.discard(number)
            pod = made.pods.pop(number, None)
            if pod is not None and pod.state in LIVE:
                self._roster.end(pod, log.DELETED)
            elif pod is not None and pod.state is FINISHED:
                made.finished -= 1
                if pod.gang:
                    pod.gang.succeeded.pop(pod, None)

    def _make(self, controller: Controller, made: MadePods, replicas: Replicas, n: int) -> None:
        pods, template = self._roster.pods, replicas.template
        key = template.key if replicas.single else f"{template.key}-{n}"
        while key in pods and (pods[key].state in LIVE or pods[key].pod.owner != template.owner):
            key += f"-{controller.workload.kind.lower()}"  # a cluster's random names never clash
        pod = made.pods[n] = self._api.apply_pod(template._replace(key=key))
        self._makers[pod] = controller, made, n
        if pod.state is RUNNING:
            self.pod_started(pod)


def _without(numbers: range, others: range) -> list[int]:
    below = range(numbers.start, min(numbers.stop, others.start))
    return [*below, *range(max(numbers.start, others.stop, others.start), numbers.stop)]
