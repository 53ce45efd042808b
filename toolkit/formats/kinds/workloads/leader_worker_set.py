"""LeaderWorkerSet."""

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_name
from toolkit.formats.kinds.pods import QUEUE, PodReader
from toolkit.formats.kinds.workloads.core import stateful_labels
from toolkit.formats.kinds.workloads.templates import (
    common_fields,
    digest,
    exclusive,
    labelled,
    read_count,
    read_template,
    under,
)
from toolkit.formats.limits import MAX_PODS
from toolkit.model.gangs import DEFAULT_QUEUE
from toolkit.model.pods import Pod
from toolkit.workloads.leader_worker_set import (
    GROUP,
    GROUP_KEY,
    SUBGROUP,
    SUBGROUP_KEY,
    LeaderWorkerSet,
)
from toolkit.workloads.replicas import NUMBER

DOMAIN = "leaderworkerset.sigs.k8s.io"
EXCLUSIVE, SUBGROUP_EXCLUSIVE = (
    f"{DOMAIN}/exclusive-topology",
    f"{DOMAIN}/subgroup-exclusive-topology",
)


def read_leader_worker_set(item: Field, pods: PodReader) -> LeaderWorkerSet:
    spec, group = item["spec"], item["spec"]["leaderWorkerTemplate"]
    annotations, policy = item["metadata"]["annotations"], group["subGroupPolicy"]
    topology, size = annotations[EXCLUSIVE].text(), group["size"].integer(1, low=1, high=MAX_PODS)

    def pod(template: Field, *, leads: bool) -> Pod:
        labels = {"name": read_name(item), "group-index": GROUP, "worker-index": NUMBER}
        labels |= {"group-key": GROUP_KEY, "template-revision-hash": digest(group.value)}
        is_left_out = leads and policy["subGroupPolicyType"].text() == "LeaderExcluded"
        if policy["subGroupSize"] and not is_left_out:
            labels |= {"subgroup-index": SUBGROUP, "subgroup-key": SUBGROUP_KEY}
            if within := annotations[SUBGROUP_EXCLUSIVE].text():
                template = exclusive(template, within, f"{DOMAIN}/subgroup-key", SUBGROUP_KEY)
        if leads and topology:
            template = exclusive(template, topology, f"{DOMAIN}/group-key", GROUP_KEY)
        labels = under(DOMAIN, labels) | stateful_labels(template, GROUP if leads else NUMBER)
        pod_set = ("leader" if leads else "worker") if group["leaderTemplate"] else "main"
        return read_template(item, labelled(template, labels), pods, pod_set=pod_set)

    return LeaderWorkerSet(
        **common_fields(item),
        leader=pod((group["leaderTemplate"] or group["workerTemplate"]).required(), leads=True),
        worker=pod(group["workerTemplate"].required(), leads=False),
        groups=read_count(spec["replicas"]),
        size=size,
        subgroup_size=policy["subGroupSize"].integer(size, low=1),
        leader_first=spec["startupPolicy"].text() == "LeaderReady",
        exclusive_topology=topology,
        restart_policy=group["restartPolicy"].text(),
        queue=annotations[QUEUE].text() or DEFAULT_QUEUE,
    )
