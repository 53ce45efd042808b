"""Fixes of a gang's definition: resume it, define it, or make it smaller."""

from collections.abc import Callable

from toolkit.analysis.fixes.lineage import Name, name_of
from toolkit.analysis.fixes.proof import Prover
from toolkit.analysis.fixes.remedy import Remedy
from toolkit.formats.edit import manifests
from toolkit.formats.edit.minimums import QUORUM_FIELDS, gangs_defined_by, object_with_min
from toolkit.formats.kinds.objects import describe, type_of
from toolkit.formats.text.wrappers import Raw
from toolkit.model.notes import counted, some_of


def resumption(prover: Prover) -> Remedy | None:
    remedy = Remedy(prover.lineage, f"Resume {some_of([*map(describe, prover.case.suspended)])}")
    for raw in prover.case.suspended:
        remedy.patch(raw, manifests.with_suspension(raw, False) or raw)
        if (owner := prover.lineage.controller(raw)) and owner["kind"] != "CronJob":
            remedy.advise(f"Resume {describe(owner)}, which owns it and would undo a patch")
    return prover.proved(remedy)


def pod_group(prover: Prover) -> Remedy | None:
    key = prover.case.subject.key
    membership = next((life.pod.membership for life in prover.case.members), None)
    declared_by = membership.declared_by if membership else ""

    def make(minimum: int) -> Remedy:
        remedy = Remedy(prover.lineage, f"Create the PodGroup, with minMember {minimum}")
        remedy.create(manifests.new_pod_group(key, declared_by, minimum))
        return remedy

    return prover.least(range(prover.case.fit, 0, -1), make, 0)


def _lower(prover: Prover, remedy: Remedy, minimum: int, owners: dict[Name, Raw]) -> Remedy:
    """Write the minimum wherever it stands, with any other change to `owners`."""
    key = prover.case.subject.key

    def lowered(raw: Raw) -> Raw:
        return object_with_min(raw, {key}, minimum)

    def in_template(template: Raw) -> Raw:
        return manifests.with_gang_minimum(template, key, minimum)

    contents = prover.contents
    holders = [i.raw for i in contents.others if key in gangs_defined_by(i.value, contents)]
    for group in [raw for raw in holders if raw["kind"] == "PodGroup"]:
        writer = prover.lineage.controller(group)
        if writer is None or type_of(writer)[0] in ("", "apps", "batch"):
            remedy.patch(group, lowered(group))
            continue
        remedy.suppose(lowered(group))  # its operator would undo a patch
        if type_of(writer) in QUORUM_FIELDS:
            holders.append(writer)
        else:
            remedy.advise(f"Make the change in {describe(writer)}, which writes the PodGroup")
    for name, job in {name_of(r): r for r in holders if type_of(r) in QUORUM_FIELDS}.items():
        if (higher := prover.lineage.controller(job)) is not None:
            remedy.advise(f"Make the change in {describe(higher)}, which owns {describe(job)}")
        if name in owners:
            owners[name] = lowered(owners[name])
        else:
            remedy.patch(job, lowered(job))
    defining = [m.pod for m in prover.case.members if m.pod.membership and m.pod.membership.spec]
    remedy.edit_pods(defining, in_template, owners)
    return remedy


def _smaller_gang(prover: Prover, make: Callable[[int], Remedy | None]) -> Remedy | None:
    sizes = range(min(prover.minimum - 1, len(prover.case.members)), 0, -1)
    guess = sizes.index(prover.case.fit) if prover.case.fit in sizes else -1
    return prover.least(sizes, make, guess) if prover.case.subject.is_gang else None


def min_member(prover: Prover) -> Remedy | None:
    def make(minimum: int) -> Remedy:
        summary = f"Lower minMember from {prover.minimum} to {minimum}"
        return _lower(prover, Remedy(prover.lineage, summary), minimum, {})

    return _smaller_gang(prover, make)


def replicas(prover: Prover) -> Remedy | None:
    members, lineage = prover.case.members, prover.lineage
    tops = {life.pod.key: top for life in members if (top := lineage.top(life.pod))}
    names = [name_of(top) for top in tops.values() if top["kind"] != "Pod"]
    owner = max(dict.fromkeys(names), key=names.count, default=None)
    youngest_first = [
        raw
        for pod in reversed(prover.case.unstarted)
        if (raw := lineage.given(pod.pod)) and owner in (None, name_of(tops[pod.key]))
    ]

    def make(count: int) -> Remedy | None:
        fewer, summary = len(members) - count, f"Run {counted(count, 'pod')}"
        remedy = Remedy(lineage, f"{summary} rather than {len(members)}, as one gang")
        if owner is None:
            remedy.remove(youngest_first[:fewer])
            return _lower(prover, remedy, count, {}) if remedy.delete else None
        smaller = manifests.with_fewer_replicas(lineage.objects.get(owner, {}), fewer)
        remedy.suppose(gone=youngest_first[:fewer])
        return _lower(prover, remedy, count, {owner: smaller}) if smaller and fewer else None

    return _smaller_gang(prover, make)
