"""What changed between two results."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass, field
from typing import Any

from toolkit.cluster.pods import DELETED
from toolkit.model.errors import InputError
from toolkit.model.events import Ref
from toolkit.model.shown import Shown
from toolkit.model.units import SECOND
from toolkit.results.history import History, Life
from toolkit.results.result import Result


@dataclass(frozen=True, repr=False)
class Diff(Shown):
    """What `diff` returns. `moved` gives each pod's node before and after.

    >>> Diff(started=("default/a",), stopped=(), moved={})
    1 started (a)
    """

    started: tuple[str, ...]
    stopped: tuple[str, ...]
    moved: dict[str, tuple[str, str]]
    unknown: tuple[str, ...] = ()  # they would be among those, but one of their states is a guess
    preempted: dict[str, str] = field(default_factory=dict)  # only after: each with its preemptor
    evicted: tuple[str, ...] = ()  # only after
    retimed: dict[str, tuple[float, float]] = field(default_factory=dict)  # each one's two starts
    spared: dict[str, str] = field(default_factory=dict)  # each victim with its successor before

    def but_for_spared(self, pods: Iterable[str]) -> list[str]:
        """A spared pod and its successor are one replica, which runs either way."""
        paired = {*self.spared, *self.spared.values()}
        return [pod for pod in pods if pod not in paired]

    def to_dict(self) -> dict[str, Any]:
        """The fields as lists; those after `moved` only if they have anything."""
        moved = {pod: list(nodes) for pod, nodes in self.moved.items()}
        found = {"started": list(self.started), "stopped": list(self.stopped), "moved": moved}
        more = {
            "unknown": [*self.unknown],
            "preempted": {**self.preempted},
            "evicted": [*self.evicted],
            "retimed": {pod: list(starts) for pod, starts in self.retimed.items()},
            "spared": {**self.spared},
        }
        return found | {key: pods for key, pods in more.items() if pods}


def diff(before: Result, after: Result) -> Diff:
    """The pods that got to run only `after`, only `before`, or on another node.

    A run that preemption or an eviction has cut short does not count.

    >>> import toolkit
    >>> scenario = toolkit.example("two-jobs")
    >>> diff(toolkit.simulate(scenario, "kube"), toolkit.simulate(scenario, "koordinator")).started
    ('default/a-3',)
    """
    for result in (before, after):
        if not isinstance(result, Result):
            found = type(result).__name__
            raise InputError(f"diff compares two results of simulate, not a {found}")
    lives = _differing(before, after)
    old, new = map(_nodes_of, (before, after), lives)
    spared = _spared(before, old, new, {life.pod.key for life in lives[1]})
    was, now = ({x.pod.key: x.start / SECOND for x in own if x.start is not None} for own in lives)
    guesses = before.history.unknown.keys() | after.history.unknown.keys()
    unknown = sorted(pod for pod in guesses if old.pop(pod, None) != new.pop(pod, None))
    moved = sorted([pod for pod, node in old.items() if new.get(pod, node) != node])
    lost = {life.pod.key: life.removal for life in after.history.victims if life.removal}
    for life in before.history.victims:
        lost.pop(life.pod.key, None)
    preempted = {pod: why.by for pod, why in sorted(lost.items()) if why.preemptor}
    return Diff(
        started=tuple(sorted(new.keys() - old.keys())),
        stopped=tuple(sorted(old.keys() - new.keys())),
        moved={pod: (old[pod], new[pod]) for pod in moved},
        unknown=tuple(unknown),
        preempted=preempted,
        evicted=tuple(sorted(lost.keys() - preempted.keys())),
        retimed={p: (was[p], now[p]) for p in sorted(old.keys() & new.keys()) if was[p] != now[p]},
        spared=spared,
    )


def _spared(
    before: Result, old: Collection[str], new: Container[str], existing: Container[str]
) -> dict[str, str]:
    """Victims that now keep running, each with a pod of its workload that is then never made."""
    lost = {life.pod.key: life.pod.owner for life in before.history.victims}
    owners = {key: owner for key, owner in sorted(lost.items()) if key in new and key not in old}
    controller_of = before.scenario.contents.family.controller_of
    unmade = defaultdict[Ref | None, list[str]](list)
    for key in old if owners else ():
        if key not in existing:
            unmade[controller_of(before.history.pods[key].pod.owner)].append(key)
    unmade.pop(None, None)
    successors = ((key, unmade[controller_of(owner)]) for key, owner in owners.items())
    return {key: own.pop() for key, own in successors if own}


def _differing(before: Result, after: Result) -> tuple[list[Life], list[Life]]:
    """After a what-if, the same pods stand in the same order, and most need no second look."""
    old, new = before.history, after.history
    settled = before.scenario.contents.settled
    if settled.given and settled is after.scenario.contents.settled:
        return _eventful_in_either(old, new)
    same_nodes = before.scenario.contents.node_names == after.scenario.contents.node_names
    if not (same_nodes and len(old.lives) == len(old.pods) == len(new.lives) == len(new.pods)):
        return old.lives, new.lives
    pairs = [
        (a, b)
        for a, b in zip(old.lives, new.lives)
        if a.pod is not b.pod
        or a.node != b.node
        or a.start != b.start
        or DELETED in (a.state, b.state)
    ]
    return [a for a, _ in pairs], [b for _, b in pairs]


def _eventful_in_either(old: History, new: History) -> tuple[list[Life], list[Life]]:
    keys = old.eventful.keys() | new.eventful.keys()
    first, second = ([life for life in own.lives if life.pod.key in keys] for own in (old, new))
    return first, second


def _nodes_of(result: Result, lives: list[Life]) -> dict[str, str]:
    names = result.scenario.contents.node_names
    return {
        life.pod.key: names[life.node]
        for life in lives
        if life.start is not None and not life.removal
        if not (life.state is DELETED and life.end == life.start)
    }
