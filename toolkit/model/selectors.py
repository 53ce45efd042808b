"""How pods choose nodes and other pods: label requirements, taints and tolerations."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label's value will do. None is a missing label."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if not all(_INTEGER.fullmatch(text or "") for text in (value, *self.values)):
            return False
        number, bound = int(value or 0), int(self.values[0])
        return number > bound if self.operator == "Gt" else number < bound


Selector = tuple[Requirement, ...]


def selects(selector: Selector, labels: Mapping[str, str]) -> bool:
    for wanted in selector:  # noqa: SIM110 (a generator would triple the cost)
        if not wanted.accepts(labels.get(wanted.key)):
            return False
    return True


class NodeTerm(NamedTuple):
    labels: Selector
    names: Selector


class Taint(NamedTuple):
    key: str
    value: str
    effect: str


# Taints that keep a node for the cluster's own use, or say that it is on its way in or out.
RESERVING_TAINTS = {
    *("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"),
    *("CriticalAddonsOnly", "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"),
    *("karpenter.sh/disruption", "karpenter.sh/unregistered"),
}
_ILL_HEALTH = re.compile(
    r"^node\.kubernetes\.io/|unhealthy|not-?ready|readiness|unreachable|uninitiali[sz]ed|pressure"
    r"|shutdown|terminat|maintenance|drain|fail|fault(?<!default)|broken|degraded|error",
    re.IGNORECASE,
)


def is_warning(taint_key: str) -> bool:
    """Whether a taint says that its node is unwell, leaving, or not for workloads."""
    return taint_key in RESERVING_TAINTS or bool(_ILL_HEALTH.search(taint_key))


class Toleration(NamedTuple):
    key: str
    exists: bool
    value: str
    effect: str
    order: str = ""  # Gt or Lt, where the taint's value is compared as a number
    seconds: int | None = None  # for how long it bears a NoExecute taint

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (
                self.exists
                or Requirement("", self.order or "In", (self.value,)).accepts(taint.value)
            )
        )


class PodTerm(NamedTuple):
    """Some pods, and the node label whose value makes a node their neighbour."""

    selector: Selector | None  # None selects nothing
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None
    topology_key: str


class PodAffinity(NamedTuple):
    required: tuple[PodTerm, ...]
    forbidden: tuple[PodTerm, ...]
    preferred: tuple[tuple[int, PodTerm], ...]  # anti-affinity has negative weights


class Spread(NamedTuple):
    """A topology spread constraint."""

    selector: Selector | None
    topology_key: str
    max_skew: int
    hard: bool = False
    min_domains: int = 1
    honours_affinity: bool = True
    honours_taints: bool = False
