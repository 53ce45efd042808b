"""The student edition, grading, and what a site or a saved panel may replace."""

import base64
import gzip
import json
import re
import shutil

import nbformat
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import toolkit
from tests.support import ROOT
from toolkit.cli.commands import main
from toolkit.course.lessons import copy_course, lessons_in

LESSON = "02-why-gangs.ipynb"


def run(*arguments, status=0):
    outcome = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def hand_in(path, *answers):
    """Each answer is the code in place of `answer = None`, with the cell's output if it has one."""
    notebook = nbformat.read(ROOT / "notebooks" / LESSON, 4)
    for cell, answer in zip([c for c in notebook.cells if "answer = None" in c.source], answers):
        code, output = (answer, "") if isinstance(answer, str) else answer
        cell.source = cell.source.replace("answer = None", code) if code else ""
        cell.outputs = [nbformat.v4.new_output("stream", text=output)]
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def marks(source, tmp_path):
    run("grade", source, "-o", tmp_path / "marks.csv", "--force")
    table = pd.read_csv(tmp_path / "marks.csv")
    return {student: rows["verdict"].tolist() for student, rows in table.groupby("student")}


def test_the_student_edition_has_every_exercise_and_no_solution(tmp_path):
    run("handout", tmp_path)
    text = "".join(path.read_text() for path in tmp_path.glob("notebooks/*.ipynb"))
    assert text.count("answer = None") == 24
    assert not re.search(r"Solution|answer = (?!None)|assert ", text)
    assert (tmp_path / "data" / "two-jobs.yaml").exists()
    assert copy_course(tmp_path, lessons_in(), for_students=False) == []  # as `toolkit lab` does
    assert "Solution" not in (tmp_path / "notebooks" / LESSON).read_text()


def test_answers_are_checked_anew_and_no_code_is_run(tmp_path):
    folder, trap = tmp_path / "in", tmp_path / "ran"
    hand_in(folder / "ann" / LESSON, "answer = 1", "answer = 9.0")
    hand_in(folder / "ann" / ".ipynb_checkpoints" / LESSON, "answer = 0")
    hand_in(folder / "forger.ipynb", ("answer = 2", "✓ Right. [exercise 2a: 1]\n"), "answer = True")
    hand_in(
        folder / "coder.ipynb",
        (f"answer = open({str(trap)!r}, 'w').write('x')", "✓ Right. [exercise 2a: 1]\n"),
        "answer = 3 * 3",
    )
    loop = "answer = 0\nanswer += 9", "✓ Right. [exercise 2b: 9]\n"
    hand_in(folder / "=cmd.ipynb", "answer = None", loop)
    hand_in(folder / "eraser.ipynb", "", "answer = 1" + "0" * 4000)
    (folder / "cut.ipynb").write_text((folder / "coder.ipynb").read_text()[:900])
    (folder / "empty.ipynb").touch()
    (folder / "other.ipynb").write_text('{"cells": []}')
    expected = {
        "ann": ["right", "right"],
        "forger": ["wrong", "wrong"],
        "coder": ["right", "not run"],
        "'=cmd": ["blank", "right"],
        "eraser": ["missing", "wrong"],
        "cut": ["is not a notebook, or is cut off"],
        "empty": ["is empty"],
        "other": ["has no exercise of these lessons"],
    }
    assert marks(folder, tmp_path) == expected
    assert not trap.exists()
    assert marks(shutil.make_archive(tmp_path / "all", "zip", folder), tmp_path) == expected
    assert "exists" in run("grade", folder, "-o", tmp_path / "marks.csv", status=2).stderr


def test_what_an_exercise_prints_is_what_grading_reads(tmp_path, capsys):
    toolkit.exercise(pd.Series([4, 5]).sum(), lambda _: False, among=np.arange(20), name="2b")
    hand_in(tmp_path / "in" / "a.ipynb", "answer = None", ("answer = f()", capsys.readouterr().out))
    assert marks(tmp_path / "in", tmp_path) == {"a": ["blank", "right"]}


def test_a_site_for_students_gives_nothing_away_and_replaces_only_its_own_pages(tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    (own := tmp_path / "notebooks").mkdir()
    shutil.copy(ROOT / "notebooks" / LESSON, own)
    site, page = tmp_path / "site", tmp_path / "site" / "02-why-gangs.html"
    run("site", site, "--lessons", own)
    assert "Solution" in page.read_text() and (site / "teaching.html").exists()
    run("site", site, "--lessons", own, "--student")
    assert "Solution" not in page.read_text() and not (site / "teaching.html").exists()
    (site / "index.html").write_text("mine")
    assert "index.html: exists" in run("site", site, "--lessons", own, status=2).stderr
    assert (site / "index.html").read_text() == "mine" and "Solution" not in page.read_text()
    assert "no notebook" in run("site", site, "--lessons", site, status=2).stderr


def test_a_saved_panel_is_thinned_to_its_limit_and_left_as_it_stood(tmp_path):
    panel = toolkit.explore(lambda a, b, c: f"{a} {b} {c}", a=range(40), b=range(400), c=range(9))
    panel.set(a=7, b=123, c=2)
    panel.save(path := tmp_path / "panel.html")
    packed = re.search(r'data-states="([^"]+)"', path.read_text())[1]
    data = json.loads(gzip.decompress(base64.b64decode(packed)))
    assert 900 < len(data["states"]) <= 1000
    assert "7 123 2" in data["states"][",".join(map(str, data["start"]))]["words"]
    assert "need a running notebook: c." in path.read_text()
    assert [control.value for control in panel.controls.values()] == [7, 123, 2]
    with pytest.raises(toolkit.InputError, match="control"):
        panel.save(path, ["d"])
    path.write_text("mine")
    with pytest.raises(toolkit.InputError, match="exists"):
        panel.save(path)
