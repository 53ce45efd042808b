"""Objects cut down to what scheduling reads, and renamed, so that they can be made public.

A schema lists the fields to keep: a dict for a mapping, a list for a list, KEEP for a plain
setting, or a function. Whatever it does not list is dropped.
"""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from toolkit.controllers.workload import Workload
from toolkit.formats import gangs, kubeflow, nodes, pods, templates
from toolkit.formats.aliases import KEYWORDS, Aliases
from toolkit.formats.constraints import PREFERRED, REQUIRED
from toolkit.formats.contents import SYSTEM_CLASSES, Contents
from toolkit.formats.fields import Field
from toolkit.formats.objects import ObjectReader
from toolkit.formats.wrappers import CONFIG, Raw, unwrap
from toolkit.model.units import GPU

Schema = Any
KEEP = object()
_PUBLIC_KEY = re.compile(r"([a-z.-]*\.)?(kubernetes\.io|koordinator\.sh)/[A-Za-z0-9._-]+")
_PUBLIC_RESOURCE = re.compile(rf"cpu|memory|pods|ephemeral-storage|hugepages-\w+|{re.escape(GPU)}")
_PUBLIC_NAMES = {item.key for item in SYSTEM_CLASSES} | {
    "koord-scheduler",
    "volcano",
    "default-scheduler",
}
_PLUGINS = (
    "* NodeUnschedulable TaintToleration NodeAffinity NodePorts NodeResourcesFit PodTopologySpread "
    "InterPodAffinity NodeResourcesBalancedAllocation ImageLocality NodeNUMAResource Coscheduling"
).split()
# Labels and annotations whose values are settings, and those whose values are names.
_SETTINGS = {nodes.NUMA_POLICY, nodes.BIND_POLICY, nodes.STRATEGY, templates.VOLCANO_MIN}
_SETTINGS |= {pods.QOS_CLASS, pods.PRIORITY_CLASS, pods.SUB_PRIORITY, pods.DURATION, pods.ESTIMATE}
_SETTINGS |= {pods.GPU_SHARE, gangs.MIN_LABEL, gangs.MIN_ANNOTATION, gangs.MATCH_ALIAS}
_SETTINGS |= {
    gangs.PREFIX + name for name in ("mode", "total-number", "match-policy", "waiting-time")
}
_NAMING = {key for _, key, _ in gangs.DECLARATIONS} | {
    pods.ROLE,
    kubeflow.QUEUE,
    "pod-template-hash",
}
_NAMING |= {"volcano.sh/queue-name", "ray.io/priority-class-name", "kubernetes.io/hostname"}
_NAMING |= {
    f"{old}/{level}"
    for old in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for level in ("zone", "region")
}


def anonymised(contents: Contents) -> list[Raw]:
    modelled = [item for item in contents.items if item.value is not None]
    still_owned = Contents(modelled).expanded
    objects = []
    for item in modelled:
        value, raw = item.value, item.raw
        if (
            isinstance(value, Workload)
            and not contents.is_live(value)
            and (value.kind, value.key) not in still_owned
        ):
            raw = raw | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
        objects.append(raw)
    images = {image for pod in contents.templates for image in pod.shape.images}
    # A first pass changes nothing, and learns the names and the label keys that are in use.
    survey = _Scrubber(images)
    for _ in range(2):
        survey.objects(objects)
    return _Scrubber(images, Aliases(survey.texts), survey.keys).objects(objects)


def kept(value: Any, schema: Schema) -> Any:
    if value is None:
        return None
    if schema is KEEP:
        return None if isinstance(value, dict | list) else value
    if isinstance(schema, list):
        return [kept(item, schema[0]) for item in value] if isinstance(value, list) else None
    if not isinstance(schema, dict):
        return schema(value)
    fields = (
        {key: kept(item, schema[key]) for key, item in value.items() if key in schema}
        if isinstance(value, dict)
        else {}
    )
    return {key: item for key, item in fields.items() if item is not None}


def plain(names: str) -> dict[str, Schema]:
    return dict.fromkeys(names.split(), KEEP)


