"""What a pending pod's condition says under Coscheduling."""

from collections.abc import Sequence
from functools import lru_cache

from toolkit.cluster.pods import PodState
from toolkit.framework.post_filters import NEVER, NO_CLAIMS, NOT_HELPFUL, Misfit, PostFilter
from toolkit.framework.verdicts import histogram
from toolkit.model.reasons import Code, Reason
from toolkit.model.settings import GANG_PLUGIN

NO_GROUP = "can not find pod group"


class LonePods(PostFilter):
    """For a gang's member, the scheduler puts its own remark in the log."""

    name = GANG_PLUGIN

    def remark(self, misfit: Misfit) -> str:
        return "" if misfit.pod.pod.membership else NO_GROUP


# A backlog is told the same again and again, so the next three keep their answers.


@lru_cache(maxsize=4096)
def rejecting(gang: str, pod: str) -> str:
    cause = f"Pod {pod.partition('/')[2]} is unschedulable even after PostFilter"
    return f"PodGroup {gang} gets rejected due to {cause}"


@lru_cache(maxsize=4096)
def rejection(remark: str) -> Reason:
    return Reason(GANG_PLUGIN, Code.REJECTED, remark, True)


@lru_cache(maxsize=64)
def after_release(reason: Reason) -> Reason:
    """It counts only the node that the pod had."""
    return reason._replace(text=f"0/1 nodes are available: 1 {reason.text}.")


def after_check(
    reason: Reason, pod: PodState, nodes: int, post_filters: Sequence[PostFilter], remark: str
) -> Reason:
    """Every node is then beyond the help of preemption."""
    futile = NEVER if pod.pod.preempts is False else histogram(0, nodes, [(NOT_HELPFUL, nodes)])
    said = {"DynamicResources": NO_CLAIMS, "DefaultPreemption": f"preemption: {futile}"}
    remarks = [*[said.get(plugin.name) for plugin in post_filters], remark]
    text = f"0/{nodes} nodes are available: {reason.text}."
    return reason._replace(text=text, postscript=", ".join(filter(None, remarks)))
