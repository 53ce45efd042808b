"""A secret planted in every place that can hold one is in nothing that is written or shown."""

import json

import pytest
import yaml
from click.testing import CliRunner

import toolkit
from tests.support import DUMPS, SCHEDULERS, changed, config
from toolkit import build
from toolkit.cli.commands import main

SECRET = "hunter2"
COPIES = ("kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original")


def planted(template):
    probe = {"exec": {"command": [SECRET]}}
    private = {"env": [{"name": SECRET, "value": SECRET}], "command": [SECRET], "args": [SECRET]}
    private |= {"envFrom": [{"prefix": SECRET}], "livenessProbe": probe}
    private["lifecycle"] = {"preStop": probe}
    template["spec"]["containers"][0] |= private
    for kind in ("initContainers", "ephemeralContainers"):
        template["spec"][kind] = [{"name": "other", "image": "task:1"} | private]
    template["spec"]["volumes"] = [{"name": "v", "csi": {"volumeAttributes": {"key": SECRET}}}]
    return annotated(template)


def annotated(item):
    metadata = item.setdefault("metadata", {})
    metadata["annotations"] = metadata.get("annotations", {}) | dict.fromkeys(COPIES, SECRET)
    metadata["managedFields"] = [{"fieldsV1": {SECRET: {}}}]
    return item


def objects():
    group, *pods = build.gang("train", 3, cpu=8, labels={"env": "prod"}, priority=5)
    old = planted(build.pods("old", cpu=4, node="node-0")[0])
    ended = {"terminated": {"message": SECRET}}
    old["status"] = {"message": SECRET, "containerStatuses": [{"name": "main", "lastState": ended}]}
    job = annotated(build.mpijob("mpi", 2, cpu=20))
    for role in job["spec"]["mpiReplicaSpecs"].values():
        planted(role["template"])
    kept = [
        {"apiVersion": "v1", "kind": kind, "metadata": {"name": "vault"}, "data": {"key": SECRET}}
        for kind in ("Secret", "ConfigMap")
    ]
    sealed = {"apiVersion": "example.org/v1", "kind": "Sealed", "spec": {"password": SECRET}}
    cron = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"}}
    cron["spec"] = {"jobTemplate": {"spec": {"template": planted(build.pods("x")[0])}}}
    extender = {"urlPrefix": f"https://me:{SECRET}@host", "tlsConfig": {"keyData": SECRET}}
    settings = config(pluginConfig=[{"name": "Mine", "args": {"token": SECRET}}])
    later = build.at(5, [planted(build.pods("late")[0]), *kept])
    return [
        annotated(build.nodes(1)[0]),
        *(annotated(group), *map(planted, pods), old, job),
        *(*kept, sealed, cron, settings | {"extenders": [extender]}, later),
    ]


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "given.json").write_text(json.dumps(objects()))
    return path


@pytest.mark.parametrize(
    "arguments",
    [
        "run",
        "run --json",
        "explain train-0 --json",
        "diagnose train",
        "diagnose train --json",
        "diagnose mpi --json",
        "diagnose train --fix 3",
        "lint --json",
        "compare --json --policy kube",
        "save -o -",
        "save -o - --anonymise",
    ],
)
def test_no_command_prints_it(path, arguments):
    outcome = CliRunner().invoke(main, [*arguments.split(), str(path)])
    assert outcome.exit_code == 0 and outcome.stdout and SECRET not in outcome.output


def test_no_fix_or_notebook_output_has_it(path):
    scenario = toolkit.load(path)
    found = [toolkit.diagnose(scenario, name) for name in ("train", "mpi")]
    fixes = [fix for diagnosis in found for fix in diagnosis.fixes]
    assert {raw["kind"] for fix in fixes for raw in fix.apply} >= {"Pod", "MPIJob", "Node"}
    result, panel = toolkit.simulate(scenario), toolkit.clinic(scenario)
    shown = [value._repr_html_() for value in (scenario, result, *found, *fixes)]
    shown += [(fix.apply, fix.yaml(), fix.script()) for fix in fixes]
    shown += result.events.to_string(), panel._repr_mimebundle_()
    assert SECRET not in repr(shown)


