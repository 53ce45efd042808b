"""A scenario: Kubernetes objects, read once, and the what-ifs on them."""

import copy
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from toolkit.formats.arguments import positive_number, whole_number
from toolkit.formats.collector import collector_paused
from toolkit.formats.contents import Contents, contents_of
from toolkit.formats.edit import edits, growth, quotas
from toolkit.formats.edit.anonymous import anonymised
from toolkit.formats.edit.minimums import defined_gangs, with_minimum
from toolkit.formats.fields import Field, Root
from toolkit.formats.identity import each_once, identity
from toolkit.formats.input_notes import notes_on
from toolkit.formats.kinds.dumps import dump_record
from toolkit.formats.kinds.objects import ObjectReader, Parsed, describe, read_reference
from toolkit.formats.limits import MAX_INT32, MAX_PODS, MAX_RATIO
from toolkit.formats.namesakes import check_unambiguous
from toolkit.formats.parts import Parts
from toolkit.formats.saving import check_target, save_objects
from toolkit.formats.text.documents import copy_values
from toolkit.formats.text.files import StrPath, bundled
from toolkit.formats.text.sources import Source, files_behind, objects_in
from toolkit.formats.text.wrappers import API_VERSION, CONFIG, Raw
from toolkit.model.errors import InputError, unknown
from toolkit.model.events import Ref, ref_to
from toolkit.model.nodes import Node, NodeReport, Topology
from toolkit.model.notes import grouped
from toolkit.model.pods import Pod
from toolkit.model.shown import Shown
from toolkit.workloads.deployment import ReplicaSet
from toolkit.workloads.job import Job
from toolkit.workloads.workload import Workload

MAX_NEW_NODES = 100_000
Names = str | Iterable[str] | None


