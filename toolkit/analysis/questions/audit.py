"""Do we say of a dump's pending pods what its own schedulers said?"""

from dataclasses import dataclass
from typing import Any

from toolkit.cluster.pods import PENDING
from toolkit.formats.fields import Field
from toolkit.formats.kinds.verdicts import causes_in, verdict_on
from toolkit.model.pods import Pod
from toolkit.model.sharing.kueue import Record
from toolkit.model.shown import Shown
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.results.result import Result
from toolkit.results.workloads import standings_of
from toolkit.run import simulate
from toolkit.scenario import Scenario

Verdicts = dict[str, dict[str, str]]


@dataclass(frozen=True, repr=False)
class Audit(Shown):
    """What `audit` returns. `differ` has both sides' words for each pod or workload.

    >>> Audit(agree=41, differ={}).total
    41
    """

    agree: int
    differ: Verdicts

    @property
    def total(self) -> int:
        return self.agree + len(self.differ)

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values."""
        return {"agree": self.agree, "differ": {key: {**own} for key, own in self.differ.items()}}


def audit(scenario: Scenario, policy: str | Policy = DEFAULT, assume: bool = False) -> Audit:
    """Compare our causes with the verdicts that a dump carries, at the moment of the dump.

    Counts of nodes, the remarks on preemption, and which member of a gang failed do not matter.

    >>> import toolkit
    >>> audit(toolkit.example())
    The input has no verdict of a real scheduler.
    """
    return audit_of(simulate(scenario, policy, 0, assume=assume))


def audit_of(result: Result) -> Audit:
    """Of a result at time 0."""
    pods, records = _verdicts(result.scenario)
    differ = _differing_pods(result, pods) | _differing_workloads(result, records)
    return Audit(len(pods) + len(records) - len(differ), differ)


def audit_behind(result: Result, *, is_auto: bool) -> Audit | None:
    """That of the dump in a run's input. None for a what-if, which is meant to differ."""
    scenario, policy = result.scenario, result.policy
    if scenario.is_what_if or not any(_verdicts(scenario)):
        return None
    found = audit_of(result.at(0)) if is_auto else audit(scenario, assume=policy.assume)
    dumped = [item for item in scenario.items if not _is_added(item.raw)]
    if found.differ and len(dumped) < len(scenario.items):
        alone = audit(Scenario(dumped), assume=policy.assume)
        return alone if alone.total == found.total else found
    return found


def _is_added(raw: dict[str, Any]) -> bool:
    """Loaded beside the dump. A configuration has no name, and belongs to the cluster."""
    metadata = Field(raw)["metadata"]
    return raw["kind"] == "Timeline" or ("name" in metadata and "uid" not in metadata)


def _verdicts(scenario: Scenario) -> tuple[dict[str, str], list[tuple[Record, str]]]:
    pods, records = dict[str, str](), []
    for raw, value, *_ in scenario.contents.others:
        if type(value) is Pod and not (value.node or value.ended or value.terminating):
            pods |= {value.key: said} if (said := verdict_on(Field(raw))) else {}
        elif type(value) is Record and not (value.admitted_by or value.is_finished):
            records += [(value, said)] if (said := verdict_on(Field(raw))) else []
    return pods, records


def _differing_pods(result: Result, said: dict[str, str]) -> Verdicts:
    """A gang's causes are those of all its members."""
    lives, reasons = result.history.pods, result.reasons if said else {}
    ours = {key: reason.sentence(key) for key, reason in reasons.items()}
    causes: tuple[dict[str, set[str]], ...] = {}, {}
    for side, messages in zip(causes, (said, ours)):
        for key, message in messages.items():
            side.setdefault(lives[key].gang or key, set()).update(causes_in(message))
    differ = {}
    for key, message in said.items():
        life, job = lives[key], lives[key].gang or key
        if life.state is not PENDING:
            node = result.scenario.contents.node_names[life.node]
            placed = life.doubt or (f"It goes to {node}." if life.node >= 0 else "It is deleted.")
            differ[key] = {"cluster": message, "toolkit": placed}
        elif not (life.pod.gated or causes[0][job] == causes[1][job]):
            differ[key] = {"cluster": message, "toolkit": ours[key]}
    return differ


def _differing_workloads(result: Result, said: list[tuple[Record, str]]) -> Verdicts:
    contents, history, differ = result.scenario.contents, result.history, {}
    by_owner = standings_of(history, contents) if said else {}
    for record, message in said:
        owner = next(iter(record.owners), None)
        workload = contents.family.workloads.get(owner) if owner else None
        key = workload.title if workload else record.key.replace("/", "/workload/")
        own = history.standings.get(key) or (owner and by_owner.get(owner))
        own = own or (owner and history.standings.get(owner.key))
        if not own or own.admitted:
            differ[key] = {"cluster": message, "toolkit": "It is admitted."}
        elif (theirs := causes_in(message)) and own.message and theirs != causes_in(own.message):
            differ[key] = {"cluster": message, "toolkit": own.message}
    return differ
