"""What a pod asks for, from its containers, as the API server and the scheduler work it out."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from toolkit.model.nodes import Amounts
from toolkit.model.units import CPU, MEMORY, PODS, whole_units

Thousandths = Mapping[str, int]

# What scoring counts for a container that does not name the resource.
_PADDING = {CPU: 100, MEMORY: 200 * 2**20 * 1000}


class Container(NamedTuple):
    name: str
    requests: Thousandths  # a limit without a request is the request
    limits: Thousandths
    is_sidecar: bool = False
    implied: Set[str] = frozenset()  # the requests that come from limits


class Requests(NamedTuple):
    request: dict[str, int]
    incoming: Amounts
    held: Amounts


@dataclass(frozen=True, slots=True, eq=False)
class Sizes:
    """A pod's containers, and the amounts that it states for them all."""

    containers: tuple[Container, ...] = ()
    inits: tuple[Container, ...] = ()
    overhead: Thousandths = field(default_factory=dict)
    pod_requests: Thousandths = field(default_factory=dict)
    pod_limits: Thousandths = field(default_factory=dict)
    has_deadline: bool = False  # `activeDeadlineSeconds`, by which a quota can pick its pods

    def requests(self) -> Requests:
        aggregate = self._aggregate(lambda container: container.requests)
        padded = self._aggregate(lambda container: {**_PADDING, **container.requests})
        pod_level = self._pod_level(aggregate)
        request = _plus(aggregate | pod_level, self.overhead)
        incoming = _plus(padded, self.overhead)
        held = padded | request if pod_level else incoming
        request.pop(PODS, None)
        return Requests(_in_units(request), _scored(incoming), _scored(held))

    def limits(self) -> dict[str, int]:
        limits = {**self._aggregate(lambda container: container.limits), **self.pod_limits}
        return _in_units(_plus(limits, {r: n for r, n in self.overhead.items() if limits.get(r)}))

    @property
    def is_best_effort(self) -> bool:
        stated = [c.requests for c in (*self.containers, *self.inits)]
        stated += self.pod_requests, self.pod_limits
        return not any(amounts.get(name) for amounts in stated for name in _PADDING)

    def _aggregate(self, amounts_of: Callable[[Container], Thousandths]) -> dict[str, int]:
        running: dict[str, int] = {}
        peak: dict[str, int] = {}
        for init in self.inits:
            together = _plus(running, amounts_of(init))
            running, peak = (
                (together, peak) if init.is_sidecar else (running, larger(peak, together))
            )
        for container in self.containers:
            running = _plus(running, amounts_of(container))
        return larger(running, peak) if peak else running

    def _pod_level(self, aggregate: Thousandths) -> dict[str, int]:
        stated = self.pod_requests
        if self.pod_limits:
            named = {name: aggregate[name] for name in _PADDING if name in aggregate}
            stated = {**self.pod_limits, **named, **stated}
        return {r: n for r, n in stated.items() if r in _PADDING or r.startswith("hugepages-")}


def _in_units(amounts: Thousandths) -> dict[str, int]:
    return {name: whole_units(name, amount) for name, amount in sorted(amounts.items())}


def _scored(amounts: Thousandths) -> Amounts:
    return {name: whole_units(name, amounts.get(name, 0)) for name in _PADDING}


def _plus(first: Thousandths, second: Thousandths) -> dict[str, int]:
    total = dict(first)
    for name, amount in second.items():
        total[name] = total.get(name, 0) + amount
    return total


def larger(first: Thousandths, second: Thousandths) -> dict[str, int]:
    return {**first, **{name: max(amount, first.get(name, 0)) for name, amount in second.items()}}
