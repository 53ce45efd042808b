"""`make picture`: the README's picture of the playground, from a real JupyterLab."""

from tests.browser.lab import PANEL, figure, running_lab, slide
from tests.loopback import wait_until
from tests.support import ROOT

if __name__ == "__main__":
    with running_lab() as lab, lab.notebook("00-playground") as page:
        panel = page.locator(PANEL).first
        slide(panel, 0, ["ArrowRight"] * 2)
        wait_until(lambda: "×1.1|" in figure(panel))
        slide(panel, 0, ["ArrowRight"])
        wait_until(lambda: "×1.15|" in figure(panel))
        page.wait_for_timeout(500)
        panel.screenshot(path=ROOT / "docs" / "playground.png")
