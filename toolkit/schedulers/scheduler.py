"""The gang scheduler's seam: it owns the attempts of an instant."""

from typing import TYPE_CHECKING

from toolkit.cluster.pods import Gang, PodState

if TYPE_CHECKING:
    from toolkit.engine.world import World


class Scheduler:
    """Decides when pods are tried, hold and start. One is made for each run.

    The engine reports each change to the world, and calls `decide` until it returns False.
    """

    flavour: str | None = None  # whose PodGroups the operators write under it
    reads: tuple[str, ...] = ()  # the labels and annotations by which the real one finds a gang
    answers_to: tuple[str, ...] = ()  # its usual `spec.schedulerName`, if it has one
    caveat = ""  # a note for each of its results

    def __init__(self, world: "World") -> None:
        self.world = world

    def begin(self) -> None:
        """Everything that exists at time 0 is in the world."""
        for pod in self.world.pods.values():
            self.pod_added(pod)

    def pod_added(self, pod: PodState) -> None:
        """It may be pending, or given as running or finished."""

    def pod_changed(self, pod: PodState, *, freed_room: bool) -> None:
        """It was applied again."""

    def pod_left(self, pod: PodState, was: str) -> None:
        """It finished or was deleted, in the state `was`. Its room is free already."""

    def gang_changed(self, gang: Gang) -> None:
        """Its PodGroup was applied or deleted."""

    def node_changed(self) -> None:
        """A Node or a topology was applied."""

    def object_changed(self, kind: str) -> None:
        """An object of another kind, such as a Queue, was applied or deleted."""

    def event_applied(self) -> None:
        """After each event of a Timeline."""

    def next_timer(self) -> int | None:
        """When it has work of its own, such as a timeout."""
        return None

    def instant_began(self) -> None:
        """The clock has moved, and nothing has happened yet."""

    def run_timers(self) -> None:
        """The instant's finishes and events are over."""

    def decide(self) -> bool:
        """Make one attempt. False if there is none to make in this instant."""
        raise NotImplementedError

    def is_stuck(self) -> bool:
        """Whether its timers can change nothing unless the world does."""
        return False

    def precheck(self, pod: PodState) -> str | None:
        """Why a gang rule turns the pod away before any node is looked at."""
        return None

    def lineup(self) -> list[tuple[PodState, str]]:
        """The pending pods in the order in which they would be taken, each with its place."""
        return [(pod, "pending") for pod in self.world.pods.values() if pod.can_be_tried]
