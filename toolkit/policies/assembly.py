"""A run put together: a cluster, its actors and its schedulers, on one agenda."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.roster import Roster
from toolkit.engine.agenda import Agenda
from toolkit.engine.start import populate
from toolkit.formats.contents import Contents
from toolkit.framework.placer import Placer
from toolkit.model.pods import Pod
from toolkit.policies.policy import Policy
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.scheduler import Scheduler


class Assembly(NamedTuple):
    roster: Roster
    schedulers: list[Scheduler]
    agenda: Agenda


def assemble(
    contents: Contents,
    policy: Policy,
    seed: int | None = None,
    by_scheduler_name: Mapping[str, Policy] | None = None,
) -> Assembly:
    """At time 0, with that instant's events applied and no pod tried yet.

    `policy` takes every pod that names none of the other schedulers.
    """
    others = by_scheduler_name or {}
    roster = Roster(Cluster(contents, policy.settings))

    def scheduler(name: str | None, own: Policy) -> Scheduler:
        def takes(pod: Pod) -> bool:
            return name == (pod.scheduler if pod.scheduler in others else None)

        chooser: Callable[[Pod], bool] | None = takes if others else None
        return own.scheduler(Moves(roster, Placer(roster.cluster, own, seed), chooser), own.order)

    schedulers = [scheduler(None, policy), *[scheduler(*pair) for pair in others.items()]]
    actors = populate(roster, policy.program.pod_group_api)
    for made in schedulers:
        made.begin()
    Agenda(roster.clock, actors).run_until(0)
    return Assembly(roster, schedulers, Agenda(roster.clock, [*actors, *schedulers]))
