"""Fixes of a job's pods: their gates, tolerations and requests."""

from functools import partial

from toolkit.analysis.fixes.proof import MAX_TRIES, Prover
from toolkit.analysis.fixes.remedy import Edit, Remedy
from toolkit.analysis.questions.wording import taints_text
from toolkit.formats.edit import manifests
from toolkit.formats.text.wrappers import Raw
from toolkit.model.selectors import is_warning
from toolkit.model.units import PODS, format_quantity


def _edited(prover: Prover, summary: str, edit: Edit) -> Remedy:
    return prover.edit_pods(Remedy(prover.lineage, summary), edit)


def gates(prover: Prover) -> Remedy | None:
    if not any(pod.pod.gated for pod in prover.case.unstarted):
        return None
    return prover.proved(_edited(prover, "Remove the scheduling gates", manifests.without_gates))


def toleration(prover: Prover) -> Remedy | None:
    assert prover.case.verdicts is not None
    rejected = prover.case.verdicts.rejected
    on_nodes = [r.taints for r in sorted(rejected, key=lambda r: rejected[r][0]) if r.taints]
    sets = [missing for missing in on_nodes if not any(is_warning(t.key) for t in missing)]
    together = tuple(dict.fromkeys(taint for missing in sets for taint in missing))
    fewest_first = [*sorted(sets, key=len)[: 2 * MAX_TRIES], together] if sets else []
    for missing in dict.fromkeys(fewest_first):
        names = taints_text(missing)
        edit = partial(manifests.with_tolerations, taints=missing)
        if remedy := prover.proved(_edited(prover, f"Tolerate {names}", edit)):
            return remedy
    return None


def request(prover: Prover) -> Remedy | None:
    """One resource if that will do, or else all the scarce ones in proportion."""
    assert prover.case.misfit is not None
    asked = {
        name: prover.case.misfit.shape.request[name]
        for name in prover.case.scarce()
        if name != PODS
    }

    def make(amounts: dict[str, int]) -> Remedy:
        def edit(template: Raw) -> Raw:
            for name, amount in amounts.items():
                template = manifests.with_request_at_most(template, name, amount)
            return template

        changes = (
            f"{r} {format_quantity(r, n)} instead of {format_quantity(r, asked[r])}"
            for r, n in amounts.items()
        )
        return _edited(prover, f"Ask for {' and '.join(changes)} in each pod", edit)

    steps = {name: manifests.request_step(name, amount) for name, amount in asked.items() if amount}
    for name, step in steps.items():
        lower = range((asked[name] - 1) // step * step, 0, -step)
        if remedy := prover.least([{name: amount} for amount in lower], make):
            return remedy
    if len(steps) < 2:
        return None
    scaled = [
        {name: max(asked[name] * share // 16 // step, 1) * step for name, step in steps.items()}
        for share in range(15, 0, -1)
    ]
    return prover.least([{r: n for r, n in s.items() if n < asked[r]} for s in scaled], make)
