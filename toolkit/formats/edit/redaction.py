"""Objects without what may be secret. Whatever the toolkit writes or shows passes through here.

Containers, volumes and annotations keep only what is listed, since anything can hide in the rest.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from toolkit.formats.edit.schemas import KEEP, alike, kept, plain
from toolkit.formats.fields import Field
from toolkit.formats.kinds.known import KNOWN_PLUGINS, RESOURCES
from toolkit.formats.kinds.objects import type_of
from toolkit.formats.kinds.pods import DELETION_COST, GPU_FRACTION
from toolkit.formats.kinds.sharing.kueue import LEFT_OUT_OF_CONFIG
from toolkit.formats.kinds.sharing.volcano import is_argument
from toolkit.formats.kinds.unmodelled import MARKERS
from toolkit.formats.kinds.volumes import DISKS
from toolkit.formats.kinds.workloads.spark import SETTING
from toolkit.formats.text.wrappers import CONFIG, VOLCANO_CONFIG, Raw, is_kueue_config, unwrap

# The rest of Kueue's Configuration is about its servers.
KUEUE_CONFIG = plain("apiVersion kind") | alike(LEFT_OUT_OF_CONFIG, bool)
KUEUE_CONFIG |= {
    "fairSharing": {"enable": KEEP, "preemptionStrategies": [KEEP]},
    "integrations": {"frameworks": [KEEP]},
    "waitForPodsReady": plain("enable timeout blockAdmission")
    | {
        "requeuingStrategy": plain(
            "timestamp backoffLimitCount backoffBaseSeconds backoffMaxSeconds"
        )
    },
}
_OWN_KINDS = (CONFIG, VOLCANO_CONFIG, "Timeline", "Dump")
_CONTAINER = ("name", "image", "resources", "ports", "restartPolicy")
_VOLUME = ("name", "persistentVolumeClaim", "ephemeral", *DISKS)
_CONTAINER_STATUS = ("name", "ready", "resources", "allocatedResources")
_SCHEDULING_ANNOTATION = re.compile(
    r"([a-z0-9.-]+\.)?(koordinator\.sh|volcano\.sh|x-k8s\.io|sigs\.k8s\.io|scheduling\.k8s\.io"
    r"|scheduling\.toolkit|(pv|volume|volume\.beta|storageclass|resource)\.kubernetes\.io)/.*"
)
_COPY_OF_AN_OBJECT = re.compile(r"applied|original", re.IGNORECASE)
# Wherever they stand: programs and their settings, credentials, and drivers' options.
_DROPPED = frozenset(
    "env envFrom envVars command args arguments entrypoint ephemeralContainers "
    "ephemeralContainerStatuses managedFields imagePullSecrets runtimeEnv runtimeEnvYAML "
    "rayStartParams serveConfigV2 gcsFaultToleranceOptions volumeAttributes parameters options "
    "hadoopConf javaOptions envSecretKeyRefs mainApplicationFile deps prometheus lifecycle "
    "mountOptions opaque data networkData tlsConfig urlPrefix clientConnection".split()
)
# The keys of these are the user's words: a label may well be called `env`.
_FREE_KEYS = frozenset(
    "labels matchLabels nodeSelector nodeLabels selector minTaskMember limits attributes "
    "hard disruptedPods capacity".split()
)


def redacted(objects: Iterable[Raw]) -> list[Raw]:
    """Secrets go whole, as does every other kind that cannot change an answer."""
    return [
        kept(raw, KUEUE_CONFIG) if is_kueue_config(raw) else _object(raw)
        for raw in objects
        if raw["kind"] in _OWN_KINDS or type_of(raw) in RESOURCES or is_kueue_config(raw)
    ]


def _object(raw: Raw) -> Raw:
    if raw["kind"] == "Timeline":
        events = [event for event in map(_event, raw["events"]) if event]
        return {**_part({**raw, "events": None}), "events": events}
    if raw["kind"] == VOLCANO_CONFIG:  # its plugins' arguments hold addresses and passwords
        tiers = [{"plugins": _figures(tier["plugins"])} for tier in Field(raw)["tiers"]]
        actions = _figures(Field(raw)["configurations"])
        return {**_part(raw), "tiers": tiers} | ({"configurations": actions} if actions else {})
    cleaned: Raw = _part(raw)
    return cleaned


def _event(event: Raw) -> Raw | None:
    if event.get("apply") is None:
        cleaned: Raw = _part(event)
        return cleaned
    applied = redacted(unwrap(Field(event["apply"])))
    return event | {"apply": applied[0] if len(applied) == 1 else applied} if applied else None


def _figures(parts: Field) -> list[Raw]:
    """Of a stranger's arguments only the names stay, since they make pods unknown."""

    def cleaned(part: Field) -> Raw:
        given, name = part["arguments"].mapping(), part["name"].text()
        arguments = {k: value if is_argument(name, k) else "hidden" for k, value in given.items()}
        plain: Raw = _part(part.mapping())
        return plain | {"arguments": arguments} if arguments else plain

    return list(map(cleaned, parts))


