"""The real schedulers' known faults and traps, where one has bitten, each with its cure."""

from collections import Counter
from collections.abc import Iterator, Sequence

from toolkit.cluster import log
from toolkit.cluster.pods import PENDING
from toolkit.model.disruption import MAX_ROUNDS
from toolkit.model.notes import counted, some_of
from toolkit.model.reasons import Code, Reason
from toolkit.results.findings import Finding, seconds
from toolkit.results.history import History, Life
from toolkit.results.stalls import Stall


def traps(
    history: History, records: Sequence[log.Record], starved: Sequence[Stall], horizon: int | None
) -> Iterator[Finding]:
    """`horizon` is how far the run is known, or None if it is over."""
    yield from _stranded(history, records)
    yield from _gave_up(history, starved)
    yield from _killed_in_vain(history, horizon)
    yield from _small_shares(history, starved)
    yield from _kept_out(history)
    yield from _halted(history)


def _stranded(history: History, records: Sequence[log.Record]) -> Iterator[Finding]:
    by_gang: dict[str, list[Life]] = {}
    for life in history.pods.values():
        why = records[life.said][4] if life.state is PENDING and life.said >= 0 else None
        if life.gang and type(why) is Reason and why.code is Code.STRANDED:
            by_gang.setdefault(life.gang, []).append(life)
    for gang, lives in by_gang.items():
        pods = [life.pod.key for life in lives]
        text = (
            f"Koordinator has lost sight of {counted(len(pods), 'pod')} of {gang}, and will never "
            f"try them, whatever room there is: {some_of(pods)}. Make those pods again, or "
            "restart the scheduler."
        )
        yield Finding("stranded", records[lives[0].said][0], None, (gang,), text, {"pods": pods})


def _gave_up(history: History, starved: Sequence[Stall]) -> Iterator[Finding]:
    for stall in starved:
        if history.gave_up.get(gang := stall.gangs[0], stall.time + 1) <= stall.time:
            text = (
                f"{gang} gave up when it partly fitted, and the room that appeared at "
                f"{seconds(stall.time)} does not wake it. Apply its PodGroup again with any "
                "change, or wait up to 330 s for the scheduler's flush."
            )
            yield Finding("gave up", stall.time, stall.until, stall.gangs, text)


def _killed_in_vain(history: History, horizon: int | None) -> Iterator[Finding]:
    by_job: dict[str, list[Life]] = {}
    for life in history.victims:
        if life.removal and (preemptor := life.removal.preemptor):
            own = history.pods.get(preemptor)
            by_job.setdefault((own and own.gang) or preemptor, []).append(life)
    jobs = history.jobs_named(by_job) if by_job else {}
    for key, lives in by_job.items():
        victims = Counter(life.pod.key for life in lives)
        time, gangs = lives[0].end or 0, (key,) * (key in history.gangs)
        details = {"victims": list(victims)}
        never_started = key in jobs and jobs[key].start is None
        repeats = victims if never_started else Counter((life.pod.key, life.end) for life in lives)
        if max(repeats.values()) >= MAX_ROUNDS - 1:
            text = (
                f"The evictions for {key} would never end: {some_of(list(victims))} came back and "
                "were evicted again and again, so they were cut off. Give it room that it can "
                "keep, or set its preemptionPolicy to Never."
            )
            yield Finding("endless evictions", time, None, gangs, text, details)
        elif never_started and (horizon is None or horizon > time):
            text = (
                f"{counted(len(lives), 'pod')} died for {key}, which has not started: "
                f"{some_of(list(victims))}. Nothing checks that a whole gang will fit before its "
                "members preempt. Lower its minimum, add nodes, or set its preemptionPolicy to "
                "Never."
            )
            yield Finding("killed in vain", time, None, gangs, text, details)


def _small_shares(history: History, starved: Sequence[Stall]) -> Iterator[Finding]:
    for stall in (stall for stall in starved if stall.until is None):
        standing = history.standings.get(gang := stall.gangs[0])
        if standing and standing.obstacle and standing.obstacle.code is Code.SHARE:
            text = (
                f"{gang} would fit, but its queue's share is too small for it, so that room lies "
                f"idle. {standing.obstacle}. Raise that queue's weight or guarantee, or lower the "
                "gang's minimum."
            )
            yield Finding("small share", stall.time, None, (gang,), text, {"queue": standing.queue})


def _kept_out(history: History) -> Iterator[Finding]:
    def claims(key: str) -> bool:
        spec = history.specs.get(key)
        return bool(spec and spec.min_resources and not history.gangs[key]["running"])

    standings = history.standings.items()
    held = [
        key for key, own in standings if not own.admitted and own.obstacle and own.obstacle.curable
    ]
    started = {job.key for job in history.jobs if job.start is not None} if held else set()
    idle = [
        key
        for key, own in standings
        if held and own.admitted and key not in started and claims(key)
    ]
    if held and idle:
        text = (
            f"{some_of(idle)} cannot start, but being admitted, claims room and so keeps out "
            f"{some_of(held)}. Cure or delete what cannot start, or lower its minResources."
        )
        time = min(history.standing_since[key] for key in held)
        yield Finding("kept out", time, None, (*idle, *held), text, {"by": idle, "jobs": held})


def _halted(history: History) -> Iterator[Finding]:
    for key, standing in history.standings.items():
        if standing.obstacle and standing.obstacle.code is Code.HALTED:
            text = f"{standing.obstacle}. Nothing starts in the whole cluster until that is undone."
            yield Finding("halted", history.standing_since[key], None, (), text)
            return
