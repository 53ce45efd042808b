"""Each workload of the input, with its pods counted. A pod counts in every one above it."""

from collections import Counter
from typing import Any

from toolkit.cluster.pods import FINISHED, PENDING, RUNNING, UNKNOWN, WAITING
from toolkit.formats.contents import Contents
from toolkit.model.events import Ref
from toolkit.model.programs import VOLCANO
from toolkit.policies.policy import Policy
from toolkit.results.history import History

COUNTED = (PENDING, RUNNING, FINISHED, UNKNOWN)


def workloads_in(history: History, contents: Contents, policy: Policy) -> dict[str, dict[str, Any]]:
    workloads = contents.family.workloads
    states = {ref: Counter[str]() for ref in workloads}
    nodes = {ref: Counter[str]() for ref in workloads}
    queues: dict[Ref, str] = {}
    for life in history.pods.values() if workloads else ():
        state = PENDING if life.known_state is WAITING else life.known_state
        for ref in filter(workloads.__contains__, contents.family.line_of(life.pod.owner)):
            states[ref][state] += 1
            if state is RUNNING:
                nodes[ref][contents.node_names[life.node]] += 1
            spec = history.specs.get(life.gang or "")
            if spec and policy.of(life.pod).program.name == VOLCANO:
                queues[ref] = spec.queue
    line_of, refused = contents.family.line_of, history.refusals.items()
    refusals = {above: refusal.reason.text for ref, refusal in refused for above in line_of(ref)}
    return {
        workload.title: {
            "queue": queues.get(ref),
            **{str(state): states[ref][state] for state in COUNTED},
            "nodes": dict(nodes[ref]),
            "reason": refusals.get(ref),
        }
        for ref, workload in workloads.items()
    }
