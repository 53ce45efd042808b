from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import toolkit
from tests.scenarios import randoms
from tests.support import column, needs_traces, pods_of
from toolkit import build

PACKING = ("random", "best-fit", "dot-product", "gpu-packing", "gpu-clustering", "fgd")


def test_a_share_must_fit_on_one_card_and_a_whole_gpu_needs_an_idle_one():
    pods = (
        build.pods("big", 2, gpus=0.7),
        build.pods("half", gpus=0.5),
        build.pods("whole", gpus=1),
        build.pods("bit", gpus=0.3),
    )
    cards = column(pods_of(build.nodes(1, gpus=2), *pods), "cards")
    assert cards == {"big-0": [0], "big-1": [1], "half-0": None, "whole-0": None, "bit-0": [0]}


@given(randoms, st.sampled_from([*PACKING, "koordinator", "easy"]))
def test_no_card_is_ever_overfull(draw, policy):
    sizes = [draw.choice([0, 0.2, 0.5, 0.7, 1, 2]) for _ in range(25)]
    pods = [
        build.pods(f"p{n}", gpus=size, duration=draw.randint(1, 5)) for n, size in enumerate(sizes)
    ]
    result = toolkit.simulate(toolkit.load(build.nodes(2, gpus=2), *pods), policy)
    assert set(result.pods.state) == {"finished"}
    for time in range(int(result.time)):
        used = Counter()
        for size, pod in zip(sizes, result.at(time).to_dict()["pods"].values()):
            used.update({(pod["node"], card): min(size, 1) for card in pod["cards"] or ()})
        assert max(used.values(), default=0) <= 1 + 1e-9


def test_a_packing_curve_follows_the_demand_until_the_cluster_is_full():
    scenario = toolkit.load(build.nodes(25, cpu=64, gpus=8), build.pods("p", 10, gpus=0.5))
    curve = toolkit.pack(scenario, "best-fit").to_dict()["allocated"]
    assert len(curve) == 131 and curve[50] == pytest.approx(50, abs=0.3) and curve[130] == 100
    with pytest.raises(toolkit.InputError, match="pack needs"):
        toolkit.pack(toolkit.example())


@needs_traces
@pytest.mark.parametrize(
    ("policy", "published"), list(zip(PACKING, (87.47, 93.08, 90.85, 92.00, 91.88, 95.39)))
)
def test_two_seeds_come_near_the_published_figure(policy, published):
    trace = toolkit.load_trace("alibaba-2023-gpu-nodes")
    ours = sum(toolkit.pack(trace, policy, seed).allocated[130] for seed in range(2)) / 2
    assert ours == pytest.approx(published, abs=1)
