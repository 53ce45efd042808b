"""The four seams, and the baselines that are written with them."""

import numpy as np
import pytest
from hypothesis import given

import toolkit
from tests.scenarios import randoms
from tests.support import changed, column, pods_of
from toolkit import build

GPU = "nvidia.com/gpu"
KUBE = toolkit.policy("kube")


def spare_gpu_nodes(pod, nodes):
    return np.where((nodes.free(GPU) > 0) & (pod.request(GPU) == 0), 0, 100)


def fullest(pod, nodes):
    """Out of range on a node where the pod does not fit."""
    return 100 - 100 * (nodes.free("cpu") - pod.request("cpu")) / nodes.allocatable("cpu")


def test_explain_shows_a_function_by_its_name():
    def not_small(pod, nodes):
        return nodes.label("size") != "small"

    nodes = (
        build.nodes(1, name="gpu", gpus=1),
        build.nodes(1),
        build.nodes(1, name="s", labels={"size": "small"}),
    )
    mine = KUBE.with_score(spare_gpu_nodes, weight=2).with_filter(not_small)
    found = toolkit.explain(toolkit.load(*nodes, build.pods("p")), "p-0", mine).to_dict()
    assert (found["best"], found["nodes"]["node-0"]["scores"]["spare_gpu_nodes"]) == ("node-0", 100)
    assert found["nodes"]["s-0"]["reasons"] == ["node(s) didn't pass not_small"]


@given(randoms)
def test_a_cached_function_places_as_an_uncached_one(draw):
    pods = [
        build.pods(f"p{n}", cpu=draw.randint(1, 5), duration=draw.randint(1, 9)) for n in range(40)
    ]
    plain, cached = (
        pods_of(build.nodes(6, cpu=8), *pods, policy=KUBE.with_score(fullest, weight=9, cached=c))
        for c in (False, True)
    )
    assert plain == cached


def test_only_a_declared_function_is_cached():
    def count(pod, nodes):
        seen.append(len(nodes))
        return np.zeros(len(nodes))

    for cached, nodes_seen in ((False, 5 * 100), (True, 100 + 4)):
        seen = []
        pods_of(build.nodes(100), build.pods("p", 5), policy=KUBE.with_score(count, cached=cached))
        assert sum(seen) == nodes_seen


def test_a_cached_function_may_read_labels():
    def own_node(pod, nodes):
        return nodes.name == pod.labels["node"]

    pods = [build.pods(f"p{n}", labels={"node": f"node-{n}"}) for n in (1, 0)]
    placed = pods_of(build.nodes(2), *pods, policy=KUBE.with_filter(own_node, cached=True))
    assert column(placed, "node") == {"p1-0": "node-1", "p0-0": "node-0"}


@pytest.mark.parametrize(
    "policy", ["kube", "koordinator", "koordinator-fair", "coscheduling", "volcano", "fifo"]
)
def test_an_order_applies_under_every_scheduler(policy):
    def small_gangs_first(queue):
        return -queue.priority, queue.min_member, queue.created

    mine = toolkit.policy(policy).with_order(small_gangs_first)
    pods = pods_of(
        build.nodes(1, cpu=3), build.gang("big", 3), build.gang("small", 2), policy=mine, until=0
    )
    assert pods["small-1"]["state"] == "running"


def faulty(*arguments):
    raise KeyError("oops")


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (KUBE.with_score(faulty), "the score faulty raised KeyError"),
        (KUBE.with_filter(faulty, cached=True), "the filter faulty raised"),
        (KUBE.with_order(faulty), "the order faulty raised"),
        (KUBE.with_scheduler(faulty), "the scheduler faulty raised"),
        (
            KUBE.with_score(lambda pod, nodes: 50),
            r"<lambda> must return one value for each node, shape \(4,\)",
        ),
        (KUBE.with_score(lambda pod, nodes: nodes.free("cpu")), "from 0 to 100, not 16000"),
        (KUBE.with_score(lambda pod, nodes: np.full(len(nodes), np.nan)), "not nan"),
        (KUBE.with_filter(lambda pod, nodes: nodes.free("cpu")), "must return booleans"),
        (KUBE.with_filter(lambda pod, nodes: pod.name, cached=True), "cannot read `name`"),
        (KUBE.with_order(lambda queue: queue.priority[:1]), "must return keys of shape"),
    ],
)
def test_a_faulty_function_is_named(policy, message):
    with pytest.raises(toolkit.InputError, match=message):
        toolkit.simulate(toolkit.example(), policy)


