"""Who owns whom among a scenario's workloads, even where an owner between two is missing."""

from collections.abc import Iterable

from toolkit.model.events import Ref
from toolkit.workloads.workload import Workload


class Family:
    def __init__(self, given: Iterable[Workload]) -> None:
        self.workloads = {workload.ref: workload for workload in given}
        parts = [part for w in self.workloads.values() for part in w.parts]
        self._known = {p.ref: p for p in parts if isinstance(p, Workload)} | self.workloads
        self._makers = {(kind, w.key): w.ref for w in self._known.values() for kind in w.makes}
        self._lines: dict[Ref | None, list[Ref]] = {None: []}
        self._controllers: dict[Ref | None, Ref | None] = {}
        self.children: dict[Ref, list[Workload]] = {}
        for workload in self.workloads.values():
            if (top := self.controller_of(workload.ref)) not in (None, workload.ref):
                self.children.setdefault(top or workload.ref, []).append(workload)

    def line_of(self, owner: Ref | None) -> list[Ref]:
        """An owner and all above it, nearest first."""
        if owner not in self._lines:
            line, ref = self._lines.setdefault(owner, []), owner
            while ref and ref not in line:
                line.append(ref)
                ref = self._known[ref].owner if ref in self._known else self._maker_of(ref)
        return self._lines[owner]

    def _maker_of(self, missing: Ref) -> Ref | None:
        key = missing.key
        while key and (missing.kind, key) not in self._makers:
            key = key.rpartition("-")[0]
        return self._makers.get((missing.kind, key))

    def controller_of(self, owner: Ref | None) -> Ref | None:
        """The workload that plans its pods: the highest of those that have made each other."""
        if owner not in self._controllers:
            self._controllers[owner] = self._highest(self.line_of(owner))
        return self._controllers[owner]

    def _highest(self, line: list[Ref]) -> Ref | None:
        found = None
        for below, ref in zip([None, *line], line):
            if ref in self._known:
                if found and below and below.kind not in self._known[ref].makes:
                    break
                found = ref
        return found
