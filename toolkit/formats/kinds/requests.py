"""What a pod asks for, from its containers, as the API server and the scheduler work it out."""

from collections.abc import Mapping
from typing import NamedTuple

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_thousandths
from toolkit.formats.limits import MAX_REQUEST
from toolkit.model.nodes import Amounts
from toolkit.model.units import CPU, MEMORY, PODS, whole_units

Thousandths = Mapping[str, int]

# What scoring counts for a container that does not name the resource.
_PADDING = {CPU: 100, MEMORY: 200 * 2**20 * 1000}
_RESOURCES_FIELDS = frozenset({"requests", "limits", "claims"})


class Requests(NamedTuple):
    request: dict[str, int]
    incoming: Amounts
    held: Amounts


def is_sidecar(init_container: Field) -> bool:
    return init_container["restartPolicy"].text() == "Always"


def container_request(container: Field) -> dict[str, int]:
    """In thousandths. A limit without a request is the request."""
    resources = container["resources"]
    for key in resources.mapping().keys() - _RESOURCES_FIELDS:
        resources.check_spelling(_RESOURCES_FIELDS)
        raise resources[key].error("is not a field; amounts belong under requests or limits")
    return read_thousandths(resources["limits"]) | read_thousandths(resources["requests"])


def read_requests(spec: Field, status: Field, overhead: Thousandths) -> Requests:
    sizes = _resized(status)
    containers = [sizes.request_of(container) for container in spec["containers"]]
    inits = [
        (sizes.request_of(init), True) if is_sidecar(init) else (container_request(init), False)
        for init in spec["initContainers"]
    ]
    aggregate = _aggregate(containers, inits, {})
    padded = _aggregate(containers, inits, _PADDING)
    pod_level = _pod_level(spec["resources"], aggregate)
    request = _plus(aggregate | pod_level, overhead)
    incoming = _plus(padded, overhead)
    held = padded | request if pod_level else incoming
    request.pop(PODS, None)
    amounts = {name: whole_units(name, amount) for name, amount in sorted(request.items())}
    if any(amount > MAX_REQUEST for amount in amounts.values()):
        raise spec["containers"].error("together they ask for more than the limit of 2^62")
    return Requests(amounts, _scored(incoming), _scored(held))


def _scored(amounts: Thousandths) -> Amounts:
    return {name: whole_units(name, amounts.get(name, 0)) for name in _PADDING}


def _plus(first: Thousandths, second: Thousandths) -> dict[str, int]:
    total = dict(first)
    for name, amount in second.items():
        total[name] = total.get(name, 0) + amount
    return total


def _larger(first: Thousandths, second: Thousandths) -> dict[str, int]:
    return {**first, **{name: max(amount, first.get(name, 0)) for name, amount in second.items()}}


def _aggregate(
    containers: list[dict[str, int]],
    inits: list[tuple[dict[str, int], bool]],
    padding: dict[str, int],
) -> dict[str, int]:
    running: dict[str, int] = {}
    peak: dict[str, int] = {}
    for request, sidecar in inits:
        together = _plus(running, padding | request)
        running, peak = (together, peak) if sidecar else (running, _larger(peak, together))
    for request in containers:
        running = _plus(running, padding | request)
    return _larger(running, peak) if peak else running


def _pod_level(resources: Field, aggregate: Thousandths) -> dict[str, int]:
    if not resources:
        return {}
    requests = read_thousandths(resources["requests"])
    if limits := read_thousandths(resources["limits"]):
        named = {name: aggregate[name] for name in (CPU, MEMORY) if name in aggregate}
        requests = limits | named | requests
    return {r: n for r, n in requests.items() if r in (CPU, MEMORY) or r.startswith("hugepages-")}


class _Sizes(NamedTuple):
    """What the kubelet reports of containers that may be in mid-resize."""

    statuses: Mapping[str, Field]
    infeasible: bool

    def request_of(self, container: Field) -> dict[str, int]:
        asked = container_request(container)
        if not self.statuses or (status := self.statuses.get(container["name"].text())) is None:
            return asked
        actual = read_thousandths(status["resources"]["requests"])
        actual = _larger(actual, read_thousandths(status["allocatedResources"]))
        return actual if self.infeasible else _larger(asked, actual)


def _resized(status: Field) -> _Sizes:
    if not status:
        return _Sizes({}, False)
    reported = (*status["containerStatuses"], *status["initContainerStatuses"])
    statuses = {item["name"].text(): item for item in reported if "resources" in item}
    infeasible = bool(statuses) and any(
        item.mapping().get("type") == "PodResizePending" and item["reason"].value == "Infeasible"
        for item in status["conditions"]
    )
    return _Sizes(statuses, infeasible)
