"""The static pages, opened from the disk in a browser that is offline."""

import re
import shutil
from contextlib import contextmanager

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect, sync_playwright

import toolkit
from tests.browser.lab import QUIET, figure
from tests.loopback import wait_until
from tests.support import ROOT, require
from toolkit import build
from toolkit.cli.commands import main

NAMES = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))
LIVE = ".toolkit-panel:has(.toolkit-picture svg)"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    outcome = CliRunner().invoke(main, ["site", str(folder)], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return folder


@pytest.fixture(scope="module")
def opened():
    require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)

        @contextmanager
        def page_at(path):
            page, faults = (
                browser.new_page(offline=True, viewport={"width": 1024, "height": 768}),
                [],
            )
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda r: r.url.startswith("http") and faults.append(r.url))
            page.on("requestfailed", lambda request: faults.append(request.url))
            page.goto(path.as_uri())
            yield page
            assert not faults
            page.close()

        yield page_at


def test_it_is_small_and_every_link_leads_somewhere(site):
    assert sum(path.stat().st_size for path in site.iterdir()) < 30e6
    for path in site.glob("*.html"):
        targets = re.findall(r'(?:href|src)="(?!data:|#)([^"]+)"', path.read_text())
        assert targets and [own for own in targets if not (site / own).exists()] == [], path
    reference = (site / "api.html").read_text()
    assert [name for name in toolkit.__all__ if f'id="toolkit.{name}"' not in reference] == []
    assert "toolkit.Scenario.with_quota" in reference and "rest of the package" not in reference


def test_the_ratio_and_min_member_sliders_move_the_placements(site, opened):
    with opened(site / "index.html") as page:
        page.get_by_role("link", name="Playground").click()
        panel = page.locator(LIVE)
        expect(panel).to_contain_text("train: 0/6 running")
        assert "▲" not in figure(panel)
        panel.get_by_label("minMember").press("ArrowLeft")
        expect(panel).to_contain_text("train: 5/6 running")
        wait_until(lambda: "▲ train-0" in figure(panel))
        panel.get_by_label("minMember").press("End")
        panel.get_by_label("CPU ratio").fill("10")
        expect(panel).to_contain_text("17 running")
        wait_until(lambda: "db-0 ×1.5|" in figure(panel))


@pytest.mark.parametrize("name", NAMES)
def test_each_page_has_a_control_that_changes_its_picture_and_fits_the_window(site, opened, name):
    with opened(site / f"{name}.html") as page:
        panel = page.locator(LIVE).last
        before, control = figure(panel), panel.locator("input, select").first
        for key in ("End", "Home"):
            control.press(key)
            page.wait_for_timeout(300)
            if changed := figure(panel) != before:
                break
        assert changed and panel.bounding_box()["height"] <= 768
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_exercise_answers(site, opened):
    with opened(site / "07-overselling-cpu.html") as page:
        form = page.locator("form").first
        for given, said in (("4.0", "✓"), ("3.75", "Only the unpinned"), ("4.1", "is one of")):
            form.get_by_label("Your answer").fill(given)
            form.get_by_role("button").click()
            expect(form.locator("output")).to_contain_text(said)


def test_a_saved_panel_is_one_file_in_which_names_stay_text(opened, tmp_path):
    name = "<!--<script><img src=x>"

    def cluster(n, large):
        return toolkit.load(
            build.nodes(1, name=name, cpu=(2 + 9 * large) // n), build.pods(name, 3)
        )

    toolkit.explore(cluster, n=[1, 0], large=False).save(tmp_path / "panel.html")
    with opened(tmp_path / "panel.html") as page:
        panel = page.locator(".toolkit-panel")
        expect(panel.locator(".js-plotly-plot")).to_contain_text(f"{name}-0")
        panel.get_by_label("large").check()
        expect(panel).to_contain_text("3 running")
        expect(page.locator("img")).to_have_count(0)
        panel.get_by_label("n", exact=True).press("End")
        expect(panel).to_contain_text("ZeroDivisionError")


def test_a_saved_clinic_offers_each_workloads_own_fixes(opened, tmp_path):
    pending = build.gang("many", 9, cpu=2), build.pods("huge", cpu=99)
    toolkit.clinic(toolkit.load(build.nodes(1), *pending)).save(tmp_path / "clinic.html")
    with opened(tmp_path / "clinic.html") as page:
        panel = page.locator(LIVE)
        panel.get_by_label("pending").select_option("many")
        panel.get_by_label("try").press("End")
        expect(panel).to_contain_text("The picture has this fix")
        panel.get_by_label("pending").select_option("huge-0")
        expect(panel).to_contain_text("huge-0 is pending")
