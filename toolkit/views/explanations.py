"""An explanation as tables, and its scores as a picture."""

from toolkit.analysis.questions.cpu_sums import Sum
from toolkit.analysis.questions.explain import Explanation
from toolkit.model.notes import some_of
from toolkit.model.units import format_number
from toolkit.views.charts import shapes
from toolkit.views.charts.colours import FREE, PALETTE
from toolkit.views.charts.picture import Chart
from toolkit.views.charts.shapes import Box
from toolkit.views.report import Block, Report, Table, short

MAX_NODES = 20
_SHORT_NAMES = {
    "NodeResourcesFit": "Fit",
    "NodeResourcesBalancedAllocation": "Balanced",
    "TaintToleration": "Taints",
    "ImageLocality": "Images",
    "NodeNUMAResource": "NUMA",
    "PodTopologySpread": "Spread",
}


def _ranked(explanation: Explanation) -> list[str]:
    nodes = explanation.nodes
    return sorted(
        nodes,
        key=lambda name: (
            name != explanation.best,
            name != explanation.preempts_on,
            not nodes[name]["fits"],
            not nodes[name]["victims"],
            -(nodes[name]["total"] or 0),
        ),
    )


def explanation_report(explanation: Explanation, limit: int = MAX_NODES) -> Report:
    nodes, weights, names = explanation.nodes, explanation.weights, _ranked(explanation)
    fitting = [name for name in names if nodes[name]["fits"]]
    verdict = f"goes to {explanation.best}; {len(fitting):,} of {len(nodes):,} nodes fit"
    headline = f"{short(explanation.pod)} under {explanation.policy} "
    if target := explanation.preempts_on:
        verdict = f"fits nowhere, and preempts {_listed(nodes[target]['victims'])} on {target}"
    headline += verdict if explanation.best or target else f"stays pending: {explanation.message}"
    scores = Table(
        (
            "fits on",
            *[f"{_SHORT_NAMES.get(n, n)} ×{weight}" for n, weight in weights.items()],
            "total",
        ),
        [(name, *nodes[name]["scores"].values(), nodes[name]["total"]) for name in fitting],
        range(1, len(weights) + 2),
        limit,
    )
    if explanation.unknown:
        headline = (
            f"{short(explanation.pod)} under {explanation.policy} is unknown; at best it {verdict}"
        )
    width = 3 if explanation.preempts_on else 2
    reasons = [
        (name, "; ".join(nodes[name]["reasons"]), _listed(nodes[name]["victims"]) or "-")[:width]
        for name in names[len(fitting) :]
    ]
    blocks: list[Block] = [
        explanation.unknown or "",
        scores,
        Table(("not on", "why", "unless it removes")[:width], reasons, limit=limit),
    ]
    sums = []
    for name in (name for name in names if name in explanation.sums):
        node = explanation.sums[name]
        sums.append(_sum_row(name, node.node))
        sums += [_sum_row(f"· zone {number}", zone) for number, zone in enumerate(node.zones)]
    header = (
        "CPUs of",
        "raw × ratio",
        "reserved",
        "shared",
        "pinned × ratio",
        "left",
        "pod needs",
        "unpinned",
    )
    blocks.append(Table(header, sums, range(1, 8), 3 * limit))
    return Report(headline, blocks, explanation.notes)


def _listed(pods: list[str]) -> str:
    return some_of([*map(short, pods)])


def _sum_row(name: str, total: Sum) -> tuple[object, ...]:
    def cpus(millicores: int) -> str:
        return format_number(millicores / 1000)

    at_ratio = abs(total.pinned * total.ratio - total.pinned_cost) <= 1
    product = f"× {total.ratio:g} =" if at_ratio else "charged"
    return (
        name,
        f"{cpus(total.raw)} × {total.ratio:g} = {cpus(total.amplified)}",
        cpus(total.reserved),
        cpus(total.shared),
        f"{cpus(total.pinned)} {product} {cpus(total.pinned_cost)}" if total.pinned else "0",
        cpus(total.left),
        "-" if total.needs is None else cpus(total.needs),
        "-" if total.free_cpus is None else total.free_cpus,
    )


def scores_chart(explanation: Explanation) -> Chart:
    """The scores that are the same on every node come first, in grey: they decide nothing."""
    best = set(_ranked(explanation)[:MAX_NODES])
    nodes = {name: node for name, node in explanation.nodes.items() if name in best}
    fitting = [node["scores"] for node in nodes.values() if node["fits"]]
    rules = [r for r in explanation.weights if len({scores[r] for scores in fitting}) > 1]
    rules = rules if len(fitting) > 1 else [r for r in explanation.weights if fitting[:1]]
    boxes, captions, longest, target = [], {}, 1, explanation.preempts_on
    for row, (name, node) in enumerate(nodes.items()):
        alike = [rule for rule in node["scores"] if rule not in rules and node["scores"][rule]]
        if left := sum(node["scores"][rule] * explanation.weights[rule] for rule in alike):
            hover = [f"{r}: {node['scores'][r]} × {explanation.weights[r]}" for r in alike]
            boxes.append(Box(row, 0, left, FREE, text=f"alike on all: {left}", hover=hover))
        for turn, rule in enumerate(rules if node["fits"] else ()):
            score, weight = node["scores"][rule], explanation.weights[rule]
            text = f"{_SHORT_NAMES.get(rule, rule)} {score}" + (f" ×{weight}" if weight > 1 else "")
            hover = [rule, f"{score} × {weight} = {score * weight}"]
            colour = PALETTE[turn % len(PALETTE)]
            boxes.append(Box(row, left, score * weight, colour, text=text, hover=hover))
            left += score * weight
        caption = f"{left}{' ◀ chosen' * (name == explanation.best)}"
        if node["victims"]:
            caption = f"removes {_listed(node['victims'])}{' ◀ chosen' * (name == target)}"
        elif not node["fits"]:
            caption = "; ".join(node["reasons"])
        captions[left, row] = f" {caption[:90]}"
        longest = max(longest, left)
    return Chart(
        f"{short(explanation.pod)} → {explanation.best or target or 'no node'}",
        [shapes.bars(boxes), shapes.texts(captions, "middle right")],
        shapes.axis("weighted score, in points", 1.3 * longest),
        shapes.rows_axis(list(nodes)),
        32 * max(len(nodes), 1),
    )
