"""What nbval cannot see for itself, and proof that it can fail."""

import ast
import base64
import io
import os
import re
import shutil
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from PIL import Image

from tests.notebooks.refresh import WIDGET_MIME
from tests.support import ROOT
from toolkit.course.lessons import CLAIM, SOLUTION, Lesson
from toolkit.views.charts.picture import PLOTLY_MIME
from toolkit.views.exercise import RIGHT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
LESSONS = [Lesson(path) for path in NOTEBOOKS[1:9] + NOTEBOOKS[13:]]
lessons = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
WORDS = dict(zip("three four five six seven eight nine ten eleven twelve".split(), range(3, 13)))
# No claims: the title, links, code, list markers, releases, and the exercises, which are tested.
NOT_FIGURES = (
    r"\A# [^\n]*|## Try it.*|\]\(.*?\)|```.*?```|`wait_p\d+`|^\d+\. "
    r"|(?:pull requests?|ATC|ASPLOS|Koordinator|Alibaba's) [\d.]+(?:(?:,| and) \d{4})*"
)


def cells(path, kind):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


def numbers(text):
    return {float(n.replace(",", "")) for n in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)}


@every_notebook
def test_it_reads_without_a_kernel(path):
    code = cells(path, "code")
    bundles = [output.get("data", {}) for cell in code for output in cell.outputs]
    pictures = [bundle for bundle in bundles if PLOTLY_MIME in bundle]
    assert all(cell.execution_count for cell in code)
    assert pictures and all("image/png" in bundle for bundle in pictures)
    assert not any(WIDGET_MIME in bundle for bundle in bundles)
    assert path.stat().st_size < 500_000
    for bundle in pictures:
        assert Image.open(io.BytesIO(base64.b64decode(bundle["image/png"]))).width <= 592


@every_notebook
def test_each_number_in_the_prose_is_in_a_compared_output(path):
    outputs = [output for cell in cells(path, "code") for output in cell.outputs]
    shown = " ".join(o.get("text") or o.data.get("text/plain", "") for o in outputs)
    prose = "\n".join(cell.source for cell in cells(path, "markdown"))
    prose = re.sub(NOT_FIGURES, " ", prose, flags=re.DOTALL | re.MULTILINE | re.IGNORECASE)
    said = numbers(prose) | {
        n for word, n in WORDS.items() if re.search(rf"\b{word}\b", prose.lower())
    }
    assert said - numbers(shown) == set()


@lessons
def test_each_solution_is_right_and_every_near_miss_is_wrong(lesson):
    folded = [cell.source for cell in lesson.cells() if SOLUTION in cell.metadata.get("tags", ())]
    solutions = [ast.literal_eval(re.search(r"`answer = (.*?)`", text)[1]) for text in folded]
    assert len(solutions) >= 2
    for task in (task for _, outcome in lesson.run() for task in outcome.exercises):
        right = solutions.pop(0)
        assert [own for own in task.among if task.verdict(own) == RIGHT] == [right], task.name
        misses = [True, [right], f"{right} ", float("nan"), 10**400]
        if not isinstance(right, str):
            misses += [right + step for step in (-1, -0.5, -0.1, 0.001, 0.1, 0.25, 0.5, 1)]
            assert task.verdict(float(right)) == task.verdict(np.float64(right)) == RIGHT
        assert [own for own in misses if task.verdict(own) == RIGHT] == [], task.name
    assert not solutions


@lessons
def test_what_it_says_of_its_controls_is_asserted_at_every_setting(lesson):
    code = "\n".join(cell.source for cell in lesson.cells(CLAIM))
    claims = "\n".join(c.source for c in lesson.cells() if CLAIM in c.metadata.get("tags", ()))
    panels = re.findall(r"(?:(\w+) = )?toolkit\.explore\(", code)
    assert panels and all(name and f"in {name}.settings():" in claims for name in panels)


@pytest.mark.parametrize(
    "word",
    "node pod pending taint gang deadlock timeout livelock queue parked backoff PodGroup "
    "operator stranded priority hint cpuset preemption victim quota reclaim rack".split(),
)
def test_a_word_is_explained_where_the_lessons_first_use_it(word):
    used = rf"(?<![\w-]){word}s?\b"
    for cell in (cell for lesson in LESSONS for cell in lesson.cells(SOLUTION)):
        prose = re.sub(r"^# .*|`.*?`", "", cell.source) if cell.cell_type == "markdown" else ""
        if re.search(used, prose):
            assert re.search(rf"\*\*{word}s?\*\*", prose), prose
            return
    pytest.fail("it is never used")


@pytest.mark.parametrize(
    ("file", "right", "wrong", "notebook"),
    [
        ("kernels/amplification.py", "np.ceil(np.multiply", "np.floor(np.multiply", "07"),
        (
            "kernels/quorum.py",
            "missing = min_member - waiting",
            "missing = min_member - 1 - waiting",
            "02",
        ),
        (
            "widgets/panel.py",
            'control.observe(self._update, "value")',
            'control.observe(lambda _: 1 / 0, "value")',
            "00",
        ),
        ("../notebooks/02-why-gangs.ipynb", "{1: [4, 2],", "{1: [3, 3],", "02"),
    ],
    ids=["ratio", "quorum", "callback", "claim"],
)
def test_a_fault_turns_a_notebook_red(file, right, wrong, notebook, tmp_path):
    for folder in ("toolkit", "data", "notebooks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    target = next((tmp_path / "notebooks").glob(f"{notebook}-*.ipynb"))

    def nbval():
        command = [sys.executable, "-m", "pytest", "-qx", "--nbval", "--nbval-current-env", target]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True
        ).returncode

    assert nbval() == pytest.ExitCode.OK
    source = tmp_path / "toolkit" / file
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    assert nbval() == pytest.ExitCode.TESTS_FAILED
