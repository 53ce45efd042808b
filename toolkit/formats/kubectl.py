"""A cluster's objects, through the user's own `kubectl`. It only ever lists."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from toolkit.formats.edit.redaction import redacted
from toolkit.formats.identity import identity
from toolkit.formats.kinds.dumps import dump_record
from toolkit.formats.kinds.known import KNOWN_KINDS
from toolkit.formats.kinds.objects import ObjectReader
from toolkit.formats.text.sources import objects_in_file
from toolkit.formats.text.wrappers import Raw
from toolkit.model.errors import InputError

_AT_ONCE = 4  # requests


class Fetched(NamedTuple):
    objects: list[Raw]  # the dump's record comes first
    missing: dict[str, str]  # each kind that could not be had, and why


class _Kubectl:
    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        if not (program := shutil.which("kubectl")):
            raise InputError("kubectl is not on the PATH")
        options = {"kubeconfig": kubeconfig, "context": context}
        self._command = [program, *[f"--{k}={v}" for k, v in options.items() if v is not None]]

    def run(self, *arguments: str) -> tuple[bytes, str]:
        """Its output, and its complaint if it failed."""
        command = [*self._command, *arguments]
        done = subprocess.run(command, capture_output=True)
        said = done.stderr.decode(errors="replace").strip()
        complaint = said or f"kubectl ended with status {done.returncode}"
        return done.stdout, complaint if done.returncode else ""

    def get(self, resource: str) -> list[Raw] | str:
        """All objects of a kind, without their secrets, or why not."""
        output, complaint = self.run("get", resource, "--all-namespaces", "-o", "json")
        if complaint:
            return complaint.splitlines()[-1]
        try:
            objects = redacted(raw for raw, _ in objects_in_file(output, resource))
            return list(_each_configuration(objects)) if resource == "configmaps" else objects
        except InputError as error:
            return str(error)


def fetch_cluster(kubeconfig: str | None = None, context: str | None = None) -> Fetched:
    kubectl = _Kubectl(kubeconfig, context)
    listed, complaint = kubectl.run("api-resources", "--verbs=list", "-o", "name")
    if not (served := set(listed.decode(errors="replace").split())):
        raise InputError(f"kubectl: {(complaint or 'the cluster lists no kinds').splitlines()[-1]}")
    # One broken API, often that of metrics, fails the command, which still lists all the others.
    missing = {
        known.resource: "its API did not answer"
        for known in KNOWN_KINDS
        if known.resource not in served and known.group and f" {known.group}/" in complaint
    }
    wanted = [known.resource for known in KNOWN_KINDS if known.resource in served]
    began, objects = int(time.time()), []
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for resource, answer in zip(wanted, pool.map(kubectl.get, wanted)):
            if isinstance(answer, str):
                missing[resource] = answer
            else:
                objects += answer
    if missing.keys() >= {"nodes", "pods"}:
        raise InputError(f"kubectl can list neither nodes nor pods: {missing['pods']}")
    record = dump_record(began, [known.resource for known in KNOWN_KINDS], missing)
    return Fetched([record, *objects], missing)


def _each_configuration(configurations: list[Raw]) -> Iterator[Raw]:
    """Nothing says which ConfigMap a scheduler has mounted, so two for one are an error."""
    reader, seen = ObjectReader(), {}
    for raw in configurations:
        name = identity(reader.read(raw, "configmaps")) or (raw["kind"], "volcano")
        if name not in seen:
            seen[name] = raw
            yield raw
        elif seen[name] != raw:
            raise InputError(f"several configure {name[-1]}; load the right one beside the dump")
