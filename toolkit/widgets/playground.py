"""The ratio and minMember sliders, on any scenario."""

from collections import Counter
from typing import Any

from toolkit.analysis.questions.diff import Diff
from toolkit.analysis.studies.usage import resources_of
from toolkit.formats.edit.minimums import defined_gangs
from toolkit.formats.text.sources import Source
from toolkit.model.nodes import Node
from toolkit.model.units import CPU
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.results.result import Result
from toolkit.run import simulate
from toolkit.scenario import Scenario, as_scenario
from toolkit.views.charts.cluster import cluster_chart
from toolkit.views.charts.node import node_chart
from toolkit.views.charts.picture import Picture
from toolkit.views.charts.timeline import gantt_chart
from toolkit.views.report import short
from toolkit.widgets.controls import MAX_CHOICES, MAX_MENU, control_for, policy_menu
from toolkit.widgets.explore import Framer
from toolkit.widgets.panel import Frame, Panel

RATIOS = [round(1 + step / 20, 2) for step in range(41)]
NO_NODE = "(none)"


def playground(
    scenario: Scenario | Source | None = None, policy: str | Policy = DEFAULT, assume: bool = False
) -> Panel:
    """Sliders for the CPU ratio and a gang's minMember, over a live picture of the cluster.

    Takes a scenario or anything that `load` does; by default, the built-in example.

    >>> panel = playground()
    >>> [panel.set(ratio=r).value.gangs.running["default/train"] for r in (1, 1.5)]
    [np.int64(0), np.int64(6)]
    """
    state = _Playground(as_scenario(scenario), policy, assume)
    return Panel(state.draw, state.controls)


class _Playground:
    """An untouched control leaves the scenario as it was given."""

    def __init__(self, scenario: Scenario, policy: str | Policy, assume: bool) -> None:
        self.scenario = scenario
        self.framer = Framer(self._picture, assume)
        first = simulate(scenario, policy)
        nodes = [value for value in scenario.contents.values if type(value) is Node]
        ratios = Counter(max(node.ratios.get(CPU, 1.0), 1.0) for node in nodes)
        self.ratio = ratios.most_common(1)[0][0] if nodes else 1.0
        editable = set(defined_gangs(scenario.contents))
        jobs = [job for job in first.history.jobs if job.is_gang and job.key in editable]
        jobs = sorted(jobs, key=lambda job: job.start is not None)[:MAX_MENU]  # stuck ones first
        self.sizes = {job.key: max(len(job.lives), job.minimum) for job in jobs}
        self.given = {job.key: job.minimum for job in jobs}
        self.minimums = dict(self.given)
        self.gang = jobs[0].key if jobs else None
        self.controls: dict[str, Any] = {
            "ratio": control_for("CPU ratio", sorted({*RATIOS, self.ratio}), self.ratio),
            "min_member": control_for("minMember", self._range(), self.given.get(self.gang or "")),
            "gang": control_for(
                "of gang", {short(key): key for key in self.sizes} or {"(no gang)": None}
            ),
            "policy": policy_menu(policy),
            "resource": control_for("show", resources_of(first)),
            "node": control_for("open node", [NO_NODE, *[node.key for node in nodes[:MAX_MENU]]]),
        }
        self.controls["min_member"].disabled = self.controls["gang"].disabled = not jobs

    def _range(self) -> list[int]:
        size = self.sizes[self.gang] if self.gang else 1
        steps = range(1, size + 1, size // MAX_CHOICES * 2 + 1)
        return sorted({*steps, self.minimums.get(self.gang or "", 1)})

    def draw(
        self, ratio: float, min_member: int, gang: str | None, policy: str | Policy, **_: str
    ) -> Frame:
        if gang != self.gang and gang:
            self.gang, slider = gang, self.controls["min_member"]
            slider.options = [(str(count), count) for count in self._range()]
            slider.value = self.minimums[gang]
        elif gang:
            self.minimums[gang] = min_member
        scenario = self.scenario if ratio == self.ratio else self.scenario.with_cpu_ratio(ratio)
        for key, minimum in self.minimums.items():
            if minimum != self.given[key]:
                scenario = scenario.with_min_member(minimum, key)
        return self.framer.frame(scenario, policy)

    def _picture(self, result: Result, change: Diff | None) -> Picture:
        resource, node = self.controls["resource"].value, self.controls["node"].value
        charts = [cluster_chart(result, resource, change)]
        charts += [node_chart(result, node)] if node != NO_NODE else []
        charts += [gantt_chart(result)] if result.time else []
        return Picture(*[[chart] for chart in charts])