def _part(value: Any) -> Any:
    if type(value) is list:
        return [_part(item) for item in value]
    if type(value) is not dict:
        return value
    cleaned = value.copy()
    for key, item in value.items():
        if key in _TREATED:
            if key in _DROPPED:
                del cleaned[key]
            elif key in _SPECIAL:
                cleaned[key] = _SPECIAL[key](item)
        elif type(item) in _CONTAINERS:
            cleaned[key] = _part(item)
    return cleaned


def _each(clean: Callable[[Raw], Raw]) -> Callable[[Any], Any]:
    def cleaned(items: Any) -> Any:
        return [clean(i) for i in items if type(i) is dict] if type(items) is list else None

    return cleaned


def _only(fields: tuple[str, ...]) -> Callable[[Any], Any]:
    return _each(lambda item: {key: value for key, value in item.items() if key in fields})


def _volume(volume: Raw) -> Raw:
    return {key: _part(value) if key in _VOLUME else {} for key, value in volume.items()}


def _plugin_arguments(plugin: Raw) -> Raw:
    """In a scheduler's configuration `args` are settings, but a stranger's may be a password."""
    known = plugin.get("name") in KNOWN_PLUGINS and "args" in plugin
    return {"name": plugin.get("name")} | ({"args": _part(plugin["args"])} if known else {})


def _annotations(annotations: Any) -> Raw | None:
    if type(annotations) is not dict:
        return None
    return {
        key: text
        for key, text in annotations.items()
        if key in MARKERS
        or key in (GPU_FRACTION, DELETION_COST)
        or (_SCHEDULING_ANNOTATION.fullmatch(key) and not _COPY_OF_AN_OBJECT.search(key))
    }


def _status(status: Any) -> Any:
    """A failure's message can quote a command or a log. A scheduler's verdict is kept."""
    if type(status) is not dict:
        return status
    left = _part(status)
    left.pop("message", None)
    if "conditions" in left:
        left["conditions"] = _each(_condition)(left["conditions"])
    return left


def _condition(condition: Raw) -> Raw:
    if "message" not in condition:
        return condition
    is_verdict = condition.get("type") in ("PodScheduled", "Unschedulable", "QuotaReserved")
    return {key: value for key, value in condition.items() if key != "message" or is_verdict}


_SPECIAL: dict[str, Callable[[Any], Any]] = {
    "containers": _only(_CONTAINER),
    "initContainers": _only(_CONTAINER),
    "containerStatuses": _only(_CONTAINER_STATUS),
    "initContainerStatuses": _only(_CONTAINER_STATUS),
    "sidecars": _only(_CONTAINER),
    "sparkConf": lambda conf: {
        k: v for k, v in Field(conf).mapping().items() if SETTING.fullmatch(k)
    },
    "volumes": _each(_volume),
    "annotations": _annotations,
    "requests": lambda requests: requests if type(requests) is dict else _part(requests),
    "pluginConfig": _each(_plugin_arguments),
    "status": _status,
}
_TREATED, _CONTAINERS = _DROPPED | _FREE_KEYS | _SPECIAL.keys(), (dict, list)
