"""Volumes and claimed devices, beyond what the recorded cases hold."""

import json

import pytest
from hypothesis import given

import toolkit
from tests.scenarios import randoms
from tests.storage import (
    DRIVER,
    claim,
    device_claim,
    device_class,
    devices,
    random_storage,
    storage_class,
    using,
    volume,
)
from tests.support import DUMPS, SCHEDULERS, changed, column, pods_of
from toolkit import build
from toolkit.formats.fields import Field
from toolkit.formats.kinds.devices import read_device
from toolkit.model.storage import cel


def real_messages():
    pods = [
        o for o in json.loads((DUMPS / "storage.json").read_text())["items"] if o["kind"] == "Pod"
    ]
    return {
        "{namespace}/{name}".format(**pod["metadata"]): pod["status"]["conditions"][0]["message"]
        for pod in pods
        if "nodeName" not in pod["spec"]
    }


def test_each_pending_pod_of_a_real_dump_gets_the_real_message():
    pods, messages = toolkit.simulate(toolkit.load(DUMPS / "storage.json")).pods, real_messages()
    assert len(messages) == 10
    for key, message in messages.items():
        assert pods.state[key] == "pending" and pods.reason[key] == message


def test_diagnose_names_the_claim():
    scenario = toolkit.load(DUMPS / "storage.json")
    found = {key: toolkit.diagnose(scenario, key) for key in real_messages()}
    assert {diagnosis.cause for diagnosis in found.values()} == {"storage"}
    assert found["shop/importer"].explanation == (
        'It cannot have imports: persistentvolumeclaim "imports" not found.'
    )


@pytest.mark.parametrize("anonymise", [False, True])
def test_a_saved_dump_gives_the_same_answers(anonymise, tmp_path):
    def answers(scenario):
        pods = toolkit.simulate(scenario).pods
        return pods.state.tolist(), [r for r in pods.reason.dropna() if r[25].isdigit()]

    (scenario := toolkit.load(DUMPS / "storage.json")).save(path := tmp_path / "a.yaml", anonymise)
    assert answers(toolkit.load(path)) == answers(scenario) and len(answers(scenario)[1]) == 7
    assert ("example.com" in path.read_text()) != anonymise


@pytest.mark.parametrize("policy", [*SCHEDULERS, "easy"])
@given(draw=randoms)
def test_no_volume_or_device_has_two_owners(policy, draw):
    nodes = build.nodes(3, cpu=4, labels={"topology.kubernetes.io/zone": "a"})
    objects, ask = random_storage(draw, [node["metadata"]["name"] for node in nodes], "x")
    for number in range(5):
        items = build.gang(f"g{number}", draw.randint(1, 3), duration=draw.choice([10, 50]))
        objects += items[0], *[made for pod in items[1:] for made in ask(pod)]
    result = toolkit.simulate(toolkit.load(nodes, objects), policy, until=200)
    for time in (0, 10, 60):
        state = result.at(time)
        claims, pods = state.to_dict()["claims"], state.history.pods
        volumes = [own["volume"] for own in claims.values() if own.get("volume")]
        assert len(set(volumes)) == len(volumes)
        taken = [name for own in claims.values() for name in own.get("devices", ())]
        assert len(set(taken)) == len(taken)
        for life in (life for life in pods.values() if life.state == "running"):
            keys = [part.claim_of(life.pod.key) for part in (*life.pod.mounts, *life.pod.claims)]
            assert all(claims[key].get("volume") or claims[key]["devices"] for key in keys)


@pytest.mark.parametrize("policy", SCHEDULERS[1:])
def test_a_gang_that_fails_leaves_the_volume_free(policy):
    group, *members = build.gang("big", 2)
    objects = [storage_class("local"), volume("only", "local", 10, "node-0"), group]
    for pod, name in zip(members, "ab"):
        objects += claim(name, "local", 5), using(pod, claims=[name])
    late = build.at(700, [claim("c", "local", 5), using(build.pods("small")[0], claims=["c"])])
    result = toolkit.simulate(toolkit.load(build.nodes(1), objects, late), policy, until=1500)
    assert result.claims.volume.dropna().to_dict() == {"default/c": "only"}


def test_a_deleted_claim_stays_while_it_is_used_and_its_volume_is_spent():
    own = claim("data", "local", 5)
    objects = [storage_class("local"), volume("only", "local", 10, "node-0"), own]
    objects.append(using(build.pods("a", duration=50)[0], claims=["data"]))
    events = (
        build.at(10, delete=[own]),
        build.at(60, [own, using(build.pods("b")[0], claims=["data"])]),
    )
    result = toolkit.simulate(toolkit.load(build.nodes(1), objects, *events))
    assert [len(result.at(time).claims) for time in (20, 55)] == [1, 0]
    assert "didn't find available persistent volumes" in result.pods.reason["default/b-0"]


