"""Koordinator 1.8: a complete gang group is tried in one round, and starts whole or not at all."""

from collections.abc import Iterator

from toolkit.cluster.pods import PENDING, Entry, Gang, PodState
from toolkit.engine.world import World
from toolkit.model.gangs import KOORDINATOR_READS
from toolkit.schedulers.koordinator import groups
from toolkit.schedulers.kube.queue import ROUND
from toolkit.schedulers.kube.scheduler import Kube
from toolkit.workloads.workload import SCHEDULER_PLUGINS

Group = tuple[str, ...]


class Ticket(Entry):
    """A gang group's one entry in the queue."""

    __slots__ = ("gangs", "group")

    def __init__(self, group: Group, gangs: list[Gang], oldest: PodState, stamp: int) -> None:
        Entry.__init__(self, oldest.priority, stamp)
        self.group, self.gangs = group, gangs  # the gangs that are not exempt

    def untried(self) -> Iterator[PodState]:
        return (pod for gang in self.gangs for pod in gang.unstarted if pod.can_be_tried)

    @property
    def pods(self) -> list[PodState]:
        return list(self.untried())


class Koordinator(Kube):
    flavour = SCHEDULER_PLUGINS
    reads, answers_to = KOORDINATOR_READS, ("koord-scheduler",)

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._tickets: dict[Group, Ticket] = {}
        self._exempt: set[Gang] = set()  # their pods queue one by one
        self._named_in: dict[str, dict[Group, None]] = {}  # the groups that each gang affects
        self._incomplete: dict[Gang, None] = {}  # their pods are yet to be told why they wait
        self._begun = False

    def begin(self) -> None:
        pods = self.world.pods.values()
        self.queue.activate([pod for pod in pods if pod.gang is None and pod.can_be_tried])
        for gang in list(self.world.gangs.values()):
            self._review(gang)
        self._begun = True

    def pod_added(self, pod: PodState) -> None:
        if pod.gang in self._exempt:
            self.wake_members(pod.gang)
        if pod.gang is None or pod.gang in self._exempt:
            super().pod_added(pod)
        if pod.gang:
            self._review(pod.gang)

    def pod_changed(self, pod: PodState, *, freed_room: bool) -> None:
        if pod.gang is None or pod.gang in self._exempt or pod.state is not PENDING:
            super().pod_changed(pod, freed_room=freed_room)
        if pod.gang:
            self._review(pod.gang)

    def pod_left(self, pod: PodState, was: str) -> None:
        super().pod_left(pod, was)
        if pod.gang and (was is PENDING or pod.gang.unstarted or len(pod.gang.group) > 1):
            self._review(pod.gang)
        self.queue.wake_all(ROUND)

    def gang_changed(self, gang: Gang) -> None:
        self._review(gang)

    def event_applied(self) -> None:
        self.queue.wake_all(ROUND)

    def _review(self, gang: Gang) -> None:
        """Bring the queue in line with a gang that has changed."""
        own = gang.group
        if len(own) == 1 and gang.key not in self._named_in:
            self._review_group(own)
            return
        for key in own:
            self._named_in.setdefault(key, {(key,): None})[own] = None
        for group in list(self._named_in[gang.key]):
            self._review_group(group)

    def _review_group(self, group: Group) -> None:
        world = self.world
        gangs = groups.gangs_of(world, group)
        satisfied = any(gang.satisfied for gang in gangs)
        gathering = []
        for gang in gangs:
            if gang.group == group:
                exempt = groups.is_exempt(world, gang, satisfied)
                if exempt != (gang in self._exempt):
                    self._set_exempt(gang, exempt)
                if gang.unstarted and not exempt:
                    gathering.append(gang)
        oldest = _oldest(gathering)
        if oldest and (len(gangs) < len(group) or not all(map(_is_complete, gangs))):
            self._incomplete.update(dict.fromkeys(gathering))
            oldest = None
        ticket = self._tickets.get(group)
        if oldest is None:
            if ticket:
                self.queue.remove(self._tickets.pop(group))
        elif ticket is None:
            stamp = world.stamps() if self._begun else oldest.stamp
            ticket = self._tickets[group] = Ticket(group, gathering, oldest, stamp)
            self.queue.activate([ticket])
        else:
            self.queue.wake([ticket])
            ticket.gangs, ticket.priority, ticket.need = gathering, oldest.priority, None

    def _set_exempt(self, gang: Gang, exempt: bool) -> None:
        if not exempt:
            self._exempt.discard(gang)
            for pod in gang.unstarted:
                self.queue.remove(pod)
            return
        self._exempt.add(gang)
        if pods := [pod for pod in gang.unstarted if pod.can_be_tried]:
            for pod in pods if self._begun else ():
                pod.stamp = self.world.stamps()
            self.queue.activate(pods)

    def decide(self) -> bool:
        if super().decide():
            return True
        for gang in self._incomplete:
            for pod in gang.unstarted:
                if message := self.precheck(pod):
                    self.world.block(pod, message)
        self._incomplete.clear()
        return False

    def attempt(self, entry: Entry) -> None:
        if type(entry) is Ticket:
            self._round(entry)
        else:
            super().attempt(entry)

    def _round(self, ticket: Ticket) -> None:
        world = self.world
        gangs = groups.gangs_of(world, ticket.group)
        satisfied = any(gang.satisfied for gang in gangs)
        missing = {gang: groups.shortfall(world, gang, satisfied) for gang in gangs}
        needed = left = sum(missing.values())
        holders = []
        for pod in ticket.untried():
            if world.hold(pod):
                holders.append(pod)
                if pod.gang and missing[pod.gang]:
                    missing[pod.gang] -= 1
                    left -= 1
                if not left:
                    break
        if holders and not left:
            for pod in holders:
                world.start(pod)
            del self._tickets[ticket.group]
            self._review(ticket.gangs[0])
            return
        short = next((gang for gang in gangs if missing[gang]), ticket.gangs[0])
        world.reject(short, message := groups.unschedulable_message(short))
        for pod in holders:
            world.undo(pod, message)
        ticket.need = ticket.need or world.placer.need_for(ticket.pods, needed)
        self.queue.park(ticket, ROUND)

    def precheck(self, pod: PodState) -> str | None:
        gang = pod.gang
        if gang is None or gang in self._exempt:
            return None
        if gang.spec is None:
            return groups.undefined_message(gang, pod)
        known = [g for g in groups.gangs_of(self.world, gang.group) if g.spec or g.members]
        problems = {
            "doesn't exists": sorted(set(gang.group) - {other.key for other in known}),
            "has not init": [other.key for other in known if other.spec is None],
            "child pod not collect enough": gang.group
            if any(other.spec and not _is_complete(other) for other in known)
            else (),
        }
        parts = [
            f"memberGangs [{' '.join(keys)}] {what}" for what, keys in problems.items() if keys
        ]
        if not parts:
            return None
        return (
            f"gangGroup [{' '.join(gang.group)}] basic check: {', '.join(parts)}, "
            f"current gang: {gang.key}, podName: {pod.key}"
        )


def _is_complete(gang: Gang) -> bool:
    return gang.spec is not None and len(gang.members) >= gang.spec.min_member


def _oldest(gangs: list[Gang]) -> PodState | None:
    oldest = None
    for gang in gangs:
        for pod in gang.unstarted:
            if pod.can_be_tried:
                oldest = pod if oldest is None or pod.age < oldest.age else oldest
                break
    return oldest
