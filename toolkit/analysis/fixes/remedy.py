"""A change to some objects, both as a simulation takes it and as a real cluster does."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from toolkit.analysis.fixes.lineage import Lineage, Name, name_of
from toolkit.formats.edit import commands, manifests
from toolkit.formats.edit.commands import Difference
from toolkit.formats.edit.edits import patched
from toolkit.formats.edit.minimums import QUORUM_FIELDS
from toolkit.formats.edit.redaction import redacted
from toolkit.formats.fields import Field
from toolkit.formats.kinds.gangs import MIN_ANNOTATION, MIN_LABEL
from toolkit.formats.kinds.objects import describe, type_of
from toolkit.formats.kinds.workloads.catalogue import WORKLOADS
from toolkit.formats.text.documents import copy_values
from toolkit.formats.text.wrappers import Raw
from toolkit.model.notes import counted, printable, some_of
from toolkit.model.pods import Pod
from toolkit.model.sharing.kueue import QUEUE_LABEL
from toolkit.model.shown import Shown

Edit = Callable[[Raw], Raw]
# These take a new template in place. Only a Deployment then replaces its pending pods itself.
TEMPLATED = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController")
_ROLLING = TEMPLATED[:3]


@dataclass(frozen=True, repr=False)
class Fix(Shown):
    """A change that starts a gang. `apply` and `delete` are for `Scenario.with_changes`."""

    summary: str
    apply: list[Raw]
    delete: list[Raw]
    displaces: list[str]  # the pods that run without it, and not with it
    cautions: list[str]  # what else it does, or why it has no script
    _script: str | None
    _changes: list[Raw]

    def script(self) -> str | None:
        """The `kubectl` commands that carry it out, or None where that takes more than kubectl."""
        return self._script

    def yaml(self) -> str:
        """What changes, for reading. kubectl does not take it."""
        from toolkit.formats.text.yaml_text import write_yaml

        parts = {"fix": self.summary, "changes": self._changes}
        parts |= {"displaces": self.displaces, "cautions": self.cautions}
        return write_yaml([{key: part for key, part in parts.items() if part}])

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values, with the script."""
        fields = ("summary", "apply", "delete", "displaces", "cautions")
        return copy.deepcopy({name: getattr(self, name) for name in fields}) | {
            "script": self._script
        }


