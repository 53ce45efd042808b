"""What limits a namespace's pods: disruption budgets, ResourceQuotas and LimitRanges."""

import re
from collections.abc import Callable

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_key, read_selector, read_thousandths
from toolkit.formats.kinds.unmodelled import doubt
from toolkit.model.disruption import Budget, Portion
from toolkit.model.doubts import Scope
from toolkit.model.events import Object
from toolkit.model.selectors import Requirement
from toolkit.model.sharing.quotas import Bounds, Counted, LimitRange, ResourceQuota
from toolkit.model.units import CPU, MEMORY, PODS, whole_units

SCOPES = (
    *("PriorityClass", "BestEffort", "NotBestEffort", "Terminating", "NotTerminating"),
    *("CrossNamespacePodAffinity", "VolumeAttributesClass"),
)
_STANDARD = (CPU, MEMORY, "ephemeral-storage")
_BUDGET_FIELDS = frozenset({"selector", "minAvailable", "maxUnavailable"})
_ITEM_FIELDS = frozenset({"type", "default", "defaultRequest", "min", "max"})


def read_portion(portion: Field, most: int = 100) -> Portion | None:
    if not isinstance(portion.value, str) or not portion.value.endswith("%"):
        return Portion(portion.integer()) if portion else None
    if not re.fullmatch(r"[0-9]{1,9}%", portion.value) or int(portion.value[:-1]) > most:
        raise portion.expected(f"a whole number, or a percentage up to {most}%")
    return Portion(int(portion.value[:-1]), True)


def read_budget(item: Field) -> Budget:
    spec, status, key = item["spec"], item["status"], read_key(item)
    spec.check_spelling(_BUDGET_FIELDS)
    if "minAvailable" in spec and "maxUnavailable" in spec:
        raise spec.error("has both minAvailable and maxUnavailable; keep one")
    # A dry run prints a status of zeros that no controller has written.
    is_blank = "observedGeneration" not in status and not status["expectedPods"].integer(1)
    reported = status["disruptionsAllowed"]
    return Budget(
        key,
        read_selector(spec["selector"]),
        read_portion(spec["minAvailable"]),
        read_portion(spec["maxUnavailable"]),
        reported.integer() if reported and not is_blank else None,
        frozenset(f"{key.partition('/')[0]}/{name}" for name in status["disruptedPods"].mapping()),
    )


def _counted_by(key: str) -> Counted | None:
    """None for a key that is not about pods."""
    side, _, resource = key.partition(".")
    if key in (PODS, "count/pods"):
        return Counted(PODS)
    if key in _STANDARD or key.startswith("hugepages-"):
        return Counted(key)
    if side == "requests" and resource != "storage":
        return Counted(resource)
    return Counted(resource, True) if side == "limits" and resource in _STANDARD else None


def read_resource_quota(item: Field) -> ResourceQuota:
    spec = item["spec"]
    spec.check_spelling(frozenset({"hard", "scopes", "scopeSelector"}))
    given = read_thousandths(spec["hard"])
    counts = {key: counted for key in sorted(given) if (counted := _counted_by(key))}
    if len(counts) < len(given):
        item.note("Of a ResourceQuota, only what pods count towards is modelled")
    scopes = [Requirement(scope.choice(SCOPES), "Exists") for scope in spec["scopes"]]
    for term in spec["scopeSelector"]["matchExpressions"]:
        operator = term["operator"].choice(("In", "NotIn", "Exists", "DoesNotExist"))
        scopes.append(
            Requirement(term["scopeName"].choice(SCOPES), operator, term["values"].texts())
        )
    hard = {key: whole_units(counted.resource, given[key]) for key, counted in counts.items()}
    return ResourceQuota(read_key(item), hard, counts, tuple(scopes))


def read_limit_range(item: Field) -> LimitRange:
    key, items = read_key(item), []
    for entry in item["spec"]["limits"]:
        entry.check_spelling(_ITEM_FIELDS)
        kind = entry["type"].choice(("Container", "Pod", "PersistentVolumeClaim"))
        if kind == "Pod" or (kind == "Container" and entry["maxLimitRequestRatio"].value):
            unmodelled = "A LimitRange's ratios, and its bounds on whole pods, are not modelled"
            what, scope = (
                f"The LimitRange {key} may refuse it",
                Scope("namespace", key.split("/")[0]),
            )
            item.doubt(doubt(item, what, unmodelled, scope, new_pods_only=True))
        if kind == "Container":
            least, most = read_thousandths(entry["min"]), read_thousandths(entry["max"])
            default = most | read_thousandths(entry["default"])
            request = least | default | read_thousandths(entry["defaultRequest"])
            items.append(Bounds(default, request, least, most))
    return LimitRange(key, tuple(items))


LIMIT_READERS: dict[tuple[str, str], Callable[[Field], Object]] = {
    ("policy", Budget.kind): read_budget,
    ("", ResourceQuota.kind): read_resource_quota,
    ("", LimitRange.kind): read_limit_range,
}
