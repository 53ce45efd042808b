"""What the user docs show is a promise. public-surface.txt lists it, with the arguments shown."""

import dataclasses
import inspect
import re
import subprocess
import sys
from functools import reduce
from pathlib import Path

import nbformat
import pytest

import toolkit
from tests.support import ROOT
from toolkit.cli.commands import main

PINNED = Path(__file__).with_name("public-surface.txt").read_text().splitlines()
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
USER_DOCS = "\n".join(
    [page.read_text() for page in PAGES if page.name != "architecture.md"]
    + [c.source for path in ROOT.glob("notebooks/*.ipynb") for c in nbformat.read(path, 4).cells]
)


def handed_out():
    """Values that users meet but never import, by the names that the docs give them."""
    found = {"fix": toolkit.diagnose(toolkit.example(), "train").fixes[0]}

    def note_pod(pod, nodes):
        found.update(pod=pod, nodes=nodes)
        return nodes.free("cpu") >= 0

    def note_queue(queue):
        found.update(queue=queue)
        return queue.created

    def note_jobs(instant):
        found.update(instant=instant, job=next(instant.jobs))
        instant.start(found["job"])

    policy = toolkit.policy().with_filter(note_pod).with_order(note_queue).with_scheduler(note_jobs)
    toolkit.simulate(toolkit.load(toolkit.build.nodes(1), toolkit.build.pods("web")), policy)
    return found


HANDED_OUT = handed_out()


def member(value, name):
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    return None if name in [field.name for field in fields] else getattr(value, name)


@pytest.mark.parametrize("line", PINNED)
def test_it_is_there_and_in_the_user_docs(line):
    if line.startswith("$ toolkit "):
        name, *options = line.split()[2:]
        assert set(options) <= {
            o for parameter in main.commands[name].params for o in parameter.opts
        }
    else:
        path, *options = re.findall(r"[\w.]+", line)
        first, *rest = path.split(".")
        value = reduce(
            member, rest, HANDED_OUT[first] if first in HANDED_OUT else getattr(toolkit, first)
        )
        assert (
            not options
            or [p for p in inspect.signature(value).parameters if p in options] == options
        )
        name = path.rpartition(".")[2]
    assert [word for word in (name, *options) if word not in USER_DOCS] == []


def test_each_name_has_an_example():
    values = {name: getattr(toolkit, name) for name in toolkit.__all__}
    for module in list(filter(inspect.ismodule, values.values())):
        del values[module.__name__.rpartition(".")[2]]
        values |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    assert [name for name, value in values.items() if ">>>" not in (value.__doc__ or "")] == []


def test_a_run_imports_no_heavy_library():
    heavy = "{'pandas', 'scipy', 'plotly', 'ipywidgets', 'yaml', 'rich', 'pooch'}"
    code = "import sys, toolkit; toolkit.simulate(toolkit.load(toolkit.build.nodes(1))).to_dict()"
    code += f"; print({heavy} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        == "set()\n"
    )