@dataclass
class Remedy:
    """A fix in the making."""

    lineage: Lineage
    summary: str
    apply: dict[Name, Raw] = field(default_factory=dict)
    delete: dict[Name, Raw] = field(default_factory=dict)
    _commands: list[str] = field(default_factory=list)
    _changes: list[Raw] = field(default_factory=list)
    _cautions: list[str] = field(default_factory=list)
    _by_hand: bool = False

    def as_fix(self, displaces: Sequence[str]) -> Fix:
        return Fix(
            printable(self.summary),
            copy_values(redacted(self.apply.values()), "the fix"),
            list(self.delete.values()),
            list(displaces),
            [printable(text) for text in dict.fromkeys(self._cautions)],
            None if self._by_hand or not self._commands else commands.script(self._commands),
            copy.deepcopy(self._changes),
        )

    def suppose(self, *objects: Raw, gone: Sequence[Raw] = ()) -> None:
        """For the simulation alone: what a controller will do of itself."""
        self.delete |= {name_of(raw): manifests.reference_to(raw) for raw in gone}
        self.apply |= {name_of(raw): raw for raw in objects}

    def advise(self, why: str, change: Raw | None = None) -> None:
        """It takes more than kubectl."""
        self._by_hand = True
        self._cautions.append(why)
        self._changes += [change] if change else []

    def caution(self, text: str) -> None:
        self._cautions.append(text)

    def create(self, raw: Raw) -> None:
        self.suppose(raw)
        self._commands.append(commands.create(raw))
        self._changes.append({"create": describe(raw), "set": {"spec": raw["spec"]}})

    def remove(self, pods: Sequence[Raw]) -> None:
        """Never for a Job's: each would count as a failure."""
        self.suppose(gone=pods)
        for alike in _grouped(pods, lambda raw: raw["metadata"].get("namespace") or "default"):
            self._commands.append(commands.delete(alike))
        self._changes += [{"delete": [*map(describe, pods)]}] if pods else []

    def patch(self, before: Raw, after: Raw) -> None:
        if changes := list(commands.differences(before, after)):
            self.suppose(*[after] * self.lineage.is_given(before))
            self._commands.append(commands.patch(before, changes))
            self._show("patch", [before], changes)

    def edit_pods(self, pods: Sequence[Pod], edit: Edit, owners: dict[Name, Raw]) -> None:
        """Give `pods` another spec. `owners` are top owners, changed in other ways already."""
        tops = {name_of(top): top for pod in pods if (top := self.lineage.top(pod))}
        tops |= {name: self.lineage.objects[name] for name in owners}
        bare = []
        for name, top in tops.items():
            if top["kind"] == "Pod" and len(self.lineage.pods_under(top)) == 1:
                bare += [] if name in self.delete else [top]
            elif name in owners or not self._patched_in_place(top, edit):
                self._edit_owner(top, manifests.with_templates(owners.get(name, top), edit), edit)
        self._edit_bare_pods(bare, edit)

    def _patched_in_place(self, top: Raw, edit: Edit) -> bool:
        """Tolerations and gates are all that a pod lets change. Returns whether that was enough."""
        family = self.lineage.pods_under(top)
        waiting = self._objects_of([pod for pod in family if _is_waiting(pod)])
        pairs = [(raw, edit(raw)) for raw in waiting]
        makes_more = top["kind"] == "StatefulSet" and not any(map(_is_running, family))
        if makes_more or not pairs or not all(_can_patch(*pair) for pair in pairs):
            return False
        for before, after in pairs:
            self.patch(before, after)
        self._cautions.append(f"Pods that {describe(top)} makes later need it in their template")
        return True

    def _edit_bare_pods(self, pods: list[Raw], edit: Edit) -> None:
        anew = []
        for raw in pods:
            if not raw["spec"].get("tolerations") and "status" not in raw:
                raw = patched(raw, ("spec", "tolerations"), [])  # the API server will add two
            if _can_patch(raw, after := edit(raw)):
                self.patch(raw, after)
            else:
                anew.append((raw, list(commands.differences(raw, after))))
                self.suppose(manifests.as_new(after), gone=[raw])
        for alike in _grouped(
            anew, lambda pair: repr((name_of(pair[0])[2].split("/")[0], pair[1]))
        ):
            objects, changes = [raw for raw, _ in alike], alike[0][1]
            self._commands += commands.recreate(objects, changes, drain=False)
            self._show("re-create", objects, changes)
        self._warn_of_restarts([name_of(raw)[2] for raw, _ in anew if raw["spec"].get("nodeName")])

    def _edit_owner(self, top: Raw, after: Raw, edit: Edit) -> None:
        family = [p for p in self.lineage.pods_under(top) if ("", "Pod", p.key) not in self.delete]
        changes = list(commands.differences(top, after))
        renewed = [pod for pod in family if _is_waiting(pod) and self._is_changed_by(edit, pod)]
        if not (changes or renewed):
            return
        if obstacle := self._obstacle(top, changes):
            self.advise(f"Make the change in {describe(top)} yourself: {obstacle}")
            self.suppose(*[after] * self.lineage.is_given(top))
            self._show("change", [top], changes)
            renewed = [pod for pod in family if not pod.ended and self._is_changed_by(edit, pod)]
        elif _can_patch(top, after):
            self.patch(top, after)
            if renewed and top["kind"] != "Deployment":
                self.remove(self._objects_of(renewed))
            if top["kind"] in _ROLLING and any("template" in change.path for change in changes):
                self._warn_of_restarts([pod.key for pod in family if _is_running(pod)])
        else:
            self._commands += commands.recreate([top], changes, drain=_redefines_gang(changes))
            self._show("re-create", [top], changes)
            self.suppose(manifests.as_new(after), gone=[top])
            renewed = [pod for pod in family if not (pod.ended or pod.terminating)]
            self._warn_of_restarts([pod.key for pod in renewed if pod.node])
        # Their successors get other names. Under the old ones, results can be compared.
        old = self._objects_of(renewed)
        self.suppose(*[manifests.as_new(edit(raw)) for raw in old], gone=old)

    def _obstacle(self, top: Raw, changes: list[Difference]) -> str | None:
        """Why no script can change a top owner safely."""
        if not self.lineage.is_given(top):
            return "it is not in the input"
        if not changes or not (type_of(top) in WORKLOADS or _is_templated(top)):
            return "the toolkit does not know how it makes its pods"
        if Field(top)["spec"]["paused"].flag():
            return "it is paused"
        if all(_is_mutable(top, change) for change in changes):
            return None
        if QUEUE_LABEL in Field(top)["metadata"]["labels"]:
            return "made anew, it would lose its place with Kueue"
        if top["kind"] == "StatefulSet":
            return "made anew, it might lose its volumes"
        finished = any(pod.phase == "Succeeded" for pod in self.lineage.pods_under(top))
        if finished or Field(top)["status"]["succeeded"].value:
            return "made anew, it would repeat the work that it has finished"
        return None

    def _is_changed_by(self, edit: Edit, pod: Pod) -> bool:
        return any(edit(raw) != raw for raw in self._objects_of([pod]))

    def _objects_of(self, pods: Sequence[Pod]) -> list[Raw]:
        return [raw for pod in pods if (raw := self.lineage.given(pod))]

    def _warn_of_restarts(self, pods: list[str]) -> None:
        if pods:
            self._cautions.append(
                f"It restarts {counted(len(pods), 'running pod')}: {some_of(pods)}"
            )

    def _show(self, verb: str, objects: Sequence[Raw], changes: Sequence[Difference]) -> None:
        shown: Raw = {}
        for change in changes:
            if change.path[-1] == commands.END:
                shown.setdefault("add", {}).setdefault(str(change), []).append(change.value)
            else:
                shown.setdefault("set", {})[str(change)] = change.value
        names = [describe(raw) for raw in objects]
        last = self._changes[-1] if self._changes else {}
        if last == {verb: last.get(verb), **shown}:
            last[verb] += names
        else:
            self._changes.append({verb: names, **shown})


