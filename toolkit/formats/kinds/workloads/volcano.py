"""Volcano's Job."""

import re

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_key, read_thousandths
from toolkit.formats.kinds.pods import PREEMPTABLE, PodReader, is_preemptable
from toolkit.formats.kinds.racks import read_tier_wish
from toolkit.formats.kinds.requests import is_sidecar
from toolkit.formats.kinds.unmodelled import SUBGROUPS, doubt
from toolkit.formats.kinds.workloads.templates import (
    common_fields,
    labelled,
    read_count,
    read_template,
    report,
    under,
    with_port,
)
from toolkit.model.errors import unknown
from toolkit.model.gangs import DEFAULT_QUEUE, GangSpec
from toolkit.model.nodes import Amounts
from toolkit.model.programs import VOLCANO
from toolkit.model.requests import Container, Sizes
from toolkit.workloads.replicas import NUMBER, Counted, Replicas
from toolkit.workloads.volcano_job import ENDINGS, RESTARTS, Task, VolcanoJob

PORTS = {"pytorch": 23456, "mpi": 22}
PORT_OPTION = re.compile(r"--port[= ]([0-9]{1,5})")
_PARTITION = "$partition"
_LOSS, _COMPLETION = "PodEvicted", "TaskCompleted"


def read_volcano_job(item: Field, pods: PodReader) -> VolcanoJob:
    spec, tasks = item["spec"], dict[str, Task]()
    for position, task in enumerate(spec["tasks"]):
        name = task["name"].text() or f"default{position}"
        if name in tasks:
            raise task["name"].error(f"two tasks are named {name!r}")
        tasks[name] = _task(item, task, name, pods)
    for name in {name for task in tasks.values() for name in task.after} - tasks.keys():
        raise spec["tasks"].error(f"dependsOn: {unknown('task', name, tasks)}")
    report(item, "A Volcano Job's minSuccess", spec["minSuccess"])
    roles = {name: task.min_available for name, task in tasks.items()}
    gang = GangSpec(
        spec["minAvailable"].integer() or sum(roles.values()),
        queue=spec["queue"].text() or DEFAULT_QUEUE,
        priority_class=spec["priorityClassName"].text(),
        min_per_role=roles,
        tiers=read_tier_wish(spec["networkTopology"]),
    )
    max_retry = spec["maxRetry"].integer() or 3
    return VolcanoJob(
        **common_fields(item),
        tasks=tasks,
        gang=gang,
        max_retry=max_retry,
        states_minimum=bool(spec["minAvailable"].integer()),
    )


def _task(item: Field, task: Field, name: str, pods: PodReader) -> Task:
    spec, partitions, count = item["spec"], task["partitionPolicy"], read_count(task["replicas"], 0)
    namespace, job = read_key(item).split("/")
    labels = {"job-name": job, "job-namespace": namespace, "task-spec": name, "task-index": NUMBER}
    labels |= {"queue-name": spec["queue"].text() or DEFAULT_QUEUE}
    labels |= {"partition-id": _PARTITION} if partitions else {}
    report(item, "That a task's partitions start whole", partitions)
    template = labelled(task["template"], under("volcano.sh", labels))
    for plugin in PORTS.keys() & spec["plugins"].mapping().keys():
        given = PORT_OPTION.search(" ".join(spec["plugins"][plugin].texts()))
        template = with_port(template, plugin, int(given[1]) if given else PORTS[plugin])
    pod = read_template(item, template, pods, name)
    pod = pod._replace(
        role=name,
        priority_class=pod.priority_class or spec["priorityClassName"].text(),
        scheduler=pod.scheduler or spec["schedulerName"].text() or VOLCANO,
    )
    if PREEMPTABLE in item["metadata"]["annotations"] or PREEMPTABLE in item["metadata"]["labels"]:
        pod = pod._replace(
            volcano=pod.volcano._replace(preemptable=is_preemptable(item["metadata"]))
        )
    if "networkTopology" in partitions:
        unsure = doubt(item, "Its partitions have a networkTopology", SUBGROUPS, program=VOLCANO)
        pod = pod._replace(doubts=(*pod.doubts, unsure))
    size, policies = partitions["partitionSize"].integer(), [*task["policies"], *spec["policies"]]
    return Task(
        Replicas(pod, range(count), blanks={_PARTITION: Counted(per=size or 1)}),
        task["minAvailable"].integer(size * partitions["minPartitions"].integer() or count),
        task["dependsOn"]["name"].texts(),
        task["dependsOn"]["iteration"].text() == "any",
        on_loss=_action(item, policies, _LOSS),
        on_completion=_action(item, policies, _COMPLETION),
        written=_written_requests(template["spec"]),
        priority_class=template["spec"]["priorityClassName"].text(),
    )


def _written_requests(spec: Field) -> Amounts:
    def written(container: Field) -> Container:
        requests = read_thousandths(container["resources"]["requests"])
        return Container("", requests, {}, is_sidecar(container))

    containers, inits = (
        tuple(map(written, spec[part])) for part in ("containers", "initContainers")
    )
    return Sizes(containers, inits).requests().request


def _action(item: Field, policies: list[Field], event: str) -> str:
    actions = []
    for policy in policies:
        events, action = (
            {policy["event"].text(), *policy["events"].texts()},
            policy["action"].text(),
        )
        known = action in ENDINGS or (action in RESTARTS and _COMPLETION not in events)
        if policy["timeout"] or not known or events - {"", "*", _LOSS, _COMPLETION}:
            item.note(
                "Of a Volcano Job's policies, only those for a lost pod or a completed task act"
            )
        actions += [action] if events & {event, "*"} else []
    return actions[0] if actions else ""
