"""Koordinator's gang groups and match policies, which all its generations share."""

from collections.abc import Iterable

from toolkit.cluster.pods import Gang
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

    def holds_any(self, gang: Gang) -> bool:
        """Whether a pod of its group waits on a node."""
        if gang.waiting or not (gang.spec and gang.spec.group):
            return bool(gang.waiting)
        return any(other.waiting for other in self.companions(gang))

    def is_exempt(self, gang: Gang, satisfied: bool) -> bool:
        """Whether its pods no longer need a quorum."""
        return satisfied and gang.spec is not None and self._match(gang) is Match.ONCE_SATISFIED

    def shortfall(self, gang: Gang, satisfied: bool) -> int:
        """How many more of its pods must hold a node. An undefined gang is always short."""
        if gang.spec is None:
            return 1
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


def unschedulable(gang: Gang) -> Reason:
    text = f'Gang "{gang.key}" gets rejected due to pod is unschedulable'
    return Reason(GANG_PLUGIN, Code.REJECTED, text, True)
