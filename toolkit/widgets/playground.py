"""Sliders for what operators ask, on any scenario."""

from collections import Counter
from typing import Any

from toolkit.analysis.questions.diff import Diff
from toolkit.analysis.studies.usage import resources_of
from toolkit.formats.text.sources import Source
from toolkit.model.nodes import Node
from toolkit.model.units import CPU
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.results.result import Result
from toolkit.run import simulate
from toolkit.scenario import Scenario, as_scenario
from toolkit.views.charts.cluster import Look, cluster_chart
from toolkit.views.charts.node import node_chart
from toolkit.views.charts.picture import Picture
from toolkit.views.charts.queues import queues_chart
from toolkit.views.charts.timeline import gantt_chart
from toolkit.views.report import short
from toolkit.widgets import dials
from toolkit.widgets.controls import MAX_MENU, control_for, look_controls, policy_menu
from toolkit.widgets.explore import Framer
from toolkit.widgets.panel import Frame, Panel

RATIOS = [round(1 + step / 20, 2) for step in range(41)]
NO_NODE = "(none)"


def playground(
    scenario: Scenario | Source | None = None, policy: str | Policy = DEFAULT, assume: bool = False
) -> Panel:
    """Sliders for the CPU ratio, minMember, nodes, replicas and quota, over a live picture.

    Takes a scenario or anything that `load` does; by default, the built-in example.

    >>> panel = playground()
    >>> [panel.set(ratio=r).value.gangs.running["default/train"] for r in (1, 1.5)]
    [np.int64(0), np.int64(6)]
    """
    state = _Playground(as_scenario(scenario), policy, assume)
    return state.framer.panel(state.draw, state.controls, ["ratio", "min_member"])


class _Playground:
    """An untouched control leaves the scenario as it was given."""

    def __init__(self, scenario: Scenario, policy: str | Policy, assume: bool) -> None:
        self.scenario = scenario
        self.framer = Framer(self._picture, assume)
        first = simulate(scenario, policy)
        nodes = [value for value in scenario.contents.unsettled if type(value) is Node]
        self.names = [node.key for node in nodes]
        ratios = Counter(max(node.ratios.get(CPU, 1.0), 1.0) for node in nodes)
        self.ratio = ratios.most_common(1)[0][0] if nodes else 1.0
        self.dials = {
            ("min_member", "gang"): dials.minimum_dial(first),
            ("more_nodes", "like"): dials.nodes_dial(first),
            ("replicas", "workload"): dials.replicas_dial(first),
            ("quota", "queue"): dials.quota_dial(first),
        }
        self.controls: dict[str, Any] = {
            "ratio": control_for("CPU ratio", sorted({*RATIOS, self.ratio}), self.ratio)
        }
        for (amount, choice), dial in self.dials.items():
            if dial.spans or choice == "gang":
                self.controls |= {amount: dial.slider, choice: dial.menu}
        self.controls |= {
            "drain": control_for("drain", [NO_NODE, *self.names[:MAX_MENU]]),
            "policy": policy_menu(policy),
            "resource": control_for("show", resources_of(first)),
            **look_controls(),
            "node": control_for("open node", [NO_NODE, *self.names[:MAX_MENU]]),
        }

    def draw(self, ratio: float, drain: str, policy: str | Policy, **_: Any) -> Frame:
        scenario, changes = self.scenario, []
        for dial in self.dials.values():
            scenario = dial.applied_to(scenario)
            amount, of = dial.words
            changes += [f"{amount} {n} {of} {short(key)}" for key, n in dial.changes.items()]
        if ratio != self.ratio:
            scenario, changes = scenario.with_cpu_ratio(ratio), [f"CPU ratio {ratio:g}", *changes]
        if drain != NO_NODE:
            scenario, changes = scenario.with_drained(drain), [*changes, f"{drain} drained"]
        setting = ", ".join(
            [*(changes or ["as given"]), f"under {getattr(policy, 'name', policy)}"]
        )
        return self.framer.frame(scenario, policy, setting)

    def _picture(self, result: Result, change: Diff | None) -> Picture:
        names = "resource", "node", *Look._fields
        resource, node, *look = (self.controls[name].value for name in names)
        node = look[-1] if node == NO_NODE and look[-1] in self.names else node
        charts = [cluster_chart(result, resource, change, Look(*look))]
        charts += [node_chart(result, node, resource=resource)] if node != NO_NODE else []
        charts += [queues_chart(result, resource)] if len(result.history.queues) > 2 else []
        charts += [gantt_chart(result)] if result.time else []
        return Picture(*[[chart] for chart in charts])
