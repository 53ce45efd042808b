"""What nbval cannot see for itself, and proof that it can fail."""

import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from tests.notebooks.refresh import WIDGET_MIME
from tests.support import ROOT
from toolkit.views.charts.picture import PLOTLY_MIME

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
lessons = pytest.mark.parametrize("path", NOTEBOOKS[1:9], ids=lambda path: path.stem)
WORDS = dict(zip("three four five six seven eight nine ten eleven twelve".split(), range(3, 13)))
# Names rather than figures: links, code, list markers, releases, and tested solutions.
NOT_FIGURES = (
    r"<details>.*?</details>|\]\(.*?\)|```.*?```|`wait_p\d+`|^\d+\. "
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


@every_notebook
def test_each_number_in_the_prose_is_in_a_compared_output(path):
    outputs = [output for cell in cells(path, "code") for output in cell.outputs]
    shown = " ".join(o.get("text") or o.data.get("text/plain", "") for o in outputs)
    prose = "\n".join(cell.source for cell in cells(path, "markdown"))
    prose = re.sub(NOT_FIGURES, " ", prose, flags=re.DOTALL | re.MULTILINE | re.IGNORECASE)
    said = numbers(prose) | {
        n for word, n in WORDS.items() if re.search(rf"\b{word}\b", prose.lower())
    }
    assert not said - numbers(shown)


@lessons
def test_each_folded_solution_is_right_and_nonsense_is_not(path, capsys, monkeypatch):
    monkeypatch.chdir(path.parent)
    prose = "\n".join(cell.source for cell in cells(path, "markdown"))
    solutions = re.findall(r"<details>.*?`(answer = .*?)`.*?</details>", prose, flags=re.DOTALL)
    assert len(solutions) >= 2
    names = {}
    for cell in cells(path, "code"):
        if "answer = None" not in cell.source:
            exec(cell.source, names)
            continue
        marks = []
        for line in (solutions.pop(0), *(f"answer = {number}" for number in range(4))):
            capsys.readouterr()
            exec(cell.source.replace("answer = None", line), names)
            marks.append(capsys.readouterr().out[0])
        assert marks[0] == "✓" and "✗" in marks[1:], cell.source
    assert not solutions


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
    ],
    ids=["ratio", "quorum", "callback"],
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
