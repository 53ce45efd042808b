"""Koordinator 1.8: a complete gang group is tried in one round, and starts whole or not at all."""

from collections.abc import Callable, Iterator
from itertools import islice

from toolkit.cluster.changes import Change
from toolkit.cluster.pods import PENDING, Entry, Gang, PodState, State
from toolkit.engine.actor import Actor
from toolkit.model.reasons import Code, Reason
from toolkit.model.settings import GANG_PLUGIN
from toolkit.schedulers.koordinator.groups import Groups
from toolkit.schedulers.koordinator.messages import about_pod, undefined
from toolkit.schedulers.koordinator.quotas.keeper import keepers
from toolkit.schedulers.koordinator.tries import Round
from toolkit.schedulers.kube.gangs import GangRules
from toolkit.schedulers.kube.preemptor import Preemptor
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.moves import Moves

Group = tuple[str, ...]
_ANY_EVENT = Change.ANY_EVENT
STRANDED = Reason(
    GANG_PLUGIN,
    Code.STRANDED,
    "stranded: its gang started without it, and the scheduler never tries it again",
)
FORGOTTEN = STRANDED._replace(
    text="stranded: the scheduler forgot it when its PodGroup was deleted"
)


class Ticket(Entry):
    """A gang group's one entry in the queue."""

    __slots__ = ("_can_try", "gangs", "group")

    def __init__(
        self, group: Group, priority: int, stamp: int, can_try: Callable[[PodState], bool]
    ) -> None:
        Entry.__init__(self, priority, stamp)
        self.group, self._can_try = group, can_try
        self.gangs: list[Gang] = []  # those that are not exempt

    def untried(self) -> Iterator[PodState]:
        return (pod for gang in self.gangs for pod in gang.unstarted if self._can_try(pod))

    @property
    def pods(self) -> list[PodState]:
        return list(self.untried())


