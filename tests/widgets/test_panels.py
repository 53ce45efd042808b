import gzip
import json
from datetime import UTC, datetime

import pytest

import toolkit
from tests.support import DUMPS
from toolkit import build


def test_the_playground_leaves_a_dump_as_it_was_given():
    scenario = toolkit.load(build.nodes(1, ratio=1.37), build.gang("a", 3, min_member=2))
    panel = toolkit.playground(scenario)
    assert panel.value.scenario is scenario
    assert (panel.controls["ratio"].value, panel.controls["min_member"].value) == (1.37, 2)


def test_each_gang_remembers_its_own_minimum():
    panel = toolkit.playground()
    panel.set(min_member=4)
    panel.set(gang="default/etl")
    assert panel.controls["min_member"].value == 4
    assert panel.set(min_member=2).value.gangs.minMember.to_dict() == {
        "default/db": 3,
        "default/train": 4,
        "default/etl": 2,
    }


def test_a_move_is_marked_in_the_picture():
    panel = toolkit.playground()
    panel.controls["min_member"].value = 5
    texts = json.loads(panel.children[2].figure)["data"][0]["text"]
    assert "▲ train-0" in texts and "▼ etl-0" in texts and "db-0" in texts


def test_an_error_is_shown_and_raised_and_then_clears():
    panel = toolkit.explore(lambda n: toolkit.example().with_min_member(n), n=[1, -1])
    with pytest.raises(toolkit.InputError):
        panel.set(n=-1)
    assert "min_member: expected" in panel.children[1].value
    panel.set(n=1)
    assert not panel.children[1].value


@pytest.mark.parametrize("controls", [{}, {"n": [1], "m": [1]}, {"n": 3}, {"n": []}, {"n": (5, 1)}])
def test_controls_are_checked_against_the_function(controls):
    with pytest.raises(toolkit.InputError):
        toolkit.explore(lambda n: toolkit.example(), **controls)


def test_the_scrubber_goes_back_as_well_as_forwards():
    panel = toolkit.scrub(
        toolkit.simulate(toolkit.example("hand-over"), "koordinator-fair"), by="decision"
    )
    frames = [repr(panel.set(decision=n)) for n in (5, 8, 5)]
    assert frames[0] == frames[2] != frames[1] and "held" in frames[0]


def test_the_clinic_reads_picked_files():
    panel, data = toolkit.clinic(), gzip.compress((DUMPS / "small.json").read_bytes())
    file = {
        "name": "dump.json.gz",
        "type": "",
        "size": len(data),
        "content": memoryview(data),
        "last_modified": datetime.now(UTC),
    }
    panel.set(files=(file,))
    assert panel.set(pending="default/wrong-zone").value.cause == "constraint"


def test_the_clinic_takes_a_path_and_keeps_what_it_had_after_a_bad_one():
    panel = toolkit.clinic()
    assert panel.set(path=str(DUMPS / "kueue.json")).value.cause == "quota"
    with pytest.raises(toolkit.InputError, match="nowhere"):
        panel.set(path="nowhere.json")
    assert panel.value is None
    assert panel.set(pending="ads/bids").value.gang == "ads/bids"
    assert len(panel.scenario.objects) == 48


def test_the_playground_drains_adds_scales_and_raises_quota():
    def running(**values):
        return panel.set(**values).value.pods.state.tolist().count("running")

    job = build.job("train", 6, queue="a", under="kueue", gpus=1)
    queue = build.queue("a", "kueue", gpus=4)
    panel = toolkit.playground(toolkit.load(build.nodes(2, gpus=4), queue, job))
    assert [running(), running(quota=16), running(replicas=12)] == [0, 6, 8]
    assert [running(more_nodes=1), running(drain="node-0")] == [12, 8]


@pytest.mark.parametrize("resource", ["cpu", "nvidia.com/gpu"])
def test_the_node_view_never_says_that_a_pod_fits_a_cordoned_node(resource):
    node = build.nodes(1, gpus=4)[0] | {"spec": {"unschedulable": True}}
    picture = toolkit.plot.node(
        toolkit.load(node, build.pods("p", gpus=2)), "node-0", resource=resource
    )
    assert "barred: were unschedulable" in picture.rows[0][0].key
    assert "✕" in str(picture.figure.data)
