"""Each workload of the input, with its pods counted. A pod counts in every one above it."""

from collections import Counter
from typing import Any

from toolkit.cluster.pods import FINISHED, PENDING, RUNNING, UNKNOWN, WAITING
from toolkit.formats.contents import Contents
from toolkit.model.events import Ref
from toolkit.model.sharing.queues import Standing
from toolkit.results.history import History, Life

COUNTED = (PENDING, RUNNING, FINISHED, UNKNOWN)


def workloads_in(history: History, contents: Contents) -> dict[str, dict[str, Any]]:
    workloads, line_of = contents.family.workloads, contents.family.line_of
    states = {ref: Counter[str]() for ref in workloads}
    nodes = {ref: Counter[str]() for ref in workloads}
    standings = standings_of(history, contents)
    for life in history.pods.values() if workloads else ():
        state = PENDING if life.known_state is WAITING else life.known_state
        for ref in filter(workloads.__contains__, line_of(life.pod.owner)):
            states[ref][state] += 1
            if state is RUNNING:
                nodes[ref][contents.node_names[life.node]] += 1
    refusals = {
        above: why.reason.text for ref, why in history.refusals.items() for above in line_of(ref)
    }
    return {
        workload.title: {
            "queue": own.queue or None if (own := standings.get(ref)) else None,
            "admitted": own.admitted if own else None,
            "flavors": {name: {**of} for name, of in own.flavors.items()}
            if own and own.flavors
            else None,
            "preemptions": own.preemptions if own else 0,
            **{str(state): states[ref][state] for state in COUNTED},
            "nodes": dict(nodes[ref]),
            "reason": (own and not own.admitted and own.words) or refusals.get(ref),
        }
        for ref, workload in workloads.items()
    }


def standings_of(history: History, contents: Contents) -> dict[Ref, Standing]:
    """Of a workload with several jobs, that of one which is held back."""
    jobs = {(standing.owner, key) for key, standing in history.standings.items()}
    lives = history.pods.values() if history.standings else ()
    jobs |= {(life.pod.owner, life.gang) for life in lives if life.gang in history.standings}
    found: dict[Ref, Standing] = {}

    def weight(job: tuple[Ref | None, str]) -> tuple[bool, bool, str]:
        own = history.standings[job[1]]
        return not own.admitted, own.flavors is not None, job[1]

    for owner, key in sorted(jobs, key=weight):
        found |= dict.fromkeys(contents.family.line_of(owner), history.standings[key])
    return found


def pods_by_owner(history: History, contents: Contents) -> dict[Ref, list[Life]]:
    """The pods under each owner, be it in the input or not."""
    family = contents.family
    owned: dict[Ref, list[Life]] = {}
    for life in history.pods.values():
        owners, tag = family.line_of(life.pod.owner), life.pod.labels.get("pod-template-hash")
        if tag and [owner.kind for owner in owners] == ["ReplicaSet"]:  # both are missing
            owners = [*owners, Ref("Deployment", owners[0].key.removesuffix(f"-{tag}"))]
        for owner in owners:
            owned.setdefault(owner, []).append(life)
    return owned
