"""Runs the workloads' controllers: makes and deletes pods until they match each one's plan."""

from typing import TYPE_CHECKING

from toolkit.cluster import log
from toolkit.cluster.pods import DELETED, FINISHED, LIVE, RUNNING, PodState
from toolkit.model.events import Ref
from toolkit.model.gangs import PodGroup
from toolkit.model.pods import PriorityClass
from toolkit.workloads.workload import Plan, Replicas, Tally, Workload

if TYPE_CHECKING:
    from toolkit.engine.changes import Changes


class _Replicated:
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
        self.replica_sets: dict[tuple[str, bool], _Replicated] = {}
        self.groups: dict[str, PodGroup] = {}

    def tally(self, replicas: Replicas) -> Tally:
        replica_set = self.replica_sets.get((replicas.template.key, replicas.single))
        if replica_set is None:
            return Tally()
        return Tally(
            len(replica_set.pods),
            len(replica_set.started),
            replica_set.running,
            replica_set.finished,
        )

    def priority_of(self, priority_class: str) -> int:
        return int(self.classes[priority_class].value) if priority_class in self.classes else 0


class Controllers:
    def __init__(self, changes: "Changes", flavour: str | None) -> None:
        self.changes, self.flavour = changes, flavour
        self._controllers: dict[tuple[str, str], _Controller] = {}
        self._made: dict[PodState, tuple[_Controller, _Replicated, int]] = {}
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
            controller, replica_set, number = self._made[pod]
            replica_set.started.add(number)
            replica_set.running += 1
            self.due[controller] = None

    def pod_left(self, pod: PodState, was: str) -> None:
        if pod in self._made:
            controller, replica_set, number = self._made.pop(pod)
            replica_set.running -= was is RUNNING
            replica_set.finished += pod.state is FINISHED
            if pod.state is DELETED:
                replica_set.lost.add(number)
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
        for name in [name for name in controller.replica_sets if name not in wanted]:
            replica_set = controller.replica_sets.pop(name)
            self._cull(replica_set, list(replica_set.pods))
        for name, replicas in wanted.items():
            replica_set = controller.replica_sets.setdefault(name, _Replicated())
            self._cull(replica_set, _without(replica_set.numbers, replicas.numbers))
            owed = {n for n in replica_set.lost if n in replicas.numbers}
            owed.update(_without(replicas.numbers, replica_set.numbers))
            replica_set.numbers, replica_set.lost = replicas.numbers, set()
            for number in [] if plan.ended else sorted(owed):
                self._make(controller, replica_set, replicas, number)
        for key in [key for key in controller.groups if key not in groups]:
            self.changes.apply(Ref(PodGroup.kind, key))
        controller.groups = groups

    def _cull(self, replica_set: _Replicated, numbers: list[int]) -> None:
        for number in numbers:
            replica_set.started.discard(number)
            pod = replica_set.pods.pop(number, None)
            if pod is not None and pod.state in LIVE:
                self.changes.end(pod, log.DELETED)
            elif pod is not None and pod.state is FINISHED:
                replica_set.finished -= 1
                if pod.gang:
                    pod.gang.succeeded.pop(pod, None)

    def _make(
        self, controller: _Controller, replica_set: _Replicated, replicas: Replicas, n: int
    ) -> None:
        pods, template = self.changes.world.pods, replicas.template
        key = template.key if replicas.single else f"{template.key}-{n}"
        while key in pods and (pods[key].state in LIVE or pods[key].pod.owner != template.owner):
            key += f"-{controller.workload.kind.lower()}"  # a cluster's random names never clash
        pod = replica_set.pods[n] = self.changes.apply_pod(template._replace(key=key))
        self._made[pod] = controller, replica_set, n
        if pod.state is RUNNING:
            self._pod_started(pod)


def _without(numbers: range, others: range) -> list[int]:
    below = range(numbers.start, min(numbers.stop, others.start))
    return [*below, *range(max(numbers.start, others.stop, others.start), numbers.stop)]
