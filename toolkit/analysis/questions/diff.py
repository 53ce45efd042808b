"""What changed between two results."""

from collections import defaultdict
from collections.abc import Iterable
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
    spared: dict[str, str | None] = field(default_factory=dict)  # each with its successor before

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
    lost_before, lost = ({x.pod.key: x for x in own.history.victims} for own in (before, after))
    run_on = (lost_before.keys() - lost.keys()) & (new.keys() - old.keys())
    unmade = old.keys() - {life.pod.key for life in lives[1]}
    was, now = ({x.pod.key: x.start / SECOND for x in own if x.start is not None} for own in lives)
    guesses = before.history.unknown.keys() | after.history.unknown.keys()
    unknown = sorted(pod for pod in guesses if old.pop(pod, None) != new.pop(pod, None))
    moved = sorted([pod for pod, node in old.items() if new.get(pod, node) != node])
    removals = {pod: lost[pod].removal for pod in sorted(lost.keys() - lost_before.keys())}
    preempted = {pod: why.by for pod, why in removals.items() if why and why.preemptor}
    return Diff(
        started=tuple(sorted(new.keys() - old.keys())),
        stopped=tuple(sorted(old.keys() - new.keys())),
        moved={pod: (old[pod], new[pod]) for pod in moved},
        unknown=tuple(unknown),
        preempted=preempted,
        evicted=tuple(sorted(removals.keys() - preempted.keys())),
        retimed={p: (was[p], now[p]) for p in sorted(old.keys() & new.keys()) if was[p] != now[p]},
        spared=_with_successors(before, run_on, unmade) if run_on else {},
    )


def _with_successors(before: Result, spared: set[str], unmade: set[str]) -> dict[str, str | None]:
    """Gives each spared pod one that its workload has made only `before`, while any is left."""
    pods, family = before.history.pods, before.scenario.contents.family
    workloads = {key: family.controller_of(pods[key].pod.owner) for key in spared | unmade}
    left = defaultdict[Ref | None, list[str]](list)
    for key in sorted(filter(workloads.get, unmade), reverse=True):
        left[workloads[key]].append(key)
    return {key: own.pop() if (own := left[workloads[key]]) else None for key in sorted(spared)}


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
