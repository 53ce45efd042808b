"""ResourceClaims, their templates, ResourceSlices and DeviceClasses."""

from collections.abc import Callable

from toolkit.formats.fields import Field
from toolkit.formats.kinds.constraints import read_node_terms
from toolkit.formats.kinds.metadata import owning_pod, read_key, read_name
from toolkit.model.events import Object
from toolkit.model.storage import cel
from toolkit.model.storage.devices import (
    Allocation,
    Attribute,
    ClaimEntry,
    Constraint,
    Device,
    DeviceClaim,
    DeviceClaimTemplate,
    DeviceClass,
    DeviceSlice,
    DeviceWish,
    Option,
    Where,
)

MAX_EXPRESSION = 10 * 1024  # the API server's limit


def _selectors(owner: Field) -> tuple[str, ...]:
    expressions = [selector["cel"]["expression"].required() for selector in owner["selectors"]]
    for expression in expressions:
        if len(expression.text()) > MAX_EXPRESSION:
            raise expression.error(f"is longer than the limit of {MAX_EXPRESSION:,} characters")
        try:
            if cel.is_installed():
                cel.compiled(expression.text())
        except (ValueError, RecursionError):
            raise expression.expected("an expression in CEL") from None
    return tuple(expression.text() for expression in expressions)


def _option(name: str, option: Field) -> Option:
    takes_all = option["allocationMode"].choice(("ExactCount", "All"), "ExactCount") == "All"
    count = None if takes_all else option["count"].integer(1, low=1)
    device_class = option["deviceClassName"].required().text()
    return Option(name, device_class, _selectors(option), count, option["adminAccess"].flag())


def _wish(spec: Field) -> DeviceWish:
    requests = []
    for request in spec["devices"]["requests"]:
        name, options = request["name"].required().text(), request["firstAvailable"]
        several = tuple(_option(f"{name}/{option['name'].text()}", option) for option in options)
        requests.append(several or (_option(name, request["exactly"] or request),))  # or v1beta1
    constraints = [
        Constraint(item["matchAttribute"].text(), item["requests"].texts())
        for item in spec["devices"]["constraints"]
        if "matchAttribute" in item
    ]
    return DeviceWish(tuple(requests), tuple(constraints))


def _where(selector: Field) -> Where:
    return (read_node_terms(selector),) if selector else ()


def _claim(item: Field) -> DeviceClaim:
    key, given, allocation = read_key(item), item["status"]["allocation"], None
    if given:
        results = list(given["devices"]["results"])
        ids = [(r["driver"].text(), r["pool"].text(), r["device"].text()) for r in results]
        taken = frozenset(id_ for id_, r in zip(ids, results) if not r["adminAccess"].flag())
        allocation = Allocation(tuple(ids), taken, _where(given["nodeSelector"]))
    namespace = key.partition("/")[0]
    users = frozenset(
        f"{namespace}/{user['name'].text()}" for user in item["status"]["reservedFor"]
    )
    return DeviceClaim(key, _wish(item["spec"]), allocation, users, owning_pod(item))


def _attribute(value: Field) -> Attribute:
    if "int" in value:
        return "int", value["int"].integer(low=-(2**63), high=2**63 - 1)
    if "bool" in value:
        return "bool", value["bool"].flag()
    kind = "version" if "version" in value else "string"
    return kind, value[kind].text()


def qualified(name: str, driver: str) -> str:
    return name if "/" in name else f"{driver}/{name}"


def read_device(device: Field, driver: str, pool: str) -> Device:
    described = device["basic"] or device  # v1beta1 has that level
    attributes = {qualified(n, driver): _attribute(v) for n, v in described["attributes"].items()}
    sizes = {qualified(n, driver): v["value"].quantity() for n, v in described["capacity"].items()}
    return Device((driver, pool, device["name"].required().text()), attributes, sizes)


def _slice(item: Field) -> DeviceSlice:
    spec = item["spec"]
    driver, pool, node = spec["driver"].required().text(), spec["pool"], spec["nodeName"].text()
    name = pool["name"].text()
    is_seen = node or spec["allNodes"].flag() or spec["nodeSelector"]
    if spec["perDeviceNodeSelection"].flag() or spec["sharedCounters"]:
        item.note("Partitionable devices are not modelled: Kubernetes 1.34 has them off by default")
    return DeviceSlice(
        read_name(item),
        (driver, name),
        pool["generation"].integer(high=2**63 - 1),
        pool["resourceSliceCount"].integer(1),
        node,
        _where(spec["nodeSelector"]) if is_seen else ((),),
        tuple(read_device(device, driver, name) for device in spec["devices"]),
    )


DEVICE_READERS: dict[tuple[str, str], Callable[[Field], Object]] = {
    ("resource.k8s.io", DeviceClaim.kind): _claim,
    ("resource.k8s.io", DeviceClaimTemplate.kind): lambda item: DeviceClaimTemplate(
        read_key(item), _wish(item["spec"]["spec"])
    ),
    ("resource.k8s.io", DeviceSlice.kind): _slice,
    ("resource.k8s.io", DeviceClass.kind): lambda item: DeviceClass(
        read_name(item), _selectors(item["spec"])
    ),
}


def read_claim_entries(pod: Field) -> tuple[ClaimEntry, ...]:
    made = {
        s["name"].text(): s["resourceClaimName"] for s in pod["status"]["resourceClaimStatuses"]
    }
    entries = []
    for entry in pod["spec"]["resourceClaims"]:
        name = entry["name"].required().text()
        claim = (made.get(name) or entry["resourceClaimName"]).text()
        if not (template := entry["resourceClaimTemplateName"].text()) and not claim:
            raise entry.error("needs resourceClaimName or resourceClaimTemplateName")
        entries.append(ClaimEntry(name, claim, template))
    return tuple(entries)
