"""From a slider's move to the new picture, in a real JupyterLab, beside drawing it anew."""

import shutil
from statistics import median

from tests.browser.lab import running_lab

PANEL = ".jp-NotebookPanel .widget-vbox:has(.toolkit-picture svg, .js-plotly-plot)"
KEYS = (["ArrowRight"] * 8 + ["ArrowLeft"] * 8) * 2  # they end where they start
# Both panels get the same results, simulated beforehand. The second displays the same figure anew.
NOTEBOOK = """
import ipywidgets, toolkit
from toolkit import build
from toolkit.views.display import result_picture
from toolkit.widgets.explore import Framer
scenario = {scenario}
results = [toolkit.simulate(scenario.with_cpu_ratio(1 + n / 4)) for n in range(9)]
for result in results:
    result.to_dict()
display(toolkit.explore(lambda n: results[n], n=range(9)))

slider, output, framer = ipywidgets.IntSlider(max=8), ipywidgets.Output(), Framer(result_picture, False)
def anew(_):
    output.clear_output(wait=True)
    with output:
        display(framer.frame(results[slider.value], "auto", str(slider.value)).picture.figure)
slider.observe(anew, "value")
anew(None)
display(ipywidgets.VBox([slider, output]))
"""
SCENARIOS = {
    "a lesson": "toolkit.example()",
    "1,000 nodes, 5,000 pods": "toolkit.load(build.nodes(1000), build.pods('p', 5000, cpu=4))",
}
# Watching the DOM, since polling on every frame would itself keep the page busy.
TIME_A_MOVE = """async (panel, key) => {
  const drawn = () => {
    const plot = panel.querySelector('.js-plotly-plot');
    return plot?.querySelector('.barlayer .point, .hm') && JSON.stringify(plot.data[0].x ?? plot.data[0].hovertext[0][0]);
  };
  const before = drawn(), start = performance.now();
  await new Promise((changed, fail) => {
    const watch = new MutationObserver(() => {
      if ((drawn() || before) !== before) changed(watch.disconnect());
    });
    watch.observe(panel, {subtree: true, childList: true, attributes: true});
    setTimeout(() => fail(new Error('the picture did not change')), 20000);
    panel.querySelector('.noUi-handle').dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
  });
  // The first task after that frame's paint. A timer would wait behind JupyterLab's own chores.
  await new Promise(painted => requestAnimationFrame(() => scheduler.postTask(painted, {priority: 'user-blocking'})));
  return performance.now() - start;
}"""


def timed(page):
    """The median for each panel. They take turns, so that a busy stall slows both."""
    times = [], []
    for key in KEYS:
        for number, own in enumerate(times):
            page.wait_for_timeout(500)
            own.append(page.locator(PANEL).nth(number).evaluate(TIME_A_MOVE, key))
    return map(median, times)


def report():
    if not shutil.which("chromium"):
        print("\nThe browser is skipped: chromium is not on PATH.")
        return
    print(f"\n{'ms from a slider to the picture':45}{'ours':>8}{'anew':>8}  at most 100")
    with running_lab() as lab:
        for number, (name, scenario) in enumerate(SCENARIOS.items()):
            lab.write(f"bench{number}", NOTEBOOK.format(scenario=scenario))
            with lab.notebook(f"bench{number}", height=1800) as page:
                page.locator(PANEL).nth(1).wait_for()
                ours, anew = timed(page)
                verdict = "met" if ours <= 100 else "MISSED"
                print(f"{name:45}{ours:8.0f}{anew:8.0f}  {verdict}", flush=True)
