"""The log's records as rows that people read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from toolkit.cluster import log
from toolkit.cluster.pods import UNKNOWN
from toolkit.formats.contents import SYSTEM_CLASSES
from toolkit.model.disruption import Drain, Removal
from toolkit.model.notes import counted
from toolkit.model.reasons import Reason
from toolkit.model.sharing.queues import Standing
from toolkit.model.storage.volumes import VolumeClaim
from toolkit.model.units import SECOND, format_cpus
from toolkit.results.reasons import with_quote
from toolkit.results.replay import Replay

if TYPE_CHECKING:
    import pandas as pd


class Row(NamedTuple):
    time: float
    event: str
    subject: str
    gang: str | None
    node: str | None
    message: str


def rows(replay: Replay, start: int, end: int, unknown: Mapping[str, str]) -> Iterator[Row]:
    for position in range(start, end):
        time, event, key, node, detail = replay.records[position]
        if event == log.QUEUE or (event == log.APPLIED and detail in SYSTEM_CLASSES):
            continue
        if (event == log.NOMINATED and node < 0) or (event == log.REFUSED and not detail[1]):
            continue
        pods = replay.advance(position + (event in (log.CREATED, log.CHANGED))).pods
        gang = key if event in log.OF_GANGS else None
        if event not in log.NOT_OF_PODS and key in pods and (member := pods[key].pod.membership):
            gang = member.gang
        name = replay.cluster.nodes.names[node] if node >= 0 else None
        if key not in unknown or event not in (log.STARTED, log.FINISHED):
            yield Row(
                time / SECOND,
                _verb(event, detail),
                key,
                gang,
                name,
                _message(replay, position, name),
            )
        elif event == log.STARTED:
            yield Row(time / SECOND, str(UNKNOWN), key, gang, name, unknown[key])


def _verb(event: log.Event, detail: object) -> str:
    if isinstance(detail, Standing):
        return "admitted" if detail.admitted and not detail.obstacle else "held back"
    if isinstance(detail, Removal):
        return detail.verb
    return "drained" if isinstance(detail, Drain) else str(event)


def _message(replay: Replay, position: int, node: str | None) -> str:
    _, event, key, _, detail = replay.records[position]
    match event:
        case log.FAILED if not isinstance(detail, Reason):
            return str(replay.misfit(replay.pods[key]) or "")
        case _ if isinstance(detail, Reason) and detail.quotes >= 0:
            return str(with_quote(detail, replay.earlier_misfit(detail.quotes)))
        case log.STARTED | log.HELD:
            cpus = f", CPUs {format_cpus(detail.cpus)}" if detail and detail.cpus else ""
            if event == log.HELD:
                return f"waits for its gang on {node}{cpus}"
            return f"Successfully assigned {key} to {node}{cpus}"
        case log.NOMINATED:
            return f"room is kept for it on {node}"
        case log.DELETED if detail:
            return str(detail)
        case log.QUEUED:
            return str(detail.words or f"in the queue {detail.queue}")
        case log.KEPT:
            return why_kept(detail)
        case log.REFUSED:
            return f"{counted(detail[1].pods, 'pod')} of this {detail[0].kind}: {detail[1].reason}"
        case log.APPLIED if isinstance(detail, Drain):
            return "cordoned, and its pods are asked to leave"
        case log.DEFINED | log.IGNORED:
            return f"minMember {detail.min_member}" if detail else "no longer defined"
        case log.APPLIED if isinstance(detail, VolumeClaim) and detail.is_bound:
            return f"{detail.kind}, bound to {detail.volume}"
        case log.APPLIED | log.REMOVED:
            return str(detail.kind)
        case log.RETRIED:
            return f"{detail:,} pods or gangs were retried, and none of them has room"
    return detail._replace(postscript="").sentence(key) if isinstance(detail, Reason) else ""


def why_kept(budgets: Sequence[str]) -> str:
    """In the API server's words."""
    if len(budgets) > 1:
        problem = "which the eviction subresource does not support"
        return f"This pod has more than one PodDisruptionBudget, {problem}."
    return "Cannot evict pod as it would violate the pod's disruption budget."


def as_table(found: Iterable[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(found), columns=list(Row._fields))
