"""Each pending pod's reason, from its last attempt."""

from collections.abc import Callable, Sequence

from toolkit.cluster import log
from toolkit.cluster.pods import PENDING
from toolkit.model.pods import Pod
from toolkit.model.reasons import QUOTE, Code, Reason
from toolkit.results.history import History
from toolkit.results.replay import Replay

GATED = Reason(
    "SchedulingGates", Code.UNTRIED, "Scheduling is blocked due to non-empty scheduling gates"
)
TERMINATING = Reason("", Code.UNTRIED, "the pod is being deleted")
UNTRIED = Reason("", Code.UNTRIED, "not tried yet")


def why_untried(pod: Pod) -> Reason:
    if pod.refusal:
        return pod.refusal._replace(text=f"The API server would refuse it: {pod.refusal}")
    return GATED if pod.gated else TERMINATING


def with_quote(reason: Reason, quoted: object) -> Reason:
    words = str(quoted or "it found no node")
    return reason._replace(
        text=reason.text.replace(QUOTE, words), brief=reason.brief.replace(QUOTE, words)
    )


def reasons_in(
    history: History, records: Sequence[log.Record], replay: Callable[[], Replay]
) -> dict[str, Reason]:
    pending = {key: life for key, life in history.pods.items() if life.state is PENDING}
    said = {key: records[life.said][4] for key, life in pending.items() if life.said >= 0}
    misfits = [(pending[key].said, key) for key, why in said.items() if type(why) is not Reason]
    # A retry that was only counted has no message of its own, so the filters are asked again.
    again = [(history.last_retry, key) for place, key in misfits if place < history.last_retry]
    places = {why.quotes for why in said.values() if type(why) is Reason and why.quotes >= 0}
    quoted = [(place, records[place][2]) for place in places]
    messages = replay().misfits({*misfits, *again, *quoted}) if misfits or quoted else {}
    reasons = {}
    for key, life in pending.items():
        why = said.get(key, UNTRIED)
        if life.pod.gated or life.pod.terminating:
            why = why_untried(life.pod)
        elif type(why) is not Reason:
            found = messages.get((history.last_retry, key)) or messages[life.said, key] or UNTRIED
            why = _in_full(found, life.pod, why)
        elif why.quotes >= 0:
            _, _, misfit, _, stated = records[why.quotes]
            why = with_quote(why, stated or messages[why.quotes, misfit])
        reasons[key] = why
    return reasons


def _in_full(reason: Reason, pod: Pod, remark: str | None) -> Reason:
    """An attempt that found victims has no postscript, and no remark either."""
    words = f"{reason.postscript}, {remark}" if reason.postscript and remark else reason.postscript
    return reason.about(pod.name, words)
