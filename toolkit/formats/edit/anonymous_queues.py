"""What an anonymised scenario keeps of queues, quotas and racks."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from toolkit.formats.edit.anonymous_workloads import WorkloadRenamer
from toolkit.formats.edit.redaction import KUEUE_CONFIG
from toolkit.formats.edit.schemas import KEEP, Schema, alike, hidden, kept, plain
from toolkit.formats.fields import Field
from toolkit.formats.kinds.sharing import kueue, volcano
from toolkit.formats.kinds.sharing.kueue_records import domains_of
from toolkit.formats.text.wrappers import VOLCANO_CONFIG, Raw


class QueueRenamer(WorkloadRenamer, Protocol):
    def selected_key(self, value: Any) -> str: ...

    def amounts(self, amounts: Any) -> Raw: ...

    def condition(self, given: Any) -> Raw: ...

    def quota_keys(self, hard: Any) -> Raw: ...


def queue_schemas(
    names: QueueRenamer, pod: Schema, selector: Schema, nodes: Sequence[str]
) -> dict[str, Schema]:
    return {
        "ElasticQuota": {"spec": alike("min max", names.amounts)},
        **_namespaces(names, selector),
        **_volcano(names),
        **_kueue(names, pod, selector),
        "Workload": _record(names, pod),
        **_racks(names, selector, nodes),
    }


def _volcano(names: QueueRenamer) -> dict[str, Schema]:
    def word(name: Any) -> str:
        known = (*volcano.ACTIONS, *volcano.PLUGINS, *volcano.SWITCHES, volcano.HIERARCHY)
        return str(name) if name in known else names.name(name)

    def words(text: Any, rename: Callable[[str], str]) -> str:
        return ", ".join(rename(name.strip()) for name in str(text).split(","))

    def argument(plugin: str, key: str, value: Any) -> tuple[str, Any]:
        if not volcano.is_argument(plugin, key):
            return names.name(key), "hidden"
        stem, listed, resource = key.partition("resources.")
        value = words(value, names.resource) if key.endswith("resources") else kept(value, KEEP)
        return stem + listed + (resource and names.resource(resource)), value

    def plugin(given: Raw) -> Raw:
        name, own = given.get("name", ""), Field(given)["arguments"].mapping()
        switches = {word(key): on for key, on in given.items() if isinstance(on, bool)}
        arguments = dict(argument(name, *pair) for pair in own.items())
        return switches | {"name": word(name), "arguments": arguments}

    queue = alike("capability deserved", names.amounts) | plain("weight priority reclaimable")
    queue |= {"guarantee": {"resource": names.amounts}, "parent": names.name, "affinity": hidden}
    return {
        "Queue": {"spec": queue, "status": plain("state")},
        VOLCANO_CONFIG: {
            "actions": lambda text: words(text, word),
            "tiers": [{"plugins": [plugin]}],
            "configurations": [plugin],
        },
    }


def _namespaces(names: QueueRenamer, selector: Schema) -> dict[str, Schema]:
    scope = plain("scopeName operator") | {"values": [names.name]}
    bounds = alike("default defaultRequest min max maxLimitRequestRatio", names.amounts)
    status = plain("disruptionsAllowed expectedPods observedGeneration")
    status["disruptedPods"] = lambda pods: dict.fromkeys(map(names.name, pods), "")
    quota = {
        "hard": names.quota_keys,
        "scopes": [KEEP],
        "scopeSelector": {"matchExpressions": [scope]},
    }
    return {
        "ResourceQuota": {"spec": quota},
        "LimitRange": {"spec": {"limits": [plain("type") | bounds]}},
        "PodDisruptionBudget": {
            "spec": plain("minAvailable maxUnavailable") | {"selector": selector},
            "status": status,
        },
    }


def _kueue(names: QueueRenamer, pod: Schema, selector: Schema) -> dict[str, Schema]:
    quota = plain("nominalQuota borrowingLimit lendingLimit") | {"name": names.resource}
    flavor = {"name": names.name, "resources": [quota]}
    queue = alike("cohort cohortName parent parentName", names.name)
    queue |= plain("queueingStrategy stopPolicy") | {
        "resourceGroups": [{"coveredResources": [names.resource], "flavors": [flavor]}],
        "namespaceSelector": selector,
        "fairSharing": plain("weight"),
        "flavorFungibility": plain("whenCanBorrow whenCanPreempt preference"),
        "preemption": plain("withinClusterQueue reclaimWithinCohort")
        | {"borrowWithinCohort": plain("policy maxPriorityThreshold")},
        **dict.fromkeys(kueue.LEFT_OUT_OF_QUEUES, bool),
    }
    taints = alike("nodeTaints tolerations", pod["spec"]["tolerations"])
    return {
        "ClusterQueue": {"spec": queue, "status": {"fairSharing": {}}},
        "Cohort": {"spec": queue},
        "LocalQueue": {"spec": {"clusterQueue": names.name, "stopPolicy": KEEP}},
        "ResourceFlavor": {
            "spec": taints | {"nodeLabels": names.selector, "topologyName": names.name}
        },
        "WorkloadPriorityClass": plain("value"),
        "Configuration": KUEUE_CONFIG,
    }


def _record(names: QueueRenamer, pod: Schema) -> Schema:
    def assignment(given: Any) -> Raw:
        """In the older form, which has each value whole."""
        domains = domains_of(Field(given))
        return {
            "levels": [*map(names.selected_key, Field(given)["levels"].texts())],
            "domains": [{"values": [*map(names.name, own)], "count": n} for own, n in domains],
        }

    request = alike("required preferred podSetSliceRequiredTopology", names.selected_key)
    counted = {"name": names.name, "count": KEEP}
    pod_set = counted | {"minCount": KEEP, "template": pod}
    pod_set["topologyRequest"] = request | plain("unconstrained podSetSliceSize")
    allotment = counted | {
        "flavors": lambda own: {names.resource(r): names.name(f) for r, f in own.items()},
        "resourceUsage": names.amounts,
        "topologyAssignment": assignment,
    }
    return {
        "spec": plain("priority active") | {"queueName": names.name, "podSets": [pod_set]},
        "status": {
            "admission": {"clusterQueue": names.name, "podSetAssignments": [allotment]},
            "conditions": [names.condition],
            "reclaimablePods": [counted],
            "schedulingStats": {"evictions": [plain("count reason")]},
        },
    }


def _racks(names: QueueRenamer, selector: Schema, nodes: Sequence[str]) -> dict[str, Schema]:
    member = {
        "type": KEEP,
        "selector": {"exactMatch": {"name": names.name}, "labelMatch": selector},
    }

    def members(given: Any) -> list[Raw]:
        """A pattern would match no alias, so its nodes are listed."""
        patterns = [own["selector"]["regexMatch"]["pattern"].text() for own in Field(given)]
        matched = [node for node in nodes if any(p and re.search(p, node) for p in patterns)]
        listed = [{"type": "Node", "selector": {"exactMatch": {"name": node}}} for node in matched]
        found: list[Raw] = kept([*given, *listed], [member])
        return found

    layer = alike("topologyLayer parentTopologyLayer", names.name)
    return {
        "HyperNode": {"spec": {"tier": KEEP, "tierName": names.name, "members": members}},
        "ClusterNetworkTopology": {
            "spec": {"networkTopologySpec": [layer | {"labelKey": [names.selected_key]}]}
        },
        "Topology": {"spec": {"levels": [{"nodeLabel": names.selected_key}]}},
    }
