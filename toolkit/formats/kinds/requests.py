"""A pod's containers, and the amounts that they ask for."""

from collections.abc import Mapping
from typing import NamedTuple

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_thousandths
from toolkit.model.requests import Container, Sizes, Thousandths, larger

_RESOURCES_FIELDS = frozenset({"requests", "limits", "claims"})


def is_sidecar(init_container: Field) -> bool:
    return init_container["restartPolicy"].text() == "Always"


def read_container(container: Field) -> Container:
    resources = container["resources"]
    for key in resources.mapping().keys() - _RESOURCES_FIELDS:
        resources.check_spelling(_RESOURCES_FIELDS)
        raise resources[key].error("is not a field; amounts belong under requests or limits")
    limits = read_thousandths(resources["limits"])
    stated = read_thousandths(resources["requests"])
    return Container(
        container.text_at("name"), limits | stated, limits, False, limits.keys() - stated
    )


def container_request(container: Field) -> Thousandths:
    return read_container(container).requests


def read_sizes(spec: Field, status: Field, overhead: Thousandths) -> Sizes:
    resizing, own = _resized(status), spec["resources"]
    inits = [
        resizing.container(init)._replace(is_sidecar=True)
        if is_sidecar(init)
        else read_container(init)
        for init in spec["initContainers"]
    ]
    return Sizes(
        tuple([resizing.container(container) for container in spec["containers"]]),
        tuple(inits),
        overhead,
        read_thousandths(own["requests"]) if own else {},
        read_thousandths(own["limits"]) if own else {},
        "activeDeadlineSeconds" in spec,
    )


class _Resizing(NamedTuple):
    """What the kubelet reports of containers that may be in mid-resize."""

    statuses: Mapping[str, Field]
    infeasible: bool

    def container(self, given: Field) -> Container:
        asked = read_container(given)
        if (status := self.statuses.get(asked.name)) is None:
            return asked
        actual = read_thousandths(status["resources"]["requests"])
        actual = larger(actual, read_thousandths(status["allocatedResources"]))
        return asked._replace(
            requests=actual if self.infeasible else larger(asked.requests, actual)
        )


def _resized(status: Field) -> _Resizing:
    if not status:
        return _Resizing({}, False)
    reported = (*status["containerStatuses"], *status["initContainerStatuses"])
    statuses = {item["name"].text(): item for item in reported if "resources" in item}
    infeasible = bool(statuses) and any(
        item.mapping().get("type") == "PodResizePending" and item["reason"].value == "Infeasible"
        for item in status["conditions"]
    )
    return _Resizing(statuses, infeasible)
