"""A real JupyterLab on loopback, opened by `toolkit lab`, and a Chromium to drive it."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

from tests.loopback import free_port, is_listening, wait_until

KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
PANEL = ".jp-NotebookPanel:not(.lm-mod-hidden) .widget-vbox:has(.toolkit-picture svg)"
# What is on show: each text, and where each box, line and mark is.
FIGURE = """panel => {
  const stage = panel.querySelector('.toolkit-picture');
  const parts = [...stage.querySelectorAll('text, path, image')].filter(part => part.checkVisibility());
  return parts.map(p => p.textContent || p.getAttribute('href') || p.getAttribute('d') + p.getAttribute('fill')).join('|');
}"""
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SETTINGS = {
    "notebook-extension/tracker": '{"windowingMode": "none"}',
    "apputils-extension/notification": '{"fetchNews": "false", "checkForUpdates": false}',
}


class Lab:
    def __init__(self, browser, url, token, folder):
        self.browser, self.url, self.token, self.folder = browser, url, token, folder

    def write(self, name, *sources):
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        spec = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata=spec),
            self.folder / "notebooks" / f"{name}.ipynb",
        )

    @contextmanager
    def notebook(self, name, height=1000):
        """The page, with every cell run. A JavaScript error in it fails the block."""
        page, errors = self.browser.new_page(viewport={"width": 1100, "height": height}), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(
            f"{self.url}/lab/workspaces/{name}/tree/notebooks/{name}.ipynb?token={self.token}"
        )
        page.wait_for_function(f"{KERNEL}?.status == 'idle'")
        page.evaluate("jupyterapp.shell.collapseLeft()")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        try:
            yield page
            assert not errors
        finally:
            page.evaluate(f"{KERNEL}?.shutdown()")
            page.close()


@contextmanager
def running_lab(command=(sys.executable, "-m", "toolkit")):
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        home, port, token = Path(scratch), free_port(), secrets.token_hex(16)
        for name, text in SETTINGS.items():
            file = home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        folders = {
            f"JUPYTER_{part.upper()}_DIR": str(home / part)
            for part in ("config", "data", "runtime")
        }
        options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--expose-app-in-browser"]
        options += ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        environment = os.environ | folders | {"JUPYTER_TOKEN": token}
        with (home / "log").open("w") as log:
            server = subprocess.Popen(
                [*command, "lab", "course", *options],
                cwd=home,
                env=environment,
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(lambda: is_listening(port) or server.poll() is not None)
            assert server.poll() is None, (home / "log").read_text()
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=QUIET
            )
            yield Lab(browser, f"http://127.0.0.1:{port}", token, home / "course")
        finally:
            server.terminate()
            server.wait(30)


def figure(panel):
    return panel.evaluate(FIGURE)


def slide(panel, slider, keys):
    for key in keys:
        panel.locator(".noUi-handle").nth(slider).press(key)
