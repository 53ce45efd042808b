"""The nodes, the other objects, and the ledgers of what pods take. All schedulers share one."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any, TypeVar, cast

from toolkit.cluster.changes import Change, change_by
from toolkit.cluster.found import Found
from toolkit.cluster.ledgers import Ledger, ResourceLedger
from toolkit.cluster.nodes import Nodes
from toolkit.cluster.nominations import Nominations
from toolkit.cluster.pods import PodState
from toolkit.formats.contents import Contents
from toolkit.model.events import Object, Ref
from toolkit.model.nodes import Node
from toolkit.model.pods import Grant, PriorityClass
from toolkit.model.settings import Settings

T = TypeVar("T")
_OBJECT = Change.OBJECT


class Cluster:
    def __init__(self, contents: Contents, settings: Settings) -> None:
        self.contents, self.settings = contents, settings
        self.nodes = Nodes(contents)
        self.size = len(self.nodes.names)
        self.objects: dict[str, dict[str, Any]] = {}  # of other kinds, by kind and key
        self.found = Found(contents.settled)
        self._placed: dict[PodState, None] = {}
        self._omits_found = False  # those that have never been released
        # What caches catch up on, each in order.
        self.touched = array("q")  # the node of each booking, release or change to a node
        self.freed: list[int] = []  # those of them on which room may have appeared
        self.edits: list[tuple[Change, int]] = []  # each object put, with its node or -1
        resources = ResourceLedger(self.nodes, node_reservation=settings.node_reservation)
        self.resource = resources.resource
        self._ledgers: list[Ledger] = [resources]
        self._opened: dict[object, object] = {}
        self._derived: dict[Hashable, tuple[list[int], object]] = {}
        self._versions = defaultdict[str, int](int)  # how often an object of each kind was put
        self._classes: dict[str, PriorityClass] = {}
        self.weighs_victims = False  # in such a trial, some of Koordinator's figures stand still
        self.nominations = Nominations(self.size)

    def ledger(self, kind: Callable[["Cluster"], T]) -> T:
        """The cluster's one ledger of a kind. It is kept from when a rule first asks for it."""
        if kind not in self._opened:
            ledger = self._opened[kind] = kind(self)
            if isinstance(ledger, Ledger):  # or else it is only shared, and told of nothing
                self._ledgers.append(ledger)
                if self._omits_found:
                    ledger.book_found(self.found)
                for pod in self._placed:
                    ledger.book(pod)
        return cast(T, self._opened[kind])

    @property
    def placed(self) -> dict[PodState, None]:
        """A set: a trial may change its order."""
        if self._omits_found:
            staying = dict.fromkeys(self.found.staying())
            self._placed, self._omits_found = staying | self._placed, False
        return self._placed

    def book_found(self) -> None:
        """All the settled pods at once, before any other."""
        for ledger in self._ledgers:
            ledger.book_found(self.found)
        self._omits_found = True
        self.touched.extend(range(self.size))

    def close(self) -> None:
        for kept in (self._placed, self._ledgers, self._opened, self._derived, self.found):
            kept.clear()
        self.nodes.forget()

    def book(self, pod: PodState, node: int, grant: Grant | None) -> None:
        pod.node, pod.grant = node, grant
        for ledger in self._ledgers:
            ledger.book(pod)
        self._placed[pod] = None
        self.touched.append(node)

    def release(self, pod: PodState, *, ran: bool = False) -> None:
        for ledger in self._ledgers:
            if ran and pod.grant:
                ledger.remember(pod)
            ledger.release(pod)
        self._placed.pop(pod, None)
        if self.found.settled.given:
            self.found.note_release(pod)
        self.touched.append(pod.node)
        self.freed.append(pod.node)
        pod.node, pod.grant = -1, None

    def nominate(self, pod: PodState, node: int) -> None:
        """Keep room on a node for a pending pod, or with -1, stop doing so."""
        if self.nominations not in self._ledgers:
            self._ledgers.append(self.nominations)
        self.nominations.set(pod, node)

    def put(self, value: Object) -> None:
        """Apply an object that is neither a pod nor a PodGroup, or delete what a `Ref` names."""
        self._versions[value.kind] += 1
        if (change := change_by(value)) is _OBJECT:
            of_kind = self.objects.setdefault(value.kind, {})
            if type(value) is Ref:
                of_kind.pop(value.key, None)
            else:
                of_kind[value.key] = value
            self._classes.clear()
            self.edits.append((change, -1))
        elif (node := self.nodes.put(value)) is not None:
            for ledger in self._ledgers:
                ledger.node_changed(node)
            self.touched.append(node)
            self.freed.append(node)
            self.edits.append((change, node))

    def derived(self, key: Hashable, work_out: Callable[[], T], *kinds: str) -> T:
        """What follows from the nodes and some `kinds`, kept until one of those changes."""
        versions = [self._versions[kind] for kind in (Node.kind, *kinds)]
        if key not in self._derived or self._derived[key][0] != versions:
            self._derived[key] = versions, work_out()
        return cast(T, self._derived[key][1])

    def of_kind(self, kind: str) -> dict[str, Any]:
        return self.objects.get(kind, {})

    def priority_class(self, name: str) -> PriorityClass:
        """Failing that, the default class; failing that, one of value 0."""
        if name not in self._classes:
            classes: dict[str, PriorityClass] = self.of_kind(PriorityClass.kind)
            defaults = [item for item in classes.values() if item.is_default]
            default = min(defaults, key=attrgetter("value"), default=PriorityClass("", 0, True))
            self._classes[name] = classes.get(name, default)
        return self._classes[name]
