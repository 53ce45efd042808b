"""Copies of some pods and workloads, each with its own names, gangs and claims."""

from collections.abc import Iterator
from typing import Any

from toolkit.formats.contents import Contents
from toolkit.formats.edit.manifests import as_new
from toolkit.formats.kinds.gangs import DECLARATIONS
from toolkit.formats.text.wrappers import Raw
from toolkit.model.gangs import PodGroup
from toolkit.model.pods import Pod
from toolkit.model.storage.devices import DeviceClaim
from toolkit.model.storage.volumes import VolumeClaim
from toolkit.workloads.workload import Workload

_GANG_KEYS = frozenset(key for _, key, _ in DECLARATIONS)
_REFERENCES = ("claimName", "resourceClaimName")


class Copier:
    def __init__(self, given: Contents, cluster: Contents) -> None:
        """What a copy only refers to, such as a class, is there once."""
        self._shared, self._copied = list[Raw](), list[Raw]()
        for raw, value, *_ in given.items:
            is_own = isinstance(value, Pod | Workload | PodGroup | VolumeClaim | DeviceClaim)
            is_made = given.family.controller_of(getattr(value, "owner", None)) is not None
            if not is_made:
                (self._copied if is_own else self._shared).append(raw)
        self._names = {str(raw["metadata"]["name"]) for raw in self._copied}
        self.pods = sum(raw["kind"] == "Pod" for raw in self._copied) + sum(
            own.pods for w in given.workloads if not w.owner for own in w.pod_sets
        )
        self._tag = "-copy-"
        while any(self._tag in value.key for value in cluster.values):
            self._tag = f"-x{self._tag[1:]}"

    def is_copy(self, key: str) -> bool:
        return self._tag in key

    def copies(self, count: int) -> list[Raw]:
        return [
            *self._shared,
            *[raw for n in range(count) for raw in self._copy(f"{self._tag}{n}")],
        ]

    def _copy(self, suffix: str) -> Iterator[Raw]:
        def renamed(part: Any, key: str = "") -> Any:
            if isinstance(part, dict):
                return {own: renamed(value, own) for own, value in part.items()}
            if isinstance(part, list):
                return [renamed(value) for value in part]
            is_name = key in _GANG_KEYS or (key in _REFERENCES and part in self._names)
            return f"{part}{suffix}" if is_name else part

        for raw in self._copied:
            twin = renamed(as_new(raw))
            twin.pop("status", None)
            twin["metadata"].pop("ownerReferences", None)
            twin["metadata"]["name"] = f"{raw['metadata']['name']}{suffix}"
            yield twin
