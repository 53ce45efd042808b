"""The fields that all workloads have in common, and what operators add to a pod template."""

from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any

from toolkit.formats.fields import Field
from toolkit.formats.kinds.constraints import REQUIRED
from toolkit.formats.kinds.known import RESOURCES
from toolkit.formats.kinds.metadata import read_controller, read_created, read_group, read_key
from toolkit.formats.kinds.pods import PodReader
from toolkit.formats.kinds.requests import container_request
from toolkit.formats.kinds.unmodelled import doubts_in_workload
from toolkit.formats.limits import MAX_PODS
from toolkit.formats.text.wrappers import Raw
from toolkit.model.events import Ref
from toolkit.model.pods import Pod
from toolkit.model.sharing.kueue import PRIORITY_LABEL, QUEUE_LABEL, Submission
from toolkit.model.units import whole_units

VOLCANO_MIN = "scheduling.volcano.sh/group-min-member"
_ENDED = ("Complete", "Completed", "Succeeded", "Failed", "Aborted", "Terminated")
_SPEC_FIELDS = frozenset({"replicas", "parallelism", "completions", "minAvailable", "runPolicy"})
OWN_CONTROLLERS = (
    *("", "kubernetes.io/job-controller", "jobset.sigs.k8s.io/jobset-controller"),
    *("kubeflow.org/mpi-operator", "kubeflow.org/training-operator", "ray.io/kuberay-operator"),
    *("trainer.kubeflow.org/trainjob-controller", "workload.codeflare.dev/appwrapper-controller"),
)


def common_fields(item: Field) -> dict[str, Any]:
    """The arguments of `Workload`."""
    spec, metadata, status = item["spec"].required(), item["metadata"], item["status"]
    spec.check_spelling(_SPEC_FIELDS)
    labels = metadata["labels"]
    submission = Submission(labels[QUEUE_LABEL].text(), labels[PRIORITY_LABEL].text())
    suspended = spec["suspend"].flag() or spec["runPolicy"]["suspend"].flag()
    if suspended and not submission.queue:
        item.note("A suspended workload makes no pods")
    manager = (spec["managedBy"] or spec["runPolicy"]["managedBy"]).text()
    if is_foreign := manager not in OWN_CONTROLLERS:
        item.note("A workload that another controller manages makes no pods here")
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
        "started": status["startTime"].timestamp(),
        "suspended": suspended,
        "submission": submission,
        "ended": _has_ended(status) or is_foreign or "deletionTimestamp" in metadata,
        "volcano_min": metadata["annotations"][VOLCANO_MIN].integer() or None,
    }


def _has_ended(status: Field) -> bool:
    phases = [status["jobDeploymentStatus"].value]
    for part, field in (("state", "phase"), ("applicationState", "state")):
        phases += [status[part][field].value] if isinstance(status[part].value, dict) else []
    phases += [c["type"].value for c in status["conditions"] if str(c["status"].value) == "True"]
    return any(str(phase).title() in _ENDED for phase in phases)


def read_count(count: Field, default: int = 1) -> int:
    return count.integer(default, high=MAX_PODS)


def report(item: Field, what: str, *fields: Field) -> None:
    """Note a setting that is given, and not modelled."""
    if any(field.value for field in fields):
        item.note(f"{what} is not modelled")


def digest(*parts: object) -> str:
    """Stands in for a hash or a uid, which is random in a cluster."""
    return blake2b(repr(parts).encode(errors="replace"), digest_size=5).hexdigest()


def under(domain: str, labels: Mapping[str, str]) -> dict[str, str]:
    return {f"{domain}/{key}": value for key, value in labels.items()}


def read_template(
    owner: Field, template: Field, pods: PodReader, suffix: str = "", pod_set: str = ""
) -> Pod:
    """Named after its owner, with a `suffix`. That names Kueue's `pod_set` too, by default."""
    key = read_key(owner)
    name = f"{key}-{suffix}" if suffix else key
    pod = pods.template(template.required(), name, read_created(owner))
    doubts = (*pod.doubts, *doubts_in_workload(owner))
    wish = pod.kueue._replace(pod_set=(pod_set or suffix or "main").lower())
    ref = Ref(owner["kind"].text(), key, read_group(owner))
    return pod._replace(owner=ref, doubts=doubts, kueue=wish)


def total_request(templates: Iterable[tuple[Field, int]]) -> dict[str, int]:
    """Of the containers of so many pods of each, as operators sum it for `minResources`."""
    total: Counter[str] = Counter()
    for template, count in templates:
        for container in template["spec"]["containers"] if count else ():
            total.update({name: count * n for name, n in container_request(container).items()})
    return {name: whole_units(name, amount) for name, amount in total.items()}


def edited(field: Field, path: tuple[str, ...], value: Any) -> Field:
    """A copy with `value` at `path`. Its errors still say where they are in the input."""
    inner = edited(field[path[0]], path[1:], value).value if path[1:] else value
    return Field({**field.mapping(), path[0]: inner}, field.parent, field.name)


def labelled(template: Field, labels: Mapping[str, str]) -> Field:
    own = template.required()["metadata"]["labels"].mapping()
    return edited(template, ("metadata", "labels"), {**own, **labels})


def extended(template: Field, path: tuple[str, ...], *items: Raw) -> Field:
    """With more entries in a list of its spec."""
    given = template["spec"]
    for step in path:
        given = given[step]
    return edited(template, ("spec", *path), [*[entry.value for entry in given], *items])


def container(name: str, cpu: str, memory: str) -> Raw:
    return {"name": name, "resources": {"requests": {"cpu": cpu, "memory": memory}}}


def with_port(template: Field, name: str, number: int) -> Field:
    """Unless it has a port of that name or number. It matters only under `hostNetwork`."""
    containers = list(template["spec"]["containers"])
    ports = [port for item in containers for port in item["ports"]]
    has_it = any(p["name"].text() == name or p["containerPort"].value == number for p in ports)
    if has_it or not containers or not template["spec"]["hostNetwork"].flag():
        return template
    own = [*[port.value for port in containers[0]["ports"]], {"containerPort": number}]
    first = edited(containers[0], ("ports",), own).value
    return edited(template, ("spec", "containers"), [first, *[c.value for c in containers[1:]]])


def exclusive(
    template: Field, topology: str, label: str, blank: str, *rivals: Raw, **scope: Raw
) -> Field:
    """Its pods keep to a domain with those of the same `label`, and keep those of any other out."""

    def term(*expressions: Raw) -> Raw:
        return {
            "labelSelector": {"matchExpressions": list(expressions)},
            "topologyKey": topology,
            **scope,
        }

    own, other = ({"key": label, "operator": op, "values": [blank]} for op in ("In", "NotIn"))
    template = extended(template, ("affinity", "podAffinity", REQUIRED), term(own))
    away = term({"key": label, "operator": "Exists"}, other, *rivals)
    return extended(template, ("affinity", "podAntiAffinity", REQUIRED), away)
