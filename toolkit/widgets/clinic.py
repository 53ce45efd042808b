"""A file picker, a menu of what is pending, and the diagnosis."""

from typing import Any

import ipywidgets as widgets

from toolkit.analysis.questions.diagnose import diagnose
from toolkit.cluster.pods import LIVE
from toolkit.formats.text.files import texts_in
from toolkit.formats.text.sources import SUFFIXES, Source, objects_in_text
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.run import simulate
from toolkit.scenario import Scenario, as_scenario, read_objects
from toolkit.views.charts.cluster import cluster_chart
from toolkit.views.charts.picture import Picture
from toolkit.views.diagnoses import diagnosis_report
from toolkit.views.report import Report, short
from toolkit.views.summaries import headline
from toolkit.widgets.controls import MAX_MENU, control_for, policy_menu
from toolkit.widgets.panel import Frame, Panel


def clinic(
    scenario: Scenario | Source | None = None, policy: str | Policy = DEFAULT, assume: bool = False
) -> Panel:
    """Diagnose what is pending in a scenario, or in files picked from one's own computer.

    >>> clinic().value.gang
    'default/train'
    """
    given = as_scenario(scenario)
    picker = widgets.FileUpload(
        multiple=True, description="Your files", layout={"margin": "2px 24px 2px 0"}
    )
    menu = control_for("pending", [None])
    loaded: dict[str, Any] = {"files": (), "scenario": given}

    def draw(files: Any, policy: str | Policy, pending: str | None) -> Frame:
        if files != loaded["files"]:
            loaded.update(scenario=_read(files) if files else given, files=files)
        result = simulate(loaded["scenario"], policy, assume=assume)
        stuck = [
            job
            for job in result.history.jobs
            if (job.start is None or job.is_unknown) and job.lives[-1].state in LIVE
        ]
        keys = [job.key for job in sorted(stuck, key=lambda job: not job.is_gang)][:MAX_MENU]
        menu.options = [(short(key), key) for key in keys] or [("(nothing)", None)]
        menu.value = pending = pending if pending in keys else next(iter(keys), None)
        picture = Picture([cluster_chart(result)])
        if pending is None:
            return Frame(
                result, picture, Report(headline(result), ["Nothing is pending."], result.notes)
            )
        found = diagnose(result.scenario, pending, policy, assume)
        return Frame(
            found, picture, diagnosis_report(found, "`print(panel.value.fixes[{index}].script())`")
        )

    return Panel(draw, {"files": picker, "policy": policy_menu(policy), "pending": menu})


def _read(files: Any) -> Scenario:
    texts = (
        pair for file in files for pair in texts_in(bytes(file["content"]), file["name"], SUFFIXES)
    )
    return read_objects([pair for origin, text in texts for pair in objects_in_text(text, origin)])
