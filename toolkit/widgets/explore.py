"""From a function of some parameters to controls and a live view."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from toolkit.analysis.questions.diff import Diff, diff
from toolkit.analysis.questions.explain import Explanation
from toolkit.model.errors import InputError
from toolkit.model.shown import Shown
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.results.result import Result
from toolkit.run import simulate
from toolkit.scenario import Scenario
from toolkit.schedulers.ordering import name_of
from toolkit.views import display, summaries
from toolkit.views.charts.picture import Picture
from toolkit.views.explanations import scores_chart
from toolkit.views.report import Code, Report
from toolkit.widgets.controls import button, control_for
from toolkit.widgets.panel import Frame, Panel


def explore(
    function: Callable[..., Any],
    /,
    *,
    view: Callable[[Result], Picture] | None = None,
    assume: bool = False,
    **controls: Any,
) -> Panel:
    """A control for each keyword, and a live view of what `function` returns for their values.

    A bool is a checkbox; a range, a list of numbers or `(low, high, step)` is a slider; any other
    list or dict is a menu. Each starts at the function's default. A scenario is simulated under
    `policy`, which may be a control too. The function may also return a result, an explanation,
    a picture or text, or a tuple of such. `view` draws a result.

    >>> import toolkit
    >>> def cluster(ratio=1.5):
    ...     return toolkit.example().with_cpu_ratio(ratio)
    >>> explore(cluster, ratio=(1, 2, 0.1), policy=["koordinator", "kube"]).controls["ratio"].value
    1.5
    """
    signature = inspect.signature(function)
    own_policy = "policy" in signature.parameters
    fixed = (
        {"policy": controls.pop("policy")}
        if isinstance(controls.get("policy"), str | Policy)
        else {}
    )
    try:
        signature.bind(
            **{name: None for name in controls | fixed if own_policy or name != "policy"}
        )
    except TypeError as error:
        raise InputError(
            f"the controls do not suit {name_of(function)}{signature}: {error}"
        ) from None
    defaults = {name: parameter.default for name, parameter in signature.parameters.items()}
    framer = Framer((lambda result, _: view(result)) if view else display.result_picture, assume)

    def draw(**values: Any) -> Frame:
        setting = ", ".join(
            f"{name} {made[name].label if hasattr(made[name], 'label') else value}"
            for name, value in values.items()
        )
        values |= fixed
        policy = values.get("policy", DEFAULT) if own_policy else values.pop("policy", DEFAULT)
        return framer.frame(function(**values), policy, setting)

    made = {
        name: control_for(name, choices, defaults.get(name)) for name, choices in controls.items()
    }
    return framer.panel(draw, made)


class Framer:
    """Turns what a function returned into a frame, and marks what differs from the baseline."""

    def __init__(self, view: Callable[[Result, Diff | None], Picture], assume: bool) -> None:
        self.view, self.assume = view, assume
        self._baseline: tuple[Result, str] | None = None  # the first result, until it is reset

    def panel(
        self,
        draw: Callable[..., Frame],
        controls: Mapping[str, Any],
        chief: Sequence[str] | None = None,
    ) -> Panel:
        def reset() -> None:
            self._baseline = None
            panel.refresh()

        resetter = button("Make this the baseline", reset)
        panel = Panel(draw, controls, after=[resetter], chief=chief)
        resetter.layout.display = None if self._baseline else "none"
        return panel

    def frame(self, returned: Any, policy: str | Policy, setting: str) -> Frame:
        """`setting` says in words how the controls stand."""
        parts = list(returned) if isinstance(returned, tuple | list) else [returned]
        parts = [
            simulate(part, policy, assume=self.assume) if isinstance(part, Scenario) else part
            for part in parts
        ]
        results = [part for part in parts if isinstance(part, Result)]
        change, before = None, ""
        if len(results) == 1:
            baseline, before = self._baseline = self._baseline or (results[0], setting)
            change = diff(baseline, results[0]) if setting != before else None
        pictures = [part for part in parts if isinstance(part, Picture)]
        if not pictures:
            drawn = [self.view(result, change) for result in results]
            pictures = [Picture.beside(drawn)] if drawn else []
            pictures += [
                Picture([scores_chart(part)]) for part in parts if isinstance(part, Explanation)
            ]
        reports = [_report(part) for part in parts if not isinstance(part, Picture)]
        report = Report.joined(reports)
        if change:
            report.blocks.insert(0, f"Against the baseline ({before}): {change!r}.")
        picture = Picture.stacked(pictures) if pictures else None
        values = [part for part in parts if not isinstance(part, Picture)] or parts
        return Frame(values[0] if len(values) == 1 else tuple(values), picture, report)


def _report(part: object) -> Report:
    if isinstance(part, Result):
        return summaries.brief_report(part)
    if isinstance(part, Shown):
        return display.report(part)
    if part is None:
        raise InputError("the function returned nothing; return a scenario, a result or a picture")
    text = str(part)
    return Report("", [Code(text) if "\n" in text else text])
