"""The real schedulers' faults are reproduced, found and explained; and their dumps are answered."""

import pytest

import toolkit
from tests.cases.test_cases import CASES
from tests.support import DUMPS, changed
from toolkit import build, plot

GPU = "nvidia.com/gpu"


def found(kind, *sources, policy, **options):
    findings = toolkit.simulate(toolkit.load(*sources), policy, **options).to_dict()["findings"]
    (finding,) = [finding for finding in findings if finding["kind"] == kind]
    return finding


def queue(name, **spec):
    version = "scheduling.volcano.sh/v1beta1"
    return {"apiVersion": version, "kind": "Queue", "metadata": {"name": name}, "spec": spec}


def in_queue(name, size, team="default", min_resources=None, **pod):
    group, *pods = build.gang(name, size, **pod)
    return [changed(group, spec__queue=team, spec__minResources=min_resources), *pods]


def test_a_stranded_pod():
    old = build.pods("old", cpu=8, node="node-0", duration=60)
    objects = build.nodes(1, cpu=8), old, build.gang("a", 3, min_member=2)
    finding = found("stranded", *objects, policy="koordinator")
    assert (
        finding["details"]["pods"] == ["default/a-2"] and "Make those pods again" in finding["text"]
    )


def test_a_gang_that_has_given_up_beside_free_room():
    objects = build.nodes(1, cpu=2), build.gang("a", 3), build.at(60, build.nodes(1, name="new"))
    finding = found("gave up", *objects, policy="coscheduling")
    assert (finding["time"], finding["until"]) == (60, 330)


@pytest.mark.parametrize("policy", ["koordinator", "coscheduling"])
def test_victims_of_a_gang_that_never_starts(policy):
    old = [build.pods(f"old{n}", cpu=4, node=f"node-{n}") for n in range(2)]
    objects = build.nodes(2, cpu=4), *old, build.gang("a", 3, cpu=4, priority=9)
    assert len(found("killed in vain", *objects, policy=policy)["details"]["victims"]) == 2


def test_evictions_that_never_end_are_cut_off():
    template = build.pods("web", cpu=4)[0]
    spec = {"replicas": 2, "template": template}
    web = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
    objects = build.nodes(2, cpu=4), web, build.at(10, build.gang("a", 3, cpu=4, priority=9))
    assert found("endless evictions", *objects, policy="koordinator")["gangs"] == ["default/a"]


def test_shares_too_small_for_any_gang():
    gangs = [in_queue(name, 6, name, gpus=1) for name in "ab"]
    scenario = toolkit.load(build.nodes(1, gpus=8), [queue("a"), queue("b")], *gangs)
    result = toolkit.simulate(scenario, "volcano")
    assert result.findings.kind.tolist().count("small share") == 2
    assert result.queues.loc["a", GPU].tolist() == [0, 4, 8]
    diagnosis = toolkit.diagnose(scenario, "a", "volcano")
    assert diagnosis.cause == "quota" and "may hold 4 GPUs" in diagnosis.explanation
    capped = toolkit.simulate(scenario.with_quota("b", {GPU: 2}), "volcano")
    assert capped.to_dict()["queues"]["a"]["used"][GPU] == 6


def test_an_admitted_job_that_keeps_others_out():
    stuck = in_queue("stuck", 1, min_resources={"cpu": 16}, cpu=16)
    changed(stuck[1], spec__nodeSelector={"pool": "none"})
    objects = build.nodes(1, cpu=16), stuck, in_queue("late", 1, min_resources={"cpu": 8})
    details = found("kept out", *objects, policy="volcano")["details"]
    assert details == {"by": ["default/stuck"], "jobs": ["default/late"]}


def test_lint_warns_of_a_timeout_of_zero_and_of_gpus_under_limits_alone():
    scenario = toolkit.load(
        build.mpijob("mpi", 2), build.gang("g", 2), build.gang("z", 2, timeout=0)
    )
    warned = [
        gang for gang, text in toolkit.lint(scenario, "koordinator-fair").findings if "0 s" in text
    ]
    assert warned == ["default/mpi", "default/z"]
    assert not [text for _, text in toolkit.lint(scenario, "koordinator").findings if "0 s" in text]
    template = changed(build.pods("t")[0], spec__containers__0__resources={"limits": {GPU: 1}})
    job = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "j"}}
    job["spec"] = {"tasks": [{"name": "t", "replicas": 1, "template": template}]}
    assert "only under limits" in toolkit.lint(toolkit.load(job)).findings[0][1]


