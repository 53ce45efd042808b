"""The smallest changes that start a gang. None is offered unless a run has shown it to work."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from toolkit.analysis.fixes.lineage import Name, name_of
from toolkit.analysis.fixes.remedy import TEMPLATED, Edit, Fix, Remedy
from toolkit.analysis.fixes.victims import fewest_victims
from toolkit.analysis.questions.causes import Case
from toolkit.analysis.questions.diff import diff
from toolkit.cluster.pods import RUNNING, PodState
from toolkit.formats.contents import Contents
from toolkit.formats.edit import edits, manifests
from toolkit.formats.edit.growth import nodes_like
from toolkit.formats.edit.minimums import QUORUM_FIELDS, gangs_defined_by, object_with_min
from toolkit.formats.fields import Field
from toolkit.formats.kinds.objects import describe, type_of
from toolkit.formats.text.wrappers import Raw
from toolkit.kernels.arrays import Bools
from toolkit.model.gangs import KOORDINATOR_READS
from toolkit.model.nodes import Node, Topology
from toolkit.model.notes import counted, some_of
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code
from toolkit.model.selectors import is_warning
from toolkit.model.sharing.kueue import QUEUE_LABEL
from toolkit.model.units import CPU, PODS, format_quantity
from toolkit.results.result import Result
from toolkit.run import simulate

T = TypeVar("T")
RATIOS = [round(1 + step / 20, 2) for step in range(1, 61)]
MAX_TRIES = 3  # kinds of node, or sets of taints
MAX_PRUNED = 12  # victims that are each tried for whether they can stay
# These make a deleted pod again, and count no failure. A DaemonSet's would come straight back.
_REPLACING = tuple(kind for kind in TEMPLATED if kind != "DaemonSet")


class Search:
    def __init__(self, case: Case) -> None:
        self.case, self.result, self.lineage = case, case.result, case.lineage
        self.scenario, self.cluster = case.result.scenario, case.replay.cluster
        self.contents = self.scenario.contents
        self.items = {(i.value.kind, i.value.key): i for i in self.contents.items if i.value}
        self.minimum = max(case.minimum or 1, 1)
        self.doubt: str | None = None  # why a change that placed the gang was not offered
        self._proofs: dict[int, tuple[Remedy, list[str]]] = {}

    def fixes(self) -> list[Fix]:
        """Roughly, the cheapest first."""
        if self.case.suspended:
            kinds = [self.resumption]
        elif self.case.minimum is None:
            kinds = [self.pod_group]
        else:
            kinds = [self.min_member, self.replicas, self.gates]
            if self.case.misfit and len(self.case.members) >= self.minimum:
                kinds += self.stuck_pods, self.toleration, self.request, self.ratio
                kinds += self.nodes, self.removal
        found = filter(None, (kind() for kind in kinds))
        return [remedy.as_fix(self._proofs[id(remedy)][1]) for remedy in found]

    def works(self, remedy: Remedy | None) -> bool:
        if remedy is None or not (remedy.apply or remedy.delete):
            return False
        changed = self.scenario.with_changes([*remedy.apply.values()], [*remedy.delete.values()])
        after = simulate(changed, self.result.policy)
        if not self.case.subject.has_started(after):
            return False
        if doubt := self.case.subject.doubt(after):
            self.doubt = doubt
            return False
        self._proofs[id(remedy)] = remedy, _displaced(self.result, after)
        return True

    def proved(self, remedy: Remedy) -> Remedy | None:
        return remedy if self.works(remedy) else None

    def least(
        self, sizes: Sequence[T], make: Callable[[T], Remedy | None], guess: int = -1
    ) -> Remedy | None:
        """The first of `sizes` that works, by a bisection that starts at position `guess`."""
        low, high, best = 0, len(sizes), None
        probes = [guess % len(sizes), guess - 1, len(sizes) - 1] if sizes else []
        while low < high:
            probe = next((p for p in probes if low <= p < high), (low + high) // 2)
            if self.works(remedy := make(sizes[probe])):
                high, best = probe, remedy
            else:
                low = probe + 1
        return best

    # The gang's definition.

    def resumption(self) -> Remedy | None:
        remedy = Remedy(self.lineage, f"Resume {some_of([*map(describe, self.case.suspended)])}")
        for raw in self.case.suspended:
            remedy.patch(raw, manifests.with_suspension(raw, False) or raw)
            if (owner := self.lineage.controller(raw)) and owner["kind"] != "CronJob":
                remedy.advise(f"Resume {describe(owner)}, which owns it and would undo a patch")
        return self.proved(remedy)

    def pod_group(self) -> Remedy | None:
        key = self.case.subject.key
        membership = next((life.pod.membership for life in self.case.members), None)
        declared_by = membership.declared_by if membership else ""

        def make(minimum: int) -> Remedy:
            remedy = Remedy(self.lineage, f"Create the PodGroup, with minMember {minimum}")
            remedy.create(manifests.new_pod_group(key, declared_by, minimum))
            return remedy

        return self.least(range(self.case.fit, 0, -1), make, 0)

    def _lower(self, remedy: Remedy, minimum: int, owners: dict[Name, Raw]) -> Remedy:
        """Write the minimum wherever it stands, with any other change to `owners`."""
        key = self.case.subject.key

        def lowered(raw: Raw) -> Raw:
            return object_with_min(raw, {key}, minimum)

        def in_template(template: Raw) -> Raw:
            return manifests.with_gang_minimum(template, key, minimum)

        contents = self.contents
        holders = [i.raw for i in contents.items if key in gangs_defined_by(i.value, contents)]
        for group in [raw for raw in holders if raw["kind"] == "PodGroup"]:
            writer = self.lineage.controller(group)
            if writer is None or type_of(writer)[0] in ("", "apps", "batch"):
                remedy.patch(group, lowered(group))
                continue
            remedy.suppose(lowered(group))  # its operator would undo a patch
            if type_of(writer) in QUORUM_FIELDS:
                holders.append(writer)
            else:
                remedy.advise(f"Make the change in {describe(writer)}, which writes the PodGroup")
        for name, job in {name_of(r): r for r in holders if type_of(r) in QUORUM_FIELDS}.items():
            if (higher := self.lineage.controller(job)) is not None:
                remedy.advise(f"Make the change in {describe(higher)}, which owns {describe(job)}")
            if name in owners:
                owners[name] = lowered(owners[name])
            else:
                remedy.patch(job, lowered(job))
        defining = [m.pod for m in self.case.members if m.pod.membership and m.pod.membership.spec]
        remedy.edit_pods(defining, in_template, owners)
        return remedy

    def _smaller_gang(self, make: Callable[[int], Remedy | None]) -> Remedy | None:
        sizes = range(min(self.minimum - 1, len(self.case.members)), 0, -1)
        guess = sizes.index(self.case.fit) if self.case.fit in sizes else -1
        return self.least(sizes, make, guess) if self.case.subject.is_gang else None

    def min_member(self) -> Remedy | None:
        def make(minimum: int) -> Remedy:
            summary = f"Lower minMember from {self.minimum} to {minimum}"
            return self._lower(Remedy(self.lineage, summary), minimum, {})

        return self._smaller_gang(make)

    def replicas(self) -> Remedy | None:
        members, lineage = self.case.members, self.lineage
        tops = {life.pod.key: top for life in members if (top := lineage.top(life.pod))}
        names = [name_of(top) for top in tops.values() if top["kind"] != "Pod"]
        owner = max(dict.fromkeys(names), key=names.count, default=None)
        youngest_first = [
            raw
            for pod in reversed(self.case.unstarted)
            if (raw := lineage.given(pod.pod)) and owner in (None, name_of(tops[pod.key]))
        ]

        def make(count: int) -> Remedy | None:
            fewer, summary = len(members) - count, f"Run {counted(count, 'pod')}"
            remedy = Remedy(lineage, f"{summary} rather than {len(members)}, as one gang")
            if owner is None:
                remedy.remove(youngest_first[:fewer])
                return self._lower(remedy, count, {}) if remedy.delete else None
            smaller = manifests.with_fewer_replicas(lineage.objects.get(owner, {}), fewer)
            remedy.suppose(gone=youngest_first[:fewer])
            return self._lower(remedy, count, {owner: smaller}) if smaller and fewer else None

        return self._smaller_gang(make)

    # The gang's pods.

    def _edited(self, summary: str, edit: Edit) -> Remedy:
        remedy = Remedy(self.lineage, summary)
        remedy.edit_pods([pod.pod for pod in self.case.unstarted], edit, {})
        return remedy

    def gates(self) -> Remedy | None:
        if not any(pod.pod.gated for pod in self.case.unstarted):
            return None
        return self.proved(self._edited("Remove the scheduling gates", manifests.without_gates))

    def toleration(self) -> Remedy | None:
        assert self.case.verdicts is not None
        rejected = self.case.verdicts.rejected
        on_nodes = [r.taints for r in sorted(rejected, key=lambda r: rejected[r][0]) if r.taints]
        sets = [missing for missing in on_nodes if not any(is_warning(t.key) for t in missing)]
        together = tuple(dict.fromkeys(taint for missing in sets for taint in missing))
        fewest_first = [*sorted(sets, key=len)[: 2 * MAX_TRIES], together] if sets else []
        for missing in dict.fromkeys(fewest_first):
            names = ", ".join(f"{t.key}{'=' * bool(t.value)}{t.value}:{t.effect}" for t in missing)
            edit = partial(manifests.with_tolerations, taints=missing)
            if remedy := self.proved(self._edited(f"Tolerate {names}", edit)):
                return remedy
        return None

    def request(self) -> Remedy | None:
        """One resource if that will do, or else all the scarce ones in proportion."""
        assert self.case.misfit is not None
        asked = {
            name: self.case.misfit.shape.request[name]
            for name in self.case.scarce()
            if name != PODS
        }

        def make(amounts: dict[str, int]) -> Remedy:
            def edit(template: Raw) -> Raw:
                for name, amount in amounts.items():
                    template = manifests.with_request_at_most(template, name, amount)
                return template

            changes = (
                f"{r} {format_quantity(r, n)} instead of {format_quantity(r, asked[r])}"
                for r, n in amounts.items()
            )
            return self._edited(f"Ask for {' and '.join(changes)} in each pod", edit)

        steps = {
            name: manifests.request_step(name, amount) for name, amount in asked.items() if amount
        }
        for name, step in steps.items():
            lower = range((asked[name] - 1) // step * step, 0, -step)
            if remedy := self.least([{name: amount} for amount in lower], make):
                return remedy
        if len(steps) < 2:
            return None
        scaled = [
            {name: max(asked[name] * share // 16 // step, 1) * step for name, step in steps.items()}
            for share in range(15, 0, -1)
        ]
        return self.least([{r: n for r, n in s.items() if n < asked[r]} for s in scaled], make)

    # The cluster.

    def _allowed(self) -> Bools:
        """The nodes that the first misfit may use, were they empty."""
        assert self.case.verdicts is not None
        allowed = self.cluster.nodes.present.copy()
        for reason, nodes in self.case.verdicts.rejected.items():
            allowed[nodes] &= reason.curable or reason.code not in (Code.FORBIDDEN, Code.STORAGE)
        return allowed

    def stuck_pods(self) -> Remedy | None:
        if not (stuck := self.case.stuck()):
            return None
        names = some_of([pod.key for pod in stuck])
        remedy = Remedy(
            self.lineage, f"Clear {counted(len(stuck), 'pod')} stuck terminating: {names}"
        )
        remedy.suppose(gone=[raw for pod in stuck if (raw := self.lineage.given(pod))])
        remedy.advise(
            "Find the finalizer or the silent kubelet that holds it. Deleted by force, it may go "
            "on running",
            {"clear": [f"Pod {pod.key}" for pod in stuck]},
        )
        return self.proved(remedy)

    def ratio(self) -> Remedy | None:
        if CPU not in self.case.scarce() or not self.case.numa:
            return None
        if not _has_koordinator(self.contents, [pod.pod for pod in self.case.unstarted]):
            return None
        names = [self.cluster.nodes.names[number] for number in np.flatnonzero(self._allowed())]
        nodes = [item for name in names if (item := self.items.get((Node.kind, name)))]

        def make(ratio: float) -> Remedy:
            raised, changed = [], []
            for item in nodes:
                if isinstance(item.value, Node) and item.value.ratios.get(CPU, 1) < ratio:
                    raised.append(edits.node_at_ratio(item, item.value, ratio).raw)
                    changed.append(item.value.key)
                    zones = self.items.get((Topology.kind, item.value.key))
                    if zones and type(zones.value) is Topology and zones.value.ratios is not None:
                        raised.append(edits.topology_at_ratio(zones, zones.value, ratio).raw)
            summary = f"Raise the CPU ratio to {ratio:g} on {counted(len(changed), 'node')}"
            remedy = Remedy(self.lineage, f"{summary}, in the ConfigMap slo-controller-config")
            remedy.suppose(*raised)
            why = "Koordinator works out each Node's figures from there, so do not edit the Nodes"
            remedy.advise(why, {"cpu ratio": ratio, "nodes": changed})
            return remedy

        return self.least(RATIOS, make)

    def nodes(self) -> Remedy | None:
        missing = max(self.minimum - self.case.fit, 1)
        for name, copies in list(self._roomiest_kinds())[:MAX_TRIES]:
            make = partial(self._more_nodes_like, name)
            if remedy := self.least(range(1, missing + 1), make, math.ceil(missing / copies) - 1):
                return remedy
        return None

    def _more_nodes_like(self, name: str, count: int) -> Remedy:
        remedy = Remedy(self.lineage, f"Add {counted(count, 'node')} like {name}")
        remedy.suppose(*nodes_like(self.contents, name, count))
        remedy.advise("It takes new machines", {"more machines": count, "like": name})
        return remedy

    def _roomiest_kinds(self) -> Iterator[tuple[str, int]]:
        """A node of each size that could take the first misfit, and how many such pods."""
        assert self.case.misfit is not None
        asked = {name: n for name, n in self.case.misfit.shape.request.items() if n} | {PODS: 1}
        sizes = np.array(
            [self.cluster.resource(name).allocatable // n for name, n in asked.items()]
        )
        copies = sizes.min(axis=0) * self._allowed()
        for count in np.unique(copies[copies > 0])[::-1].tolist():
            yield self.cluster.nodes.names[int((copies == count).argmax())], count

    def removal(self) -> Remedy | None:
        assert self.case.misfit is not None
        priority, allowed = self.case.misfit.priority, self._allowed()
        own = {name_of(top) for m in self.case.members if (top := self.lineage.top(m.pod))}
        tops = {
            pod: top
            for pod in self.cluster.placed
            if pod.state is RUNNING and pod.priority < priority and allowed[pod.node]
            if not pod.pod.terminating and self.lineage.given(pod.pod)
            if (top := self.lineage.top(pod.pod)) and name_of(top) not in own
        }
        removable = [pod for pod, top in tops.items() if self._can_stop(top, priority)]

        def make(victims: Sequence[PodState]) -> Remedy:
            return self._stopping({pod.key: tops[pod] for pod in victims})

        planned = (
            fewest_victims(self.case, removable, allowed)
            if removable and self.case.fit < self.minimum
            else []
        )
        if remedy := self.proved(make(planned)):
            return remedy
        # Zones, affinity or other pending pods spoil the plan. Remove more, then spare some.
        victims = list(dict.fromkeys(planned + sorted(removable, key=lambda pod: pod.node)))
        found = self.least(range(1, len(victims) + 1), lambda count: make(victims[:count]))
        if not found:
            return None
        victims = [pod for pod in victims if ("", "Pod", pod.key) in found.delete]
        for pod in victims[:-1][:MAX_PRUNED]:
            if remedy := self.proved(make([other for other in victims if other is not pod])):
                found, victims = remedy, [other for other in victims if other is not pod]
        return found

    def _can_stop(self, top: Raw, priority: int) -> bool:
        """Whether its pods can go without failing it, and with none of that priority among them."""
        if top["kind"] in ("Pod", *_REPLACING):
            return type_of(top)[0] in ("", "apps")
        if QUEUE_LABEL in Field(top)["metadata"]["labels"]:  # Kueue would resume it
            return False
        lower = all((pod.priority or 0) < priority for pod in self.lineage.pods_under(top))
        return lower and manifests.with_suspension(top, True) is not None

    def _stopping(self, victims: dict[str, Raw]) -> Remedy:
        """Of pods, each with its top owner. A job is suspended whole, and so counts no failure."""
        pods = sorted(key for key, top in victims.items() if top["kind"] in ("Pod", *_REPLACING))
        jobs = {name_of(top): top for key, top in sorted(victims.items()) if key not in pods}
        parts = []
        if pods:
            parts.append(f"remove {counted(len(pods), 'pod')} of lower priority: {some_of(pods)}")
        if jobs:
            names = some_of([name[2] for name in jobs])
            parts.append(f"suspend {counted(len(jobs), 'job')} of lower priority: {names}")
        summary = "; ".join(parts)
        remedy = Remedy(self.lineage, summary[:1].upper() + summary[1:])
        for job in jobs.values():
            remedy.patch(job, manifests.with_suspension(job, True) or job)
            family = [pod for pod in self.lineage.pods_under(job) if not pod.ended]
            remedy.suppose(gone=[self.lineage.objects["", "Pod", pod.key] for pod in family])
        remedy.remove([self.lineage.objects["", "Pod", key] for key in pods])
        return remedy


def _displaced(before: Result, after: Result) -> list[str]:
    change, ran = diff(before, after), after.history.pods
    lost = [key for key in change.unknown if key not in ran or ran[key].start is None]
    return sorted([*change.stopped, *lost])


def _has_koordinator(contents: Contents, pods: list[Pod]) -> bool:
    """Whether anything in the input shows that it runs."""
    gang_labels = {p.membership.declared_by for p in pods if p.membership and not p.scheduler}
    return (
        not gang_labels.isdisjoint(KOORDINATOR_READS)
        or any(pod.scheduler == "koord-scheduler" for pod in contents.templates)
        or any(node.ratios or node.numa_policy for node in contents.ever(Node))
        or any(topology.layout for topology in contents.ever(Topology))
        or any("koordinator.sh" in str(item.raw.get("apiVersion")) for item in contents.items)
    )
