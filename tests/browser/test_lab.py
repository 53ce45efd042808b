"""The notebooks in a real JupyterLab."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.lab import KERNEL, PANEL, figure, slide
from tests.loopback import wait_until
from tests.support import DUMPS, ROOT
from toolkit import build

FAILURES = (
    "[data-mime-type='application/vnd.jupyter.stderr'], .jp-OutputArea [role=alert], "
    ".jupyter-widgets-error-widget"
)


def test_both_sliders_move_the_placements_and_a_reload_keeps_them(lab):
    with lab.notebook("00-playground") as page:
        panel = page.locator(PANEL).first
        expect(panel).to_contain_text("train: 0/6 running")
        first = figure(panel)
        slide(panel, 1, ["ArrowLeft"])
        expect(panel).to_contain_text("train: 5/6 running")
        wait_until(lambda: "▲ train-0" in figure(panel) != first)
        slide(panel, 0, ["ArrowRight"] * 10)
        expect(panel.locator(".widget-readout").first).to_have_text("1.5")
        wait_until(lambda: "db-0 ×1.5|" in figure(panel))
        panel.locator("select").last.select_option("node-0")
        before = wait_until(lambda: "db-0: 4×1.5=6" in (drawn := figure(panel)) and drawn)
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.reload()
        expect(panel.locator(".widget-readout").first).to_have_text("1.5")
        wait_until(lambda: figure(panel) == before)


def move_a_control(panel):
    if panel.locator(".noUi-handle").count():
        at_end = panel.locator(".noUi-handle").first.evaluate(
            "h => +h.ariaValueNow == +h.ariaValueMax"
        )
        slide(panel, 0, ["Home" if at_end else "End"])
    elif panel.locator("input[type=checkbox]").count():
        panel.locator("input[type=checkbox]").first.click()
    else:
        menu = panel.locator("select").first
        # `auto` may stand for the very policy that is chosen.
        others = "m => [...m.options].find(o => !o.selected && o.text.trim() != 'auto').index"
        menu.select_option(index=menu.evaluate(others))


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb")))
def test_a_control_changes_the_picture(lab, name):
    with lab.notebook(name) as page:
        panel = page.locator(PANEL).first
        before = figure(panel)
        move_a_control(panel)
        wait_until(lambda: figure(panel) != before)
        page.wait_for_function(f"{KERNEL}.status == 'idle'")
        expect(page.locator(FAILURES)).to_have_count(0)


def test_an_error_appears_in_the_panel_and_names_stay_text(lab):
    lab.write(
        "faults",
        "import toolkit\nfrom toolkit import build\nname = '<a href=x>$x$<img src=x>'\n"
        "def cluster(n):\n"
        "    return toolkit.load(build.nodes(1, name=name, cpu=2 // n), build.gang(name, 3))\n"
        "toolkit.explore(cluster, n=[1, 0])",
    )
    with lab.notebook("faults") as page:
        panel = page.locator(PANEL).first
        expect(panel.locator(".js-plotly-plot")).to_contain_text("<a href=x>$x$<img src=x>-0")
        expect(panel.locator("a, img, mjx-container")).to_have_count(0)
        slide(panel, 0, ["End"])
        expect(panel.get_by_role("alert")).to_contain_text("ZeroDivisionError")
        slide(panel, 0, ["Home"])
        expect(panel.get_by_role("alert")).to_have_count(0)


def test_the_scrubber_steps_and_plays(lab):
    lab.write("scrub", "import toolkit\ntoolkit.scrub(toolkit.example('hand-over'))")
    with lab.notebook("scrub") as page:
        panel = page.locator(PANEL).first
        panel.get_by_title("Step forward").click()
        expect(panel).to_contain_text("Successfully assigned default/a-0")
        panel.locator(".widget-play button").first.click()
        expect(panel).to_contain_text("at 160 s: 5 finished")


def test_a_large_upload_is_diagnosed_and_a_second_one_adds_to_it(lab, tmp_path):
    dump = json.loads((DUMPS / "small.json").read_text())
    (large := tmp_path / "large.json").write_text(json.dumps(dump) + " " * 12 * 2**20)
    (job := tmp_path / "job.json").write_text(json.dumps(build.pods("mine", cpu=999)))
    (broken := tmp_path / "broken.yaml").write_text("kind: [")
    lab.write("upload", "import toolkit\ntoolkit.clinic()")
    with lab.notebook("upload") as page:
        panel = page.locator(PANEL).first
        picker, pending = panel.locator("input[type=file]"), panel.locator("select[size]")
        picker.set_input_files(large)
        expect(panel).to_contain_text("own reason for 6 of 6")
        picker.set_input_files(broken)
        expect(panel.get_by_role("alert")).to_contain_text("broken.yaml")
        expect(panel).not_to_contain_text("own reason")
        picker.set_input_files(job)
        expect(panel).to_contain_text("Loaded: large.json, job.json")
        expect(pending).to_contain_text("mine-0")
        pending.select_option("ml/no-toleration")
        panel.get_by_text("Fix 1. Tolerate").click()
        expect(panel.locator("pre").first).to_contain_text("kubectl patch")
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        panel.get_by_role("button", name="Copy").first.click()
        expect(panel.get_by_role("button", name="Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()").startswith("kubectl patch")
        panel.get_by_label("try").select_option("fix 1")
        expect(panel).to_contain_text("1 started (ml/no-toleration)")


def test_a_search_finds_one_pod_among_a_thousand_nodes(lab):
    lab.write(
        "search",
        "import toolkit\nfrom toolkit import build\n"
        "needle = build.pods('needle', cpu=8, node='node-777')\n"
        "toolkit.playground(toolkit.load(build.nodes(1000), build.pods('hay', 99), needle))",
    )
    with lab.notebook("search") as page:
        panel = page.locator(PANEL).first
        panel.get_by_label("find").fill("needle")
        panel.get_by_label("find").press("Enter")
        wait_until(lambda: "● needle-0" in figure(panel), seconds=20)
        expect(panel.locator(".js-plotly-plot")).to_contain_text("node-777")


def test_a_drag_is_compared_with_the_baseline_until_that_is_reset(lab):
    lab.write("drag", "import toolkit\ntoolkit.playground()")
    with lab.notebook("drag") as page:
        panel = page.locator(PANEL).first
        panel.locator(".noUi-handle").first.hover()
        box = panel.locator(".noUi-base").first.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] + 20, box["y"], steps=25)
        page.mouse.up()
        expect(panel.locator(".widget-readout").first).to_have_text("3")
        expect(panel).to_contain_text(re.compile(r"baseline \(as given, under auto\): \d+ started"))
        panel.get_by_role("button", name="Make this the baseline").click()
        expect(panel).not_to_contain_text("Against the baseline")
        slide(panel, 0, ["Home"])
        expect(panel).to_contain_text(re.compile(r"\(CPU ratio 3, under auto\): \d+ stopped"))


def test_a_lesson_that_was_run_and_saved_reopens_on_its_picture(lab):
    lab.write("again", "import toolkit\ntoolkit.playground()")
    area = ".jp-NotebookPanel:not(.lm-mod-hidden) .jp-OutputArea"
    with lab.notebook("again") as page:
        expect(page.locator(PANEL)).to_be_visible()
        expect(page.locator(".toolkit-still")).to_be_hidden()
        page.set_viewport_size({"width": 1024, "height": 768})
        wait_until(lambda: page.locator(PANEL).bounding_box()["height"] <= 768 - 140)
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.evaluate(f"{KERNEL}.restart()")
        page.reload()
        expect(page.locator(area).get_by_text("model not found")).to_be_attached()
        expect(page.locator(area).get_by_text("model not found")).to_be_hidden()
        expect(page.locator(".toolkit-still")).to_contain_text("train: 0/6 running")
        picture = page.locator(area).locator("img.plot-img, svg.main-svg").filter(visible=True)
        assert picture.first.bounding_box()["height"] > 200


def test_a_menu_shows_none_as_a_choice(lab):
    lab.write(
        "menu",
        "import toolkit\npicture = toolkit.plot.cluster(toolkit.example())\n"
        "toolkit.explore(lambda x: (picture, f'chose {x}'), x=['one', None])",
    )
    with lab.notebook("menu") as page:
        (panel := page.locator(PANEL)).locator("select").select_option("none")
        expect(panel).to_contain_text("chose None")
        expect(panel.locator("option:checked")).to_have_text("none")
