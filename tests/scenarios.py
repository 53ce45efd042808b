"""Seeded random scenarios for the property tests."""

import json
import random

from hypothesis import strategies as st

import toolkit
from tests.support import annotated
from toolkit import build

randoms = st.integers(0, 2**32).map(random.Random)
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
