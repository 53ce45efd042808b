"""Gangs that can never form, on any cluster: found by running them where every pod fits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from toolkit import build
from toolkit.analysis.questions.wording import why_so_few
from toolkit.formats.edit.manifests import POD_GROUP_VERSIONS
from toolkit.formats.edit.minimums import gangs_defined_by
from toolkit.formats.fields import Field
from toolkit.formats.input_notes import NO_NODES, notes_on
from toolkit.formats.kinds.api_server import is_extended
from toolkit.formats.kinds.objects import Parsed, type_of
from toolkit.formats.kinds.unmodelled import UNEXPANDED
from toolkit.model.gangs import PodGroup
from toolkit.model.nodes import Node
from toolkit.model.notes import Note, counted, grouped
from toolkit.model.programs import VOLCANO
from toolkit.model.settings import SchedulerConfig, VolcanoConfig
from toolkit.model.shown import Shown
from toolkit.policies import catalogue
from toolkit.policies.policy import Policy
from toolkit.policies.routing import policy_for
from toolkit.results.history import Life
from toolkit.results.reasons import why_untried
from toolkit.results.result import Result
from toolkit.run import check_scenario, simulate
from toolkit.scenario import Scenario
from toolkit.workloads.mpijob import MPIJob
from toolkit.workloads.volcano_job import VolcanoJob


@dataclass(frozen=True, repr=False)
class Lint(Shown):
    """What `lint` returns: `findings` holds (gang, what is wrong) pairs.

    >>> import toolkit
    >>> lint(toolkit.example()).findings
    ()
    """

    findings: tuple[tuple[str, str], ...]
    notes: tuple[str, ...]
    skipped: tuple[str, ...] = ()  # workloads of kinds that are not expanded

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values."""
        findings = [{"gang": gang, "text": text} for gang, text in self.findings]
        return {"findings": findings, "skipped": list(self.skipped), "notes": list(self.notes)}


def lint(scenario: Scenario, policy: str | Policy | None = None, assume: bool = False) -> Lint:
    """Find gangs that can never form. It needs no nodes.

    Gang labels are checked against `policy`; by default, against the scheduler that each pod names.

    >>> import toolkit
    >>> lint(toolkit.load(toolkit.build.gang("train", 3, min_member=4))).findings
    (('default/train', 'minMember is 4, but it has only 3 pods'),)
    """
    check_scenario(scenario)
    chosen = policy_for(scenario.contents, policy or catalogue.DEFAULT)
    gangs_aware = [own for own in chosen.everyone if own.program.pod_group_api]
    runner = min(gangs_aware, key=lambda own: own.program.name != VOLCANO, default=None)
    runner = replace(runner or catalogue.policy("koordinator"), profiles={}, peers={}, configs=())
    is_guess = chosen.known_schedulers is None and _is_auto(policy)  # no pod names a scheduler
    result = simulate(
        _with_room_for_all(scenario),
        replace(runner, rules=(), known_schedulers=None),
        assume=assume,
    )
    members: dict[str, list[Life]] = {key: [] for key in result.history.gangs}
    for life in result.history.pods.values():
        members.get(life.gang or "", []).append(life)
    given = [item for item in scenario.items if isinstance(item.value, PodGroup)]
    groups = {gangs_defined_by(item.value, scenario.contents)[0]: item for item in given}
    findings = [
        (key, text)
        for key, lives in members.items()
        for text in (
            *_never_forms(result, key, lives),
            *_unread(lives, None if is_guess else chosen, groups.get(key)),
        )
    ]
    findings += _traps(scenario, chosen)
    refused = [pod for pod in scenario.contents.samples if pod.refusal]
    findings += {(p.owner or p).key: why_untried(p).text for p in refused}.items()
    skipped = [note.subject for note in notes_on(scenario.contents) if note.text == UNEXPANDED]
    unknown = [key for key, lives in members.items() if any(life.doubt for life in lives)]
    notes = grouped(
        Note("These can form, but whether they start is unknown", key) for key in unknown
    )
    of_input = grouped(note for note in notes_on(scenario.contents) if note != NO_NODES)
    return Lint(tuple(findings), (*notes, *of_input), tuple(skipped))


