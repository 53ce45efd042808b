"""What every scheduler is: an actor that takes a turn whenever the cluster has changed."""

from collections.abc import Iterator

from toolkit.cluster.pods import PodState
from toolkit.engine.actor import Actor, Retrier
from toolkit.model.reasons import Reason
from toolkit.schedulers.moves import Moves

Lineup = list[tuple[PodState, str]]  # pods, each with its place in the queue


class Scheduler(Retrier):
    """Decides when pods are tried, hold and start. One is made for each run."""

    def __init__(self, moves: Moves) -> None:
        self.moves, self._clock = moves, moves.clock
        self.helpers: list[Actor] = []  # those that it has brought, once it has begun

    def begin(self) -> None:
        """Take in all that exists at time 0, and watch from now on."""

    def admit(self) -> None:
        """If it admits jobs before their pods are made, do that now and no more."""

    def act(self) -> Iterator[None]:
        """Make the attempts of this instant, yield after each, and then call `turn_ended`."""
        raise NotImplementedError

    def precheck(self, pod: PodState) -> Reason | None:
        """Why a gang rule turns the pod away before any node is looked at."""
        return None

    def lineup(self) -> Lineup:
        """The pending pods, in the order in which they would be taken."""
        raise NotImplementedError

    def turn_ended(self) -> None:
        self.seen = self._clock.version + self._clock.edits

    def close(self) -> None:
        self.moves.placer.close()
        super().close()
