"""Objects that share a kind and a name, and differ in their API group."""

from collections.abc import Iterable

from toolkit.model.errors import InputError
from toolkit.model.events import Object, Ref, ref_to
from toolkit.model.gangs import VOLCANO_GROUP, PodGroup
from toolkit.model.pods import Pod
from toolkit.workloads.volcano_job import VolcanoJob
from toolkit.workloads.workload import Workload

_BY_AN_OPERATOR = "operator"


def gang_namesakes(
    groups: Iterable[PodGroup], workloads: Iterable[Workload], pods: Iterable[Pod]
) -> dict[tuple[str, str], str]:
    """For each (key, API group) whose gang cannot go by that key, the key that it has instead.

    The plain key stays with the PodGroup that the first pod names. A Volcano Job always yields it,
    since its real PodGroup has a random suffix.
    """
    definers: dict[str, list[str]] = {}
    for group in groups:
        if group.group not in (own := definers.setdefault(group.key, [])):
            own.append(group.group)
    yielding = {job.key for job in workloads if isinstance(job, VolcanoJob)}
    for job in workloads:
        if job.key in yielding and hasattr(job, "gang"):
            definer = VOLCANO_GROUP if isinstance(job, VolcanoJob) else _BY_AN_OPERATOR
            definers[job.key] = list(dict.fromkeys([*definers.get(job.key, ()), definer]))
    if not (shared := {key: own for key, own in definers.items() if len(own) > 1}):
        return {}
    members = [pod.membership for pod in pods if pod.membership]
    named = {member.gang: member.group for member in reversed(members)}
    renamed: dict[tuple[str, str], str] = {}
    for key, own in shared.items():
        may_keep = [group for group in own if group != VOLCANO_GROUP or key not in yielding]
        keeper = named[key] if named.get(key) in may_keep else may_keep[0]
        renamed |= {(key, group): f"{key}.{group}" for group in own if group != keeper}
    return renamed


def check_unambiguous(refs: Iterable[Ref], values: Iterable[Object]) -> None:
    """A reference without an API version must not fit objects of two groups."""
    groups: dict[Ref, set[str]] = {
        ref: set() for ref in refs if not ref.group and ref.kind != "Pod"
    }
    for value in values if groups else ():
        groups.get(Ref(value.kind, value.key), set()).add(ref_to(value).group)
    for ref, found in groups.items():
        if len(found) > 1:
            choices = " and in ".join(sorted(found))
            raise InputError(f"{ref.kind} {ref.key} exists in {choices}; give its apiVersion")
