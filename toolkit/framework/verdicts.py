"""Why each node does or does not take a pod."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.nominees import with_nominees
from toolkit.framework.placer import Placer
from toolkit.framework.plugin import Stage
from toolkit.framework.profile import filters_of
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.reasons import Code, Reason


class Verdicts:
    def __init__(self, placer: Placer, pod: PodState, among: Ints | None = None) -> None:
        self.placer, self.pod, cluster = placer.of(pod), pod, placer.cluster
        self.checks = self.placer.cache.checks(pod)
        self.filters = self.own_filters = filters_of(self.checks)
        if cluster.nominations.on:
            self.filters = with_nominees(cluster, self.placer.cache, pod, self.filters)
        self.feasible: Ints = cluster.nodes.present.nonzero()[0] if among is None else among
        self.rejected: dict[Reason, Ints] = {}  # the nodes for each reason
        self.node_count = len(self.feasible)
        self.is_about_pod = False
        for rule in self.filters:
            if not len(self.feasible):
                break
            passes = rule.passes(self.feasible)
            failed, self.feasible = self.feasible[~passes], self.feasible[passes]
            if len(failed):
                self.is_about_pod = rule.stage is Stage.POD
                for reason, nodes in rule.rejections(failed).items():
                    earlier = self.rejected.get(reason)
                    self.rejected[reason] = nodes if earlier is None else np.append(earlier, nodes)

    @property
    def is_local(self) -> bool:
        """Whether no verdict on one node depends on the pods of another."""
        far = {rule.name for rule, _ in self.placer.rules.non_local}
        return not any(check.filters and rule.name in far for rule, check in self.checks)

    def curable_nodes(self) -> Bools:
        """Those that turn it away only for reasons that removing pods could cure."""
        curable = np.zeros(self.placer.cluster.size, dtype=np.bool_)
        for reason in sorted(self.rejected, key=lambda reason: not reason.curable):
            curable[self.rejected[reason]] = reason.curable
        return curable

    def scarce(self) -> list[str]:
        """The resources for want of which nodes turn the pod away, the commonest first."""
        counts: Counter[str] = Counter()
        for reason, nodes in self.rejected.items():
            counts.update(dict.fromkeys(reason.resources, len(nodes)))
        return [name for name, _ in counts.most_common()]

    def summary(self) -> Reason:
        """For a pod that fits nowhere. Its text is how `kubectl describe pod` begins."""
        if not self.node_count:
            return Reason("", Code.NO_NODE, "no nodes available to schedule pods")
        counts = [(reason.text, len(nodes)) for reason, nodes in self.rejected.items()]
        text = histogram(len(self.feasible), self.node_count, counts, bare=self.is_about_pod)
        curable = any(reason.curable for reason in self.rejected)
        return Reason("", Code.NO_NODE, text, curable, tuple(self.scarce()))

    def scores(self) -> dict[str, tuple[int, Ints]]:
        """Each scoring rule's weight, and its scores for the feasible nodes."""
        return {
            rule.name: (rule.weight, check.score.on(self.feasible))
            for rule, check in self.checks
            if rule.weight and check.score and len(self.feasible)
        }


def histogram(
    fit: int, nodes: int, counts: Iterable[tuple[str, int]], *, bare: bool = False
) -> str:
    """The scheduler's sentence for how many nodes gave each reason. A `bare` one has no counts."""
    totals: Counter[str] = Counter()
    for text, count in counts:
        totals[text] += count
    parts = totals if bare else sorted(f"{n} {text}" for text, n in totals.items() if n)
    return f"{fit}/{nodes} nodes are available: {', '.join(parts)}."