def random_jobs(draw):
    """On 3 nodes of 4 GPUs: (arrival, pods, GPUs of each, duration), oldest first."""
    arrivals = sorted(draw.randint(0, 60) for _ in range(14))
    return [
        (arrival, draw.randint(1, 3), draw.choice([1, 1, 2, 4]), draw.randint(1, 40))
        for arrival in arrivals
    ]


def starts(jobs, policy):
    gangs = [
        build.at(t, build.gang(f"j{n}", size, gpus=gpus, duration=d))
        for n, (t, size, gpus, d) in enumerate(jobs)
    ]
    result = toolkit.simulate(toolkit.load(build.nodes(3, gpus=4), gangs), policy)
    return [job.start // 10**6 for job in result.history.jobs], result


@given(randoms)
def test_fifo_never_overtakes(draw):
    times, _ = starts(random_jobs(draw), "fifo")
    assert times == sorted(times)


def test_sjf_takes_the_shortest_and_easy_backfills():
    jobs = [(0, 2, 4, 30), (1, 3, 4, 20), (2, 1, 4, 50), (3, 1, 4, 10)]
    assert [starts(jobs, policy)[0] for policy in ("fifo", "sjf", "easy")] == [
        [0, 30, 50, 50],
        [0, 30, 50, 3],
        [0, 30, 50, 3],
    ]


@given(randoms)
def test_easy_never_delays_the_head_of_the_queue(draw):
    """A job starts no later than what was running when it became the head would have allowed."""
    jobs = random_jobs(draw)
    times, result = starts(jobs, "easy")
    lives = [job.lives for job in result.history.jobs]
    for number, (arrival, size, gpus, _) in enumerate(jobs):
        head_from = max([arrival, *times[:number]])
        ahead = [n for n in range(len(jobs)) if n < number or (n > number and times[n] < head_from)]
        held = [(life.node, jobs[n][2], times[n] + jobs[n][3]) for n in ahead for life in lives[n]]
        for promised in range(head_from, 1000):
            free = [
                4 - sum(g for node, g, end in held if node == n and end > promised)
                for n in range(3)
            ]
            if sum(room // gpus for room in free) >= size:
                break
        assert times[number] <= promised


def test_a_second_reservation_leaves_the_first_in_force():
    def reserving(count):
        def decide(instant):
            waiting = [job for job in instant.jobs if job.name.startswith("default/big")]
            for job in [job for job in waiting if not instant.start(job)][:count]:
                instant.reserve(job)
            for job in instant.jobs:
                instant.start(job)

        return toolkit.policy("kube").with_scheduler(decide)

    def pool(name, first_end):
        def own(items):
            return [changed(item, spec__nodeSelector={"pool": name}) for item in items]

        return [
            *build.nodes(1, name=name, cpu=4, labels={"pool": name}),
            *build.pods(f"old-{name}", cpu=2, node=f"{name}-0", duration=first_end),
            *own(build.pods(f"big-{name}", cpu=4, duration=10)),
            *own(build.pods(f"small-{name}", cpu=2, duration=500)),
        ]

    def starts(count):
        pods = pods_of(pool("a", 100), pool("b", 200), policy=reserving(count))
        return pods["big-a-0"]["start"], pods["big-b-0"]["start"]

    assert [starts(0), starts(1), starts(2)] == [(500, 500), (100, 500), (100, 200)]
