"""The parts that many kinds share: names, amounts and label selectors."""

from toolkit.formats.fields import Field
from toolkit.formats.limits import MAX_REQUEST
from toolkit.model.selectors import Requirement, Selector
from toolkit.model.units import whole_units

_SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_SELECTOR_FIELDS = frozenset({"matchLabels", "matchExpressions"})


def read_name(item: Field) -> str:
    name = item["metadata"]["name"]
    if "/" in (text := name.required().text()) or text != text.strip():
        raise name.expected("a name without a slash or stray spaces")
    return text


def read_namespace(item: Field) -> str:
    namespace = item["metadata"]["namespace"]
    if "/" in namespace.text():
        raise namespace.expected("a name without a slash")
    return namespace.text() or "default"


def read_key(item: Field) -> str:
    return f"{read_namespace(item)}/{read_name(item)}"


def read_created(item: Field) -> float:
    return item["metadata"]["creationTimestamp"].timestamp()


def read_thousandths(amounts: Field, limit: int = MAX_REQUEST) -> dict[str, int]:
    found = {}
    for resource, field in amounts.items():
        found[resource] = field.quantity()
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