class Scenario(Shown):
    """A cluster and its workload. It never changes: each what-if returns a new one.

    Make one with `load`, `load_trace` or `example`.

    >>> example("two-jobs")
    Scenario: 3 nodes, 8 pods, 2 gangs
    """

    def __init__(
        self,
        items: Iterable[Parsed] | Parts,
        inputs: frozenset[str] = frozenset(),
        *,
        is_what_if: bool = False,
    ) -> None:
        self._inputs, self.is_what_if = inputs, is_what_if
        self.contents: Contents = contents_of(
            items if isinstance(items, Parts) else Parts.of(items)
        )

    @property
    def items(self) -> tuple[Parsed, ...]:
        """For the rest of the package: each object, with what was read of it."""
        return self.contents.items

    @property
    def objects(self) -> list[dict[str, Any]]:
        """A copy of the Kubernetes objects."""
        return [copy.deepcopy(item.raw) for item in self.items]

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was skipped, guessed or is not modelled."""
        return grouped(notes_on(self.contents))

    @collector_paused()
    def with_cpu_ratio(self, ratio: float, nodes: Names = None) -> "Scenario":
        """Sell each CPU of `nodes`, by default all, `ratio` times, starting from the raw figures.

        >>> node = example().with_cpu_ratio(3).with_cpu_ratio(1.5).objects[0]
        >>> node["status"]["capacity"]["cpu"], node["status"]["allocatable"]["cpu"]
        ('16', '24')
        """
        # Rounded, since a slider's 1.2000000000000002 would cost a millicore more than 1.2.
        ratio = round(positive_number(ratio, "ratio", MAX_RATIO), 10)
        known = [node.key for node in self.contents.first_nodes]
        chosen = _chosen("node", nodes, known)

        def resized(item: Parsed) -> Parsed:
            if type(item.value) is Node and item.value.key in chosen:
                return edits.node_at_ratio(item, item.value, ratio)
            if type(item.value) is Topology and item.value.key in chosen:
                return edits.topology_at_ratio(item, item.value, ratio)
            return item

        return Scenario(
            self.contents.parts.with_nodes_resized(resized), self._inputs, is_what_if=True
        )

    @collector_paused()
    def with_min_member(self, min_member: int, gangs: Names = None) -> "Scenario":
        """Set the quorum of `gangs`, by default all. Later edits in a Timeline still apply.

        >>> import toolkit
        >>> toolkit.simulate(example("two-jobs").with_min_member(3, gangs="a")).gangs["minMember"]
        gang
        default/a    3
        default/b    4
        Name: minMember, dtype: Int64
        """
        minimum = whole_number(min_member, "min_member", 0, MAX_INT32)
        chosen = _chosen("gang", gangs, defined_gangs(self.contents))
        return Scenario(with_minimum(self.contents, chosen, minimum), self._inputs, is_what_if=True)

    def with_drained(self, nodes: str | Iterable[str]) -> "Scenario":
        """As `kubectl drain` at time 0: cordon `nodes`, and evict their pods as budgets allow.

        >>> import toolkit
        >>> toolkit.simulate(example("two-jobs").with_drained("gpu-2")).pods["node"].nunique()
        2
        """
        known = [node.key for node in self.contents.first_nodes]
        chosen = _chosen("node", [nodes] if nodes is None else nodes, known)
        return self._at_once([{"drain": name} for name in known if name in chosen])

    def _at_once(self, events: list[Raw]) -> "Scenario":
        timeline = [{"at": "0s"} | event for event in events]
        return self.with_changes(
            {"apiVersion": API_VERSION, "kind": "Timeline", "events": timeline}
        )

    def with_nodes(self, like: str, count: int = 1) -> "Scenario":
        """With `count` more nodes like that one, each with its devices and its DaemonSet pods.

        >>> example("two-jobs").with_nodes(like="gpu-0", count=2)
        Scenario: 5 nodes, 8 pods, 2 gangs
        """
        known = [node.key for node in self.contents.first_nodes]
        count = whole_number(count, "count", 0, MAX_NEW_NODES)
        return self.with_changes(
            [*growth.nodes_like(self.contents, resolve("node", like, known), count)]
        )

    def with_replicas(self, workload: str, replicas: int) -> "Scenario":
        """Scale a workload at time 0: its `replicas`, a Job's `parallelism`, or its largest role.

        >>> job = example("mpijob").with_replicas("train", 8).objects[0]
        >>> job["spec"]["mpiReplicaSpecs"]["Worker"]["replicas"]
        8
        """
        replicas, contents = whole_number(replicas, "replicas", 0, MAX_PODS), self.contents
        items = [item for item in contents.others if isinstance(item.value, Workload)]
        found = _workload_named(workload, [item.value for item in items], contents)
        raw = growth.with_replicas(
            next(item.raw for item in items if item.value is found), replicas
        )
        # An operator knows which of a dump's pods are too many only once it has seen them run.
        is_operators = found.ref in contents.dumped and not isinstance(found, ReplicaSet | Job)
        return self._at_once([{"apply": raw}]) if is_operators else self.with_changes(raw)

    def with_quota(self, queue: str, amounts: Mapping[str, Any]) -> "Scenario":
        """Set a Queue's capability, an ElasticQuota's max or a ClusterQueue's nominal quota.

        Other resources stay as they are. Where a ClusterQueue owns a resource in several flavors,
        name one: `a100/nvidia.com/gpu`.

        >>> import toolkit
        >>> capped = example("two-jobs").with_quota("default", {"nvidia.com/gpu": 3})
        >>> toolkit.simulate(capped, "volcano").gangs["running"].tolist()
        [0, 0]
        """
        return self.with_changes(quotas.with_quota(self.contents, queue, amounts))

    @collector_paused()
    def with_changes(self, apply: Source = (), delete: Iterable[Any] = ()) -> "Scenario":
        """Delete, then create or replace, some objects before time 0. A pod keeps its node.

        `apply` takes what `load` takes. `delete` takes objects, or `{kind, namespace, name}`.
        A Node goes with the pods that run on it, unless `apply` brings it back.

        >>> example("two-jobs").with_changes(delete=[{"kind": "Node", "name": "gpu-2"}])
        Scenario: 2 nodes, 8 pods, 2 gangs
        """
        doomed = Root(
            copy_values([delete] if isinstance(delete, dict) else delete, "delete"), "delete"
        )
        return self.edited(list(objects_in(apply)), doomed)

    @collector_paused()
    def edited(self, added: list[tuple[Raw, str]], doomed: Field) -> "Scenario":
        """For the rest of the package: the same with plain objects that nobody will change."""
        gone = _named([read_reference(reference) for reference in doomed], self.contents)
        if any(raw["kind"] == CONFIG for raw, _ in added):
            gone.add(Ref(CONFIG, ""))
        lost = {ref.key for ref in gone if ref.kind == Node.kind}
        lost -= {raw["metadata"].get("name") for raw, _ in added if lost and _is_node(raw)}
        pods = [value for value in self.contents.values if type(value) is Pod] if lost else []
        gone |= {ref_to(pod) for pod in pods if pod.node in lost and not pod.ended}
        keys, contents = {ref.key for ref in gone}, self.contents
        named = keys | {describe(raw).removeprefix("Pod ") for raw, _ in added}
        parts = contents.parts.one_by_one() if contents.settled.has_any(named) else contents.parts
        kept: dict[object, Any] = {object(): item for item in self._clock_record()}
        kept |= parts.by_identity
        for name, part in list(kept.items()) if gone else ():
            value = part.value if type(part) is Parsed else None
            if value and value.key in keys and ref_to(value) in gone:
                del kept[name]
        staying = [part.raw for part in kept.values() if type(part) is Parsed]
        reader = ObjectReader(
            [*staying, *contents.parts.sample_objects, *(raw for raw, _ in added)]
        )
        for raw, origin in added:
            item = reader.read(raw, origin)
            if (old := kept.get(identity(item))) is not None:
                item = reader.read(edits.as_replacement(item.raw, old.raw), origin)
            kept[identity(item) or object()] = item
        return Scenario(
            contents.parts.replaced_by(kept.values()),
            self._inputs | files_behind(origin for _, origin in added),
            is_what_if=True,
        )

    def _clock_record(self) -> list[Parsed]:
        """Where time 0 matters, it must outlast the objects whose timestamps give it."""
        contents = self.contents
        matters = any([contents.terminating, contents.ever(NodeReport)])
        if contents.dumps or not matters or contents.time_zero is None:
            return []
        return [ObjectReader().read(dump_record(contents.time_zero))]

    def save(self, path: StrPath, anonymise: bool = False, overwrite: bool = False) -> None:
        """Write the objects to one YAML or JSON file, with no secrets. `load` reads it back.

        `anonymise` keeps only what scheduling reads, under new names, with the same answers.
        Without `overwrite` it replaces only a file that the toolkit wrote, and that is no input.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     example("two-jobs").save(f"{folder}/case.yaml", anonymise=True)
        ...     load(f"{folder}/case.yaml")
        Scenario: 3 nodes, 8 pods, 2 gangs
        """
        self.check_target(path, overwrite=overwrite)
        objects = anonymised(self.contents) if anonymise else [item.raw for item in self.items]
        save_objects([*[record.raw for record in self._clock_record()], *objects], path)

    def check_target(self, path: StrPath, *, overwrite: bool) -> None:
        """For the rest of the package: refuse to write over an input, or a file of the user's."""
        check_target(path, self._inputs, overwrite=overwrite)


