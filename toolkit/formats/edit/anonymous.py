"""Objects cut down to what scheduling reads, and renamed, so that they can be made public."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from toolkit.formats.contents import Contents
from toolkit.formats.edit import public_words
from toolkit.formats.edit.aliases import Aliases
from toolkit.formats.edit.anonymous_queues import queue_schemas
from toolkit.formats.edit.anonymous_storage import (
    DeviceWords,
    pod_volume,
    storage_schemas,
)
from toolkit.formats.edit.anonymous_workloads import TOPOLOGIES, workload_schemas
from toolkit.formats.edit.redaction import redacted
from toolkit.formats.edit.renamer import Renamer
from toolkit.formats.edit.schemas import KEEP, Schema, alike, hidden, in_json, kept, plain
from toolkit.formats.fields import Field
from toolkit.formats.kinds import gangs, load, nodes, pods, racks, unmodelled, volumes
from toolkit.formats.kinds.constraints import PREFERRED, REQUIRED
from toolkit.formats.kinds.known import KNOWN_PLUGINS
from toolkit.formats.kinds.objects import type_of
from toolkit.formats.kinds.sharing import elastic_quota
from toolkit.formats.kinds.workloads import (
    job_set,
)
from toolkit.formats.kinds.workloads.catalogue import WORKLOADS
from toolkit.formats.text.wrappers import CONFIG, Raw, unwrap

_EXTENSION_POINTS = (
    "multiPoint preEnqueue queueSort preFilter filter postFilter preScore score reserve permit "
    "preBind bind postBind"
)


def anonymised(contents: Contents) -> list[Raw]:
    objects = redacted(item.raw for item in contents.items)
    images = {image for pod in contents.samples for image in pod.shape.images}
    # A first pass changes nothing, and learns the names and the label keys that are in use.
    survey = _Scrubber(images, contents.node_names, words := DeviceWords())
    for _ in range(2):
        survey.objects(objects)
    scrubber = _Scrubber(images, contents.node_names, words, Aliases(survey.texts), survey.keys)
    return scrubber.objects(objects)


class _Scrubber(Renamer):
    def __init__(
        self,
        images: Iterable[str],
        nodes: Sequence[str],
        words: DeviceWords,
        rename: Callable[[str], str] = str,
        keys: Iterable[str] = (),
    ) -> None:
        super().__init__(images, rename, keys)
        self.nodes = nodes
        self.schemas = self._schemas(words)

    def objects(self, objects: Iterable[Raw]) -> list[Raw]:
        return [kept(raw, self.schemas[self._schema_name(raw)]) for raw in objects]

    def _schema_name(self, raw: Raw) -> str:
        if raw["kind"] in self.schemas:
            return str(raw["kind"])
        return "workload" if type_of(raw) in WORKLOADS else "name alone"

    def component(self, raw: Raw) -> Raw | None:
        found = self.objects(redacted([raw]))
        return found[0] if found else None

    def applied(self, given: Any) -> Raw:
        found = self.objects(unwrap(Field(given)))
        return found[0] if len(found) == 1 else {"apiVersion": "v1", "kind": "List", "items": found}

    def _metadata(self) -> Schema:
        cpus = {"resources": self.amounts, **plain("reservedCPUs applyPolicy")}
        annotations = dict.fromkeys(public_words.SETTINGS, KEEP) | dict.fromkeys(
            public_words.NAMING, self.name
        )
        annotations |= dict.fromkeys(
            (*unmodelled.MARKERS, *unmodelled.KUEUE_MARKERS, job_set.BY_SELECTOR), hidden
        )
        annotations |= dict.fromkeys(
            (*TOPOLOGIES, racks.REQUIRED, racks.PREFERRED, racks.SLICES), self.selected_key
        )
        annotations |= {volumes.BOUND: hidden, volumes.DEFAULT_CLASS: KEEP}
        annotations[volumes.SELECTED_NODE] = self.name
        annotations |= {
            key: in_json(schema)
            for key, schema in {
                nodes.RATIOS: self.amounts,
                nodes.RAW_ALLOCATABLE: self.amounts,
                nodes.RESERVATION: cpus,
                load.THRESHOLDS: {"usageThresholds": self.amounts}
                | alike("prodUsageThresholds aggregatedUsage", hidden),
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
                elastic_quota.NAMESPACES: [self.name],
                elastic_quota.WEIGHT: self.amounts,
                racks.GANG_LAYERS: {
                    "gatherStrategy": [plain("strategy podCountMultiple") | {"layer": self.name}]
                },
            }.items()
        }
        return plain("creationTimestamp deletionTimestamp deletionGracePeriodSeconds") | {
            "name": self.name,
            "namespace": self.name,
            "uid": hidden,
            "labels": self.labels,
            "annotations": annotations,
            "ownerReferences": [self.owner],
        }

    def _pod(self, selector: Schema, taint: Schema) -> Schema:
        resources = {"requests": self.amounts, "limits": self.amounts}
        port = plain("containerPort hostPort protocol") | {
            "hostIP": self.address,
            "name": self.name,
        }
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
        volume: Schema = {disk: {} for disk in unmodelled.CLOUD_DISKS} | pod_volume(self, selector)
        size = {"name": self.name, "resources": resources, "allocatedResources": self.amounts}
        return {
            "metadata": self._metadata(),
            "spec": spec
            | plain("priority hostNetwork preemptionPolicy activeDeadlineSeconds")
            | {
                "containers": [container],
                "initContainers": [container],
                "resources": resources,
                "overhead": self.amounts,
                "nodeSelector": self.selector,
                "tolerations": [taint],
                "affinity": {"nodeAffinity": on, "podAffinity": near, "podAntiAffinity": near},
                "topologySpreadConstraints": [spread],
                "schedulingGates": [{"name": self.key}],
                "volumes": [volume],
                "resourceClaims": [
                    alike("name resourceClaimName resourceClaimTemplateName", self.name)
                ],
                **alike("workloadRef schedulingGroup", {}),
            },
            "status": {
                **plain("phase startTime"),
                "nominatedNodeName": self.name,
                "resourceClaimStatuses": [alike("name resourceClaimName", self.name)],
                "containerStatuses": [size],
                "initContainerStatuses": [size],
                "conditions": lambda listed: [
                    self.condition(own.value)
                    for own in Field(listed)
                    if own["type"].value in ("PodResizePending", "DisruptionTarget", "PodScheduled")
                ],
            },
        }

    def _config(self, pod: Schema) -> Schema:
        named = {
            "name": lambda name: name if name in (*KNOWN_PLUGINS, "*") else self.name(name),
            "weight": KEEP,
        }
        weights = [{"name": self.resource, "weight": KEEP}]
        strategy = {
            "type": KEEP,
            "resources": weights,
            "requestedToCapacityRatio": {"shape": [plain("utilization score")]},
        }
        arguments = plain(
            "hardPodAffinityWeight ignorePreferredTermsOfExistingPods defaultCPUBindPolicy "
            "defaultTimeout defaultMatchPolicy skipCheckScheduleCycle permitWaitingTimeSeconds "
            "podGroupBackoffSeconds podGroupRejectPercentage defaultingType enablePreemption "
            "nodeMetricExpirationSeconds filterExpiredNodeMetrics enableRuntimeQuota "
            "enableCheckParentQuota monitorAllQuotas delayEvictTime enableMinQuotaScale "
            "disableDefaultQuotaPreemption revokePodInterval"
        )
        arguments |= {
            "scoringStrategy": strategy,
            "numaScoringStrategy": strategy,
            "resources": weights,
        }
        arguments |= alike("defaultQuotaGroupMax systemQuotaGroupMax", self.amounts)
        arguments["quotaGroupNamespace"] = self.name
        arguments |= alike("usageThresholds resourceWeights estimatedScalingFactors", self.amounts)
        arguments |= alike("ignoredResources ignoredResourceGroups", [self.resource])
        arguments["addedAffinity"] = pod["affinity"]["nodeAffinity"]
        arguments["defaultConstraints"] = pod["topologySpreadConstraints"]
        managed = {"name": self.resource, "ignoredByScheduler": KEEP}
        extender = alike("filterVerb bindVerb", hidden) | {"managedResources": [managed]}
        plugins = alike(_EXTENSION_POINTS, {"enabled": [named], "disabled": [named]})
        profile = {
            "schedulerName": self.name,
            "percentageOfNodesToScore": KEEP,
            "plugins": plugins,
            "pluginConfig": [named | {"args": lambda given: self._arguments(given, arguments)}],
        }
        return plain("percentageOfNodesToScore podInitialBackoffSeconds podMaxBackoffSeconds") | {
            "profiles": [profile],
            "extenders": [extender],
        }

    def _arguments(self, given: Any, schema: Schema) -> Raw:
        """One that is not known stays, under an alias, since it makes pods unknown."""
        known = (*schema, "apiVersion", "kind", "controllerWorkers", "awareNetworkTopology")
        strangers = {
            self.name(k): bool(v) for k, v in Field(given).mapping().items() if k not in known
        }
        return {**kept(given, schema), **strangers}

    def _schemas(self, words: DeviceWords) -> dict[str, Schema]:
        selector = {"matchLabels": self.selector, "matchExpressions": [self.requirement]}
        taint = plain("operator effect tolerationSeconds") | {
            "key": self.taint_key,
            "value": self.name,
        }
        pod = self._pod(selector, taint)
        gang = plain("minMember minAvailable scheduleTimeoutSeconds") | {
            "minResources": self.quota_keys,
            "networkTopology": plain("mode highestTierAllowed") | {"highestTierName": self.name},
            "subGroupPolicy": [{}],
        }
        gang |= alike("queue priorityClass priorityClassName", self.name)
        gang["minTaskMember"] = lambda roles: {self.name(role): n for role, n in roles.items()}
        sizes = {"capacity": self.amounts, "allocatable": self.amounts, "images": self.node_images}
        sizes["conditions"] = lambda listed: [
            kept(own.value, plain("type status"))
            for own in Field(listed)
            if own["type"].value == "Ready"
        ]
        zone = {"name": lambda n: n if re.fullmatch(r"node-\d+", str(n)) else "other", "type": KEEP}
        zone["resources"] = [{"name": self.resource, "allocatable": KEEP}]
        identity = {"name": self.name, "namespace": self.name}
        node = {"nodeName": self.name}
        usage = {"resources": self.amounts}
        event = {
            "at": KEEP,
            "drain": self.name,
            "apply": self.applied,
            "delete": identity | plain("apiVersion kind") | {"metadata": identity},
        }
        bodies: dict[str, Schema] = {
            "Pod": pod,
            "Node": {"spec": {"unschedulable": KEEP, "taints": [taint]}, "status": sizes},
            "NodeResourceTopology": {"topologyPolicies": [KEEP], "zones": [zone]},
            "NodeMetric": {
                "spec": {"metricCollectPolicy": plain("reportIntervalSeconds")},
                "status": {
                    "updateTime": KEEP,
                    "nodeMetric": {"nodeUsage": usage},
                    "podsMetric": [identity | {"podUsage": usage}],
                },
            },
            "PriorityClass": plain("value globalDefault preemptionPolicy"),
            "RuntimeClass": {"overhead": {"podFixed": self.amounts}, "scheduling": pod["spec"]},
            "PodGroup": {"spec": gang, "status": plain("phase")},
            "Service": {"spec": {"selector": self.selector}},
            "Dump": {"time": KEEP, "asked": [KEEP], "missing": [KEEP]},
            "name alone": {},
            "Reservation": {"spec": {"template": {"spec": node}}, "status": node | plain("phase")},
            **queue_schemas(self, pod, selector, self.nodes),
            **storage_schemas(self, selector, words),
            "Timeline": {"events": [event]},
            CONFIG: self._config(pod["spec"]),
            **workload_schemas(self, pod, selector, gang),
        }
        head = plain("apiVersion kind") | {"metadata": self._metadata()}
        return {kind: head | body for kind, body in bodies.items()}