def _grouped(items: Sequence[Any], key: Callable[[Any], str]) -> list[list[Any]]:
    groups: dict[str, list[Any]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _is_waiting(pod: Pod) -> bool:
    return not (pod.node or pod.ended or pod.terminating)


def _is_running(pod: Pod) -> bool:
    return bool(pod.node) and not pod.ended


def _is_templated(raw: Raw) -> bool:
    return raw["kind"] in TEMPLATED and type_of(raw)[0] in ("", "apps")


def _redefines_gang(changes: Sequence[Difference]) -> bool:
    """A gang that its pods define is read once, and forgotten only when all of them are gone."""
    return any(change.path[-1] in (MIN_LABEL, MIN_ANNOTATION) for change in changes)


def _can_patch(before: Raw, after: Raw) -> bool:
    return all(_is_mutable(before, change) for change in commands.differences(before, after))


def _is_mutable(raw: Raw, change: Difference) -> bool:
    kind, path = type_of(raw), change.path
    if _redefines_gang([change]):
        return False
    if kind == ("", "Pod"):
        return path[1] in ("tolerations", "schedulingGates", "labels")
    if kind == ("batch", "Job"):
        return path[1] in ("parallelism", "suspend")
    return _is_templated(raw) or QUORUM_FIELDS.get(kind, ())[: len(path)] == path
