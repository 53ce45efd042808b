"""Each workload of the input, with its pods counted. A pod counts in every one above it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from toolkit.cluster.pods import FINISHED, PENDING, RUNNING, UNKNOWN, WAITING
from toolkit.formats.contents import TEMPLATE_HASH, Contents
from toolkit.model.events import Ref
from toolkit.model.pods import Pod
from toolkit.model.programs import VOLCANO
from toolkit.policies.policy import Policy
from toolkit.results.history import History
from toolkit.workloads.workload import Workload

COUNTED = (PENDING, RUNNING, FINISHED, UNKNOWN)


def owners_of(pod: Pod, workloads: Mapping[Ref, Workload]) -> list[Ref]:
    """Nearest first. Of a ReplicaSet that is not in the input, the name tells its Deployment."""
    owners, ref = [], pod.owner
    while ref and ref not in owners:
        owners.append(ref)
        if ref in workloads:
            ref = workloads[ref].owner
        elif ref.kind == "ReplicaSet" and TEMPLATE_HASH in pod.labels:
            ref = Ref("Deployment", ref.key.removesuffix(f"-{pod.labels[TEMPLATE_HASH]}"))
    return owners


def workloads_in(history: History, contents: Contents, policy: Policy) -> dict[str, dict[str, Any]]:
    workloads = {workload.ref: workload for workload in contents.workloads}
    states = {ref: Counter[str]() for ref in workloads}
    nodes = {ref: Counter[str]() for ref in workloads}
    queues: dict[Ref, str] = {}
    for life in history.pods.values() if workloads else ():
        state = PENDING if life.known_state is WAITING else life.known_state
        for ref in filter(workloads.__contains__, owners_of(life.pod, workloads)):
            states[ref][state] += 1
            if state is RUNNING:
                nodes[ref][contents.node_names[life.node]] += 1
            spec = history.specs.get(life.gang or "")
            if spec and policy.of(life.pod).program.name == VOLCANO:
                queues[ref] = spec.queue
    return {
        workload.title: {
            "queue": queues.get(ref),
            **{str(state): states[ref][state] for state in COUNTED},
            "nodes": dict(nodes[ref]),
        }
        for ref, workload in workloads.items()
    }
