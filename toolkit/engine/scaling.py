"""Which of its pods a ReplicaSet gives up first."""

from collections import Counter
from collections.abc import Collection

from toolkit.cluster.columns import start_of
from toolkit.cluster.pods import RUNNING, PodState


def keepers_first(pods: Collection[PodState]) -> list[PodState]:
    """It deletes from the end. The crowds on nodes are counted once, before any pod goes."""
    crowds = Counter(pod.node for pod in pods if pod.state is RUNNING)

    def dispensability(pod: PodState) -> tuple[int, ...]:
        is_idle = pod.state is not RUNNING
        start = 0 if is_idle else start_of(pod)
        unready = pod.pod.phase == "Pending" and bool(pod.pod.node)
        return (
            is_idle,
            unready,
            -pod.pod.deletion_cost,
            crowds[pod.node] * (not is_idle),
            start,
            pod.age,
        )

    return sorted(pods, key=dispensability)
