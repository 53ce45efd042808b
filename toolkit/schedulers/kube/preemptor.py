"""The part of a scheduler that removes victims, and keeps their room for the preemptor."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import attrgetter

from toolkit.cluster import log
from toolkit.cluster.changes import Change, Watcher
from toolkit.cluster.pods import FINISHED, RUNNING, WAITING, PodState, State
from toolkit.cluster.residents import Residents
from toolkit.framework.needs import Need
from toolkit.framework.post_filters import Choice, Misfit, has_victim_leaving
from toolkit.framework.verdicts import Verdicts
from toolkit.model.disruption import MAX_ROUNDS
from toolkit.model.reasons import Code, Reason
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.moves import Moves

PREEMPTED = Reason("DefaultPreemption", Code.REJECTED, "preempted")


class Preemptor(Watcher):
    def __init__(self, moves: Moves, queue: Queue) -> None:
        self._moves, self._queue, self._cluster = moves, queue, moves.placer.cluster
        self._nominated = self._cluster.nominations.nodes
        self._is_needed = self._cluster.contents.has_priorities
        self._futile_at: dict[Need, tuple[int, list[str]]] = {}  # as `freed` stood; what counts
        self._rounds: Counter[PodState] = Counter()
        self.distrusts_gangs = False  # their nominations are often left over from dropped holds
        self.release_holder: Callable[[PodState], None] = partial(
            moves.roster.interrupt, reason=PREEMPTED
        )

    def begin(self) -> None:
        if self._is_needed:
            self._queue.lacks = self._lacks
        if self._is_needed or any(map(attrgetter("nominated"), self._cluster.contents.sample_pods)):
            self._moves.roster.watchers.add(self)
            for pod in self._moves.roster.pending():
                self.pod_added(pod)

    def pod_added(self, pod: PodState) -> None:
        if not (pod.pod.nominated and self._moves.can_try(pod)):
            return
        node = self._cluster.nodes.index.get(pod.pod.nominated, -1)
        is_trusted = not (pod.gang and self.distrusts_gangs)
        if node >= 0 and (is_trusted or has_victim_leaving(self._cluster, node, pod.priority)):
            self._moves.roster.nominate(pod, node)

    def pod_started(self, pod: PodState) -> None:
        if self._nominated and self._moves.owns(pod):
            self.withdraw(pod)

    def pod_left(self, pod: PodState, was: State) -> None:
        self.pod_started(pod)
        if pod.state is FINISHED:
            self._rounds.clear()

    def event_applied(self) -> None:
        self._rounds.clear()

    def park_misfit(self, pod: PodState, *, is_alone: bool = True) -> bool:
        """Park a pod that the placer has just turned away. Returns whether it preempted."""
        cures, needs, choice = self._moves.placer.cures, self._moves.needs, self.choose(pod)
        pod.need = None
        if is_alone and not (choice or pod in self._nominated):
            # With it, the queue passes over the pod until there may be room.
            pod.need = needs.of(pod) if self._moves.placer.failure else needs.of_misfit(pod)
        self._queue.park(pod, cures)
        if choice:
            self._nominate(pod, choice.node)
            self.remove(choice)
        return choice is not None

    @cached_property
    def _residents(self) -> Residents:
        return self._cluster.ledger(Residents)

    def outranks_any(self, pod: PodState) -> bool:
        """Whether it may preempt, and a pod of lower priority has a node."""
        return (
            self._is_needed
            and pod.pod.preempts is not False
            and self._residents.any_below(pod.priority)
        )

    def choose(self, pod: PodState, company: Sequence[PodState] = ()) -> Choice | None:
        """For a pod that the placer has just turned away."""
        if not (self.outranks_any(pod) or pod in self._nominated):
            return None
        was_refused = self._moves.placer.cures == {Change.QUOTA}
        if self._moves.placer.failure and not was_refused:
            return None
        if not (plugins := [p for p in self._moves.post_filters(pod.pod) if p.preempts]):
            return None
        if self._rounds[pod] >= MAX_ROUNDS:  # its victims keep coming back
            return None
        nodes = None if pod in self._nominated else self._moves.needs.possible_nodes(pod)
        if nodes is not None and not len(nodes):
            return None
        misfit = Misfit(
            Verdicts(self._moves.placer, pod, nodes),
            self._moves.roster.budgets,
            company,
            was_refused=was_refused,
        )
        for plugin in plugins:
            if choice := plugin.choose(misfit):
                self._rounds[pod] += bool(choice.victims)
                return choice
            if misfit.is_over:
                return None
        if not misfit.ineligibility:
            self.withdraw(pod)
        if not (self._nominated or company or pod.gang or was_refused):
            self._note_futility(misfit.verdicts)
        return None

    def _note_futility(self, verdicts: Verdicts) -> None:
        """Where only a pod's departure can help, it and its like need not search until then."""
        if verdicts.is_local and not any(rule.relents for rule in verdicts.filters):
            tolls = [
                t for rule in verdicts.filters if rule.copies and rule.tolls for t in rule.tolls()
            ]
            need = self._moves.needs.of(verdicts.pod)
            self._futile_at[need] = len(self._cluster.freed), [str(toll.share) for toll in tolls]

    def _nominate(self, pod: PodState, node: int) -> None:
        for other in list(self._cluster.nominations.on.get(node, ())):
            if other.priority < pod.priority:
                self.withdraw(other)
        if self._nominated.get(pod) != node:
            self._moves.roster.nominate(pod, node)

    def remove(self, choice: Choice) -> bool:
        """Returns whether any room was freed: a pod that is terminating takes its own time."""
        roster, freed = self._moves.roster, len(self._cluster.freed)
        for victim, removal in choice.victims.items():
            if victim.state is WAITING:
                self.release_holder(victim)
            elif victim.state is RUNNING and not victim.pod.terminating:
                self._queue.allow_another_try()
                roster.end(victim, log.DELETED, removal=removal)
        return freed != len(self._cluster.freed)

    def withdraw(self, pod: PodState) -> None:
        """End its nomination, if it has one. Room that it has not taken is free again."""
        if (node := self._nominated.get(pod)) is not None:
            self._moves.roster.nominate(pod, -1)
            if node != pod.node:
                self._queue.wake_on(Change.ROOM, but=pod)

    def _lacks(self, need: Need) -> bool:
        """Whether an attempt is sure to fail, and to find no victims either."""
        if not self._moves.needs.lacks(need):
            return False
        if not self.outranks_any(need.pod) or self._moves.needs.is_too_large(need.pod):
            return True
        freed, (since, counted) = self._cluster.freed, self._futile_at.pop(need, (-1, []))
        if since < 0 or any(self._could_clear(need.pod, node, counted) for node in freed[since:]):
            return False
        self._futile_at[need] = len(freed), counted
        return True

    def _could_clear(self, pod: PodState, node: int, counted: list[str]) -> bool:
        lower = [p.shape.request for p in self._residents.on(node) if p.priority < pod.priority]
        return bool(lower) and all(
            self._cluster.resource(name).free_at[node] + sum(r.get(name, 0) for r in lower)
            >= amount
            for name, amount in pod.shape.request.items()
            if name in counted
        )
