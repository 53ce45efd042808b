"""Demand, optimum and packing curves, in words and as pictures."""

from collections.abc import Sequence

from toolkit.analysis.studies.demand import Demand
from toolkit.analysis.studies.optimum import RELAXED, Optimum
from toolkit.analysis.studies.pack import Packing
from toolkit.model.notes import counted, some_of
from toolkit.model.units import display_unit, format_number
from toolkit.views.charts import shapes
from toolkit.views.charts.picture import Chart
from toolkit.views.report import Report, short


def demand_report(found: Demand) -> Report:
    loads = ", ".join(f"{name} {load:.2f}" for name, load in found.load.items()) or "none"
    names = some_of([short(key) for key in found.never_fit])
    never = (
        f"{counted(len(found.never_fit), 'job')} can never fit ({names})"
        if names
        else "every job can fit"
    )
    return Report(f"Offered load: {loads}; {never}")


def optimum_report(found: Optimum) -> Report:
    bound = (
        f"at most {format_number(found.bound)} {display_unit(found.resource)[1]} can be admitted"
    )
    best = (
        ""
        if found.value in (None, found.bound)
        else f"; the best found is {format_number(found.value or 0)}"
    )
    return Report(f"{found.status}: {bound}{best}", notes=[RELAXED])


def packing_report(found: Packing) -> Report:
    allocated, demand = format_number(found.allocated[-1], 2), len(found.allocated) - 1
    return Report(f"{found.policy} allocates {allocated}% of the GPUs at a demand of {demand}%")


def packing_chart(packings: Sequence[Packing]) -> Chart:
    """What is left over, from where the policies begin to differ."""
    first = min(70, *(len(packing.allocated) // 2 for packing in packings))
    traces = [
        shapes.series(
            p.policy, [(k, 100 - value) for k, value in enumerate(p.allocated)][first:], turn
        )
        for turn, p in enumerate(packings)
    ]
    axes = shapes.axis("GPUs asked for, in % of the cluster"), shapes.axis("GPUs unallocated, in %")
    return Chart(
        "what each policy leaves unused", traces, axes[0], axes[1] | {"rangemode": "tozero"}, 280
    )
