"""The fields that all workloads have in common."""

from typing import Any

from toolkit.formats.fields import Field
from toolkit.formats.kinds.known import RESOURCES
from toolkit.formats.kinds.metadata import read_controller, read_created, read_group, read_key
from toolkit.formats.kinds.pods import PodReader
from toolkit.formats.kinds.unmodelled import doubts_in_workload
from toolkit.formats.limits import MAX_PODS
from toolkit.model.events import Ref
from toolkit.model.pods import Pod

VOLCANO_MIN = "scheduling.volcano.sh/group-min-member"
_ENDED = ("Complete", "Completed", "Succeeded", "Failed", "Aborted", "Terminated")
_SPEC_FIELDS = frozenset({"replicas", "parallelism", "completions", "minAvailable", "runPolicy"})


def common_fields(item: Field) -> dict[str, Any]:
    """The arguments of `Workload`."""
    spec, metadata = item["spec"].required(), item["metadata"]
    spec.check_spelling(_SPEC_FIELDS)
    suspended = spec["suspend"].flag() or spec["runPolicy"]["suspend"].flag()
    if suspended:
        item.note("A suspended workload makes no pods")
    kind, key = item["kind"].text(), read_key(item)
    usual = next((group for group, known in RESOURCES if known == kind), "")
    group = item["apiVersion"].text().rpartition("/")[0] or usual
    return {
        "full_kind": f"{kind.lower()}.{group}".removesuffix("."),
        "owner": read_controller(metadata, key.partition("/")[0]),
        "group": read_group(item),
        "kind": kind,
        "key": key,
        "created": read_created(item),
        "suspended": suspended,
        "ended": _has_ended(item["status"]),
        "volcano_min": metadata["annotations"][VOLCANO_MIN].integer() or None,
    }


def _has_ended(status: Field) -> bool:
    state = status["state"].value
    return (isinstance(state, dict) and state.get("phase") in _ENDED) or any(
        condition["type"].value in _ENDED and str(condition["status"].value) == "True"
        for condition in status["conditions"]
    )


def read_count(count: Field, default: int = 1) -> int:
    return count.integer(default, high=MAX_PODS)


def read_template(owner: Field, template: Field, pods: PodReader, suffix: str = "") -> Pod:
    """Named after its owner, with a `suffix`."""
    key = read_key(owner)
    name = f"{key}-{suffix}" if suffix else key
    pod = pods.template(template.required(), name, read_created(owner))
    doubts = (*pod.doubts, *doubts_in_workload(owner))
    return pod._replace(owner=Ref(owner["kind"].text(), key, read_group(owner)), doubts=doubts)
