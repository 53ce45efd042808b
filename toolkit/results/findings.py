"""What went wrong for gangs in a run, read from its log."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from toolkit.cluster import log
from toolkit.engine.agenda import QUIET_HOUR
from toolkit.model.nodes import Amounts
from toolkit.model.notes import some_of
from toolkit.model.units import CPU, GPU, SECOND, display_unit, format_amount, format_number
from toolkit.results.history import History
from toolkit.results.stalls import Stall, Stalls

MAX_OVERTAKERS = 20  # named for each gang; all are counted


@dataclass(frozen=True)
class Finding:
    kind: str
    time: int
    until: int | None  # None if it lasts to the end
    gangs: tuple[str, ...]
    text: str
    details: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "time": self.time / SECOND,
            "until": None if self.until is None else self.until / SECOND,
            "gangs": list(self.gangs),
            "text": self.text,
            "details": self.details,
        }


def findings_of(
    history: History, stalls: Stalls, horizon: int, cut_offs: Sequence[tuple[int, int]]
) -> list[Finding]:
    found = [_deadlock(stall) for stall in stalls.deadlocks]
    found += _livelocks(stalls.records() if cut_offs else [], history, cut_offs)
    found += [_starved(stall) for stall in stalls.starved]
    found += _overtaken(history)
    found += _idle(history, horizon)
    if (stopped := stalls.stopped_at) is not None:
        text = f"The search for deadlocks and starved gangs stopped at {seconds(stopped)}."
        found.append(Finding("unsearched", stopped, None, (), text))
    return found


def seconds(time: int) -> str:
    return f"{format_number(time / SECOND)} s"


def _when(stall: Stall) -> str:
    until = "on" if stall.until is None else f"to {seconds(stall.until)}"
    return f"from {seconds(stall.time)} {until}"


def amounts_in_words(amounts: Amounts) -> str:
    return ", ".join(format_amount(name, amount) for name, amount in amounts.items() if amount)


def _deadlock(stall: Stall) -> Finding:
    parts = [
        f"{gang} holds {len(stake['pods'])} of the {stake['minMember']} places that it needs "
        f"and waits for {amounts_in_words(stake['lacks']) or 'a node'}"
        for gang, stake in list(stall.details.items())[:3]
    ]
    text = f"A deadlock {_when(stall)}: {'; '.join(parts)}."
    return Finding("deadlock", stall.time, stall.until, stall.gangs, text, stall.details)


def _starved(stall: Stall) -> Finding:
    text = f"{stall.gangs[0]} is starved {_when(stall)}, beside room that would fit it."
    return Finding("starved", stall.time, stall.until, stall.gangs, text)


def _livelocks(
    records: Sequence[log.Record], history: History, cut_offs: Sequence[tuple[int, int]]
) -> Iterator[Finding]:
    holds = [(time, key) for time, event, key, _, _ in records if event == log.HELD]
    times = np.array([time for time, _ in holds], dtype=np.int64)
    for start, end in cut_offs:
        first, last = times.searchsorted([(start + end) // 2, end], "right")
        counts = Counter(history.pods[key].gang or key for _, key in holds[first:last])
        if counts:
            length = "an hour" if end - start == QUIET_HOUR else seconds(end - start)
            text = (
                f"A livelock from {seconds(start)} on: {some_of(list(counts))} took and dropped "
                f"nodes for {length} in which nothing started, so the retries were cut off."
            )
            yield Finding("livelock", start, None, tuple(counts), text, {"holds": dict(counts)})


def _overtaken(history: History) -> Iterator[Finding]:
    """A younger job of no higher priority started while a gang that had its members waited."""
    never = np.iinfo(np.int64).max
    jobs = [job for job in history.jobs if not job.lives[0].pod.node and not job.is_unknown]
    starts = np.array([never if (t := job.start) is None else t for job in jobs], dtype=np.int64)
    arrivals = np.array([job.arrival for job in jobs], dtype=np.int64)
    priorities = np.array([job.priority for job in jobs], dtype=np.int64)
    for rank, job in enumerate(jobs):
        if not job.is_gang or len(job.lives) < job.minimum or job.key not in history.minimums:
            continue
        ready, until = job.lives[job.minimum - 1].created, int(starts[rank])
        if until == never and all(life.end is not None for life in job.lives):
            until = max(life.end or 0 for life in job.lives)
        if until <= ready:
            continue
        younger = slice(rank + 1, int(arrivals.searchsorted(until)))
        meanwhile = (starts[younger] >= ready) & (starts[younger] < until)
        ranks = rank + 1 + np.flatnonzero(meanwhile & (priorities[younger] <= job.priority))
        if len(ranks):
            names = [jobs[other].key for other in ranks[:MAX_OVERTAKERS]]
            more = f" and {len(ranks) - 1:,} more" if len(ranks) > 1 else ""
            text = f"{job.key} was overtaken by the younger {names[0]}{more}."
            details = {"by": names, "count": len(ranks)}
            ended = None if until == never else until
            yield Finding("overtaken", int(starts[ranks].min()), ended, (job.key,), text, details)


def held_but_idle(history: History, horizon: int) -> dict[str, dict[str, float]]:
    """For each gang, amount × seconds of each resource that its waiting pods held."""
    idle: dict[str, dict[str, float]] = {}
    for life in history.lives:
        time = sum((horizon if until is None else until) - since for since, until in life.holds)
        if time and life.gang:
            sums = idle.setdefault(life.gang, {})
            for name, amount in life.pod.shape.request.items():
                sums[name] = sums.get(name, 0) + amount * time / SECOND
    return idle


def amount_seconds(resource: str, total: float) -> str:
    scale, unit = display_unit(resource)
    word, _, of = unit.partition(" ")
    word = word.removesuffix("s") if resource in (CPU, GPU) else word
    return f"{format_number(total / scale)} {word}-seconds {of}".strip()


def _idle(history: History, horizon: int) -> Iterator[Finding]:
    if idle := held_but_idle(history, horizon):
        names = sorted({name for sums in idle.values() for name in sums})
        totals = {name: sum(sums.get(name, 0) for sums in idle.values()) for name in names}
        amounts = ", ".join(amount_seconds(name, total) for name, total in totals.items())
        since = min(holds[0][0] for life in history.lives if (holds := life.holds))
        text = f"Held but idle, by {some_of(list(idle))}: {amounts or 'pod slots'}."
        yield Finding("idle", since, None, tuple(idle), text, idle)
