"""ResourceQuota and LimitRange: what a namespace does to a pod as it is created."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

from toolkit.model.nodes import Amounts
from toolkit.model.pods import Pod
from toolkit.model.reasons import Reason
from toolkit.model.requests import Container, Sizes, Thousandths
from toolkit.model.selectors import Selector, selects
from toolkit.model.units import CPU, MEMORY, PODS, format_quantity, whole_units

_MUST_BE_NAMED = (CPU, MEMORY)


class Counted(NamedTuple):
    """What a key of a quota counts."""

    resource: str
    of_limits: bool = False


class Refusal(NamedTuple):
    """The API server turns away pods that a controller wants."""

    pods: int
    gang: str | None
    reason: Reason


@dataclass(frozen=True, slots=True)
class ResourceQuota:
    kind: ClassVar[str] = "ResourceQuota"

    key: str
    hard: Amounts  # by its own keys, sorted
    counts: Mapping[str, Counted]
    scopes: Selector  # each with a scope's name for its key

    def takes_in(self, pod: Pod) -> bool:
        return not self.scopes or selects(self.scopes, _scopes_of(pod))

    def usage(self, pod: Pod) -> dict[str, int]:
        requests = {**pod.shape.request, PODS: 1}
        limits = pod.sizes.limits() if any(c.of_limits for c in self.counts.values()) else {}
        return {
            key: (limits if of_limits else requests).get(resource, 0)
            for key, (resource, of_limits) in self.counts.items()
        }

    def objection(self, pod: Pod, used: Amounts) -> str:
        name = self.key.partition("/")[2]
        if unnamed := "; ".join(self._unnamed(pod.sizes)):
            return f"failed quota: {name}: must specify {unnamed}"
        asked = self.usage(pod)
        over = [key for key, n in asked.items() if n and used.get(key, 0) + n > self.hard[key]]

        def listed(amounts: Amounts) -> str:
            texts = (format_quantity(self.counts[key][0], amounts.get(key, 0)) for key in over)
            return ",".join(f"{key}={text}" for key, text in zip(over, texts))

        figures = f"requested: {listed(asked)}, used: {listed(used)}, limited: {listed(self.hard)}"
        return f"exceeded quota: {name}, {figures}" if over else ""

    def _unnamed(self, sizes: Sizes) -> Iterator[str]:
        containers = (
            () if sizes.pod_requests or sizes.pod_limits else sizes.containers + sizes.inits
        )
        for key, (resource, of_limits) in self.counts.items():
            lacking = (
                c for c in containers if resource not in (c.limits if of_limits else c.requests)
            )
            if resource in _MUST_BE_NAMED and (names := sorted(c.name for c in lacking)):
                yield f"{key} for: {','.join(names)}"


def _scopes_of(pod: Pod) -> dict[str, str]:
    """The scopes that take a pod in, as if they were its labels."""
    affinity, namespace = pod.affinity, pod.namespace
    terms = (
        [*affinity.required, *affinity.forbidden, *[t for _, t in affinity.preferred]]
        if affinity
        else []
    )
    scopes = {
        "BestEffort" if pod.sizes.is_best_effort else "NotBestEffort": "",
        "Terminating" if pod.sizes.has_deadline else "NotTerminating": "",
    }
    if any(t.namespace_selector is not None or t.namespaces != (namespace,) for t in terms):
        scopes["CrossNamespacePodAffinity"] = ""
    return scopes | ({"PriorityClass": pod.priority_class} if pod.priority_class else {})


class Bounds(NamedTuple):
    """One item of a LimitRange, for containers."""

    default: Thousandths
    default_request: Thousandths
    least: Thousandths
    most: Thousandths


@dataclass(frozen=True, slots=True)
class LimitRange:
    kind: ClassVar[str] = "LimitRange"

    key: str
    items: tuple[Bounds, ...]

    def filled(self, sizes: Sizes) -> Sizes:
        """With its defaults where a container names none."""

        def fill(container: Container) -> Container:
            for item in reversed(self.items):
                limits = {**item.default, **container.limits}
                requests = {**item.default_request, **container.requests}
                container = container._replace(requests=requests, limits=limits)
            return container

        containers, inits = (tuple(map(fill, part)) for part in (sizes.containers, sizes.inits))
        return replace(sizes, containers=containers, inits=inits)

    def objections(self, sizes: Sizes) -> Iterator[str]:
        for part, containers in (("containers", sizes.containers), ("initContainers", sizes.inits)):
            for number, (_, requests, limits, *_) in enumerate(containers):
                for name in (name for name in limits if requests.get(name, 0) > limits[name]):
                    yield (
                        f"spec.{part}[{number}].resources.requests: Invalid value: "
                        f'"{_text(name, requests)}": must be less than or equal to {name} limit '
                        f"of {_text(name, limits)}"
                    )
        for item in self.items:
            for _, requests, limits, *_ in sizes.containers + sizes.inits:
                for name in (name for name in item.least if requests[name] < item.least[name]):
                    bound = f"minimum {name} usage per Container is {_text(name, item.least)}"
                    yield f"{bound}, but request is {_text(name, requests)}"
                for name in (name for name in item.most if limits[name] > item.most[name]):
                    bound = f"maximum {name} usage per Container is {_text(name, item.most)}"
                    yield f"{bound}, but limit is {_text(name, limits)}"


def _text(resource: str, amounts: Thousandths) -> str:
    return format_quantity(resource, whole_units(resource, amounts[resource]))
