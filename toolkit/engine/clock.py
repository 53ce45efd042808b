"""The clock: it jumps from instant to instant, and knows when a run is over."""

from heapq import heappop

from toolkit.cluster import log
from toolkit.cluster.pods import RUNNING, PodState
from toolkit.engine.changes import Changes
from toolkit.engine.world import World
from toolkit.formats.contents import SYSTEM_CLASSES
from toolkit.model.nodes import Node, Topology
from toolkit.model.units import SECOND

QUIET_HOUR = 3600 * SECOND


class Clock:
    """Made at time 0, with that instant's events applied and no pod tried yet."""

    def __init__(self, world: World, until: int | None = None) -> None:
        self.world, self.until = world, until
        self.scheduler = world.policy.scheduler(world)
        self.changes = Changes(world, self.scheduler.flavour)
        self.quiet_hours: list[int] = []  # when each began that was cut off
        self._events = world.cluster.contents.events[::-1]
        for system_class in SYSTEM_CLASSES:
            world.placer.put(system_class)
        for value in world.cluster.contents.oldest_first:
            if type(value) not in (Node, Topology):  # the cluster was built with those
                self.changes.apply(value)
        self.changes.watcher = self.scheduler
        self.scheduler.begin()
        self._open_instant()

    def step(self) -> bool:
        """Go on until the scheduler has made one more decision. False once the run is over."""
        while not self.scheduler.decide():
            if self.changes.controllers.due:
                self.changes.controllers.react()
            elif not self._advance():
                return False
        return True

    def run_until(self, time: int | None) -> None:
        """Go on to the end of the last instant up to `time`."""
        self.until = time
        while self.step():
            pass

    def _open_instant(self) -> None:
        world, changes, events = self.world, self.changes, self._events
        self.scheduler.instant_began()
        while world.end_times and world.end_times[0] <= world.now:
            for pod in world.ends.pop(end := heappop(world.end_times)):
                if _ends_at(pod, end):
                    changes.end(pod, log.FINISHED, succeeded=True)
        if changes.controllers.due:
            changes.controllers.react()
        while events and events[-1].at <= world.now:
            world.version += 1
            world.last_change = world.now
            changes.apply(events.pop().change)
            self.scheduler.event_applied()
            if changes.controllers.due:
                changes.controllers.react()
        self.scheduler.run_timers()

    def _advance(self) -> bool:
        world, ends = self.world, self.world.end_times
        due = self._events[-1].at if self._events else None
        while ends and (due is None or ends[0] < due):
            pods = world.ends[ends[0]]
            if not pods:
                del world.ends[heappop(ends)]
            elif _ends_at(pods[-1], ends[0]):
                due = ends[0]
            else:
                pods.pop()
        timer = self.scheduler.next_timer()
        if timer is not None and (due is None or timer < due):
            if due is None and self.scheduler.is_stuck():
                return False
            if timer <= world.last_change + QUIET_HOUR:
                due = timer
            elif (self.until is None or timer <= self.until) and not self.scheduler.is_stuck():
                self.quiet_hours.append(world.last_change)
        if due is None or (self.until is not None and due > self.until):
            return False
        if due > world.now:
            world.now = due
        self._open_instant()
        return True


def _ends_at(pod: PodState, end: int) -> bool:
    """False for an end that a deletion or a new duration has outdated."""
    duration = pod.pod.duration
    return pod.state is RUNNING and duration is not None and pod.start + duration <= end
