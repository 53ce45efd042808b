"""When two objects of a scenario are the same one."""

from collections.abc import Iterable

from toolkit.formats.kinds.objects import Parsed, describe, type_of
from toolkit.formats.text.wrappers import Raw
from toolkit.model.doubts import Dump
from toolkit.model.errors import InputError
from toolkit.model.events import Timeline, ref_to
from toolkit.model.pods import Pod
from toolkit.model.settings import SchedulerConfig


def identity(item: Parsed) -> tuple[str, ...] | None:
    """What two objects of a scenario cannot share. Timelines and dumps add up, so have none."""
    if type(item.value) is Pod:
        return "Pod", item.value.key, ""
    if isinstance(item.value, Timeline | Dump):
        return None
    if isinstance(item.value, SchedulerConfig):
        return item.value.kind, item.value.profiles[0].name
    if item.value is None:
        return (*type_of(item.raw), describe(item.raw)) if "metadata" in item.raw else None
    return ref_to(item.value)


def each_once(items: Iterable[Parsed]) -> list[Parsed]:
    """Without repeats. Two different objects of one name are an error."""
    kept: dict[object, Parsed] = {}
    for item in items:
        first = kept.setdefault(identity(item) or object(), item)
        if first is not item and item.value and _essence(first.raw) != _essence(item.raw):
            places = " and ".join(
                dict.fromkeys(o or "the objects" for o in (first.origin, item.origin))
            )
            raise InputError(
                f"{places}: {describe(item.raw)} appears twice, and the two differ; "
                "remove one, or replace the first through `with_changes` or a Timeline"
            )
    return list(kept.values())


def _essence(raw: Raw) -> Raw:
    return raw | {"metadata": (raw.get("metadata") or {}) | {"managedFields": None}}
