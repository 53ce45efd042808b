"""What an anonymised scenario keeps of volumes and devices."""

from typing import Any, Protocol

from toolkit.formats.edit.schemas import KEEP, Schema, alike, kept, plain
from toolkit.formats.fields import Field
from toolkit.formats.kinds import volumes
from toolkit.formats.kinds.devices import read_device
from toolkit.formats.text.wrappers import Raw
from toolkit.model.errors import InputError
from toolkit.model.storage import cel
from toolkit.model.storage.volumes import NO_PROVISIONER

_VERDICTS = "selectors.scheduling.toolkit"


class Renamer(Protocol):
    def name(self, value: Any) -> str: ...

    def selected_key(self, value: Any) -> str: ...

    def requirement(self, item: Raw) -> Raw: ...


class DeviceWords:
    """A selector may quote anything, so each becomes a flag that the devices carry for it."""

    def __init__(self) -> None:
        self._expressions: dict[str, int] = {}
        self._attributes: dict[str, int] = {}  # those that constraints compare
        self._values: dict[object, int] = {}

    def expression(self, text: Any) -> str:
        if not cel.is_installed():
            raise InputError(f"cannot anonymise the scenario. {cel.INSTALL}")
        number = self._expressions.setdefault(str(text), len(self._expressions))
        return f"device.attributes['{_VERDICTS}'].s{number}"

    def attribute(self, name: Any) -> str:
        return f"{_VERDICTS}/a{self._attributes.setdefault(str(name), len(self._attributes))}"

    def attributes_of(self, raw: Raw, driver: str) -> Raw:
        device, found = read_device(Field(raw), driver, ""), {}
        for expression, number in self._expressions.items():
            if isinstance(verdict := cel.matches(expression, device), bool):  # else it still fails
                found[f"{_VERDICTS}/s{number}"] = {"bool": verdict}
        for name in self._attributes.keys() & device.attributes.keys():
            value = self._values.setdefault(device.attributes[name], len(self._values))
            found[self.attribute(name)] = {"int": value}  # type: ignore[dict-item]
        return dict(sorted(found.items()))


def claim_spec(names: Renamer, selector: Schema) -> Schema:
    return alike("storageClassName volumeName volumeAttributesClassName", names.name) | {
        "accessModes": [KEEP],
        "volumeMode": KEEP,
        "resources": {"requests": plain("storage")},
        "selector": selector,
    }


def pod_volume(names: Renamer, selector: Schema) -> Schema:
    disks = {
        kind: dict.fromkeys(fields, names.name) | {"readOnly": KEEP, "monitors": [names.name]}
        for kind, fields in volumes.DISKS.items()
    }
    return disks | {
        "name": names.name,
        "persistentVolumeClaim": {"claimName": names.name},
        "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec(names, selector)}},
    }


def storage_schemas(names: Renamer, selector: Schema, words: DeviceWords) -> dict[str, Schema]:
    def allowed(label: Raw) -> Raw:
        found = names.requirement(label)
        return {"key": found["key"], "values": found["values"]}

    def device_slice(spec: Raw) -> Raw:
        def device(raw: Raw) -> Raw:
            attributes = words.attributes_of(raw, Field(spec)["driver"].text())
            return {"name": names.name(raw["name"]), "attributes": attributes}

        pool = {"name": names.name} | plain("generation resourceSliceCount")
        schema = alike("driver nodeName", names.name) | {"pool": pool, "devices": [device]}
        found: Raw = kept(spec, schema | {"allNodes": KEEP, "nodeSelector": nodes})
        return found

    nodes = {"nodeSelectorTerms": [alike("matchExpressions matchFields", [names.requirement])]}
    selectors = [{"cel": {"expression": words.expression}}]
    option = alike("name deviceClassName", names.name) | plain("allocationMode count adminAccess")
    option["selectors"] = selectors
    constraint = {"matchAttribute": words.attribute, "requests": [names.name]}
    request = option | {"exactly": option, "firstAvailable": [option]}
    wish = {"devices": {"requests": [request], "constraints": [constraint]}}
    result = alike("driver pool device", names.name) | plain("adminAccess")
    driver = {"name": names.name, "topologyKeys": [names.selected_key]}
    volume = claim_spec(names, selector) | {
        "capacity": plain("storage"),
        "nodeAffinity": {"required": nodes},
        "claimRef": alike("namespace name", names.name),
        "csi": alike("driver volumeHandle", names.name),
    }
    return {
        "PersistentVolumeClaim": {"spec": claim_spec(names, selector), "status": plain("phase")},
        "PersistentVolume": {"spec": volume, "status": plain("phase")},
        "StorageClass": {
            "provisioner": lambda name: name if name == NO_PROVISIONER else names.name(name),
            "volumeBindingMode": KEEP,
            "allowedTopologies": [{"matchLabelExpressions": [allowed]}],
        },
        "CSINode": {"spec": {"drivers": [driver | {"allocatable": plain("count")}]}},
        "CSIDriver": {"spec": plain("storageCapacity")},
        "CSIStorageCapacity": plain("capacity maximumVolumeSize")
        | {"storageClassName": names.name, "nodeTopology": selector},
        "VolumeAttachment": {
            "spec": {"nodeName": names.name, "source": {"persistentVolumeName": names.name}}
        },
        "ResourceClaim": {
            "spec": wish,
            "status": {
                "allocation": {"devices": {"results": [result]}, "nodeSelector": nodes},
                "reservedFor": [{"name": names.name}],
            },
        },
        "ResourceClaimTemplate": {"spec": {"spec": wish}},
        "DeviceClass": {"spec": {"selectors": selectors}},
        "ResourceSlice": {"spec": device_slice},
    }
