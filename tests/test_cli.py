import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import toolkit
from tests.support import DUMPS, ROOT, posix_only
from toolkit import build, progress
from toolkit.cli.commands import main
from toolkit.course.lessons import copy_course, lessons_in


def run(*arguments, given=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=given, catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "value"),
    [
        (["run"], toolkit.simulate),
        (["run", "--policy", "kube", "--until", "1m"], lambda s: toolkit.simulate(s, "kube", 60)),
        (["explain", "default/train-0"], lambda s: toolkit.explain(s, "train-0")),
        (["diagnose", "train"], lambda s: toolkit.diagnose(s, "train")),
        (["lint", ROOT / "data" / "playground.yaml"], toolkit.lint),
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


def test_a_fix_alone_is_its_script():
    outcome = run("diagnose", "train", "--fix", 1)
    assert outcome.stdout == toolkit.diagnose(toolkit.example(), "train").fixes[0].script()
    assert "displaces" in outcome.stderr


def test_with_no_path_it_reads_what_is_piped_in():
    assert run("lint", given=json.dumps(build.gang("a", 1, min_member=2))).exit_code == 1
    assert "example" not in run("run", given=json.dumps(build.nodes(1))).output


def test_the_example_is_named_or_refused(tmp_path):
    assert "built-in example" in run("run").stdout.splitlines()[0]
    for arguments in (["run", "--json"], ["compare", "--csv"], ["explain", "nobody"]):
        assert "built-in example" in run(*arguments).stderr
    assert run("lint").exit_code == run("save", "-o", tmp_path / "x.yaml").exit_code == 2
    assert not list(tmp_path.iterdir())


def test_save_keeps_what_was_piped_in_unless_forced(tmp_path):
    toolkit.example().save(path := tmp_path / "case.yaml")
    before = path.read_bytes()
    assert run("save", "-o", path, "--anonymise", given=before).exit_code == 2
    assert path.read_bytes() == before
    assert run("save", path, "-o", path, "--anonymise", "--force").exit_code == 0
    assert path.read_bytes() != before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.parametrize("arguments", ["run", "run --json", "save -o -", "save -o /dev/full"])
def test_a_full_disk_is_one_message(arguments):
    command = [sys.executable, "-m", "toolkit", *arguments.split(), ROOT / "data" / "two-jobs.yaml"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "No space" in done.stderr


def test_output_for_machines_is_utf_8_and_print_survives_cp1252():
    given = json.dumps(build.nodes(1) + build.gang("健光", 2, cpu=9)).encode()
    code = "import toolkit as t; r = t.simulate(t.load('-')); print(r, t.plot.queue(r))"

    def printed(*arguments):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        options = {"input": given, "capture_output": True, "env": environment, "check": True}
        return subprocess.run([sys.executable, *arguments], **options).stdout

    assert rb"\u5065" in printed("-c", code)
    assert "健光" in printed("-m", "toolkit", "diagnose", "健光", "--fix", "1").decode()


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
    assert copy_course(tmp_path, lessons_in(), for_students=False) == []
    (mine := tmp_path / "notebooks" / "00-playground.ipynb").write_text("mine")
    (tmp_path / "data" / "two-jobs.yaml").unlink()
    assert copy_course(tmp_path, lessons_in(), for_students=False) == [mine]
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


@pytest.fixture
def kubectl(tmp_path, monkeypatch):
    """A stand-in that serves nodes and pods, beside an API that is down. It is all the PATH."""
    (program := tmp_path / "kubectl").write_text(f"""#!/bin/sh
case "$1 $2" in
  api-resources*) echo nodes; echo pods
    echo "error: unable to retrieve the complete list: ray.io/v1: stale" >&2; exit 1;;
  "get nodes") echo '{json.dumps({"kind": "List", "items": build.nodes(1)})}';;
  *) echo '{{"kind": "List", "items": []}}';;
esac""")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return program


@posix_only
def test_dump_goes_on_past_an_api_that_is_down(kubectl, tmp_path):
    outcome = run("dump", "-o", path := tmp_path / "cluster.json")
    assert outcome.exit_code == 0 and "could not get rayclusters.ray.io" in outcome.stderr
    assert [item["kind"] for item in toolkit.load(path).objects] == ["Dump", "Node"]


@posix_only
def test_dump_replaces_no_file_of_yours_and_needs_kubectl(kubectl, tmp_path):
    assert "--force" in run("dump", "-o", kubectl).stderr
    kubectl.unlink()
    assert "not on the PATH" in run("dump", "-o", tmp_path / "cluster.json").stderr


def test_a_long_run_draws_one_bar_on_a_terminal_and_none_elsewhere(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv(progress.SWITCH, "1")
    monkeypatch.setattr(progress, "DELAY", 0)
    drawn = []
    for stream in (Terminal(), io.StringIO()):
        monkeypatch.setattr(sys, "stderr", stream)
        with progress.Progress("outer\x1b", 10) as outer, progress.Progress("inner", 5) as inner:
            inner.update(1, "pods")
            outer.update(3, "runs")
        drawn.append(stream.getvalue())
    assert "outer\\x1b" in drawn[0] and "3 of 10 runs" in drawn[0] and "inner" not in drawn[0]
    assert drawn[1] == ""
