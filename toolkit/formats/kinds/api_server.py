"""What the API server does to a new pod: it may refuse it, or add tolerations."""

from collections.abc import Iterable
from contextlib import suppress

from toolkit.formats.fields import Field
from toolkit.formats.kinds.constraints import read_tolerations
from toolkit.formats.kinds.metadata import read_thousandths
from toolkit.formats.text.wrappers import Raw
from toolkit.model.errors import InputError
from toolkit.model.selectors import Toleration
from toolkit.model.units import CPU, format_quantity


def is_extended(resource: str) -> bool:
    domain, slash, _ = resource.partition("/")
    return bool(slash) and not domain.endswith("kubernetes.io")


def refusal_of(spec: Field) -> str:
    """The server's first objection to the containers' resources, if it has one."""
    for kind in ("containers", "initContainers"):
        for number, container in enumerate(spec[kind]):
            if problem := _objection(container["resources"]):
                return f"spec.{kind}[{number}].resources.{problem}"
    return ""


def _objection(resources: Field) -> str:
    limits, requests = (read_thousandths(resources[part]) for part in ("limits", "requests"))
    for part, amounts in (("limits", limits), ("requests", requests)):
        for name, amount in amounts.items():
            if amount % 1000 and is_extended(name):
                value = format_quantity(CPU, amount)
                return f'{part}[{name}]: Invalid value: "{value}": must be an integer'
    for name in sorted(requests.keys() & limits.keys()):
        must_equal = is_extended(name) or name.startswith("hugepages-")
        if requests[name] > limits[name] or (must_equal and requests[name] != limits[name]):
            request, limit = resources["requests"][name].value, resources["limits"][name].value or 0
            relation = "equal to" if must_equal else "less than or equal to"
            return (
                f'requests: Invalid value: "{request}": must be {relation} {name} limit of {limit}'
            )
    return ""


def toleration_for(resource: str) -> Toleration:
    return Toleration(resource, True, "", "NoSchedule")


def adds_tolerations(objects: Iterable[Raw]) -> bool:
    """Whether the dumped pods show ExtendedResourceToleration, as managed clusters have it.

    Then each that asks for an extended resource tolerates the taint of that name.
    """
    shown = False
    for pod in (Field(raw) for raw in objects if raw["kind"] == "Pod"):
        with suppress(InputError):
            if pod["status"]["phase"]:
                stated = (c["resources"] for c in pod["spec"]["containers"])
                asked = {n for r in stated for n in r["limits"].mapping() | r["requests"].mapping()}
                expected = set(map(toleration_for, filter(is_extended, asked)))
                if expected and not expected <= set(read_tolerations(pod["spec"]["tolerations"])):
                    return False
                shown |= bool(expected)
    return shown
