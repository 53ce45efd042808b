"""Each queue's use, share and limit, as they last stood and over time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from math import inf
from typing import Any

from toolkit.cluster import log
from toolkit.model.sharing.queues import QueueState
from toolkit.model.trees import Tree

States = Mapping[str, QueueState]


def queue_rows(states: States) -> dict[str, dict[str, Any]]:
    """A parent's `used` includes its descendants'."""
    tree = Tree(
        {name: s.parent if s.parent in states else "" for name, s in states.items()}, "queue"
    )
    rows = {}
    for name, state in states.items():
        used: Counter[str] = Counter()
        for member in tree.family(name):
            used.update(states[member].used)
        bounds = {"share": _finite(state.share), "limit": _finite(state.limit)}
        rows[name] = {"used": dict(used), **bounds, "parent": tree.parents[name] or None}
    return rows


def _finite(amounts: Mapping[str, float] | None) -> dict[str, float] | None:
    if amounts is None:
        return None
    return {name: int(n) if n == int(n) else n for name, n in amounts.items() if n < inf}


def flat_rows(states: States) -> Iterator[dict[str, Any]]:
    """One for each queue and each resource that it uses, or has a share of."""
    for name, row in queue_rows(states).items():
        share, limit = row["share"] or {}, row["limit"] or {}
        for resource in dict.fromkeys([*row["used"], *share, *limit]):
            figures = row["used"].get(resource, 0), share.get(resource), limit.get(resource)
            yield dict(
                zip(("queue", "resource", "used", "share", "limit"), (name, resource, *figures))
            )


def states_over_time(records: Iterable[log.Record], step: int = 0) -> Iterator[tuple[int, States]]:
    """After each instant in which a queue changed, but at most once in a `step`."""
    states: dict[str, QueueState] = {}
    since = None
    for time, event, name, _, state in records:
        if event == log.QUEUE:
            if since is not None and time > since + step:
                yield since, dict(states)
                since = None
            since = time if since is None else since
            states.update({name: state}) if state else states.pop(name, None)
    if since is not None:
        yield since, states
