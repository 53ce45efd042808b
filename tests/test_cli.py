import json
import os
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

import toolkit
from tests.support import DUMPS, ROOT
from toolkit import build
from toolkit.cli import copy_lessons, main


def run(*arguments, given=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=given, catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "value"),
    [
        (["run"], toolkit.simulate),
        (["run", "--policy", "kube", "--until", "1m"], lambda s: toolkit.simulate(s, "kube", 60)),
        (["explain", "default/train-0"], lambda s: toolkit.explain(s, "train-0")),
        (["diagnose", "train"], lambda s: toolkit.diagnose(s, "train")),
        (["lint"], toolkit.lint),
    ],
)
def test_json_is_the_same_dictionary_and_nothing_else(arguments, value):
    assert json.loads(run(*arguments, "--json").stdout) == value(toolkit.example()).to_dict()
    assert run(*arguments).exit_code == 0


def test_a_dump_on_standard_input():
    printed = run("run", "-", given=(DUMPS / "small.yaml").read_bytes()).stdout
    assert "6 pending" in printed and "4 Insufficient nvidia.com/gpu" in printed


def test_compare():
    path = ROOT / "data" / "hand-over.yaml"
    rows = json.loads(run("compare", path, "--json").stdout)
    assert [row["policy"] for row in rows if row["findings"] == "overtaken"] == [
        "koordinator-legacy"
    ]
    assert len(run("compare", path, "--policy", "kube,volcano", "--csv").stdout.splitlines()) == 3
    assert "coscheduling" in run("compare", path).stdout


def test_a_fix_alone_is_yaml():
    assert yaml.safe_load(run("diagnose", "train", "--fix", 1).stdout)["spec"] == {"minMember": 5}


def test_lint_exits_with_1_on_a_finding():
    assert run("lint", "-", given=json.dumps(build.gang("a", 1, min_member=2))).exit_code == 1


def test_save(tmp_path):
    assert (
        run("save", DUMPS / "small.json", "-o", tmp_path / "out.yaml", "--anonymise").exit_code == 0
    )
    assert "6 pending" in run("run", tmp_path / "out.yaml").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "missing.yaml"],
        ["run", "--policy", "vulcano"],
        ["run", "--until", "-1"],
        ["explain", "nobody"],
        ["diagnose", "train", "--fix", 99],
    ],
)
def test_bad_input_is_one_message_and_status_2(arguments):
    outcome = run(*arguments, "--json")
    assert (outcome.exit_code, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)


def test_names_cannot_style_or_steer_the_terminal():
    printed = run(
        "run", "-", given=json.dumps([*build.nodes(1), *build.pods("[red]\x1b[2J")])
    ).stdout
    assert "[red]" in printed and "\x1b" not in printed


def test_lab_never_copies_over_a_changed_file(tmp_path):
    assert copy_lessons(tmp_path) == []
    (mine := tmp_path / "notebooks" / "00-playground.ipynb").write_text("mine")
    (tmp_path / "data" / "two-jobs.yaml").unlink()
    assert copy_lessons(tmp_path) == [mine]
    assert mine.read_text() == "mine" and (tmp_path / "data" / "two-jobs.yaml").exists()


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_name_that_the_output_cannot_encode_is_escaped(encoding):
    given = json.dumps({"kind": "List", "items": build.nodes(1) + build.pods("健光", 1)}).encode()
    command = [sys.executable, "-m", "toolkit", "run", "-"]
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run(command, input=given, capture_output=True, env=environment, check=True)
    assert rb"\u5065\u5149" in done.stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind: Node\nmetadata:\n\tname: a\n", "line 3 has a tab"),
        ("#\n" * 9 + "apiVersion:\xa0v1\nkind: Node\n", "line 10 has a no-break space"),
        ("```yaml\nkind: Node\n```\n", "line 1 has a Markdown fence"),
        ('// mine\n{\n  "kind": "Node"\n}\n', "line 1 has a comment"),
    ],
)
def test_a_slip_of_pasting_is_named(text, cause):
    assert cause in run("run", "-", given=text.encode()).stderr
