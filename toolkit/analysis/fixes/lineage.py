"""Who owns a pod, and who owns that owner."""

from collections import defaultdict
from functools import cached_property

from toolkit.formats.contents import Contents
from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import is_controller
from toolkit.formats.kinds.objects import type_of
from toolkit.formats.text.wrappers import Raw
from toolkit.model.events import Ref
from toolkit.model.pods import Pod
from toolkit.workloads.workload import Workload

Name = tuple[str, str, str]  # an API group, a kind, and namespace/name
MAX_OWNERS = 10  # above one object, so that a circle of them ends


def name_of(raw: Raw) -> Name:
    metadata = raw["metadata"]
    return (*type_of(raw), f"{metadata.get('namespace') or 'default'}/{metadata.get('name')}")


class Lineage:
    """Over the objects that are there at time 0."""

    def __init__(self, contents: Contents) -> None:
        self.objects: dict[Name, Raw] = {}
        self._pods: list[Pod] = []
        self._live: dict[Ref, Raw] = {}
        for raw, value, _, _, _ in contents.items:
            if type(value) is Pod:
                self.objects["", "Pod", value.key] = raw
                self._pods.append(value)
            elif isinstance(raw.get("metadata"), dict):
                self.objects[name_of(raw)] = raw
                if isinstance(value, Workload) and not value.ended:
                    self._live[value.ref] = raw

    def given(self, pod: Pod) -> Raw | None:
        """The pod's own object. None for one that a controller makes during the run."""
        return self.objects.get(("", "Pod", pod.key))

    def is_given(self, raw: Raw) -> bool:
        return name_of(raw) in self.objects

    def controller(self, raw: Raw) -> Raw | None:
        """One that is not among the objects has only its kind and name."""
        metadata = Field(raw)["metadata"]
        for reference in metadata["ownerReferences"]:
            if is_controller(reference):
                version, kind, name = map(reference.text_at, ("apiVersion", "kind", "name"))
                owner = _stand_in(version, kind, name, metadata.text_at("namespace"))
                tag = metadata["labels"].text_at("pod-template-hash")
                if kind == "ReplicaSet" and tag and not self.is_given(owner):
                    name = name.removesuffix(f"-{tag}")
                    owner = _stand_in("apps/v1", "Deployment", name, metadata.text_at("namespace"))
                return self.objects.get(name_of(owner), owner)
        return None

    def top(self, pod: Pod) -> Raw | None:
        """Where the pod's spec is written: its highest owner, or else the pod itself.

        A CronJob never looks at the spec of a Job that it has made, so it does not count.
        """
        raw = self.given(pod) or (self._live.get(pod.owner) if pod.owner else None)
        for _ in range(MAX_OWNERS):
            if raw is None or (owner := self.controller(raw)) is None or owner["kind"] == "CronJob":
                break
            raw = owner
        return raw

    def pods_under(self, top: Raw) -> list[Pod]:
        """The given ones."""
        return self._families.get(name_of(top), [])

    @cached_property
    def _families(self) -> dict[Name, list[Pod]]:
        families, tops = defaultdict(list), {}
        for pod in self._pods:
            if (siblings := pod.owner or pod.key) not in tops:
                tops[siblings] = name_of(self.top(pod) or {})
            families[tops[siblings]].append(pod)
        return families


def _stand_in(version: str, kind: str, name: str, namespace: str) -> Raw:
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": version, "kind": kind, "metadata": metadata}
