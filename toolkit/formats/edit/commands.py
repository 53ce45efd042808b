"""The difference between two versions of an object, as `kubectl` commands for a POSIX shell.

A command carries only what changes. All else comes from the live object, which has the fields that
a dump leaves out.
"""

import json
import shlex
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from toolkit.formats.edit.edits import Path, patched
from toolkit.formats.kinds.known import RESOURCES
from toolkit.formats.kinds.objects import type_of
from toolkit.formats.text.wrappers import Raw

END = "-"  # of a list, in a JSON patch
_BY_THE_SERVER = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")
_JOB_LABELS = dict.fromkeys(
    prefix + name
    for prefix in ("", "batch.kubernetes.io/")
    for name in ("controller-uid", "job-name")
)


class Difference(NamedTuple):
    path: Path
    value: Any
    names: tuple[tuple[Path, str], ...] = ()  # of the list items on its way

    def __str__(self) -> str:
        steps = (f".{s}" if str(s).isidentifier() else f"[{s}]" for s in self.path if s != END)
        return "".join(steps).removeprefix(".")


def differences(
    before: Any, after: Any, path: Path = (), names: tuple[tuple[Path, str], ...] = ()
) -> Iterator[Difference]:
    """What `after` sets or appends. An edit never removes a key."""
    if before is after or before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        if path and isinstance(path[-1], int) and isinstance(before.get("name"), str):
            names += (((*path, "name"), before["name"]),)
        for key, value in after.items():
            yield from differences(before.get(key), value, (*path, key), names)
    elif isinstance(before, list) and isinstance(after, list) and len(before) <= len(after):
        for position, (old, new) in enumerate(zip(before, after)):
            yield from differences(old, new, (*path, position), names)
        yield from (Difference((*path, END), item, names) for item in after[len(before) :])
    else:
        yield Difference(path, after, names)


def patch(raw: Raw, changes: Sequence[Difference]) -> str:
    status = ["--subresource=status"] * (changes[0].path[0] == "status")
    return _kubectl("patch", *_names([raw]), *status, *_patch_options(changes))


def create(raw: Raw) -> str:
    """It fails, and changes nothing, if the object exists. It must be a script's last command."""
    return f"kubectl create -f - <<'END'\n{_json(raw)}\nEND"


def delete(objects: Sequence[Raw]) -> str:
    return _kubectl("delete", *_names(objects), "--wait=false", "--ignore-not-found")


def recreate(objects: Sequence[Raw], changes: Sequence[Difference], *, drain: bool) -> list[str]:
    """Objects of one kind and namespace. With `drain`, their pods are gone before they return.

    The first command has the server try the new objects, so that a refusal deletes nothing.
    """
    stripped = _as_new(objects[0])
    renamed = patched(stripped, ("metadata", "name"), None)
    renamed = patched(renamed, ("metadata", "generateName"), "trial-")
    local = ("patch", "--local", "-f", "-", "-o", "json")

    def edited(merged: Raw, *last: str) -> str:
        stages = (
            _kubectl("get", *_names(objects), "-o", "json"),
            _kubectl(*local, *_patch_options(changes)),
            _kubectl(*local, "--type=merge", "-p", _json(merged)),
            _kubectl(*last, "-f", "-"),
        )
        return " |\n  ".join(stages)

    wait = ["--cascade=foreground", "--timeout=24h"] if drain else []
    return [
        edited(renamed, "create", "--dry-run=server"),
        edited(stripped, "replace", "--force", *wait),
    ]


def script(commands: Sequence[str]) -> str | None:
    """Each runs only if those before it worked. None where no cluster could have such a name."""
    text = " &&\n".join(commands) + "\n"
    return None if _UNSAFE in text else text


def _as_new(raw: Raw) -> Raw:
    """A merge patch that takes out what the cluster gave the old object."""
    merged: Raw = {"metadata": dict.fromkeys(_BY_THE_SERVER), "status": None}
    if raw["kind"] == "Pod":
        merged["spec"] = {"nodeName": None, "ephemeralContainers": None}
    elif type_of(raw) == ("batch", "Job") and not raw["spec"].get("manualSelector"):
        merged["metadata"]["labels"] = _JOB_LABELS
        merged["spec"] = {"selector": None, "template": {"metadata": {"labels": _JOB_LABELS}}}
    return merged


def _patch_options(changes: Sequence[Difference]) -> tuple[str, ...]:
    """A merge patch would replace a list whole, so one that is entered takes a JSON patch."""
    if not any(isinstance(step, int) or step == END for c in changes for step in c.path):
        merged: Raw = reduce(lambda raw, c: patched(raw, c.path, c.value), changes, {})
        return "--type=merge", "-p", _json(merged)
    # The live object may have more containers than ours, so a position alone is not trusted.
    names = dict.fromkeys(name for change in changes for name in change.names)
    steps = [("test", *name) for name in names] + [("add", c.path, c.value) for c in changes]
    operations = [{"op": op, "path": _pointer(path), "value": value} for op, path, value in steps]
    return "--type=json", "-p", _json(operations)


def _pointer(path: Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def _names(objects: Sequence[Raw]) -> list[str]:
    """With the kind before it, a name cannot pass for an option."""
    group, kind = type_of(objects[0])
    resource = RESOURCES.get((group, kind), f"{kind.lower()}.{group}")
    namespace = objects[0]["metadata"].get("namespace") or "default"
    return [
        *[f"{resource}/{raw['metadata']['name']}" for raw in objects],
        f"--namespace={namespace}",
    ]


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


_UNSAFE = "\0"


def _quoted(word: str) -> str:
    """A terminal obeys a control character even between quotes."""
    return shlex.quote(word) if word.isprintable() else _UNSAFE


def _kubectl(*arguments: str) -> str:
    return " ".join(["kubectl", *map(_quoted, arguments)])
