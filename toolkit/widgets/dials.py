"""What a playground can change: each a slider, with a menu of what it applies to."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from toolkit.formats.edit.minimums import defined_gangs
from toolkit.formats.edit.quotas import EDITS, figures_of
from toolkit.model.units import display_unit, format_quantity
from toolkit.results.groups import node_groups
from toolkit.results.result import Result
from toolkit.scenario import Scenario
from toolkit.views.report import short
from toolkit.widgets.controls import MAX_CHOICES, MAX_MENU, control_for

MORE_NODES, STEPS = 16, 200


class Span(NamedTuple):
    given: int
    low: int
    high: int
    steps: int = STEPS

    @property
    def stops(self) -> list[int]:
        return sorted({*range(self.low, self.high + 1, self.high // self.steps + 1), self.given})


class Dial:
    """It remembers where it stood for each choice. An untouched one changes nothing."""

    def __init__(
        self,
        words: tuple[str, str],
        spans: Mapping[str, Span],
        change: Callable[[Scenario, str, int], Scenario],
    ) -> None:
        self.words, self.spans, self._change = words, dict([*spans.items()][:MAX_MENU]), change
        self._chosen, self._moved = next(iter(spans), None), dict[str, int]()
        span = spans[self._chosen] if self._chosen else Span(1, 1, 1)
        self.slider: Any = control_for(words[0], span.stops, span.given)
        self.menu: Any = control_for(
            words[1], {short(k): k for k in self.spans} or {"(none)": None}
        )
        self.slider.disabled = self.menu.disabled = not spans

    def applied_to(self, scenario: Scenario) -> Scenario:
        if (key := self.menu.value) != self._chosen:
            self._chosen, span = key, self.spans[key]
            self.slider.options = [(str(stop), stop) for stop in span.stops]
            self.slider.value = self._moved.get(key, span.given)
        elif key:
            self._moved[key] = self.slider.value
        for key, value in self.changes.items():
            scenario = self._change(scenario, key, value)
        return scenario

    @property
    def changes(self) -> dict[str, int]:
        return {key: value for key, value in self._moved.items() if value != self.spans[key].given}


def minimum_dial(first: Result) -> Dial:
    editable = set(defined_gangs(first.scenario.contents))
    jobs = [job for job in first.history.jobs if job.is_gang and job.key in editable]
    spans = {
        job.key: Span(job.minimum, 1, max(len(job.lives), job.minimum), MAX_CHOICES // 2)
        for job in sorted(jobs, key=lambda job: job.start is not None)  # stuck ones first
    }
    return Dial(("minMember", "of gang"), spans, lambda own, key, n: own.with_min_member(n, key))


def nodes_dial(first: Result) -> Dial:
    """With one node of each pool and size."""
    cluster, nodes = first.empty_cluster(), first.scenario.contents.first_nodes
    pools = dict(zip(cluster.nodes.names, node_groups(cluster, "pool")))
    models = {(pools[node.key], *node.allocatable.items()): node.key for node in reversed(nodes)}
    spans = dict.fromkeys(sorted(models.values()), Span(0, 0, MORE_NODES))
    return Dial(("more nodes", "like"), spans, Scenario.with_nodes)


def replicas_dial(first: Result) -> Dial:
    contents = first.scenario.contents
    tops = [w for w in contents.workloads if contents.is_active(w) and not w.owner and w.can_queue]
    sizes = {w.title: max((own.pods for own in w.pod_sets), default=0) for w in tops if w.scales}
    spans = {title: Span(size, 0, max(4 * size, 16)) for title, size in sizes.items()}
    return Dial(("replicas", "of"), spans, Scenario.with_replicas)


def quota_dial(first: Result) -> Dial:
    """In the units that people read, GPUs first."""
    figures = {
        f"{queue.key}: {name}": (queue.key, name, resource, amount // display_unit(resource)[0])
        for queue in first.scenario.contents.unsettled
        if queue and type(queue) in EDITS
        for name, resource, amount in figures_of(queue)
    }

    def change(scenario: Scenario, key: str, value: int) -> Scenario:
        queue, name, resource, _ = figures[key]
        amount = format_quantity(resource, value * display_unit(resource)[0])
        return scenario.with_quota(queue, {name: amount})

    in_order = sorted(figures.items(), key=lambda pair: "/" not in pair[1][2])
    spans = {key: Span(own[3], 0, max(4 * own[3], 16)) for key, own in in_order}
    return Dial(("quota", "of queue"), spans, change)
