"""The parts that many kinds share: names, amounts and label selectors."""

from toolkit.formats.fields import Field
from toolkit.formats.limits import MAX_REQUEST
from toolkit.model.events import Ref
from toolkit.model.gangs import KOORDINATOR_GROUP
from toolkit.model.selectors import Requirement, Selector
from toolkit.model.units import whole_units

_SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_USUAL_GROUPS = {"Job": "batch", "PodGroup": KOORDINATOR_GROUP}
_SELECTOR_FIELDS = frozenset({"matchLabels", "matchExpressions"})


def read_name(item: Field) -> str:
    return _name(item["metadata"])


def read_key(item: Field) -> str:
    metadata = item["metadata"]
    return f"{_namespace(metadata)}/{_name(metadata)}"


def _name(metadata: Field) -> str:
    name = metadata.text_at("name")
    if not name or "/" in name or name != name.strip():
        raise metadata["name"].required().expected("a name without a slash or stray spaces")
    return name


def _namespace(metadata: Field) -> str:
    if "/" in (namespace := metadata.text_at("namespace")):
        raise metadata["namespace"].expected("a name without a slash")
    return namespace or "default"


def read_group(item: Field) -> str:
    """Its API group, if its kind is one that several groups have, such as a Job."""
    usual = _USUAL_GROUPS.get(item.text_at("kind"))
    return (item.text_at("apiVersion").rpartition("/")[0] or usual) if usual else ""


def is_controller(owner: Field) -> bool:
    """A Deployment adopts a ReplicaSet that names it and has no controller."""
    return owner["controller"].flag(owner.text_at("kind") == "Deployment")


def read_controller(metadata: Field, namespace: str) -> Ref | None:
    for owner in metadata["ownerReferences"]:
        if is_controller(owner):
            key = f"{namespace}/{owner.text_at('name')}"
            return Ref(owner.text_at("kind"), key, read_group(owner))
    return None


def owning_pod(item: Field) -> str:
    """The key of the pod that controls it, if one does."""
    owner = read_controller(item["metadata"], _namespace(item["metadata"]))
    return owner.key if owner and owner.kind == "Pod" else ""


def read_created(item: Field) -> float:
    return item["metadata"]["creationTimestamp"].timestamp()


def read_thousandths(amounts: Field, limit: int = MAX_REQUEST) -> dict[str, int]:
    found = {}
    for resource, field in amounts.items():
        found[resource] = field.quantity() if field else 0
        if found[resource] > limit and whole_units(resource, found[resource]) > limit:
            raise field.error(f"{field.value} is above the limit of 2^{limit.bit_length() - 1}")
    return found


def read_amounts(amounts: Field, limit: int = MAX_REQUEST) -> dict[str, int]:
    return {name: whole_units(name, n) for name, n in read_thousandths(amounts, limit).items()}


def equalities(labels: Field) -> Selector:
    return tuple(sorted([Requirement(key, "In", (text,)) for key, text in labels.labels().items()]))


def read_requirements(expressions: Field, *, numeric: bool = False) -> Selector:
    found = []
    for item in expressions:
        operator = item["operator"].choice(_SET_OPERATORS + (("Gt", "Lt") if numeric else ()))
        values = item["values"].texts()
        if operator in ("Gt", "Lt") and len(values) != 1:
            raise item["values"].error(f"{operator} needs exactly one value")
        if operator in ("In", "NotIn") and not values:
            raise item["values"].error(f"{operator} needs at least one value")
        found.append(Requirement(item["key"].required().text(), operator, values))
    return tuple(found)


def read_selector(selector: Field) -> Selector | None:
    if not selector:
        return None
    for key in selector.mapping().keys() - _SELECTOR_FIELDS:
        raise selector[key].error("is not a field; labels belong under matchLabels")
    return equalities(selector["matchLabels"]) + read_requirements(selector["matchExpressions"])
