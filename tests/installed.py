"""`python -m tests.installed [REQUIREMENT]`: install a wheel, or that, afresh and use it."""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import toolkit
from tests.browser.lab import PANEL, figure, running_lab, slide
from tests.loopback import wait_until
from tests.support import DUMPS, ROOT


def check(scratch, requirement):
    os.environ.pop("PYTHONPATH", None)
    if requirement is None:
        build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, ROOT]
        subprocess.run(build, check=True)
        (requirement,) = scratch.glob("*.whl")
    venv.create(scratch / "env", with_pip=True)
    pip, command = (scratch / "env" / "bin" / name for name in ("pip", "toolkit"))
    subprocess.run([pip, "install", "-q", "--no-compile", requirement], check=True)
    shutil.copytree(ROOT / "data", scratch / "own" / "data")
    (lessons := scratch / "own" / "notebooks").mkdir()
    shutil.copy(ROOT / "notebooks" / "02-why-gangs.ipynb", lessons)
    assert list(scratch.glob("env/lib/*/site-packages/toolkit/py.typed"))
    for arguments, wanted in (
        (["run", DUMPS / "small.json"], "6 pending"),
        (["diagnose", "train"], "Lower minMember"),
        (["report", DUMPS / "small.json", "-o", "-"], "Scheduling report"),
        (["--version"], toolkit.__version__),
        (["site", "site", "--lessons", lessons], "index.html"),
    ):
        printed = subprocess.run([command, *arguments], cwd=scratch, capture_output=True, text=True)
        assert wanted in printed.stdout, printed
    with running_lab([command]) as lab, lab.notebook("00-playground") as page:
        slide(panel := page.locator(PANEL).first, 1, ["ArrowLeft"])
        wait_until(lambda: "▲ train-0" in figure(panel))
    print(
        f"{Path(requirement).name}: run, diagnose, report, site and lab work outside the checkout"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        check(Path(folder), sys.argv[1] if sys.argv[1:] else None)
