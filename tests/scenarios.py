"""Seeded random scenarios for the property tests."""

import json
import random

from hypothesis import strategies as st

import toolkit
from tests.support import annotated, budget, changed
from toolkit import build

randoms = st.integers(0, 2**32).map(random.Random)
ZONE = "topology.kubernetes.io/zone"
POLICIES = (None, "BestEffort", "Restricted", "SingleNUMANode")


def gang_objects(draw, *, finishes=True, gangs=5):
    """Gangs of identical pods and lone pods, with priorities, surplus and late arrivals."""
    nodes = [
        n
        for i in range(draw.randint(1, 3))
        for n in build.nodes(1, name=f"n{i}", cpu=draw.randint(2, 6))
    ]
    now, later = [], []
    for number in range(draw.randint(2, gangs)):
        pod = {"cpu": draw.choice([1, 1, 2]), "priority": draw.choice([0, 0, 5])}
        pod["duration"] = draw.choice([20, 50, 400]) if finishes else None
        size = draw.randint(1, 4)
        if draw.random() < 0.25:
            items = build.pods(f"p{number}", size, **pod)
        else:
            minimum, strict = draw.randint(1, size), draw.random() < 0.75
            items = build.gang(f"g{number}", size, min_member=minimum, strict=strict, **pod)
        for item in items:
            if draw.random() < 0.15:
                later.append(build.at(draw.choice([1, 10, 45, 500, 4321]), item))
            else:
                now.append(item)
    draw.shuffle(now)
    return [*nodes, *now, *later]


def numa_objects(draw):
    """Nodes of every topology and policy, with reserved CPUs, and pinned gangs that all finish."""
    objects = []
    for number in range(draw.randint(1, 4)):
        shape = {
            "sockets": draw.randint(1, 4),
            "cores": draw.randint(1, 3),
            "threads": draw.randint(1, 2),
        }
        bind = draw.choice([None, None, "FullPCPUsOnly", "SpreadByPCPUs"])
        node, topology = build.nodes(
            1,
            name=f"n{number}",
            memory="24Gi",
            ratio={"cpu": draw.choice([1, 1.1, 1.5, 2]), "memory": draw.choice([1, 1.2])},
            numa_policy=draw.choice(POLICIES),
            labels={"node.koordinator.sh/cpu-bind-policy": bind} if bind else {},
            **shape,
        )
        if draw.random() < 0.4:
            annotated(topology, "node.koordinator.sh/reservation", '{"reservedCPUs":"0"}')
        objects += node, topology
    for number in range(draw.randint(3, 8)):
        items = build.gang(
            f"g{number}",
            draw.randint(1, 3),
            cpu=draw.choice([1, 2, 2, 3, 4, 6]),
            memory=draw.choice(["1Gi", "5Gi"]),
            pinned=draw.choice([False, True, True, "FullPCPUs", "SpreadByPCPUs"]),
            duration=draw.choice([10, 30, 70]),
        )
        if draw.random() < 0.25:
            wish = json.dumps({"numaTopologyPolicy": draw.choice(POLICIES[1:])})
            for pod in items[1:]:
                annotated(pod, "scheduling.koordinator.sh/numa-topology-spec", wish)
        objects += items if draw.random() < 0.7 else [build.at(draw.choice([5, 20]), items)]
    return objects


gang_scenarios = randoms.map(lambda draw: toolkit.load(gang_objects(draw)))
numa_scenarios = randoms.map(lambda draw: toolkit.load(numa_objects(draw)))


def neighbourly_objects(draw):
    """Affinity, spreading, ports, shares of cards and workloads, on nodes that come and go."""
    nodes = [
        build.nodes(1, name=f"n{n}", cpu=draw.randint(3, 8), gpus=2, labels={ZONE: f"z{n % 2}"})[0]
        for n in range(draw.randint(2, 4))
    ]
    objects = list(nodes)
    for number in range(draw.randint(3, 7)):
        options = {"cpu": draw.randint(1, 3), "gpus": draw.choice([0, 0, 0.3, 0.6, 1])}
        options |= {"labels": {"app": draw.choice("abc")}, "duration": draw.choice([20, 90, 400])}
        make = draw.choice([build.pods, build.gang])
        items, rule = make(f"w{number}", draw.randint(1, 3), **options), _random_rule(draw)
        for pod in (item for item in items if item["kind"] == "Pod"):
            changed(pod, **rule)
        objects += items if draw.random() < 0.7 else [build.at(draw.choice([5, 50]), items)]
    if draw.random() < 0.5:
        objects.append(build.mpijob("mpi", 2, duration=60, wait_for_workers=True, min_available=2))
    if draw.random() < 0.5:
        objects += build.at(30, delete=nodes[0]), build.at(draw.choice([35, 700]), nodes[0])
    return objects


def _random_rule(draw):
    term = {"labelSelector": {"matchLabels": {"app": draw.choice("abc")}}}
    term["topologyKey"] = draw.choice([ZONE, "kubernetes.io/hostname"])
    required = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    spread = term | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return draw.choice(
        [
            {},
            {"spec__affinity": {"podAffinity": required}},
            {"spec__affinity": {"podAntiAffinity": required}},
            {"spec__topologySpreadConstraints": [spread]},
            {"spec__containers__0__ports": [{"hostPort": 80}]},
        ]
    )


neighbourly_scenarios = randoms.map(lambda draw: toolkit.load(neighbourly_objects(draw)))


def crowded_objects(draw):
    """Full nodes with pods of several priorities and rules, budgets, and some preemptors."""
    nodes = [
        build.nodes(1, name=f"n{n}", cpu=6, gpus=2, labels={ZONE: f"z{n % 2}"})[0]
        for n in range(draw.randint(1, 4))
    ]

    def pod(name, priorities, **options):
        options |= {"gpus": draw.choice([0, 0, 0, 1, share]), "labels": {"app": draw.choice("abc")}}
        (made,) = build.pods(
            name, cpu=draw.randint(1, 3), priority=draw.choice(priorities), **options
        )
        return changed(made, **_random_rule(draw) if draw.random() < 0.5 else {})

    share, names = draw.choice([0, 0.6]), [node["metadata"]["name"] for node in nodes]
    running = [
        pod(f"r{i}-{n}", [0, 1, 2, 5], node=n) for n in names for i in range(draw.randint(2, 4))
    ]
    pending = [pod(f"p{i}", [1, 3, 3, 9], duration=draw.choice([None, 30])) for i in range(5)]
    budgets = [budget(app, minAvailable=draw.randint(0, 3)) for app in "ab" if draw.random() < 0.5]
    return [*nodes, *running, *budgets, *pending[:4], build.at(10, pending[4])]


crowded_scenarios = randoms.map(lambda draw: toolkit.load(crowded_objects(draw)))
mixed_scenarios = gang_scenarios | numa_scenarios | neighbourly_scenarios | crowded_scenarios
