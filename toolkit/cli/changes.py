"""The options of `toolkit what-if`, applied to a scenario."""

from collections.abc import Iterable, Iterator, Sequence

from toolkit.formats.edit.manifests import reference_to
from toolkit.formats.text.wrappers import Raw
from toolkit.model.errors import InputError, unknown
from toolkit.model.nodes import Node
from toolkit.model.notes import some_of
from toolkit.model.pods import Pod
from toolkit.scenario import Scenario
from toolkit.workloads.workload import Workload


def changed(
    scenario: Scenario,
    *,
    delete: Sequence[str],
    applied: Sequence[str],
    add_nodes: Sequence[str],
    replicas: Sequence[str],
    min_member: Sequence[str],
    cpu_ratio: float | None,
    drain: Sequence[str],
) -> Scenario:
    """In the order of these arguments."""
    gone = [reference for name in delete for reference in _doomed(scenario, name)]
    scenario = scenario.with_changes(list(applied), gone)
    for like, count in _counts("add-nodes", add_nodes):
        scenario = scenario.with_nodes(like, count)
    for workload, count in _counts("replicas", replicas):
        scenario = scenario.with_replicas(workload, count)
    for gang, count in _counts("min-member", min_member):
        scenario = scenario.with_min_member(count, gang)
    scenario = scenario if cpu_ratio is None else scenario.with_cpu_ratio(cpu_ratio)
    return scenario.with_drained(drain) if drain else scenario


def _counts(option: str, given: Iterable[str]) -> Iterator[tuple[str, int]]:
    for text in given:
        name, _, number = text.rpartition("=")
        if not (name and number.isascii() and number.isdecimal() and len(number) < 10):
            raise InputError(f"--{option}: expected NAME=NUMBER, found {text!r:.70}")
        yield name, int(number)


def _doomed(scenario: Scenario, name: str) -> list[Raw]:
    """What `kubectl delete` would remove: an object, and all that it owns."""
    named: dict[str, list[int]] = {}
    for position, (raw, value, *_) in enumerate(scenario.items):
        if value and value.key and "metadata" in raw:
            space, slash, own = value.key.rpartition("/")
            kinds = {value.kind.lower(), getattr(value, "full_kind", value.kind.lower())}
            spellings = [f"{space}{slash}{kind}/{own}" for kind in kinds]
            spellings += [value.key] * isinstance(value, Node | Pod | Workload)
            for spelling in spellings:
                named.setdefault(spelling, []).append(position)
    matches = {n: None for key, own in named.items() if f"/{key}".endswith(f"/{name}") for n in own}
    exact = named.get(name) or named.get(f"default/{name}")
    if not (found := [scenario.items[position] for position in exact or matches]):
        raise unknown("object", name, named)
    if len(found) > 1:
        options = some_of(
            [key for key, own in named.items() if len(own) == 1 and scenario.items[own[0]] in found]
        )
        raise InputError(f"--delete {name} is ambiguous: write one of {options}")
    line_of, top = scenario.contents.family.line_of, found[0].value
    ref = top.ref if isinstance(top, Workload) else None
    owned = [
        raw
        for raw, value, *_ in scenario.items
        for owner in [getattr(value, "owner", None), *getattr(value, "owners", ())]
        if ref and ref in line_of(owner)
    ]
    return [reference_to(raw) for raw in (found[0].raw, *owned)]