def test_a_saved_file_keeps_the_answers_and_is_no_manifest(path, tmp_path):
    (scenario := toolkit.load(path)).save(saved := tmp_path / "case.yaml")
    document, again = yaml.safe_load(saved.read_text()), toolkit.load(saved)
    assert document["kind"] == "Scenario" and "items" not in document
    assert again.objects[2]["metadata"]["labels"]["env"] == "prod"
    assert toolkit.simulate(again).to_dict()["pods"] == toolkit.simulate(scenario).to_dict()["pods"]


def test_an_error_does_not_quote_it(tmp_path):
    (path := tmp_path / "twice.json").write_text(f'{{"value": "{SECRET}", "value": "{SECRET}"}}')
    assert SECRET not in CliRunner().invoke(main, ["run", str(path)]).output


def test_anonymising_hides_kinds_keys_numbers_and_addresses(tmp_path):
    keys = ["node-role.kubernetes.io/payroll", "acme.kubernetes.io/x", "kubernetes.io/merger"]
    names = ["ec2-54-213-17-88", "host-2001-db8-85a3--7334", "acct-123456789012-20250301"]
    owner = {"apiVersion": "acme.io/v1", "kind": "Skunkworks", "name": "a", "controller": True}
    pods = [
        changed(pod, metadata__ownerReferences=[owner], spec__nodeSelector=dict.fromkeys(keys, ""))
        for name in names
        for pod in build.pods(name)
    ]
    scenario = toolkit.load(build.nodes(1, labels=dict.fromkeys(keys, "")), pods)
    scenario.save(path := tmp_path / "case.yaml", anonymise=True)
    text = path.read_text().partition("objects:")[2]
    private = "payroll acme merger Skunk 213 88 2001 7334 123456789012 20250301"
    assert [word for word in private.split() if word in text] == []
    assert set(toolkit.simulate(toolkit.load(path)).pods.state) == {"running"}


def test_anonymising_keeps_the_order_of_long_numbers(tmp_path):
    sizes = {"a": "16384", "b": "81920", "c": "143771", "d": "9000"}
    nodes = [build.nodes(1, name=name, labels={"memory": n})[0] for name, n in sizes.items()]
    term = {"matchExpressions": [{"key": "memory", "operator": "Gt", "values": ["40000"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    pod = changed(build.pods("worker")[0], spec__affinity={"nodeAffinity": required})
    toolkit.load(nodes, pod).save(path := tmp_path / "case.yaml", anonymise=True)
    verdicts = toolkit.explain(toolkit.load(path), "worker-0").to_dict()["nodes"]
    assert [node["fits"] for node in verdicts.values()] == [False, True, True, False]


@pytest.mark.parametrize("anonymise", [False, True])
@pytest.mark.parametrize("name", ["small", "storage", "kueue", "volcano", "koordinator"])
def test_saving_a_real_dump_changes_no_answer(name, anonymise, tmp_path):
    def answers(scenario, policy):
        pods = toolkit.simulate(scenario, policy).pods
        return pods.state.tolist(), pods.node.factorize()[0].tolist(), pods.cpuset.tolist()

    def diagnoses(scenario):
        waiting = toolkit.simulate(scenario).pods.query("state in ('pending', 'unknown')").index
        found = [toolkit.diagnose(scenario, pod) for pod in waiting]
        return [(d.cause, d.fit, [fix.summary.split()[0] for fix in d.fixes]) for d in found]

    (scenario := toolkit.load(DUMPS / f"{name}.json")).save(path := tmp_path / "x.json", anonymise)
    saved = toolkit.load(path)
    for policy in SCHEDULERS:
        assert repr(answers(saved, policy)) == repr(answers(scenario, policy))
    assert diagnoses(saved) == diagnoses(scenario)
