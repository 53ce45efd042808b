"""A run put together: a cluster, its actors and its schedulers, on one agenda."""

from functools import cache
from typing import NamedTuple

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.roster import Roster
from toolkit.engine.agenda import Agenda
from toolkit.engine.start import populate
from toolkit.formats.contents import Contents
from toolkit.framework.placer import Placer
from toolkit.policies.policy import Policy
from toolkit.schedulers.custom.timing import Pacer
from toolkit.schedulers.kueue.manager import Kueue
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.scheduler import Scheduler


class Assembly(NamedTuple):
    roster: Roster
    schedulers: list[Scheduler]
    agenda: Agenda


def assemble(contents: Contents, policy: Policy, seed: int | None = None) -> Assembly:
    """At time 0, with that instant's events applied and no pod tried yet."""
    roster, peers = Roster(Cluster(contents, policy.settings)), policy.peers

    def scheduler(own: Policy) -> Scheduler:
        @cache
        def takes(scheduler_name: str) -> bool:
            return peers.get(scheduler_name, policy) is own

        placer = Placer(roster.cluster, own, seed)
        return own.scheduler(
            Moves(
                roster, placer, policy.post_filters_for, policy.preemption, takes if peers else None
            ),
            own.order,
        )

    schedulers = [scheduler(own) for own in {id(p): p for p in (policy, *peers.values())}.values()]
    kueue = [Kueue] if contents.uses_kueue else []
    actors = populate(roster, lambda pod: policy.of(pod).program.pod_group_api, *kueue)
    for made in schedulers:
        made.begin()
    Agenda(roster.clock, actors).run_until(0)
    actors += [helper for made in schedulers for helper in made.helpers]
    actors[:0] = [Pacer(roster, policy.speed)] if policy.speed else []
    return Assembly(roster, schedulers, Agenda(roster.clock, [*actors, *schedulers]))
