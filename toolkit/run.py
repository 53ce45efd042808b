"""A scenario and a policy to a result, at once or one decision at a time."""

import itertools
from typing import TYPE_CHECKING

from toolkit.engine.agenda import Agenda
from toolkit.formats.arguments import time_of, whole_number
from toolkit.formats.collector import collector_paused
from toolkit.model.errors import InputError
from toolkit.model.programs import VOLCANO
from toolkit.model.shown import Shown
from toolkit.model.units import SECOND
from toolkit.policies.assembly import assemble
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.policies.routing import policy_for
from toolkit.progress import Progress, deferred_interrupt
from toolkit.results import narration
from toolkit.results.replay import Replay
from toolkit.results.result import Result
from toolkit.scenario import Scenario
from toolkit.schedulers.scheduler import Lineup

if TYPE_CHECKING:
    import pandas as pd

MAX_EVENTS = 10_000_000


def simulate(
    scenario: Scenario,
    policy: str | Policy = DEFAULT,
    until: float | None = None,
    seed: int | None = None,
    assume: bool = False,
    *,
    max_events: int = MAX_EVENTS,
) -> Result:
    """Run a scenario up to `until` seconds, or until nothing more can change.

    Among equal nodes the first wins, unless there is a `seed`. A pod that something not modelled
    could keep pending is `unknown`, unless you `assume` that it does not. A run whose log
    outgrows `max_events` stops there, and its result says so.

    >>> import toolkit
    >>> simulate(toolkit.example("two-jobs"), policy="kube").gangs["running"].tolist()
    [3, 3]
    """
    with collector_paused(lasting=isinstance(policy, str)):  # a user's code may leave garbage
        return _to_the_end(Simulation(scenario, policy, until, seed, assume, max_events=max_events))


def _to_the_end(run: "Simulation") -> Result:
    result = run.run()
    run.roster.close()
    for actor in run.agenda.actors:
        actor.close()
    return result


class Simulation(Shown):
    """A run that is stepped one decision at a time. It takes the arguments of `simulate`.

    >>> import toolkit
    >>> run = Simulation(toolkit.example("two-jobs"), policy="coscheduling")
    >>> run.step()[["event", "subject", "node"]]
      event      subject   node
    0  held  default/a-0  gpu-0
    >>> run.queue.pod.tolist()[:2]
    ['default/a-1', 'default/a-2']
    """

    def __init__(
        self,
        scenario: Scenario,
        policy: str | Policy = DEFAULT,
        until: float | None = None,
        seed: int | None = None,
        assume: bool = False,
        *,
        max_events: int = MAX_EVENTS,
    ) -> None:
        check_scenario(scenario)
        self.scenario, self.policy = scenario, policy_for(scenario.contents, policy, assume)
        self._until = None if until is None else time_of(until, "until")
        self._seed = None if seed is None else whole_number(seed, "seed")
        self._max_events = whole_number(max_events, "max_events")
        self.roster, self.schedulers, self.agenda = assemble(
            scenario.contents, self.policy, self._seed
        )
        self.agenda.until = self._until
        self._narrator: Replay | None = None
        self._over = False

    @property
    def done(self) -> bool:
        """Whether the last step found nothing more to do, or the event budget is spent."""
        return self._over or len(self.roster.log) >= self._max_events

    def step(self) -> "pd.DataFrame":
        """Go on to the end of the next decision. Returns the events on the way, as in a result."""
        records = self.roster.log
        start = len(records)
        self._narrator = self._narrator or Replay(self.scenario.contents, self.policy, records)
        self._over = self._over or (not self.done and not self.agenda.step())
        unknown = self.result.history.unknown if self._may_be_unknown() else {}
        return narration.as_table(narration.rows(self._narrator, start, len(records), unknown))

    def _may_be_unknown(self) -> bool:
        contents, policy = self.scenario.contents, self.policy
        doubts = contents.doubts or contents.has_doubtful_pods or policy.known_schedulers
        return bool(doubts) or any(p.doubts or p.program.name == VOLCANO for p in policy.everyone)

    def run(self) -> Result:
        """Go on to the end. After Ctrl-C the run stands between two decisions, and can go on."""
        roster, records = self.roster, self.roster.log
        pods = self.scenario.contents.shapes.total()
        with (
            collector_paused(),
            Progress(self.policy.name, pods) as progress,
            deferred_interrupt() as stop,
        ):
            while not (self.done or stop):
                pause = min(len(records) + 5000, self._max_events)
                for _ in self.agenda.decisions():
                    if len(records) >= pause or stop:
                        break
                else:
                    self._over = True
                seconds = roster.clock.now / SECOND
                progress.update(roster.starts, f"pods started, {seconds:,.0f} s simulated")
        return self.result

    @property
    def queue(self) -> "pd.DataFrame":
        """The pending pods in the order in which they would be taken now."""
        import pandas as pd

        rows = [
            (pod.key, pod.gang.key if pod.gang else None, pod.priority, place)
            for pod, place in self.lineup()
        ]
        return pd.DataFrame(rows, columns=["pod", "gang", "priority", "place"])

    def admit_jobs(self) -> None:
        """For the rest of the package: make the pods that wait only for their job's admission."""
        for scheduler in self.schedulers:
            scheduler.admit()
        others = [actor for actor in self.agenda.actors if actor not in self.schedulers]
        Agenda(self.roster.clock, others).run_until(0)

    def lineup(self) -> Lineup:
        """The same, for the rest of the package."""
        return [pair for scheduler in self.schedulers for pair in scheduler.lineup()]

    @property
    def result(self) -> Result:
        """The run so far."""
        clock, records, stop = self.roster.clock, self.roster.log, ""
        time = clock.last_change if self._over else clock.now
        if self._over and self._until is not None:
            time = self._until
        if self.done and not self._over:
            stop = (
                f"The run was stopped at {time / SECOND:g} s, after its budget of "
                f"{self._max_events:,} events; this is the state so far. Raise max_events to go on."
            )
        return Result(
            self.scenario,
            self.policy,
            log=records,
            end=len(records),
            now=time,
            complete=self._over and self._until is None,
            cut_offs=tuple(dict.fromkeys(self.agenda.cut_offs)),
            cut_short=stop,
            seed=self._seed,
        )


def as_result(run: Result | Scenario) -> Result:
    return run if isinstance(run, Result) else simulate(run)


def rerun(result: Result, decisions: int | None = None) -> Simulation:
    """The run behind a result, made again up to that result, or for so many decisions."""
    run = Simulation(result.scenario, result.policy, seed=result.seed)
    run.agenda.until = result.horizon
    for _ in itertools.count() if decisions is None else range(decisions):
        if not run.agenda.step():
            break
    return run


def check_scenario(scenario: object) -> None:
    if not isinstance(scenario, Scenario):
        found = type(scenario).__name__
        raise InputError(f"expected a Scenario, found a {found}; toolkit.load makes one")
