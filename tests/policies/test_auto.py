"""Under `auto` each pod goes to the scheduler that it names."""

import pickle

import pytest

import toolkit
from tests.support import annotated, changed, column, config, pods_of
from toolkit import build

VOLCANO_GANG = "scheduling.k8s.io/group-name"


def named(scheduler, items):
    return [changed(i, spec__schedulerName=scheduler) if i["kind"] == "Pod" else i for i in items]


def volcano_gang(name, size, **options):
    group = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup"}
    group |= {"metadata": {"name": name}, "spec": {"minMember": size}}
    return [
        group,
        *[annotated(pod, VOLCANO_GANG, name) for pod in build.pods(name, size, **options)],
    ]


@pytest.mark.parametrize(
    ("objects", "schedulers"),
    [
        (build.gang("g", 2), ["koordinator"]),
        (volcano_gang("g", 2), ["volcano"]),
        (named("default-scheduler", build.gang("g", 2)), ["kube"]),
        (named("scheduler-plugins-scheduler", build.pods("p")), ["coscheduling"]),
        (named("koord-scheduler", build.pods("p")) + build.pods("q"), ["kube", "koordinator"]),
        ([*named("mine", build.pods("p")), config(schedulerName="mine")], ["kube"]),
    ],
)
def test_a_result_says_which_schedulers_ran(objects, schedulers):
    result = toolkit.simulate(toolkit.load(build.nodes(1), objects))
    assert result.to_dict()["schedulers"] == schedulers
    assert repr(result).startswith(" + ".join(schedulers) + " at 0 s")
    assert set(result.pods.state) == {"running"}


def two_schedulers():
    partial, whole = build.gang("partial", 3, cpu=2, duration=50), volcano_gang("whole", 2, cpu=2)
    return toolkit.load(build.nodes(1, cpu=5), partial, named("volcano", whole))


def test_two_schedulers_share_a_cluster():
    result = toolkit.simulate(two_schedulers())
    assert result.pods.start.tolist() == [0, 0, 50, 100, 100]
    assert "once minAvailable is satisfied" in result.at(60).pods.reason["default/whole-0"]
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert toolkit.scrub(result).set(time=100).value.pods.state.tolist()[-2:] == ["running"] * 2


def test_a_named_policy_takes_every_pod():
    assert toolkit.simulate(two_schedulers(), "volcano").pods.start.dropna().tolist() == [0, 0]


def test_what_is_changed_in_auto_holds_for_each_scheduler():
    def not_first(pod, nodes):
        return nodes.name != "node-0"

    objects = build.nodes(2), build.pods("a"), named("volcano", build.pods("b"))
    pods = pods_of(*objects, policy=toolkit.policy().with_filter(not_first))
    assert column(pods, "node") == {"a-0": "node-1", "b-0": "node-1"}


@pytest.mark.parametrize(
    ("name", "advice"), [("volcan", "is volcano meant"), ("kai", "choose a policy")]
)
def test_the_pods_of_a_stranger_are_unknown(name, advice):
    pods = pods_of(build.nodes(1), named(name, build.pods("a")), build.pods("b"), policy="auto")
    assert column(pods, "state") == {"a-0": "unknown", "b-0": "running"}
    assert advice in pods["a-0"]["reason"]


def test_a_doubt_about_one_scheduler_spares_the_pods_of_another():
    extended = config(schedulerName="mine") | {"extenders": [{"filterVerb": "filter"}]}
    pods = pods_of(
        build.nodes(1), extended, named("mine", build.pods("a")), build.pods("b"), policy="auto"
    )
    assert column(pods, "state") == {"a-0": "unknown", "b-0": "running"}


@pytest.mark.parametrize(
    ("objects", "finding"),
    [
        (named("default-scheduler", volcano_gang("g", 2)), "name default-scheduler, and so go"),
        (volcano_gang("g", 2) + named("volcano", build.pods("p")), "name no scheduler, though"),
        (named("volcano", build.gang("g", 2)), "volcano does not read"),
        (named("volcano", volcano_gang("g", 2)), None),
        (volcano_gang("g", 2), None),
    ],
)
def test_lint_finds_a_gang_that_its_scheduler_ignores(objects, finding):
    texts = [text for _, text in toolkit.lint(toolkit.load(objects)).findings]
    assert [finding in text for text in texts] == [True] * bool(finding)


def test_a_pod_counts_in_every_workload_above_it():
    def apps(kind, name, **metadata):
        spec = {"replicas": 1, "template": {"spec": build.pods("x")[0]["spec"]}}
        return {
            "apiVersion": "apps/v1",
            "kind": kind,
            "metadata": {"name": name, **metadata},
            "spec": spec,
        }

    def owner(kind, name):
        return [{"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": True}]

    pod = changed(
        build.pods("web-1-a", cpu=99)[0], metadata__ownerReferences=owner("ReplicaSet", "web-1")
    )
    middle = apps("ReplicaSet", "web-1", ownerReferences=owner("Deployment", "web"))
    scenario = toolkit.load(build.nodes(1), apps("Deployment", "web"), middle, pod)
    assert toolkit.simulate(scenario).workloads.pending.to_dict() == {
        "default/deployment.apps/web": 1,
        "default/replicaset.apps/web-1": 1,
    }
    assert toolkit.diagnose(scenario, "deployment.apps/web").cause == "shortage"
