"""The real schedulers' verdicts in a dump, and the causes in a message, without counts or names."""

import re
from collections.abc import Callable

from toolkit.formats.fields import Field

# A cause a line, in the schedulers' words. After a bar comes another wording of the same.
_PHRASES = """\
Insufficient amplified cpu
Insufficient {resource}
Too many pods|pod number exceeded
were unschedulable
had untolerated taint|had taint
didn't match Pod's node affinity|didn't match node selector|didn't satisfy plugin
scheduler-enforced node affinity
pod affinity terms conflict
didn't match pod affinity rules
didn't match pod anti-affinity rules
existing pods anti-affinity rules
topology spread constraints
didn't have free ports
exceed max volume count
no available disk
no available volume zone
ReadWriteOncePod access mode
unbound immediate PersistentVolumeClaims
PersistentVolume's node affinity|volume node affinity conflict
didn't find available persistent volumes
did not have enough free storage
non-existent pv
persistentvolumeclaim
cannot allocate all claims
resourceclaim
device class
{resource} usage exceed threshold
nodeMetric expired
NUMA
CPU Topology
cpu bind policy
cpus per core
not enough cpus available
CPUs must be integer
Insufficient quotas|Insufficient non-preemptible quotas
no candidate topology nodes
no nodes available
scheduling gates
insufficient unused quota for {resource} in flavor {name}
insufficient quota for {resource} in flavor {name}
resource {resource} unavailable in ClusterQueue
flavor {name} doesn't match node affinity
untolerated taint in a flavor|> in flavor
TopologyAwareScheduling|does not contain the requested level
allows to fit only|doesn't allow to fit|no topology domains
doesn't exist
is inactive
workload namespace doesn't match ClusterQueue selector
LimitRange constraints""".splitlines()
STRANGE, PASSING = "another reason", "for its gang or for now"
# What these say changes from one attempt to the next, or depends on which member came first.
_PASSING = re.compile(
    r"[Gg]ang|[Pp]od ?[Gg]roup|can possibly be assigned|sibling pods|Preempted to accommodate"
    rf"|Workload (no longer fits|has overlapping)|Exceeded the PodsReady|{PASSING}"
)
_REMARKS = re.compile(
    r"\.,? (preemption: |no new claims|still not schedulable|Pending the preem).*"
)
_WORD = r"[\w./-]{0,320}\w"


def _pattern(phrase: str) -> re.Pattern[str]:
    resource = rf"(?P<resource>(?!amplified|quotas|non-)\b{_WORD})"
    return re.compile(phrase.format(resource=resource, name=f"(?P<name>{_WORD})"))


_PATTERNS = {phrase.partition("|")[0]: _pattern(phrase) for phrase in _PHRASES}


def causes_in(
    message: str, resource: Callable[[str], str] = str, name: Callable[[str], str] = str
) -> set[str]:
    """Joined by semicolons, they make a message with the same causes."""
    found, renames = set(), {"resource": resource, "name": name}
    for part in re.split(r", (?=\d+ )|; ", _REMARKS.sub("", message[:5000])):
        own = {
            phrase.format(**{slot: renames[slot](word) for slot, word in match.groupdict().items()})
            for phrase, pattern in _PATTERNS.items()
            for match in pattern.finditer(part)
        }
        found |= own | ({STRANGE} if not (own or _PASSING.search(message)) and part else set())
    return found


def verdict_on(item: Field) -> str:
    """The message of a pod that was not scheduled, or of a Workload that Kueue did not admit."""
    for condition in item["status"]["conditions"]:
        is_verdict = condition["type"].value in ("PodScheduled", "QuotaReserved")
        if is_verdict and str(condition["status"].value) == "False":
            return condition["message"].text()
    return ""