def alike(names: str, schema: Schema) -> dict[str, Schema]:
    return dict.fromkeys(names.split(), schema)


def in_json(schema: Schema) -> Callable[[Any], str | None]:
    def convert(text: Any) -> str | None:
        try:
            return json.dumps(kept(Field(text).json().value, schema), separators=(",", ":"))
        except ValueError:
            return None

    return convert


class _Scrubber:
    def __init__(
        self, images: Iterable[str], rename: Callable[[str], str] = str, keys: Iterable[str] = ()
    ) -> None:
        self.rename, self.texts, self.keys = rename, set[str](), set(keys)
        self.images = {image: f"image-{n}:1" for n, image in enumerate(sorted(images))}
        self.addresses = {"": "", "0.0.0.0": "0.0.0.0"}
        self.schemas = self._schemas()

    def objects(self, objects: Iterable[Raw]) -> list[Raw]:
        return [
            kept(raw, self.schemas.get(raw["kind"], self.schemas["workload"])) for raw in objects
        ]

    # Leaves.

    def name(self, value: Any) -> str:
        text = Field(value).text() if not isinstance(value, str) else str(value)
        self.texts.add(text)
        return text if text in _PUBLIC_NAMES else self.rename(text)

    def key(self, value: Any) -> str:
        text = Field(value).text()
        public = text in _NAMING or text in _SETTINGS or _PUBLIC_KEY.fullmatch(text)
        return text if public else self.name(text)

    def selected_key(self, value: Any) -> str:
        self.keys.add(Field(value).text())
        return self.key(value)

    def value_of(self, key: str, value: Any) -> Any:
        return Field(value).text() if key in _SETTINGS else self.name(value)

    def labels(self, labels: Raw) -> Raw:
        read = {k: v for k, v in labels.items() if k in self.keys or k in _NAMING or k in _SETTINGS}
        return {self.key(key): self.value_of(key, value) for key, value in read.items()}

    def selector(self, labels: Any) -> Raw:
        self.keys.update(Field(labels).mapping())
        return self.labels(labels)

    def requirement(self, item: Raw) -> Raw:
        key, values = item.get("key"), item.get("values") or ()
        found = {"key": key if key == "metadata.name" else self.selected_key(key)}
        return found | {
            "operator": item.get("operator"),
            "values": [self.value_of(str(key), v) for v in values],
        }

    def resource(self, name: Any) -> str:
        return (
            str(name)
            if _PUBLIC_RESOURCE.fullmatch(str(name)) or name == "nvidia.com"
            else self.key(name)
        )

    def amounts(self, amounts: Any) -> Raw:
        return {self.resource(name): kept(n, KEEP) for name, n in Field(amounts).mapping().items()}

    def image(self, image: Any) -> str:
        return self.images.get(pods.tagged(Field(image).text()), "image:1")

    def node_images(self, listed: list[Raw]) -> list[Raw]:
        return [
            {"names": names, "sizeBytes": image.get("sizeBytes")}
            for image in filter(None, listed)
            if (names := [self.images[n] for n in image.get("names") or () if n in self.images])
        ]

    def address(self, address: Any) -> str:
        return self.addresses.setdefault(str(address), f"2001:db8::{len(self.addresses):x}")

    def roles(self, roles: Raw, schema: Schema) -> Raw:
        return {
            (r if r.lower() in KEYWORDS else self.name(r.lower())): kept(role, schema)
            for r, role in roles.items()
        }

    def applied(self, given: Any) -> Raw:
        reader = ObjectReader()
        items = (reader.read(raw) for raw in unwrap(Field(given)))
        found = self.objects(item.raw for item in items if item.value is not None)
        return found[0] if len(found) == 1 else {"apiVersion": "v1", "kind": "List", "items": found}

    # Schemas.

    def _metadata(self) -> Schema:
        cpus = {"resources": self.amounts, **plain("reservedCPUs applyPolicy")}
        annotations = dict.fromkeys(_SETTINGS, KEEP) | dict.fromkeys(_NAMING, self.name)
        annotations |= {
            key: in_json(schema)
            for key, schema in {
                nodes.RATIOS: self.amounts,
                nodes.RAW_ALLOCATABLE: self.amounts,
                nodes.RESERVATION: cpus,
                nodes.CPU_TOPOLOGY: {"detail": [plain("id core socket node")]},
                nodes.KUBELET_POLICY: plain("policy reservedCPUs")
                | {"options": plain("full-pcpus-only")},
                nodes.SYSTEM_CPUS: plain("cpuset cpusetExclusive"),
                nodes.KUBELET_PODS: [plain("cpuset managedByKubelet") | {"uid": self.name}],
                pods.RESOURCE_SPEC: plain(
                    "requiredCPUBindPolicy preferredCPUBindPolicy preferredCPUExclusivePolicy"
                ),
                pods.NUMA_SPEC: plain("numaTopologyPolicy singleNUMANodeExclusive"),
                pods.RESOURCE_STATUS: {
                    "cpuset": KEEP,
                    "numaNodeResources": [{"node": KEEP, "resources": self.amounts}],
                },
                gangs.PREFIX + "groups": [self.name],
            }.items()
        }
        return plain("creationTimestamp deletionTimestamp") | {
            "name": self.name,
            "namespace": self.name,
            "labels": self.labels,
            "annotations": annotations,
            "ownerReferences": [plain("kind controller") | {"name": self.name}],
        }

    def _pod(self, selector: Schema, taint: Schema) -> Schema:
        resources = {"requests": self.amounts, "limits": self.amounts}
        port = plain("containerPort hostPort protocol") | {"hostIP": self.address}
        container = {"name": self.name, "image": self.image, "resources": resources}
        container |= {"restartPolicy": KEEP, "ports": [port]}
        node_term = alike("matchExpressions matchFields", [self.requirement])
        pod_term = alike("matchLabelKeys mismatchLabelKeys", [self.selected_key])
        term = pod_term | {"labelSelector": selector, "topologyKey": self.selected_key}
        term |= {"namespaces": [self.name], "namespaceSelector": selector}
        near = {REQUIRED: [term], PREFERRED: [{"weight": KEEP, "podAffinityTerm": term}]}
        on = {
            REQUIRED: {"nodeSelectorTerms": [node_term]},
            PREFERRED: [{"weight": KEEP, "preference": node_term}],
        }
        spread = term | plain(
            "maxSkew minDomains whenUnsatisfiable nodeAffinityPolicy nodeTaintsPolicy"
        )
        spec = alike("nodeName priorityClassName runtimeClassName schedulerName", self.name)
        size = {"name": self.name, "resources": resources, "allocatedResources": self.amounts}
        return {
            "metadata": self._metadata(),
            "spec": spec
            | plain("priority hostNetwork")
            | {
                "containers": [container],
                "initContainers": [container],
                "resources": resources,
                "overhead": self.amounts,
                "nodeSelector": self.selector,
                "tolerations": [taint],
                "affinity": {"nodeAffinity": on, "podAffinity": near, "podAntiAffinity": near},
                "topologySpreadConstraints": [spread],
                "schedulingGates": [{"name": self.name}],
            },
            "status": {
                "phase": KEEP,
                "containerStatuses": [size],
                "initContainerStatuses": [size],
                "conditions": lambda listed: [
                    c
                    for c in kept(listed, [plain("type reason")]) or ()
                    if c and c.get("type") == "PodResizePending"
                ],
            },
        }

    def _workload(self, pod: Schema, selector: Schema, gang: Schema) -> Schema:
        counts = plain(
            "replicas parallelism completions minAvailable minReplicas maxReplicas numOfHosts "
            "suspend size"
        )
        after = {"name": [self.name], "iteration": KEEP}
        part = counts | {
            "name": self.name,
            "groupName": self.name,
            "template": pod,
            "dependsOn": after,
        }
        spec = (
            part
            | gang
            | plain(
                "podManagementPolicy launcherCreationPolicy startupPolicy enableInTreeAutoscaling"
            )
        )
        spec |= dict.fromkeys(kubeflow.ROLE_FIELDS.values(), lambda roles: self.roles(roles, part))
        return spec | {
            "selector": selector,
            "ordinals": plain("start"),
            "tasks": [part],
            "replicatedJobs": [counts | {"name": self.name, "template": {"spec": part}}],
            "leaderWorkerTemplate": counts | {"leaderTemplate": pod, "workerTemplate": pod},
            "headGroupSpec": part,
            "workerGroupSpecs": [part],
            "runPolicy": plain("suspend cleanPodPolicy") | {"schedulingPolicy": gang},
        }

    def _config(self) -> Schema:
        named = {"name": lambda name: name if name in _PLUGINS else self.name(name), "weight": KEEP}
        weights = [{"name": self.resource, "weight": KEEP}]
        strategy = {
            "type": KEEP,
            "resources": weights,
            "requestedToCapacityRatio": {"shape": [plain("utilization score")]},
        }
        arguments = plain(
            "hardPodAffinityWeight ignorePreferredTermsOfExistingPods defaultCPUBindPolicy "
            "defaultTimeout defaultMatchPolicy skipCheckScheduleCycle permitWaitingTimeSeconds "
            "podGroupBackoffSeconds podGroupRejectPercentage"
        )
        arguments |= {
            "scoringStrategy": strategy,
            "numaScoringStrategy": strategy,
            "resources": weights,
        }
        arguments |= alike("ignoredResources ignoredResourceGroups", [self.resource])
        plugins = alike("multiPoint filter score", {"enabled": [named], "disabled": [named]})
        profile = {
            "percentageOfNodesToScore": KEEP,
            "plugins": plugins,
            "pluginConfig": [named | {"args": arguments}],
        }
        return plain("percentageOfNodesToScore podInitialBackoffSeconds podMaxBackoffSeconds") | {
            "profiles": [profile]
        }

    def _schemas(self) -> dict[str, Schema]:
        selector = {"matchLabels": self.selector, "matchExpressions": [self.requirement]}
        taint = plain("operator effect") | {"key": self.key, "value": self.name}
        pod = self._pod(selector, taint)
        gang = plain("minMember minAvailable scheduleTimeoutSeconds") | {
            "minResources": self.amounts
        }
        gang |= alike("queue priorityClass priorityClassName", self.name)
        gang["minTaskMember"] = lambda roles: {self.name(role): n for role, n in roles.items()}
        sizes = {"capacity": self.amounts, "allocatable": self.amounts, "images": self.node_images}
        zone = {"name": lambda n: n if re.fullmatch(r"node-\d+", str(n)) else "other", "type": KEEP}
        zone["resources"] = [{"name": self.resource, "allocatable": KEEP}]
        identity = {"name": self.name, "namespace": self.name}
        event = {
            "at": KEEP,
            "apply": self.applied,
            "delete": identity | {"kind": KEEP, "metadata": identity},
        }
        ended = {"succeeded": KEEP, "conditions": [plain("type status")], "state": plain("phase")}
        bodies: dict[str, Schema] = {
            "Pod": pod,
            "Node": {"spec": {"unschedulable": KEEP, "taints": [taint]}, "status": sizes},
            "NodeResourceTopology": {"topologyPolicies": [KEEP], "zones": [zone]},
            "PriorityClass": plain("value globalDefault"),
            "RuntimeClass": {"overhead": {"podFixed": self.amounts}, "scheduling": pod["spec"]},
            "PodGroup": {"spec": gang},
            "Service": {"spec": {"selector": self.selector}},
            "ReplicationController": {"spec": {"selector": self.selector}},
            "Namespace": {},
            "Queue": {},
            "Timeline": {"events": [event]},
            CONFIG: self._config(),
            "workload": {"spec": self._workload(pod, selector, gang), "status": ended},
        }
        head = plain("apiVersion kind") | {"metadata": self._metadata()}
        return {kind: head | body for kind, body in bodies.items()}
