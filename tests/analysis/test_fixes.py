"""What a fix may and may not do to a real cluster. tests/real runs the scripts."""

import os
import subprocess

import pytest
import yaml

import toolkit
from tests.support import DUMPS, changed, posix_only
from toolkit import build

GENTLE = toolkit.policy("koordinator", preemption=False)


def fixes(*sources, name="train", policy=GENTLE):
    found = toolkit.diagnose(toolkit.load(*sources), name, policy)
    return {fix.summary.split()[0]: fix for fix in found.fixes}


def owned(items, version, kind, name="train"):
    owner = {"apiVersion": version, "kind": kind, "name": name, "controller": True}
    return [changed(item, metadata__ownerReferences=[owner]) for item in items]


def tainted(key):
    return changed(build.nodes(1)[0], spec__taints=[{"key": key, "effect": "NoSchedule"}])


@pytest.mark.parametrize(
    "key",
    [
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/disk-pressure",
        "node.cloudprovider.kubernetes.io/uninitialized",
        "node-role.kubernetes.io/control-plane",
        "ToBeDeletedByClusterAutoscaler",
        "example.org/gpu-unhealthy",
    ],
)
def test_ill_health_is_never_tolerated(key):
    assert "Tolerate" in fixes(tainted("default-pool"), build.gang("train", 1))
    assert "Tolerate" not in fixes(tainted(key), build.gang("train", 1))


def test_a_ratio_and_machines_are_advice():
    found = fixes(build.nodes(1), build.gang("train", 2, cpu=10))
    assert "slo-controller-config" in found["Raise"].summary
    for fix in (found["Raise"], found["Add"]):
        assert fix.script() is None and "kind" not in yaml.safe_load(fix.yaml())


def test_no_ratio_where_koordinator_does_not_run():
    pod = changed(build.pods("train", cpu=20)[0], spec__schedulerName="default-scheduler")
    assert "Raise" not in fixes(build.nodes(1), pod, name="train-0")
    assert "Raise" in fixes(build.nodes(1, ratio=1.1), pod, name="train-0")


def test_each_says_whom_it_displaces():
    found = toolkit.diagnose(scenario := toolkit.example(), "train")
    before = toolkit.simulate(scenario)
    for fix in found.fixes:
        after = toolkit.simulate(scenario.with_changes(fix.apply, fix.delete))
        assert fix.displaces == list(toolkit.diff(before, after).stopped)
    assert found.fixes[0].displaces and "It displaces" in repr(found.fixes[0])


def test_a_pod_group_that_the_dump_lacks_is_not_made():
    pods = build.gang("train", 2)[1:]
    assert fixes(build.nodes(1), pods)["Create"].script().startswith("kubectl create")
    dumped = [changed(pod, status__phase="Pending") for pod in pods]
    found = toolkit.diagnose(toolkit.load(build.nodes(1), dumped), "train")
    assert (found.cause, found.fixes) == ("unknown", ()) and "toolkit dump" in found.explanation


def test_an_operators_pod_group_is_changed_through_its_job():
    group, *pods = owned(build.gang("train", 3, cpu=8), "batch.volcano.sh/v1alpha1", "Job", "big")
    assert fixes(build.nodes(1), group, pods, policy="volcano")["Lower"].script() == (
        "kubectl patch jobs.batch.volcano.sh/big --namespace=default --type=merge "
        """-p '{"spec":{"minAvailable":2}}'\n"""
    )


def test_an_owner_that_is_not_known_gets_advice():
    pods = owned(build.pods("train", cpu=20), "example.org/v1", "Notebook")
    fix = fixes(build.nodes(1), pods)["Ask"]
    assert fix.script() is None and "Notebook" in fix.cautions[0]


def test_a_jobs_pods_are_never_deleted_and_its_restarts_are_named():
    scenario = toolkit.load(DUMPS / "small.json")
    found = fixes(scenario.objects, name="ml/train", policy="kube")
    assert "replace --force" in found["Ask"].script() and "pods/" not in found["Ask"].script()
    assert found["Ask"].cautions == ["It restarts 1 running pod: ml/train-7mm4k"]
    victims = owned(build.pods("old", 2, cpu=8, node="node-0"), "batch/v1", "Job", "old")
    fix = fixes(build.nodes(1), victims, build.gang("train", 1, cpu=8, priority=1))["Suspend"]
    assert "delete" not in fix.script() and len(fix.displaces) == 2


def test_kueues_gate_is_left_alone():
    gates = [{"name": "kueue.x-k8s.io/admission"}]
    pod = changed(build.pods("train")[0], spec__schedulingGates=gates)
    assert not fixes(build.nodes(1), pod, name="train-0")


@pytest.mark.parametrize("name", ["a'; touch x; '", "$(touch x)", "--all", "a b"])
@posix_only
def test_a_name_reaches_kubectl_as_one_word(name, tmp_path):
    (tmp_path / "kubectl").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "kubectl").chmod(0o755)
    script = fixes(tainted("pool"), build.pods(name), name=f"{name}-0")["Tolerate"].script()
    path = {"PATH": f"{tmp_path}{os.pathsep}/bin"}
    done = subprocess.run(["/bin/sh", "-c", script], cwd=tmp_path, env=path, capture_output=True)
    assert done.stdout.decode().splitlines()[1] == f"pods/{name}-0"
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize("name", ["a\x15touch x", "a\n2. Delete everything"])
def test_a_control_character_gets_no_script_and_forges_no_line(name):
    old = build.pods(name, cpu=16, node="node-0")
    found = toolkit.diagnose(
        toolkit.load(build.nodes(1), old, build.gang("t", 1, priority=1)), "t", GENTLE
    )
    assert found.fixes[-1].summary.startswith("Remove") and found.fixes[-1].script() is None
    assert "\x15" not in repr(found) and "\n2. Delete" not in repr(found)


def test_a_fix_for_a_workload_starts_all_its_pods():
    pods = owned(build.pods("train", 3, cpu=10), "batch/v1", "Job")
    assert fixes(build.nodes(1), pods)["Add"].summary == "Add 2 nodes like node-0"
