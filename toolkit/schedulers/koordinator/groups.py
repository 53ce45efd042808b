"""Koordinator's gang groups and match policies, which all its generations share."""

from collections.abc import Iterable

from toolkit.cluster.pods import Gang, PodState
from toolkit.engine.world import World
from toolkit.kernels.quorum import Match, quorum_shortfall


def gangs_of(world: World, group: Iterable[str]) -> list[Gang]:
    return [world.gangs[key] for key in group if key in world.gangs]


def match_of(world: World, gang: Gang) -> Match:
    match = gang.spec.match if gang.spec else None
    return world.settings.default_match if match is None else match


def is_exempt(world: World, gang: Gang, satisfied: bool) -> bool:
    """Whether its pods no longer need a quorum."""
    return satisfied and gang.spec is not None and match_of(world, gang) is Match.ONCE_SATISFIED


def shortfall(world: World, gang: Gang, satisfied: bool) -> int:
    """How many more of its pods must hold a node. An undefined gang is always short."""
    if gang.spec is None:
        return 1
    counts = gang.spec.min_member, len(gang.waiting), gang.running
    return quorum_shortfall(*counts, match=match_of(world, gang), satisfied=satisfied)


def undefined_message(gang: Gang, pod: PodState) -> str:
    return f"gang has not init, gangName: {gang.key}, podName: {pod.key}"


def unschedulable_message(gang: Gang) -> str:
    return f'Gang "{gang.key}" gets rejected due to pod is unschedulable'
