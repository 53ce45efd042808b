"""What a dump records of itself, and the moment that is its time 0."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from math import inf
from typing import Any

from toolkit.formats.fields import Field
from toolkit.formats.kinds.unmodelled import IF_MISSING
from toolkit.formats.text.wrappers import API_VERSION, Raw
from toolkit.model.doubts import Dump

# In a status, these say when something happened. Deadlines and deletions lie ahead.
_HAPPENED = frozenset(
    "startTime startedAt finishedAt completionTime updateTime lastTransitionTime lastUpdateTime "
    "lastHeartbeatTime lastProbeTime".split()
)


def dump_record(time: float, asked: Iterable[str] = (), missing: Iterable[str] = ()) -> Raw:
    moment = datetime.fromtimestamp(time, UTC).isoformat().replace("+00:00", "Z")
    record = {"apiVersion": API_VERSION, "kind": Dump.kind, "time": moment}
    return record | {"asked": list(asked), "missing": list(missing)}


def read_dump(record: Field) -> Dump:
    asked, missing = (frozenset(record[name].texts()) for name in ("asked", "missing"))
    for resource in sorted(missing):
        record.note(f"The dump could not get {resource}")
        if resource in IF_MISSING:
            reason = f"The dump lacks {resource}: run `toolkit dump` as a user who may list them"
            record.doubt(IF_MISSING[resource]._replace(reason=reason))
    return Dump(record["time"].required().timestamp(), asked - missing, missing)


def newest_timestamp(objects: Iterable[Raw]) -> float | None:
    texts = set()
    for raw in objects:
        if isinstance(metadata := raw.get("metadata"), dict):
            texts.add(str(metadata.get("creationTimestamp")))
        texts.update(_happenings(raw.get("status")))
    times = (Field(text).tolerated(Field.timestamp, inf) for text in texts)
    return max((time for time in times if time < inf), default=None)


def _happenings(part: Any) -> Iterator[str]:
    if isinstance(part, dict | list):
        for key, value in part.items() if isinstance(part, dict) else enumerate(part):
            if key in _HAPPENED:
                yield str(value)
            else:
                yield from _happenings(value)