class Rounds(GangRules):
    def __init__(self, moves: Moves, queue: Queue, preemptor: Preemptor) -> None:
        super().__init__(moves, queue, preemptor)
        self._groups = Groups(moves.roster.gangs, self.arguments.default_match_policy)
        self._tickets: dict[Group, Ticket] = {}
        self._exempt: set[Gang] = set()  # their pods queue one by one
        self._named_in: dict[str, dict[Group, None]] = {}  # the groups that each gang affects
        self._incomplete: dict[Gang, None] = {}  # their pods are yet to be told why they wait
        self._begun = False
        self._stranded: set[PodState] = set()
        self._forgotten: dict[str, list[PodState]] = {}  # by the key of a PodGroup that has gone
        self._arrivals = 0, 0  # the last instant in which a member came, and the first one's age
        preemptor.distrusts_gangs = True

    def begin(self) -> None:
        for gang in list(self.moves.roster.gangs.values()):
            self._review(gang)
        self._begun = True

    def queues_alone(self, pod: PodState) -> bool:
        return pod.gang in self._exempt and pod not in self._stranded

    def _is_in_sight(self, pod: PodState) -> bool:
        return self.moves.can_try(pod) and pod not in self._stranded

    def helpers(self) -> list[Actor]:
        return keepers(self.moves, self.queue)

    # Changes.

    def pod_added(self, pod: PodState) -> None:
        if self._arrivals[0] != self.moves.clock.now:
            self._arrivals = self.moves.clock.now, pod.age
        if pod.gang:
            if pod.gang in self._exempt:
                self.queue.wake_members(pod.gang)
            self._review(pod.gang)

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        if pod.gang:
            self._review(pod.gang)

    def pod_left(self, pod: PodState, was: State) -> None:
        if (gang := pod.gang) and (was is PENDING or gang.unstarted or len(gang.group) > 1):
            self._review(gang)
        self.queue.wake_on(_ANY_EVENT)

    def gang_changed(self, gang: Gang) -> None:
        if gang.members or gang in self._exempt or gang.key in self._named_in or gang.group[1:]:
            self._review(gang)
        if gang.spec:
            for pod in filter(self.moves.can_try, self._forgotten.pop(gang.key, ())):
                self.moves.block(pod, FORGOTTEN)
        elif any(map(self.moves.owns, gang.members)):  # the members go with their PodGroup
            self._forgotten.setdefault(gang.key, []).extend(gang.unstarted)
            self.moves.roster.gangs.pop(gang.key, None)

    def event_applied(self) -> None:
        self.queue.wake_on(_ANY_EVENT)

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
        gangs, satisfied, gathering = self._groups.named(group), False, []
        for gang in gangs:
            satisfied |= gang.satisfied
        for gang in gangs:
            if gang.group == group:
                exempt = self._groups.is_exempt(gang, satisfied)
                if exempt != (gang in self._exempt):
                    self._set_exempt(gang, exempt)
                if gang.unstarted and not exempt:
                    gathering.append(gang)
        oldest = self._oldest(gathering) if gathering else None
        if oldest and (len(gangs) < len(group) or not all(map(_is_complete, gangs))):
            self._incomplete.update(dict.fromkeys(gathering))
            oldest = None
        ticket = self._tickets.get(group)
        if oldest is None:
            if ticket:
                self.queue.remove(self._tickets.pop(group))
        elif ticket is None:
            stamp = (
                self.moves.clock.stamps()
                if self._begun
                else max(oldest.stamp, *map(_completion, gangs))
            )
            ticket = self._tickets[group] = Ticket(
                group, oldest.priority, stamp, self.moves.can_try
            )
            ticket.gangs = gathering
            self.queue.activate([ticket])
        else:
            self.queue.wake([ticket])
            ticket.gangs, ticket.priority, ticket.need = gathering, oldest.priority, None

    def _oldest(self, gangs: list[Gang]) -> PodState | None:
        oldest = None
        for gang in gangs:
            for pod in gang.unstarted:
                if self._is_in_sight(pod):
                    oldest = pod if oldest is None or pod.age < oldest.age else oldest
                    break
        return oldest

    def _set_exempt(self, gang: Gang, exempt: bool) -> None:
        if not exempt:
            self._exempt.discard(gang)
            for pod in filter(self.moves.owns, gang.unstarted):
                self.queue.remove(pod)
            return
        self._exempt.add(gang)
        if gang.unstarted and (pods := list(filter(self._is_in_sight, gang.unstarted))):
            for pod in pods if self._begun else ():
                pod.stamp = self.moves.clock.stamps()
            self.queue.activate(pods)

    # Attempts.

    def turn_ended(self) -> None:
        for gang in self._incomplete:
            for pod in filter(self.moves.owns, gang.unstarted):
                if reason := self.precheck(pod):
                    self.moves.block(pod, reason)
        self._incomplete.clear()

    def attempt(self, entry: Entry) -> bool:
        if type(entry) is not Ticket:
            return False
        self._round(entry)
        return True

    def _round(self, ticket: Ticket) -> None:
        """After victims have gone it is run again at once, and may take more."""
        moves, gangs = self.moves, self._groups.named(ticket.group)
        while self._tickets.get(ticket.group) is ticket:
            satisfied = any(gang.satisfied for gang in gangs)
            missing = {gang: self._groups.shortfall(gang, satisfied) for gang in gangs}
            pods = ticket.pods
            if self._stranded:
                pods.sort(key=self._stranded.__contains__)
            if (tries := Round(moves, pods, missing)).run():
                self._strand([pod for pod in pods if pod.state is PENDING])
                del self._tickets[ticket.group]
                self._review(ticket.gangs[0])
            elif not tries.preempt(self.preemptor):
                if ticket.need is None and not any(map(self.preemptor.outranks_any, pods)):
                    ticket.need = moves.needs.of_some(pods, sum(missing.values()))
                self.queue.park(ticket, tries.cures)
                return

    def _strand(self, leftovers: list[PodState]) -> None:
        """An upstream fault: only those that came in this instant find their way back."""
        instant, first = self._arrivals
        for pod in leftovers:
            if instant != self.moves.clock.now or pod.age < first:
                self._stranded.add(pod)
                self.moves.block(pod, STRANDED)

    def precheck(self, pod: PodState) -> Reason | None:
        gang = pod.gang
        if gang is None or gang in self._exempt:
            return None
        if gang.spec is None:
            return undefined(gang)
        known = [other for other in self._groups.named(gang.group) if other.spec or other.members]
        is_short = any(other.spec and not _is_complete(other) for other in known)
        problems = {
            "doesn't exists": sorted(set(gang.group) - {other.key for other in known}),
            "has not init": [other.key for other in known if other.spec is None],
            "child pod not collect enough": gang.group if is_short else (),
        }
        parts = [
            f"memberGangs [{' '.join(keys)}] {what}" for what, keys in problems.items() if keys
        ]
        if not parts:
            return None
        check = f"gangGroup [{' '.join(gang.group)}] basic check: {', '.join(parts)}"
        code = Code.MEMBERS if is_short else Code.UNDEFINED
        return about_pod(code, f"{check}, current gang: {gang.key}")


def _is_complete(gang: Gang) -> bool:
    return gang.spec is not None and len(gang.members) >= gang.spec.min_member


def _completion(gang: Gang) -> int:
    """The age of the member that completed it."""
    minimum = gang.spec.min_member if gang.spec else 0
    return next(islice(gang.members, minimum - 1, None)).age if minimum > 0 else -1
