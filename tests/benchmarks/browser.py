"""From a slider's move to the new picture, in a real JupyterLab, beside drawing it anew."""

import shutil
from statistics import median

from tests.browser.lab import PANEL, running_lab

MOVES = 7
# Both panels get the same results, simulated beforehand. The second displays a new figure.
NOTEBOOK = """
import ipywidgets, toolkit
from toolkit import build
scenario = {scenario}
results = [toolkit.simulate(scenario.with_cpu_ratio(1 + n / 4)) for n in range(9)]
for result in results:
    result.to_dict()
display(toolkit.explore(lambda n: results[n], n=range(9)))

slider, output = ipywidgets.IntSlider(max=8), ipywidgets.Output()
def anew(_):
    output.clear_output(wait=True)
    with output:
        display(toolkit.plot.cluster(results[slider.value]).figure)
slider.observe(anew, "value")
anew(None)
display(ipywidgets.VBox([slider, output]))
"""
SCENARIOS = {
    "a lesson": "toolkit.example()",
    "1,000 nodes, 5,000 pods": "toolkit.load(build.nodes(1000), build.pods('p', 5000, cpu=4))",
}
TIME_A_MOVE = """async panel => {
  const drawn = () => {
    const plot = panel.querySelector('.js-plotly-plot');
    return plot?.querySelector('.barlayer .point, .hm') && JSON.stringify(plot.data[0].x ?? plot.data[0].hovertext[0][0]);
  };
  const frame = () => new Promise(requestAnimationFrame);
  const before = drawn(), start = performance.now();
  panel.querySelector('.noUi-handle').dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowRight', bubbles: true}));
  while (!drawn() || drawn() === before) {
    if (performance.now() - start > 20000) throw new Error('the picture did not change');
    await frame();
  }
  await frame();
  return performance.now() - start;
}"""


def timed(page, panel):
    panel.scroll_into_view_if_needed()
    times = []
    for _ in range(MOVES):
        page.wait_for_timeout(700)
        times.append(panel.evaluate(TIME_A_MOVE))
    return median(times)


def report():
    if not shutil.which("chromium"):
        print("\nThe browser is skipped: chromium is not on PATH.")
        return
    print(f"\n{'ms from a slider to the picture':45}{'ours':>8}{'anew':>8}  at most a third")
    with running_lab() as lab:
        for number, (name, scenario) in enumerate(SCENARIOS.items()):
            lab.write(f"bench{number}", NOTEBOOK.format(scenario=scenario))
            with lab.notebook(f"bench{number}", height=1800) as page:
                page.locator(PANEL).nth(1).wait_for()
                ours, anew = (timed(page, page.locator(PANEL).nth(n)) for n in (0, 1))
            print(f"{name:45}{ours:8.0f}{anew:8.0f}  {'met' if 3 * ours <= anew else 'MISSED'}")
