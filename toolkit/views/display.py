"""Which report and which picture each kind of value shows."""

from functools import singledispatch
from typing import Any

from toolkit.analysis.fixes.remedy import Fix
from toolkit.analysis.questions.audit import Audit
from toolkit.analysis.questions.capacity import Capacity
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


@singledispatch
def report(value: object) -> Report:
    raise TypeError(f"a {type(value).__name__} has no report")


report.register(Scenario, summaries.scenario_report)
report.register(Result, summaries.result_report)
report.register(Simulation, lambda run: summaries.brief_report(run.result))
report.register(Diagnosis, diagnoses.diagnosis_report)
report.register(Audit, diagnoses.audit_report)
report.register(Capacity, diagnoses.capacity_report)
report.register(Fix, lambda fix: Report(diagnoses.fix_words(fix)))
report.register(Lint, diagnoses.lint_report)
report.register(Demand, studies.demand_report)
report.register(Optimum, studies.optimum_report)
report.register(Packing, studies.packing_report)
report.register(Diff, summaries.diff_report)
report.register(Explanation, explanations.explanation_report)


@singledispatch
def picture(value: object) -> Picture | None:
    return None


picture.register(Scenario, _as_given)
picture.register(Result, result_picture)
picture.register(Packing, lambda packing: Picture([studies.packing_chart([packing])]))
picture.register(Simulation, lambda run: Picture([cluster_chart(run.result)], [queue_chart(run)]))


def show(value: object) -> None:
    show_both(report(value), picture(value))


def show_both(words: Report, drawn: Picture | None) -> None:
    from IPython import display

    publish: Any = display.publish_display_data
    publish({"text/plain": words.text(), "text/html": words.html()})
    if drawn:
        publish(drawn._repr_mimebundle_())
