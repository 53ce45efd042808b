"""The moves that a scheduler may make, and its part of the log."""

from collections.abc import Callable, Sequence

from toolkit.cluster import log
from toolkit.cluster.changes import Change
from toolkit.cluster.pods import Gang, PodState
from toolkit.cluster.roster import Roster
from toolkit.framework.placer import Placer
from toolkit.framework.post_filters import PostFilter
from toolkit.framework.trial import Trial
from toolkit.framework.verdicts import Verdicts
from toolkit.kernels.arrays import Bools
from toolkit.model.pods import Pod
from toolkit.model.reasons import Reason

RETRIES_IN_FULL = 1000  # after so many, retries that are sure to fail are only counted
_POD_STARTED = Change.POD_STARTED


class Moves:
    """Each scheduler has its own. Where several share a cluster, each `takes` some names."""

    def __init__(
        self,
        roster: Roster,
        placer: Placer,
        post_filters: Callable[[Pod], Sequence[PostFilter]],
        may_preempt: bool,
        takes: Callable[[str], bool] | None = None,
    ) -> None:
        self.roster, self.clock, self.placer = roster, roster.clock, placer
        self.needs, self.post_filters = placer.needs, post_filters
        self.summarises = False  # retries that are sure to fail are only counted
        self.awaits_company = False  # a pod has failed that another's start could help
        self.may_preempt, self.takes_all = may_preempt, takes is None
        self._takes, self._log = takes, roster.log
        self._blocked: dict[PodState, Reason] = {}
        self._retries = 0
        self.last_misfit = -1  # where the log has it

    def owns(self, pod: PodState) -> bool:
        return self._takes is None or self._takes(pod.pod.scheduler)

    def can_try(self, pod: PodState) -> bool:
        return pod.can_be_tried and (self._takes is None or self._takes(pod.pod.scheduler))

    def launch(self, pod: PodState) -> bool:
        """Place a pending pod, which starts at once. False if it fits nowhere."""
        if placed := self.placer.place(pod):
            self.roster.start(pod)
        else:
            self.misfit(pod)
        return placed

    def drop_hold(self, pod: PodState, reason: Reason, event: log.Event = log.RELEASED) -> None:
        """Whoever booked the pod must then release it."""
        self.roster.drop_hold(pod, reason, event)
        self._blocked.pop(pod, None)

    def misfit(self, pod: PodState, words: Reason | str | None = None) -> None:
        """Record that the placer has just found no node for a pod.

        `words` are a reason in place of the filters' verdict, or a remark to follow it.
        """
        self.last_misfit = len(self._log)
        if _POD_STARTED in self.placer.cures:
            self.awaits_company = True
        self.fail(pod, self.placer.failure or words)
        for tell in self.roster.watchers.pod_refused:
            tell(pod, lambda: Verdicts(self.placer, pod).rejected)

    def fail(self, pod: PodState, reason: Reason | str | None) -> None:
        """Record that a pod was turned away. Without a reason, it is the filters' verdict."""
        self._log.append((self.clock.now, log.FAILED, pod.key, -1, reason))
        if self._blocked:
            self._blocked.pop(pod, None)

    def block(self, pod: PodState, reason: Reason) -> None:
        """Record why a pod is not even tried, unless that is on record already."""
        if self._blocked.get(pod) != reason:
            self._blocked[pod] = reason
            self._log.append((self.clock.now, log.BLOCKED, pod.key, -1, reason))

    def reject(self, gang: Gang, reason: Reason) -> None:
        self._log.append((self.clock.now, log.REJECTED, gang.key, -1, reason))

    def count_retries(self, count: int) -> None:
        self._retries += count
        self.summarises = self._retries > RETRIES_IN_FULL and self.placer.profile.cached

    def skipped(self, count: int) -> None:
        """Record that `count` entries were not worth an attempt."""
        records, now = self._log, self.clock.now
        if (last := records[-1])[1] is log.RETRIED and last[0] == now:
            count += records.pop()[4]
        records.append((now, log.RETRIED, "", -1, count))


class Gathering:
    """A gang's all-or-nothing within one decision: a trial, with each of its steps in the log."""

    def __init__(self, moves: Moves) -> None:
        self._moves, self._trial = moves, Trial(moves.placer)
        self.holders: list[PodState] = []

    def hold(
        self, pod: PodState, among: Bools | None = None, instead: Reason | None = None
    ) -> bool:
        if placed := self._trial.place(pod, among):
            self._moves.roster.hold(pod)
            self.holders.append(pod)
        else:
            self._moves.misfit(pod, instead)
        return placed

    def start(self) -> None:
        self._trial.commit()
        for pod in self.holders:
            self._moves.roster.start(pod)

    def give_up(self, reason: Reason) -> None:
        for pod in self.holders:
            self._moves.drop_hold(pod, reason)
        self._trial.roll_back()
