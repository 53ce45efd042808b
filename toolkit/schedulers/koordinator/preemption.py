"""Koordinator's job preemption."""

import numpy as np

from toolkit.cluster.columns import PRIORITY, Column
from toolkit.cluster.pods import PodState
from toolkit.cluster.residents import NOBODY
from toolkit.framework.post_filters import NOT_HELPFUL, Choice, Misfit, PostFilter
from toolkit.framework.preemption import Search, reprieve
from toolkit.framework.trial import Trial
from toolkit.kernels.arrays import Ints
from toolkit.model.settings import GANG_PLUGIN
from toolkit.schedulers.koordinator.quotas.books import is_preemptible

DISABLED = "scheduling.koordinator.sh/disable-preemptible"
_MERIT = "has the first pod with the lowest priority"


def _is_preemptible(pod: PodState) -> int:
    return pod.pod.labels.get(DISABLED) != "true" and is_preemptible(pod)


_PREEMPTIBLE = Column(("preemptible",), _is_preemptible)


class JobPreemption(PostFilter):
    """It is on with the gang plugin's argument `enablePreemption`, and is for plain pods too."""

    name, preempts = GANG_PLUGIN, True

    def _search(self, misfit: Misfit) -> Search | None:
        arguments = misfit.verdicts.placer.profile.arguments.get(GANG_PLUGIN)
        is_on = arguments and arguments.enable_preemption
        return Search(misfit.verdicts, misfit.searched, (_PREEMPTIBLE, 1)) if is_on else None

    def remark(self, misfit: Misfit) -> str | None:
        if (search := self._search(misfit)) is None:
            return ""
        if misfit.ineligibility:
            return f"preemption: {misfit.ineligibility}"
        if search.hopeful.any():
            return None
        counts = [(reason.text, len(nodes)) for reason, nodes in search.failures]
        bare = search.searched.copy()
        bare[search.nodes] = False
        counts += [(why.text, int(bare[n].sum())) for why, n in misfit.verdicts.rejected.items()]
        if not search.searched.any():
            counts = [(NOT_HELPFUL, misfit.verdicts.node_count)]
        elif not len(search.nodes):
            counts = [("no potential victims", int(bare.sum()))]
        return f"preemption: {misfit.tally(counts)}"

    def options(self, misfit: Misfit) -> dict[int, list[PodState]]:
        search = self._search(misfit)
        nodes = np.flatnonzero(search.hopeful).tolist() if search else []
        return {node: _victims(search, misfit, node) for node in nodes if search}

    def choose(self, misfit: Misfit) -> Choice | None:
        search = None if misfit.ineligibility else self._search(misfit)
        if search is None or not len(nodes := np.flatnonzero(search.hopeful)):
            return None
        arrivals, columns = search.table(search.residents.arrival), search.columns(nodes)
        first = np.where(search.suspects, arrivals, NOBODY)[:, columns].argmin(axis=0)
        priorities, known = search.table(PRIORITY)[first, columns], misfit.cluster.nodes
        by_name = known.derived("by name", lambda: np.argsort(np.argsort(known.names)))
        node = int(nodes[np.lexsort((by_name[nodes], priorities))[0]])
        suspects, victims = search.pods(node, search.suspects), _victims(search, misfit, node)
        spared = len(suspects) - len(victims)
        return Choice(
            node, {pod: misfit.removal(pod, spared, len(nodes), _MERIT) for pod in victims}
        )


def _victims(search: Search, misfit: Misfit, node: int) -> list[PodState]:
    """As upstream, a suspect stays only if all the preemptors fit on this one node beside it."""
    here, preemptors = np.arange(misfit.cluster.size) == node, misfit.company or [misfit.pod]

    def fitting(nodes: Ints) -> Ints:
        with Trial(search.placer) as trial:
            return nodes if all(trial.place(pod, here) for pod in preemptors) else nodes[:0]

    line = sorted(search.pods(node, search.suspects), key=lambda pod: (-pod.priority, pod.pod.name))
    doomed = reprieve(search.placer, [line], fitting)
    return [pod for pod in line if pod in doomed]
