"""What applying and deleting objects does: to pods that wait, to nodes, and to namesakes."""

import pytest

import toolkit
from tests.support import SCHEDULERS, changed, column, config, pods_of
from toolkit import build
from toolkit.model.reasons import Code, Reason

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
every_scheduler = pytest.mark.parametrize("policy", [*SCHEDULERS, "easy"])


def near(app, items):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": HOST}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    return [changed(i, spec__affinity=affinity) if i["kind"] == "Pod" else i for i in items]


@every_scheduler
@pytest.mark.parametrize("make", [build.pods, build.gang])
@pytest.mark.parametrize("arrival", [0, 20])
def test_a_pod_starts_soon_after_the_partner_that_it_must_be_near(policy, make, arrival):
    partner = build.pods("db", labels={"app": "db"})
    pods = pods_of(
        build.nodes(2), near("db", make("web", 2)), build.at(arrival, partner), policy=policy
    )
    assert arrival <= pods["web-0"]["start"] <= arrival + 2
    assert pods["web-0"]["node"] == pods["web-1"]["node"] == pods["db-0"]["node"]


@every_scheduler
def test_a_running_pod_that_is_labelled_anew_can_be_that_partner(policy):
    before, after = (build.pods("db", labels={"app": app}, node="node-1") for app in ("x", "db"))
    objects = build.nodes(2), before, near("db", build.pods("web")), build.at(20, after)
    assert pods_of(*objects, policy=policy)["web-0"]["start"] == 20


def spread_out(items):
    rule = {"labelSelector": {"matchLabels": {"app": "s"}}, "topologyKey": ZONE, "maxSkew": 1}
    rule["whenUnsatisfiable"] = "DoNotSchedule"
    return [changed(item, spec__topologySpreadConstraints=[rule]) for item in items]


@every_scheduler
@pytest.mark.parametrize("cure", ["a peer starts", "the empty zone goes"])
def test_a_pod_that_would_skew_its_spread_is_woken_too(policy, cure):
    nodes = [
        build.nodes(1, name=z, cpu=cpu, labels={ZONE: z})[0] for z, cpu in (("a", 8), ("b", 1))
    ]
    pods = spread_out(build.pods("p", 2, cpu=2, labels={"app": "s"}))
    peer = build.pods("peer", labels={"app": "s"}, node="b-0")
    event = build.at(20, peer) if cure == "a peer starts" else build.at(20, delete=nodes[1:])
    starts = column(pods_of(nodes, pods, event, policy=policy), "start")
    assert (starts["p-0"], starts["p-1"]) == (0, 20)


@pytest.mark.parametrize("policy", ["coscheduling", "koordinator-fair", "koordinator-legacy"])
def test_a_pod_that_only_waits_on_a_deleted_node_queues_again(policy):
    first, second = build.nodes(1, name="a", cpu=10), build.nodes(2, name="b", cpu=10)
    gang = build.gang("g", 11, strict=False)
    events = build.at(5, delete=first), build.at(8, second)
    result = toolkit.simulate(toolkit.load(first, gang, *events), policy)
    assert result.at(4).gangs.waiting.tolist() == [10]
    assert set(result.at(6).pods.state) == {"pending"}
    assert set(result.pods.state) == {"running"}
    assert result.history.lives[0].runs[0] == (0, 0, None, 5_000_000)


def test_a_node_that_a_what_if_deletes_takes_its_pods_and_diff_says_so():
    nodes = build.nodes(2)
    pods = [build.pods(name, node=f"node-{number}") for number, name in enumerate("ab")]
    before = toolkit.load(nodes, *pods)
    results = map(toolkit.simulate, (before, before.with_changes(delete=nodes[:1])))
    assert toolkit.diff(*results).stopped == ("default/a-0",)
    replaced = before.with_changes(apply=nodes[:1], delete=nodes[:1])
    assert toolkit.simulate(replaced).pods.state.tolist() == ["running"] * 2


def test_a_running_pod_that_is_applied_again_keeps_its_card():
    first = build.pods("a", gpus=0.5, node="node-0", duration=10)
    second = build.pods("b", gpus=0.6, node="node-0")
    objects = build.nodes(1, gpus=2), first, second, build.at(20, second)
    assert [pods_of(*objects, until=t)["b-0"]["cards"] for t in (5, 30)] == [[1], [1]]


