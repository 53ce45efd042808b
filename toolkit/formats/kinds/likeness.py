"""Which pods read the same, so that replicas are read once. None is for anything unusual."""

import marshal
from collections.abc import Hashable
from typing import Any

from toolkit.formats.kinds.volumes import SOURCES

SPEC_FIELDS = frozenset(
    "affinity containers hostNetwork initContainers nodeName nodeSelector overhead priority "
    "priorityClassName resources runtimeClassName schedulingGates schedulingGroup tolerations "
    "topologySpreadConstraints preemptionPolicy activeDeadlineSeconds".split()
)
CONTAINER_FIELDS = frozenset({"resources", "ports"})
# Of other fields only the names count, for their spelling.
_READ_IN_SPEC = (*SPEC_FIELDS - {"containers", "initContainers", "nodeName"}, "schedulerName")
_READ_IN_CONTAINER = (*CONTAINER_FIELDS, "image", "name", "restartPolicy")
_READ_IN_STATUS = ("name", "resources", "allocatedResources")
_READ_IN_METADATA = ("namespace", "labels", "annotations", "ownerReferences")
_UNUSUAL = AttributeError, KeyError, TypeError, ValueError


def _common_part(spec: Any, status: Any) -> list[Any]:
    values = [[*spec], len(spec["containers"]), *map(spec.get, _READ_IN_SPEC)]
    for container in spec["containers"] + spec.get("initContainers", []):
        values += [*container], *map(container.get, _READ_IN_CONTAINER)
    if status is not None:
        for item in status.get("containerStatuses", []) + status.get("initContainerStatuses", []):
            values += map(item.get, _READ_IN_STATUS)
        for condition in status.get("conditions", []):
            if condition.get("type") == "PodResizePending":
                values.append([condition.get("reason")])
    return values


def fingerprint_of(spec: Any, status: Any, marks: list[Any]) -> Hashable | None:
    """Equal for pods of one shape, priority and constraints."""
    try:
        # The fastest way from nested values to bytes.
        return marshal.dumps([marks, _common_part(spec, status)], 2)
    except _UNUSUAL:
        return None


def running_likeness(pod: Any) -> list[Any] | None:
    """Equal for pods of a dump that differ only in their names, nodes and times."""
    try:
        metadata, spec, status = pod["metadata"], pod["spec"], pod["status"]
        is_plain = "deletionTimestamp" not in metadata and "resourceClaims" not in spec
        if not (is_plain and metadata["uid"] and spec["nodeName"] and status["phase"] == "Running"):
            return None
        if not all(map(SOURCES.isdisjoint, map(dict.keys, spec.get("volumes", ())))):
            return None
        return [*map(metadata.get, _READ_IN_METADATA), _common_part(spec, status)]
    except _UNUSUAL:
        return None
