"""The public names and signatures are a promise. Add lines to the file; never change one."""

import dataclasses
import inspect
import subprocess
import sys
from enum import Enum
from functools import cached_property
from pathlib import Path

import toolkit
from toolkit.analysis.fixes import Fix
from toolkit.cli import main
from toolkit.engine.functions import NodesView, PodView
from toolkit.engine.instant import Instant
from toolkit.engine.tables import QueueTable

PINNED = Path(__file__).with_name("public-surface.txt")
# Users meet these, but never import them.
HANDED_OUT = (Fix, PodView, NodesView, QueueTable, Instant)


def public():
    for name in toolkit.__all__:
        value = getattr(toolkit, name)
        if inspect.ismodule(value):
            yield from ((f"{name}.{inner}", getattr(value, inner)) for inner in value.__all__)
        else:
            yield name, value


def signature(function):
    def plain(parameter):
        named = callable(parameter.default) and parameter.default is not parameter.empty
        default = parameter.default.__name__ if named else parameter.default
        return parameter.replace(annotation=parameter.empty, default=default)

    return inspect.Signature([*map(plain, inspect.signature(function).parameters.values())])


def members(name, kind):
    if issubclass(kind, Enum):
        yield from (f"{name}.{member}" for member in kind.__members__)
    # A policy's fields, but for its name, are the engine's.
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    yield from (
        f"{name}.{f.name}"
        for f in fields
        if f.name[0] != "_" and (name != "Policy" or f.name == "name")
    )
    for member, value in vars(kind).items():
        if member[0] != "_" and isinstance(value, property | cached_property):
            yield f"{name}.{member}"
        elif member[0] != "_" and inspect.isfunction(value):
            yield f"{name}.{member}{signature(value)}"


def surface():
    for name, value in (*public(), *((kind.__name__, kind) for kind in HANDED_OUT)):
        yield (
            name
            if inspect.isclass(value) and value is not toolkit.Simulation
            else f"{name}{signature(value)}"
        )
        yield from members(name, value) if inspect.isclass(value) else ()
    for name, command in main.commands.items():
        yield f"$ toolkit {name} {' '.join(option for p in command.params for option in p.opts)}"


def test_the_surface_is_as_pinned():
    assert sorted(surface()) == PINNED.read_text().splitlines()


def test_the_fields_that_no_class_lists_are_there_too():
    seen = set()

    def note_pod(pod, nodes):
        seen.add((pod.priority, pod.namespace))
        return nodes.free("cpu") >= 0

    def note_jobs(instant):
        for job in list(instant.jobs):
            seen.add((job.name, job.priority, job.duration, job.request("cpu")))
            instant.start(job)

    build = toolkit.build
    scenario = toolkit.load(build.nodes(1), build.pods("web", priority=7, duration=60))
    toolkit.simulate(scenario, toolkit.policy().with_filter(note_pod).with_scheduler(note_jobs))
    assert seen == {(7, "default"), ("default/web-0", 7, 60, 1000)}
    assert list(toolkit.explore(scenario.with_cpu_ratio, ratio=[1, 2]).controls) == ["ratio"]


def test_each_name_has_an_example():
    assert [name for name, value in public() if ">>>" not in (value.__doc__ or "")] == []


def test_a_run_imports_no_heavy_library():
    heavy = "{'pandas', 'scipy', 'plotly', 'ipywidgets', 'yaml', 'rich', 'pooch'}"
    code = "import sys, toolkit; toolkit.simulate(toolkit.load(toolkit.build.nodes(1))).to_dict()"
    code += f"; print({heavy} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        == "set()\n"
    )
