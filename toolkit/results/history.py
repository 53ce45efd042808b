"""What the log says of each pod and gang, up to some point in it."""

from collections import Counter
from collections.abc import Container, Sequence
from functools import cached_property
from typing import NamedTuple

from toolkit.cluster import log
from toolkit.cluster.found import spans_in
from toolkit.cluster.pods import DELETED, FINISHED, LIVE, PENDING, RUNNING, UNKNOWN, WAITING, State
from toolkit.formats.parts import Parts
from toolkit.model.disruption import Removal
from toolkit.model.events import Ref
from toolkit.model.gangs import GangSpec
from toolkit.model.pods import Grant, Pod
from toolkit.model.reasons import Code
from toolkit.model.settled import Settled
from toolkit.model.sharing.queues import QueueState, Standing
from toolkit.model.sharing.quotas import Refusal


class Run(NamedTuple):
    """One stay on a node: the pod waits there for its gang, or runs, or one and then the other."""

    node: int
    held: int | None
    start: int | None
    end: int | None


class Life:
    """One pod, from its creation. `node`, `held` and `start` are of its latest run."""

    __slots__ = (
        "created", "doubt", "end", "gang", "grant", "held", "node", "past", "pod", "priority",
        "removal", "said", "start", "state",
    )  # fmt: skip

    def __init__(self, pod: Pod, priority: int, created: int) -> None:
        self.pod, self.priority, self.created = pod, priority, created
        self.gang = pod.membership.gang if pod.membership else None
        self.state = PENDING
        self.node = self.said = -1  # `said` is where the log last gave it a reason
        self.held: int | None = None
        self.start: int | None = None
        self.end: int | None = None
        self.grant: Grant | None = None
        self.past: tuple[Run, ...] = ()  # the runs that were cut short, if they lasted at all
        self.doubt: str | None = None  # why its placement is only a guess
        self.removal: Removal | None = None

    @property
    def known_state(self) -> State:
        """What a result says of it."""
        return UNKNOWN if self.doubt and self.state is not DELETED else self.state

    @property
    def runs(self) -> tuple[Run, ...]:
        if self.node < 0:
            return self.past
        return *self.past, Run(self.node, self.held, self.start, self.end)

    @property
    def holds(self) -> list[tuple[int, int | None]]:
        """From and until when it waited on a node, each time that this lasted."""
        if not self.past and (self.held is None or self.held == self.start):
            return []
        spans = ((run.held, run.end if run.start is None else run.start) for run in self.runs)
        return [(since, until) for since, until in spans if since is not None and since != until]

    def lose_node(self, time: int) -> None:
        if self.node >= 0 and time != (self.start if self.held is None else self.held):
            self.past += (Run(self.node, self.held, self.start, time),)
        self.node, self.held, self.start, self.grant = -1, None, None, None


class Job:
    """A gang, or a pod that has none."""

    __slots__ = ("arrival", "is_gang", "key", "lives", "minimum")

    def __init__(self, key: str, first: Life) -> None:
        self.key, self.is_gang, self.lives = key, first.gang is not None, [first]
        self.arrival, self.minimum = first.created, 1

    @property
    def priority(self) -> int:
        return self.lives[0].priority

    @property
    def start(self) -> int | None:
        """When its minimum had started."""
        starts = sorted([life.start for life in self.lives if life.start is not None])
        return starts[self.minimum - 1] if len(starts) >= self.minimum else None

    @property
    def is_unknown(self) -> bool:
        return any(life.doubt for life in self.lives)

    @property
    def end(self) -> int | None:
        ends = [life.end for life in self.lives if life.end is not None]
        return max(ends) if len(ends) == len(self.lives) and self.start is not None else None


class _Eventful(dict[str, Life]):
    """A settled pod joins when something is first said of it."""

    def __init__(self, settled: Settled) -> None:
        self._settled, self.by_number = settled, dict[int, Life]()

    def __missing__(self, key: str) -> Life:
        number = self._settled.numbers[key]
        life = _as_found(self._settled.pods[number], int(self._settled.nodes[number]))
        self[key] = self.by_number[number] = life
        return life


def _as_found(pod: Pod, node: int) -> Life:
    life = Life(pod, pod.priority or 0, 0)
    life.state, life.node, life.start = RUNNING, node, 0
    return life


