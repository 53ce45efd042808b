"""The Coscheduling plugin of scheduler-plugins: pods hold nodes until `minMember` have one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from toolkit.cluster.pods import FINISHED, PENDING, Entry, Gang, PodState
from toolkit.engine.world import World
from toolkit.model.gangs import PLUGINS_LABEL, GangSpec
from toolkit.model.units import PODS, format_quantity
from toolkit.schedulers.kube.permit import Holding
from toolkit.schedulers.kube.queue import GANG, ROOM, Keys


class Coscheduling(Holding):
    reads, answers_to = (PLUGINS_LABEL,), ()

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._failure_stamps: dict[Gang, int] = {}
        self._barred_until: dict[Gang, int] = {}
        self._trusted_until: dict[Gang, int] = {}  # its minResources were there a moment ago
        self._has_gates = any(pod.gated for pod in world.cluster.contents.templates)

    def own_keys(self) -> Keys:
        return self._keys

    def _keys(self, entries: Sequence[Entry]) -> list[tuple[Any, ...]]:
        pods = [entry.pods[0] for entry in entries]
        return [(-pod.priority, self._seniority(pod), pod.key) for pod in pods]

    def _seniority(self, pod: PodState) -> int:
        if pod.gang is None or pod.gang.spec is None:
            return pod.age
        return self._failure_stamps.get(pod.gang, pod.gang.age)

    def pod_left(self, pod: PodState, was: str) -> None:
        super().pod_left(pod, was)
        if pod.state is FINISHED and pod.gang and pod.gang.by_pod_group:  # its status is updated
            self.queue.wake_all(GANG)

    def gang_changed(self, gang: Gang) -> None:
        if gang.spec is None:
            for table in (self._failure_stamps, self._barred_until, self._trusted_until):
                table.pop(gang, None)
        super().gang_changed(gang)

    def pods_started(self, pods: list[PodState]) -> None:
        gang = pods[0].gang
        if gang and self._failure_stamps.pop(gang, None) is not None and gang.unstarted:
            self.queue.reorder_backoff()
        self.queue.wake_all(GANG)

    def precheck(self, pod: PodState) -> str | None:
        gang = pod.gang
        if gang is None or (spec := gang.spec) is None:
            return None
        if self.world.now < self._barred_until.get(gang, 0):
            return f"podGroup {gang.key} failed recently"
        if len(gang.members) < spec.min_member:
            return (
                f"pre-filter pod {pod.pod.name} cannot find enough sibling pods, "
                f"current pods number: {len(gang.members)}, minMember of group: {spec.min_member}"
            )
        if self._has_gates and sum(not p.pod.gated for p in gang.members) < spec.min_member:
            problem = "cannot proceed due to gated pods in the same PodGroup"
            return f"pre-filter pod {pod.pod.name} {problem}"
        if spec.min_resources and self.world.now >= self._trusted_until.get(gang, 0):
            if gap := self._resource_gap(gang, spec):
                return f"resource gap: {gap}"
            self._trusted_until[gang] = self.world.now + self.world.settings.permit_wait
        return None

    def _resource_gap(self, gang: Gang, spec: GangSpec) -> str:
        cluster = self.world.cluster
        placed = [p for p in gang.members if p.state is not PENDING and cluster.present[p.node]]
        gaps = []
        for name, wanted in {**spec.min_resources, PODS: spec.min_member}.items():
            free = cluster.resource(name).free.copy()
            for pod in placed:
                free[pod.node] += 1 if name == PODS else pod.shape.request.get(name, 0)
            if (gap := wanted - sum(np.maximum(free, 0).tolist())) > 0:
                gaps.append(f"{name} {format_quantity(name, gap)}")
        return ", ".join(gaps)

    def attempt_member(self, pod: PodState, gang: Gang) -> None:
        if gang.spec is None:
            self._refuse_undefined(pod)
            return
        minimum, settings = gang.spec.min_member, self.world.settings
        if refusal := self.precheck(pod):
            self.world.fail(pod, refusal)
        elif self.hold(pod, gang, settings.permit_wait):
            if (assigned := len(gang.waiting) + gang.running) >= minimum:
                self.start_holders(gang)
            elif assigned == 1:
                self.activate_siblings(gang)
            return
        self.queue.park(pod, GANG if refusal else ROOM)
        gap = minimum - len(gang.waiting) - gang.running
        if 100 * gap > settings.reject_percentage * minimum:
            self._reject_after_failure(pod, gang, minimum)

    def _refuse_undefined(self, pod: PodState) -> None:
        placer = self.world.placer
        if fits := placer.place(pod):
            placer.release(pod, ran=False)
        self.world.fail(pod, "PodGroup not found" if fits else placer.failure)
        self.queue.park(pod, GANG if fits else ROOM)

    def _reject_after_failure(self, pod: PodState, gang: Gang, minimum: int) -> None:
        now = self.world.now
        if len(gang.members) >= minimum and now >= self._barred_until.get(gang, 0):
            self._barred_until[gang] = now + self.world.settings.gang_backoff
        if gang.waiting:
            self.world.reject(
                gang,
                f"PodGroup {gang.key} gets rejected due to Pod {pod.pod.name} "
                "is unschedulable even after PostFilter",
            )
        if released := self._reject(gang, "optimistic rejection in PostFilter"):
            self.wake_after(released)
            self.guard_against_spinning(gang)

    def hold_lost(self, pod: PodState, gang: Gang) -> list[PodState]:
        if gang.waiting:
            self.world.reject(gang, "rejection in Unreserve")
        return self._reject(gang, "rejection in Unreserve")

    def _reject(self, gang: Gang, message: str) -> list[PodState]:
        self._failure_stamps[gang] = self.world.stamps()
        self._trusted_until.pop(gang, None)
        return self.release_holders(gang, message)
