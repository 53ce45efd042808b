"""Kueue's queues, flavors and configuration, in either version of its API."""

from collections.abc import Callable

from toolkit.formats.fields import Field
from toolkit.formats.kinds.constraints import read_tolerations
from toolkit.formats.kinds.metadata import equalities, read_key, read_name, read_selector
from toolkit.formats.kinds.nodes import read_taints
from toolkit.formats.kinds.unmodelled import KUEUE_PARTS, doubt
from toolkit.formats.limits import MAX_INT32
from toolkit.formats.text.wrappers import KUEUE_CONFIG_GROUP
from toolkit.model.doubts import Scope
from toolkit.model.events import Object
from toolkit.model.sharing import kueue
from toolkit.model.sharing.kueue import (
    ANY,
    LOWER,
    LOWER_OR_NEWER,
    NEVER,
    Cell,
    ClusterQueue,
    Cohort,
    Flavor,
    KueueConfig,
    LocalQueue,
    Patience,
    Preemption,
    Quota,
    ResourceGroup,
    WorkloadClass,
)
from toolkit.model.units import SECOND, whole_units

_STOPS = (kueue.OPEN, kueue.HOLD, kueue.DRAIN)
_STRATEGIES = (kueue.FINAL_SHARE, kueue.INITIAL_SHARE)
_QUEUE_FIELDS = frozenset(
    "resourceGroups cohort cohortName parentName namespaceSelector queueingStrategy stopPolicy "
    "fairSharing flavorFungibility preemption".split()
)
_QUOTA_FIELDS = frozenset({"nominalQuota", "borrowingLimit", "lendingLimit"})
LEFT_OUT_OF_QUEUES = (
    "admissionChecks admissionChecksStrategy admissionScope concurrentAdmissionPolicy".split()
)
LEFT_OUT_OF_CONFIG = "resources manageJobsWithoutQueueName admissionFairSharing featureGates"


def _read_flavor(item: Field) -> Flavor:
    spec = item["spec"]
    spec.check_spelling(frozenset({"nodeLabels", "nodeTaints", "tolerations", "topologyName"}))
    return Flavor(
        read_name(item),
        equalities(spec["nodeLabels"]),
        read_taints(spec["nodeTaints"]),
        read_tolerations(spec["tolerations"]),
        spec["topologyName"].text(),
    )


def _read_local_queue(item: Field) -> LocalQueue:
    spec = item["spec"]
    stop = spec["stopPolicy"].choice(_STOPS, kueue.OPEN)
    return LocalQueue(read_key(item), spec["clusterQueue"].required().text(), stop)


def _read_class(item: Field) -> WorkloadClass:
    return WorkloadClass(read_name(item), item["value"].integer(low=-MAX_INT32 - 1))


def _quotas(spec: Field, parent: str) -> dict[Cell, Quota]:
    spec.check_spelling(_QUEUE_FIELDS)
    quotas, covered = {}, list[str]()
    for group in spec["resourceGroups"]:
        covered += (resources := group["coveredResources"].texts())
        for flavor in group["flavors"]:
            listed = {own["name"].required().text(): own for own in flavor["resources"]}
            if listed.keys() != set(resources):
                raise flavor["resources"].error("must list the coveredResources, and no others")
            for resource, given in listed.items():
                quotas[flavor["name"].required().text(), resource] = _quota(resource, given, parent)
    if len(set(covered)) < len(covered):
        raise spec["resourceGroups"].error("cover one resource twice")
    return quotas


def _quota(resource: str, given: Field, parent: str) -> Quota:
    given.check_spelling(_QUOTA_FIELDS)
    nominal = whole_units(resource, given["nominalQuota"].required().quantity())
    borrowing, lending = (
        whole_units(resource, limit.quantity()) if limit else None
        for limit in (given["borrowingLimit"], given["lendingLimit"])
    )
    if not parent and (borrowing is not None or lending is not None):
        given.note("Kueue's webhook refuses a borrowingLimit or lendingLimit outside a cohort")
    return Quota(nominal, borrowing, lending)


def _weight(spec: Field) -> float:
    return weight.quantity() / 1000 if (weight := spec["fairSharing"]["weight"]) else 1


def _read_cohort(item: Field) -> Cohort:
    spec = item["spec"]
    parent = (spec["parentName"] or spec["parent"]).text()
    return Cohort(read_name(item), parent, _quotas(spec, parent), _weight(spec))


