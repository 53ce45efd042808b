"""A Strict gang of one that fits nowhere waits as a plain pod does, with a `Need`.

Another failure would only send it to the back of the queue, so the queue may pass over it.
Its gang's cycle then stands still.
"""

from toolkit.cluster.pods import Gang, PodState
from toolkit.model.gangs import PodGroup
from toolkit.schedulers.koordinator.turns import Turns
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.moves import Moves


class Loners:
    def __init__(self, moves: Moves, queue: Queue, turns: Turns, *, checks_cycles: bool) -> None:
        self._queue, self._turns = queue, turns
        contents = moves.placer.cluster.contents
        specs = [group.spec for group in contents.ever(PodGroup)]
        specs += [p.membership.spec for p in contents.samples if p.membership and p.membership.spec]
        # Any gang may be named in another's group, and another scheduler may add to it unseen.
        self._are_safe = checks_cycles and moves.takes_all and not any(s.group for s in specs)

    def include(self, gang: Gang) -> bool:
        if len(gang.members) > 1 or gang.satisfied or gang.spec is None:
            return False
        return self._are_safe and gang.spec.strict and gang.spec.total == 1

    def recall(self, gang: Gang, changed: PodState | None = None) -> None:
        """Before anything else happens to a gang, its loner gets the turn of its last failure."""
        for pod in (changed, next(iter(gang.unstarted), None)):
            if pod and pod.need:
                self._queue.place_of(pod)  # in a batch, its stamp is stale
                self._turns.resume(pod, gang)
                pod.need = None
