"""The event log. A record is a bare tuple, since a run writes millions."""

from typing import Any

# (time, what happened, its subject's key, a node's index or -1, a detail)
Record = tuple[int, str, str, int, Any]

# Of a pod:
CREATED = "created"  # detail: the Pod, its priority
CHANGED = "changed"  # detail: the same
HELD = "held"  # detail: its Grant
STARTED = "started"  # detail: its Grant
FAILED = "failed"  # detail: the message, or None where the filters must be asked for it
BLOCKED = "blocked"  # it is not even tried; detail: the message
RELEASED = "released"  # detail: the message
TIMED_OUT = "timed out"  # detail: the message
FINISHED = "finished"
DELETED = "deleted"

# Of a gang:
DEFINED = "defined"  # detail: its GangSpec, or None
IGNORED = "update ignored"  # detail: the GangSpec that was dropped
REJECTED = "rejected"  # detail: the message

# Of anything else:
APPLIED = "applied"  # detail: the object
REMOVED = "removed"  # detail: its Ref
RETRIED = "retried"  # detail: how many entries of a backlog failed again

GIVES_REASON = (FAILED, BLOCKED, RELEASED, TIMED_OUT)
OF_GANGS = (DEFINED, IGNORED, REJECTED)
NOT_OF_PODS = (*OF_GANGS, APPLIED, REMOVED, RETRIED)
