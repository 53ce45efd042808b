"""What a queue can offer a job: a flavor for each resource, a place, and whom that would evict."""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from toolkit.cluster.cluster import Cluster
from toolkit.model.pods import Pod
from toolkit.model.racks import Levels
from toolkit.model.selectors import selects
from toolkit.model.sharing.kueue import LOWER_OR_NEWER, NEVER, Allotment, Cell, ClusterQueue, Flavor
from toolkit.model.units import PODS, format_quantity
from toolkit.plugins.taints import HARD
from toolkit.schedulers.kueue.accounts import Queue
from toolkit.schedulers.kueue.jobs import Demand, Job
from toolkit.schedulers.kueue.racks import Racks
from toolkit.schedulers.kueue.victims import Search, Victim


class Grade(IntEnum):
    NO_FIT, STUCK, PREEMPT, RECLAIM, FIT = range(5)


NO_FIT, STUCK, PREEMPT, RECLAIM, FIT = Grade


class Lack(NamedTuple):
    """Of unused quota; or with a `capacity`, of any that the queue could ever have."""

    cell: Cell
    amount: int
    earlier: int = 0
    capacity: int | None = None

    def __str__(self) -> str:
        flavor, resource = self.cell
        amount, earlier, capacity = (format_quantity(resource, n or 0) for n in self[1:])
        if self.capacity is None:
            return (
                f"insufficient unused quota for {resource} in flavor {flavor}, {amount} more needed"
            )
        return (
            f"insufficient quota for {resource} in flavor {flavor}, previously considered podsets "
            f"requests ({earlier}) + current podset request ({amount}) > "
            f"maximum capacity ({capacity})"
        )


Complaints = list[Lack | str]


class Choice(NamedTuple):
    """One resource group's flavors for one pod set, each with why it is of no use, if it is not."""

    group: int
    resources: list[str]
    flavors: list[tuple[str, str]]


@dataclass(slots=True)
class Offer:
    job: Job
    queue: Queue
    grade: Grade = FIT
    level: int = 0
    allotments: list[Allotment] = field(default_factory=list)
    usage: dict[Cell, int] = field(default_factory=dict)
    short: list[Cell] = field(default_factory=list)
    complaints: dict[str, Complaints] = field(default_factory=dict)  # by pod set
    scans: dict[tuple[int, int], int] = field(default_factory=dict)  # those left unfinished
    victims: list[Victim] = field(default_factory=list)
    lacks_place: bool = False

    def made_to(self, job: Job) -> "Offer":
        """The same, to a job of the same kin."""
        found = self.allotments, self.usage, self.short, self.complaints, self.scans
        return Offer(job, self.queue, self.grade, self.level, *found)

    @property
    def is_viable(self) -> bool:
        return self.grade is FIT or bool(self.victims)

    def __str__(self) -> str:
        return "; ".join(
            f"couldn't assign flavors to pod set {name}: {', '.join(sorted(map(str, own)))}"
            for name, own in self.complaints.items()
            if own
        )


