"""Pictures in one line. Each takes a result, or a scenario to simulate under the default policy."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from toolkit.analysis.questions.diff import diff
from toolkit.analysis.questions.explain import Explanation
from toolkit.analysis.studies.pack import Packing
from toolkit.analysis.studies.usage import check_resource
from toolkit.model.errors import InputError
from toolkit.model.units import CPU
from toolkit.results.result import Result
from toolkit.run import Simulation, as_result, rerun
from toolkit.scenario import Scenario
from toolkit.views.charts.cluster import Look, cluster_chart
from toolkit.views.charts.frames import bars_chart, heatmap_chart, intervals_chart
from toolkit.views.charts.node import node_chart
from toolkit.views.charts.papers import distribution_chart, tenants_chart
from toolkit.views.charts.picture import Picture
from toolkit.views.charts.queue import queue_chart
from toolkit.views.charts.queues import queues_chart, queues_over_time_chart
from toolkit.views.charts.timeline import gantt_chart, utilisation_chart
from toolkit.views.explanations import scores_chart
from toolkit.views.studies import packing_chart

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "bars",
    "cluster",
    "distribution",
    "gantt",
    "heatmap",
    "intervals",
    "node",
    "packing",
    "queue",
    "queues",
    "scores",
    "side_by_side",
    "tenants",
    "utilisation",
]


def cluster(
    run: Result | Scenario,
    *,
    resource: str | None = None,
    before: Result | None = None,
    colour: str = "workload",
    group: str = "rack",
    find: str = "",
) -> Picture:
    """The nodes with their pods, and the pending pods. What differs from `before` is marked.

    `colour` goes by workload, namespace or queue, and `group` by rack, pool, zone or none. With a
    part of a name to `find`, only the nodes and pods that match are drawn.

    >>> import toolkit
    >>> cluster(toolkit.example("two-jobs"), resource="cpu")
    Picture: koordinator at 0 s: 4 running, 4 pending
    """
    result = as_result(run)
    change = diff(before, result) if before else None
    return Picture([cluster_chart(result, resource, change, Look(colour, group, str(find)))])


def node(
    run: Result | Scenario, name: str, *, pod: str | None = None, resource: str = CPU
) -> Picture:
    """One node's zones, who holds its CPUs or other `resource`, and a pending `pod` in outline.

    >>> import toolkit
    >>> node(toolkit.example().with_cpu_ratio(1.5), "node-0")
    Picture: node-0: 16 CPUs sold as 24, 4 pinned; 14 shared CPUs run on the other 12
    """
    result = as_result(run)
    return Picture(
        [
            node_chart(
                result, name, pod, resource if resource == CPU else check_resource(result, resource)
            )
        ]
    )


def gantt(run: Result | Scenario) -> Picture:
    """When each pod or job was pending, held a node and ran.

    >>> import toolkit
    >>> gantt(toolkit.example("hand-over"))
    Picture: koordinator at 160 s: 5 finished
    """
    return Picture([gantt_chart(as_result(run))])


def utilisation(run: Result | Scenario, *, resource: str | None = None) -> Picture:
    """How much of a resource was running, held but idle, and asked for, over time.

    >>> import toolkit
    >>> [line.name for line in utilisation(toolkit.example("hand-over")).figure.data]
    ['running', '+ pending', 'allocatable']
    """
    return Picture([utilisation_chart(as_result(run), resource)])


def distribution(
    first: Result | Scenario, *others: Result | Scenario, of: str = "completion"
) -> Picture:
    """The share of jobs within each completion time, or within each value `of` another figure.

    >>> import toolkit
    >>> distribution(toolkit.example("hand-over"), of="wait")
    Picture: jobs by wait
    """
    return Picture([distribution_chart([*map(as_result, (first, *others))], of)])


def tenants(run: Result | Scenario, *, resource: str | None = None) -> Picture:
    """Each tenant's share of a resource over time.

    >>> import toolkit
    >>> tenants(toolkit.simulate(toolkit.example("hand-over"), "drf"))
    Picture: drf: each tenant's share
    """
    return Picture([tenants_chart(as_result(run), resource)])


def queue(run: Simulation | Result | Scenario) -> Picture:
    """The queue in order: of a stepped run now, of a result at its time, of a scenario at first.

    >>> import toolkit
    >>> queue(toolkit.example("two-jobs"))
    Picture: queue: a-0 is next
    """
    if not isinstance(run, Simulation):
        run = rerun(run) if isinstance(run, Result) else Simulation(run)
    return Picture([queue_chart(run)])


def queues(run: Result | Scenario, *, resource: str | None = None) -> Picture:
    """What each queue uses, against its share and its limit: now, and over time if any passes.

    >>> import toolkit
    >>> queues(toolkit.simulate(toolkit.example("two-jobs"), "volcano"))
    Picture: queues at 0 s
    """
    result = as_result(run)
    later = [queues_over_time_chart(result, resource)] if result.now else []
    return Picture([queues_chart(result, resource)], later)


def scores(explanation: Explanation) -> Picture:
    """What each rule adds to each node's total, for the best nodes.

    >>> import toolkit
    >>> scores(toolkit.explain(toolkit.example("two-jobs"), "a-0"))
    Picture: a-0 → gpu-0
    """
    if not isinstance(explanation, Explanation):
        raise InputError("scores takes what toolkit.explain(scenario, pod) returns")
    return Picture([scores_chart(explanation)])


def side_by_side(*runs: Result, view: Callable[[Result], Picture] = cluster) -> Picture:
    """One `view` of several results, next to each other and on the same scale.

    >>> import toolkit
    >>> scenario = toolkit.example("two-jobs")
    >>> side_by_side(toolkit.simulate(scenario, "kube"), toolkit.simulate(scenario, "volcano"))
    Picture: kube at 0 s: 6 running, 2 pending | volcano at 0 s: 4 running, 4 pending
    """
    return Picture.beside([view(as_result(run)) for run in runs])


def bars(
    table: "pd.DataFrame", title: str, unit: str = "", *, most: float | None = None
) -> Picture:
    """A small table of numbers: a group of bars for each row. `most` fixes the axis.

    >>> import pandas as pd
    >>> bars(pd.DataFrame({"ours": [64, 100], "real": [63, 100]}), "oldest first", "%")
    Picture: oldest first
    """
    return Picture([bars_chart(table, title, unit, most)])


def heatmap(table: "pd.DataFrame", title: str) -> Picture:
    """A table of numbers as coloured cells. `title` says what the numbers are.

    >>> import pandas as pd
    >>> heatmap(pd.DataFrame({1.0: [0, 0], 1.5: [4, 0]}, index=[4, 6]), "pods running")
    Picture: pods running
    """
    return Picture([heatmap_chart(table, title)])


def intervals(table: "pd.DataFrame") -> Picture:
    """What `toolkit.intervals` returns, with error bars.

    >>> import toolkit
    >>> table = toolkit.sweep(toolkit.synthetic_trace, ["fifo"], range(3), jobs=[20], load=[1, 2])
    >>> intervals(toolkit.intervals(table, "wait_mean"))
    Picture: wait_mean
    """
    return Picture([intervals_chart(table)])


def packing(first: Packing, *others: Packing) -> Picture:
    """The curves that `toolkit.pack` returns, together.

    >>> import toolkit
    >>> packing(toolkit.pack(toolkit.example("two-jobs")))
    Picture: what each policy leaves unused
    """
    return Picture([packing_chart([first, *others])])
