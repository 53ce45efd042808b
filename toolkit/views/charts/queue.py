"""The queue in the order in which it would be taken."""

from toolkit.run import Simulation
from toolkit.views.charts import shapes
from toolkit.views.charts.colours import Colours
from toolkit.views.charts.picture import Chart
from toolkit.views.charts.shapes import HATCHED, HOLLOW, SOLID, Box, clipped
from toolkit.views.report import short
from toolkit.views.summaries import gang_keys

STYLES = {"active": SOLID, "backoff": HATCHED, "parked": HOLLOW, "outside": HOLLOW}
SHOWN = 12


def queue_chart(run: Simulation) -> Chart:
    colours, lineup = Colours(gang_keys(run.scenario)), run.lineup()
    places = {place: [pod for pod, at in lineup if at == place] for place in STYLES}
    if not places["outside"]:
        del places["outside"]
    boxes = []
    for row, (place, pods) in enumerate(places.items()):
        for number, pod in enumerate(pods[:SHOWN], 1):
            hover = [short(pod.key), f"{place}, number {number}", f"priority {pod.priority}"]
            colour, text = colours(pod.gang.key if pod.gang else None), clipped(pod.pod.name, 14)
            boxes.append(Box(row, number - 0.47, 0.94, colour, STYLES[place], text, hover))
    state = f"{short(places['active'][0].key)} is next" if places["active"] else "none is active"
    names = [place + f": {len(pods):,}" * (len(pods) > SHOWN) for place, pods in places.items()]
    longest = min(max(4, *map(len, places.values())), SHOWN)
    x_axis = shapes.axis("place in the queue", longest + 0.5, 0.5) | {"dtick": 1, "showgrid": False}
    title = f"queue: {state if lineup else 'empty'}"
    return Chart(title, [shapes.bars(boxes)], x_axis, shapes.rows_axis(names), 26 * len(names))
