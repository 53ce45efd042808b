"""How many more copies of a workload start now, and what runs out."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from typing import Any

from toolkit.analysis.questions.case import Case
from toolkit.analysis.questions.causes import cause_of, obstacle_of
from toolkit.analysis.questions.diff import diff
from toolkit.analysis.questions.subjects import Subject, waiting_in
from toolkit.formats.collector import collector_paused
from toolkit.formats.edit.copies import Copier
from toolkit.formats.text.sources import Source
from toolkit.model.errors import InputError
from toolkit.model.notes import printable, some_of
from toolkit.model.shown import Shown
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.results.result import Result
from toolkit.run import simulate
from toolkit.scenario import Scenario, as_scenario

MAX_PODS = 100_000  # among the copies


@dataclass(frozen=True, repr=False)
class Capacity(Shown):
    """What `capacity` returns. `copies` is None where it is unknown.

    >>> Capacity(2, "cpu", "It needs 4 CPUs.").to_dict()["limit"]
    'cpu'
    """

    copies: int | None
    limit: str  # the resource that runs out, or else the cause that the next copy would have
    explanation: str

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values."""
        return {"copies": self.copies, "limit": self.limit, "explanation": self.explanation}


def capacity(
    scenario: Scenario,
    objects: Scenario | Source,
    policy: str | Policy = DEFAULT,
    assume: bool = False,
) -> Capacity:
    """How many whole copies of some pods or workloads start at time 0, and displace nothing.

    >>> import toolkit
    >>> from toolkit import build
    >>> found = capacity(toolkit.load(build.nodes(2, cpu=8)), build.pods("web", cpu=3))
    >>> found.copies, found.limit
    (4, 'cpu')
    """
    with collector_paused():
        before, given = simulate(scenario, policy, 0, assume=assume), as_scenario(objects)
        copier = Copier(given.contents, scenario.contents)
        if not copier.pods:
            raise InputError("objects: there is no pod or workload among them to copy")

        @cache
        def trial(count: int) -> tuple[Result, list[Subject], list[str]]:
            after = simulate(scenario.with_changes(copier.copies(count)), policy, 0, assume=assume)
            stuck = [own for own in waiting_in(after, whole=True) if copier.is_copy(own.key)]
            change = diff(before, after)
            return after, stuck, [*change.but_for_spared(change.stopped), *change.preempted]

        most, enough = max(MAX_PODS // copier.pods, 1), 1
        while enough <= most and not any(trial(enough)[1:]):
            enough *= 2
        counts = range(enough // 2 + 1, min(enough, most) + 1)
        found = bisect_left(counts, True, key=lambda count: any(trial(count)[1:]))
        if found == len(counts):
            return Capacity(most, "none", f"The search ends at {MAX_PODS:,} pods.")
        return _limited(counts[found] - 1, *trial(counts[found]), before)


def _limited(
    copies: int, after: Result, stuck: list[Subject], displaced: list[str], before: Result
) -> Capacity:
    if not stuck:
        asked = after.history.pods[displaced[0]].pod.shape.request
        cluster = before.replay().advance(before.end).cluster
        shares = {r: cluster.resource(r).free.sum() / n for r, n in asked.items() if n}
        limit = min(shares, key=shares.__getitem__, default="pods")
        return Capacity(copies, limit, printable(f"It would displace {some_of(displaced)}."))
    case = Case(after, stuck[-1])
    cause, words = cause_of(case)
    if cause == "none":  # its minimum runs
        cause, words = obstacle_of(case.whole())
    limit = next(iter(case.lacking()), cause) if cause not in ("quota", "unknown") else cause
    return Capacity(None if cause == "unknown" else copies, limit, printable(words))
