"""The kinds of change in a cluster, and who is told of them."""

from collections.abc import Callable, Collection
from enum import StrEnum, auto
from typing import Any

from toolkit.cluster.pods import Gang, PodState, State
from toolkit.model.events import Object, Ref
from toolkit.model.nodes import Node, Topology
from toolkit.model.reasons import Reason


class Change(StrEnum):
    """What may turn a refusal into a yes."""

    ROOM = auto()  # a pod has left its node, or its requests or labels have changed there
    POD_STARTED = auto()
    NODE = auto()  # a Node was applied, or a topology applied or deleted
    NODE_GONE = auto()
    GANG = auto()  # a PodGroup, or its status
    OBJECT = auto()  # one of any other kind
    QUOTA = auto()  # anything by which a quota's runtime or use can change
    ANY_EVENT = auto()  # a pod has gone, or the Timeline did anything


Changes = frozenset[Change]
ROOM_CHANGES: Changes = frozenset({Change.ROOM, Change.NODE})
_BY_KIND, _OBJECT = dict.fromkeys((Node.kind, Topology.kind), Change.NODE), Change.OBJECT


def change_by(value: Object) -> Change:
    """Of applying an object, or deleting what a `Ref` names."""
    if value.kind == Node.kind and type(value) is Ref:
        return Change.NODE_GONE
    return _BY_KIND.get(value.kind, _OBJECT)


class Watcher:
    """Is told of each change once it has happened. It overrides only what it cares for."""

    def pod_added(self, pod: PodState) -> None:
        """It may be pending, or given as running or finished."""

    def pods_found(self, span: range) -> None:
        """Those settled pods were added and have started. Nothing else is told of that."""

    def pod_started(self, pod: PodState) -> None: ...

    def pod_paced(self, pod: PodState) -> None: ...

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        """It was applied again."""

    def pod_left(self, pod: PodState, was: State) -> None:
        """It has ended, or lost its node and is about to be added again. Its room is free."""

    def pod_forgotten(self, pod: PodState) -> None:
        """It had finished, and has now been deleted or replaced."""

    def pod_refused(self, pod: PodState, reasons: Callable[[], Collection[Reason]]) -> None:
        """It fits nowhere. The nodes' reasons are worked out only if asked for."""

    def gang_changed(self, gang: Gang) -> None:
        """Its PodGroup was applied or deleted."""

    def gang_admitted(self, gang: Gang) -> None: ...

    def workload_ended(self, ref: Ref) -> None:
        """Its controller has nothing more to do."""

    def object_changed(self, value: Object) -> None:
        """One of any other kind was applied, or is named by a `Ref` and was deleted."""

    def event_applied(self) -> None:
        """After each event of a Timeline."""


class Watchers:
    """For each method of `Watcher`, those who listen. A change that none does costs nothing."""

    def __init__(self) -> None:
        self.pod_added: list[Callable[[PodState], None]] = []
        self.pods_found: list[Callable[[range], None]] = []
        self.pod_started: list[Callable[[PodState], None]] = []
        self.pod_paced: list[Callable[[PodState], None]] = []
        self.pod_changed: list[Callable[[PodState, bool], None]] = []
        self.pod_left: list[Callable[[PodState, State], None]] = []
        self.pod_refused: list[Callable[[PodState, Callable[[], Collection[Reason]]], None]] = []
        self.pod_forgotten: list[Callable[[PodState], None]] = []
        self.gang_admitted: list[Callable[[Gang], None]] = []
        self.gang_changed: list[Callable[[Gang], None]] = []
        self.workload_ended: list[Callable[[Ref], None]] = []
        self.object_changed: list[Callable[[Object], None]] = []
        self.event_applied: list[Callable[[], None]] = []

    def add(self, watcher: Watcher) -> None:
        listeners: list[Any]
        for name, listeners in vars(self).items():
            if getattr(type(watcher), name) is not getattr(Watcher, name):
                listeners.append(getattr(watcher, name))

    def clear(self) -> None:
        for listeners in vars(self).values():
            listeners.clear()
