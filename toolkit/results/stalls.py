"""Deadlocks and starved gangs, found by trying each unstarted gang in the replayed cluster."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from toolkit.cluster import log
from toolkit.cluster.pods import RUNNING, PodState
from toolkit.framework.trial import Trial, would_fit
from toolkit.framework.verdicts import Verdicts
from toolkit.model.gangs import GangSpec
from toolkit.model.units import SECOND
from toolkit.results.replay import Replay

STARVED_AFTER = 30 * SECOND
MAX_WORK = 300_000  # pods looked at, so that the notes of a long run stay cheap
_CHANGES = {log.CREATED, log.HELD, log.STARTED, log.RELEASED, log.TIMED_OUT, log.FINISHED}
_CHANGES |= {log.DELETED, log.CHANGED, log.DEFINED, log.APPLIED, log.REMOVED}


@dataclass
class Stall:
    gangs: tuple[str, ...]
    time: int
    until: int | None = None
    details: dict[str, Any] = field(default_factory=dict)


class Stalls:
    def __init__(self, replay: Replay, end: int, horizon: int | None) -> None:
        """`horizon` is how far the run is known, or None if it is over."""
        self.deadlocks: list[Stall] = []
        self.starved: list[Stall] = []
        self.stopped_at: int | None = None
        self._replay, self._end, self._work = replay, end, 0
        self._specs: dict[str, GangSpec | None] = {}
        self._gathering: dict[str, dict[str, None]] = {}  # the pods of each gang yet to start
        self._started: set[str] = set()
        self._open: dict[tuple[str, ...], Stall] = {}
        for position, time in self._ends_of_instants(end):
            if self._work > MAX_WORK:
                self.stopped_at = time
                for stall in self._open.values():
                    stall.until = time
                break
            if self._gathering or self._open:
                replay.advance(position)
                self._look(time)
        ends = [horizon if stall.until is None else stall.until for stall in self.starved]
        self.starved = [
            stall
            for stall, until in zip(self.starved, ends)
            if until is None or until - stall.time >= STARVED_AFTER
        ]

    def records(self) -> Sequence[log.Record]:
        """Those that were searched."""
        return self._replay.records[: self._end]

    def _ends_of_instants(self, end: int) -> Iterator[tuple[int, int]]:
        """(position, time) after each instant in which something changed."""
        records, changed = self._replay.records, False
        for position in range(end):
            time, event, key, _, detail = records[position]
            changed = changed or event in _CHANGES
            if event == log.DEFINED:
                self._specs[key] = detail
            member = detail[0].membership if event == log.CREATED else None
            if member and member.gang not in self._started:
                self._gathering.setdefault(member.gang, {})[key] = None
            if changed and (position + 1 == end or records[position + 1][0] > time):
                changed = False
                yield position + 1, time

    def _look(self, time: int) -> None:
        found: dict[tuple[str, ...], dict[str, Any]] = {}
        stuck: dict[str, list[PodState]] = {}
        for gang, pods in self._candidates():
            if not self._fits(gang, pods):
                if any(pod.node >= 0 for pod in pods):
                    stuck[gang] = pods
            elif not (self._specs[gang] or GangSpec(0)).group:
                found[(gang,)] = {}
        if len(stuck) > 1 and self._block_each_other(stuck):
            found[tuple(stuck)] = {gang: self._stake(gang, pods) for gang, pods in stuck.items()}
        for gangs in [gangs for gangs in self._open if gangs not in found]:
            self._open.pop(gangs).until = time
        for gangs in [gangs for gangs in found if gangs not in self._open]:
            self._open[gangs] = Stall(gangs, time, details=found[gangs])
            (self.deadlocks if len(gangs) > 1 else self.starved).append(self._open[gangs])

    def _minimum(self, gang: str) -> int:
        return max((self._specs[gang] or GangSpec(0)).min_member, 1)

    def _candidates(self) -> Iterator[tuple[str, list[PodState]]]:
        """The gangs that have their members and have never reached their minimum."""
        live = self._replay.pods
        for gang, keys in list(self._gathering.items()):
            self._work += len(keys)
            pods = [live[key] for key in keys if key in live and not live[key].pod.gated]
            if not pods:
                del self._gathering[gang]
            elif self._specs.get(gang) is None:
                continue
            elif sum(pod.state is RUNNING for pod in pods) >= self._minimum(gang):
                del self._gathering[gang]
                self._started.add(gang)
            elif len(pods) >= self._minimum(gang):
                yield gang, pods

    def _fits(self, gang: str, pods: list[PodState]) -> bool:
        """Whether the rest of its minimum has room beside what it holds."""
        placer, unplaced = self._replay.placer, [pod for pod in pods if pod.node < 0]
        wanted = self._minimum(gang) - (len(pods) - len(unplaced))
        if (
            wanted > 0
            and (need := placer.needs.of_some(unplaced, wanted))
            and placer.needs.lacks(need)
        ):
            return False
        self._work += 10 * len(unplaced)
        return would_fit(placer, unplaced, wanted)

    def _block_each_other(self, stuck: dict[str, list[PodState]]) -> bool:
        """Whether two of the gangs could each start if the others let go."""
        freed = 0
        for gang, pods in stuck.items():
            others = [pod for key, theirs in stuck.items() if key != gang for pod in theirs]
            self._work += len(others)
            with Trial(self._replay.placer) as trial:
                trial.release(others)
                freed += self._fits(gang, pods)
            if freed == 2 or self._work > MAX_WORK:
                break
        return freed == 2

    def _stake(self, gang: str, pods: list[PodState]) -> dict[str, Any]:
        holders = [pod for pod in pods if pod.node >= 0]
        missing = [pod for pod in pods if pod.node < 0][: self._minimum(gang) - len(holders)]
        scarce = Verdicts(self._replay.placer, missing[0]).scarce() if missing else []
        return {
            "minMember": self._minimum(gang),
            "pods": {pod.key: self._replay.cluster.nodes.names[pod.node] for pod in holders},
            "holds": _total(holders),
            "lacks": {r: n for r, n in _total(missing).items() if r in scarce},
        }


def _total(pods: Iterable[PodState]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for pod in pods:
        total.update(pod.shape.request)
    return dict(total)
