"""Koordinator's ElasticQuota, and its plugin's arguments."""

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_amounts, read_key, read_name
from toolkit.formats.kinds.unmodelled import doubt
from toolkit.model.programs import KOORDINATOR
from toolkit.model.sharing.elastic_quota import BUILT_IN, PREFIX, ROOT, ElasticQuota, QuotaArguments
from toolkit.model.units import whole_units

WEIGHT, LENDS, PARENT, NAMESPACES, TREE = (
    PREFIX + word
    for word in ("shared-weight", "allow-lent-resource", "parent", "namespaces", "tree-id")
)
QUOTA_ARGUMENTS = (
    "enableRuntimeQuota enableCheckParentQuota monitorAllQuotas delayEvictTime enableMinQuotaScale "
    "disableDefaultQuotaPreemption revokePodInterval quotaGroupNamespace defaultQuotaGroupMax "
    "systemQuotaGroupMax"
)


def _weights(annotation: Field) -> dict[str, int] | None:
    """Too large a figure wraps round, as it does upstream."""
    amounts = {name: whole_units(name, own.quantity()) for name, own in annotation.json().items()}
    wrapped = {name: (amount + 2**63) % 2**64 - 2**63 for name, amount in amounts.items()}
    return wrapped if any(wrapped.values()) else None


def read_elastic_quota(item: Field) -> ElasticQuota:
    name, spec, metadata = read_name(item), item["spec"], item["metadata"]
    labels, annotations = metadata["labels"], metadata["annotations"]
    spec.check_spelling(frozenset({"min", "max"}))
    if labels[TREE].text():
        unmodelled = "Several trees of quotas are not modelled"
        item.doubt(doubt(item, f"The quota {name} has a tree-id", unmodelled, program=KOORDINATOR))
    is_plain, parent = name not in (ROOT, *BUILT_IN), labels[PARENT].text()
    return ElasticQuota(
        name,
        read_key(item).partition("/")[0],
        read_amounts(spec["max"]) if is_plain else {},
        read_amounts(spec["min"]) if is_plain else {},
        annotations[WEIGHT].tolerated(_weights, None),
        labels[LENDS].text() != "false",
        "" if parent == ROOT else parent,
        annotations[NAMESPACES].tolerated(lambda listed: listed.json().texts(), ()),
    )


def read_quota_arguments(arguments: Field) -> QuotaArguments:
    delay = arguments["delayEvictTime"]
    return QuotaArguments(
        arguments["enableRuntimeQuota"].flag(True),
        arguments["enableCheckParentQuota"].flag(),
        arguments["monitorAllQuotas"].flag(),
        delay.duration() if delay else QuotaArguments().delay,
        arguments["enableMinQuotaScale"].flag(True),
        arguments["disableDefaultQuotaPreemption"].flag(True),
    )
