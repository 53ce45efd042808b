"""What a user should know of a scenario's objects, taken together."""

from collections.abc import Iterator
from operator import attrgetter

from toolkit.formats.contents import SYSTEM_CLASSES, Contents
from toolkit.model.disruption import Drain
from toolkit.model.events import Ref, ref_to
from toolkit.model.gangs import PodGroup
from toolkit.model.nodes import Node, Topology
from toolkit.model.notes import Note
from toolkit.model.pods import Pod, PriorityClass
from toolkit.model.sharing.elastic_quota import ElasticQuota, objections
from toolkit.model.sharing.queues import Queue
from toolkit.model.storage.volumes import StorageClass, VolumeClaim
from toolkit.workloads.workload import Workload

NO_NODES = Note("There is no Node among the objects")


def notes_on(contents: Contents) -> Iterator[Note]:
    for item in filter(attrgetter("notes"), contents.items):
        if not isinstance(item.value, Workload) or contents.is_live(item.value):
            yield from item.notes
    nodes = {node.key for node in contents.ever(Node)}
    classes = {item.key for item in contents.ever(PriorityClass)} | {
        own.key for own in SYSTEM_CLASSES
    }
    if not nodes:
        yield NO_NODES
    for pod in contents.samples:
        if pod.node and pod.node not in nodes and not pod.ended:
            yield Note("A pod on a node that is missing holds nothing", f"Pod {pod.key}")
        if pod.priority is None and pod.priority_class not in (*classes, ""):
            text = f"The PriorityClass {pod.priority_class} is missing, so it counts for nothing"
            yield Note(text, f"Pod {pod.key}")
    for topology in contents.ever(Topology):
        if topology.key not in nodes:
            yield Note("A NodeResourceTopology without its Node is unused", topology.key)
    for maker in contents.ever(StorageClass) if contents.uses_volumes else ():
        if maker.can_provision and _may_provision(contents):
            yield Note(
                "New volumes are taken to be provisioned at once", f"{maker.kind} {maker.key}"
            )
    for problem, name in objections({own.key: own for own in contents.ever(ElasticQuota)}):
        yield Note(
            f"Koordinator's webhook would refuse a quota, since {problem}",
            f"ElasticQuota {name}",
        )
    for queue in (queue for queue in contents.ever(Queue) if queue.is_disordered):
        yield Note(
            "Volcano's webhook wants guarantee <= deserved <= capability", f"Queue {queue.key}"
        )
    for drain in contents.ever(Drain):
        if drain.key not in nodes:
            yield Note("The Timeline drains a node that never exists", drain.key)
    for pod in contents.stuck:
        yield Note("A pod is stuck terminating, and keeps its room", f"Pod {pod.key}")
    yield from _missing_pod_groups(contents)
    yield from _idle_deletions(contents)


def _may_provision(contents: Contents) -> bool:
    own = (mount.template for pod in contents.samples if not pod.node for mount in pod.mounts)
    return any(own) or not all(claim.is_bound for claim in contents.ever(VolumeClaim))


def _missing_pod_groups(contents: Contents) -> Iterator[Note]:
    named = [(pod, pod.membership) for pod in contents.sample_pods if pod.membership]
    known = {group.key for group in contents.ever(PodGroup)} | {w.key for w in contents.workloads}
    known |= {member.gang for _, member in named if member.spec}
    for gang in dict.fromkeys(m.gang for pod, m in named if not (pod.node or pod.ended)):
        if gang not in known:
            yield Note("Pending pods name a PodGroup that is not among the objects", gang)


def _idle_deletions(contents: Contents) -> Iterator[Note]:
    if deletions := contents.ever(Ref):
        ever = *contents.unsettled, *[event.change for event in contents.events]
        known = {ref_to(own) for own in ever if type(own) is not Ref}
        known |= {Ref(ref.kind, ref.key) for ref in known if ref.group}
        known |= {
            ref for ref in deletions if ref.kind == "Pod" and ref.key in contents.settled.numbers
        }
        made = {Pod.__name__, PodGroup.__name__} if contents.workloads else set()
        for ref in deletions:
            if ref not in known and ref.kind not in made:
                yield Note("The Timeline deletes what never exists", f"{ref.kind} {ref.key}")
