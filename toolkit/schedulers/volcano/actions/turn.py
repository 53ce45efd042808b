"""One job's turn in `allocate`: its pods are placed until it is ready, or cannot be."""

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.verdicts import Verdicts
from toolkit.kernels.arrays import Bools
from toolkit.model.reasons import Code, Reason
from toolkit.schedulers.volcano.jobs import PENDING, Job
from toolkit.schedulers.volcano.parts import Objection
from toolkit.schedulers.volcano.session import Outcome, Session, Statement


class Turn:
    def __init__(
        self, session: Session, job: Job, untried: list[PodState], *, is_rehearsal: bool = False
    ) -> None:
        """It takes pods from the end of `untried`. A rehearsal leaves no word of them."""
        self._session, self._job, self._untried, self._is_rehearsal = (
            session,
            job,
            untried,
            is_rehearsal,
        )
        self.statement = Statement(session, quiet=is_rehearsal)
        self.outcome = Outcome() if is_rehearsal else session.outcome(job)
        self._verdicts: dict[str, Verdicts] = {}  # the last for each role

    def take(self, among: Bools | None = None) -> None:
        session, job, untried, outcome = self._session, self._job, self._untried, self.outcome
        amounts_of, is_ready = session.books.amounts_of, session.tiers.is_ready
        while untried:
            pod = untried.pop()
            if why := session.no_room(job.queue, amounts_of(pod.shape)):
                outcome.objection = outcome.objection or Objection("", why())
            elif (role := pod.pod.role) and role in outcome.failed_roles:
                text = (
                    f"Task {pod.pod.name} with role spec {role} has already predicated failed, skip"
                )
                self._fail(pod, Reason("", Code.UNTRIED, text))
            elif self._place(pod, among):
                if is_ready(job):
                    return
                continue
            elif self._is_lost(pod):
                return
            if session.may_skip and _are_alike(untried, pod):
                untried.clear()

    def _place(self, pod: PodState, among: Bools | None) -> bool:
        session, role, placer = self._session, pod.pod.role, self._session.moves.placer
        if session.evicts:
            session.tried.add(pod)
        verdicts = None
        if role and (role in self._verdicts or self._may_relent(pod)):
            earlier = self._verdicts.get(role)  # the nodes that it turned down are not asked again
            verdicts = Verdicts(placer, pod, earlier.feasible if earlier else None)
            self._verdicts[role] = verdicts.after(earlier) if earlier else verdicts
            open_to = np.isin(np.arange(placer.cluster.size), verdicts.feasible)
            among = open_to if among is None else among & open_to
        if self.statement.place(pod, among):
            return True
        if not self._is_rehearsal:
            # A replay of the log could not tell why, where the session knows more than the log.
            stated = None
            if among is not None or session.leaving or session.pipelined:
                stated = (verdicts or Verdicts(placer, pod)).summary()
            session.moves.misfit(pod, stated)
            self.outcome.said[pod] = None
            self.outcome.misfit = self.outcome.misfit or (pod.pod.name, session.moves.last_misfit)
        return False

    def _may_relent(self, pod: PodState) -> bool:
        """Whether a node that refuses this pod could take the next of its role."""
        following = self._untried[-1] if self._untried else pod
        differs = following.pod.role == pod.pod.role and following.shape is not pod.shape
        return bool(differs or pod.pod.spread or (pod.pod.affinity and pod.pod.affinity.required))

    def _fail(self, pod: PodState, reason: Reason) -> None:
        if not self._is_rehearsal:
            self._session.moves.fail(pod, reason)
            self.outcome.said[pod] = None

    def _is_lost(self, misfit: PodState) -> bool:
        """Whether the turn ends with this misfit."""
        job, roles = self._job, self.outcome.failed_roles
        roles.add(misfit.pod.role)
        if len(job.statuses) <= job.spec.min_member:
            return True
        if job.heeds_roles:
            return any(map(job.lacks_of, roles))
        dropped = sum(own is PENDING and pod.pod.role in roles for pod, own in job.statuses.items())
        return len(job.statuses) - dropped < job.spec.min_member

    def give_up(self, *, keeps_places: bool = False) -> None:
        """A job that only pipelined pods would make ready keeps its places for the session."""
        job, placed = self._job, self.statement.placed
        self.outcome.said |= dict.fromkeys(placed)
        if keeps_places:
            self._session.kept.append(self.statement)
            return
        self.outcome.taken_back += len(placed)
        if placed and job.gang and not self._is_rehearsal:
            found = f"{len(placed)} of {len(job.statuses)} tasks found a node"
            text = f"pod group is not ready, {found}, {job.spec.min_member} minAvailable"
            self._session.moves.reject(job.gang, Reason("gang", Code.REJECTED, text, True))
        self.statement.undo()


def _are_alike(pods: list[PodState], pod: PodState) -> bool:
    spec = pod.pod
    return not spec.minds_others and all(
        p.shape is pod.shape and p.pod.labels == spec.labels for p in pods
    )
