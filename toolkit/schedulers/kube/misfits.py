"""A gang's member that is like one that has just found no node is not looked for one again."""

from collections.abc import Hashable

from toolkit.cluster.changes import Changes
from toolkit.cluster.pods import PodState
from toolkit.schedulers.kube.preemptor import Preemptor
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.moves import Moves


class Misfits:
    """The failure is logged and the pod parked, just as after a search."""

    def __init__(self, moves: Moves, queue: Queue, preemptor: Preemptor) -> None:
        self._moves, self._queue, self._preemptor = moves, queue, preemptor
        cluster, self._likeness = moves.placer.cluster, moves.placer.rules.likeness
        self._touched, self._edits = cluster.touched, cluster.edits
        self._nominated = cluster.nominations.nodes
        self._cures: dict[Hashable, Changes] = {}  # for each kind of pod that fits nowhere
        self._changes = -1  # how many the cluster had seen by then

    def fails_alike(self, pod: PodState, remark: str | None = None) -> bool:
        """Fail and park it, if its like has failed in the cluster as it is now."""
        if self._changes != len(self._touched) + len(self._edits) or self._nominated:
            return False
        if (cures := self._cures.get(self._likeness(pod))) is None:
            return False
        self._moves.fail(pod, remark)
        self._queue.park(pod, cures)
        return True

    def park(self, pod: PodState) -> bool:
        """For one that the placer has just turned away. Returns whether it preempted."""
        if self._speaks_for_its_like(pod):
            if self._changes != (changes := len(self._touched) + len(self._edits)):
                self._changes, self._cures = changes, {}
            self._cures[self._likeness(pod)] = self._moves.placer.cures
        return self._preemptor.park_misfit(pod, is_alone=False)

    def _speaks_for_its_like(self, pod: PodState) -> bool:
        """Whether only the nodes' own filters had a say, and nothing follows from the failure."""
        moves, placer = self._moves, self._moves.placer.of(pod)
        return placer.profile.cached and not (
            placer.failure
            or placer.gate
            or placer.rules.non_local
            or self._nominated
            or moves.roster.watchers.pod_refused
            or pod.pod.preempts is False  # its like may
            or self._preemptor.outranks_any(pod)
        )
