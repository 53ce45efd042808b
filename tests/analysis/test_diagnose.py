import itertools

import pytest
from hypothesis import given, settings

import toolkit
from tests.scenarios import gang_objects, numa_objects, randoms
from tests.support import DUMPS, SCHEDULERS, changed
from toolkit import build

TAINT = [{"key": "pool", "value": "gpu", "effect": "NoSchedule"}]


GENTLE = toolkit.policy("koordinator", preemption=False)


def diagnosed(*sources, policy=GENTLE, name="train"):
    return toolkit.diagnose(toolkit.load(*sources), name, policy)


def summaries(found):
    return [fix.summary for fix in found.fixes]


def test_fragmentation_in_plain_words_with_the_smallest_fixes():
    nodes = (
        build.nodes(2, gpus=3),
        build.nodes(1, name="small", gpus=2),
        build.nodes(1, name="big", gpus=4),
    )
    found = diagnosed(
        *nodes, build.pods("old", gpus=4, node="big-0"), build.gang("train", 2, gpus=4, priority=5)
    )
    assert (found.cause, found.fit, found.first_misfit[0]) == (
        "fragmentation",
        0,
        "default/train-0",
    )
    assert found.explanation == "8 GPUs are free, but no node has more than 3; a pod needs 4."
    assert summaries(found) == [
        "Ask for nvidia.com/gpu 3 instead of 4 in each pod",
        "Add 2 nodes like big-0",
    ]


def test_a_shortage_of_cpu_has_every_kind_of_fix():
    running = build.pods("old", 2, cpu=2, node="node-0")
    found = diagnosed(build.nodes(2, cpu=8), running, build.gang("train", 4, cpu=4, priority=5))
    assert (found.cause, found.fit) == ("shortage", 3)
    assert summaries(found) == [
        "Lower minMember from 4 to 3",
        "Run 3 pods rather than 4, as one gang",
        "Ask for cpu 2 instead of 4 in each pod",
        "Raise the CPU ratio to 1.5 on 2 nodes, in the ConfigMap slo-controller-config",
        "Add 1 node like node-0",
        "Remove 2 pods of lower priority: default/old-0, default/old-1",
    ]


def test_pinned_cpus_count_at_their_amplified_cost():
    found = diagnosed(build.nodes(1, cores=4, ratio=2), build.gang("train", 3, cpu=6, pinned=True))
    assert found.explanation == "It needs 36 CPUs, and all nodes together have 32 free."


def test_a_missing_toleration():
    found = diagnosed(changed(build.nodes(1)[0], spec__taints=TAINT), build.mpijob("train", 2))
    assert found.cause == "constraint" and summaries(found) == ["Tolerate pool=gpu:NoSchedule"]
    assert [item["kind"] for item in found.fixes[0].apply] == ["MPIJob"]


@pytest.mark.parametrize(
    ("objects", "cause", "fix"),
    [
        (build.gang("train", 2), "none", None),
        (build.gang("train", 2)[1:], "undefined", "Create the PodGroup, with minMember 2"),
        (build.gang("train", 2, min_member=3), "members", "Lower minMember from 3 to 2"),
        (
            [build.mpijob("train", 2, wait_for_workers=True)],
            "members",
            "Lower minMember from 3 to 2",
        ),
        ([build.mpijob("train", 9, cpu=4)], "shortage", "Run 5 pods rather than 10, as one gang"),
    ],
)
def test_causes(objects, cause, fix):
    found = diagnosed(build.nodes(1, cpu=17), objects)
    assert found.cause == cause and (fix in summaries(found) if fix else not found.fixes)


def test_a_gang_rule_that_keeps_it_out():
    group, *pods = build.gang("train", 2)
    found = diagnosed(
        build.nodes(1), changed(group, spec__minResources={"cpu": 99}), pods, policy="coscheduling"
    )
    assert (found.cause, found.fit) == ("queue", 2) and "resource gap" in found.explanation
    assert "No fix was found" in repr(found)


@given(randoms)
def test_the_removal_is_the_fewest(draw):
    sizes = {
        (node, n): (draw.randint(1, 3), draw.randint(1, 3)) for node in range(2) for n in range(3)
    }
    running = [
        build.pods(f"old{node}{n}", cpu=cpu, memory=f"{gib}Gi", node=f"node-{node}")[0]
        for (node, n), (cpu, gib) in sizes.items()
    ]
    gang = build.gang("train", 3, cpu=4, memory="4Gi", priority=1)
    scenario = toolkit.load(build.nodes(2, cpu=9, memory="9Gi"), running, gang)

    def starts(victims):
        return toolkit.simulate(scenario.with_changes(delete=victims)).history.gangs[
            "default/train"
        ]["running"]

    fewest = next(n for n in range(7) if any(map(starts, itertools.combinations(running, n))))
    removals = [
        len(f.delete)
        for f in toolkit.diagnose(scenario, "train").fixes
        if f.summary.startswith("Remove")
    ]
    assert removals == ([fewest] if fewest else [])


@settings(max_examples=40)
@given(randoms)
def test_every_fix_starts_the_gang(draw):
    numa = draw.random() < 0.4
    scenario = toolkit.load(numa_objects(draw) if numa else gang_objects(draw, finishes=False))
    policy = (
        "koordinator"
        if numa
        else draw.choice(["kube", "koordinator", "volcano", "koordinator-fair"])
    )
    stuck = [
        job.key for job in toolkit.simulate(scenario, policy).history.jobs if job.start is None
    ]
    for name in stuck[:1]:
        for fix in toolkit.diagnose(scenario, name, policy).fixes:
            after = toolkit.simulate(scenario.with_changes(fix.apply, fix.delete), policy)
            assert next(job for job in after.history.jobs if job.key == name).start is not None


@pytest.mark.parametrize("policy", SCHEDULERS)
def test_the_pending_pods_of_a_real_dump(policy):
    scenario = toolkit.load(DUMPS / "small.json")
    causes = {
        name: toolkit.diagnose(scenario, name, policy).cause
        for name in ("wrong-zone", "no-toleration", "ml/train")
    }
    assert causes["wrong-zone"] == "constraint" and "none" not in causes.values()
