"""Large JSON takes another way in, and a large scenario another way out. Neither shows."""

import io
import json
import os
import signal
import subprocess
import sys
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout

import pytest
from hypothesis import given
from hypothesis import strategies as st

import toolkit
from tests.support import DUMPS, annotated, posix_only
from toolkit import build
from toolkit.formats import saving
from toolkit.formats.kinds import pods
from toolkit.formats.text import large_json, sources
from toolkit.formats.text.files import unpacked

NAMES = "small", "storage", "koordinator", "kueue", "volcano"
SMALL = json.dumps({"kind": "List", "items": build.nodes(1) + build.gang("g", 2, cpu=0.5)})


def read(data, *, as_large):
    """The objects, or the words of the refusal."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "LARGE_BYTES", 0 if as_large else 2**40)
        patch.setattr(large_json, "BLOCK", 100)
        try:
            return [raw for raw, _ in sources.objects_in_file(data, "f")]
        except toolkit.InputError as error:
            return str(error)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_dump_has_the_same_objects(name, encoding):
    data = (DUMPS / f"{name}.json").read_text(encoding="utf-8").encode(encoding)
    assert read(data, as_large=True) == read(data, as_large=False) != []


@pytest.mark.parametrize(
    "text",
    [
        SMALL + SMALL,
        SMALL.replace('"0.5"', "0.50"),
        SMALL.replace('"0.5"', "NaN"),
        SMALL.replace('"0.5"', "9" * 5000),
        SMALL.replace("task:1", "\\ud800"),
        SMALL.replace('"minMember": 2', '"minMember": 1, "minMember": 2'),
        *[SMALL.replace('"0.5"', "[" * n + "]" * n) for n in (90, 91, 92, 93, 94, 100_000)],
        json.dumps(build.at(1, build.pods("p"))),
        json.dumps(build.nodes(2)),
        "kind: List\nitems: []",
        SMALL[:-1] + ', "items": []}',
        SMALL[:-1] + f', "more": {json.dumps(build.nodes(3))}}}',
        json.dumps({"kind": "Other", "spec": json.loads(SMALL), "metadata": {"name": "n"}}),
        json.dumps([json.loads(SMALL)]),
        SMALL.replace('"spec": {', '"spec": {"x": [{}, {"apiVersion": "v1"}], '),
    ],
    ids=lambda text: str(len(text)),
)
def test_odd_text_has_the_same_objects_or_error(text):
    assert read(text.encode(), as_large=True) == read(text.encode(), as_large=False)


@given(st.integers(0, len(SMALL)), st.integers(0, 30), st.binary(max_size=3))
def test_damaged_text_has_the_same_objects_or_is_refused_too(start, length, junk):
    data = SMALL.encode()[:start] + junk + SMALL.encode()[start + length :]
    large, small = read(data, as_large=True), read(data, as_large=False)
    assert large == small or (isinstance(large, str) and isinstance(small, str))


@pytest.mark.parametrize("layout", [{"indent": 4}, {"indent": 2}, {"separators": (",", ":")}])
def test_a_plain_file_is_never_held_whole(layout, tmp_path):
    objects = [annotated(own, "note", "x" * 50_000) for own in build.pods("p", 400)]
    document = {"items": objects, "kind": "List"}
    (path := tmp_path / "a.json").write_text(json.dumps(document, **layout))
    tracemalloc.start()
    try:
        scenario, (_, peak) = toolkit.load(path), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert scenario.objects == objects and peak < path.stat().st_size / 2


def test_replicas_share_their_parts_and_a_cut_off_file_says_so():
    first, second = read(SMALL.encode(), as_large=True)[2:]
    assert first["spec"]["containers"] is second["spec"]["containers"]
    assert "is the file cut off" in read(SMALL.encode()[:-40], as_large=True)


@pytest.mark.parametrize("name", NAMES)
def test_running_replicas_are_read_as_they_would_be_alone(name, monkeypatch):
    def values():
        given = json.loads((DUMPS / f"{name}.json").read_text(encoding="utf-8"))["items"]
        for raw in [raw for raw in given if raw["kind"] == "Pod"]:
            twin = raw | {"metadata": raw["metadata"] | {"name": f"{raw['metadata']['name']}-twin"}}
            given.insert(given.index(raw) + 1, twin)
        return [repr(item.value) for item in toolkit.load(given).items]

    together = values()
    monkeypatch.setattr(pods, "running_likeness", lambda _: None)
    assert together == values()


def test_a_file_beyond_the_limit_is_refused_at_once_with_advice(tmp_path):
    with (path := tmp_path / "huge.json").open("wb") as file:
        file.truncate(4 * 2**30 + 1)
    with pytest.raises(toolkit.InputError, match="4096 MiB; `toolkit dump`"):
        toolkit.load(path)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_damaged_zip_is_bad_input(method):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        archive.writestr(zipfile.ZipInfo("a.json"), SMALL, method)
    data, refused = packed.getvalue(), 0
    for place in range(4, len(data)):
        try:
            found = unpacked(data[:place] + bytes([data[place] ^ 255]) + data[place + 1 :], "z", ())
        except toolkit.InputError:
            refused += 1
        else:
            assert [own for _, own in found] == [SMALL.encode()]
    assert refused > len(data) // 2


@pytest.mark.parametrize("name", ["a.json", "a.yaml", "a.json.gz"])
def test_a_scenario_is_saved_in_batches_and_whole(name, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "_BATCH", 4)
    secrets = [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": n}} for n in "abcd"]
    scenario = toolkit.load(secrets, build.nodes(3), build.gang("g", 9))
    for _ in range(2):  # its digest holds, so it may be replaced
        scenario.save(tmp_path / name)
    assert toolkit.load(tmp_path / name).objects == scenario.objects[4:]
    toolkit.load(secrets).save(tmp_path / name)
    assert not toolkit.load(tmp_path / name).objects


def test_a_dash_is_standard_output_even_where_that_takes_only_text():
    with redirect_stdout(printed := io.StringIO()):
        toolkit.example().save("-")
    assert printed.getvalue().endswith("kind: Scenario\n")


@posix_only
def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.json")
    with ThreadPoolExecutor() as pool:
        text = pool.submit(pipe.read_text)
        toolkit.example().save(pipe)
    assert json.loads(text.result())["kind"] == "Scenario" and pipe.is_fifo()


@posix_only
def test_sigterm_leaves_the_old_file_and_no_other(tmp_path):
    (path := tmp_path / "a.json").write_text("old")
    code = "import os, sys, toolkit; os.fsync = lambda _: os.kill(os.getpid(), 15)"
    code += "; toolkit.example().save(sys.argv[1], overwrite=True)"
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == -signal.SIGTERM
    assert [(own.name, own.read_text()) for own in tmp_path.iterdir()] == [("a.json", "old")]
