"""The Coscheduling plugin of scheduler-plugins: pods hold nodes until `minMember` have one."""

from collections import Counter
from typing import Any

import numpy as np

from toolkit.cluster.changes import Change
from toolkit.cluster.pods import LIVE, PENDING, Entry, Gang, PodState, State
from toolkit.framework.trial import would_fit
from toolkit.model.gangs import GangSpec
from toolkit.model.reasons import Code, Reason
from toolkit.model.settings import GANG_PLUGIN
from toolkit.model.units import PODS, format_quantity
from toolkit.schedulers.coscheduling.messages import (
    NO_GROUP,
    after_check,
    after_release,
    rejecting,
    rejection,
)
from toolkit.schedulers.kube.gangs import GangRules, gangs_of
from toolkit.schedulers.kube.misfits import Misfits
from toolkit.schedulers.kube.permit import GANG_CHANGES, Permit
from toolkit.schedulers.kube.preemptor import Preemptor
from toolkit.schedulers.kube.queue import Queue
from toolkit.schedulers.kube.sketch import Leap, Sketch
from toolkit.schedulers.moves import Moves

_UNDEFINED = after_release(Reason(GANG_PLUGIN, Code.UNDEFINED, "PodGroup not found"))
_GAVE_UP = Reason(
    GANG_PLUGIN, Code.GAVE_UP, "it partly fits, and has given up: free room will not wake it"
)
_IN_POST_FILTER = Reason(GANG_PLUGIN, Code.REJECTED, "optimistic rejection in PostFilter", True)
_IN_UNRESERVE = Reason(GANG_PLUGIN, Code.REJECTED, "rejection in Unreserve")
_GANG = Change.GANG


