"""One workload's controller: it makes and deletes pods until those match the plan."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from math import inf

from toolkit.cluster import log
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import DELETED, FINISHED, LIVE, RUNNING, PodState, State
from toolkit.engine.api import Api
from toolkit.engine.made import Losses, MadePods
from toolkit.engine.new_pods import free_key, like_its_siblings, new_pod
from toolkit.engine.orphans import NO_ORPHANS, Orphans
from toolkit.engine.scaling import keepers_first
from toolkit.kernels.arrays import Bools
from toolkit.model.events import Object, Ref, ref_to
from toolkit.model.gangs import PodGroup
from toolkit.model.pods import Pod, PriorityClass, Shape
from toolkit.model.selectors import Requirement, Selector
from toolkit.model.sharing.quotas import Refusal
from toolkit.model.units import SECOND
from toolkit.plugins.node_affinity import allowed_nodes
from toolkit.plugins.taints import tolerated_nodes, untolerated
from toolkit.workloads.dumped import NOTHING_DUMPED, Dumped
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.workload import Plan, Tally, Workload


class Controller:
    """Its workload sees it as its `Progress`."""

    def __init__(self, workload: Workload, api: Api, pod_group_api: str | None, born: int) -> None:
        self.workload, self.pod_group_api, self.was_suspended = workload, pod_group_api, False
        self._api, self._roster, self._cluster = api, api.roster, api.roster.cluster
        contents = self._cluster.contents
        self.children = contents.family.children.get(workload.ref, [])
        self.born = born
        if workload.started < inf and not born:
            self.born = min(round((workload.started - (contents.time_zero or 0)) * SECOND), 0)
        self.own: dict[PodState, tuple[MadePods, int]] = {}
        self.newcomers: list[PodState] = []  # for whoever tells it of their changes
        self._made: dict[tuple[str, bool], MadePods] = {}
        self._losses: dict[tuple[str, bool], Losses] = {}
        self._objects: dict[Ref, Object] = {}  # the PodGroups and parts that it has made
        self._orphans, self._is_over = NO_ORPHANS, False
        self._dumped = NOTHING_DUMPED
        self._counted: dict[str, None] = {}  # the keys of running pods that it has only counted
        self._writes_groups, self._replaced = True, 0
        self.refusal: Refusal | None = None

    def adopt(self, dumped: Dumped) -> None:
        """What the input has of it. Until it is applied again, its PodGroups stay as given."""
        self._dumped, self._writes_groups, keys = dumped, False, dumped.keys
        if self.workload.keeps_any(len(keys)) and not self._made:
            settled = len(keys) - len(dumped.others)
            self._counted, keys = dict.fromkeys(keys[:settled]), keys[settled:]
        self._orphans = Orphans(map(self._roster.pods.__getitem__, keys)) if keys else NO_ORPHANS

    def orphans(self) -> Iterable[PodState]:
        """The dumped pods that it has yet to take for some that it wants."""
        return self._orphans.left.values()

    def update(self, workload: Workload) -> None:
        self._number_all()
        if self.workload.suspended and not workload.suspended:
            self.born = self._roster.clock.now
        self.workload, self._writes_groups = workload.after(self.workload), True

    # What its workload sees.

    @property
    def age(self) -> int:
        return self._roster.clock.now - self.born

    def tally(self, replicas: Replicas) -> Tally:
        made = self._made.get(replicas.name)
        return made.tally() if made and made.attempt == replicas.attempt else Tally()

    def running_from(self, replicas: Replicas, start: int) -> int:
        left = self._orphans.left
        pods = (left.get(replicas.key_of(number)) for number in replicas.numbers[start:])
        return len([*takewhile(lambda pod: pod and pod.state is RUNNING, pods)]) if left else 0

    def losses(self, replicas: Replicas) -> Sequence[int]:
        return self._losses[replicas.name].ages if replicas.name in self._losses else ()

    def late_losses(self, replicas: Replicas) -> int:
        return self._losses[replicas.name].late if replicas.name in self._losses else 0

    def place_of(self, replicas: Replicas, label: str) -> Selector:
        number = self._made[replicas.name].nodes.get(0)
        node = None if number is None else self._cluster.nodes[number]
        return (
            (Requirement(label, "In", (node.labels[label],)),)
            if node and label in node.labels
            else ()
        )

    def nodes_for(self, shape: Shape) -> Sequence[str]:
        taken = [pod.node for pod in (*self.own, *self.orphans()) if pod.node >= 0]
        usable = usable_nodes(self._cluster, shape, taken)
        return [self._cluster.nodes.names[number] for number in usable.nonzero()[0]]

    def priority_of(self, priority_class: str) -> int:
        named = self._cluster.of_kind(PriorityClass.kind).get(priority_class)
        return int(named.value) if named else 0

    def is_admitted(self, gang: str) -> bool:
        keys = [group.key for group in self._dumped.groups] or [gang]
        if not (self._dumped.groups or self._writes_groups):  # the dump has left its PodGroup out
            return True
        return any(own.is_admitted for own in filter(None, map(self._roster.gangs.get, keys)))

    def gang_key(self, api_group: str) -> str:
        key = self.workload.key
        return self._cluster.contents.namesakes.get((key, api_group), key)

    # What happens to its pods.

    def number(self, pod: PodState) -> bool:
        """If it has only counted this one so far, it follows it from now on."""
        if self._counted.pop(pod.key, True):
            return False
        (made,) = self._made.values()
        made.pods[number := made.numbers[len(self._counted)]] = pod
        self.own[pod] = made, number
        self.pod_started(pod)
        return True

    def _number_all(self) -> None:
        self.newcomers += filter(self.number, [self._roster.pods[key] for key in self._counted])

    def pod_started(self, pod: PodState) -> None:
        made, number = self.own[pod]
        made.nodes[number] = pod.node
        made.running += 1

    def pod_left(self, pod: PodState, was: State) -> None:
        made, number = self.own[pod] if pod.state in LIVE else self.own.pop(pod)
        made.running -= was is RUNNING
        if pod.state is FINISHED and pod.pod.phase != "Failed":
            made.succeeded.add(number)
            made.last_success = self.age
        elif pod.state is DELETED:
            made.lost.add(number)
            is_excused = pod.removal and (pod.removal.suspends or self.workload.ignores_disruption)
            if not (pod.pod.terminating or is_excused):
                made.losses.ages.append(self.age)
                settled = made.running + len(made.succeeded) + len(made.lost)
                made.losses.late += was is RUNNING and settled == len(made.pods)

    # What it does.

    @property
    def has_ended(self) -> bool:
        is_idle = not (self.own or self._counted or self.refusal or self.workload.suspended)
        return self._is_over or (is_idle and any(made.succeeded for made in self._made.values()))

    def reconcile(self) -> int | None:
        """Returns when it must be called again, if nothing happens meanwhile."""
        before, self.refusal = self.refusal, None
        review_at = self._settle()
        self._report(before)
        return None if review_at is None else self.born + review_at

    def _report(self, before: Refusal | None) -> None:
        if self.refusal != before:
            ref, now = self.workload.ref, self._roster.clock.now
            self._roster.log.append((now, log.REFUSED, ref.key, -1, (ref, self.refusal)))

    def _settle(self) -> int | None:
        if self.workload.suspended:
            self._suspend()
            return None
        review_at, left = None, -1
        while not self._is_over and left != (left := len(self._orphans.left)):
            plan = self.workload.plan(self)  # again after adopting, which shows how far it has come
            self._follow(plan)
            self._is_over, review_at = plan.ended, plan.review_at
            if left == len(self._orphans.left) > 0 and not self.workload.keeps_surplus:
                self._end(self._orphans.surplus(plan.pods, self.workload))
        return review_at

    def _suspend(self) -> None:
        """It loses its live pods, and keeps its successes."""
        self.was_suspended = True
        if not (self._made or self._objects or self._orphans.left or self.refusal):
            return
        kept = {name: made for name, made in self._made.items() if made.succeeded}
        for name, made in kept.items():
            self._remove(made, unfinished := [n for n in made.pods if n not in made.succeeded])
            made.put_off.update(unfinished)
            del self._made[name]
        self.clear()
        self._made = kept

    def clear(self) -> None:
        """Where their numbers are arbitrary, its oldest pods go first."""
        self._number_all()
        for made in self._made.values() if self.workload.ranks_pods else ():
            made.pods = dict(sorted(made.pods.items(), key=lambda pair: pair[1].age))
        before, self.refusal = self.refusal, None
        self._report(before)
        self._follow(Plan(ended=True))
        self._end(pod for pod in self._orphans.left.values() if not pod.pod.terminating)
        self._orphans = NO_ORPHANS

    def _follow(self, plan: Plan) -> None:
        self.refusal = None
        objects = self._keep_objects(plan) if plan.groups or self.workload.parts else {}
        wanted = {replicas.name: replicas for replicas in plan.pods}
        for name, made in list(self._made.items()):
            if name not in wanted or wanted[name].attempt != made.attempt:
                self._remove(self._made.pop(name), list(made.pods))
        for replicas in wanted.values():
            self._match(replicas, plan)
        for ref in self._objects:
            if ref not in objects:
                self._api.apply(ref)
        self._objects = objects

    def _keep_objects(self, plan: Plan) -> dict[Ref, Object]:
        """Apply the PodGroups and parts that are new or have changed. Returns all that it wants."""
        is_cleared = plan.ended and not plan.pods
        groups = [self._as_given(group, plan) for group in plan.groups if self._writes_groups]
        parts = () if is_cleared else self.workload.parts
        given = self._cluster.contents.family.workloads
        objects = {ref_to(item): item for item in (*groups, *parts) if ref_to(item) not in given}
        for ref, item in objects.items():
            if self._objects.get(ref) != item and not plan.ended:
                self._api.apply(item)
        return objects

    def _as_given(self, group: PodGroup, plan: Plan) -> PodGroup:
        if len(self._dumped.groups) == len(plan.groups) == 1:
            return replace(self._dumped.groups[0], spec=group.spec)
        return group

    def _match(self, replicas: Replicas, plan: Plan) -> None:
        if (made := self._made.get(replicas.name)) is None:
            losses = self._losses.setdefault(replicas.name, Losses())
            counted = replicas.numbers[: len(self._counted)]
            made = self._made[replicas.name] = MadePods(replicas.attempt, losses, counted)
        if made.numbers == replicas.numbers and not (made.lost or made.put_off):
            return
        if (surplus := made.surplus(replicas.numbers)) and self.workload.ranks_pods:
            self._rank(made)
        self._remove(made, surplus)
        owed, lost = made.owed(replicas.numbers), made.lost
        made.numbers, made.lost, made.put_off = replicas.numbers, set(), set()
        refusal = None
        for number in [] if plan.ended else owed:
            pod = self._orphans.take(replicas, number) if self._orphans.left else None
            if pod is None or pod.state is DELETED:
                is_due = not (refusal or plan.paused or (replicas.in_order and made.awaits(number)))
                if is_due:
                    new = self._new_pod(replicas, number, plan, replaces=number in lost)
                spec = self._api.admit(new) if is_due else None
                if not isinstance(spec, Pod):
                    made.put_off.add(number)
                    refusal = refusal or spec
                    continue
                pod = self._api.apply_pod(spec, is_admitted=True)
            made.pods[number] = pod
            if pod.state in LIVE:
                self.own[pod] = made, number
                self.newcomers.append(pod)
            if pod.state is RUNNING:
                self.pod_started(pod)
            elif pod.pod.phase == "Succeeded":
                made.succeeded.add(number)
                made.nodes[number] = self._cluster.nodes.index.get(pod.pod.node or "", 0)

        if refusal:
            count = len(made.put_off) + (self.refusal.pods if self.refusal else 0)
            gang = new.membership.gang if new.membership else None
            self.refusal = Refusal(count, gang, refusal)

    def _rank(self, made: MadePods) -> None:
        """Give the highest numbers to the pods that it would miss least, and then to none."""
        pods = keepers_first([pod for pod in made.pods.values() if pod.state in LIVE])
        made.pods, made.succeeded = dict(zip(made.numbers, pods)), set()
        made.nodes = {number: pod.node for number, pod in made.pods.items() if pod.state is RUNNING}
        made.lost, made.put_off = set(), set(made.numbers[len(pods) :])
        self.own |= {pod: (made, number) for number, pod in made.pods.items()}

    def _new_pod(self, replicas: Replicas, number: int, plan: Plan, *, replaces: bool) -> Pod:
        workload, numbers = self.workload, replicas.numbers
        if self._dumped is NOTHING_DUMPED:
            key = free_key(self._roster, workload, replicas, number, numbers.start)
            return new_pod(replicas, number, key)
        named = number
        if replaces and workload.ranks_pods:  # which number a dumped pod has is arbitrary
            named, self._replaced = numbers.stop + self._replaced, self._replaced + 1
        key = free_key(self._roster, workload, replicas, named, numbers.stop)
        pod = new_pod(replicas, number, key)
        return like_its_siblings(pod, self._dumped, plan, writes_groups=self._writes_groups)

    def _remove(self, made: MadePods, numbers: list[int]) -> None:
        for number in numbers:
            made.nodes.pop(number, None)
            made.succeeded.discard(number)
            if (pod := made.pods.pop(number, None)) is None:
                continue
            if self.own.pop(pod, None):
                made.running -= pod.state is RUNNING
            else:
                self._roster.forget(pod)
            self._end([pod])

    def _end(self, pods: Iterable[PodState]) -> None:
        for pod in pods:
            if pod.state in LIVE:
                self._roster.end(pod, log.DELETED)


def usable_nodes(cluster: Cluster, shape: Shape, taken: Sequence[int] = ()) -> Bools:
    """For a DaemonSet. Where it has `taken` a node already, only a NoExecute taint bars it."""
    usable = tolerated_nodes(cluster.nodes, shape.tolerations)
    usable[list(taken)] = True
    usable &= untolerated(cluster.nodes, shape.tolerations, ("NoExecute",)) == 0
    return usable & allowed_nodes(cluster, shape)
