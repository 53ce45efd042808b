"""A file picker, a list of what is pending, the diagnosis, and its fixes to try."""

from typing import Any

import ipywidgets as widgets

from toolkit.analysis.questions.diagnose import Diagnosis, Doctor
from toolkit.analysis.questions.diff import diff
from toolkit.analysis.questions.subjects import Subject, waiting_in
from toolkit.analysis.studies.usage import resources_of
from toolkit.formats.text.files import unpacked
from toolkit.formats.text.sources import SUFFIXES, Source, objects_in_file
from toolkit.formats.text.wrappers import Raw
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.run import simulate
from toolkit.scenario import Scenario, as_scenario, load, read_objects
from toolkit.views.charts.cluster import Look, cluster_chart
from toolkit.views.charts.picture import Picture
from toolkit.views.diagnoses import diagnosis_report
from toolkit.views.report import Report, escaped, short
from toolkit.views.summaries import headline
from toolkit.widgets.controls import (
    MAX_MENU,
    button,
    control_for,
    look_controls,
    offer,
    policy_menu,
    text_box,
)
from toolkit.widgets.panel import Frame, Panel
from toolkit.widgets.picker import Picker


def clinic(
    scenario: Scenario | Source | None = None, policy: str | Policy = DEFAULT, assume: bool = False
) -> Panel:
    """Diagnose what is pending in a scenario, or in one's own files: picked, or given by path.

    The panel's `scenario` is what it has loaded, for the next cell.

    >>> panel = clinic()
    >>> panel.value.gang, panel.scenario
    ('default/train', Scenario: 4 nodes, 17 pods, 3 gangs)
    """
    return _Clinic(as_scenario(scenario), policy, assume)


class _Clinic(Panel):
    def __init__(self, given: Scenario, policy: str | Policy, assume: bool) -> None:
        self.scenario, self._given, self._assume = given, given, assume
        self._loaded: dict[str, list[tuple[Raw, str]]] = {}  # by file
        self._seen: tuple[object, ...] = ()
        self._doctor: Doctor | None = None
        self._found: dict[str, Diagnosis] = {}
        self._waiting: dict[str, Subject] = {}
        self._names = widgets.HTML()
        controls = {
            "files": Picker(),
            "path": text_box("or a path", "on the kernel's machine"),
            "policy": policy_menu(policy),
            "pending": widgets.Select(
                description="pending", rows=4, layout={"width": "420px", "margin": "2px 24px 2px 0"}
            ),
            "fix": control_for("try", [None]),
            "resource": control_for("show", [None]),
            **look_controls(),
        }
        after = [self._names, button("Forget files", self._forget)]
        super().__init__(self._show, controls, after=after, chief=["pending", "fix"])

    def _forget(self) -> None:
        self._use({})
        self.refresh()

    def _use(self, loaded: dict[str, list[tuple[Raw, str]]]) -> None:
        """If they cannot be read, those from before stay."""
        objects = [pair for own in loaded.values() for pair in own]
        self.scenario = read_objects(objects) if loaded else self._given
        self._loaded, self._doctor = loaded, None
        self._names.value = f"Loaded: {escaped(', '.join(loaded))}" if loaded else ""

    def _take_in(self, files: Any, path: str) -> None:
        self.controls["files"].value, self.controls["path"].value = (), ""
        new = {file["name"]: _objects_in(bytes(file["content"]), file["name"]) for file in files}
        new |= {path: [(item.raw, item.origin) for item in load(path).items]} if path else {}
        self._use(self._loaded | new)

    def _examine(self, policy: str | Policy) -> Doctor:
        if self._doctor is None or self._seen != (policy,):
            self._doctor, self._found = Doctor(self.scenario, policy, self._assume), {}
            self._seen, result = (policy,), self._doctor.result
            self._waiting = {own.label(result): own for own in waiting_in(result)}
            offer(self.controls["resource"], [(name, name) for name in resources_of(result)])
        return self._doctor

    def _show(self, files: Any, path: str, policy: str | Policy, **values: Any) -> Frame:
        if files or path.strip():
            self._take_in(files, path.strip())
        doctor, controls = self._examine(policy), self.controls
        result, look = doctor.result, Look(values["colour"], values["group"], values["find"])
        matching = [key for key in self._waiting if look.find.strip().lower() in key.lower()]
        listed = [(short(key), key) for key in matching or self._waiting]
        if (key := offer(controls["pending"], listed[:MAX_MENU])) and key not in self._found:
            self._found[key] = doctor.diagnose(self._waiting[key])
        found = self._found.get(key)
        fixes = [(f"fix {n}", fix) for n, fix in enumerate(found.fixes if found else (), 1)]
        fix = offer(controls["fix"], [("no fix", None), *fixes])
        report = Report(headline(result), ["Nothing is pending."], result.notes)
        report = diagnosis_report(found, how=None) if found else report
        shown, change = result, None
        if fix:
            fixed = self.scenario.with_changes(fix.apply, fix.delete)
            change = diff(result, shown := simulate(fixed, policy, assume=self._assume))
            report.blocks.insert(0, f"The picture has this fix: {fix.summary}. {change!r}.")
        picture = Picture([cluster_chart(shown, controls["resource"].value, change, look)])
        return Frame(found or result, picture, report)


def _objects_in(data: bytes, name: str) -> list[tuple[Raw, str]]:
    files = unpacked(data, name, SUFFIXES)
    return [pair for origin, own in files for pair in objects_in_file(own, origin)]