class Coscheduling(GangRules):
    permit: Permit

    def __init__(self, moves: Moves, queue: Queue, preemptor: Preemptor) -> None:
        super().__init__(moves, queue, preemptor)
        queue.order_by(lambda pods: [self._key(pod) for pod in pods], self._key)
        self._misfits = Misfits(moves, queue, preemptor)
        self.permit = Permit(
            moves,
            queue,
            preemptor,
            companions=lambda gang: [gang],
            hold_lost=self._hold_lost,
            release_cures=GANG_CHANGES,
            wording=after_release,
        )
        self._failure_stamps: dict[Gang, int] = {}
        self._barred_until: dict[Gang, int] = {}
        self._trusted_until: dict[Gang, int] = {}  # its minResources were there a moment ago
        self._near_misses: Counter[Gang] = Counter()  # rejections that released several pods
        self._has_gates = any(pod.gated for pod in moves.placer.cluster.contents.samples)

    def _key(self, pod: Any) -> tuple[int, int, str]:
        if (gang := pod.gang) is None or gang.spec is None:
            return -pod.priority, pod.age, pod.key
        return -pod.priority, self._failure_stamps.get(gang, gang.age), pod.key

    # Changes.

    def pod_added(self, pod: PodState) -> None:
        if pod.gang:
            self.queue.wake_members(pod.gang)

    def pod_left(self, pod: PodState, was: State) -> None:
        self.permit.pod_left(pod, was)
        if pod.state not in LIVE and pod.gang and pod.gang.by_pod_group:  # its status is updated
            self.queue.wake_on(_GANG)

    def gang_changed(self, gang: Gang) -> None:
        if gang.spec is not None:
            self.queue.wake_on(_GANG)
            return
        for by_gang in (
            self._failure_stamps,
            self._barred_until,
            self._trusted_until,
            self._near_misses,
        ):
            by_gang.pop(gang, None)

    def lone_pod_started(self, pod: PodState) -> None:
        self.queue.wake_on(_GANG)

    # Retries that repeat.

    def sketch(self, sketch: Sketch, pods: list[PodState]) -> None:
        for gang in gangs_of(pods):
            barred, trusted = self._barred_until.get(gang, 0), self._trusted_until.get(gang, 0)
            left = sketch.time_left(barred), sketch.time_left(trusted)
            sketch.facts.append((left, self._near_misses.get(gang, 0)))
            sketch.stamps.append(self._failure_stamps.get(gang, -1))

    def leap(self, leap: Leap, pods: list[PodState]) -> None:
        for gang in gangs_of(pods):
            for until in (self._barred_until, self._trusted_until):
                if until.get(gang, 0) > leap.last.now:
                    until[gang] += leap.duration

    # Attempts.

    def precheck(self, pod: PodState) -> Reason | None:
        gang, now = pod.gang, self.moves.clock.now
        if gang is None or (spec := gang.spec) is None:
            return None
        if now < self._barred_until.get(gang, 0):
            return Reason(GANG_PLUGIN, Code.QUEUE, f"podGroup {gang.key} failed recently")
        if len(gang.members) < spec.min_member:
            text = (
                f"pre-filter pod {pod.pod.name} cannot find enough sibling pods, "
                f"current pods number: {len(gang.members)}, minMember of group: {spec.min_member}"
            )
            return Reason(GANG_PLUGIN, Code.MEMBERS, text)
        if self._has_gates and sum(not p.pod.gated for p in gang.members) < spec.min_member:
            problem = "cannot proceed due to gated pods in the same PodGroup"
            return Reason(GANG_PLUGIN, Code.MEMBERS, f"pre-filter pod {pod.pod.name} {problem}")
        if spec.min_resources and now >= self._trusted_until.get(gang, 0):
            if gaps := self._resource_gaps(gang, spec):
                listed = ", ".join(f"{name} {format_quantity(name, n)}" for name, n in gaps.items())
                details = tuple(gaps), next(iter(gaps.values()))
                return Reason(GANG_PLUGIN, Code.ROOM, f"resource gap: {listed}", True, *details)
            self._trusted_until[gang] = now + self.arguments.permit_waiting_time
        return None

    def _resource_gaps(self, gang: Gang, spec: GangSpec) -> dict[str, int]:
        cluster = self.moves.placer.cluster
        present = cluster.nodes.present
        placed = [pod for pod in gang.members if pod.state is not PENDING and present[pod.node]]
        gaps = {}
        for name, wanted in {**spec.min_resources, PODS: spec.min_member}.items():
            free = cluster.resource(name).free.copy()
            for pod in placed:
                free[pod.node] += 1 if name == PODS else pod.shape.request.get(name, 0)
            if (gap := wanted - sum(np.maximum(free, 0).tolist())) > 0:
                gaps[name] = gap
        return gaps

    def attempt(self, entry: Entry) -> bool:
        assert isinstance(entry, PodState) and entry.gang
        if entry.gang.spec is None:
            self._refuse_undefined(entry)
        else:
            self._attempt_member(entry, entry.gang, entry.gang.spec.min_member)
        return True

    def _attempt_member(self, pod: PodState, gang: Gang, minimum: int) -> None:
        gap = minimum - len(gang.waiting) - gang.running
        rejects = 100 * gap > self.arguments.pod_group_reject_percentage * minimum
        remark = rejecting(gang.key, pod.key) if rejects else ""
        if refusal := self.precheck(pod):
            nodes = int(np.count_nonzero(self.moves.placer.cluster.nodes.present))
            self.moves.fail(
                pod, after_check(refusal, pod, nodes, self.moves.post_filters(pod.pod), remark)
            )
            self.queue.park(pod, GANG_CHANGES)
            self.preemptor.withdraw(pod)
        elif self._misfits.fails_alike(pod, remark):
            pass
        elif self.permit.hold(pod, gang, self.arguments.permit_waiting_time, remark):
            if gap <= 1:
                self._start(gang)
            elif len(gang.waiting) + gang.running == 1:
                self.permit.activate_siblings(gang)
            return
        elif self._misfits.park(pod):
            return
        if rejects:
            self._reject_after_failure(gang, minimum, remark)

    def _start(self, gang: Gang) -> None:
        self.permit.start_holders(gang)
        self._near_misses.pop(gang, None)
        if self._failure_stamps.pop(gang, None) is not None and gang.unstarted:
            self.queue.reorder_backoff()
        self.queue.wake_on(_GANG)

    def _refuse_undefined(self, pod: PodState) -> None:
        if would_fit(self.moves.placer, [pod], 1):
            self.moves.fail(pod, _UNDEFINED)
            self.queue.park(pod, GANG_CHANGES)
        else:
            self.moves.misfit(pod, NO_GROUP)
            self.preemptor.park_misfit(pod, is_alone=False)

    def _reject_after_failure(self, gang: Gang, minimum: int, remark: str) -> None:
        now, bar = self.moves.clock.now, self.arguments.pod_group_backoff
        if bar and len(gang.members) >= minimum and now >= self._barred_until.get(gang, 0):
            self._barred_until[gang] = now + bar
        if gang.waiting:
            self.moves.reject(gang, rejection(remark))
        if released := self._reject(gang, _IN_POST_FILTER):
            self.permit.after_rejection(gang, released)
            self._near_misses[gang] += len(released) > 1
            if self._near_misses[gang] == 2:
                self._give_up(gang)

    def _give_up(self, gang: Gang) -> None:
        """Really it takes and drops holds for seconds, until a race leaves every pod parked."""
        del self._near_misses[gang]
        self.moves.reject(gang, _GAVE_UP)
        for pod in filter(self.moves.can_try, gang.unstarted):
            self.queue.remove(pod)
            self.queue.park(pod, GANG_CHANGES)

    def _hold_lost(self, pod: PodState, gang: Gang) -> list[PodState]:
        if gang.waiting:
            self.moves.reject(gang, _IN_UNRESERVE)
        return self._reject(gang, _IN_UNRESERVE)

    def _reject(self, gang: Gang, reason: Reason) -> list[PodState]:
        self._failure_stamps[gang] = self.moves.clock.stamps()
        self._trusted_until.pop(gang, None)
        return self.permit.release_holders(gang, reason) if gang.waiting else []
