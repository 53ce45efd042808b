"""The event log. A record is a bare tuple, since a run writes millions."""

from enum import StrEnum
from typing import Any


class Event(StrEnum):
    # Of a pod. The comments say what a record's detail is.
    CREATED = "created"  # the Pod, and its priority
    CHANGED = "changed"  # the same
    HELD = "held"  # its Grant
    STARTED = "started"  # its Grant
    FAILED = "failed"  # a Reason; or else the filters are asked, and this is None or a remark
    BLOCKED = "blocked"  # a Reason; it is not even tried
    RELEASED = "released"  # a Reason
    TIMED_OUT = "timed out"  # a Reason
    FINISHED = "finished"
    DELETED = "deleted"  # its Removal, unless its owner or the Timeline deleted it
    NOMINATED = "nominated"  # with no node, its nomination is over
    KEPT = "not evicted"  # the keys of the budgets that stop a drain
    # Of a gang.
    DEFINED = "defined"  # its GangSpec, or None
    IGNORED = "update ignored"  # the GangSpec that was dropped
    REJECTED = "rejected"  # a Reason
    # Of anything else.
    QUEUED = "queued"  # a job's Standing
    QUEUE = "queue"  # its QueueState, or None once it is gone
    APPLIED = "applied"  # the object
    REMOVED = "removed"  # its Ref
    REFUSED = "refused"  # a workload's Ref, and its Refusal or None once that is over
    RETRIED = "retried"  # how many entries of a backlog failed again


# (time, what happened, its subject's key, a node's index or -1, a detail)
Record = tuple[int, Event, str, int, Any]

# A module's name is found several times faster than a member of an enum.
CREATED, CHANGED, HELD, STARTED = Event.CREATED, Event.CHANGED, Event.HELD, Event.STARTED
FAILED, BLOCKED, RELEASED, TIMED_OUT = Event.FAILED, Event.BLOCKED, Event.RELEASED, Event.TIMED_OUT
FINISHED, DELETED = Event.FINISHED, Event.DELETED
NOMINATED, KEPT, REFUSED = Event.NOMINATED, Event.KEPT, Event.REFUSED
QUEUED, QUEUE = Event.QUEUED, Event.QUEUE
DEFINED, IGNORED, REJECTED = Event.DEFINED, Event.IGNORED, Event.REJECTED
APPLIED, REMOVED, RETRIED = Event.APPLIED, Event.REMOVED, Event.RETRIED

GIVES_REASON = (FAILED, BLOCKED, RELEASED, TIMED_OUT)
OF_GANGS = (DEFINED, IGNORED, REJECTED)
NOT_OF_PODS = (*OF_GANGS, APPLIED, REMOVED, REFUSED, RETRIED, QUEUED, QUEUE)
