"""What Koordinator says of a gang that it turns away."""

from functools import lru_cache

from toolkit.cluster.pods import Gang, PodState
from toolkit.model.reasons import Code, Reason
from toolkit.model.settings import GANG_PLUGIN


def about_pod(code: Code, text: str) -> Reason:
    """One that Koordinator ends with the pod's name."""
    return Reason(GANG_PLUGIN, code, text, False, (), 0, (), True)


def undefined(gang: Gang) -> Reason:
    return about_pod(Code.UNDEFINED, f"gang has not init, gangName: {gang.key}")


def incomplete(gang: Gang) -> Reason:
    if gang.spec is None:
        return undefined(gang)
    return about_pod(Code.MEMBERS, f"gang child pod not collect enough, gangName: {gang.key}")


def tried_twice(pod: PodState, gang: Gang, cycle: int) -> Reason:
    names = f"gangName: {gang.key}, podName: {pod.key}"
    numbers = f"podCycle: {cycle}, gangCycle: {cycle}"
    return Reason(GANG_PLUGIN, Code.QUEUE, f"pod's schedule cycle too large, {names}, {numbers}")


def in_unreserve(lost: PodState, gang: Gang) -> Reason:
    text = f'Gang "{gang.key}" gets rejected due to Pod "{lost.pod.name}" in Unreserve'
    return Reason(GANG_PLUGIN, Code.REJECTED, text)


# A backlog is told the same again and again, so these keep their answers.


@lru_cache(maxsize=4096)
def spoiled(gang: str) -> Reason:
    return about_pod(Code.QUEUE, f"gang scheduleCycle not valid, gangName: {gang}")


@lru_cache(maxsize=4096)
def unschedulable(gang: str) -> Reason:
    text = f'Gang "{gang}" gets rejected due to pod is unschedulable'
    return Reason(GANG_PLUGIN, Code.REJECTED, text, True)
