"""An obstacle in plain words that name the thing: the selector, the taint, the amount."""

from collections.abc import Iterable

from toolkit.framework.verdicts import Verdicts
from toolkit.kernels.arrays import Ints
from toolkit.model.notes import counted, some_of
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code, Reason
from toolkit.model.selectors import PodTerm, Requirement, Selector, Taint
from toolkit.model.units import display_unit, format_number
from toolkit.plugins.node_affinity import MISMATCH, NOT_NAMED
from toolkit.plugins.pod_affinity import AFFINITY, ANTI_AFFINITY
from toolkit.plugins.ports import TAKEN
from toolkit.plugins.spread import SKEWED
from toolkit.plugins.taints import UNSCHEDULABLE
from toolkit.workloads.deployment import ReplicaSet
from toolkit.workloads.job import Job
from toolkit.workloads.job_set import JobSet
from toolkit.workloads.leader_worker_set import LeaderWorkerSet
from toolkit.workloads.mpijob import MPIJob
from toolkit.workloads.volcano_job import VolcanoJob
from toolkit.workloads.workload import Workload


def bare(resource: str, amount: float) -> str:
    """In the unit of `format_amount`."""
    return format_number(amount / display_unit(resource)[0])


def taints_text(taints: Iterable[Taint]) -> str:
    return ", ".join(f"{t.key}{'=' * bool(t.value)}{t.value}:{t.effect}" for t in taints)


def selector_text(selector: Selector | None) -> str:
    return ", ".join(map(_requirement_text, selector or ())) or "any labels"


def _requirement_text(wanted: Requirement) -> str:
    if wanted.operator == "In":
        return f"{wanted.key}={' or '.join(wanted.values)}"
    return f"{wanted.key} {wanted.operator} {' '.join(wanted.values)}".strip()


def _terms_text(terms: Iterable[PodTerm]) -> str:
    return "; ".join(f"pods with {selector_text(t.selector)}, by {t.topology_key}" for t in terms)


def barrier(verdicts: Verdicts, reason: Reason, nodes: Ints) -> str:
    """Why those nodes turn a pod away."""
    pod, names = verdicts.pod.pod, verdicts.placer.cluster.nodes.names
    where = (
        some_of([names[node] for node in nodes[:4]])
        if len(nodes) < 4
        else counted(len(nodes), "node")
    )
    if reason.taints:
        return f"it does not tolerate {taints_text(reason.taints)}, on {where}"
    if reason.text in (MISMATCH.text, NOT_NAMED.text):
        return _mismatch(verdicts, where)
    if reason.code is Code.OWN_RULE:
        return f"your filter {reason.plugin} turns it away from {where}"
    return f"{_rule_text(pod, reason) or reason.text.removeprefix('node(s) ')}, on {where}"


def _rule_text(pod: Pod, reason: Reason) -> str:
    if reason.text == UNSCHEDULABLE.text:
        return "there is a cordon"
    if reason.text == AFFINITY.text and pod.affinity:
        return f"it must be beside {_terms_text(pod.affinity.required)}"
    if reason.text == ANTI_AFFINITY.text and pod.affinity:
        return f"its anti-affinity keeps it from {_terms_text(pod.affinity.forbidden)}"
    if reason.text == SKEWED.text:
        rules = (f"{own.topology_key} (maxSkew {own.max_skew})" for own in pod.spread if own.hard)
        return f"it would be spread unevenly over {', '.join(rules) or 'a default constraint'}"
    if reason.text == TAKEN.text:
        return f"its host port {' or '.join(str(port.number) for port in pod.shape.ports)} is taken"
    return ""


def unmatched(verdicts: Verdicts) -> list[str]:
    """The parts of its node selector, or of its only node term, that no node meets."""
    shape, nodes = verdicts.pod.shape, verdicts.placer.cluster.nodes
    terms = shape.required_nodes or ()
    wanted = shape.node_selector + (terms[0].labels if len(terms) == 1 else ())
    found = []
    for own in (own for own in wanted if not nodes.selected((own,)).any()):
        values = sorted(filter(None, nodes.label(own.key)[1]))
        found.append(_requirement_text(own) + f" (there is {some_of(values)})" * bool(values))
    return found


def _mismatch(verdicts: Verdicts, where: str) -> str:
    shape = verdicts.pod.shape
    terms = [selector_text(term.labels + term.names) for term in shape.required_nodes or ()]
    wishes = [selector_text(shape.node_selector)] * bool(shape.node_selector)
    wishes += [" or else ".join(terms)] * bool(terms)
    return f"it selects {' and '.join(wishes)}, which rules out {where}"


def why_so_few(workload: Workload) -> str:
    if isinstance(workload, MPIJob) and workload.waits_for_workers:
        return (
            ": with WaitForWorkersReady the launcher waits for the workers, and they for it; "
            f"set minAvailable to {len(workload.workers.numbers)}"
        )
    if isinstance(workload, ReplicaSet) and workload.pods.in_order:
        return ": an ordered StatefulSet makes one at a time; set podManagementPolicy to Parallel"
    if isinstance(workload, Job) and workload.waves.parallelism < len(workload.waves.pods.numbers):
        return ": a Job makes only `parallelism` pods at a time"
    if isinstance(workload, VolcanoJob) and any(task.after for task in workload.tasks.values()):
        return ": a task with dependsOn is made only once the others run"
    entries = workload.entries.values() if isinstance(workload, JobSet) else ()
    is_exclusive = isinstance(workload, LeaderWorkerSet) and workload.exclusive_topology
    if is_exclusive or any(entry.exclusive_topology for entry in entries):
        return ": with exclusive-topology the other pods are made only once the first is bound"
    if any(entry.after for entry in entries):
        return ": with dependsOn or InOrder, a job is made only once those before it run"
    return ""
