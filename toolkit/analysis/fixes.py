"""The smallest changes that start a gang. None is offered unless a run has shown it to work."""

import itertools
import math
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from toolkit.analysis.causes import Case
from toolkit.analysis.sums import books_of
from toolkit.analysis.victims import fewest_victims
from toolkit.controllers.workload import Workload
from toolkit.engine.state import RUNNING, PodState
from toolkit.formats import edits, manifests
from toolkit.formats.minimums import gangs_defined_by, object_with_min
from toolkit.formats.wrappers import Raw
from toolkit.kernels.arrays import Bools
from toolkit.model.nodes import Node, Topology
from toolkit.model.notes import counted, some_of
from toolkit.model.units import CPU, PODS, format_quantity
from toolkit.plugins import node_affinity, taints
from toolkit.run import simulate

T = TypeVar("T")
RATIOS = [round(1 + step / 20, 2) for step in range(1, 61)]
MAX_TRIES = 3  # kinds of node, or sets of taints
MAX_PRUNED = 12  # victims that are each tried for whether they can stay
_FORBIDDING = (
    taints.UNSCHEDULABLE,
    taints.UNTOLERATED,
    node_affinity.MISMATCH,
    node_affinity.NOT_NAMED,
)


@dataclass(frozen=True)
class Fix:
    """A change in the form that `Scenario.with_changes` takes."""

    summary: str
    apply: list[Raw] = field(default_factory=list)
    delete: list[Raw] = field(default_factory=list)

    def yaml(self) -> str:
        """For `kubectl apply -f`. The pods to delete beforehand are named in comments."""
        from toolkit.formats.yaml_text import write_yaml

        return _comments(self) + (write_yaml(self.apply) if self.apply else _NOTHING)


_NOTHING = "apiVersion: v1\nkind: List\nitems: []\n"


def _comments(fix: Fix) -> str:
    names: dict[str, list[str]] = {}
    for doomed in fix.delete:
        names.setdefault(doomed["namespace"], []).append(doomed["name"])
    commands = [
        shlex.join(["kubectl", "delete", "pod", "-n", space, "--", *pods])
        for space, pods in names.items()
    ]
    lines = [fix.summary, *(f"First: {command}" for command in commands)]
    return "".join(f"# {ascii(line)[1:-1] if not line.isprintable() else line}\n" for line in lines)


