import json

import pytest

import toolkit
from tests.support import DUMPS
from toolkit import build, plot
from toolkit.views.charts.picture import PLOTLY_MIME

NASTY = "<b>$x$<img src=x onerror=alert(1)>"
SCENARIOS = {
    "empty": lambda: toolkit.load([]),
    "no nodes": lambda: toolkit.load(build.gang("a", 2)),
    "no pods": lambda: toolkit.load(build.nodes(2)),
    "dump": lambda: toolkit.load(DUMPS / "small.json"),
    "timed": lambda: toolkit.example("hand-over"),
    "many jobs": lambda: toolkit.synthetic_trace(150),
    "many nodes": lambda: toolkit.load(build.nodes(300), build.pods("p", 400, cpu=9)),
}


def drawn(picture):
    return picture._repr_mimebundle_()[PLOTLY_MIME]


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_view_and_widget_takes_any_scenario(name):
    scenario = SCENARIOS[name]()
    result = toolkit.simulate(scenario)
    for view in (plot.cluster, plot.gantt, plot.utilisation, plot.queue):
        for given in (scenario, result):
            assert view(given).figure.layout.xaxis.title.text  # plotly has checked the figure
            json.dumps(drawn(view(given)), allow_nan=False)
    for panel in (
        toolkit.playground(scenario),
        toolkit.scrub(result),
        toolkit.scrub(result, by="decision"),
    ):
        assert f"{result.policy.name} at" in repr(panel)
    assert len(repr(result)) < 5000 and "<b" not in repr(scenario)


@pytest.mark.parametrize(
    ("nodes", "pods", "kind", "boxes"),
    [(2, 6, "bar", 8), (50, 1000, "bar", 100), (5000, 100, "heatmap", None)],
)
def test_the_cluster_picture_changes_its_level_of_detail(nodes, pods, kind, boxes):
    trace = drawn(plot.cluster(toolkit.load(build.nodes(nodes, cpu=32), build.gang("g", pods))))[
        "data"
    ][0]
    assert trace["type"] == kind and (boxes is None or len(trace["x"]) == boxes)


def test_a_gang_keeps_its_colour_and_states_differ_by_more_than_colour():
    gangs = build.in_turns(
        *[build.gang(name, 3, strict=False, duration=9, timeout=5) for name in "ab"]
    )
    result = toolkit.simulate(toolkit.load(build.nodes(1, cpu=4), gangs), "koordinator-fair")
    cluster, gantt = (
        drawn(picture)["data"][0] for picture in (plot.cluster(result.at(6)), plot.gantt(result))
    )
    colours = {
        c
        for t in (cluster, gantt)
        for h, c in zip(t["hovertext"], t["marker"]["color"])
        if h.startswith("a-") and "running" in h
    }
    looks = {
        h.split("<br>")[1].split()[0]: (w, p)
        for h, w, p in zip(gantt["hovertext"], gantt["width"], gantt["marker"]["pattern"]["shape"])
    }
    assert len(colours) == 1 and len(set(looks.values())) == len(looks) == 3


def test_names_stay_text_everywhere():
    scenario = toolkit.load(
        build.nodes(1, name=NASTY, cores=2), build.gang(NASTY, 9, min_member=1, pinned=True)
    )
    result, explanation = toolkit.simulate(scenario), toolkit.explain(scenario, f"{NASTY}-0")
    pictures = [view(result) for view in (plot.cluster, plot.gantt, plot.queue)]
    for picture in (*pictures, plot.node(result, f"{NASTY}-0"), plot.scores(explanation)):
        text = json.dumps(drawn(picture))
        assert "&lt;b&gt;" in text and "<img" not in text and "$" not in text
    for value in (result, explanation, toolkit.diagnose(scenario.with_min_member(9), NASTY)):
        assert "&lt;img" in value._repr_html_() and "<img" not in value._repr_html_()


def test_the_node_view_widens_pinned_cpus_and_outlines_the_pending_pod():
    nodes = build.nodes(1, ratio=1.5, numa_policy="SingleNUMANode")
    data = drawn(
        plot.node(
            toolkit.load(nodes, build.pods("db", cpu=4, pinned=True), build.pods("big", cpu=13)),
            "node-0",
        )
    )["data"]
    assert dict(zip(data[0]["text"], data[0]["x"]))["db-0: 4×1.5=6"] == 6
    assert [text for trace in data[1:] for text in trace.get("text", ())] == [
        "big-0: 13 ✕",
        "big-0: 13 ✕",
        "big-0: 13",
    ]


@pytest.mark.parametrize("cpus", range(1, 9))
@pytest.mark.parametrize("pinned", [False, True])
def test_a_node_never_draws_a_pending_pod_as_fitting_and_explains_an_overdrawn_zone(cpus, pinned):
    scenario = toolkit.load(
        build.nodes(1, sockets=2, cores=4, ratio=2.5, numa_policy="SingleNUMANode"),
        build.pods("db", 2, cpu=4, pinned=True),
        build.pods("web", 2, cpu=3),
        build.pods("new", cpu=cpus, pinned=pinned),
    )
    result = toolkit.simulate(scenario)
    chart = toolkit.plot.node(result, "node-0").rows[0][0]
    crosses = sum("✕" in "".join(trace.get("text", ())) for trace in chart.traces)
    assert (crosses >= 2) == (result.pods["state"]["default/new-0"] == "pending")
    assert ("let in by its raw CPUs" in chart.key) == (pinned and cpus in (3, 4))


def test_the_picture_of_the_scores_has_the_totals_of_their_table():
    scenario = toolkit.load(build.nodes(2), build.pods("old", node="node-0"), build.pods("new"))
    found = toolkit.explain(scenario, "new-0", "kube")
    captions = toolkit.plot.scores(found).figure.data[1].text
    assert [int(own.split()[0]) for own in captions] == [n["total"] for n in found.nodes.values()]
