"""A Kubernetes object of any kind to its model value."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from toolkit.formats.fields import Field, Root
from toolkit.formats.kinds import unmodelled
from toolkit.formats.kinds.config import read_config
from toolkit.formats.kinds.devices import DEVICE_READERS
from toolkit.formats.kinds.dumps import read_dump
from toolkit.formats.kinds.gangs import read_pod_group
from toolkit.formats.kinds.known import RESOURCES
from toolkit.formats.kinds.load import read_report
from toolkit.formats.kinds.metadata import equalities, read_group, read_key, read_name
from toolkit.formats.kinds.nodes import read_node, read_topology
from toolkit.formats.kinds.pods import PodReader, read_preempts
from toolkit.formats.kinds.racks import RACK_READERS
from toolkit.formats.kinds.sharing.elastic_quota import read_elastic_quota
from toolkit.formats.kinds.sharing.kueue import KUEUE_READERS
from toolkit.formats.kinds.sharing.kueue_records import read_record
from toolkit.formats.kinds.sharing.namespaces import LIMIT_READERS
from toolkit.formats.kinds.sharing.volcano import read_queue, read_volcano_config
from toolkit.formats.kinds.volumes import VOLUME_READERS
from toolkit.formats.kinds.workloads.catalogue import WORKLOADS
from toolkit.formats.kinds.workloads.job_set import RUNTIMES
from toolkit.formats.limits import MAX_INT32
from toolkit.formats.text.sources import NotedOrigin
from toolkit.formats.text.wrappers import API_VERSION, CONFIG, VOLCANO_CONFIG, Raw, unwrap
from toolkit.model.disruption import Drain
from toolkit.model.doubts import Doubt, Dump
from toolkit.model.errors import InputError, NotModelled, unknown
from toolkit.model.events import Event, Object, Plain, Ref, Timeline
from toolkit.model.notes import Note
from toolkit.model.pods import PriorityClass
from toolkit.model.sharing import kueue
from toolkit.model.sharing.elastic_quota import ElasticQuota

_WITHOUT_NAMESPACE = frozenset(
    "Node NodeResourceTopology PriorityClass Queue Namespace PersistentVolume StorageClass CSINode "
    "CSIDriver VolumeAttachment ResourceSlice DeviceClass ClusterTrainingRuntime "
    "NodeMetric HyperNode ClusterNetworkTopology Topology ClusterQueue Cohort ResourceFlavor "
    "WorkloadPriorityClass".split()
)


class Parsed(NamedTuple):
    """An object beside what was read from it. Neither is ever changed."""

    raw: Raw
    value: Object | None  # None for a kind that is not modelled
    notes: tuple[Note, ...] = ()
    origin: str = ""
    doubts: tuple[Doubt, ...] = ()


def _read_priority_class(item: Field) -> PriorityClass:
    value = item["value"].integer(low=-MAX_INT32 - 1)
    preempts = read_preempts(item["preemptionPolicy"]) is not False
    return PriorityClass(read_name(item), value, item["globalDefault"].flag(), preempts)


def _read_namespace(item: Field) -> Plain:
    return Plain("Namespace", read_name(item), labels=item["metadata"]["labels"].labels())


def _read_service(item: Field) -> Plain:
    return Plain("Service", read_key(item), selector=equalities(item["spec"]["selector"]))


def _read_runtime(item: Field) -> Plain:
    """Each TrainJob reads its own."""
    kind = item["kind"].text()
    return Plain(kind, read_name(item) if kind in _WITHOUT_NAMESPACE else read_key(item))


_READERS: dict[tuple[str, str], Callable[[Field], Object]] = {
    ("", "Node"): read_node,
    ("", "Namespace"): _read_namespace,
    ("", "Service"): _read_service,
    **{("trainer.kubeflow.org", kind): _read_runtime for kind in RUNTIMES},
    ("topology.node.k8s.io", "NodeResourceTopology"): read_topology,
    ("slo.koordinator.sh", "NodeMetric"): read_report,
    ("scheduling.k8s.io", "PriorityClass"): _read_priority_class,
    ("node.k8s.io", "RuntimeClass"): lambda item: Plain("RuntimeClass", read_name(item)),
    ("scheduling.sigs.k8s.io", "PodGroup"): read_pod_group,
    ("scheduling.x-k8s.io", "PodGroup"): read_pod_group,
    ("scheduling.volcano.sh", "PodGroup"): read_pod_group,
    ("scheduling.volcano.sh", "Queue"): read_queue,
    ("", VOLCANO_CONFIG): read_volcano_config,
    ("kubescheduler.config.k8s.io", CONFIG): read_config,
    ("scheduling.toolkit", Dump.kind): read_dump,
    ("scheduling.sigs.k8s.io", ElasticQuota.kind): read_elastic_quota,
    **KUEUE_READERS,
    **RACK_READERS,
    **LIMIT_READERS,
    **VOLUME_READERS,
    **DEVICE_READERS,
}
_POD, _TIMELINE = ("", "Pod"), ("scheduling.toolkit", "Timeline")
_RECORD = kueue.GROUP, kueue.Record.kind
MODELLED_KINDS = (_POD, _TIMELINE, _RECORD, *_READERS, *WORKLOADS)
_USUAL_GROUP = {kind: group for group, kind in reversed(MODELLED_KINDS)}
_GROUP_OF_ANY = {kind: group for group, kind in reversed(RESOURCES)} | _USUAL_GROUP


def type_of(raw: Raw) -> tuple[str, str]:
    """The API group and the kind. The version makes no difference."""
    kind, version = str(raw.get("kind")), raw.get("apiVersion")
    return str(version).rpartition("/")[0] if version else _GROUP_OF_ANY.get(kind, ""), kind


def describe(raw: Raw) -> str:
    """`Pod default/web`, for messages, however broken the object is."""
    kind, metadata = str(raw.get("kind")), raw.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    if not isinstance(metadata, dict) or not isinstance(name, str | int):
        return kind
    if kind in _WITHOUT_NAMESPACE or (kind not in _USUAL_GROUP and "namespace" not in metadata):
        return f"{kind} {name}"
    return f"{kind} {metadata.get('namespace') or 'default'}/{name}"


class ObjectReader:
    """Reads the objects of one scenario. They show how its cluster changes new pods."""

    def __init__(self, objects: Iterable[Raw] = ()) -> None:
        given = list(objects)
        classes = (Root(raw, describe(raw)) for raw in given if raw["kind"] == "RuntimeClass")
        self.pods = PodReader({read_name(item): item for item in classes}, given)
        self._generated: Counter[tuple[str, ...]] = Counter()

    def read(self, raw: Raw, origin: str = "") -> Parsed:
        raw = self._named(raw)
        item = Root(raw, describe(raw), origin)
        try:
            value = self._value(item)
        except InputError as error:
            if not (isinstance(error, NotModelled) or _is_dumped(raw)):
                raise
            item.notes.clear()
            value = None
            unmodelled.note_unreadable(item, str(error).removeprefix(f"{item.name}: "))
        if type(origin) is NotedOrigin:
            item.notes += origin.notes
        return Parsed(raw, value, tuple(item.notes), str(origin), tuple(item.doubts))

    def _named(self, raw: Raw) -> Raw:
        """With a stable name in place of `generateName`."""
        metadata = raw.get("metadata")
        if not isinstance(metadata, dict) or metadata.get("name"):
            return raw
        if not isinstance(prefix := metadata.get("generateName"), str):
            return raw
        scope = raw["kind"], str(metadata.get("namespace") or "default"), prefix
        self._generated[scope] += 1
        return raw | {"metadata": metadata | {"name": f"{prefix}gen{self._generated[scope]}"}}

    def _value(self, item: Root) -> Object | None:
        kind = type_of(item.value)
        if kind == _POD:
            return self.pods.pod(item)
        if kind in _READERS:
            return _READERS[kind](item)
        if kind in WORKLOADS:
            return WORKLOADS[kind](item, self.pods)
        if kind == _RECORD:
            return read_record(item, self.pods)
        if kind == _TIMELINE:
            return self._timeline(item)
        item["apiVersion"].text()
        for name in _USUAL_GROUP:
            if name != kind[1] and name.lower() == kind[1].lower():
                raise item["kind"].error(f"is case-sensitive; did you mean {name!r}?")
        unmodelled.note_skipped(item, *kind)
        return None

    def _timeline(self, timeline: Root) -> Timeline:
        if timeline["apiVersion"].text(API_VERSION) != API_VERSION:
            raise timeline["apiVersion"].expected(f"{API_VERSION}; a newer toolkit may read it")
        events = []
        for event in timeline["events"].required():
            at = event["at"].required().duration()
            if sum(verb in event for verb in ("apply", "delete", "drain")) != 1:
                raise event.error("needs one of `apply`, `delete` or `drain`")
            if "drain" in event:
                events.append(Event(at, Drain(event["drain"].required().text())))
            if "delete" in event:
                events.append(Event(at, read_reference(event["delete"])))
            for raw in unwrap(event["apply"]):
                if raw["kind"] in (CONFIG, VOLCANO_CONFIG, "Timeline", "RuntimeClass", Dump.kind):
                    raise event["apply"].error(f"a {raw['kind']} cannot be applied in mid-run")
                applied = self.read(raw, f"{timeline.name}: events[{event.name}].apply")
                timeline.notes += applied.notes
                timeline.doubts += applied.doubts
                if applied.value is not None:
                    events.append(Event(at, applied.value))
        return Timeline(tuple(events))


def _is_dumped(raw: Raw) -> bool:
    """A cluster has accepted such an object, so it is no mistake, and nobody can correct it."""
    if not isinstance(metadata := raw.get("metadata"), dict):
        return False
    words = metadata.get("name"), metadata.get("uid"), metadata.get("namespace", "")
    return all(type(word) is str for word in words)


def read_reference(reference: Field) -> Ref:
    """`{kind, namespace, name}`, perhaps with an `apiVersion`; or a whole object."""
    kind = reference["kind"].required().text()
    if kind not in _USUAL_GROUP:
        raise reference["kind"].error(str(unknown("kind", kind, _USUAL_GROUP)))
    if kind in (CONFIG, VOLCANO_CONFIG, "Timeline", Dump.kind):
        return Ref(kind, "")
    named = reference["metadata"] or reference
    name = named["name"].required().text()
    if kind in _WITHOUT_NAMESPACE or kind in ("RuntimeClass", ElasticQuota.kind):
        return Ref(kind, name)
    group = read_group(reference) if reference["apiVersion"].text() else ""
    return Ref(kind, f"{named['namespace'].text() or 'default'}/{name}", group)
