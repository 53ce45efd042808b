import pytest

import toolkit
from tests.support import DUMPS, annotated, changed
from toolkit import build


def stateful_set(**spec):
    group, pod = build.gang("train", 1, min_member=3)
    template = {"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]}
    head = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "train"}}
    return [group, head | {"spec": {"replicas": 3, "template": template, **spec}}]


def in_group_with_a_stranger():
    group, *pods = build.gang("train", 2)
    return [annotated(group, "gang.scheduling.koordinator.sh/groups", '["default/gone"]'), *pods]


def for_volcano():
    group, *pods = build.gang("train", 1)
    return [group, changed(pods[0], spec__schedulerName="volcano")]


@pytest.mark.parametrize(
    ("objects", "policy", "text"),
    [
        (build.gang("train", 2, min_member=3), None, "minMember is 3, but it has only 2 pods"),
        ([build.mpijob("train", 2, min_available=9)], None, "minMember is 9"),
        ([build.mpijob("train", 2, wait_for_workers=True)], None, "set minAvailable to 2"),
        (stateful_set(), None, "podManagementPolicy"),
        (build.gang("train", 2)[1:], None, "there is no PodGroup default/train"),
        (
            build.gang("train", 2),
            "volcano",
            "volcano does not read pod-group.scheduling.sigs.k8s.io",
        ),
        (build.gang("train", 2), "kube", "reads no gang label"),
        ([build.mpijob("train", 2)], "koordinator", "does not read scheduling.x-k8s.io/pod-group"),
        (for_volcano(), None, "volcano does not read"),
        (in_group_with_a_stranger(), None, "[default/gone] doesn't exists"),
        (
            [
                changed(build.gang("train", 1)[0], apiVersion="scheduling.x-k8s.io/v1alpha1"),
                build.gang("train", 1)[1],
            ],
            None,
            "but this one is",
        ),
    ],
)
def test_a_gang_that_can_never_form(objects, policy, text):
    ((gang, found),) = toolkit.lint(toolkit.load(objects), policy).findings
    assert gang == "default/train" and text in found


@pytest.mark.parametrize(
    ("source", "policy"),
    [
        (build.gang("train", 200, gpus=8), "koordinator"),
        (stateful_set(podManagementPolicy="Parallel"), None),
        ([build.mpijob("train", 2, cpu=500)], "coscheduling"),
        ([build.mpijob("train", 2, wait_for_workers=True, min_available=2)], None),
        (
            [
                changed(
                    build.mpijob("train", 2), spec__runPolicy={"schedulingPolicy": {"queue": "q"}}
                )
            ],
            "volcano",
        ),
        (DUMPS / "small.json", None),
    ],
)
def test_sound_manifests_have_no_finding(source, policy):
    assert toolkit.lint(toolkit.load(source), policy).findings == ()
