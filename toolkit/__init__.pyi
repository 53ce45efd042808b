from . import build, kernels, plot
from .analysis.questions.audit import Audit, audit
from .analysis.questions.capacity import Capacity, capacity
from .analysis.questions.diagnose import Diagnosis, diagnose
from .analysis.questions.diff import Diff, diff
from .analysis.questions.explain import Explanation, explain
from .analysis.questions.lint import Lint, lint
from .analysis.studies.demand import Demand, demand
from .analysis.studies.intervals import intervals
from .analysis.studies.metrics import compare, jobs, metrics, metrics_by
from .analysis.studies.optimum import Optimum, optimum
from .analysis.studies.pack import Packing, pack
from .analysis.studies.sweep import sweep
from .analysis.studies.venus import venus
from .formats.kinds.workloads.kubeflow import pod_group
from .formats.text.exports import save_csv
from .model.errors import InputError
from .policies.catalogue import policy
from .policies.policy import Policy
from .results.result import Result
from .run import Simulation, simulate
from .scenario import Scenario, example, load
from .schedulers.custom.baselines import run_the_first, slower_across_racks
from .traces import load_trace, synthetic_trace
from .views.charts.picture import Picture
from .views.exercise import exercise
from .views.page import report
from .widgets.clinic import clinic
from .widgets.explore import explore
from .widgets.panel import Panel
from .widgets.playground import playground
from .widgets.scrub import scrub

__version__: str

__all__ = [
    "Audit",
    "Capacity",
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
    "audit",
    "build",
    "capacity",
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
    "metrics_by",
    "optimum",
    "pack",
    "playground",
    "plot",
    "pod_group",
    "policy",
    "report",
    "run_the_first",
    "save_csv",
    "scrub",
    "simulate",
    "slower_across_racks",
    "sweep",
    "synthetic_trace",
    "venus",
]