class Search:
    def __init__(self, case: Case) -> None:
        self.case, self.result = case, case.result
        self.scenario, self.cluster = case.result.scenario, case.replay.cluster
        self.contents = self.scenario._contents
        self.items = {(i.value.kind, i.value.key): i for i in self.contents.items if i.value}
        self.minimum = max(case.minimum or 1, 1)

    def fixes(self) -> list[Fix]:
        """Roughly, the cheapest first."""
        if self.case.minimum is None:
            return list(filter(None, [self.pod_group()]))
        kinds = [self.min_member, self.replicas, self.gates]
        if self.case.misfit and len(self.case.members) >= self.minimum:
            kinds += self.toleration, self.request, self.ratio, self.nodes, self.removal
        return [fix for fix in (kind() for kind in kinds) if fix]

    def works(self, fix: Fix | None) -> bool:
        if fix is None or not (fix.apply or fix.delete):
            return False
        changed = self.scenario.with_changes(fix.apply, fix.delete)
        return self.case.subject.has_started(simulate(changed, self.result.policy))

    def least(
        self, sizes: Sequence[T], make: Callable[[T], Fix | None], guess: int = -1
    ) -> Fix | None:
        """The first of `sizes` that works, by a bisection that starts at position `guess`."""
        low, high, best = 0, len(sizes), None
        probes = [guess % len(sizes), guess - 1, len(sizes) - 1] if sizes else []
        while low < high:
            probe = next((p for p in probes if low <= p < high), (low + high) // 2)
            if self.works(fix := make(sizes[probe])):
                high, best = probe, fix
            else:
                low = probe + 1
        return best

    # The gang's definition.

    def pod_group(self) -> Fix | None:
        key = self.case.subject.key
        membership = next((life.pod.membership for life in self.case.members), None)
        declared_by = membership.declared_by if membership else ""

        def make(minimum: int) -> Fix:
            group = manifests.new_pod_group(key, declared_by, minimum)
            return Fix(f"Create the PodGroup, with minMember {minimum}", [group])

        return self.least(range(self.case.fit, 0, -1), make, 0)

    def _definitions(self) -> dict[tuple[str, str], Raw]:
        key = self.case.subject.key
        return {name: i.raw for name, i in self.items.items() if key in gangs_defined_by(i.value)}

    def _lowered(self, objects: dict[tuple[str, str], Raw], minimum: int) -> list[Raw]:
        gangs, defining = {self.case.subject.key}, self._definitions()
        return [
            manifests.as_manifest(object_with_min(raw, gangs, minimum) if name in defining else raw)
            for name, raw in objects.items()
        ]

    def _smaller_gang(self, make: Callable[[int], Fix | None]) -> Fix | None:
        sizes = range(min(self.minimum - 1, len(self.case.members)), 0, -1)
        guess = sizes.index(self.case.fit) if self.case.fit in sizes else -1
        return self.least(sizes, make, guess) if self.case.subject.is_gang else None

    def min_member(self) -> Fix | None:
        def make(minimum: int) -> Fix:
            summary = f"Lower minMember from {self.minimum} to {minimum}"
            return Fix(summary, self._lowered(self._definitions(), minimum))

        return self._smaller_gang(make)

    def replicas(self) -> Fix | None:
        members = self.case.members
        owners = [life.pod.owner for life in members if life.pod.owner in self.items]
        owner = max(dict.fromkeys(owners), key=owners.count, default=None)

        def make(count: int) -> Fix | None:
            fewer, objects = len(members) - count, self._definitions()
            if owner and (smaller := manifests.with_fewer_replicas(self.items[owner].raw, fewer)):
                objects[owner] = smaller
            elif owner:
                return None
            given = [pod for pod in self.case.unstarted if ("Pod", pod.key) in self.items]
            doomed = {("Pod", pod.key) for pod in given[::-1][:fewer]}
            kept = {name: raw for name, raw in objects.items() if name not in doomed}
            gone = [manifests.reference_to(self.items[name].raw) for name in sorted(doomed)]
            summary = f"Run {counted(count, 'pod')} rather than {len(members)}, as one gang"
            if not fewer or not (owner or gone):
                return None
            return Fix(summary, self._lowered(kept, count), gone)

        return self._smaller_gang(make)

    # The gang's pods.

    def _edited(self, summary: str, edit: Callable[[Raw], Raw]) -> Fix:
        """A manifest is changed. A pod that exists is made again, since its spec cannot change."""
        apply, delete = {}, []
        owners: dict[str, None] = {}
        for pod in self.case.unstarted:
            name = ("Pod", pod.key) if ("Pod", pod.key) in self.items else pod.pod.owner
            if name is None or name in apply or name not in self.items:
                continue
            item = self.items[name]
            if (raw := manifests.with_templates(item.raw, edit)) != item.raw:
                apply[name] = manifests.as_manifest(raw)
                if not isinstance(item.value, Workload):
                    delete.append(manifests.reference_to(raw))
                    owners |= {" ".join(pod.pod.owner): None} if pod.pod.owner else {}
        summary += f" (and in the template of {some_of([*owners])})" if owners else ""
        return Fix(summary, list(apply.values()), delete)

    def gates(self) -> Fix | None:
        if not any(pod.pod.gated for pod in self.case.unstarted):
            return None
        fix = self._edited(
            "Remove the scheduling gates",
            lambda t: edits.patched(t, ("spec", "schedulingGates"), []),
        )
        return fix if self.works(fix) else None

    def toleration(self) -> Fix | None:
        assert self.case.verdicts and self.case.misfit
        tolerations = self.case.misfit.shape.tolerations
        tainted = self.case.verdicts.rejected.get(taints.UNTOLERATED, np.zeros(0, np.int64))
        sets = {
            tuple(
                t
                for t in node.taints
                if t.effect in taints.HARD and not any(o.tolerates(t) for o in tolerations)
            ): None
            for node in (self.cluster.nodes[number] for number in tainted)
            if node
        }
        together = tuple(dict.fromkeys(taint for missing in sets for taint in missing))
        fewest_first = [*sorted(sets, key=len)[: 2 * MAX_TRIES], together] if sets else []
        for missing in dict.fromkeys(fewest_first):
            names = ", ".join(f"{t.key}{'=' * bool(t.value)}{t.value}:{t.effect}" for t in missing)
            fix = self._edited(
                f"Tolerate {names}", partial(manifests.with_tolerations, taints=missing)
            )
            if self.works(fix):
                return fix
        return None

    def request(self) -> Fix | None:
        """One resource if that will do, or else all the scarce ones in proportion."""
        assert self.case.misfit is not None
        asked = {
            name: self.case.misfit.shape.request[name]
            for name in self.case.scarce()
            if name != PODS
        }

        def make(amounts: dict[str, int]) -> Fix:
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
            if fix := self.least([{name: amount} for amount in lower], make):
                return fix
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
        allowed = self.cluster.present.copy()
        for reason in self.case.verdicts.rejected.keys() & _FORBIDDING:
            allowed[self.case.verdicts.rejected[reason]] = False
        return allowed

    def ratio(self) -> Fix | None:
        if CPU not in self.case.scarce() or not books_of(self.case.replay.placer):
            return None
        names = [self.cluster.names[number] for number in np.flatnonzero(self._allowed())]
        nodes = [item for name in names if (item := self.items.get((Node.kind, name)))]

        def make(ratio: float) -> Fix:
            raised, count = [], 0
            for item in nodes:
                if isinstance(item.value, Node) and item.value.ratios.get(CPU, 1) < ratio:
                    raised.append(edits.node_at_ratio(item, item.value, ratio).raw)
                    count += 1
                    zones = self.items.get((Topology.kind, item.value.key))
                    if (
                        zones
                        and isinstance(zones.value, Topology)
                        and zones.value.ratios is not None
                    ):
                        raised.append(edits.topology_at_ratio(zones, zones.value, ratio).raw)
            summary = f"Raise the CPU ratio to {ratio:g} on {counted(count, 'node')}"
            return Fix(summary, list(map(manifests.as_manifest, raised)))

        return self.least(RATIOS, make)

    def nodes(self) -> Fix | None:
        missing = max(self.minimum - self.case.fit, 1)
        for name, copies in list(self._roomiest_kinds())[:MAX_TRIES]:
            make = partial(self._more_nodes_like, name)
            if fix := self.least(range(1, missing + 1), make, math.ceil(missing / copies) - 1):
                return fix
        return None

    def _more_nodes_like(self, name: str, count: int) -> Fix:
        models = [i.raw for kind in (Node, Topology) if (i := self.items.get((kind.kind, name)))]
        names = (f"{name}-new-{number}" for number in itertools.count())
        unused = itertools.islice((new for new in names if new not in self.cluster.index), count)
        twins = [manifests.twin_of(raw, new) for new in unused for raw in models]
        return Fix(f"Add {counted(count, 'node')} like {name}", twins)

    def _roomiest_kinds(self) -> Iterator[tuple[str, int]]:
        """A node of each size that could take the first misfit, and how many such pods."""
        assert self.case.misfit is not None
        asked = {name: n for name, n in self.case.misfit.shape.request.items() if n} | {PODS: 1}
        sizes = np.array(
            [self.cluster.resource(name).allocatable // n for name, n in asked.items()]
        )
        copies = sizes.min(axis=0) * self._allowed()
        for count in np.unique(copies[copies > 0])[::-1].tolist():
            yield self.cluster.names[int((copies == count).argmax())], count

    def removal(self) -> Fix | None:
        assert self.case.misfit is not None
        own, allowed = {life.pod.key for life in self.case.members}, self._allowed()
        removable = [
            pod
            for pod in self.cluster.placed
            if pod.state is RUNNING
            and pod.priority < self.case.misfit.priority
            and allowed[pod.node]
            if pod.key not in own and ("Pod", pod.key) in self.items
        ]

        def make(victims: Sequence[PodState]) -> Fix:
            keys = sorted(pod.key for pod in victims)
            summary = f"Remove {counted(len(keys), 'pod')} of lower priority: {some_of(keys)}"
            return Fix(
                summary, [], [manifests.reference_to(self.items["Pod", key].raw) for key in keys]
            )

        planned = (
            fewest_victims(self.case, removable, allowed)
            if removable and self.case.fit < self.minimum
            else []
        )
        if self.works(fix := make(planned)):
            return fix
        # Zones, affinity or other pending pods spoil the plan. Remove more, then spare some.
        victims = list(dict.fromkeys(planned + sorted(removable, key=lambda pod: pod.node)))
        found = self.least(range(1, len(victims) + 1), lambda count: make(victims[:count]))
        if not found:
            return None
        victims = victims[: len(found.delete)]
        for pod in victims[:-1][:MAX_PRUNED]:
            if self.works(fix := make([other for other in victims if other is not pod])):
                found, victims = fix, [other for other in victims if other is not pod]
        return found
