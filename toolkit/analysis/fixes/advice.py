"""What must be created or corrected, where no run can prove a change."""

import re
from collections.abc import Iterator

from toolkit.analysis.questions.case import Case
from toolkit.analysis.questions.remarks import maybe_stranded
from toolkit.analysis.questions.wording import unmatched
from toolkit.model.notes import counted, some_of
from toolkit.model.reasons import Code

# A pattern in the explanation, and its advice. {0} is what the pattern has caught.
_FOR_STORAGE = {
    r'persistentvolumeclaim "(.*?)" not found': "Create the PersistentVolumeClaim {0}",
    r"device class (\S+) does not exist": "Create the DeviceClass {0}, or correct {claims}",
    r"unbound immediate": "Create a PersistentVolume for {claims}, or see to its provisioner",
    r"find available persistent volumes": "Create a PersistentVolume that suits {claims}",
    r"ReadWriteOncePod": "Stop the pod that uses {claims}, or give this one a claim of its own",
    r"max volume count": "Detach a volume from a node that it may use, or add such a node",
    r"volume zone|Volume's node affinity": "Make room on a node that can reach {claims}",
    r"cannot allocate all claims": "Free or add devices that suit {claims}, or ask for others",
    r"resourceclaim not available": "Make room on the node that has the devices of {claims}",
    r"enough free storage": "Add storage for {claims}, or ask for less",
}
_FOR_QUEUES = {
    r"(LocalQueue \S+|ClusterQueue \S+) doesn't exist": "Create the {0}, or correct that name",
    r"ts (queue \S+|ResourceFlavor \S+|priority class) does not exist": "Create its {0}",
    r"namespace doesn't match": "Add its namespace to the namespaceSelector of the queue {queue}",
    r"resource (\S+) unavailable": "Add {0} to the coveredResources of the queue {queue}",
    r"StrictFIFO": "Cure the first job in the queue {queue}, or make that queue BestEffortFIFO",
}


def advice(case: Case, cause: str, explanation: str, *, has_fix: bool) -> Iterator[str]:
    if stranded := maybe_stranded(case):
        yield f"If {some_of(stranded)} is still pending, make it again, or restart the scheduler"
    if cause in ("none", "unknown"):
        return
    pod = case.misfit.pod if case.misfit else None
    names = {"claims": case.claims(), "queue": case.standing.queue if case.standing else ""}
    hints = {"storage": _FOR_STORAGE, "quota": _FOR_QUEUES}.get(cause, {})
    found = [
        text.format(*m.groups(), **names)
        for part, text in hints.items()
        if (m := re.search(part, explanation))
    ]
    missing = unmatched(case.verdicts) if case.verdicts else []
    found += [f"Correct its node selector, or give a node the label {own}" for own in missing]
    if cause == "members":
        short = max(case.minimum or 1, 1) - len(case.members)
        found.append(f"Create {counted(short, 'more pod')} in its gang, or lower its minimum")
    yield from found
    if not (found or has_fix):
        yield _last_resort(case, cause, names["queue"], " and ".join(case.lacking()) if pod else "")


def _last_resort(case: Case, cause: str, queue: str, lacking: str) -> str:
    obstacle = case.standing.obstacle if case.standing else None
    if cause == "quota":
        machines = f", and add nodes with free {lacking}" * bool(lacking)
        return f"Raise the quota of {f'the queue {queue}' if queue else 'its namespace'}{machines}"
    if obstacle and obstacle.code is Code.RACKS:
        return "Free one whole domain for it, or ask for a wider one"
    if lacking:
        return f"Add or free {lacking} on nodes that it may use, or ask for less"
    return {
        "suspended": "Resume it where it is owned",
        "undefined": f"Create the PodGroup {case.subject.key}",
        "queue": "Cure or delete the jobs before it, or make its pods again",
    }.get(cause, "Loosen that rule, or add a node that meets it")
