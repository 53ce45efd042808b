"""What kube-scheduler's plugins do, and add to the message, once a pod has fitted nowhere."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from toolkit.cluster.budgets import Budgets
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.columns import PRIORITY, START, Column
from toolkit.cluster.pods import PodState
from toolkit.cluster.residents import Residents
from toolkit.framework.preemption import Search
from toolkit.framework.verdicts import Verdicts, histogram
from toolkit.kernels.arrays import Bools, lowest
from toolkit.kernels.victims import preemption_keys, protected_by_budgets
from toolkit.model.disruption import Cause, Removal

NEVER = "not eligible due to preemptionPolicy=Never."
AWAITING = "not eligible due to a terminating pod on the nominated node."
NO_CLAIMS = "no new claims to deallocate"
NO_VICTIMS = "No preemption victims found for incoming pod"
NOT_HELPFUL = "Preemption is not helpful for scheduling"
_CRASH = "not found"  # a plugin that never saw the pod fails so, and no other is asked
_MERITS = (
    "breaks the fewest disruption budgets",
    "loses the lowest priority",
    "loses the fewest and least important pods",
    "loses the fewest pods",
    "loses the pod that started last",
    "won a tie, which the real scheduler breaks at random",
)


class Choice(NamedTuple):
    node: int
    victims: dict[PodState, Removal]


class Misfit:
    """A pod that fits nowhere, as the post-filters see it."""

    def __init__(
        self,
        verdicts: Verdicts,
        budgets: Budgets | None = None,
        company: Sequence[PodState] = (),
        *,
        was_refused: bool = False,
    ) -> None:
        """Its `company` must be placed with it. After a quota's refusal, any node may serve."""
        self.verdicts, self.pod, self.budgets, self.company = (
            verdicts,
            verdicts.pod,
            budgets,
            company,
        )
        self.cluster = verdicts.placer.cluster
        self.searched = (
            self.cluster.nodes.present.copy() if was_refused else verdicts.curable_nodes()
        )
        self.ineligibility = self._ineligibility()
        self.is_over = False  # a search has ended in a fault, so that no other follows

    def _ineligibility(self) -> str:
        """Why it may not preempt, if that is so."""
        pod, cluster = self.pod, self.cluster
        if pod.pod.preempts is False:
            return NEVER
        node = cluster.nominations.nodes.get(pod, -1)
        is_awaiting = node >= 0 and has_victim_leaving(cluster, node, pod.priority)
        return AWAITING if is_awaiting and self.searched[node] else ""

    def tally(self, counts: Iterable[tuple[str, int]]) -> str:
        return histogram(0, self.verdicts.node_count, counts)

    def removal(self, victim: PodState, spared: int, candidates: int, merit: str) -> Removal:
        priorities = victim.priority, self.pod.priority
        return Removal(Cause.PREEMPTION, self.pod.key, priorities, spared, candidates, merit)


def has_victim_leaving(cluster: Cluster, node: int, priority: int) -> bool:
    pods = cluster.ledger(Residents).on(node) if cluster.contents.has_victims else ()
    return any(pod.pod.is_victim and pod.priority < priority for pod in pods)


class PostFilter:
    name = ""
    preempts = False

    def remark(self, misfit: Misfit) -> str | None:
        """Its part of the message, or None if it finds victims."""
        raise NotImplementedError

    def choose(self, misfit: Misfit) -> Choice | None:
        return None

    def options(self, misfit: Misfit) -> dict[int, list[PodState]]:
        """The victims that it would take on each node that has any."""
        return {}


class Deallocation(PostFilter):
    name = "DynamicResources"

    def remark(self, misfit: Misfit) -> str:
        verdicts = misfit.verdicts
        if verdicts.is_about_pod and next(iter(verdicts.rejected)).plugin != self.name:
            return _CRASH
        was_tried = misfit.pod.pod.claims and not verdicts.is_about_pod
        return "still not schedulable" if was_tried else NO_CLAIMS


class DefaultPreemption(PostFilter):
    name, preempts = "DefaultPreemption", True

    def remark(self, misfit: Misfit) -> str | None:
        if misfit.ineligibility:
            return f"preemption: {misfit.ineligibility}"
        if (search := Search(misfit.verdicts, misfit.searched)).hopeful.any():
            return None
        searched, with_suspects = int(search.searched.sum()), len(search.nodes)
        counts = [(reason.text, len(nodes)) for reason, nodes in search.failures]
        counts.append((NO_VICTIMS, searched - with_suspects))
        counts.append((NOT_HELPFUL, misfit.verdicts.node_count - searched))
        return f"preemption: {misfit.tally(counts)}"

    def search(self, misfit: Misfit) -> Search | None:
        return Search(misfit.verdicts, misfit.searched)

    def victims(self, misfit: Misfit, search: Search, protected: Bools | None) -> Bools:
        return search.victims(protected)

    def options(self, misfit: Misfit) -> dict[int, list[PodState]]:
        if misfit.ineligibility or not (search := self.search(misfit)) or not search.hopeful.any():
            return {}
        victims = self.victims(misfit, search, _protected(search, misfit.budgets))
        return {
            node: search.pods(node, victims) for node in np.flatnonzero(search.hopeful).tolist()
        }

    def choose(self, misfit: Misfit) -> Choice | None:
        search = None if misfit.ineligibility else self.search(misfit)
        if search is None or not np.count_nonzero(search.hopeful):
            return None
        start, protected = search.table(START), _protected(search, misfit.budgets)
        victims = self.victims(misfit, search, protected)
        keys = preemption_keys(victims, search.table(PRIORITY), start, protected)
        best = candidates = keys[3].nonzero()[0]  # by their counts of victims
        if not len(best):
            misfit.is_over = True
            return None
        merit = _MERITS[-1]
        for key, words in islice(zip(keys, _MERITS), protected is None, None):
            values = key[best]
            if len(best := best[values == lowest(values)]) == 1:
                merit = words
                break
        node = search.placer.one_of(search.nodes[best], misfit.pod)
        doomed = search.pods(node, victims)
        spared = int(np.count_nonzero(search.suspects[:, search.columns(node)])) - len(doomed)
        guarded = [] if protected is None else search.pods(node, protected)
        removals = {pod: misfit.removal(pod, spared, len(candidates), merit) for pod in doomed}
        for pod in removals.keys() & guarded:
            removals[pod] = removals[pod]._replace(breaks_budget=True)
        return Choice(node, removals)


def postscript(post_filters: Iterable[PostFilter], misfit: Misfit) -> str:
    """What follows the filters' verdict in a pending pod's message."""
    remarks = [post_filter.remark(misfit) for post_filter in post_filters]
    return (
        _CRASH if _CRASH in remarks else "" if None in remarks else ", ".join(filter(None, remarks))
    )


def _protected(search: Search, budgets: Budgets | None) -> Bools | None:
    if not budgets:
        return None
    codes = search.table(Column(("budgets", budgets.version), budgets.steering_code))
    numbers, allowed = budgets.steering()
    covers = numbers[:, np.where(search.suspects, codes, 0)]
    return protected_by_budgets(covers, allowed, search.suspects & search.hopeful[search.nodes])