class Assigner:
    """It lasts as long as the queues and flavors stay the same."""

    def __init__(self, cluster: Cluster, racks: Racks, strategies: tuple[str, ...]) -> None:
        self.racks, self.strategies = racks, strategies
        self.flavors: dict[str, Flavor] = cluster.of_kind(Flavor.kind)
        self._topologies: dict[str, Levels] = cluster.of_kind(Levels.kind)
        self.has_racks = any(flavor.topology for flavor in self.flavors.values())
        self._asked: dict[Hashable, list[tuple[Cell, int]]] = {}
        self._offers: dict[Hashable, Offer] = {}
        self._choices: dict[Hashable, list[list[Choice | str]]] = {}

    def offer(self, job: Job, queue: Queue) -> Offer:
        """Most have been made before, to a job of the same kin and on the same facts."""
        if (facts := self._facts(job, queue)) is None:
            return self._best_offer(job, queue)
        if (known := self._offers.get(facts)) is None:
            known = self._best_offer(job, queue)
        elif known.job is not job:
            known = known.made_to(job)
        self._offers[facts] = known
        return known

    def _facts(self, job: Job, queue: Queue) -> Hashable:
        """All that an offer depends on, where it is sure to find no victim. Or else None."""
        if (asked := self._asked.get((job.kin, queue))) is None:
            asked = self._asked[job.kin, queue] = self._plain_request(job, queue)
        at_home, elsewhere, _, _ = queue.spec.preemption
        if not asked or job.scans:
            return None
        if at_home != NEVER and queue.lowest_priority < job.priority + (at_home == LOWER_OR_NEWER):
            return None
        facts: list[object] = [job.kin, queue]
        frees, used, total = queue.all_free(), queue.used, queue.total
        for cell, amount in asked:
            free, is_owned = frees[cell], used[cell] + amount <= total[cell]
            if is_owned and free < amount and elsewhere != NEVER:
                return None
            facts += (free if free < amount else amount), is_owned
        return tuple(facts)

    def _plain_request(self, job: Job, queue: Queue) -> list[tuple[Cell, int]]:
        """In every cell that it may get. Empty where more than use and free quota can matter."""
        (pod_set, pods, each), *others = job.demands
        is_deep = len(queue.line) > 2 or queue.spec.preemption.while_borrowing or self.strategies
        if others or is_deep or pod_set.least or self.has_racks:
            return []
        amounts = {**each, PODS: 1}
        return [(cell, pods * amounts[cell[1]]) for cell in queue.quotas if cell[1] in amounts]

    def _best_offer(self, job: Job, queue: Queue) -> Offer:
        whole = self._offer(job, queue, job.demands)
        if whole.is_viable or not (least := job.pod_sets[0].least):
            return whole
        first, *others = job.demands

        def with_pods(count: int) -> Offer:
            return self._offer(job, queue, (first._replace(pods=count), *others))

        counts = range(first.pods, least - 1, -1)
        found = bisect_left(counts, True, key=lambda count: with_pods(count).is_viable)
        return with_pods(counts[found]) if found < len(counts) else whole

    def _offer(self, job: Job, queue: Queue, demands: tuple[Demand, ...]) -> Offer:
        offer = Offer(job, queue)
        for number, choices in enumerate(self.choices(job, queue)):
            self._assign(offer, number, demands[number], choices)
            if offer.grade is NO_FIT:
                return offer
        has_racks = self.has_racks and any(map(self.topology_flavor, offer.allotments))
        if has_racks and offer.grade is FIT and (failure := self.place(offer)):
            allotment, complaint = failure
            offer.grade, offer.lacks_place = STUCK, True
            offer.complaints[allotment.name].append(complaint)
            offer.short = [(flavor, resource) for resource, flavor in allotment.flavors.items()]
        if offer.grade is FIT:
            return offer
        if has_racks and self.place(offer, as_if_empty=True):
            offer.grade = NO_FIT
            return offer
        can_place = (lambda: not self.place(offer)) if has_racks else None
        search = Search(job, queue, offer.usage, offer.short, self.racks, can_place)
        offer.victims = search.victims(self.strategies)
        return offer

    def topology_flavor(self, allotment: Allotment) -> Flavor | None:
        flavors = map(self.flavors.__getitem__, allotment.flavors.values())
        return next((flavor for flavor in flavors if flavor.topology), None)

    def place(self, offer: Offer, *, as_if_empty: bool = False) -> tuple[Allotment, str] | None:
        """Give each of its pod sets its places. Returns the first that has none, and why."""
        placed, failure = list[Allotment](), None
        for pod_set, own in zip(offer.job.pod_sets, offer.allotments):
            if own.pods and (flavor := self.topology_flavor(own)):
                places = self.racks.place(
                    flavor, pod_set.template, own.pods, own.each, as_if_empty=as_if_empty
                )
                if isinstance(places, str):
                    failure = own, places
                    break
                own = own._replace(places=places)
            placed.append(own)
            self.racks.book([own])
        self.racks.book(placed, -1)
        offer.allotments = offer.allotments if failure else placed
        return failure

    def _assign(
        self, offer: Offer, number: int, demand: Demand, choices: list[Choice | str]
    ) -> None:
        pod_set, pods, each = demand
        flavors: dict[str, str] = {}
        offer.complaints[pod_set.name] = complaints = Complaints()
        for choice in choices:
            if isinstance(choice, str):
                offer.grade, own = NO_FIT, Complaints([choice])
            else:
                each = {**each, PODS: 1} if PODS in choice.resources else each
                amounts = {resource: each[resource] * pods for resource in choice.resources}
                flavor, own = self._scan(offer, (number, choice.group), choice, amounts)
                flavors |= dict.fromkeys(amounts, flavor)
            if offer.grade is NO_FIT:
                complaints[:], offer.scans = own, {}
                return
            complaints += own
        offer.allotments.append(Allotment(pod_set.name, pods, flavors, each, {}))

    def _scan(
        self, offer: Offer, scan: tuple[int, int], choice: Choice, amounts: dict[str, int]
    ) -> tuple[str, Complaints]:
        """Take the first flavor that is good enough, or else the best, into the offer."""
        spec, complaints = offer.queue.spec, Complaints()
        best, best_rank, best_grades = "", (NO_FIT, 0, 0), []
        for position in range(offer.job.scans.get(scan, 0), len(choice.flavors)):
            flavor, objection = choice.flavors[position]
            if objection:
                complaints.append(objection)
                continue
            grades = [self._grade(offer, (flavor, r), n, complaints) for r, n in amounts.items()]
            rank, grade, level = min([(_rank(*own, spec), *own) for own in set(grades)])
            stops = (
                grade > STUCK
                and (grade is FIT or spec.stops_to_preempt)
                and (not level or spec.stops_to_borrow)
            )
            if stops or rank > best_rank:
                best, best_rank, best_grades = flavor, rank, grades
            if stops:
                if position + 1 < len(choice.flavors):
                    offer.scans[scan] = position + 1
                break
        worst = min([grade for grade, _ in best_grades], default=NO_FIT)
        offer.grade = min(offer.grade, worst)
        for (resource, amount), (grade, level) in zip(amounts.items(), best_grades):
            cell, offer.level = (best, resource), max(offer.level, level)
            offer.usage[cell] = offer.usage.get(cell, 0) + amount
            if grade is not FIT:
                offer.short.append(cell)
        return best, [] if worst is FIT else complaints

    def _grade(
        self, offer: Offer, cell: Cell, asked: int, complaints: Complaints
    ) -> tuple[Grade, int]:
        queue, earlier = offer.queue, offer.usage.get(cell, 0)
        amount, policy = earlier + asked, queue.spec.preemption
        if amount > queue.most[cell]:
            complaints.append(Lack(cell, asked, earlier, queue.most[cell]))
            return NO_FIT, 0
        level, is_near = queue.level(cell, amount)
        if amount <= (free := max(queue.free(cell), 0)):
            return FIT, level
        complaints.append(Lack(cell, amount - free))
        may_evict_to_borrow = policy.while_borrowing or (
            self.strategies and policy.elsewhere != NEVER
        )
        if not (amount <= queue.total[cell] or is_near or may_evict_to_borrow):
            return NO_FIT, level
        victims = Search(offer.job, queue, {cell: amount}, [cell], self.racks).victims(
            self.strategies
        )
        if not victims:
            return STUCK, level
        for victim in victims:
            victim.book(self.racks, -1)
        level, _ = queue.level(cell, amount)
        for victim in victims:
            victim.book(self.racks, 1)
        return PREEMPT if any(victim.queue is queue for victim in victims) else RECLAIM, level

    # What does not depend on usage.

    def choices(self, job: Job, queue: Queue) -> list[list[Choice | str]]:
        """For each pod set. A text says that no group covers a resource."""
        if (found := self._choices.get(key := (job.kin, queue))) is None:
            found = self._choices[key] = [self._groups(own, queue.spec) for own in job.demands]
        return found

    def _groups(self, demand: Demand, spec: ClusterQueue) -> list[Choice | str]:
        group_of = {r: number for number, group in enumerate(spec.groups) for r in group.resources}
        choices: dict[int | str, Choice | str] = {}
        for resource in sorted({*demand.each, *({PODS} & group_of.keys())}, key=_fnv_hash):
            if (number := group_of.get(resource)) is None:
                if demand.each[resource]:
                    choices[resource] = f"resource {resource} unavailable in ClusterQueue"
            elif isinstance(choice := choices.get(number), Choice):
                choice.resources.append(resource)
            else:
                template, names = demand.pod_set.template, spec.groups[number].flavors
                flavors = [(name, self._objection(name, template, spec)) for name in names]
                choices[number] = Choice(number, [resource], flavors)
        return list(choices.values())

    def _objection(self, name: str, pod: Pod, spec: ClusterQueue) -> str:
        flavor, wish, shape = self.flavors[name], pod.kueue.levels, pod.shape
        if wish and not flavor.topology:
            return f'Flavor "{name}" does not support TopologyAwareScheduling'
        if wish and {wish.level, wish.slice_level} - {
            "",
            *self._topologies[flavor.topology].labels,
        }:
            return f'Flavor "{name}" does not contain the requested level'
        if not wish and flavor.topology and not all(self.flavors[f].topology for f in spec.flavors):
            return f'Flavor "{name}" supports only TopologyAwareScheduling'
        for taint in (taint for taint in flavor.taints if taint.effect in HARD):
            if not any(own.tolerates(taint) for own in shape.tolerations + flavor.tolerations):
                return f"untolerated taint {{{' '.join(taint)} <nil>}} in flavor {name}"
        labels = {own.key: own.values[0] for own in flavor.labels}
        terms = [term.labels for term in shape.required_nodes or ()] or [()]
        known = (tuple(r for r in shape.node_selector + term if r.key in labels) for term in terms)
        if not any(selects(selector, labels) for selector in known):
            return f"flavor {name} doesn't match node affinity"
        return ""


def _rank(grade: Grade, level: int, spec: ClusterQueue) -> tuple[Grade, int, int]:
    if grade <= STUCK:
        return grade, -level * grade, 0
    return (FIT, -level, grade) if spec.prefers_preempting else (FIT, grade, -level)


@cache
def _fnv_hash(name: str) -> int:
    """Kueue takes resources in this order."""
    value = 0xCBF29CE484222325
    for byte in name.encode(errors="replace"):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value
