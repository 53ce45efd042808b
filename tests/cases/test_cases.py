import json
from pathlib import Path

import pytest

import toolkit
from toolkit.model.units import parse_quantity

CASES = [
    json.loads(line)
    for file in sorted(Path(__file__).parent.glob("*.jsonl"))
    for line in file.read_text(encoding="utf-8").split("\n")
    if line
]


def agrees(wanted, got, key=""):
    match wanted:
        case {"$absent": _}:
            return got is None
        case {"$oneOf": options}:
            return any(agrees(option, got, key) for option in options)
        case {"$contains": text}:
            return isinstance(got, str) and text in got
        case {"$exactly": value}:
            return value == got
        case {"$includes": items}:
            return all(item in got for item in items)
        case dict() if key == "minResources":
            return all(
                parse_quantity(str(n)) == parse_quantity(got[r])
                for r, n in wanted.items()
                if not isinstance(n, dict)
            )
        case dict():
            return isinstance(got, dict) and all(
                agrees(v, got.get(k), k) for k, v in wanted.items()
            )
        case list() if key == "reasons":
            return sorted(wanted) == sorted(got)
    return wanted == got


def test_the_comparison_can_fail():
    assert not agrees({"pods": {"a": {"state": "running"}}}, {"pods": {"a": {"state": "pending"}}})
    assert not agrees({"a": {"$absent": True}}, {"a": 0})
    assert not agrees({"minResources": {"cpu": "1"}}, {"minResources": {"cpu": "1001m"}})


def replay(case):
    scenario = toolkit.load(case["objects"])
    for step in case["steps"]:
        pod = step["pod"]
        key = f"{pod['metadata'].get('namespace', 'default')}/{pod['metadata']['name']}"
        asked = scenario.with_changes(apply=[pod])
        answer = toolkit.explain(asked, key, case["policy"]).to_dict()
        assert agrees(step["expect"], answer), (step["expect"], answer)
        outcome = toolkit.simulate(asked, case["policy"], until=0).to_dict()["pods"][key]
        if step["node"] is None:
            assert outcome["reason"] == answer["message"]
            assert answer["message"].startswith(f"{step['message']} no new claims to deallocate")
        else:
            nodes = answer["nodes"]
            assert nodes[outcome["node"]]["total"] == nodes[step["node"]]["total"]
            scenario = scenario.with_changes(
                [pod | {"spec": pod["spec"] | {"nodeName": step["node"]}}]
            )


def answer(case, folder, until=None):
    if case["call"] == "pod_group":
        return toolkit.pod_group(case["mpijob"], case["flavour"], case.get("priority_classes"))
    for name, text in case.get("files", {}).items():
        (folder / name).write_bytes(text.encode())
    scenario = toolkit.load(case.get("objects") or [folder / name for name in case["files"]])
    if case["call"] == "explain":
        return toolkit.explain(scenario, case["pod"], case["policy"]).to_dict()
    return toolkit.simulate(scenario, case["policy"], until).to_dict()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, tmp_path):
    if case["call"] == "replay":
        replay(case)
    else:
        for check in case.get("checks", [case]):
            got = answer(case, tmp_path, check.get("until"))
            assert agrees(check["expect"], got), (check["expect"], got)
