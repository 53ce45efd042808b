"""The objects inside the wrappers that they come in: lists, exports and ConfigMaps."""

import re
from collections.abc import Iterator
from typing import Any

from toolkit.formats.fields import Field, Root
from toolkit.formats.text.documents import parse_text
from toolkit.model.errors import InputError

Raw = dict[str, Any]

API_VERSION = "scheduling.toolkit/v1"
SAVED = "Scenario"  # the kind of a saved file; in format 1 it was a List
FORMAT, FORMAT_VERSION = "scheduling.toolkit/format", 2  # an annotation on it
CONFIG = "KubeSchedulerConfiguration"
VOLCANO_CONFIG = "VolcanoSchedulerConfiguration"
KUEUE_CONFIG_GROUP = "config.kueue.x-k8s.io"
_API_VERSION = re.compile(r"(([a-z0-9.-]+/)?v[0-9][a-z0-9]*)?")

# The lists of a kube-scheduler-simulator export or a KAI snapshot, whose items have no kind.
_EXPORTED = {
    "nodes": "Node",
    "pods": "Pod",
    "priorityClasses": "PriorityClass",
    "namespaces": "Namespace",
    "pvs": "PersistentVolume",
    "pvcs": "PersistentVolumeClaim",
    "storageClasses": "StorageClass",
}
_KAI_ONLY = {"podGroups": "PodGroup", "queues": "Queue"}


def unwrap(document: Field, kind: str = "", version: str = "") -> Iterator[Raw]:
    """Each object in `document`. Items without a `kind` or `apiVersion` get the given ones."""
    if not document:
        return
    if isinstance(document.value, list):
        for item in document:
            yield from unwrap(item, kind, version)
        return
    if not isinstance(document.value, dict):
        raise document.expected("a Kubernetes object (`kubectl get` needs -o json or -o yaml)")
    raw, own_kind = document.value, document.text_at("kind")
    if own_kind and not (own_kind.isascii() and own_kind.isalnum()):
        raise document["kind"].expected("a kind such as Pod")
    if own_kind != "List" and own_kind.lower() == "list":
        raise document["kind"].error("is case-sensitive; did you mean 'List'?")
    if not _API_VERSION.fullmatch(document.text_at("apiVersion")):
        raise document["apiVersion"].expected("a version such as v1 or apps/v1")
    if own_kind == SAVED and raw.get("apiVersion") == API_VERSION:
        _check_format(document)
        yield from unwrap(document["objects"])
    elif own_kind.endswith("List") and ("items" in raw or own_kind == "List"):
        _check_format(document)
        item_kind = own_kind.removesuffix("List")
        item_version = document["apiVersion"].text() if item_kind else ""
        yield from unwrap(document["items"], item_kind, item_version)
    elif own_kind == "ConfigMap":
        yield from _configurations(document)
    elif own_kind:
        yield raw
    elif kind:
        yield ({"apiVersion": version} if version else {}) | raw | {"kind": kind}
    elif "rawObjects" in raw:
        yield from _export(document["rawObjects"])
        for key, kai_kind in _KAI_ONLY.items():
            yield from unwrap(document["rawObjects"][key], kai_kind, "scheduling.run.ai/v2")
    elif raw.keys() & {"nodes", "pods"}:
        yield from _export(document)
    elif "tiers" in raw:
        yield {"kind": VOLCANO_CONFIG} | raw
    elif "items" in raw or "objects" in raw:
        raise document["kind"].error("is missing; it is written last, so is the file cut off?")
    elif raw:
        raise document["kind"].error("is missing")


def is_kueue_config(raw: Raw) -> bool:
    is_kueues = str(raw.get("apiVersion")).startswith(f"{KUEUE_CONFIG_GROUP}/")
    return is_kueues and raw.get("kind") == "Configuration"


def _check_format(document: Field) -> None:
    if (version := document["metadata"]["annotations"][FORMAT]).integer() > FORMAT_VERSION:
        raise version.error("this file was saved by a newer toolkit; upgrade to read it")


def _export(export: Field) -> Iterator[Raw]:
    for key, kind in _EXPORTED.items():
        yield from unwrap(export[key], kind)
    yield from unwrap(export["schedulerConfig"], CONFIG)


def _configurations(config_map: Field) -> Iterator[Raw]:
    """A scheduler's configuration in a ConfigMap's text. The rest of a ConfigMap is dropped."""
    for _, text in config_map["data"].items():
        signs = CONFIG, "tiers:", KUEUE_CONFIG_GROUP
        if not isinstance(text.value, str) or not any(sign in text.value for sign in signs):
            continue
        place = str(text.error("")).removesuffix(": ")
        try:
            documents = parse_text(text.value, place, [])
        except InputError:
            if f"kind: {CONFIG}" in text.value:
                raise
            continue
        for document in documents:
            if isinstance(document, dict) and (
                document.get("kind") == CONFIG
                or is_kueue_config(document)
                or document.keys() >= {"actions", "tiers"}
            ):
                yield from unwrap(Root(document, place))
