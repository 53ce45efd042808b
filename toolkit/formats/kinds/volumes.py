"""Volumes, their claims and classes, the CSI objects, and a pod's use of them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from toolkit.formats.fields import Field
from toolkit.formats.kinds.constraints import read_node_terms
from toolkit.formats.kinds.metadata import (
    owning_pod,
    read_created,
    read_key,
    read_name,
    read_selector,
)
from toolkit.model.events import Object
from toolkit.model.selectors import Requirement
from toolkit.model.storage.volumes import (
    Attachment,
    CsiDriver,
    CsiNode,
    Disk,
    Mount,
    StorageCapacity,
    StorageClass,
    Volume,
    VolumeClaim,
)

BOUND = "pv.kubernetes.io/bind-completed"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
# The fields that say which disk it is.
DISKS = {
    "iscsi": ("iqn",),
    "gcePersistentDisk": ("pdName",),
    "awsElasticBlockStore": ("volumeID",),
    "rbd": ("pool", "image"),
}
SOURCES = frozenset({"persistentVolumeClaim", "ephemeral", *DISKS})
_MODES = ("Filesystem", "Block")


def _bytes(size: Field) -> int:
    return -(-size.quantity() // 1000) if size else 0


def _wanted(key: str, spec: Field) -> VolumeClaim:
    return VolumeClaim(
        key,
        size=_bytes(spec["resources"]["requests"]["storage"]),
        access_modes=frozenset(spec["accessModes"].texts()),
        volume_mode=spec["volumeMode"].choice(_MODES, _MODES[0]),
        storage_class=spec["storageClassName"].text() if "storageClassName" in spec else None,
        attributes_class=spec["volumeAttributesClassName"].text(),
        selector=read_selector(spec["selector"]) or (),
        volume=spec["volumeName"].text(),
    )


def _claim(item: Field) -> VolumeClaim:
    metadata, phase = item["metadata"], item["status"]["phase"].text()
    claim, annotations = _wanted(read_key(item), item["spec"]), metadata["annotations"]
    return replace(
        claim,
        is_bound=bool(claim.volume) and (BOUND in annotations or phase == "Bound"),
        is_lost=phase == "Lost",
        is_leaving="deletionTimestamp" in metadata,
        selected_node=annotations[SELECTED_NODE].text(),
        owner=owning_pod(item),
    )


def _volume(item: Field) -> Volume:
    spec, metadata, phase = item["spec"], item["metadata"], item["status"]["phase"].text()
    kept_for, required = spec["claimRef"], spec["nodeAffinity"]["required"]
    namespace = kept_for["namespace"].text() or "default"
    terms = [term._replace(names=()) for term in read_node_terms(required)]  # as the real filter
    is_spent = phase in ("Released", "Failed")
    return Volume(
        read_name(item),
        size=_bytes(spec["capacity"]["storage"]),
        access_modes=frozenset(spec["accessModes"].texts()),
        volume_mode=spec["volumeMode"].choice(_MODES, _MODES[0]),
        storage_class=spec["storageClassName"].text(),
        attributes_class=spec["volumeAttributesClassName"].text(),
        labels=metadata["labels"].labels(),
        nodes=tuple(terms) if required and all(term.labels for term in terms) else None,
        driver=spec["csi"]["driver"].text(),
        handle=spec["csi"]["volumeHandle"].text(),
        claim=f"{namespace}/{kept_for['name'].text()}" if kept_for and not is_spent else "",
        is_available=not is_spent and "deletionTimestamp" not in metadata,
    )


def _storage_class(item: Field) -> StorageClass:
    mode = item["volumeBindingMode"].choice(("Immediate", "WaitForFirstConsumer"), "Immediate")
    topologies = tuple(
        tuple(
            Requirement(label["key"].required().text(), "In", label["values"].texts())
            for label in term["matchLabelExpressions"]
        )
        for term in item["allowedTopologies"]
    )
    is_default = item["metadata"]["annotations"][DEFAULT_CLASS].text() == "true"
    provisioner, created = item["provisioner"].text(), read_created(item)
    return StorageClass(
        read_name(item), provisioner, mode != "Immediate", is_default, topologies, created
    )


def _csi_node(item: Field) -> CsiNode:
    drivers = {driver["name"].required().text(): driver for driver in item["spec"]["drivers"]}
    counts = {name: driver["allocatable"]["count"] for name, driver in drivers.items()}
    return CsiNode(
        read_name(item),
        {name: count.integer() for name, count in counts.items() if count},
        {name: driver["topologyKeys"].texts() for name, driver in drivers.items()},
    )


def _capacity(item: Field) -> StorageCapacity:
    largest = _bytes(item["maximumVolumeSize"] or item["capacity"])
    nodes = read_selector(item["nodeTopology"])
    return StorageCapacity(read_key(item), item["storageClassName"].text(), nodes, largest)


def _attachment(item: Field) -> Attachment:
    node, volume = item["spec"]["nodeName"], item["spec"]["source"]["persistentVolumeName"]
    return Attachment(read_name(item), node.text(), volume.text())


VOLUME_READERS: dict[tuple[str, str], Callable[[Field], Object]] = {
    ("", VolumeClaim.kind): _claim,
    ("", Volume.kind): _volume,
    ("storage.k8s.io", StorageClass.kind): _storage_class,
    ("storage.k8s.io", CsiNode.kind): _csi_node,
    ("storage.k8s.io", CsiDriver.kind): lambda item: CsiDriver(
        read_name(item), item["spec"]["storageCapacity"].flag()
    ),
    ("storage.k8s.io", StorageCapacity.kind): _capacity,
    ("storage.k8s.io", Attachment.kind): _attachment,
}


def read_mounts(spec: Field) -> tuple[tuple[Mount, ...], tuple[Disk, ...]]:
    """Of a pod. Most have neither."""
    mounts: list[Mount] = []
    disks: list[Disk] = []
    for volume in spec["volumes"]:
        if SOURCES.isdisjoint(volume.mapping()):
            continue
        if claim := volume["persistentVolumeClaim"]:
            mounts.append(Mount(claim["claimName"].required().text()))
        elif template := volume["ephemeral"]["volumeClaimTemplate"]:
            mounts.append(Mount(volume["name"].text(), _wanted("", template["spec"]), True))
        else:
            disks += _disks(volume)
    return tuple(mounts), tuple(disks)


def _disks(volume: Field) -> Iterator[Disk]:
    for kind, fields in DISKS.items():
        if source := volume[kind]:
            identity = kind, *[source[name].text("rbd" * (name == "pool")) for name in fields]
            is_shareable = source["readOnly"].flag() and kind != "awsElasticBlockStore"
            for monitor in source["monitors"].texts() or ("",):
                yield Disk((*identity, monitor), is_shareable)


def read_claim_templates(templates: Field) -> tuple[Mount, ...]:
    """A StatefulSet's."""
    return tuple(Mount(read_name(item), _wanted("", item["spec"])) for item in templates)
