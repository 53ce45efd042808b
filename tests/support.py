"""What many tests need."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import toolkit

ROOT = Path(__file__).parents[1]
DUMPS = ROOT / "tests" / "dumps"
SCHEDULERS = (
    "kube",
    "koordinator",
    "koordinator-fair",
    "koordinator-legacy",
    "coscheduling",
    "volcano",
)

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs a POSIX shell, pipe or signal")
needs_traces = pytest.mark.skipif(
    not os.environ.get("TOOLKIT_TRACES"), reason="TOOLKIT_TRACES names no folder of public traces"
)


def require(*programs):
    """Skip where a program is missing, unless TOOLKIT_REQUIRE_TOOLS makes that a failure."""
    if missing := [program for program in programs if not shutil.which(program)]:
        stop = pytest.fail if os.environ.get("TOOLKIT_REQUIRE_TOOLS") else pytest.skip
        stop(f"{' and '.join(missing)} is not on PATH")


def pods_of(*sources, policy="koordinator", **options):
    """Each pod of the result, by its bare name."""
    result = toolkit.simulate(toolkit.load(*sources), policy, **options)
    return {key.partition("/")[2]: pod for key, pod in result.to_dict()["pods"].items()}


def records(scenario, policy, *, cached=True, **options):
    """The raw log. Without the cache, the run takes no shortcut of any kind."""
    chosen = toolkit.policy(policy) if isinstance(policy, str) else policy
    return toolkit.simulate(scenario, replace(chosen, cached=cached), **options).log


def column(pods, field):
    return {name: pod[field] for name, pod in pods.items()}


def changed(item, **paths):
    """`item` with values set at paths such as `spec__priority`."""
    for path, value in paths.items():
        *parents, last = path.split("__")
        part = item
        for step in parents:
            part = part[int(step)] if step.isdigit() else part.setdefault(step, {})
        part[last] = value
    return item


def annotated(item, key, value):
    item["metadata"].setdefault("annotations", {})[key] = value
    return item


def config(**profile):
    version = "kubescheduler.config.k8s.io/v1"
    return {"apiVersion": version, "kind": "KubeSchedulerConfiguration", "profiles": [profile]}


def budget(app, **spec):
    spec["selector"] = {"matchLabels": {"app": app}}
    kind = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget"}
    return kind | {"metadata": {"name": app}, "spec": spec}


def volcano_config(actions, *plugins):
    return {"actions": actions, "tiers": [{"plugins": list(plugins)}]}
