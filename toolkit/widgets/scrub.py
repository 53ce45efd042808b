"""A run played back: a slider over its instants or decisions, with the queue and the log."""

from bisect import bisect_left
from operator import itemgetter
from typing import Any

import ipywidgets as widgets

from toolkit.cluster import log
from toolkit.model.errors import unknown
from toolkit.model.units import SECOND, format_number
from toolkit.results.result import Result
from toolkit.run import Simulation, as_result, rerun
from toolkit.scenario import Scenario
from toolkit.views.charts.cluster import cluster_chart
from toolkit.views.charts.picture import Picture
from toolkit.views.charts.queue import queue_chart
from toolkit.views.charts.queues import queues_chart
from toolkit.views.charts.timeline import gantt_chart, shown_until
from toolkit.views.report import Report, Table, short
from toolkit.views.summaries import gang_states, headline
from toolkit.widgets.controls import control_for
from toolkit.widgets.panel import Frame, Panel

MAX_STOPS, LOG_ROWS, PLAY_INTERVAL = 500, 8, 900


def scrub(run: Result | Scenario, *others: Result, by: str = "time") -> Panel:
    """Play one result, or several side by side, `by` time or by decision.

    >>> import toolkit
    >>> scrub(toolkit.example("hand-over")).set(time=60).value.gangs["running"].tolist()
    [2, 0]
    """
    if by not in ("time", "decision"):
        raise unknown("way to scrub", by, ("time", "decision"))
    tapes = [_Tape(as_result(item)) for item in (run, *others)]
    if by == "time":
        times = sorted({time for tape in tapes for time in tape.instants()})
        times = [
            times[i * (len(times) - 1) // min(len(times) - 1 or 1, MAX_STOPS)]
            for i in range(min(len(times), MAX_STOPS + 1))
        ]
        stops: Any = {f"{format_number(time / SECOND, 6)} s": time / SECOND for time in times}
    else:
        stops = range(max(tape.decisions() for tape in tapes) + 1)
    slider = control_for(by, stops)
    slider.layout.width = "420px"
    until = max(shown_until(tape.result) for tape in tapes)

    def draw(**position: Any) -> Frame:
        runs = [
            tape.at_time(position[by]) if by == "time" else tape.after(position[by])
            for tape in tapes
        ]
        states = [
            tape.result.at(position[by]) if by == "time" else r.result
            for tape, r in zip(tapes, runs)
        ]
        rows = [[cluster_chart(state) for state in states], [queue_chart(r) for r in runs]]
        if any(len(tape.result.history.queues) > 1 for tape in tapes):
            rows.append([queues_chart(state) for state in states])
        if by == "time":
            rows.append(
                [gantt_chart(tape.result, until, state.now) for tape, state in zip(tapes, states)]
            )
            for chart in rows[-1]:
                chart.title = "the whole run"
        starts = [tape.last_start(state, by) for tape, state in zip(tapes, states)]
        report = Report.joined([_log_report(*pair) for pair in zip(states, starts)])
        return Frame(states[0] if len(states) == 1 else tuple(states), Picture(*rows), report)

    return Panel(draw, {by: slider}, _transport(slider))


def _transport(slider: Any) -> list[Any]:
    last = len(slider.options) - 1
    play = widgets.Play(min=0, max=last, interval=PLAY_INTERVAL, show_repeat=False)
    widgets.jslink((play, "value"), (slider, "index"))
    buttons = []
    for step, icon, tip in (
        (-1, "step-backward", "Step back"),
        (1, "step-forward", "Step forward"),
    ):
        button = widgets.Button(icon=icon, tooltip=tip, layout={"width": "40px"})
        button.on_click(
            lambda _, step=step: setattr(slider, "index", min(max(slider.index + step, 0), last))
        )
        buttons.append(button)
    return [play, *buttons]


def _log_report(state: Result, start: int) -> Report:
    rows = list(state.rows(max(start, state.end - 8 * LOG_ROWS)))[-LOG_ROWS:]  # some have no row
    lines = [(f"{format_number(r.time)} s", r.event, short(r.subject), r.message) for r in rows]
    return Report(
        headline(state), [gang_states(state), Table(("time", "event", "of", "message"), lines)]
    )


class _Tape:
    """The log holds no queue, so the run is made again, and only ever forwards."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self._rewind()

    def _rewind(self) -> None:
        self._run = rerun(self.result, decisions=0)
        self._starts = [len(self._run.roster.log)]  # where each decision's records begin

    def instants(self) -> set[int]:
        records, until = self.result.log[: self.result.end], shown_until(self.result)
        return {0} | {time for time, event, *_ in records if time <= until and event != log.RETRIED}

    def decisions(self) -> int:
        self.after(MAX_STOPS)
        return len(self._starts) - 1

    def at_time(self, seconds: float) -> Simulation:
        time = round(seconds * SECOND)
        if time < self._run.roster.clock.now:
            self._rewind()
        self._run.agenda.run_until(time)
        return self._run

    def after(self, decisions: int) -> Simulation:
        if decisions < len(self._starts) - 1:
            self._rewind()
        while len(self._starts) <= decisions and self._run.agenda.step():
            self._starts.append(len(self._run.roster.log))
        return self._run

    def last_start(self, state: Result, by: str) -> int:
        """Where the records of the instant or decision on show begin."""
        if by == "decision":
            return self._starts[max(len(self._starts) - 2, 0)]
        last = state.log[state.end - 1][0] if state.end else 0
        return bisect_left(state.log, last, key=itemgetter(0))
