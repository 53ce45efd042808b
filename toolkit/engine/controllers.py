"""Runs the workloads' controllers: makes and deletes pods until they match each one's plan."""

from typing import TYPE_CHECKING

from toolkit.controllers.workload import Plan, Replicas, Tally, Workload
from toolkit.engine import log
from toolkit.engine.state import DELETED, FINISHED, LIVE, RUNNING, PodState
from toolkit.model.events import Ref
from toolkit.model.gangs import PodGroup
from toolkit.model.pods import PriorityClass

if TYPE_CHECKING:
    from toolkit.engine.changes import Changes


class _Brood:
    """The pods that were made from one template."""

    def __init__(self) -> None:
        self.numbers = range(0)
        self.pods: dict[int, PodState] = {}
        self.lost: set[int] = set()  # deleted by someone else, and so owed again
        self.started: set[int] = set()
        self.running = self.finished = 0


class _Controller:
    def __init__(self, workload: Workload, owner: "Controllers") -> None:
        self.workload, self.flavour = workload, owner.flavour
        self.classes = owner.changes.world.cluster.objects.setdefault(PriorityClass.kind, {})
        self.broods: dict[tuple[str, bool], _Brood] = {}
        self.groups: dict[str, PodGroup] = {}

    def tally(self, replicas: Replicas) -> Tally:
        brood = self.broods.get((replicas.template.key, replicas.single))
        if brood is None:
            return Tally()
        return Tally(len(brood.pods), len(brood.started), brood.running, brood.finished)

    def priority_of(self, priority_class: str) -> int:
        return int(self.classes[priority_class].value) if priority_class in self.classes else 0


class Controllers:
    def __init__(self, changes: "Changes", flavour: str | None) -> None:
        self.changes, self.flavour = changes, flavour
        self._controllers: dict[tuple[str, str], _Controller] = {}
        self._made: dict[PodState, tuple[_Controller, _Brood, int]] = {}
        self.due: dict[_Controller, None] = {}

    def apply(self, workload: Workload) -> None:
        name = workload.kind, workload.key
        if name not in self._controllers:
            self._controllers[name] = _Controller(workload, self)
        self._controllers[name].workload = workload
        self.changes.world.on_start = self._pod_started
        self._reconcile(self._controllers[name])

    def delete(self, ref: Ref) -> None:
        if controller := self._controllers.pop(ref, None):
            self._follow(controller, Plan())
            self.due.pop(controller, None)

    def _pod_started(self, pod: PodState) -> None:
        if pod in self._made:
            controller, brood, number = self._made[pod]
            brood.started.add(number)
            brood.running += 1
            self.due[controller] = None

    def pod_left(self, pod: PodState, was: str) -> None:
        if pod in self._made:
            controller, brood, number = self._made.pop(pod)
            brood.running -= was is RUNNING
            brood.finished += pod.state is FINISHED
            if pod.state is DELETED:
                brood.lost.add(number)
            self.due[controller] = None

    def react(self) -> None:
        """Let each controller whose pods have changed look again."""
        while self.due:
            due, self.due = self.due, {}
            for controller in due:
                self._reconcile(controller)

    def _reconcile(self, controller: _Controller) -> None:
        workload = controller.workload
        self._follow(controller, Plan() if workload.suspended else workload.plan(controller))

    def _follow(self, controller: _Controller, plan: Plan) -> None:
        groups = {group.key: group for group in plan.groups}
        for key, group in groups.items():
            old = controller.groups.get(key)
            if (old is None or old.spec != group.spec) and not plan.ended:
                self.changes.apply(group)
        wanted = {(replicas.template.key, replicas.single): replicas for replicas in plan.pods}
        for name in [name for name in controller.broods if name not in wanted]:
            brood = controller.broods.pop(name)
            self._cull(brood, list(brood.pods))
        for name, replicas in wanted.items():
            brood = controller.broods.setdefault(name, _Brood())
            self._cull(brood, _without(brood.numbers, replicas.numbers))
            owed = {n for n in brood.lost if n in replicas.numbers}
            owed.update(_without(replicas.numbers, brood.numbers))
            brood.numbers, brood.lost = replicas.numbers, set()
            for number in [] if plan.ended else sorted(owed):
                self._make(controller, brood, replicas, number)
        for key in [key for key in controller.groups if key not in groups]:
            self.changes.apply(Ref(PodGroup.kind, key))
        controller.groups = groups

    def _cull(self, brood: _Brood, numbers: list[int]) -> None:
        for number in numbers:
            brood.started.discard(number)
            pod = brood.pods.pop(number, None)
            if pod is not None and pod.state in LIVE:
                self.changes.end(pod, log.DELETED)
            elif pod is not None and pod.state is FINISHED:
                brood.finished -= 1
                if pod.gang:
                    pod.gang.succeeded.pop(pod, None)

    def _make(self, controller: _Controller, brood: _Brood, replicas: Replicas, n: int) -> None:
        pods, template = self.changes.world.pods, replicas.template
        key = template.key if replicas.single else f"{template.key}-{n}"
        while key in pods and (pods[key].state in LIVE or pods[key].pod.owner != template.owner):
            key += f"-{controller.workload.kind.lower()}"  # a cluster's random names never clash
        pod = brood.pods[n] = self.changes.apply_pod(template._replace(key=key))
        self._made[pod] = controller, brood, n
        if pod.state is RUNNING:
            self._pod_started(pod)


def _without(numbers: range, others: range) -> list[int]:
    below = range(numbers.start, min(numbers.stop, others.start))
    return [*below, *range(max(numbers.start, others.stop, others.start), numbers.stop)]
