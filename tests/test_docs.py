"""Every example in the README and the docs runs, and every link leads somewhere."""

import re
import shlex
import shutil

import pytest
import yaml
from click.testing import CliRunner

import toolkit
from tests.support import ROOT
from toolkit.cli.commands import main

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@every_page
def test_its_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(
        r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
    ):
        if language == "python":
            exec(code, names)
        elif language == "yaml":
            assert toolkit.load(list(yaml.safe_load_all(code))).objects
        elif language == "console":
            for line in code.splitlines():
                outcome = CliRunner().invoke(main, shlex.split(line)[2:], catch_exceptions=False)
                assert outcome.exit_code == 0, (line, outcome.output)


@every_page
def test_its_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_lists_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text()
    names = [
        *toolkit.__all__,
        *toolkit.build.__all__,
        *toolkit.kernels.__all__,
        *toolkit.plot.__all__,
    ]
    assert [name for name in names if not re.search(rf"[`.]{name}[`.(]", text)] == []
