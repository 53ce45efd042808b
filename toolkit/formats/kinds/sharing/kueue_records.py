"""Kueue's Workload objects, which a dump has: who waits, and who holds what."""

from collections.abc import Iterator

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_amounts, read_created, read_group, read_key
from toolkit.formats.kinds.pods import PodReader
from toolkit.formats.limits import MAX_INT32, MAX_PODS
from toolkit.model.events import Ref
from toolkit.model.racks import LevelWish
from toolkit.model.selectors import Requirement
from toolkit.model.sharing.kueue import Allotment, Place, PodSet, Record

UNWELCOME = "workload namespace doesn't match ClusterQueue selector"


def read_record(item: Field, pods: PodReader) -> Record:
    key, spec, status = read_key(item), item["spec"], item["status"]
    namespace, admission = key.partition("/")[0], status["admission"]
    conditions = {own["type"].text(): own for own in status["conditions"]}
    pod_sets = {own.name: own for own in (_pod_set(key, given, pods) for given in spec["podSets"])}
    evictions = status["schedulingStats"]["evictions"]
    finished, reserved = (
        conditions.get(name, Field(None)) for name in ("Finished", "QuotaReserved")
    )
    return Record(
        key=key,
        created=read_created(item),
        owners=tuple(
            Ref(own["kind"].text(), f"{namespace}/{own['name'].text()}", read_group(own))
            for own in item["metadata"]["ownerReferences"]
        ),
        queue=spec["queueName"].text(),
        priority=spec["priority"].integer(low=-MAX_INT32 - 1) if spec["priority"] else None,
        pod_sets=tuple(pod_sets.values()),
        is_active=spec["active"].flag(True),
        is_finished=str(finished["status"].value) == "True",
        admitted_by=admission["clusterQueue"].text(),
        admitted_at=reserved["lastTransitionTime"].timestamp(),
        allotments=tuple(_allotment(own, pod_sets) for own in admission["podSetAssignments"]),
        reclaimable={
            own["name"].text(): own["count"].integer() for own in status["reclaimablePods"]
        },
        preemptions=sum(
            e["count"].integer() for e in evictions if e["reason"].text() == "Preempted"
        ),
        tracks_readiness="PodsReady" in conditions,
        is_unwelcome=UNWELCOME in reserved["message"].text(),
    )


def _pod_set(key: str, given: Field, pods: PodReader) -> PodSet:
    name, least = given["name"].text() or "main", given["minCount"]
    pod = pods.template(given["template"].required(), key, float("inf"))
    levels = _level_wish(given["topologyRequest"]) or pod.kueue.levels
    pod = pod._replace(kueue=pod.kueue._replace(pod_set=name, levels=levels))
    count = given["count"].integer(1, high=MAX_PODS)
    return PodSet(name, pod, count, least.integer(low=1) if least else None)


def _level_wish(request: Field) -> LevelWish | None:
    required, slices = request["required"].text(), request["podSetSliceRequiredTopology"].text()
    level = required or request["preferred"].text()
    if not (level or slices or request["unconstrained"].flag()):
        return None
    return LevelWish(level, bool(required), slices, request["podSetSliceSize"].integer(1, low=1))


def _allotment(given: Field, pod_sets: dict[str, PodSet]) -> Allotment:
    if (name := given["name"].text() or "main") not in pod_sets:
        raise given["name"].error("is none of the podSets")
    count = given["count"].integer(pod_sets[name].pods, high=MAX_PODS)
    each = {r: n // max(count, 1) for r, n in read_amounts(given["resourceUsage"]).items()}
    assignment = given["topologyAssignment"]
    labels, places = assignment["levels"].texts(), dict[Place, int]()
    for values, pods in domains_of(assignment):
        places[tuple(Requirement(key, "In", (v,)) for key, v in zip(labels, values))] = pods
    return Allotment(name, count, given["flavors"].labels(), each, places)


def domains_of(assignment: Field) -> Iterator[tuple[tuple[str, ...], int]]:
    for domain in assignment["domains"]:
        yield domain["values"].texts(), domain["count"].integer()
    for part in assignment["slices"]:
        size, counts = part["domainCount"].integer(high=MAX_PODS), part["podCounts"]
        columns = [_values(level, size) for level in part["valuesPerLevel"]]
        own = [count.integer() for count in counts["individual"]]
        yield from zip(zip(*columns), own or [counts["universal"].integer()] * size)


def _values(level: Field, size: int) -> list[str]:
    if not (own := level["individual"]):
        return [level["universal"].text()] * size
    return [f"{own['prefix'].text()}{root}{own['suffix'].text()}" for root in own["roots"].texts()]
