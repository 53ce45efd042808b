"""Where a pod may go: tolerations, ports, affinity and spreading."""

from collections.abc import Mapping

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_requirements, read_selector
from toolkit.formats.kinds.nodes import TAINT_EFFECTS
from toolkit.model.pods import Port
from toolkit.model.selectors import (
    NodeTerm,
    PodAffinity,
    PodTerm,
    Requirement,
    Selector,
    Spread,
    Toleration,
)

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_STRENGTHS = frozenset({REQUIRED, PREFERRED})
_AFFINITIES = frozenset({"nodeAffinity", "podAffinity", "podAntiAffinity"})
_ALWAYS_TOLERATED = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
# The required terms, if there is a requirement, and the preferred ones with their weights.
NodeWishes = tuple[tuple[NodeTerm, ...] | None, tuple[tuple[int, NodeTerm], ...]]
_INCLUSION = ("Honor", "Ignore")


def read_tolerations(tolerations: Field) -> tuple[Toleration, ...]:
    """With the two that the API server adds."""
    found = [
        Toleration(
            item["key"].text(),
            (operator := item["operator"].choice(("Equal", "Exists", "Gt", "Lt"), "Equal"))
            == "Exists",
            item["value"].text(),
            item["effect"].choice(("", *TAINT_EFFECTS)),
            operator if operator in ("Gt", "Lt") else "",
            item["tolerationSeconds"].integer(low=-(2**63), high=2**63)
            if "tolerationSeconds" in item
            else None,
        )
        for item in tolerations
    ]
    covered = {t.key for t in found if t.effect in ("", "NoExecute")}
    missing = [key for key in _ALWAYS_TOLERATED if key not in covered and "" not in covered]
    return (*found, *[Toleration(key, True, "", "NoExecute", seconds=300) for key in missing])


def read_ports(containers: list[Field], host_network: bool) -> tuple[Port, ...]:
    ports = []
    for container in containers:
        for port in container["ports"]:
            number = port["hostPort"].integer(high=65535)
            if host_network and not number:
                number = port["containerPort"].integer(high=65535)
            if number:
                protocol, address = port["protocol"].text(), port["hostIP"].text()
                ports.append(Port(number, protocol or "TCP", address or "0.0.0.0"))
    return tuple(ports)


def read_node_affinity(affinity: Field) -> NodeWishes:
    if not affinity:
        return None, ()
    affinity.check_spelling(_AFFINITIES)
    return read_node_wishes(affinity["nodeAffinity"])


def read_node_wishes(nodes: Field) -> NodeWishes:
    nodes.check_spelling(_STRENGTHS)
    required = read_node_terms(nodes[REQUIRED])
    preferred = tuple((_weight(item), _node_term(item["preference"])) for item in nodes[PREFERRED])
    return required if nodes[REQUIRED] else None, preferred


def read_node_terms(selector: Field) -> tuple[NodeTerm, ...]:
    return tuple(_node_term(term) for term in selector["nodeSelectorTerms"])


def _node_term(term: Field) -> NodeTerm:
    for field in term["matchFields"]:
        field["key"].choice(("metadata.name",))
    labels = read_requirements(term["matchExpressions"], numeric=True)
    return NodeTerm(labels, read_requirements(term["matchFields"]))


def _weight(item: Field) -> int:
    return item["weight"].required().integer(low=1, high=100)


def read_pod_affinity(
    affinity: Field, namespace: str, labels: Mapping[str, str]
) -> PodAffinity | None:
    def term(item: Field) -> PodTerm:
        namespaces, others = item["namespaces"].texts(), read_selector(item["namespaceSelector"])
        if not namespaces and others is None:
            namespaces = (namespace,)
        key = item["topologyKey"].required().text()
        return PodTerm(_pod_selector(item, labels), namespaces, others, key)

    if not affinity:
        return None
    near, far = affinity["podAffinity"], affinity["podAntiAffinity"]
    near.check_spelling(_STRENGTHS)
    far.check_spelling(_STRENGTHS)
    found = PodAffinity(
        required=tuple(term(item) for item in near[REQUIRED]),
        forbidden=tuple(term(item) for item in far[REQUIRED]),
        preferred=tuple(
            (sign * _weight(item), term(item["podAffinityTerm"]))
            for sign, side in ((1, near), (-1, far))
            for item in side[PREFERRED]
        ),
    )
    return found if any(found) else None


def read_spread(constraints: Field, labels: Mapping[str, str]) -> tuple[Spread, ...]:
    return tuple(
        Spread(
            selector=_pod_selector(item, labels),
            topology_key=item["topologyKey"].required().text(),
            max_skew=item["maxSkew"].required().integer(low=1),
            hard=item["whenUnsatisfiable"].choice(("DoNotSchedule", "ScheduleAnyway"))
            == "DoNotSchedule",
            min_domains=item["minDomains"].integer(1, low=1),
            honours_affinity=item["nodeAffinityPolicy"].choice(_INCLUSION, "Honor") == "Honor",
            honours_taints=item["nodeTaintsPolicy"].choice(_INCLUSION, "Ignore") == "Honor",
        )
        for item in constraints
    )


def _pod_selector(item: Field, labels: Mapping[str, str]) -> Selector | None:
    selector = read_selector(item["labelSelector"])
    if selector is None:
        return None
    return selector + tuple(
        Requirement(key, operator, (labels[key],))
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in item[field].texts()
        if key in labels
    )