def test_queues_over_time_as_a_table_and_a_picture():
    late = build.at(50, in_queue("b", 4, "<b>", gpus=1, duration=100))
    objects = [queue("a"), queue("<b>")], in_queue("a", 4, "a", gpus=1, duration=100), late
    result = toolkit.simulate(toolkit.load(build.nodes(1, gpus=8), *objects), "volcano")
    steps = result.queues_over_time.query("resource == @GPU and queue == '<b>'")
    assert dict(zip(steps.time, steps.used)) == {0: 0, 50: 4, 100: 4, 150: 0}
    assert "<b>" not in {trace.name for trace in plot.queues(result).figure.data}


@pytest.mark.parametrize(
    ("job", "cause", "words"),
    [
        ("research/pretrain", "quota", "room to admit"),
        ("vision/finetune", "quota", "other jobs claim 2 GPUs"),
        ("interns/sweep", "quota", "is Closing"),
        ("speech/tts", "quota", "its share by weight"),
        ("research/eval", "fragmentation", "16 GPUs are free"),
        ("vision/segment", "constraint", "nvidia.com/gpu.product=NVIDIA-A100 "),
        ("research/preprocess", "members", "It needs"),
        ("research/llm", "none", "started"),
    ],
)
def test_what_waits_in_volcanos_dump(job, cause, words):
    diagnosis = toolkit.diagnose(toolkit.load(DUMPS / "volcano.json"), job)
    assert (diagnosis.cause, words in diagnosis.explanation) == (cause, True), diagnosis.explanation


def real_messages(scenario):
    return {
        f"{pod['metadata']['namespace']}/{pod['metadata']['name']}": condition.get("message")
        for pod in scenario.objects
        if pod["kind"] == "Pod" and "nodeName" not in pod["spec"]
        for condition in pod["status"].get("conditions", [{}])
    }


def test_the_pending_pods_of_volcanos_dump_get_the_real_messages():
    scenario = toolkit.load(DUMPS / "volcano.json")
    result, real = toolkit.simulate(scenario), real_messages(scenario)
    pending = result.pods.query("state == 'pending'").reason

    def stable(message):
        return message.partition(" to gpu-")[0].partition(". Origin")[0]

    assert {k: stable(m) for k, m in pending.items()} == {k: stable(m) for k, m in real.items()}
    reasons = result.workloads.reason
    assert reasons["research/job.batch.volcano.sh/pretrain"].endswith(f"overused {GPU}")
    assert reasons["vision/job.batch.volcano.sh/finetune"].endswith(f"insufficient {GPU}")


def test_what_waits_in_koordinators_dump():
    scenario = toolkit.load(DUMPS / "koordinator.json")
    result, real = toolkit.simulate(scenario), real_messages(scenario)
    pending = result.pods.query("state == 'pending'").reason
    for key in ("db/pg-3", "web/front-2"):
        assert pending[key] == real[key]
    started = real.keys() - set(pending.index)
    assert started and all(
        any(key in note for note in result.notes if "stranded" in note) for key in started
    )
    causes = {
        "finetune": "fragmentation",
        "huge": "shortage",
        "half": "members",
        "orphan": "undefined",
    }
    assert {name: toolkit.diagnose(scenario, f"ml/{name}").cause for name in causes} == causes


@pytest.mark.parametrize("anonymise", [False, True])
@pytest.mark.parametrize("family", ["volcano", "koordinator/"])
def test_saving_keeps_every_answer(tmp_path, family, anonymise):
    def outcome(scenario, policy):
        return (
            toolkit.simulate(scenario, policy, 400)
            .pods[["state", "start"]]
            .fillna(-1)
            .to_numpy()
            .tolist()
        )

    for case in (c for c in CASES if c["name"].startswith(family) and "objects" in c):
        scenario = toolkit.load(case["objects"])
        scenario.save(tmp_path / "case.json", anonymise=anonymise)
        again = toolkit.load(tmp_path / "case.json")
        assert outcome(again, case["policy"]) == outcome(scenario, case["policy"]), case["name"]
