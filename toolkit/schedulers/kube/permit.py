"""The permit stage: pods hold nodes while their gang gathers, until they start or time out."""

from collections.abc import Callable
from heapq import heappop, heappush
from operator import attrgetter

from toolkit.cluster import log
from toolkit.cluster.changes import Change, Changes
from toolkit.cluster.pods import WAITING, Entry, Gang, PodState, State
from toolkit.engine.actor import NEVER
from toolkit.framework.trial import Trial
from toolkit.model.reasons import Code, Reason
from toolkit.model.settings import GANG_PLUGIN
from toolkit.model.units import SECOND
from toolkit.schedulers.kube.preemptor import PREEMPTED, Preemptor
from toolkit.schedulers.kube.queue import ACTIVE, BACKOFF, PARKED, Queue
from toolkit.schedulers.kube.sketch import Leap, Sketch
from toolkit.schedulers.moves import Moves

MAX_TIMEOUT = 900 * SECOND
MANY_HOLDS = 20_000  # dropped with no change between, after which it is asked whether they can help
GANG_CHANGES: Changes = frozenset({Change.GANG})
_ROOM = Change.ROOM


class Permit:
    def __init__(
        self,
        moves: Moves,
        queue: Queue,
        preemptor: Preemptor,
        *,
        companions: Callable[[Gang], list[Gang]],
        hold_lost: Callable[[PodState, Gang], list[PodState]],
        release_cures: Changes,
        wording: Callable[[Reason], Reason] = lambda reason: reason,
    ) -> None:
        """A gang starts and is rejected with its `companions`, itself included. `hold_lost` is
        told of a pod that timed out or left, and returns the pods that it released in turn.
        """
        self._moves, self._queue, self._clock = moves, queue, moves.clock
        self._companions, self._hold_lost, self._release_cures = (
            companions,
            hold_lost,
            release_cures,
        )
        self._holds: dict[PodState, int] = {}  # each waiting pod's number in the order of holds
        self.holders = self._holds.keys()
        self._timeouts: list[tuple[int, int, PodState, int]] = []  # a heap
        self._rejected: set[tuple[Gang, ...]] = set()  # the groups that were, in this instant
        self._spinning: set[tuple[Gang, ...]] = set()  # those that were more than once
        self._instant = -1
        self._quiet_since, self._dropped = -1, 0  # the last change, and the holds dropped since
        self._drops = 0  # in the whole run
        self._activated_at: dict[Gang, int] = {}
        queue.passes_over = self._is_spinning
        self._preemptor, self._wording = preemptor, wording
        self._interrupt, preemptor.release_holder = preemptor.release_holder, self._preempt

    def hold(
        self, pod: PodState, gang: Gang, default_timeout: int, remark: str | None = None
    ) -> bool:
        moves = self._moves
        if not moves.placer.place(pod):
            moves.misfit(pod, remark)
            return False
        moves.roster.hold(pod)
        self._preemptor.withdraw(pod)
        timeout = (gang.spec and gang.spec.timeout) or default_timeout
        timeout = timeout if timeout < MAX_TIMEOUT else MAX_TIMEOUT
        number = self._holds[pod] = len(moves.roster.log)
        heappush(self._timeouts, (self._clock.now + timeout, number, pod, timeout))
        return True

    def _holders(self, gang: Gang) -> list[PodState]:
        holds = self._holds
        pods = [pod for other in self._companions(gang) for pod in other.waiting if pod in holds]
        return sorted(pods, key=holds.__getitem__) if len(pods) > 1 else pods

    def start_holders(self, gang: Gang) -> list[PodState]:
        pods = self._holders(gang)
        for pod in pods:
            del self._holds[pod]
            self._moves.roster.start(pod)
        return pods

    def activate_siblings(self, gang: Gang) -> None:
        if self._activated_at.get(gang, 0) != self._queue.parks:  # else all are active already
            self._activated_at[gang] = self._queue.parks
            if resting := self._members_in(gang, BACKOFF, PARKED):
                self._queue.activate(resting)

    def _members_in(self, gang: Gang, *places: str) -> list[PodState]:
        pods = [p for other in self._companions(gang) for p in other.unstarted if p.place in places]
        return pods if self._moves.takes_all else list(filter(self._moves.owns, pods))

    def _release(self, pod: PodState, reason: Reason, event: log.Event = log.RELEASED) -> None:
        del self._holds[pod]
        if self._quiet_since != self._clock.last_change:
            self._quiet_since, self._dropped = self._clock.last_change, 0
        self._dropped += 1
        self._drops += 1
        self._moves.drop_hold(pod, self._wording(reason), event)
        self._moves.placer.cluster.release(pod)
        self._queue.park(pod, self._release_cures)

    def release_holders(self, gang: Gang, reason: Reason) -> list[PodState]:
        pods = self._holders(gang)
        for pod in pods:
            self._release(pod, reason)
        return pods

    def _preempt(self, pod: PodState) -> None:
        self._lose(pod, PREEMPTED, log.RELEASED) if pod in self._holds else self._interrupt(pod)

    def _lose(self, pod: PodState, reason: Reason, event: log.Event) -> None:
        assert pod.gang is not None
        self._release(pod, reason, event)
        self._wake_after([pod, *self._hold_lost(pod, pod.gang)])

    def pod_left(self, pod: PodState, was: State) -> None:
        if was is WAITING and pod.gang:
            del self._holds[pod]
            self._hold_lost(pod, pod.gang)

    def after_rejection(self, gang: Gang, released: list[PodState]) -> None:
        """Wake those who may use the room. And a gang could retry for ever in no time."""
        self._wake_after(released)
        group = tuple(self._companions(gang))
        if group not in self._rejected:
            self._rejected.add(group)
            return
        self._spinning.add(group)
        for pod in sorted(self._members_in(gang, ACTIVE), key=attrgetter("heap_item")):
            self._queue.remove(pod)
            self._queue.park(pod, GANG_CHANGES)
            self._queue.back_off(pod)

    def _wake_after(self, released: list[PodState]) -> None:
        """Once, after the last release. A pod is not woken by its own release alone."""
        self._queue.wake_on(_ROOM, but=released[0] if len(released) == 1 else None)

    def _is_spinning(self, entry: Entry) -> bool:
        gang = entry.pods[0].gang if self._spinning else None
        return gang is not None and tuple(self._companions(gang)) in self._spinning

    def is_futile(self) -> bool:
        """Whether many holds have been dropped, and nothing would fit if all the others were."""
        if self._dropped < MANY_HOLDS or self._quiet_since != self._clock.last_change:
            return False
        moves, jobs = self._moves, dict[Gang | PodState, list[PodState]]()
        for pod in (*self._holds, *filter(moves.can_try, moves.roster.pending())):
            jobs.setdefault(pod.gang or pod, []).append(pod)
        with Trial(moves.placer) as trial:
            trial.release(self._holds)
            needs = (moves.needs.of_some(pods, _missing(job)) for job, pods in jobs.items())
            is_futile = all(need and moves.needs.lacks(need) for need in needs)
        self._dropped *= is_futile
        return is_futile

    # Retries that repeat.

    def sketch(self, sketch: Sketch) -> None:
        sketch.counts[self] = self._drops

    def limit(self, once: Leap, times: int) -> int:
        """A leap stops short of the drop after which `is_futile` looks."""
        drops = once.gain(self)
        return min(times, (MANY_HOLDS - 1 - self._dropped) // drops) if drops else times

    def leap(self, leap: Leap) -> None:
        self._dropped += leap.gain(self)

    # Timeouts.

    def next_timer(self) -> int:
        timeouts = self._timeouts
        if not self._holds:
            timeouts.clear()
            return NEVER
        while timeouts and self._holds.get(timeouts[0][2]) != timeouts[0][1]:
            heappop(timeouts)
        return timeouts[0][0] if timeouts else NEVER

    def run_timers(self) -> None:
        if self._instant != self._clock.now:
            self._instant = self._clock.now
            self._rejected.clear()
            self._spinning.clear()
        if not self._holds:
            return
        overdue = []
        while self._timeouts and self._timeouts[0][0] <= self._clock.now:
            overdue.append(heappop(self._timeouts)[1:])
        for number, pod, timeout in sorted(overdue):
            if self._holds.get(pod) == number:
                minutes, seconds = divmod(timeout / SECOND, 60)
                waited = f"{minutes:g}m" * bool(minutes) + f"{seconds:g}s"
                text = f"rejected due to timeout after waiting {waited} at plugin {GANG_PLUGIN}"
                self._lose(pod, Reason(GANG_PLUGIN, Code.TIMEOUT, text), log.TIMED_OUT)


def _missing(job: Gang | PodState) -> int:
    """The fewest pods with which it could start."""
    if not isinstance(job, Gang) or job.spec is None or job.satisfied:
        return 1
    return job.spec.min_member - job.running
