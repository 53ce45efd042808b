"""Files as people have them, and files that must be refused."""

import contextlib
import copy
import gzip
import json
import zipfile

import pytest
from hypothesis import given, settings

import toolkit
from tests.cases.test_cases import CASES
from tests.scenarios import randoms
from tests.support import DUMPS, ROOT, SCHEDULERS, annotated, changed, config
from toolkit import build
from toolkit.formats.kinds.objects import ObjectReader
from toolkit.formats.text.documents import parse_text
from toolkit.model.units import format_cpus, parse_cpus, parse_duration, parse_quantity

CLEAN = (ROOT / "data" / "two-jobs.yaml").read_text()
POD = """kind: Pod
metadata: {name: p}
spec:
  containers: [{name: c, resources: {requests: {cpu: %s}}}]
"""
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n" for old, new in zip("abcdefghi", "bcdefghij")
)


def loaded(tmp_path, data):
    (path := tmp_path / "input.yaml").write_bytes(
        data if isinstance(data, bytes) else data.encode()
    )
    return toolkit.load(path)


@pytest.mark.parametrize(
    ("text", "thousandths"),
    [
        ("2.007", 2007),
        (".5", 500),
        ("+1.", 1000),
        ("500u", 1),
        ("1E", 10**21),
        ("1E3", 10**6),
        ("1.5Ki", 1536000),
    ],
)
def test_quantities_are_exact(text, thousandths):
    assert parse_quantity(text) == thousandths


def test_times_and_cpu_lists():
    assert [parse_duration(text) for text in ("1h30m", "90", "1.5ms")] == [
        5400 * 10**6,
        90 * 10**6,
        1500,
    ]
    assert format_cpus(parse_cpus("8, 10-11,0-3,2")) == "0-3,8,10-11"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode()),
        f"---\n# é\n---\n{CLEAN}...\n",
        CLEAN + "---\n" + CLEAN,
    ],
    ids=["powershell", "big-endian", "bom", "gzip", "empty-documents", "twice"],
)
def test_the_same_objects_however_they_were_saved(data, tmp_path):
    assert loaded(tmp_path, data).objects == toolkit.example("two-jobs").objects


