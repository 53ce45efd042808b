"""Koordinator's gang groups and match policies, which all its generations share."""

from collections.abc import Iterable
from functools import lru_cache

from toolkit.cluster.pods import Gang, PodState
from toolkit.kernels.quorum import Match, quorum_shortfall
from toolkit.model.reasons import Code, Reason
from toolkit.model.settings import GANG_PLUGIN


class Groups:
    def __init__(self, gangs: dict[str, Gang], default_match: Match) -> None:
        self._gangs, self._default_match = gangs, default_match

    def named(self, keys: Iterable[str]) -> list[Gang]:
        return list(filter(None, map(self._gangs.get, keys)))

    def companions(self, gang: Gang) -> list[Gang]:
        """The gangs that start with it, itself included."""
        return self.named(gang.spec.group) if gang.spec and gang.spec.group else [gang]

    def has_quorum(self, gang: Gang) -> bool:
        """Whether each gang of its group is there, and none is short."""
        if not (gang.spec and gang.spec.group):
            return not self.shortfall(gang, gang.satisfied)
        gangs = self.named(gang.spec.group)
        short = (self.shortfall(other, other.satisfied) for other in gangs)
        return len(gangs) == len(gang.spec.group) and not any(short)

    def holds_any(self, gang: Gang) -> bool:
        """Whether a pod of its group waits on a node."""
        if gang.waiting:
            return True
        if not (gang.spec and gang.spec.group):
            return False
        return any(other.waiting for other in self.companions(gang))

    def is_exempt(self, gang: Gang, satisfied: bool) -> bool:
        """Whether its pods no longer need a quorum."""
        return satisfied and gang.spec is not None and self._match(gang) is Match.ONCE_SATISFIED

    def shortfall(self, gang: Gang, satisfied: bool) -> int:
        """How many more of its pods must hold a node. An undefined gang is always short."""
        if gang.spec is None:
            return 1
        if not (satisfied or gang.running):  # the match policies then agree
            missing = gang.spec.min_member - len(gang.waiting)
            return missing if missing > 0 else 0
        counts = gang.spec.min_member, len(gang.waiting), gang.running
        return quorum_shortfall(*counts, match=self._match(gang), satisfied=satisfied)

    def _match(self, gang: Gang) -> Match:
        match = gang.spec.match if gang.spec else None
        return self._default_match if match is None else match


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


def unschedulable(gang: Gang) -> Reason:
    return _unschedulable(gang.key)


# A backlog is told the same again and again, so these keep their answers.


@lru_cache(maxsize=4096)
def spoiled(gang: str) -> Reason:
    return about_pod(Code.QUEUE, f"gang scheduleCycle not valid, gangName: {gang}")


@lru_cache(maxsize=4096)
def _unschedulable(gang: str) -> Reason:
    text = f'Gang "{gang}" gets rejected due to pod is unschedulable'
    return Reason(GANG_PLUGIN, Code.REJECTED, text, True)