def _named(refs: list[Ref], contents: Contents) -> set[Ref]:
    """What each of them names, with its API group."""
    if not refs:
        return set()
    keys = {ref.key for ref in refs}
    values = contents.values if contents.settled.has_any(keys) else contents.unsettled
    check_unambiguous(refs, values)
    present = {ref: ref for ref in [ref_to(value) for value in values if value.key in keys]}
    present |= {Ref(ref.kind, ref.key): ref for ref in present if ref.group}
    for kind, key, group in sorted(set(refs) - present.keys()):
        others = {
            ref.key for ref in map(ref_to, contents.values) if Ref(kind, ref.key, group).names(ref)
        }
        raise unknown(kind, key, sorted(others))
    return {present[ref] for ref in refs}


def _workload_named(name: str, workloads: list[Any], contents: Contents) -> Workload:
    named: dict[str, list[Workload]] = {}
    for workload in workloads:
        for spelling in (workload.key, workload.title):
            named.setdefault(spelling, []).append(workload)
    is_title = isinstance(name, str) and any(
        name.endswith(w.title.partition("/")[2]) for w in workloads
    )
    found = named[resolve("workload", name, [w.title if is_title else w.key for w in workloads])]
    tops = list(dict.fromkeys(contents.family.controller_of(workload.ref) for workload in found))
    if len(tops) > 1:
        raise InputError(f"{name} is ambiguous: name one of {', '.join(w.title for w in found)}")
    top = next((workload for workload in workloads if workload.ref == tops[0]), found[0])
    if not any(top is workload for workload in found):
        raise InputError(
            f"{found[0].title} belongs to {top.title}, which would undo it: scale that"
        )
    return top


def _is_node(raw: Raw) -> bool:
    return raw["kind"] == Node.kind and isinstance(raw.get("metadata"), dict)


def resolve(what: str, name: str, known: Iterable[str]) -> str:
    """The key that a user means. The namespace may be left out where that is unambiguous."""
    keys = dict.fromkeys(known)
    if not isinstance(name, str):
        raise InputError(f"expected the name of a {what}, found {name!r:.70}")
    for key in (name, f"default/{name}"):
        if key in keys:
            return key
    matches = [key for key in keys if key.endswith(f"/{name}")]
    if len(matches) != 1:
        raise unknown(what, name, keys)
    return matches[0]


def _chosen(what: str, names: Names, known: Iterable[str]) -> set[str]:
    keys = dict.fromkeys(known)
    if names is None:
        return set(keys)
    listed = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return {name if name in keys else resolve(what, name, keys) for name in listed}


def load(source: Source, *more: Source) -> Scenario:
    """Read a scenario from files, folders, `-` for standard input, or objects as dicts.

    >>> from toolkit import build
    >>> load(build.nodes(2, cpu=8), build.gang("train", 3, cpu=4))
    Scenario: 2 nodes, 3 pods, 1 gang
    """
    with collector_paused(lasting=True):
        return read_objects([pair for given in (source, *more) for pair in objects_in(given)])


def read_objects(found: list[tuple[Raw, str]]) -> Scenario:
    """From each object and the file that it came from."""
    reader = ObjectReader(raw for raw, _ in found)
    items = each_once(reader.read(raw, origin) for raw, origin in found)
    return Scenario(items, files_behind(origin for _, origin in found))


def as_scenario(given: Scenario | Source | None) -> Scenario:
    if given is None:
        return example()
    return given if isinstance(given, Scenario) else load(given)


def example(name: str = "playground") -> Scenario:
    """One of the scenarios in the `data` folder.

    >>> example()
    Scenario: 4 nodes, 17 pods, 3 gangs
    """
    known = {path.stem: path for path in sorted(bundled("data").glob("*.yaml"))}
    if name not in known:
        raise unknown("example", name, known)
    return load(known[name])
