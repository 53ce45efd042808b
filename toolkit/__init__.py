"""Kubernetes batch scheduling in a notebook: kernels, a simulator, and live what-ifs.

Only the names in `__all__` are public.

>>> import toolkit
>>> toolkit.simulate(toolkit.example().with_cpu_ratio(1.5)).to_dict()["gangs"]["default/train"]
{'minMember': 6, 'members': 6, 'waiting': 0, 'running': 6, 'unknown': 0}
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkit import build, kernels, plot
    from toolkit.analysis.demand import Demand, demand
    from toolkit.analysis.diagnose import Diagnosis, diagnose
    from toolkit.analysis.diff import Diff, diff
    from toolkit.analysis.explain import Explanation, explain
    from toolkit.analysis.intervals import intervals
    from toolkit.analysis.lint import Lint, lint
    from toolkit.analysis.metrics import compare, jobs, metrics
    from toolkit.analysis.optimum import Optimum, optimum
    from toolkit.analysis.pack import Packing, pack
    from toolkit.analysis.sweep import sweep
    from toolkit.engine.policy import Policy
    from toolkit.engine.result import Result
    from toolkit.formats.exports import save_csv
    from toolkit.formats.kubeflow import pod_group
    from toolkit.model.errors import InputError
    from toolkit.policies.catalogue import policy
    from toolkit.run import Simulation, simulate
    from toolkit.scenario import Scenario, example, load
    from toolkit.traces import load_trace, synthetic_trace
    from toolkit.views.exercise import exercise
    from toolkit.views.picture import Picture
    from toolkit.widgets.clinic import clinic
    from toolkit.widgets.explore import explore
    from toolkit.widgets.panel import Panel
    from toolkit.widgets.playground import playground
    from toolkit.widgets.scrub import scrub

__all__ = [
    "Demand",
    "Diagnosis",
    "Diff",
    "Explanation",
    "InputError",
    "Lint",
    "Optimum",
    "Packing",
    "Panel",
    "Picture",
    "Policy",
    "Result",
    "Scenario",
    "Simulation",
    "build",
    "clinic",
    "compare",
    "demand",
    "diagnose",
    "diff",
    "example",
    "exercise",
    "explain",
    "explore",
    "intervals",
    "jobs",
    "kernels",
    "lint",
    "load",
    "load_trace",
    "metrics",
    "optimum",
    "pack",
    "playground",
    "plot",
    "pod_group",
    "policy",
    "save_csv",
    "scrub",
    "simulate",
    "sweep",
    "synthetic_trace",
]

# Each name is imported on first use: the widgets alone take several times as long as NumPy.
_HOMES = {
    "analysis.demand": ("Demand", "demand"),
    "analysis.diagnose": ("Diagnosis", "diagnose"),
    "analysis.diff": ("Diff", "diff"),
    "analysis.explain": ("Explanation", "explain"),
    "analysis.intervals": ("intervals",),
    "analysis.lint": ("Lint", "lint"),
    "analysis.metrics": ("compare", "jobs", "metrics"),
    "analysis.optimum": ("Optimum", "optimum"),
    "analysis.pack": ("Packing", "pack"),
    "analysis.sweep": ("sweep",),
    "engine.policy": ("Policy",),
    "engine.result": ("Result",),
    "formats.exports": ("save_csv",),
    "formats.kubeflow": ("pod_group",),
    "model.errors": ("InputError",),
    "policies.catalogue": ("policy",),
    "run": ("Simulation", "simulate"),
    "scenario": ("Scenario", "example", "load"),
    "traces": ("load_trace", "synthetic_trace"),
    "views.exercise": ("exercise",),
    "views.picture": ("Picture",),
    "widgets.clinic": ("clinic",),
    "widgets.explore": ("explore",),
    "widgets.panel": ("Panel",),
    "widgets.playground": ("playground",),
    "widgets.scrub": ("scrub",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'toolkit' has no attribute {name!r}")
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"toolkit.{module}"), name)
        return importlib.import_module(f"toolkit.{name}")

    def __dir__() -> list[str]:
        return __all__
