"""Which report and which picture each kind of value shows."""

from collections.abc import Callable
from typing import Any

from toolkit.analysis.fixes.remedy import Fix
from toolkit.analysis.questions.diagnose import Diagnosis
from toolkit.analysis.questions.diff import Diff
from toolkit.analysis.questions.explain import Explanation
from toolkit.analysis.questions.lint import Lint
from toolkit.analysis.studies.demand import Demand
from toolkit.analysis.studies.optimum import Optimum
from toolkit.analysis.studies.pack import Packing
from toolkit.results.result import Result
from toolkit.run import Simulation
from toolkit.scenario import Scenario
from toolkit.views import diagnoses, explanations, studies, summaries
from toolkit.views.charts.cluster import cluster_chart
from toolkit.views.charts.picture import Picture
from toolkit.views.charts.queue import queue_chart
from toolkit.views.charts.timeline import gantt_chart
from toolkit.views.report import Report


def _as_given(scenario: Scenario) -> Picture:
    chart = cluster_chart(Simulation(scenario).result)
    chart.title = "As given, before any pod is tried"
    return Picture([chart])


def result_picture(result: Result, change: Diff | None = None) -> Picture:
    """Over time if anything took time, or else the cluster."""
    lives = result.history.lives if result.horizon else ()
    lasts = any(life.start or life.holds or life.end for life in lives)
    return Picture([gantt_chart(result) if lasts else cluster_chart(result, change=change)])


_REPORTS: dict[type, Callable[[Any], Report]] = {
    Scenario: summaries.scenario_report,
    Result: summaries.result_report,
    Simulation: lambda run: summaries.brief_report(run.result),
    Diagnosis: diagnoses.diagnosis_report,
    Fix: lambda fix: Report(diagnoses.fix_words(fix)),
    Lint: diagnoses.lint_report,
    Demand: studies.demand_report,
    Optimum: studies.optimum_report,
    Packing: studies.packing_report,
    Diff: summaries.diff_report,
    Explanation: explanations.explanation_report,
}
_PICTURES: dict[type, Callable[[Any], Picture]] = {
    Scenario: _as_given,
    Result: result_picture,
    Packing: lambda packing: Picture([studies.packing_chart([packing])]),
    Simulation: lambda run: Picture([cluster_chart(run.result)], [queue_chart(run)]),
}


def report(value: object) -> Report:
    return _REPORTS[type(value)](value)


def picture(value: object) -> Picture | None:
    return _PICTURES[type(value)](value) if type(value) in _PICTURES else None


def show(value: object) -> None:
    show_both(report(value), picture(value))


def show_both(words: Report, drawn: Picture | None) -> None:
    from IPython import display

    publish: Any = display.publish_display_data
    publish({"text/plain": words.text(), "text/html": words.html()})
    if drawn:
        publish(drawn._repr_mimebundle_())
