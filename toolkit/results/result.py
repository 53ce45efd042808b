"""The result of a run: its event log, and everything that is read from it."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from toolkit.cluster import log
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import PENDING
from toolkit.formats.arguments import time_of
from toolkit.model.errors import InputError
from toolkit.model.events import Ref
from toolkit.model.notes import grouped
from toolkit.model.reasons import Reason
from toolkit.model.shown import Shown
from toolkit.model.units import SECOND, format_cpus
from toolkit.policies.policy import Policy
from toolkit.results import narration
from toolkit.results.claims import claims_in
from toolkit.results.disruptions import disruptions
from toolkit.results.findings import Finding, findings_of
from toolkit.results.history import History, Life
from toolkit.results.notes import policy_notes
from toolkit.results.queues import flat_rows, queue_rows, states_over_time
from toolkit.results.reasons import reasons_in
from toolkit.results.replay import Replay
from toolkit.results.sharing_traps import sharing_traps
from toolkit.results.stalls import Stalls
from toolkit.results.traps import traps
from toolkit.results.unknowns import mark_unknown
from toolkit.results.workloads import COUNTED, pods_by_owner, workloads_in
from toolkit.scenario import Scenario

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Result(Shown):
    """What `simulate` returns. Times are seconds.

    >>> import toolkit
    >>> result = toolkit.simulate(toolkit.example("two-jobs"), policy="koordinator")
    >>> result.to_dict()["gangs"]["default/a"]
    {'minMember': 4, 'members': 4, 'waiting': 0, 'running': 4, 'unknown': 0}
    """

    scenario: Scenario
    policy: Policy
    log: list[log.Record]
    end: int  # how much of the log has happened
    now: int
    complete: bool  # nothing more would have happened
    cut_offs: tuple[tuple[int, int], ...] = ()  # of retries: the quiet since when, and when
    cut_short: str = ""  # why it was cut short
    seed: int | None = None

    @property
    def time(self) -> float:
        """`until`, or else the time of the last start, finish or event."""
        return self.now / SECOND

    def at(self, time: float) -> "Result":
        """The run as it stood at `time`, read from the log.

        >>> import toolkit
        >>> result = toolkit.simulate(toolkit.example("hand-over"))
        >>> [result.at(t).to_dict()["gangs"]["default/a"]["running"] for t in (59, 60)]
        [0, 2]
        """
        moment = time_of(time, "time")
        if moment > self.horizon and not self.complete:
            raise InputError(f"time: the run only goes up to {self.horizon / SECOND:g} s")
        end = bisect_right(self.log, moment, hi=self.end, key=itemgetter(0))
        whole = end == self.end
        return replace(
            self,
            end=end,
            now=moment,
            complete=self.complete and whole,
            cut_offs=self.cut_offs if whole else (),
            cut_short=self.cut_short if whole else "",
        )

    def to_dict(self) -> dict[str, Any]:
        """The time, the schedulers, the notes, and each of the tables but `events`."""
        return {
            "time": self.time,
            "policy": self.policy.name,
            "schedulers": list(dict.fromkeys(own.program.name for own in self.policy.everyone)),
            "pods": {key: self.pod_row(life) for key, life in self.history.pods.items()},
            "gangs": {key: dict(counts) for key, counts in self.history.gangs.items()},
            "workloads": workloads_in(self.history, self.scenario.contents),
            "queues": queue_rows(self.history.queues),
            "claims": {key: dict(claim) for key, claim in self.claim_rows.items()},
            "victims": self.victim_rows(),
            "notes": list(self.notes),
            "findings": [finding.to_dict() for finding in self.all_findings],
        }

    @property
    def pods(self) -> "pd.DataFrame":
        """A row for each pod: its gang, state, node, start, end, reason, cpuset and zones."""
        import pandas as pd

        lives = self.history.pods
        rows = [{"pod": key, "gang": life.gang} | self.pod_row(life) for key, life in lives.items()]
        columns = "pod gang state node start end reason cpuset numa cards preemptedBy".split()
        table = pd.DataFrame(rows, columns=columns).set_index("pod")
        return table.astype({"start": float, "end": float})

    @property
    def gangs(self) -> "pd.DataFrame":
        """A row for each gang: its minimum, and its members: all, waiting, running and unknown."""
        import pandas as pd

        rows = [{"gang": key} | counts for key, counts in self.history.gangs.items()]
        columns = ["gang", "minMember", "members", "waiting", "running", "unknown"]
        return pd.DataFrame(rows, columns=columns).set_index("gang").astype("Int64")

    @property
    def workloads(self) -> "pd.DataFrame":
        """A row for each workload: its Volcano queue, its pods by state, and where they run."""
        import pandas as pd

        found = workloads_in(self.history, self.scenario.contents)
        rows = [{"workload": key} | row for key, row in found.items()]
        columns = ["workload", "queue", "admitted", *map(str, COUNTED), "nodes", "reason"]
        return pd.DataFrame(rows, columns=columns).set_index("workload")

    @property
    def queues(self) -> "pd.DataFrame":
        """A row for each queue and resource: what it uses, may use now, and may use at most."""
        import pandas as pd

        columns = ["queue", "resource", "used", "share", "limit"]
        table = pd.DataFrame(list(flat_rows(self.history.queues)), columns=columns)
        return table.set_index(columns[:2]).astype(float)

    @property
    def queues_over_time(self) -> "pd.DataFrame":
        """The same, after each instant in which it changed."""
        import pandas as pd

        steps = states_over_time(self.log[: self.end])
        rows = [
            {"time": time / SECOND} | row for time, states in steps for row in flat_rows(states)
        ]
        return pd.DataFrame(rows, columns="time queue resource used share limit".split())

    @property
    def victims(self) -> "pd.DataFrame":
        """A row for each pod that was preempted, evicted or lost with its node, and why."""
        import pandas as pd

        return pd.DataFrame(self.victim_rows(), columns="time pod node cause by why".split())

    @property
    def claims(self) -> "pd.DataFrame":
        """A row for each PersistentVolumeClaim and ResourceClaim: its volume, or its devices."""
        import pandas as pd

        rows = [{"claim": key} | claim for key, claim in self.claim_rows.items()]
        return pd.DataFrame(rows, columns=["claim", "volume", "devices"]).set_index("claim")

    @property
    def events(self) -> "pd.DataFrame":
        """The log: the time, event, pod or other subject, gang, node and message of each record.

        >>> import toolkit
        >>> events = toolkit.simulate(toolkit.example("two-jobs"), policy="kube").events
        >>> events[events.event == "failed"].iloc[0].message
        '0/3 nodes are available: 3 Insufficient nvidia.com/gpu.'
        """
        return narration.as_table(self.rows(0))

    @property
    def findings(self) -> "pd.DataFrame":
        """What went wrong: deadlocks, broken and starved gangs, the schedulers' traps, and more."""
        import pandas as pd

        rows = [finding.to_dict() for finding in self.all_findings]
        return pd.DataFrame(rows, columns=["kind", "time", "until", "gangs", "text", "details"])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What the run found, then what was skipped, guessed or is not modelled."""
        by_kind: dict[str, list[str]] = {}
        for finding in self.all_findings:
            by_kind.setdefault(finding.kind, []).append(finding.text)
        found = [
            texts[0] + (f" The findings list {len(texts) - 1:,} more." if len(texts) > 1 else "")
            for texts in by_kind.values()
        ]
        of_policy = policy_notes(self.scenario.contents, self.policy, self.history)
        stop = [self.cut_short] if self.cut_short else []
        return (*stop, *found, *grouped(of_policy), *self.scenario.notes)

    # For the rest of the package.

    @property
    def horizon(self) -> int:
        """Retries and timeouts go on after the last start or finish."""
        return max(self.now, self.log[self.end - 1][0] if self.end else 0)

    @cached_property
    def history(self) -> History:
        history = History(self.log, self.end, self.scenario.contents.parts)
        mark_unknown(history, self.scenario.contents, self.policy)
        return history

    @cached_property
    def owned(self) -> dict[Ref, list[Life]]:
        return pods_by_owner(self.history, self.scenario.contents)

    @cached_property
    def all_findings(self) -> list[Finding]:
        history, known_until = self.history, None if self.complete else self.horizon
        found = list(disruptions(history, self.scenario.contents, self.horizon))
        stalls = Stalls(self.replay(), self.end, known_until) if history.gangs else None
        found += traps(history, self.log, stalls.starved if stalls else (), known_until)
        found += sharing_traps(history, self.scenario.contents, self.policy, is_over=self.complete)
        return found + (findings_of(history, stalls, self.horizon, self.cut_offs) if stalls else [])

    @cached_property
    def claim_rows(self) -> dict[str, dict[str, Any]]:
        contents = self.scenario.contents
        has_any = contents.uses_volumes or contents.uses_devices
        return claims_in(self.replay().advance(self.end)) if has_any else {}

    def rows(self, start: int) -> Iterator[narration.Row]:
        return narration.rows(self.replay(), start, self.end, self.history.unknown)

    def replay(self) -> Replay:
        return Replay(self.scenario.contents, self.policy, self.log)

    def empty_cluster(self) -> Cluster:
        """The nodes as they stand, without their pods: far cheaper than a replay."""
        contents = self.scenario.contents
        cluster = Cluster(contents, self.policy.settings)
        for _, event, _, _, value in self.log[: self.end] if contents.events else ():
            if event in (log.APPLIED, log.REMOVED):
                cluster.put(value)
        return cluster

    @cached_property
    def reasons(self) -> dict[str, Reason]:
        """Each pending pod's, from its last attempt."""
        return reasons_in(self.history, self.log, self.replay)

    def victim_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "time": (life.end or 0) / SECOND,
                "pod": life.pod.key,
                "node": self.node_of(life),
                "cause": str(life.removal.cause),
                "by": life.removal.by or None,
                "why": str(life.removal),
            }
            for life in self.history.victims
            if life.removal
        ]

    def node_of(self, life: Life) -> str | None:
        if life.node < 0:
            return life.pod.node if life.pod.ended else None
        return self.scenario.contents.node_names[life.node]

    def pod_row(self, life: Life) -> dict[str, Any]:
        preemptor = {"preemptedBy": life.removal.preemptor if life.removal else None}
        if life.doubt:
            guess = {
                "state": str(life.known_state),
                "node": self.node_of(life),
                "reason": life.doubt,
            }
            return (
                dict.fromkeys("state node start end reason cpuset numa cards".split())
                | guess
                | preemptor
            )
        key, grant = life.pod.key, life.grant
        zones = sorted(grant.zones.items()) if grant else []
        return {
            "state": str(life.state),
            "node": self.node_of(life),
            "start": None if life.start is None else life.start / SECOND,
            "end": None if life.end is None or life.pod.ended else life.end / SECOND,
            "reason": self.reasons[key].sentence(key) if life.state is PENDING else None,
            "cpuset": format_cpus(grant.cpus) if grant and grant.cpus else None,
            "numa": {str(zone): dict(amounts) for zone, amounts in zones} or None,
            "cards": list(grant.cards) if grant and grant.cards else None,
            **preemptor,
        }