def _preemption(given: Field) -> Preemption:
    given.check_spelling(
        frozenset({"withinClusterQueue", "reclaimWithinCohort", "borrowWithinCohort"})
    )
    threshold = given["borrowWithinCohort"]["maxPriorityThreshold"]
    found = Preemption(
        given["withinClusterQueue"].choice((NEVER, LOWER, LOWER_OR_NEWER), NEVER),
        given["reclaimWithinCohort"].choice((NEVER, LOWER, ANY), NEVER),
        given["borrowWithinCohort"]["policy"].choice((NEVER, LOWER), NEVER) == LOWER,
        threshold.integer(low=-MAX_INT32 - 1) if threshold else None,
    )
    if found.while_borrowing and found.elsewhere == NEVER:
        given.note("Kueue's webhook refuses borrowWithinCohort without reclaimWithinCohort")
    return found


def _read_cluster_queue(item: Field) -> ClusterQueue:
    name, spec = read_name(item), item["spec"]
    parent, fungibility = (spec["cohortName"] or spec["cohort"]).text(), spec["flavorFungibility"]
    for field in (field for field in LEFT_OUT_OF_QUEUES if spec[field].value):
        what, scope = f"Its ClusterQueue {name} has {field}", Scope("cluster queue", name)
        item.doubt(doubt(item, what, KUEUE_PARTS, scope, new_pods_only=True))

    def stops(when: str, old_word: str, default: str) -> bool:
        words = "MayStopSearch", "TryNextFlavor", old_word
        return fungibility[when].choice(words, default) != "TryNextFlavor"

    quotas = _quotas(spec, parent)
    if any((own.lending_limit or 0) > own.nominal for own in quotas.values()):
        item.note("Kueue's webhook refuses a lendingLimit above the nominalQuota")
    orders = "BestEffortFIFO", "StrictFIFO"
    preferences = "BorrowingOverPreemption", "PreemptionOverBorrowing"
    return ClusterQueue(
        key=name,
        parent=parent,
        quotas=quotas,
        weight=_weight(spec),
        groups=tuple(
            ResourceGroup(
                group["coveredResources"].texts(),
                tuple(flavor["name"].text() for flavor in group["flavors"]),
            )
            for group in spec["resourceGroups"]
        ),
        namespaces=read_selector(spec["namespaceSelector"]),
        is_strict=spec["queueingStrategy"].choice(orders, orders[0]) == orders[1],
        stop=spec["stopPolicy"].choice(_STOPS, kueue.OPEN),
        preemption=_preemption(spec["preemption"]),
        stops_to_borrow=stops("whenCanBorrow", "Borrow", "MayStopSearch"),
        stops_to_preempt=stops("whenCanPreempt", "Preempt", "TryNextFlavor"),
        prefers_preempting=fungibility["preference"].choice(preferences, preferences[0])
        == preferences[1],
        shows_fair_share="fairSharing" in item["status"],
    )


def _patience(given: Field) -> Patience:
    usual, requeuing = Patience(), given["requeuingStrategy"]
    limit = requeuing["backoffLimitCount"]
    return Patience(
        given["timeout"].duration() if given["timeout"] else usual.timeout,
        SECOND * requeuing["backoffBaseSeconds"].integer(usual.first_pause // SECOND),
        SECOND * requeuing["backoffMaxSeconds"].integer(usual.longest_pause // SECOND),
        limit.integer() if limit else None,
        requeuing["timestamp"].choice(("Eviction", "Creation"), "Eviction") == "Creation",
    )


def _read_config(item: Field) -> KueueConfig:
    fair, waiting = item["fairSharing"], item["waitForPodsReady"]
    is_old = item["apiVersion"].text().endswith("v1beta1")
    left_out = [field for field in LEFT_OUT_OF_CONFIG.split() if item[field].value]
    for field in left_out + ["blockAdmission"] * waiting["blockAdmission"].flag():
        what, scope = f"Kueue's Configuration has {field}", Scope("cluster queue", "")
        everyone = field == "manageJobsWithoutQueueName"
        item.doubt(doubt(item, what, KUEUE_PARTS, None if everyone else scope, new_pods_only=True))
    strategies = tuple(own.choice(_STRATEGIES) for own in fair["preemptionStrategies"])
    is_fair = fair["enable"].flag() if is_old else bool(fair)
    frameworks = item["integrations"]["frameworks"]
    kinds = frozenset(name.rpartition("/")[2].lower() for name in frameworks.texts())
    return KueueConfig(
        (strategies or _STRATEGIES) if is_fair else (),
        _patience(waiting) if waiting["enable"].flag(not is_old) else None,
        kinds or None,
    )


KUEUE_READERS: dict[tuple[str, str], Callable[[Field], Object]] = {
    (kueue.GROUP, Flavor.kind): _read_flavor,
    (kueue.GROUP, LocalQueue.kind): _read_local_queue,
    (kueue.GROUP, WorkloadClass.kind): _read_class,
    (kueue.GROUP, Cohort.kind): _read_cohort,
    (kueue.GROUP, ClusterQueue.kind): _read_cluster_queue,
    (KUEUE_CONFIG_GROUP, KueueConfig.kind): _read_config,
}
