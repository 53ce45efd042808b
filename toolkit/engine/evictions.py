"""What takes pods off a node besides preemption: a drain, and NoExecute taints."""

from dataclasses import replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from toolkit.cluster import log
from toolkit.cluster.pods import RUNNING, PodState, State
from toolkit.cluster.residents import Residents
from toolkit.engine.actor import NEVER, Actor
from toolkit.engine.api import Api
from toolkit.model.disruption import Cause, Drain, Removal
from toolkit.model.events import Object
from toolkit.model.nodes import Node
from toolkit.model.pods import NODE_OWNERS
from toolkit.model.selectors import Taint
from toolkit.model.units import SECOND


class Evictor(Actor):
    def __init__(self, api: Api) -> None:
        self._api, self._roster, self._cluster = api, api.roster, api.roster.cluster

    @cached_property
    def _residents(self) -> Residents:
        return self._cluster.ledger(Residents)

    def _running_on(self, node: int) -> list[PodState]:
        pods = (p for p in self._residents.on(node) if p.state is RUNNING and not p.pod.terminating)
        return sorted(pods, key=attrgetter("age"))


class Drainer(Evictor):
    """`kubectl drain`: it lists a node's pods once, and asks for each until a budget lets it go."""

    def __init__(self, api: Api) -> None:
        super().__init__(api)
        self._listed: dict[PodState, bool] = {}  # whether each has been refused yet

    def object_changed(self, value: Object) -> None:
        number = self._cluster.nodes.index.get(value.key) if type(value) is Drain else None
        if number is not None and (node := self._cluster.nodes[number]):
            if not node.unschedulable:
                self._api.apply(replace(node, unschedulable=True))
            for pod in self._running_on(number):
                if not (pod.pod.owner and pod.pod.owner.kind in NODE_OWNERS):
                    self._listed.setdefault(pod, False)
        self._try_again()

    def pod_started(self, pod: PodState) -> None:
        self._try_again()

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        self._try_again()

    def pod_left(self, pod: PodState, was: State) -> None:
        self._listed.pop(pod, None)

    def _try_again(self) -> None:
        if self._listed:
            self.due = self._roster.clock.now

    def act(self) -> tuple[()]:
        roster, self.due = self._roster, NEVER
        for pod, was_refused in list(self._listed.items()):
            budgets = roster.budgets.covering(pod)
            if not budgets or (len(budgets) == 1 and roster.budgets.allowed(budgets[0])):
                roster.end(pod, log.DELETED, removal=Removal(Cause.DRAIN))
                continue
            if not was_refused:
                keys = tuple(budget.key for budget in budgets)
                roster.log.append((roster.clock.now, log.KEPT, pod.key, pod.node, keys))
            self._listed[pod] = True
            if len(budgets) > 1:  # an error, after which kubectl does not ask again
                del self._listed[pod]
        return ()


class TaintEvictor(Evictor):
    def __init__(self, api: Api) -> None:
        super().__init__(api)
        self._doomed: dict[PodState, tuple[int, int, Taint]] = {}  # since when, when, and for what

    def object_changed(self, value: Object) -> None:
        if type(value) is Node:
            for pod in self._running_on(self._cluster.nodes.index[value.key]):
                self.pod_started(pod)

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        if pod.state is RUNNING:
            self.pod_started(pod)

    def pods_found(self, span: range) -> None:
        found = self._cluster.found
        codes, kinds = self._cluster.nodes.grouped("evicts", evicts, False)
        is_exposed = np.array(kinds)[codes[found.settled.nodes[span.start : span.stop]]]
        for place in is_exposed.nonzero()[0].tolist():
            self.pod_started(found[span[place]])

    def pod_started(self, pod: PodState) -> None:
        node, now = self._cluster.nodes[pod.node], self._roster.clock.now
        since = self._doomed.pop(pod, (now,))[0]
        if node and node.taints and not pod.pod.terminating:
            stays = [(_stay(pod, t), t) for t in node.taints if t.effect == "NoExecute"]
            if stays and (shortest := min(stays))[0] < NEVER:
                self._doomed[pod] = since, max(since + shortest[0], now), shortest[1]
                self.due = min(self.due, self._doomed[pod][1])

    def pod_left(self, pod: PodState, was: State) -> None:
        self._doomed.pop(pod, None)

    def act(self) -> tuple[()]:
        for pod, (_, due, taint) in list(self._doomed.items()):
            if due <= self._roster.clock.now:
                self._roster.end(pod, log.DELETED, removal=Removal(Cause.TAINT, taint.key))
        self.due = min((due for _, due, _ in self._doomed.values()), default=NEVER)
        return ()


def evicts(node: Node) -> bool:
    return any(taint.effect == "NoExecute" for taint in node.taints)


def _stay(pod: PodState, taint: Taint) -> int:
    """For how long it bears the taint. Only the first toleration that matches counts."""
    for toleration in pod.shape.tolerations:
        if toleration.tolerates(taint):
            return NEVER if toleration.seconds is None else toleration.seconds * SECOND
    return 0
