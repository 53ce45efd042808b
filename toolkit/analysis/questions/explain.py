"""One pod against every node."""

from dataclasses import dataclass
from typing import Any

from toolkit.analysis.questions.cpu_sums import NodeSum, node_sums
from toolkit.framework.post_filters import Misfit
from toolkit.framework.verdicts import Verdicts
from toolkit.model.notes import Note, grouped
from toolkit.model.shown import Shown
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.results.reasons import why_untried
from toolkit.results.replay import pending_message
from toolkit.results.unknowns import Doubts
from toolkit.run import Simulation
from toolkit.scenario import Scenario, resolve


@dataclass(frozen=True, repr=False)
class Explanation(Shown):
    """What `explain` returns.

    >>> import toolkit
    >>> explain(toolkit.example("two-jobs"), "a-0").best
    'gpu-0'
    """

    pod: str
    policy: str
    best: str | None  # the node that it would get
    message: str | None  # the scheduler's words, if it would get none
    unknown: str | None  # why it might not get that node after all
    notes: tuple[str, ...]
    nodes: dict[str, dict[str, Any]]
    weights: dict[str, int]
    sums: dict[str, NodeSum]
    preempts_on: str | None = None  # the node on which it would remove pods

    def to_dict(self) -> dict[str, Any]:
        """Each node's verdict, scores and victims, and its CPU sum if amplified or zoned."""
        nodes = {
            name: {
                **node,
                "reasons": list(node["reasons"]),
                "scores": dict(node["scores"]),
                "victims": list(node["victims"]),
                **({"cpu": self.sums[name].to_dict()} if name in self.sums else {}),
            }
            for name, node in self.nodes.items()
        }
        return {
            "pod": self.pod,
            "policy": self.policy,
            "best": self.best,
            "preemptsOn": self.preempts_on,
            "message": self.message,
            "unknown": self.unknown,
            "weights": dict(self.weights),
            "nodes": nodes,
            "notes": list(self.notes),
        }


def explain(
    scenario: Scenario, pod: str, policy: str | Policy = DEFAULT, assume: bool = False
) -> Explanation:
    """Try one pod against every node at time 0, before any other pending pod is placed.

    >>> import toolkit
    >>> node = explain(toolkit.example("two-jobs"), "a-0").to_dict()["nodes"]["gpu-0"]
    >>> node["fits"], node["scores"]["NodeResourcesFit"]
    (True, 95)
    """
    run = Simulation(scenario, policy, assume=assume)
    roster, notes = run.roster, [Note(text) for text in run.policy.notes]
    if scenario.contents.workloads:
        run.admit_jobs()
    subject = roster.pods[resolve("pod", pod, roster.pods)]
    scheduler = next(own for own in run.schedulers if own.moves.owns(subject))
    placer, names = scheduler.moves.placer, roster.cluster.nodes.names
    if subject.node >= 0:
        notes.append(Note(f"It runs on {names[subject.node]}, and is tried as if it did not"))
        roster.cluster.release(subject)
    elif not (subject.can_be_tried or subject.pod.refusal):
        notes.append(
            Note(
                why_untried(subject.pod).text
                if subject.pod.gated
                else "It has ended, or is being deleted"
            )
        )
    verdicts = Verdicts(placer, subject)
    nodes: dict[str, dict[str, Any]] = {
        name: {"fits": False, "reasons": [], "scores": {}, "total": None, "victims": []}
        for name, node in zip(names, roster.cluster.nodes)
        if node
    }
    sums, best, weights = node_sums(placer, subject), None, {}
    target = None
    if reason := why_untried(subject.pod) if subject.pod.refusal else scheduler.precheck(subject):
        for node in nodes.values():
            node["reasons"].append(reason.sentence(subject.key))
    else:
        weights = _fill_in(nodes, names, verdicts)
        best = names[subject.node] if placer.place(subject) else None
        reason = None if best else placer.failure or pending_message(verdicts, run.policy)
        if not (best or placer.failure):
            target = _add_victims(nodes, Misfit(verdicts, roster.budgets), run.policy)
    reason = reason and reason.about(subject.pod.name, reason.postscript)
    message, unknown = reason.sentence(subject.key) if reason else None, None
    if (node_name := best or target) and not (run.policy.assume or subject.pod.node):
        doubts = Doubts(scenario.contents, run.policy, run.result.history)
        unknown = doubts.about(subject.pod, node_name)
    all_notes = (*grouped(notes), *scenario.notes)
    return Explanation(
        subject.key,
        run.policy.name,
        best,
        message,
        unknown,
        all_notes,
        nodes,
        weights,
        sums,
        target,
    )


def _add_victims(nodes: dict[str, dict[str, Any]], misfit: Misfit, policy: Policy) -> str | None:
    """Returns the node that preemption would choose."""
    names = misfit.cluster.nodes.names
    for plugin in policy.post_filters_for(misfit.pod.pod):
        if choice := plugin.choose(misfit):
            for number, victims in plugin.options(misfit).items():
                nodes[names[number]]["victims"] = [victim.key for victim in victims]
            return names[choice.node]
    return None


def _fill_in(
    nodes: dict[str, dict[str, Any]], names: list[str], verdicts: Verdicts
) -> dict[str, int]:
    """Returns the weight of each score."""
    for reason, rejected in verdicts.rejected.items():
        for number in rejected.tolist():
            nodes[names[number]]["reasons"].append(reason.text)
    scores = verdicts.scores()
    weights = {name: weight for name, (weight, _) in scores.items()}
    points = {name: column.tolist() for name, (_, column) in scores.items()}
    for position, number in enumerate(verdicts.feasible.tolist()):
        own = {name: column[position] for name, column in points.items()}
        total = sum(weights[name] * score for name, score in own.items())
        nodes[names[number]] |= {"fits": True, "scores": own, "total": total}
    return weights