def namesake_jobs():
    template = {"spec": build.pods("x")[0]["spec"]}
    batch = {"apiVersion": "batch/v1", "spec": {"parallelism": 2, "template": template}}
    task = {"name": "w", "replicas": 3, "template": template}
    volcano = {"apiVersion": "batch.volcano.sh/v1alpha1", "spec": {"tasks": [task]}}
    return [job | {"kind": "Job", "metadata": {"name": "j"}} for job in (batch, volcano)]


def running(scenario, policy="volcano"):
    return toolkit.simulate(scenario, policy).pods.state.tolist().count("running")


@pytest.mark.parametrize("policy", ["kube", "koordinator", "volcano"])
def test_a_batch_job_and_a_volcano_job_may_share_a_name(policy):
    jobs = namesake_jobs()
    scenario = toolkit.load(build.nodes(1), jobs)
    assert running(scenario, policy) == 5
    for job, left in zip(jobs, (3, 2)):
        assert running(scenario.with_changes(delete=[job]), policy) == left
        assert running(scenario.with_changes(build.at(5, delete=[job])), policy) == left


def test_the_dumped_pods_of_one_job_do_not_stand_for_its_namesake():
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "j", "controller": True}
    pod = changed(build.pods("j-abc", node="node-0")[0], metadata__ownerReferences=[owner])
    assert running(toolkit.load(build.nodes(1), namesake_jobs(), pod)) == 2 + 3


def test_a_reference_that_fits_both_is_refused():
    scenario, both = toolkit.load(namesake_jobs()), {"kind": "Job", "name": "j"}
    for change in ({"delete": [both]}, {"apply": build.at(5, delete=[both])}):
        with pytest.raises(toolkit.InputError, match="give its apiVersion"):
            scenario.with_changes(**change)


def test_podgroups_of_two_api_groups_may_share_a_name():
    ours = build.gang("g", 2)
    group = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup"}
    group |= {"metadata": {"name": "g"}, "spec": {"minMember": 5}}
    annotations = {"scheduling.k8s.io/group-name": "g"}
    theirs = [changed(pod, metadata__annotations=annotations) for pod in build.pods("v", 3)]
    scenario = toolkit.load(build.nodes(1), ours, group, theirs)
    gangs = toolkit.simulate(scenario).gangs[["minMember", "members", "running"]]
    other = "default/g.scheduling.volcano.sh"
    assert gangs.T.to_dict("list") == {"default/g": [2, 2, 2], other: [5, 3, 0]}
    assert running(scenario.with_min_member(3, other), "koordinator") == 5
    assert running(scenario.with_changes(build.at(0, delete=[group])), "koordinator") == 2


def test_a_pod_that_is_interrupted_comes_back_with_the_time_that_it_has_left():
    nodes = build.nodes(2, cpu=1)
    cordoned = changed(build.nodes(1, cpu=1)[0], spec__unschedulable=True)
    run = toolkit.Simulation(
        toolkit.load(nodes, build.pods("p", duration=100), build.at(30, cordoned))
    )
    run.agenda.run_until(30_000_000)
    run.roster.interrupt(run.roster.pods["default/p-0"], Reason("", Code.REJECTED, "evicted"))
    run.agenda.until = None
    result = run.run()
    runs = [(r.node, r.start / 1e6, r.end / 1e6) for r in result.history.lives[0].runs]
    assert runs == [(0, 0, 30), (1, 30, 100)]
    assert toolkit.metrics(result)["utilisation"] == pytest.approx(0.5)


def test_a_configuration_does_not_override_with_weights():
    plugins = {"score": {"enabled": [{"name": "NodeResourcesFit", "weight": 7}]}}
    scenario = toolkit.load(build.nodes(1), build.pods("p"), config(plugins=plugins))
    policies = toolkit.policy("kube"), toolkit.policy("kube").with_weights(NodeResourcesFit=2)
    weights = [
        toolkit.explain(scenario, "p-0", own).weights["NodeResourcesFit"] for own in policies
    ]
    assert weights == [7, 2]


def test_a_subclass_shows_itself_as_its_base_does():
    class Mine(toolkit.Simulation):
        pass

    assert repr(Mine(toolkit.example())) == repr(toolkit.Simulation(toolkit.example()))
