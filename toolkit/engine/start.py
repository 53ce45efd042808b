"""A cluster at time 0, with the actors that every cluster has."""

from collections.abc import Callable

from toolkit.cluster.roster import Roster
from toolkit.engine.actor import Actor
from toolkit.engine.api import Api
from toolkit.engine.controllers import Controllers, PodGroupApi
from toolkit.engine.devices import DeviceController
from toolkit.engine.evictions import Drainer, TaintEvictor, evicts
from toolkit.engine.kubelet import Kubelet
from toolkit.engine.timeline import TimelinePlayer
from toolkit.engine.volumes import VolumeController
from toolkit.formats.contents import SYSTEM_CLASSES
from toolkit.model.disruption import Drain
from toolkit.model.events import Object
from toolkit.model.nodes import Node
from toolkit.model.pods import Pod


def populate(
    roster: Roster, pod_group_api: PodGroupApi, *above: Callable[[Api], Actor]
) -> list[Actor]:
    """Apply what exists at time 0. Returns the actors that it needs, in their order.

    Those `above` the schedulers act last.
    """
    api, contents = Api(roster), roster.cluster.contents
    actors: list[Actor] = [Controllers(api, pod_group_api)] if contents.workloads else []
    actors += [VolumeController(api)] if contents.uses_volumes else []
    actors += [DeviceController(api)] if contents.uses_devices else []
    actors += [Kubelet(roster)] if contents.has_durations else []
    actors += [Drainer(api)] if contents.ever(Drain) else []
    tainted = (node for node in contents.ever(Node) if node.taints)
    actors += [TaintEvictor(api)] if any(map(evicts, tainted)) else []
    actors += [TimelinePlayer(api)] if contents.events else []
    actors += [make(api) for make in above]
    for actor in actors:
        roster.watchers.add(actor)
    for system_class in SYSTEM_CLASSES:
        roster.cluster.put(system_class)
    are_booked = not contents.settled.given
    for value in contents.parts.oldest_first:
        if not are_booked and (are_booked := _has_age(value)):
            roster.cluster.book_found()
        if type(value) is Pod:
            api.apply_pod(value)
        elif isinstance(value, range):
            roster.take_in(value)
        else:
            api.apply(value)
    return actors


def _has_age(value: Object | range) -> bool:
    return isinstance(value, range) or hasattr(value, "created")
