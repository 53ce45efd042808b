"""What changed between two results."""

from dataclasses import dataclass
from typing import Any

from toolkit.engine.result import Result
from toolkit.model.errors import InputError
from toolkit.model.shown import Shown


@dataclass(frozen=True, repr=False)
class Diff(Shown):
    """What `diff` returns. `moved` gives each pod's node before and after.

    >>> Diff(started=("default/a",), stopped=(), moved={})
    1 started (a)
    """

    started: tuple[str, ...]
    stopped: tuple[str, ...]
    moved: dict[str, tuple[str, str]]

    def to_dict(self) -> dict[str, Any]:
        """The three fields, as lists."""
        moved = {pod: list(nodes) for pod, nodes in self.moved.items()}
        return {"started": list(self.started), "stopped": list(self.stopped), "moved": moved}


def diff(before: Result, after: Result) -> Diff:
    """The pods that got to run only `after`, only `before`, or on another node.

    >>> import toolkit
    >>> scenario = toolkit.example("two-jobs")
    >>> diff(toolkit.simulate(scenario, "kube"), toolkit.simulate(scenario, "koordinator")).started
    ('default/a-3',)
    """
    old, new = _nodes_of(before), _nodes_of(after)
    moved = sorted([pod for pod, node in old.items() if new.get(pod, node) != node])
    return Diff(
        started=tuple(sorted(new.keys() - old.keys())),
        stopped=tuple(sorted(old.keys() - new.keys())),
        moved={pod: (old[pod], new[pod]) for pod in moved},
    )


def _nodes_of(result: Result) -> dict[str, str]:
    if not isinstance(result, Result):
        raise InputError(f"diff compares two results of simulate, not a {type(result).__name__}")
    names = result.scenario._contents.node_names
    return {
        life.pod.key: names[life.node] for life in result._history.lives if life.start is not None
    }
