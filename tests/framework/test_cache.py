"""Every speed-up gives what the plain rules give."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

import toolkit
from tests.scenarios import neighbourly_objects, numa_objects, randoms
from tests.support import changed, column, pods_of, records
from toolkit import build, kernels
from toolkit.cluster import log
from toolkit.cluster.changes import Change
from toolkit.framework import cache, rows
from toolkit.framework.plugin import Check, Filter, Plugin
from toolkit.framework.profile import Rule, checks_of
from toolkit.model.reasons import Code, Reason
from toolkit.plugins import shortcut
from toolkit.schedulers.kube import queue


@given(draw=randoms)
def test_the_shortcut_equals_the_rules_that_it_covers(draw):
    def amounts(top):
        return {
            "cpu": f"{draw.choice([0, 1, draw.randint(1, top)])}m",
            "memory": draw.choice([0, 1, draw.randint(1, top << 28)]),
        }

    nodes = [
        build.nodes(
            1,
            name=f"n{n}",
            cpu=f"{draw.randint(1, 64000)}m",
            memory=draw.randint(1, 2**45),
            gpus=n % 3,
        )[0]
        for n in range(50)
    ]
    pods = [
        build.pods(
            f"p{n}",
            gpus=n % 2,
            node=f"n{draw.randrange(50)}-0" if n < 40 else None,
            **amounts(30000),
        )[0]
        for n in range(60)
    ]
    for pod in pods[::3]:
        pod["spec"]["containers"].append({"name": "padded"})
    weights = {
        "NodeResourcesFit": draw.randint(0, 3),
        "NodeResourcesBalancedAllocation": draw.randint(0, 3),
    }
    for item in draw.sample(nodes, 30):
        item["status"]["allocatable"] |= {"rdma/hca": "2", "pods": str(draw.randint(1, 3))}
    for pod in draw.sample(pods, 20):
        changed(pod, spec__containers__0__resources__limits={"rdma/hca": "1"})
    scenario, policy = toolkit.load(nodes, pods), toolkit.policy("kube").with_weights(**weights)
    quick, plain = (toolkit.Simulation(scenario, replace(policy, cached=c)) for c in (True, False))
    for key in list(quick.roster.pods)[40:]:
        row, wanted = (
            run.schedulers[0].moves.placer.cache.row(run.roster.pods[key]) for run in (quick, plain)
        )
        one_by_one = [0] * 50
        for first in range(0, 50, 10):
            quick.roster.cluster.touched.extend(range(first, first + 10))
            row.base.few(10, one_by_one)
        assert row.totals.tolist() == one_by_one == wanted.totals.tolist()


@pytest.mark.parametrize("seed", range(8))
def test_rows_that_catch_up_together_place_as_no_cache_does(seed, monkeypatch):
    draw, blocks, refresh = random.Random(seed), [], rows.Table.refresh
    monkeypatch.setattr(rows.Table, "refresh", lambda table: blocks.append(refresh(table)))
    monkeypatch.setattr(rows, "BLOCK", 7)
    monkeypatch.setattr(cache, "MAX_ROWS", 24)  # fewer than the shapes, so that rows are evicted
    nodes = [
        build.nodes(8, name=f"n{n}", cpu=draw.randint(8, 40), memory="48Gi", gpus=n % 3 * 4)
        for n in range(5)
    ]
    shapes = [
        {"cpu": draw.randint(0, 6), "memory": f"{draw.randint(0, 9)}Gi", "gpus": n % 4 // 2}
        for n in range(30)
    ]
    pods = [
        build.at(n, build.pods(f"p{n}", duration=draw.randint(50, 400), **draw.choice(shapes)))
        for n in range(600)
    ]
    resized = build.at(300, build.nodes(2, name="n1", cpu=64, gpus=8))
    scenario = toolkit.load(*nodes, *pods, resized)
    policy = toolkit.policy("kube").with_weights(NodeResourcesFit=1 + seed % 3)
    quick, plain = (
        [record for record in records(scenario, policy, cached=cached) if record[1] is log.STARTED]
        for cached in (True, False)
    )
    assert quick == plain
    assert len(blocks) > 10


def test_the_shortcut_catches_up_on_many_bookings_at_once():
    draw = random.Random(0)
    bound = [
        build.pods(f"old{n}", cpu=draw.randint(0, 3), node=f"node-{draw.randrange(60)}")
        for n in range(300)
    ]
    new = [build.pods(f"new{n}", 20, cpu=n + 1, memory="1Gi") for n in range(3)]
    later = build.at(5, [item for pods in bound[150:] + new[1:] for item in pods])
    scenario = toolkit.load(build.nodes(60, cpu=16), *bound[:150], new[0], later)
    assert records(scenario, "kube") == records(scenario, "kube", cached=False)


def one_zone_objects(draw):
    """Where the twin of the choice of a zone applies."""
    nodes = [
        build.nodes(
            1, name=f"n{n}", sockets=2, cores=draw.randint(2, 6), memory="24Gi",
            ratio=draw.choice([1, 1.5, 2]), numa_policy="SingleNUMANode",
        )
        for n in range(4)
    ]  # fmt: skip
    sizes = [
        {"cpu": draw.choice([2, 4, 6]), "memory": f"{draw.randint(1, 9)}Gi"} for _ in range(14)
    ]
    pods = [build.pods(f"p{n}", pinned=n % 3 > 0, **size) for n, size in enumerate(sizes)]
    return [item for items in nodes + pods for item in items]


def twin_verdicts(scenario):
    """(rule, filter or score, by the twin, by the vector) for each pod, on each node.

    Each side has checks of its own, since a score may read what its filter has left behind.
    """
    result = toolkit.simulate(scenario, until=10)
    replay = result.replay().advance(result.end)
    plugins, nodes = replay.placer.rules.plugins, np.flatnonzero(replay.cluster.nodes.present)
    for pod in replay.pods.values():
        for (rule, own), (_, vector) in zip(checks_of(plugins, pod), checks_of(plugins, pod)):
            feasible = nodes
            for first, second in zip(own.filters, vector.filters):
                passes = second.passes(feasible)
                if first.one:
                    yield rule.name, "filter", [first.one(n) for n in feasible], passes.tolist()
                else:
                    first.passes(feasible)
                feasible = feasible[passes]
            if own.score and own.score.one and len(feasible):
                points = vector.score.points(feasible).tolist()
                yield rule.name, "score", [own.score.one(n) for n in feasible], points


def test_every_scalar_twin_equals_its_vector_rule():
    answers = Counter()
    for seed in range(60):
        for make in (numa_objects, neighbourly_objects, one_zone_objects):
            for name, part, twin, vector in twin_verdicts(toolkit.load(make(random.Random(seed)))):
                assert twin == vector, (make.__name__, seed, name, part)
                answers.update((name, part, answer) for answer in twin)
    for name in ("NodeResourcesFit", "GpuCards", "NodeNUMAResource"):
        assert answers[name, "filter", True] > 50 and answers[name, "filter", False] > 50
    for name in ("NodeResourcesFit", "NodeResourcesBalancedAllocation", "NodeNUMAResource"):
        assert len([key for key in answers if key[:2] == (name, "score")]) > 20


@pytest.mark.parametrize(
    ("user", "kernel", "wrong"),
    [
        (shortcut, "least_allocated", lambda *given: 100 - kernels.least_allocated(*given)),
        (
            shortcut,
            "balance_of_two",
            lambda *full: 900 - 9 * kernels.balance_of_two(*full),
        ),
        (queue, "queue_order", lambda keys: kernels.queue_order(keys)[::-1]),
    ],
)
def test_a_default_run_rests_on_the_public_kernels(user, kernel, wrong, monkeypatch):
    nodes = (
        build.nodes(1, name="a", cpu=4, memory="4Gi"),
        build.nodes(1, name="b", cpu=2, memory="64Gi"),
        build.nodes(1, name="c", cpu=8, memory="8Gi"),
    )
    objects = *nodes, build.pods("p", 4, cpu=2, memory="2Gi")
    before = column(pods_of(*objects, policy="kube"), "node")
    assert getattr(user, kernel) is getattr(kernels, kernel)
    monkeypatch.setattr(user, kernel, wrong)
    assert column(pods_of(*objects, policy="kube"), "node") != before


class OpenNamespaces(Plugin):
    """A local rule that reads an object which is neither a node nor a pod."""

    reads_labels = True
    changes = frozenset({Change.OBJECT})

    def check(self, pod):
        exists = pod.pod.namespace in self.cluster.of_kind("Namespace")
        reason = Reason("OpenNamespaces", Code.FORBIDDEN, "no such namespace")
        return Check(Filter.fixed(np.full(self.cluster.size, exists), reason))


@pytest.mark.parametrize("name", ["kube", "koordinator", "volcano", "fifo"])
def test_the_changes_that_a_rule_declares_drop_its_rows_and_wake_its_pods(name):
    base = toolkit.policy(name)
    policy = replace(base, rules=(*base.rules, Rule("OpenNamespaces", OpenNamespaces)))
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}
    pods = pods_of(build.nodes(1), build.pods("p"), build.at(20, namespace), policy=policy)
    assert pods["p-0"]["start"] == 20
