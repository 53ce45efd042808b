"""A panel's quick SVG is the picture that plotly draws in its place."""

import io

import numpy as np
import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import expect

from tests.browser.lab import PANEL, point_at, slide

START = """import toolkit
from toolkit import build, plot
gangs = [build.gang(name, 3, gpus=1, duration=100, strict=False, timeout=120) for name in "ab"]
deadlock = toolkit.simulate(toolkit.load(build.nodes(1, gpus=4), build.in_turns(*gangs)), "koordinator-fair")
oversold = toolkit.example().with_cpu_ratio(1.15)
"""
PICTURES = {
    "bars": "plot.cluster(oversold, before=toolkit.simulate(toolkit.example()))",
    "cells": "plot.cluster(toolkit.load(build.nodes(130), build.pods('p', 300, cpu=5)))",
    "holds": "plot.side_by_side(deadlock.at(60), deadlock)",
    "gantt": "plot.gantt(deadlock)",
    "long gantt": "plot.gantt(toolkit.load(build.nodes(1), build.pods('p', duration=12_000)))",
    "gantt by node": "plot.gantt(toolkit.synthetic_trace(200))",
    "node": "plot.node(oversold, 'node-0', pod='etl-0')",
    "queue": "plot.queue(oversold)",
    "scores": "plot.scores(toolkit.explain(oversold, 'web-0'))",
}
TEXTS = """stage => [...stage.querySelectorAll('text')]
  .filter(text => text.checkVisibility() && text.textContent.trim())
  .map(text => [text.textContent.trim(), text.getBoundingClientRect(), stage.getBoundingClientRect()])
  .map(([words, box, all]) => [words, box.left - all.left, box.right - all.left, box.top - all.top])"""


@pytest.fixture(scope="module")
def page(lab):
    cells = [f"toolkit.explore(lambda n: {code}, n=[0, 1])" for code in PICTURES.values()]
    lab.write("twins", START, *cells)
    with lab.notebook("twins", height=5000) as opened:
        yield opened


def look(stage):
    """Its texts with their places, and its pixels, blurred so that a hairline's place is moot."""
    image = Image.open(io.BytesIO(stage.screenshot())).convert("RGB")
    pixels = np.asarray(image.filter(ImageFilter.BoxBlur(3)), dtype=int)
    return sorted(stage.evaluate(TEXTS), key=lambda t: (t[0], round(t[1] / 50), t[3])), pixels


@pytest.mark.parametrize("name", PICTURES)
def test_the_sketch_looks_as_plotly_does(page, name):
    panel = page.locator(PANEL).nth(list(PICTURES).index(name))
    expect(panel.locator(".toolkit-sketch > svg")).to_be_visible()
    our_texts, ours = look(stage := panel.locator(".toolkit-picture"))
    point_at(panel)
    their_texts, theirs = look(stage)
    assert [text for text, *_ in our_texts] == [text for text, *_ in their_texts]
    for (text, *here), (_, *there) in zip(our_texts, their_texts):
        assert here == pytest.approx(there, abs=3), text
    assert (abs(ours - theirs).max(axis=2) > 40).sum() < 10


def test_hovers_work_and_a_move_brings_the_sketch_back(lab):
    lab.write("hover", "import toolkit\ntoolkit.playground()")
    with lab.notebook("hover") as page:
        point_at(panel := page.locator(PANEL).first)
        panel.get_by_text("db-0", exact=True).hover(force=True)
        expect(panel.locator(".hovertext")).to_contain_text("db-0: running")
        page.mouse.move(0, 0)
        slide(panel, 0, ["End"])
        expect(panel.locator(".toolkit-sketch")).to_contain_text("db-0 ×3")
        expect(panel.locator(".js-plotly-plot")).to_be_hidden()
