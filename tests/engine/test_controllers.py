"""What controllers do about lost pods, and the gangs that their order keeps from forming."""

import pytest

import toolkit
from toolkit import build

POD = {"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "1"}}}]}}


def workload(api, kind, spec, **metadata):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": "w", **metadata}, "spec": spec}


def ray(**workers):
    groups = [{"groupName": "g", "template": POD, **workers}]
    spec = {"headGroupSpec": {"template": POD}, "workerGroupSpecs": groups}
    return workload("ray.io/v1", "RayCluster", spec)


def restarted(item, lost, cpu=16):
    loss = build.at(5, delete=[{"kind": "Pod", "name": lost}])
    pods = toolkit.simulate(toolkit.load(build.nodes(1, cpu=cpu), item, loss)).pods
    return {key.removeprefix("default/") for key in pods.index[pods.start == 5]}


def test_a_ray_replica_restarts_as_a_whole():
    hosts = {"w-g-worker-1-0", "w-g-worker-1-1"}
    assert restarted(ray(replicas=2, numOfHosts=2), "w-g-worker-1-0") == hosts
    assert restarted(ray(replicas=2), "w-g-worker-1") == {"w-g-worker-1"}


def test_too_many_ray_hosts_are_refused():
    with pytest.raises(toolkit.InputError, match="more than the limit"):
        toolkit.load(ray(replicas=10**9, numOfHosts=2))


@pytest.mark.parametrize(
    ("policy", "cpu", "with_leader"),
    [
        ("RecreateGroupOnPodRestart", 2, True),
        ("RecreateGroupAfterStart", 3, True),
        ("RecreateGroupAfterStart", 2, False),
        ("None", 3, False),
    ],
)
def test_a_lost_worker_takes_its_leader_as_the_policy_says(policy, cpu, with_leader):
    group = {"size": 3, "restartPolicy": policy, "workerTemplate": POD}
    spec = {"leaderWorkerTemplate": group}
    item = workload("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", spec)
    assert ("w-0" in restarted(item, "w-0-1", cpu)) == with_leader


@pytest.mark.parametrize(
    ("cause", "order", "annotations"),
    [
        ("InOrder", "InOrder", {}),
        ("exclusive-topology", "AnyOrder", {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}),
    ],
)
def test_lint_names_the_order_that_keeps_a_gang_from_forming(cause, order, annotations):
    member = {"metadata": {"labels": {"scheduling.x-k8s.io/pod-group": "w"}}, **POD}
    job = {"spec": {"parallelism": 2, "completions": 2, "template": member}}
    spec = {
        "replicatedJobs": [{"name": name, "template": job} for name in "ab"],
        "startupPolicy": {"startupPolicyOrder": order},
    }
    job_set = workload("jobset.x-k8s.io/v1alpha2", "JobSet", spec, annotations=annotations)
    group = workload("scheduling.x-k8s.io/v1alpha1", "PodGroup", {"minMember": 4})
    assert cause in str(toolkit.lint(toolkit.load(build.nodes(2), group, job_set)))
