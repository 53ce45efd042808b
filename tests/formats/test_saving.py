import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import toolkit
from tests.cases.test_cases import CASES
from tests.scenarios import gang_objects, numa_objects, randoms
from tests.support import DUMPS, SCHEDULERS, changed, posix_only
from toolkit import build
from toolkit.formats.edit.aliases import Aliases


def reloaded(scenario, path, **options):
    scenario.save(path, **options)
    return toolkit.load(path)


def placements(scenario, policy, until=1000):
    """By position, since names may have changed."""
    result = toolkit.simulate(scenario, policy, until)
    return [
        (life.state, life.node, life.start, life.grant and life.grant.cpus)
        for life in result.history.lives
    ]


@given(randoms, st.sampled_from(["case.yaml", "case.json", "case.yaml.gz"]))
def test_saving_then_loading_gives_the_same_result(tmp_path_factory, draw, name):
    scenario = toolkit.load(draw.choice([gang_objects, numa_objects])(draw)).with_cpu_ratio(1.15)
    path, policy = tmp_path_factory.mktemp("saved") / name, draw.choice(SCHEDULERS)
    results = [
        toolkit.simulate(s, policy, 100).to_dict() for s in (scenario, reloaded(scenario, path))
    ]
    assert results[0] == results[1]
    assert placements(reloaded(scenario, path, anonymise=True), policy, 100) == placements(
        scenario, policy, 100
    )


def test_every_case_keeps_its_placements_when_anonymised(tmp_path):
    for case in (case for case in CASES if case["call"] != "pod_group"):
        for name, text in case.get("files", {}).items():
            (tmp_path / name).write_bytes(text.encode())
        pods = [step["pod"] for step in case.get("steps", ())]
        scenario = toolkit.load(
            case.get("objects") or [tmp_path / name for name in case["files"]], pods
        )
        hidden = reloaded(scenario, tmp_path / "hidden.json", anonymise=True)
        assert placements(hidden, case["policy"]) == placements(scenario, case["policy"]), case[
            "name"
        ]


def test_an_anonymised_dump_gives_nothing_away(tmp_path):
    secrets = changed(
        build.pods(
            "payroll", node="ip-10-11-12-13.corp.internal", labels={"acme.com/team": "finance"}
        )[0],
        spec__containers__0__env=[{"name": "PASSWORD", "value": "hunter2"}],
        spec__containers__0__command=["launch-missiles"],
        spec__containers__0__ports=[{"hostPort": 80, "hostIP": "10.11.12.13"}],
        spec__containers__0__resources__limits={"acme.com/fpga": 1},
        spec__nodeSelector={"acme.com/rack": "basement"},
    )
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "vault"},
        "data": {"key": "aHVudGVy"},
    }
    scenario = toolkit.load(
        DUMPS / "small-managed-fields.yaml",
        [secrets, secret, build.at(5, build.mpijob("skunkworks", 1))],
    )
    assert placements(
        reloaded(scenario, tmp_path / "x.yaml", anonymise=True), "kube"
    ) == placements(scenario, "kube")
    text = (tmp_path / "x.yaml").read_text()
    private = "payroll corp finance acme PASSWORD hunter missiles basement vault aHVu skunk shop"
    private += " cache train- example managedFields"
    assert [word for word in private.split() if word in text] == []
    assert not re.search(r"\d+[.-]\d+[.-]\d+[.-]\d+", text)


names = st.lists(
    st.sampled_from(
        "a ab b 0 1 10 2 20250301 20250302 99999 1a 9z worker workers x pg default".split()
    ),
    min_size=1,
    max_size=3,
).map("-".join)


@given(st.lists(names, unique=True))
def test_aliases_keep_order_and_numeric_suffixes(originals):
    alias = Aliases(originals)
    assert sorted(originals, key=alias) == sorted(originals)
    assert len(set(map(alias, originals))) == len(originals)
    for name in originals:
        for old, new in zip(name.split("-"), alias(name).split("-")):
            assert new.isdigit() == old.isdigit() and (
                new == old or not old.isdigit() or len(old) > 4
            )


@pytest.mark.parametrize(
    "text", ["y", "no", "1.10", "1e3", "010", "null", "", "2025-01-01", "a: b", "é"]
)
def test_text_that_yaml_could_misread_survives(text, tmp_path):
    scenario = toolkit.load(build.nodes(1, labels={"key": text, "<<": text}))
    assert reloaded(scenario, tmp_path / "case.yaml").objects == scenario.objects


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "case.yaml").write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(toolkit.InputError, match="No space left"):
        toolkit.example().save(path, overwrite=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("case.yaml", "old")]


@pytest.mark.parametrize("name", ["case.yaml", "case.json.gz"])
@posix_only
def test_only_its_own_untouched_file_is_replaced(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenario, path = toolkit.example("two-jobs"), tmp_path / name
    scenario.save(path)
    scenario.with_min_member(2).save(path)
    (link := tmp_path / f"link-{name}").symlink_to(path)
    loaded = toolkit.load(name).with_cpu_ratio(2).with_changes(build.pods("web"))
    monkeypatch.chdir("/")
    for target in (path, link):
        with pytest.raises(toolkit.InputError, match="one of the inputs"):
            loaded.save(target)
    path.write_bytes(edited := path.read_bytes() + b"# mine")
    with pytest.raises(toolkit.InputError, match="not as the toolkit wrote it"):
        scenario.save(path)
    assert path.read_bytes() == edited
    loaded.save(path, overwrite=True)
    assert len(toolkit.load(path).objects) == len(scenario.objects) + 1


def test_a_file_of_format_1_counts_as_its_own(tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name("saved-format-1.yaml"), tmp_path))
    assert reloaded(toolkit.example(), path).objects == toolkit.example().objects


def test_a_newer_format_or_a_cut_off_file_is_refused(tmp_path):
    toolkit.example().save(path := tmp_path / "case.yaml")
    text = path.read_text()
    for damaged, message in (
        (text.replace('format: "2"', 'format: "3"'), "newer"),
        (text[: text.rindex("- apiVersion")], "cut off"),
    ):
        path.write_text(damaged)
        with pytest.raises(toolkit.InputError, match=message):
            toolkit.load(path)


def test_a_file_of_format_1_opens_whole():
    """Never regenerate this fixture: it stands for the files that users have."""
    scenario = toolkit.load(Path(__file__).with_name("saved-format-1.yaml"))
    pods = toolkit.simulate(scenario).to_dict()["pods"]
    assert len(scenario.objects) == 9
    assert toolkit.simulate(scenario, until=89).pods.cpuset["default/db-0"] == "0-3"
    assert pods["default/train-worker-0"]["start"] == 90 and pods["default/late-0"]["start"] == 30
