"""Controllers over time. The conformance cases cover what each makes at first."""

import toolkit
from tests.support import changed, column, pods_of
from toolkit import build


def template(**options):
    pod = build.pods("x", **options)[0]
    return {"metadata": {"annotations": pod["metadata"].get("annotations")}, "spec": pod["spec"]}


def workload(version, kind, **spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "w"}, "spec": spec}


def test_a_deployment_scales_and_replaces_a_deleted_pod():
    sizes = [workload("apps/v1", "Deployment", replicas=n, template=template()) for n in (3, 2)]
    events = build.at(10, delete=[{"kind": "Pod", "name": "w-0"}]), build.at(20, sizes[1])
    pods = pods_of(build.nodes(1), sizes[0], *events)
    assert [(pod["state"], pod["start"]) for pod in pods.values()] == [
        ("deleted", 10),  # the replacement is the newest, and so goes first
        ("running", 0),
        ("running", 0),
    ]


def test_a_job_owes_only_the_completions_that_are_left():
    job = workload("batch/v1", "Job", parallelism=2, completions=5, template=template(duration=10))
    assert list(
        column(pods_of(build.nodes(1), changed(job, status__succeeded=2)), "start").values()
    ) == [0, 0, 10]


def test_a_job_that_has_ended_adds_nothing():
    job = workload("batch/v1", "Job", template=template())
    assert (
        pods_of(
            build.nodes(1), changed(job, status__conditions=[{"type": "Failed", "status": "True"}])
        )
        == {}
    )


def test_an_ordered_stateful_set_stops_at_the_first_that_does_not_fit():
    ordered = workload(
        "apps/v1", "StatefulSet", replicas=9, ordinals={"start": 5}, template=template()
    )
    assert column(pods_of(build.nodes(1, cpu=2), ordered), "state") == {
        "w-5": "running",
        "w-6": "running",
        "w-7": "pending",
    }


def test_two_kinds_of_one_name_both_get_their_pods():
    both = [
        workload(version, kind, template=template())
        for version, kind in (("apps/v1", "Deployment"), ("batch/v1", "Job"))
    ]
    assert list(pods_of(build.nodes(1), both)) == ["w-0", "w-0-job"]


def test_a_volcano_task_waits_for_those_it_depends_on():
    tasks = [
        {"name": "b", "replicas": 1, "template": template(), "dependsOn": {"name": ["a"]}},
        {"name": "a", "replicas": 1, "template": template()},
    ]
    job = workload("batch.volcano.sh/v1alpha1", "Job", minAvailable=1, tasks=tasks)
    assert column(pods_of(job, build.at(7, build.nodes(1)), policy="volcano"), "start") == {
        "w-a-0": 7,
        "w-b-0": 7,
    }


def test_volcano_reads_a_minimum_from_any_owner():
    owner = workload("apps/v1", "Deployment", replicas=3, template=template())
    owner["metadata"]["annotations"] = {"scheduling.volcano.sh/group-min-member": "3"}
    scenario = toolkit.load(build.nodes(1, cpu=2), owner)
    assert [
        toolkit.metrics(toolkit.simulate(scenario, p))["started"] for p in ("volcano", "kube")
    ] == [0, 2]
