"""What a question is about: a gang, a workload or a pod."""

import re
from typing import NamedTuple

from toolkit.cluster.pods import DELETED, LIVE, PENDING, UNKNOWN, WAITING
from toolkit.model.errors import InputError
from toolkit.model.events import Ref
from toolkit.model.sharing.queues import Standing
from toolkit.model.sharing.quotas import Refusal
from toolkit.results.history import Life
from toolkit.results.result import Result
from toolkit.results.workloads import standings_of
from toolkit.scenario import resolve


class Subject(NamedTuple):
    """A gang, a pod that has none, or a workload that has none and needs all its pods."""

    key: str
    is_gang: bool
    workload: Ref | None = None

    def lives(self, result: Result) -> list[Life]:
        if self.is_gang:
            return [life for life in result.history.eventful.values() if life.gang == self.key]
        if self.workload:
            lives = [life for life in result.owned.get(self.workload, ()) if not _is_over(life)]
            return [life for life in lives if not life.removal] or lives
        life = result.history.eventful.get(self.key) or result.history.pods.get(self.key)
        return [life] if life else []

    def label(self, result: Result) -> str:
        """A name that `diagnose` takes. A gang whose name ends with a uid goes by its owner's."""
        workloads, standing = (
            result.scenario.contents.family.workloads,
            result.history.standings.get(self.key),
        )
        owner = self.workload or (standing.owner if standing and self.is_gang else None)
        is_plain = self.key in result.history.gangs or self.key in result.history.pods
        if self.workload and is_plain and self.workload in workloads:
            return workloads[self.workload].title
        return owner.key if owner and without_uids(self.key) == owner.key else self.key

    def minimum(self, result: Result) -> int | None:
        if not self.is_gang:
            return max(sum(life.state in LIVE for life in self.lives(result)), 1)
        spec = result.history.specs.get(self.key)
        return spec.min_member if spec else None

    def _needed(self, result: Result) -> int:
        needed = result.history.minimums.get(self.key) if self.is_gang else None
        return needed or max(len(self.lives(result)), 1)

    def start(self, result: Result) -> int | None:
        """When its minimum had started, be it only by a guess. Victims do not count."""
        ran = [life for life in self.lives(result) if life.start is not None or life.pod.ended]
        starts, needed = (
            sorted(life.start or 0 for life in ran if not life.removal),
            self._needed(result),
        )
        is_whole = len(starts) >= needed and (self.is_gang or not self.refusal(result))
        return starts[needed - 1] if is_whole else None

    def refusal(self, result: Result) -> Refusal | None:
        """Why some of its pods do not even exist."""
        for ref, refusal in result.history.refusals.items():
            owners = result.scenario.contents.family.line_of(ref)
            if refusal.gang == self.key if self.is_gang else self.workload in owners:
                return refusal
        return None

    def standing(self, result: Result) -> Standing | None:
        """With the queue that manages it, if one does."""
        history, lives = result.history, self.lives(result)
        by_owner = standings_of(history, result.scenario.contents)
        owners = [self.workload] if self.workload else [life.pod.owner for life in lives[:1]]
        found = [history.standings.get(self.key), *[by_owner.get(ref) for ref in owners if ref]]
        return min(filter(None, found), key=lambda own: own.admitted, default=None)

    def has_started(self, result: Result) -> bool:
        return self.start(result) is not None

    def doubt(self, result: Result) -> str | None:
        """Why it may not start after all."""
        lives = self.lives(result)
        sure = sum((life.start is not None or life.pod.ended) and not life.doubt for life in lives)
        doubts = sorted(filter(None, (life.doubt for life in lives)), key=len)  # not a partner's
        return doubts[0] if doubts and sure < self._needed(result) else None


def subject_named(result: Result, name: str) -> Subject:
    """A gang, a pod (which stands for its gang), or a workload, perhaps as `job.batch/NAME`."""
    history, workloads, owned = result.history, result.scenario.contents.workloads, result.owned
    suspended = {workload.ref for workload in workloads if workload.suspended}
    queued = {own.owner: key for key, own in history.standings.items() if own.owner}
    refs = dict.fromkeys([*owned, *suspended, *history.refusals, *queued])
    owners = {ref.key: ref for ref in reversed(refs)}
    known = [w for w in workloads if w.ref in refs]
    titles = {
        w.key.replace("/", f"/{kind}/"): w.ref
        for w in known
        for kind in (w.kind.lower(), w.full_kind)
    }
    if has_kind := any(str(name).endswith(title.partition("/")[2]) for title in titles):
        owners |= titles
    key = resolve(
        "gang or pod", name, titles if has_kind else [*history.gangs, *history.pods, *owners]
    )
    rivals = {w.title: None for w in known if w.key == key and not w.owner}
    if len(rivals) > 1 and key not in history.gangs:
        raise InputError(f"{name} is ambiguous: name one of {', '.join(rivals)}")
    if key in history.gangs:
        return Subject(key, True)
    owner = None if key in history.pods else owners[key]
    lives = owned.get(owner, []) if owner else [history.pods[key]]
    life = min(lives, key=lambda x: (x.pod.ended, x.start is not None, not x.doubt), default=None)
    if life and life.gang and not (owner in suspended and life.pod.ended):
        return Subject(life.gang, True)
    if owner and not lives and queued.get(owner) in history.gangs:
        return Subject(queued[owner], True)
    return Subject(owner.key if owner else key, False, owner)


def without_uids(text: str) -> str:
    """Volcano names a PodGroup after its owner, with that one's uid."""
    return re.sub(r"-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "", text)


def waiting_in(result: Result, *, whole: bool = False) -> list[Subject]:
    """All that have not started, or may not, gangs first. With `whole`, any pending pod counts."""
    history, family = result.history, result.scenario.contents.family
    found: dict[Subject, None] = {}

    def add(gang: str | None, owner: Ref | None, key: str) -> None:
        top = next((ref for ref in reversed(family.line_of(owner)) if ref.kind != "CronJob"), None)
        found[Subject(gang, True) if gang else Subject(top.key if top else key, False, top)] = None

    for life in history.pods.values():
        if life.known_state in (PENDING, WAITING, UNKNOWN) and not life.pod.terminating:
            add(life.gang, life.pod.owner, life.pod.key)
    for key, own in history.standings.items():
        if not own.admitted and (key in history.gangs or own.owner in family.workloads):
            add(key if key in history.gangs else None, own.owner, key)
    for ref, refusal in history.refusals.items():
        add(refusal.gang, ref, ref.key)
    gangs = history.gangs

    def waits(own: Subject) -> bool:
        if whole or not own.is_gang or own.key not in gangs:
            return True
        return gangs[own.key]["running"] < (gangs[own.key]["minMember"] or 1)  # type: ignore[operator]

    return sorted(filter(waits, found), key=lambda own: not own.is_gang)


def _is_over(life: Life) -> bool:
    """Whether it failed, or was given up before it could start."""
    dropped = life.pod.terminating or (life.start is None and life.state == DELETED)
    return dropped or life.pod.phase == "Failed"