def test_a_kai_snapshot(tmp_path):
    lists = {
        "nodes": build.nodes(1),
        "pods": build.pods("p"),
        "podGroups": [{"metadata": {"name": "g"}}],
    }
    with zipfile.ZipFile(path := tmp_path / "snapshot.zip", "w") as archive:
        archive.writestr("snapshot.json", json.dumps({"rawObjects": lists}))
    result = toolkit.simulate(toolkit.load(path))
    assert (
        result.pods.state.tolist() == ["running"]
        and "PodGroups are not modelled" in result.notes[0]
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        ("# nothing\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        (gzip.compress(CLEAN.encode())[:-20], "cut off"),
        ((DUMPS / "small.json").read_text()[:5000], "cut off"),
        ((DUMPS / "small.yaml").read_text().partition("\nkind: List")[0], "cut off"),
        ("NAME  READY  STATUS\nweb-0  1/1  Running\n", "-o json"),
        (POD % 1 + POD % 2, "line 5: the key 'kind' appears twice; is a `---` missing"),
        (POD % 1 + "---\n" + POD % 2, "Pod default/p appears twice"),
        (
            POD % "-1",
            r"Pod default/p: spec.containers\[0\].resources.requests.cpu: '?-1'? is negative",
        ),
        (POD % "4GB", "not a quantity"),
        (POD % "1e99", "above the limit"),
        (POD % "010", "octal"),
        (POD % "[1]", "expected a quantity, found a list"),
        (POD % "{{ .Values.cpu }}", "render it first"),
        (POD % "'{{ .Values.cpu }}'", "render it first"),
        (POD.replace("resources", "resource") % 1, "did you mean 'resources'"),
        (POD.replace("Pod", "pod") % 1, "did you mean 'Pod'"),
        ("kind: PodGroup\nmetadata: {name: g}\nspec: {minMember: -1}", "spec.minMember"),
        ("kind: PodGroup\nmetadata: {name: g}\nspec: {minMembers: 2}", "did you mean 'minMember'"),
        ("kind: Timeline\nevents: [{at: soon, delete: {kind: Pod, name: p}}]", r"events\[0\].at"),
        ("kind: Timeline\nevents: [{at: 1s}]", "one of `apply`, `delete` or `drain`"),
        ("kind: Deployment\nmetadata: {name: d}\nspec: {replicas: 1000000000}", "spec.replicas"),
        (POD.replace("Pod", "Pod.") % 1, "expected a kind"),
        ("apiVersion: V1\n" + POD % 1, "expected a version"),
        (BOMB, "aliases expand"),
        (
            "a: &a {x: 1}\n"
            + "".join(
                f"{b}: &{b} {{<<: [{', '.join([f'*{a}'] * 9)}]}}\n"
                for a, b in zip("abcdefghi", "bcdefghij")
            ),
            "aliases expand",
        ),
        ("a: &a [*a]", "circular"),
        ("[" * 100_000, "nest"),
        ('{"a":' * 100_000, "nested deeper"),
        ('{"a":' * 200 + "1" + "}" * 200, "nested deeper"),
        (gzip.compress(b" " * 60_000_000), "unpacks to more"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_names_the_place(data, message, tmp_path):
    with pytest.raises(toolkit.InputError, match=f"input.yaml.*{message}"):
        loaded(tmp_path, data)


def test_a_missing_path_suggests_a_near_one():
    with pytest.raises(toolkit.InputError, match=r"did you mean .*small\.json"):
        toolkit.load(DUMPS / "smal.json")


def test_dictionaries_have_the_same_limits():
    circular, bomb = {"kind": "Pod"}, ["x"] * 9
    circular["spec"] = circular
    for _ in range(9):
        bomb = [bomb] * 9
    for bad, message in (
        (circular, "circular"),
        ({"kind": "Pod", "spec": bomb}, "expand"),
        ({"kind": {1}}, "a set"),
    ):
        with pytest.raises(toolkit.InputError, match=message):
            toolkit.load([bad])


def test_what_is_not_modelled_is_noted_grouped_and_counted():
    disk = [{"name": "data", "azureDisk": {"diskName": "data"}}]
    pods = [changed(pod, spec__volumes=disk) for pod in build.pods("db", 5)]
    kinds = (
        "Reservation",
        "ElasticQuota",
        "Device",
        "CronJob",
        "Ingress",
    )
    others = [
        {"apiVersion": "example.org/v1", "kind": kind, "metadata": {"name": "x"}} for kind in kinds
    ]
    group = annotated(build.gang("g", 0)[0], "gang.scheduling.koordinator.sh/mode", "Loose")
    plugins = config(plugins={"score": {"enabled": [{"name": "Trimaran"}]}})
    notes = toolkit.simulate(toolkit.load(build.nodes(1), pods, others, [group, plugins])).notes
    assert len(notes) == len(kinds) + 3
    for words in (
        "Pod default/db-2 and 2 more",
        "Trimaran",
        "unreadable",
        *kinds,
    ):
        assert any(words in note for note in notes), words


def test_a_resize_counts_the_largest_figure():
    status = {"containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "3"}}}]}
    shrinking = changed(build.pods("old", node="node-0")[0], status=status)
    result = toolkit.simulate(
        toolkit.load(build.nodes(1, cpu=4), [shrinking], build.pods("new", cpu=2))
    )
    assert result.pods.state.tolist() == ["running", "pending"]


ODD = [
    None,
    True,
    -1,
    0,
    2**63,
    1.5,
    float("nan"),
    "",
    "x",
    "-1",
    "1e30",
    "a/b",
    "{}",
    [],
    [None],
    [[]],
    {},
    {"a": None},
]
SAMPLES = [
    c["objects"] + [s["pod"] for s in c.get("steps", ())[:4]] for c in CASES if "objects" in c
]


def places(part):
    for step, item in part.items() if isinstance(part, dict) else enumerate(part):
        yield part, step
        if isinstance(item, dict | list):
            yield from places(item)


def survives(objects, draw):
    with contextlib.suppress(toolkit.InputError):
        result = toolkit.simulate(
            toolkit.load(objects), draw.choice(SCHEDULERS), until=100, max_events=20_000
        )
        assert json.dumps(result.to_dict(), allow_nan=False) and repr(result)


@settings(max_examples=settings().max_examples * 5)
@given(randoms)
def test_an_odd_value_anywhere_is_read_or_refused(draw):
    objects = copy.deepcopy(draw.choice(SAMPLES))
    for _ in range(draw.randint(1, 2)):
        part, step = draw.choice(list(places(objects)))
        part[step] = copy.deepcopy(draw.choice(ODD))
    survives(objects, draw)


@settings(max_examples=settings().max_examples * 3)
@given(randoms)
def test_damaged_bytes_are_read_or_refused(tmp_path_factory, draw):
    texts = [text for case in CASES for text in case.get("files", {}).values()]
    data = bytearray(draw.choice([*texts, CLEAN]).encode())
    for _ in range(draw.randint(1, 3)):
        start = draw.randrange(len(data))
        data[start : start + draw.choice([0, 1, 20])] = bytes(
            draw.choices(b"{}[]:-&*!\"'\n\t#%|>,?\xff0", k=draw.randint(0, 2))
        )
    (path := tmp_path_factory.getbasetemp() / "damaged.yaml").write_bytes(data)
    survives(path, draw)


def _variations(value):
    """The value with one leaf changed, for each leaf."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: other} for other in _variations(item))
    elif isinstance(value, list):
        for i, item in enumerate(value):
            yield from ([*value[:i], other, *value[i + 1 :]] for other in _variations(item))
    else:
        yield not value if isinstance(value, bool) else 7 if isinstance(value, int) else "7"


def test_a_pod_reads_the_same_after_a_replica_that_differs_in_one_field():
    def outcome(reader, raw):
        try:
            pod = reader.read(raw).value
        except toolkit.InputError as error:
            return str(error)
        return repr(pod)

    dump = json.loads((DUMPS / "small.json").read_text())["items"]
    pods = {p["metadata"].get("generateName"): p for p in dump if p["kind"] == "Pod"}
    assert len(pods) > 5
    for pod in pods.values():
        reader = ObjectReader()
        reader.read(pod)
        for other in _variations(pod):
            assert outcome(reader, other) == outcome(ObjectReader(), other)


@pytest.mark.parametrize("leaf", ["1", "2.5", "[]", "{}"])
def test_json_may_nest_to_the_limit_and_no_further(leaf):
    def nested(depth):
        levels = depth - (leaf in "[]{}")
        return parse_text('{"a":' * levels + leaf + "}" * levels, "it", [])

    assert nested(100)
    with pytest.raises(toolkit.InputError, match="nested deeper"):
        nested(101)
