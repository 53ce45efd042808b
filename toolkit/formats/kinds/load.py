"""Koordinator's NodeMetrics, and the settings of the plugin that reads them."""

from collections.abc import Mapping
from math import inf

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_amounts, read_name
from toolkit.formats.kinds.unmodelled import doubt
from toolkit.formats.limits import MAX_ALLOCATABLE
from toolkit.model.doubts import Scope
from toolkit.model.nodes import Amounts, NodeReport
from toolkit.model.programs import KOORDINATOR
from toolkit.model.settings import LoadArguments
from toolkit.model.units import CPU, MEMORY

THRESHOLDS = "scheduling.koordinator.sh/usage-thresholds"
OTHER_RULES = (
    "Of load-aware scheduling, only thresholds on a whole node's CPU and memory are modelled"
)
LOAD_ARGUMENTS = (
    *("usageThresholds", "resourceWeights", "estimatedScalingFactors"),
    *("nodeMetricExpirationSeconds", "filterExpiredNodeMetrics"),
)


def _usage(holder: Field) -> Amounts:
    return read_amounts(holder["resources"], MAX_ALLOCATABLE)


def read_report(metric: Field) -> NodeReport:
    status = metric["status"]
    time, whole = status["updateTime"].timestamp(), status["nodeMetric"]
    pods = {
        f"{pod['namespace'].text() or 'default'}/{pod['name'].text()}": usage
        for pod in status["podsMetric"]
        if (usage := _usage(pod["podUsage"]))
    }
    return NodeReport(
        read_name(metric),
        time if time < inf else -inf,
        metric["spec"]["metricCollectPolicy"]["reportIntervalSeconds"].integer(60),
        _usage(whole["nodeUsage"]) if whole else None,
        pods,
    )


def read_thresholds(annotations: Field, node: str) -> Mapping[str, int]:
    """A node's own."""

    def read(annotation: Field) -> dict[str, int]:
        given = annotation.json()
        if given["prodUsageThresholds"].value or given["aggregatedUsage"].value:
            what, scope = f"The node {node} has other usage thresholds", Scope("node", node)
            given.doubt(doubt(given, what, OTHER_RULES, scope, program=KOORDINATOR))
        return {name: limit.integer() for name, limit in given["usageThresholds"].items()}

    return annotations[THRESHOLDS].tolerated(read, {})


def read_load_arguments(arguments: Field) -> LoadArguments:
    """Where a configuration gives any, those that it leaves out have other defaults."""

    def pair(name: str, usual: tuple[int, int], *, each: bool = False) -> tuple[int, int]:
        given = arguments[name]
        cpu, memory = usual if each or not given.mapping() else (0, 0)
        return given[CPU].integer(cpu, high=10**4), given[MEMORY].integer(memory, high=10**4)

    others = [
        k
        for k, v in arguments.mapping().items()
        if k not in (*LOAD_ARGUMENTS, "apiVersion", "kind") and v
    ]
    others += [
        r for r, n in arguments["usageThresholds"].mapping().items() if r not in (CPU, MEMORY) and n
    ]
    if others:
        what = f"LoadAwareScheduling is configured with {others[0]}"
        arguments.doubt(doubt(arguments, what, OTHER_RULES, program=KOORDINATOR))
    stock = LoadArguments()
    return LoadArguments(
        pair("usageThresholds", stock.thresholds),
        pair("resourceWeights", stock.weights),
        pair("estimatedScalingFactors", stock.factors, each=True),
        arguments["nodeMetricExpirationSeconds"].integer(180),
        arguments["filterExpiredNodeMetrics"].flag(True),
    )
