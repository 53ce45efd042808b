"""The part by which a gang plugin joins kube-scheduler's loop."""

from toolkit.cluster.changes import Watcher
from toolkit.cluster.pods import Entry, Gang, PodState
from toolkit.engine.actor import Actor
from toolkit.model.reasons import Reason
from toolkit.model.settings import GANG_PLUGIN, GangArguments
from toolkit.schedulers.kube.permit import Permit
from toolkit.schedulers.kube.preemptor import Preemptor
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.kube.sketch import Leap, Sketch
from toolkit.schedulers.moves import Moves


class GangRules(Watcher):
    """Its scheduler passes on each change that concerns it."""

    early_take = True  # since Kubernetes 1.33, an idle scheduler does not wait out a backoff
    permit: Permit | None = None  # where pods hold nodes over time

    def __init__(self, moves: Moves, queue: Queue, preemptor: Preemptor) -> None:
        self.moves, self.queue, self.preemptor = moves, queue, preemptor
        self.arguments = moves.placer.profile.arguments.get(GANG_PLUGIN, GangArguments())

    def begin(self) -> None:
        """The pods that queue alone are in the queue."""

    def helpers(self) -> list[Actor]:
        return []

    def queues_alone(self, pod: PodState) -> bool:
        """False for a member of a gang whom an entry of the plugin's own stands for."""
        return True

    def precheck(self, pod: PodState) -> Reason | None:
        return None

    def attempt(self, entry: Entry) -> bool:
        """For a gang's member, or an entry of its own. False leaves it to be tried as any pod."""
        return False

    def lone_pod_started(self, pod: PodState) -> None: ...

    def when_idle(self) -> Entry | None:
        """No entry is left to take. It may wake some, and return the first."""

    def turn_ended(self) -> None: ...

    # Rules that have a permit stage also say how retries can be known to repeat.

    def sketch(self, sketch: Sketch, pods: list[PodState]) -> None:
        """Add all that they remember of `pods`, which are in the queue, and of their gangs."""
        raise NotImplementedError

    def leap(self, leap: Leap, pods: list[PodState]) -> None:
        """Bring those times and counts to where they are after the leap."""
        raise NotImplementedError


def gangs_of(pods: list[PodState]) -> list[Gang]:
    return list(dict.fromkeys([pod.gang for pod in pods if pod.gang]))
