"""Koordinator's gang groups and match policies, which all its generations share."""

from collections.abc import Iterable
from functools import lru_cache

from toolkit.cluster.pods import Gang
from toolkit.kernels.quorum import Match, quorum_shortfall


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
        spec, match = gang.spec, self._match(gang)
        return _shortfall(spec.min_member, len(gang.waiting), gang.running, match, satisfied)

    def _match(self, gang: Gang) -> Match:
        match = gang.spec.match if gang.spec else None
        return self._default_match if match is None else match


@lru_cache(maxsize=4096)  # a backlog asks the same again and again
def _shortfall(minimum: int, waiting: int, running: int, match: Match, satisfied: bool) -> int:
    return quorum_shortfall(minimum, waiting, running, match=match, satisfied=satisfied)
