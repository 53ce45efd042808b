"""One round of Koordinator 1.8: a gang group's pods are tried together, in several orders."""

from collections.abc import Iterator, Mapping

import numpy as np

from toolkit.cluster.changes import Change, Changes
from toolkit.cluster.pods import Gang, PodState
from toolkit.framework.trial import Trial
from toolkit.model.pods import Grant
from toolkit.model.reasons import QUOTE, Code, Reason
from toolkit.model.settings import GANG_PLUGIN
from toolkit.schedulers.koordinator.messages import unschedulable
from toolkit.schedulers.koordinator.network import plan_for
from toolkit.schedulers.kube.preemptor import Preemptor
from toolkit.schedulers.moves import Gathering, Moves


class Round:
    def __init__(self, moves: Moves, pods: list[PodState], missing: Mapping[Gang, int]) -> None:
        """`missing` says how many more holders each gang of the group needs."""
        self._moves, self._pods, self._missing = moves, pods, missing
        self.cures: Changes = frozenset({Change.ANY_EVENT})
        self._misfit: PodState | None = None  # the first of the first try
        self._before_it: list[tuple[PodState, int, Grant | None]] = []

    def run(self) -> bool:
        """Returns whether the group started. Only the first try and a winning one are logged."""
        specs = (gang.spec for gang in self._missing if gang.spec)
        if (
            wishes := next((spec.layers for spec in specs if spec.layers is not None), None)
        ) is not None:
            return self._follow(plan_for(self._moves.placer, self._pods, wishes))
        return self._gather(self._pods) or any(
            self._gather(order) for order in self._other_orders() if self._would_gather(order)
        )

    def _follow(self, plan: dict[PodState, int] | Reason) -> bool:
        """A gang that has asked for a topology is placed whole, and preempts nobody."""
        if isinstance(plan, Reason):
            for pod in self._pods:
                self._moves.fail(pod, plan)
            return False
        has_started = self._gather(list(plan), plan)
        self._misfit = None
        return has_started

    def _other_orders(self) -> Iterator[list[PodState]]:
        """For each distinct request, the pods that have it go last."""
        shapes = dict.fromkeys(pod.shape for pod in self._pods)
        requests = {tuple(shape.request.items()): shape.request for shape in shapes}
        for request in requests.values() if len(requests) > 1 else ():
            yield sorted(self._pods, key=lambda pod: pod.shape.request == request)

    def _would_gather(self, order: list[PodState]) -> bool:
        missing = dict(self._missing)
        with Trial(self._moves.placer) as trial:
            return any(trial.place(pod) and _has_quorum(missing, pod) for pod in order)

    def _gather(self, order: list[PodState], plan: Mapping[PodState, int] | None = None) -> bool:
        moves, missing, rejection = self._moves, dict(self._missing), None
        gathering = Gathering(moves)
        for pod in order:
            among = None if plan is None else np.arange(moves.placer.cluster.size) == plan[pod]
            if gathering.hold(pod, among, rejection):
                if _has_quorum(missing, pod) and (plan is None or pod is order[-1]):
                    gathering.start()
                    return True
                continue
            self.cures |= moves.placer.cures & {Change.POD_STARTED, Change.QUOTA}
            if rejection is None:
                rejection = self._rejection(pod, gathering.holders)
        short = next((gang for gang in missing if missing[gang] > 0), next(iter(missing)))
        moves.reject(short, unschedulable(short.key))
        gathering.give_up(rejection or unschedulable(short.key))
        return False

    def _rejection(self, misfit: PodState, holders: list[PodState]) -> Reason:
        if self._misfit is None:
            self._misfit, self._before_it = misfit, [(p, p.node, p.grant) for p in holders]
        group = ",".join(gang.key for gang in self._missing)
        text = (
            f'0/1 nodes are available: 1 GangGroup "{group}" gets rejected due to member Pod '
            f'"{misfit.key}" is unschedulable with reason "{QUOTE}", '
            f"alreadyWaitForBound: {len(holders)}."
        )
        brief, place = f"its gang failed at {misfit.pod.name}: {QUOTE}", self._moves.last_misfit
        return Reason(GANG_PLUGIN, Code.REJECTED, text, True, quotes=place, brief=brief)

    def preempt(self, preemptor: Preemptor) -> bool:
        """After it has failed. Returns whether room was freed, be that enough or not."""
        if self._misfit is None or not preemptor.outranks_any(self._misfit):
            return False
        with Trial(self._moves.placer) as trial:
            for hold in self._before_it:
                trial.book(*hold)
            unplaced = [pod for pod in self._pods if pod.node < 0]
            choice = None if trial.place(self._misfit) else preemptor.choose(self._misfit, unplaced)
        return choice is not None and preemptor.remove(choice)


def _has_quorum(missing: dict[Gang, int], holder: PodState) -> bool:
    """Counts one more holder."""
    assert holder.gang is not None
    missing[holder.gang] -= 1
    return max(missing.values()) <= 0
