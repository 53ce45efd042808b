"""Objects are read as kubectl and the API server read them."""

import gzip
import json
import zipfile

import pytest

import toolkit
from tests.support import annotated, changed, column, pods_of
from toolkit import build

GPU = "nvidia.com/gpu"
POD = """kind: Pod
metadata: {name: n, labels: {gpu: yes, rack: 010}}
spec:
  enableServiceLinks: no
  securityContext: {fsGroup: 0600}
  containers:
  - {name: c, resources: {requests: {cpu: 99}}, resources: {requests: {cpu: 1}}}
"""


def test_of_a_repeated_key_the_last_wins_with_a_note(tmp_path):
    (tmp_path / "a.yaml").write_text(POD)
    (tmp_path / "b.json").write_text(json.dumps(build.nodes(1)[0])[:-1] + ', "kind": "Node"}')
    result = toolkit.simulate(toolkit.load(tmp_path))
    assert result.pods.state.tolist() == ["running"]
    (note,) = [note for note in result.notes if "repeated key" in note]
    assert "a.yaml: resources on line 7" in note and "b.json: kind in {" in note


@pytest.mark.parametrize("suffix", ["yaml", "json"])
def test_octal_numbers_and_yes_and_no_keep_their_types(suffix, tmp_path):
    (tmp_path / "a.yaml").write_text(POD)
    toolkit.load(tmp_path / "a.yaml").save(path := tmp_path / f"saved.{suffix}")
    (pod,) = toolkit.load(path).objects
    assert pod["spec"]["enableServiceLinks"] is False
    assert pod["spec"]["securityContext"] == {"fsGroup": 0o600}
    assert pod["metadata"] == {"name": "n", "labels": {"gpu": "yes", "rack": "010"}}


def test_a_zip_loads_as_its_folder_would(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("x/b.json.gz", gzip.compress(json.dumps(build.pods("p")).encode()))
        archive.writestr("x/a.yaml", json.dumps(build.nodes(1)))
        for name in ("x/README.md", "x/.hidden.yaml", "__MACOSX/x/a.yaml"):
            archive.writestr(name, b"\0\xff")
    assert [item["kind"] for item in toolkit.load(path).objects] == ["Node", "Pod"]


@pytest.mark.parametrize("anonymise", [False, True])
def test_one_odd_object_of_a_dump_leaves_only_its_neighbours_unknown(anonymise, tmp_path):
    odd = changed(build.pods("odd", node="node-0")[0], status__phase="Hibernating")
    objects = build.nodes(2, cpu=1), odd, build.pods("p", 2)
    with pytest.raises(toolkit.InputError, match="phase"):
        toolkit.load(*objects)
    changed(odd, metadata__uid="1234")
    pods = pods_of(*objects)
    assert column(pods, "state") == {"p-0": "unknown", "p-1": "running"}
    assert "The Pod odd-0 cannot be read (status.phase" in pods["p-0"]["reason"]
    toolkit.load(*objects).save(path := tmp_path / "a.yaml", anonymise)
    assert toolkit.simulate(toolkit.load(path)).pods.state.tolist() == ["unknown", "running"]


@pytest.mark.parametrize(
    ("resources", "words"),
    [
        ({"limits": {GPU: "0.5"}}, f'limits[{GPU}]: Invalid value: "500m": must be an integer'),
        (
            {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}},
            "less than or equal to cpu limit of 1",
        ),
        ({"requests": {GPU: "1"}, "limits": {GPU: "2"}}, f"must be equal to {GPU} limit of 2"),
    ],
)
def test_what_the_api_server_refuses_does_not_run(resources, words):
    pod = changed(build.pods("p")[0], spec__containers__0__resources=resources)
    scenario = toolkit.load(build.nodes(1, gpus=4), pod)
    assert words in toolkit.simulate(scenario).pods.reason["default/p-0"]
    assert words in dict(toolkit.lint(scenario).findings)["default/p-0"]
    assert words in toolkit.explain(scenario, "p-0").message
    found = toolkit.diagnose(scenario, "p-0")
    assert words in found.explanation and not found.fixes


def test_a_new_gpu_pod_gets_the_toleration_only_where_the_dump_shows_that_it_would(tmp_path):
    taint = {"key": GPU, "value": "present", "effect": "NoSchedule"}
    node = changed(build.nodes(1, gpus=4)[0], spec__taints=[taint])
    old = changed(build.pods("old", gpus=1, node="node-0")[0], status__phase="Running")
    found = toolkit.diagnose(toolkit.load(node, old, build.pods("new", gpus=1)), "new-0")
    assert found.cause == "constraint" and "ExtendedResourceToleration" in found.explanation
    changed(old, spec__tolerations=[{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}])
    managed = toolkit.load(node, old).with_changes(build.pods("new", gpus=1) + build.pods("cpu"))
    managed.save(path := tmp_path / "a.yaml", anonymise=True)
    for same in (managed, toolkit.load(path)):
        assert toolkit.simulate(same).pods.state.tolist() == ["running", "running", "pending"]


def test_a_toleration_may_compare_numbers():
    node = changed(
        build.nodes(1)[0], spec__taints=[{"key": "sla", "value": "950", "effect": "NoSchedule"}]
    )
    pods = [
        changed(
            build.pods(name)[0],
            spec__tolerations=[{"key": "sla", "operator": name, "value": "900"}],
        )
        for name in ("Gt", "Lt")
    ]
    assert column(pods_of(node, pods), "state") == {"Gt-0": "running", "Lt-0": "pending"}


def test_a_gpu_fraction_is_a_share_of_a_card():
    pods = [annotated(pod, "gpu-fraction", "0.4") for pod in build.pods("p", 3)]
    cards = column(pods_of(build.nodes(1, gpus=1), pods), "cards")
    assert cards == {"p-0": [0], "p-1": [0], "p-2": None}


def test_lint_does_not_vouch_for_a_workload_that_it_skipped():
    other = {"apiVersion": "example.org/v1", "kind": "Thing", "metadata": {"name": "x"}}
    other["spec"] = {"template": build.pods("p")[0]}
    assert repr(toolkit.lint(toolkit.load([other]))).startswith("No finding, but 1 workload")