def test_disks_clash_on_a_node_unless_both_only_read():
    def mounting(name, read_only):
        disk = {"name": "d", "iscsi": {"iqn": "one", "readOnly": read_only}}
        return changed(build.pods(name)[0], spec__volumes=[disk])

    pods = pods_of(build.nodes(1), mounting("a", True), mounting("b", True), mounting("c", False))
    assert column(pods, "state") == {"a-0": "running", "b-0": "running", "c-0": "pending"}
    assert "no available disk" in pods["c-0"]["reason"]


def with_gpus(selector, count=1, on_node=2):
    wanted = device_claim("gpus", "gpu", count, selector)
    pod = using(build.pods("p")[0], device_claims=["gpus"])
    return (
        build.nodes(1),
        device_class("gpu", DRIVER),
        devices("node-0", DRIVER, on_node),
        wanted,
        pod,
    )


def test_an_error_in_a_selector_is_the_whole_message():
    objects = with_gpus(f"device.attributes['{DRIVER}'].model == 'x'")
    assert pods_of(*objects)["p-0"]["reason"] == (
        'running "DynamicResources" filter plugin: claim default/gpus: selector #0: '
        "CEL runtime error: no such key: model"
    )
    assert toolkit.diagnose(toolkit.load(*objects), "p-0").cause == "storage"
    with pytest.raises(toolkit.InputError, match=r"expression: expected an expression in CEL"):
        toolkit.load(*with_gpus("device.driver == "))


def test_one_device_too_few_is_found_at_once():
    assert "cannot allocate all claims" in pods_of(*with_gpus("true", 31, 30))["p-0"]["reason"]
    assert "exceeds the claim limit of 32" in pods_of(*with_gpus("true", 33, 40))["p-0"]["reason"]


def test_without_the_library_a_pod_with_selectors_is_unknown(monkeypatch):
    monkeypatch.setattr(cel, "is_installed", lambda: False)
    pod = pods_of(*with_gpus("false"))["p-0"]
    assert pod["state"] == "unknown" and "scheduling-toolkit[devices]" in pod["reason"]


def test_an_idle_allocation_that_holds_a_pod_from_its_node_is_given_up():
    *rest, wanted, pod = with_gpus("true")
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["gone"]}]}
    result = {"driver": DRIVER, "pool": "gone", "device": "old"}
    allocation = {"devices": {"results": [result]}, "nodeSelector": {"nodeSelectorTerms": [term]}}
    assert (
        pods_of(*rest, wanted | {"status": {"allocation": allocation}}, pod)["p-0"]["node"]
        == "node-0"
    )
    reserved = {"allocation": allocation, "reservedFor": [{"name": "other"}]}
    assert "not available" in pods_of(*rest, wanted | {"status": reserved}, pod)["p-0"]["reason"]


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ("A.index == 3.0 && A['kind'] != 'mig'", True),
        ("A.missing == 1 && A.index == 0", False),
        ("A.missing == 1", "no such key: missing"),
        ("A.?missing.orValue('no') == 'no' && A[?'index'].hasValue()", True),
        ("has(device.attributes['else.io'].x) || 'else.io' in device.attributes", False),
        ("cel.bind(a, A, cel.bind(n, a.index + 1, n == 4 && a.kind.upperAscii() == 'GPU'))", True),
        ("A.driver.isGreaterThan(semver('1.10.0-rc.2')) && A.driver.minor() == 10", True),
        ("A.driver.compareTo(semver('v1.9', true)) == 1", True),
        (f"device.capacity['{DRIVER}'].memory == quantity('1024Mi')", True),
        (f"device.capacity['{DRIVER}'].memory.isLessThan(quantity('1G'))", False),
        ("A.kind == 'cel.bind(.?x, [?'", False),
    ],
)
def test_selectors_have_the_forms_and_functions_of_kubernetes(expression, answer):
    attributes = {"index": {"int": 3}, "kind": {"string": "gpu"}, "driver": {"version": "1.10.0"}}
    given = {"name": "d", "attributes": attributes, "capacity": {"memory": {"value": "1Gi"}}}
    text = expression.replace("A.", "$.").replace("A[", "$[").replace(" A,", " $,")
    text = text.replace("$", f"device.attributes['{DRIVER}']")
    assert cel.matches(text, read_device(Field(given), DRIVER, "pool")) == answer


def test_a_claim_yet_to_be_made_is_unknown_where_the_input_has_no_class_or_volume():
    template = {"volumeClaimTemplate": {"spec": claim("x", "local", 1)["spec"]}}
    pod = changed(build.pods("p")[0], spec__volumes=[{"name": "tmp", "ephemeral": template}])
    objects = build.nodes(1), claim("other", "local", 1), pod
    assert pods_of(*objects)["p-0"]["state"] == "unknown"
    assert pods_of(*objects, storage_class("local"))["p-0"]["state"] == "pending"