def _traps(scenario: Scenario, policy: Policy) -> Iterator[tuple[str, str]]:
    """Those of the real schedulers that a manifest shows."""
    for raw, value, *_ in scenario.items:
        if isinstance(value, PodGroup | MPIJob) and policy.program.takes_zero_timeout:
            stated = Field(raw)["spec"]["scheduleTimeoutSeconds"]
            if (
                not value.gang.timeout
                if isinstance(value, MPIJob)
                else stated and not value.spec.timeout
            ):
                problem = (
                    f"{policy.name} really takes a timeout of 0 as 0 s, and may never start it"
                )
                yield value.key, f"{problem}; set scheduleTimeoutSeconds"
        tasks = value.tasks.values() if isinstance(value, VolcanoJob) and not value.ended else ()
        asked = {
            r for task in tasks for r in task.pods.template.shape.request if r not in task.written
        }
        if value and (names := sorted(filter(is_extended, asked))):
            problem = f"{names[0]} stands only under limits, so Volcano admits the job without it"
            yield value.key, f"{problem}; write it under requests too"


def _is_auto(policy: str | Policy | None) -> bool:
    return policy.follows_names if isinstance(policy, Policy) else policy in (None, "auto")


def _with_room_for_all(scenario: Scenario) -> Scenario:
    """One node and no rule to fill it; and the Queues, which manifests seldom bring."""
    contents = scenario.contents
    specs = [group.spec for group in contents.ever(PodGroup)]
    queues = [{"kind": "Queue", "metadata": {"name": name}} for name in contents.named_queues]
    node = build.nodes(1, name="any")[0]
    asked = {name for spec in specs for name in spec.min_resources}
    asked |= {name for pod in contents.samples for name in pod.shape.request}
    node["status"]["allocatable"] = dict.fromkeys([*asked, "pods"], "64Pi") | {"cpu": "1T"}
    kept = (
        item
        for item in scenario.items
        if not isinstance(item.value, Node | SchedulerConfig | VolcanoConfig)
    )
    return Scenario(kept).with_changes([node, *queues])


def _never_forms(result: Result, key: str, lives: list[Life]) -> Iterator[str]:
    spec, history = result.history.specs.get(key), result.history
    live = [life for life in lives if life.end is None]
    started = sum(life.start is not None or life.pod.ended for life in lives)
    if started >= history.minimums.get(key, 1) or any(life.pod.gated for life in live):
        return
    if spec is None:
        if live:
            yield f"its pods name it by {_declared_by(live[0])}, but there is no PodGroup {key}"
    elif len(live) < spec.min_member:
        owners = {life.pod.owner for life in live}
        workloads = [w for w in result.scenario.contents.workloads if w.ref in owners]
        why = "".join(dict.fromkeys(map(why_so_few, workloads)))
        yield f"minMember is {spec.min_member}, but it has only {counted(len(live), 'pod')}{why}"
    elif live:
        reason = result.reasons.get(last := live[-1].pod.key)
        yield reason.sentence(last) if reason else "its pods wait for ever"


def _declared_by(life: Life) -> str:
    return life.pod.membership.declared_by if life.pod.membership else ""


def _unread(lives: list[Life], chosen: Policy | None, group: Parsed | None) -> Iterator[str]:
    pairs = {(_declared_by(life), life.pod.scheduler): None for life in lives if not life.pod.node}
    for label, scheduler in pairs:
        known = chosen and chosen.known_schedulers
        is_stranger = known and scheduler and scheduler not in known
        policy = None if chosen is None or is_stranger else chosen.named_profile(scheduler)
        version = POD_GROUP_VERSIONS.get(label)
        if policy and known and policy.program.pod_group_api is None:
            named = f"name {scheduler}" if scheduler else "name no scheduler, though others do"
            yield f"its pods {named}, and so go to one that ignores gangs; set spec.schedulerName"
        elif policy and label not in policy.program.reads:
            reads = ", ".join(policy.program.reads) or "no gang label"
            name = policy.program.name if known else policy.name
            yield f"{name} does not read {label}, so it sees no gang; it reads {reads}"
        elif group and version and not version.startswith(f"{type_of(group.raw)[0]}/"):
            yield f"{label} wants a PodGroup of {version}, but this one is {type_of(group.raw)[0]}"