class History:
    """`eventful` is `pods` in no certain order, and perhaps without those that only run on."""

    def __init__(self, records: Sequence[log.Record], end: int, parts: Parts) -> None:
        self._settled, self._lives = parts.settled, list[Life | range]()
        self.eventful = _Eventful(parts.settled) if parts.settled.given else dict[str, Life]()
        self.specs: dict[str, GangSpec | None] = {}
        self.minimums: dict[str, int] = {}  # as each gang first reached it, or else its last
        self.last_retry = -1
        self.victims: list[Life] = []  # preempted, evicted or gone with a node, earliest first
        self.kept: dict[Life, tuple[int, tuple[str, ...]]] = {}  # from a drain: when, and by whom
        self.standings: dict[str, Standing] = {}  # of each job that a queue manages
        self.standing_since: dict[str, int] = {}
        self.gave_up: dict[str, int] = {}  # when each gang first did
        self.queues: dict[str, QueueState] = {}
        self.refusals: dict[Ref, Refusal] = {}  # those that still stand
        self._starts, start = Counter[str](), 0
        for position, span in spans_in(records, parts).items():
            self._read(records, start, min(position, end))
            if position < end:
                self._take_in(span)
            start = position + 2 * len(span)
        self._read(records, start, end)

    def _take_in(self, span: range) -> None:
        self._lives.append(span)
        for number in self._settled.in_gangs_among(span):
            self._starts[self.eventful[self._settled.pods[number].key].gang or ""] += 1

    def _read(self, records: Sequence[log.Record], start: int, end: int) -> None:
        pods, starts = self.eventful, self._starts
        for position, (time, event, key, node, detail) in enumerate(records[start:end], start):
            if event == log.CREATED:
                pods[key] = Life(*detail, time)  # type: ignore[call-arg]
                self._lives.append(pods[key])
            elif event == log.STARTED:
                life = pods[key]
                life.state, life.node, life.start, life.grant = RUNNING, node, time, detail
                if life.gang:
                    starts[life.gang] += 1
            elif event == log.HELD:
                life = pods[key]
                life.state, life.node, life.held, life.grant = WAITING, node, time, detail
            elif event in log.GIVES_REASON:
                life = pods[key]
                if life.node >= 0:
                    life.lose_node(time)
                life.state, life.said = PENDING, position
            elif event in (log.FINISHED, log.DELETED):
                self._end(pods[key], event, time)
                if detail:
                    pods[key].removal = detail
                    self.victims.append(pods[key])
            elif event == log.CHANGED:
                life = pods[key]
                life.pod, life.priority = detail
                life.gang = life.pod.membership.gang if life.pod.membership else None
            elif event == log.DEFINED:
                self.specs[key] = detail
                if detail and starts[key] < self.minimums.get(key, starts[key] + 1):
                    self.minimums[key] = max(detail.min_member, 1)
            elif event == log.RETRIED:
                self.last_retry = position
            elif event == log.QUEUE:
                self.queues.update({key: detail}) if detail else self.queues.pop(key, None)
            elif event == log.QUEUED:
                self.standings[key], self.standing_since[key] = detail, time
            elif event == log.REJECTED and detail.code is Code.GAVE_UP:
                self.gave_up.setdefault(key, time)
            elif event == log.KEPT:
                self.kept[pods[key]] = time, detail
            elif event == log.REFUSED:
                self.refusals.pop(detail[0], None)
                self.refusals.update([detail] if detail[1] else [])

    @staticmethod
    def _end(life: Life, event: log.Event, time: int) -> None:
        if life.start is None:
            life.lose_node(time)
        life.end = time if life.state in LIVE else life.end
        life.state, life.grant = FINISHED if event == log.FINISHED else DELETED, None

    @cached_property
    def lives(self) -> list[Life]:
        """Oldest first. Results share those of the settled pods that only run on."""
        if not isinstance(self.eventful, _Eventful):
            return self.unsettled
        settled, lives = self._settled, list[Life]()
        found = settled.derived(
            Life, lambda: [*map(_as_found, settled.pods, settled.nodes.tolist())]
        )
        found = found.copy()
        for number, life in self.eventful.by_number.items():
            found[number] = life
        for own in self._lives:
            lives += found[own.start : own.stop] if isinstance(own, range) else [own]
        return lives

    @cached_property
    def unsettled(self) -> list[Life]:
        """`lives` without the settled pods'."""
        return [own for own in self._lives if type(own) is Life]

    @cached_property
    def pods(self) -> dict[str, Life]:
        """The latest of each name."""
        if not isinstance(self.eventful, _Eventful):
            return self.eventful
        return {life.pod.key: life for life in self.lives}

    @cached_property
    def states(self) -> Counter[State]:
        return Counter([life.known_state for life in self.pods.values()])

    @cached_property
    def unknown(self) -> dict[str, str]:
        """Each pod whose placement is a guess, and why."""
        return {life.pod.key: life.doubt for life in self.unsettled if life.doubt}

    @cached_property
    def gangs(self) -> dict[str, dict[str, int | None]]:
        states: dict[str, Counter[State]] = {key: Counter() for key in self.specs}
        members: Counter[str] = Counter()
        for life in self.pods.values():
            if life.gang:
                states.setdefault(life.gang, Counter())[life.known_state] += 1
                members[life.gang] += life.state in LIVE
        return {
            key: {
                "minMember": spec.min_member if (spec := self.specs.get(key)) else None,
                "members": members[key],
                "waiting": count[WAITING],
                "running": count[RUNNING],
                "unknown": count[UNKNOWN],
            }
            for key, count in states.items()
        }

    @cached_property
    def jobs(self) -> list[Job]:
        """Oldest first. Pods that were given as finished are no part of the run."""
        return self._jobs_of(self.lives)

    def jobs_named(self, keys: Container[str]) -> dict[str, Job]:
        """The latest of each."""
        lives = [life for life in self.lives if (life.gang or life.pod.key) in keys]
        return {job.key: job for job in self._jobs_of(lives)}

    def _jobs_of(self, lives: list[Life]) -> list[Job]:
        jobs: dict[object, Job] = {}
        for life in lives:
            if life.pod.ended:
                continue
            if job := jobs.get(life.gang):
                job.lives.append(life)
            else:
                job = jobs[life.gang or life] = Job(life.gang or life.pod.key, life)
                job.minimum = self.minimums.get(life.gang, 1) if life.gang else 1
        return list(jobs.values())
