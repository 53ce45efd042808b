"""PodDisruptionBudgets: which pods each covers, and how many of them may go."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import zip_longest

import numpy as np

from toolkit.cluster.changes import Watcher
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import LIVE, PENDING, RUNNING, PodState, State
from toolkit.kernels.arrays import Ints
from toolkit.model.disruption import Budget
from toolkit.model.events import Object
from toolkit.model.selectors import selects
from toolkit.workloads.deployment import SCALABLE, ReplicaSet


class Budgets(Watcher):
    """A reported allowance is believed until a pod that it covers starts or leaves."""

    def __init__(self, cluster: Cluster, pods: Mapping[str, PodState]) -> None:
        self._cluster, self._pods = cluster, pods
        self.version = 0  # counts the changes to who is covered, other than new pods
        self._believed: set[str] = set()
        self._by_namespace: dict[str, dict[str, Budget]] = {}
        self._covering: dict[PodState, tuple[Budget, ...]] = {}
        self._allowed: dict[str, int] = {}
        self._codes: dict[tuple[str, ...], int] = {(): 0}

    def __bool__(self) -> bool:
        return bool(self._cluster.of_kind(Budget.kind))

    def covering(self, pod: PodState) -> tuple[Budget, ...]:
        if pod not in self._covering:
            near, labels = self._by_namespace.get(pod.pod.namespace, {}).values(), pod.pod.labels
            found = [b for b in near if b.selector is not None and selects(b.selector, labels)]
            self._covering[pod] = tuple(found)
        return self._covering[pod]

    def allowed(self, budget: Budget) -> int:
        if budget.key in self._believed:
            return budget.reported or 0
        if budget.key not in self._allowed:
            pods = [pod for pod in self._members.get(budget.key, ()) if pod.state in LIVE]
            healthy = sum(pod.state is RUNNING and not pod.pod.terminating for pod in pods)
            needed = self._needed(budget, pods)
            self._allowed[budget.key] = 0 if needed is None else max(healthy - needed, 0)
        return self._allowed[budget.key]

    def steering_code(self, pod: PodState) -> int:
        """Equal for pods that preemption takes to be covered by the same budgets."""
        covering = self.covering(pod) if pod.pod.labels else ()
        keys = tuple([b.key for b in covering if b.selector and pod.key not in b.disrupted])
        return self._codes.setdefault(keys, len(self._codes))

    def steering(self) -> tuple[Ints, Ints]:
        """The budgets' numbers as [C, code], filled up with -1, and their allowances."""
        budgets = self._cluster.of_kind(Budget.kind)
        numbers = {key: number for number, key in enumerate(budgets)}
        columns = ([numbers.get(key, -1) for key in keys] or [-1] for keys in self._codes)
        table = np.array(list(zip_longest(*columns, fillvalue=-1)), dtype=np.int64)
        return table, np.array(list(map(self.allowed, budgets.values())), dtype=np.int64)

    @cached_property
    def _members(self) -> dict[str, dict[PodState, None]]:
        members: dict[str, dict[PodState, None]] = {}
        for pod in self._pods.values():
            for budget in self.covering(pod):
                members.setdefault(budget.key, {})[pod] = None
        return members

    def _needed(self, budget: Budget, pods: list[PodState]) -> int | None:
        """None where the controller cannot work it out, and so allows nothing."""
        if budget.min_available and not budget.min_available.is_percent:
            return budget.min_available.value
        if not (expected := self._expected(pods)):
            return None
        if budget.max_unavailable:
            return max(expected - budget.max_unavailable.of(expected), 0)
        return budget.min_available.of(expected) if budget.min_available else None

    def _expected(self, pods: list[PodState]) -> int:
        """The sum of the owners' `replicas`, or 0 if one of them has no such field."""
        cluster, replicas = self._cluster, {}
        for owner, count in Counter(pod.pod.owner for pod in pods if pod.pod.owner).items():
            top = cluster.contents.family.controller_of(owner) or owner
            if isinstance(workload := cluster.of_kind(top.kind).get(top.key), ReplicaSet):
                replicas[top] = len(workload.pods.numbers)
            elif owner.kind in (*SCALABLE, "LeaderWorkerSet"):
                replicas[owner] = count
            else:
                return 0
        return sum(replicas.values())

    # Changes.

    def object_changed(self, value: Object) -> None:
        self._allowed.clear()
        if value.kind == Budget.kind:
            own = self._by_namespace.setdefault(value.key.partition("/")[0], {})
            own.pop(value.key, None)
            self._believed.discard(value.key)
            if type(value) is Budget:
                own[value.key] = value
                self._believed.update([value.key] * (value.reported is not None))
            self._forget()

    def _forget(self) -> None:
        self.version += 1
        self._covering.clear()
        self._allowed.clear()
        vars(self).pop("_members", None)

    def pod_added(self, pod: PodState) -> None:
        for budget in self.covering(pod) if "_members" in vars(self) else ():
            self._members.setdefault(budget.key, {})[pod] = None
            self._allowed.pop(budget.key, None)

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        before = self._covering.pop(pod, ())
        self._allowed.clear()
        if self.covering(pod) != before:
            self._forget()

    def pod_started(self, pod: PodState) -> None:
        if pod.start or not pod.pod.node:  # else it was found running
            self._recount(pod)

    def pod_left(self, pod: PodState, was: State) -> None:
        self._recount(pod, is_news=was is not PENDING)

    def _recount(self, pod: PodState, *, is_news: bool = True) -> None:
        for budget in self.covering(pod):
            self._allowed.pop(budget.key, None)
            if is_news:
                self._believed.discard(budget.key)
